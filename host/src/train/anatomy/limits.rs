//! What is chosen after training: how strange a chest may be, and how strong a sign must be.

use anyhow::{Result, ensure};
use plainfilm_models::anatomy::{AnatomyLimits, Sign, Signs, doubt};
use plainfilm_models::graphs::{GateSettings, ImageClass};
use rand::seq::IndexedRandom;
use tch::Tensor;

use super::batch;
use super::example::Example;
use super::self_training::{BATCH, infer, unchanged};
use super::subject::Subject;
use super::whitening::Whitening;
use crate::corpus::anatomy::Content;
use crate::layers::Weights;
use crate::networks::anatomy::AnatomyNetwork;
use crate::networks::gate::GateNetwork;
use crate::run::Stage;

/// Of each view, to fit its Gaussian to. They are augmented, so that it is wide enough for other hospitals.
const MAX_WHITENING_EXAMPLES: usize = 1200;
/// A chest may be this many times as strange as all but a hundredth of the validation chests.
const STRANGENESS_MARGIN: f32 = 2.0;
/// Of the adults in validation, the share that may be taken for children.
const ADULTS_REFUSED: f32 = 0.005;
/// In log-odds, like the next. It leaves room for the small adults of other hospitals.
const LEAST_CHILD_LIMIT: f32 = 1.0;
/// Four images in ten are mirrored in training, and hardly any in a hospital.
const MIRRORED_LIMIT: f32 = 2.0;
/// Below even odds, because a missed cut does more harm than a false alarm.
const CUT_LIMIT: f32 = -1.0;
/// Outlines are measured with up to this many times the doubt of all but a hundredth of the PA images.
const DOUBT_MARGIN: f32 = 1.2;
const MARKED_TILT_DEGREES: f32 = 15.0;

/// Adds the whitening layers to the weights.
pub fn choose(
    stage: &Stage,
    weights: &Weights,
    training: &[Subject],
    held_out: &[Subject],
) -> Result<GateSettings> {
    let mut max_strangeness = [0.0; 2];
    let (mut adults, mut doubts) = (Vec::new(), Vec::new());
    // A source that gives no ages may hold some children, who would lift the limit above all others.
    let has_ages = held_out.iter().any(|it| it.listed.age_years.is_some() && !it.listed.is_child());
    for (view, content) in [Content::Frontal, Content::Lateral].into_iter().enumerate() {
        let [training, held_out] = [training, held_out]
            .map(|all| Vec::from_iter(all.iter().filter(|it| it.listed.content == content)));
        ensure!(
            !training.is_empty() && !held_out.is_empty(),
            "training and validation each need frontal and lateral images; add a source that has both, such as iu-xray"
        );
        let whitening = whitening(stage, weights, &training, view);
        weights.insert(&format!("{}.weight", GateNetwork::WHITENINGS[view]), &whitening.kernel);
        weights.insert(&format!("{}.bias", GateNetwork::WHITENINGS[view]), &whitening.bias);

        let mut strangeness = Vec::new();
        for part in held_out.chunks(BATCH) {
            let outputs = infer(weights, &unchanged(part.iter().copied(), weights));
            strangeness.extend(Vec::<f32>::try_from(whitening.strangeness(&outputs.pooled))?);
            for (subject, row) in part.iter().zip(0..).filter(|(it, _)| it.is_child == Some(false))
            {
                if subject.listed.age_years.is_some() || !has_ages {
                    adults.push(outputs.signs.double_value(&[row, Sign::Child as i64]) as f32);
                }
                if subject.listed.anteroposterior != Some(true) {
                    doubts.push(doubt(&Vec::try_from(outputs.maps.get(row).flatten(0, -1))?));
                }
            }
        }
        max_strangeness[view] = STRANGENESS_MARGIN * exceeded_by(0.01, strangeness);
    }
    let child = exceeded_by(ADULTS_REFUSED, adults).max(LEAST_CHILD_LIMIT);
    let signs = Signs(Sign::ALL.map(|sign| match sign {
        Sign::Child => child,
        Sign::Mirrored => MIRRORED_LIMIT,
        Sign::Anteroposterior => 0.0,
        Sign::CutLeft | Sign::CutTop | Sign::CutRight | Sign::CutBottom => CUT_LIMIT,
        Sign::Tilt => MARKED_TILT_DEGREES / Sign::TILT_DEGREES,
    }));
    let max_doubt = DOUBT_MARGIN * exceeded_by(0.01, doubts);
    let anatomy = Some(AnatomyLimits { signs, max_doubt });
    Ok(GateSettings { size: AnatomyNetwork::SIZE, max_strangeness, anatomy })
}

fn whitening(stage: &Stage, weights: &Weights, subjects: &[&Subject], view: usize) -> Whitening {
    let rng = &mut stage.rng("whitening", view);
    let upright = ImageClass::Chest { lateral: view == 1, turns: 0 };
    let examples = std::iter::from_fn(|| Some(Example::of(subjects.choose(rng)?, rng)));
    let examples: Vec<Example> = examples
        .filter(|example| example.classes[upright.index()])
        .take(MAX_WHITENING_EXAMPLES.min(4 * subjects.len()))
        .collect();
    let pooled = |part: &[Example]| {
        let pixels = part.iter().flat_map(|example| example.pixels.iter().copied());
        infer(weights, &batch::images(pixels, weights.device())).pooled
    };
    Whitening::of(&Tensor::cat(&Vec::from_iter(examples.chunks(BATCH).map(pooled)), 0))
}

/// The value that this share of the values lie above, or zero if there are none.
fn exceeded_by(share: f32, mut values: Vec<f32>) -> f32 {
    values.sort_by(|a, b| b.total_cmp(a));
    values.get((share * values.len() as f32) as usize).copied().unwrap_or(0.0)
}
