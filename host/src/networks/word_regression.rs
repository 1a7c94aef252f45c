//! The chance that a study's report has each word, by ridge regression on the classifier's
//! probabilities. With few reports, it knows the rare words better than the generator does.

use tch::{Kind, Tensor};

use super::finding_head::STATES;
use super::generator::{Layout, VIEWS};
use crate::layers::{Init, Layers, Weights};

const WORDS: &str = "timer.fixed.words";
const MEAN: &str = "timer.fixed.state_mean";
const SCALE: &str = "timer.fixed.state_scale";
/// The ridge penalty, for each standardised input.
const PENALTY: f64 = 30.0;
const STUDIES_AT_ONCE: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub struct WordRegression {
    pub layout: Layout,
    pub words: i64,
}

impl WordRegression {
    /// `[N, 2, layout.length()]` to `[N, layout.logits]`: each state's probability, summed over the views.
    pub fn states<L: Layers>(self, l: &L, features: &L::Value) -> L::Value {
        let Layout { cells, channels, logits } = self.layout;
        let own = l.narrow(features, 2, cells * channels, logits);
        let both = l.softmax(&l.reshape(&own, &[VIEWS, logits / STATES, STATES]));
        let [frontal, lateral] = [0, 1].map(|view| l.narrow(&both, 1, view, 1));
        l.reshape(&l.add(&frontal, &lateral), &[logits])
    }

    /// `[N, words]`. The line may give a little less than 0.
    pub fn chances<L: Layers>(self, l: &L, features: &L::Value) -> L::Value {
        let inputs = self.layout.logits;
        let [mean, scale] = [MEAN, SCALE].map(|it| l.parameter(it, &[inputs], Init::Constant(0.0)));
        let standard = l.mul(&l.sub(&self.states(l, features), &mean), &scale);
        l.linear(WORDS, &standard, inputs, self.words)
    }

    /// Adds its parameters to the weights. `states` has a row for each text.
    pub fn fit(self, weights: &Weights, states: &Tensor, texts: &[&[usize]]) {
        let (deviation, mean) = states.std_mean_dim(0, false, false);
        let scale = deviation.clamp_min(1e-3).reciprocal();
        let (standard, floats) = ((states - &mean) * &scale, (Kind::Float, states.device()));
        let mut moments = Tensor::zeros([self.layout.logits, self.words], floats);
        let mut counts = Tensor::zeros([self.words], floats);
        let parts = standard.split(STUDIES_AT_ONCE as i64, 0);
        for (inputs, texts) in parts.iter().zip(texts.chunks(STUDIES_AT_ONCE)) {
            let has = Tensor::from_slice2(&Vec::from_iter(texts.iter().map(|it| self.bag(it))));
            let has = has.to(states.device());
            moments += inputs.tr().matmul(&has);
            counts += has.sum_dim_intlist(0, false, Kind::Float);
        }
        let ridge = Tensor::eye(self.layout.logits, floats) * PENALTY * self.layout.logits;
        let slopes =
            Tensor::linalg_solve(&(standard.tr().matmul(&standard) + ridge), &moments, true);
        weights.insert(MEAN, &mean);
        weights.insert(SCALE, &scale);
        weights.insert(&format!("{WORDS}.weight"), &slopes.tr().contiguous());
        weights.insert(&format!("{WORDS}.bias"), &(counts / texts.len() as f64));
    }

    /// 1 for each word that the text has.
    fn bag(self, text: &[usize]) -> Vec<f32> {
        let mut bag = vec![0.0; self.words as usize];
        text.iter().for_each(|&word| bag[word] = 1.0);
        bag
    }
}

#[cfg(test)]
mod tests {
    use tch::Device;

    use super::*;
    use crate::layers::Torch;

    #[test]
    fn a_word_that_goes_with_a_finding_follows_it_and_another_keeps_its_frequency() {
        let regression =
            WordRegression { layout: Layout { cells: 1, channels: 1, logits: STATES }, words: 3 };
        let view = |is_ill: bool| [0.0, if is_ill { 5.0_f32 } else { -5.0 }, 0.0, 0.0, 0.0];
        let studies = Vec::from_iter((0..4000).map(|at| [view(at % 2 == 0); 2].concat()));
        let features = Tensor::from_slice2(&studies).view([-1, VIEWS, 5]);
        let texts: [&[usize]; 4] = [&[0, 1, 1], &[0], &[1], &[]];
        let weights = Weights::new([], Device::Cpu);
        let l = Torch::inference(&weights);
        regression.fit(&weights, &regression.states(&l, &features), &texts.repeat(1000));
        let expected = Tensor::from_slice2(&[[0.5_f32, 1.0, 0.0], [0.5, 0.0, 0.0]]);
        let found = regression.chances(&l, &features.narrow(0, 0, 2));
        assert!(found.allclose(&expected, 0.0, 0.01, false), "{found}");
    }
}
