//! What runs the classifier. Every other graph is small, and stays in f32 on the CPU.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
#[cfg(feature = "cuda")]
use tract_cuda as _;
use tract_onnx::prelude::{DatumType, IntoRunnable, TypedModel, TypedNode};
use tract_onnx::tract_core::floats::FloatPrecisionTranslator;
use tract_onnx::tract_core::ops::nn::{Reduce, Softmax};
use tract_onnx::tract_core::runtime::{Runnable, runtime_for_name};
use tract_onnx::tract_core::transform::ModelTransform;

use super::convolution::{self, InstructionSet};
use super::rowwise;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Runtime {
    F32,
    /// Native on ARMv8.2. Elsewhere it is emulated, and gains nothing.
    F16,
    Cuda,
}

impl Runtime {
    const ALL: [Self; 3] = [Self::Cuda, Self::F16, Self::F32];

    /// f16 changes some drafts, so it has to be asked for.
    pub const DEFAULT: Self = if cfg!(feature = "cuda") { Self::Cuda } else { Self::F32 };

    pub(super) fn prepare(self, mut model: TypedModel) -> Result<Box<dyn Runnable>> {
        if self == Self::F32
            && let Some(fastest) = InstructionSet::available().next()
        {
            convolution::fuse(&mut model, fastest)?;
        }
        model.declutter()?;
        if self == Self::Cuda {
            let cuda = || {
                runtime_for_name("cuda")?
                    .context("this build lacks the cuda feature")?
                    .prepare(model)
            };
            // tract-cuda panics if it cannot create a context.
            return catch_unwind(AssertUnwindSafe(cuda))
                .unwrap_or_else(|_| Err(anyhow!("CUDA does not start; it needs the runtime library of CUDA 12, and CUDA's headers")));
        }
        if self == Self::F16 {
            // A sum over a whole plane is too long for f16.
            let is_halved = |node: &TypedNode| !(node.op_is::<Reduce>() || node.op_is::<Softmax>());
            FloatPrecisionTranslator::with_filter(DatumType::F32, DatumType::F16, is_halved)
                .transform(&mut model)?;
            model.declutter()?;
        }
        model.optimize()?;
        rowwise::speed_up(&mut model);
        Ok(Box::new(model.into_runnable()?))
    }
}

impl fmt::Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::F32 => "f32",
            Self::F16 => "f16",
            Self::Cuda => "cuda",
        })
    }
}

impl FromStr for Runtime {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        match Self::ALL
            .into_iter()
            .find(|runtime| runtime.to_string().eq_ignore_ascii_case(text.trim()))
        {
            Some(runtime) => Ok(runtime),
            None => bail!("choose from f32, f16 and cuda"),
        }
    }
}

impl TryFrom<String> for Runtime {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}
