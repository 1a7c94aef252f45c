//! One Gaussian over the pooled features of chests, as a linear layer.

use tch::{Kind, Tensor};

/// Added to the correlations' diagonal, so that directions with hardly any variance do not decide.
const SHRINKAGE: f64 = 0.05;

pub struct Whitening {
    pub kernel: Tensor,
    pub bias: Tensor,
}

impl Whitening {
    pub fn of(pooled: &Tensor) -> Self {
        let x = pooled.to_kind(Kind::Double);
        let (mean, deviation) =
            (x.mean_dim(0, true, Kind::Double), x.std_dim(0, false, true) + 1e-6);
        let standard = (&x - &mean) / &deviation;
        let (variances, axes) =
            (standard.tr().matmul(&standard) / x.size()[0] as f64).linalg_eigh("L");
        let kernel = (axes / (variances + SHRINKAGE).sqrt()).tr() / deviation;
        let bias = -kernel.mv(&mean.squeeze_dim(0));
        Self { kernel: kernel.to_kind(Kind::Float).contiguous(), bias: bias.to_kind(Kind::Float) }
    }

    pub fn strangeness(&self, pooled: &Tensor) -> Tensor {
        pooled.linear(&self.kernel, Some(&self.bias)).square().mean_dim(1, false, Kind::Float)
    }
}
