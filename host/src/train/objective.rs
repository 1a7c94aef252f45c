//! What a finding head is trained to do, and how well it does on validation.

use std::collections::BTreeMap;

use plainfilm_models::findings::{FindingId, Scheme, Side};
use plainfilm_models::image::Region;
use serde_json::{Map, Value, json};
use tch::{Device, Kind, Reduction, Tensor};

use crate::compute::Transfer;
use crate::corpus::{SourceId, Split};
use crate::data::augment::Framing;
use crate::data::dataset::Sample;
use crate::layers::Weights;
use crate::metrics::statistics;
use crate::networks::finding_head::{FindingHead, Logits, RAISED, SEVERITIES, STATES};

const REGION_WEIGHT: f64 = 0.5;
const SEVERITY_WEIGHT: f64 = 0.2;
/// Regions are drawn at this size, moved with their image, then shrunk to the evidence map.
const REGION_GRID: usize = 32;
/// An AUROC from fewer positives is noise, and is left out of the validation mean.
const MIN_POSITIVES: usize = 10;

pub struct Objective {
    /// Log-odds of each observation in the whole training set.
    prior: Tensor,
    /// `[sources, observations]`: how each source's log-odds differ. Adding this in training
    /// leaves the network nothing to gain from recognising the hospital.
    source_offsets: Tensor,
    sources: Vec<SourceId>,
    wording_weight: f64,
}

/// `[N, observations]`: log-odds that each is present or uncertain.
pub fn raised_logits(states: &Tensor) -> Tensor {
    let pair = |first: i64| states.slice(-1, first, STATES, 2).logsumexp(-1, false);
    pair(0) - pair(1)
}

impl Objective {
    pub fn new(samples: &[Sample], head: FindingHead, wording_weight: f64, device: Device) -> Self {
        let log_odds = |source: Option<SourceId>| {
            let samples = samples.iter().filter(|sample| sample.is_frontal_of(Split::Train));
            let samples =
                samples.filter(|sample| source.is_none_or(|source| sample.study.source == source));
            let of = |place: usize| {
                let count = |raised| {
                    let has = |sample: &&Sample| {
                        sample.study.labels.rows()[place].target.is_raised() == Some(raised)
                    };
                    samples.clone().filter(has).count() as f32
                };
                // A source without the label has no prevalence of its own.
                let (yes, no) = (count(true), count(false));
                if yes + no == 0.0 { f32::NAN } else { ((yes + 1.0) / (no + 1.0)).ln() }
            };
            Tensor::from_slice(&(0..head.observations as usize).map(of).collect::<Vec<_>>())
                .to(device)
        };
        let prior = log_odds(None).nan_to_num(0.0, None, None);
        let sources = SourceId::distinct(samples.iter().map(|sample| sample.study.source));
        let offset =
            |&source: &SourceId| (log_odds(Some(source)) - &prior).nan_to_num(0.0, None, None);
        let source_offsets = Tensor::stack(&sources.iter().map(offset).collect::<Vec<_>>(), 0);
        Self { prior, source_offsets, sources, wording_weight }
    }

    /// Starts the head at each finding's prevalence.
    pub fn prime(&self, weights: &Weights) {
        weights.insert(FindingHead::STATE_BIAS, &self.on_raised(&self.prior).view([-1]));
    }

    fn on_raised(&self, log_odds: &Tensor) -> Tensor {
        log_odds.unsqueeze(-1) * Tensor::from_slice(&RAISED).send(log_odds.device())
    }

    /// `[N, observations]`
    pub fn offsets(&self, samples: &[Sample]) -> Tensor {
        let row = |sample: &Sample| {
            self.sources.partition_point(|&other| other < sample.study.source) as i64
        };
        let sources: Vec<i64> = samples.iter().map(row).collect();
        self.source_offsets.index_select(0, &Tensor::from_slice(&sources).send(self.prior.device()))
    }

    /// `label_weights` is `[N, observations]`, or broadcasts to it.
    pub fn loss(
        &self,
        logits: &Logits<Tensor>,
        samples: &[Sample],
        framing: Option<&Framing>,
        label_weights: &Tensor,
    ) -> Tensor {
        let device = logits.states.device();
        let labels = || samples.iter().flat_map(|sample| sample.study.labels.rows());
        let log_states =
            (&logits.states + self.on_raised(&self.offsets(samples))).log_softmax(-1, Kind::Float);
        let surprise = |allowed: Vec<bool>| {
            let ruled_out =
                Tensor::from_slice(&allowed).send(device).view_as(&log_states).logical_not();
            -log_states.masked_fill(&ruled_out, -1e4).logsumexp(-1, false) // [N, observations]
        };
        let four_way = surprise(labels().flat_map(|label| label.target.classes()).collect());
        let two_way =
            surprise(labels().flat_map(|label| label.target.without_wording().classes()).collect());
        let states =
            (two_way.lerp(&four_way, self.wording_weight) * label_weights).sum(Kind::Float);

        let severities: Vec<i64> =
            labels().map(|label| label.severity.map_or(-1, |s| s as i64)).collect();
        let severities = logits.severities.reshape([-1, SEVERITIES]).cross_entropy_loss::<Tensor>(
            &Tensor::from_slice(&severities).send(device),
            None,
            Reduction::Sum,
            -1,
            0.0,
        );
        let regions = region_loss(&logits.evidence, samples, framing);
        (states + severities * SEVERITY_WEIGHT + regions * REGION_WEIGHT) / samples.len() as f64
    }
}

/// Evidence should lie inside a finding's boxes, or else on the side that its label names.
fn region_loss(evidence: &Tensor, samples: &[Sample], framing: Option<&Framing>) -> Tensor {
    let (count, observations, height, width) =
        evidence.size4().expect("evidence is a batch of maps");
    let side = REGION_GRID as i64;
    let masks = Tensor::zeros([count, observations, side, side], (Kind::Float, Device::Cpu));
    for (index, sample) in samples.iter().enumerate().filter(|(_, sample)| !sample.image.lateral) {
        for (id, region) in regions(sample) {
            let place = sample.study.labels.row_of(id);
            let from = |edge: f32| (edge * side as f32).floor().max(0.0) as i64;
            let to = |edge: f32| (edge * side as f32).ceil().max(0.0) as i64;
            let rows = masks.get(index as i64).get(place as i64).slice(
                0,
                from(region.top),
                to(region.bottom),
                1,
            );
            let _ = rows.slice(1, from(region.left), to(region.right), 1).fill_(1.0);
        }
    }
    let masks = masks.send(evidence.device());
    let masks = framing.map_or_else(|| masks.shallow_clone(), |framing| framing.apply(&masks));
    let masks = masks.adaptive_avg_pool2d([height, width]).flatten(2, 3); // [N, observations, cells]
    let peaks = masks.amax(-1, true);
    let inside = (evidence.flatten(2, 3).softmax(-1, Kind::Float) * masks / peaks.clamp_min(1e-6))
        .sum_dim_intlist(-1, true, Kind::Float);
    (-(inside + 1e-6).log() * peaks.gt(0.0)).sum(Kind::Float)
}

fn regions<'a>(sample: &'a Sample) -> impl Iterator<Item = (FindingId, Region)> + 'a {
    let boxes = sample.image.boxes.iter().map(|&(id, region)| (id, region.within(sample.frame)));
    let halves = sample.study.labels.iter().filter_map(|(id, label)| match label.side? {
        Side::Right => Some((id, Region { right: 0.5, ..Region::WHOLE })),
        Side::Left => Some((id, Region { left: 0.5, ..Region::WHOLE })),
        Side::Bilateral => None,
    });
    // A half would swallow the box that lies in it.
    let is_boxed = |id: FindingId| sample.image.boxes.iter().any(|(boxed, _)| *boxed == id);
    boxes.chain(halves.filter(move |&(id, _)| !is_boxed(id)))
}

/// AUROC of `scores`, `[N, observations]`, within each source.
pub fn validation_metrics(
    scheme: &Scheme,
    samples: &[Sample],
    scores: &Tensor,
) -> anyhow::Result<Map<String, Value>> {
    let scores = Vec::<Vec<f32>>::try_from(scores.to(Device::Cpu).contiguous())?;
    let names: Vec<&str> =
        scheme.kinds().iter().map(|kind| kind.id.as_str()).chain(["abnormal"]).collect();
    let mut metrics = Map::new();
    for source in SourceId::distinct(samples.iter().map(|sample| sample.study.source)) {
        let mut aurocs = BTreeMap::new();
        for (place, name) in names.iter().enumerate() {
            let of_source =
                samples.iter().zip(&scores).filter(|(sample, _)| sample.study.source == source);
            let cases: Vec<_> = of_source
                .filter_map(|(sample, scores)| {
                    Some((scores[place], sample.study.labels.rows()[place].reference.truth()?))
                })
                .collect();
            if statistics::positives(&cases) >= MIN_POSITIVES {
                aurocs.extend(statistics::auroc(&cases).map(|auroc| (name, auroc)));
            }
        }
        if !aurocs.is_empty() {
            let mean = aurocs.values().sum::<f64>() / aurocs.len() as f64;
            metrics.insert(format!("{} mean AUROC", source.name()), json!(mean));
            metrics.insert(format!("{} AUROC", source.name()), json!(aurocs));
        }
    }
    Ok(metrics)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::corpus::{ImageFile, StateSet, Study};

    #[test]
    fn a_box_is_not_widened_to_its_side_and_belongs_to_one_image() {
        let mut study = Study::made_up(&Scheme::standard(), StateSet::RAISED);
        let id = FindingId::of("edema");
        study.labels[id].side = Some(Side::Right);
        let plain = ImageFile::new("made-up.png".into(), false);
        let small = Region { left: 0.125, top: 0.125, right: 0.25, bottom: 0.25 };
        let boxed = ImageFile { boxes: vec![(id, small)], ..plain.clone() };
        let of = |image| {
            Vec::from_iter(
                regions(&Sample { study: &study, image, frame: Region::WHOLE }).map(|it| it.1),
            )
        };
        assert_eq!(of(&boxed), [small]);
        assert_eq!(of(&plain), [Region { right: 0.5, ..Region::WHOLE }]);
    }
}
