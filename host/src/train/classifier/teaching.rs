//! What teachers make of a batch, and how far a pupil is from it.

use plainfilm_models::image::InputImage;
use tch::{Kind, Reduction, Tensor};

use super::epoch::Showing;
use super::network::FindingNetwork;
use crate::data::dataset::{self, Sample};
use crate::layers::{Torch, Weights};
use crate::networks::finding_head::Logits;
use crate::train::objective::raised_logits;
use crate::train::prediction::ids;

/// A teacher's opinion counts this much, and the label the rest.
pub const TEACHER_SHARE: f64 = 0.5;
/// Log-odds are divided by this, so that the pupil also learns how the unlikely findings rank.
const TEMPERATURE: f64 = 2.0;
const EVIDENCE_WEIGHT: f64 = 0.5;

/// One batch.
pub struct Lesson<'a> {
    pub batch: &'a [Showing],
    /// The views before any change.
    pub stored: &'a [InputImage],
    /// Those after it, in the unit range.
    pub images: &'a Tensor,
    /// The pupil's evidence has so many cells each way.
    pub side: i64,
}

pub struct Opinion {
    /// `[N, observations]`
    pub log_odds: Tensor,
    /// `[N, observations, cells]`, each map adding up to 1, if the teacher saw the image as shown.
    pub evidence: Option<Tensor>,
}

pub trait Teacher {
    fn opinion(&self, lesson: &Lesson) -> Opinion;

    /// Whether that holds for one observation of a sample that was `stored`, and is `shown`.
    fn covers(&self, row: usize, shown: Sample, stored: Sample) -> bool;
}

/// What a teacher who saw only the stored image can speak of.
pub fn is_as_stored(row: usize, shown: Sample, stored: Sample) -> bool {
    let [now, before] = [shown, stored].map(|it| &it.study.labels.rows()[row]);
    now == before && !now.outranks_teacher
}

/// `[images, observations]`: log-odds for each frontal view as it is stored.
pub struct Recorded(pub Tensor);

/// It looks at each batch as it is shown, and says where its evidence lies.
pub struct Live {
    pub network: Box<dyn FindingNetwork>,
    pub weights: Weights,
}

/// Its opinion is the mean of its members'.
pub struct Ensemble(pub Vec<Box<dyn Teacher>>);

impl Teacher for Recorded {
    fn opinion(&self, lesson: &Lesson) -> Opinion {
        let rows = Vec::from_iter(lesson.batch.iter().map(|showing| showing.row));
        Opinion { log_odds: self.0.index_select(0, &ids(&rows, self.0.device())), evidence: None }
    }

    fn covers(&self, row: usize, shown: Sample, stored: Sample) -> bool {
        !shown.image.lateral && is_as_stored(row, shown, stored)
    }
}

impl Teacher for Live {
    fn opinion(&self, lesson: &Lesson) -> Opinion {
        let (_no_grad, images) = (tch::no_grad_guard(), dataset::standardise(lesson.images));
        let Logits { states, evidence, .. } =
            self.network.logits(&Torch::mixed_inference(&self.weights), &images);
        let shares = evidence.flatten(2, 3).softmax(-1, Kind::Float).reshape_as(&evidence);
        let shares = shares.adaptive_avg_pool2d([lesson.side; 2]).flatten(2, 3);
        let evidence = &shares / shares.sum_dim_intlist(-1, true, Kind::Float);
        Opinion { log_odds: raised_logits(&states), evidence: Some(evidence) }
    }

    fn covers(&self, _: usize, _: Sample, _: Sample) -> bool {
        true
    }
}

impl Ensemble {
    /// `None` without a teacher.
    pub fn opinion(&self, lesson: &Lesson) -> Option<Opinion> {
        let each = self.0.iter().map(|teacher| teacher.opinion(lesson));
        let (log_odds, evidence): (Vec<_>, Vec<_>) =
            each.map(|it| (it.log_odds, it.evidence)).unzip();
        let mean = |all: Vec<Tensor>| Tensor::stack(&all, 0).mean_dim(0, false, Kind::Float);
        (!log_odds.is_empty()).then(|| Opinion {
            log_odds: mean(log_odds),
            evidence: Option::from_iter(evidence).map(mean),
        })
    }

    pub fn covers(&self, row: usize, shown: Sample, stored: Sample) -> bool {
        !self.0.is_empty() && self.0.iter().all(|teacher| teacher.covers(row, shown, stored))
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
