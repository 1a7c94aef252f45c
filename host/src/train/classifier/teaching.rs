//! What teachers make of a batch, and how far a pupil is from it.

use plainfilm_models::image::InputImage;
use tch::{Kind, Reduction, Tensor};

use super::base::BaseTeacher;
use super::epoch::Showing;
use super::network::FindingNetwork;
use crate::compute::Transfer;
use crate::data::dataset::{self, Sample};
use crate::layers::{Torch, Weights};
use crate::networks::finding_head::Logits;
use crate::train::objective::raised_logits;

/// A teacher's opinion counts this much, and the label the rest.
pub const TEACHER_SHARE: f64 = 0.5;
/// Log-odds are divided by this, so that the pupil also learns how the unlikely findings rank.
const TEMPERATURE: f64 = 2.0;
const EVIDENCE_WEIGHT: f64 = 0.5;

pub struct Teacher {
    pub network: Box<dyn FindingNetwork>,
    pub weights: Weights,
}

pub enum Teaching {
    /// `[images, observations]`: log-odds for each frontal view as it is stored.
    Fixed(Tensor),
    /// The classifier that training goes on from.
    Base(Box<BaseTeacher>),
    /// They look at each batch as it is shown, and say where their evidence lies.
    Live(Vec<Teacher>),
}

pub struct Opinion {
    /// `[N, observations]`
    log_odds: Tensor,
    /// `[N, observations, cells]`, each map adding up to 1. Only live teachers give it.
    evidence: Option<Tensor>,
}

impl Teaching {
    /// Whether its opinion holds for each observation of a sample that was `stored`, and is `shown`.
    pub fn covers<'a>(
        &'a self,
        shown: Sample<'a>,
        stored: Sample<'a>,
    ) -> impl Iterator<Item = bool> {
        let labels = shown.study.labels.rows().iter().zip(stored.study.labels.rows());
        labels.enumerate().map(move |(row, (now, before))| match self {
            Self::Fixed(_) => !shown.image.lateral && now == before && !now.outranks_teacher,
            Self::Base(base) => base.knows(row) && now == before && !now.outranks_teacher,
            Self::Live(_) => true,
        })
    }

    /// `stored` are the views before any change, and `images` those after it, in the unit range.
    /// The pupil's evidence has `side` cells each way.
    pub fn opinion(
        &self,
        batch: &[Showing],
        stored: &[InputImage],
        images: &Tensor,
        side: i64,
    ) -> Opinion {
        let teachers = match self {
            Self::Live(teachers) => teachers,
            Self::Base(base) => {
                let log_odds = base.log_odds(batch, stored).send(images.device());
                return Opinion { log_odds, evidence: None };
            }
            Self::Fixed(all) => {
                let rows = Vec::from_iter(batch.iter().map(|showing| showing.row as i64));
                let log_odds = all.index_select(0, &Tensor::from_slice(&rows).send(all.device()));
                return Opinion { log_odds, evidence: None };
            }
        };
        let (_no_grad, images) = (tch::no_grad_guard(), dataset::standardise(images));
        let share = 1.0 / teachers.len() as f64;
        let of = |Teacher { network, weights }: &Teacher| {
            let Logits { states, evidence, .. } =
                network.logits(&Torch::mixed_inference(weights), &images);
            let shares = evidence.flatten(2, 3).softmax(-1, Kind::Float).reshape_as(&evidence);
            let shares = shares.adaptive_avg_pool2d([side; 2]).flatten(2, 3);
            let shares = &shares / shares.sum_dim_intlist(-1, true, Kind::Float);
            (raised_logits(&states) * share, shares * share)
        };
        let sum = teachers.iter().map(of).reduce(|a, b| (a.0 + b.0, a.1 + b.1));
        let (log_odds, evidence) = sum.expect("there is a teacher");
        Opinion { log_odds, evidence: Some(evidence) }
    }
}

impl Opinion {
    /// `[N, observations]`, like `offsets`, which are those of the images' sources.
    pub fn disagreement(&self, pupil: &Logits<Tensor>, offsets: &Tensor) -> Tensor {
        let cross_entropy = |own: Tensor, taught: Tensor| {
            own.binary_cross_entropy_with_logits::<Tensor>(
                &taught.sigmoid(),
                None,
                None,
                Reduction::None,
            )
        };
        let own = raised_logits(&pupil.states);
        let Some(evidence) = &self.evidence else {
            return cross_entropy(own + offsets, &self.log_odds + offsets);
        };
        let places = pupil.evidence.flatten(2, 3).log_softmax(-1, Kind::Float);
        let misplacement = -(places * evidence).sum_dim_intlist(-1, false, Kind::Float);
        cross_entropy(own / TEMPERATURE, &self.log_odds / TEMPERATURE) * TEMPERATURE.powi(2)
            + misplacement * self.log_odds.sigmoid() * EVIDENCE_WEIGHT
    }
}
