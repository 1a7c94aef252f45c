//! From radiographs to a study's scores: refuse what is no adult chest, set the rest upright, score it.

use std::collections::BTreeSet;
use std::panic::resume_unwind;
use std::path::Path;
use std::thread;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::bundle::{Bundle, Manifest};
use crate::decision::{Assessment, StudyScores};
use crate::radiograph::{self, Picture, Radiograph, ReadError, Tags};
use crate::refusal::{MIN_FILM_SIDE, Refusal};
use crate::runtime::{Classifier, Gate, Look, Runtime, ViewScores};
use crate::view::{Region, View};

/// No chest film is more than this much longer one way than the other. Squashing would hide it.
const MAX_ASPECT: f32 = 2.0;

pub struct Examiner {
    pub gate: Gate,
    pub classifier: Classifier,
    pub view_size: usize,
}

/// One image, examined. The study store keeps these, so a change needs a migration there.
#[derive(Serialize, Deserialize)]
pub struct Examination {
    pub patient_id: Option<String>,
    pub outcome: Result<Chest, Refusal>,
}

#[derive(Serialize, Deserialize)]
pub struct Chest {
    pub lateral: bool,
    /// The clockwise quarter turns that set it upright.
    pub turns: usize,
    /// The part of the upright picture that the heat maps cover.
    pub frame: Region,
    pub scores: ViewScores,
}

impl Examination {
    /// A file whose pixels are missing or damaged can still say whose study this is.
    pub fn without_pixels(tags: Option<Tags>) -> Self {
        let child =
            tags.as_ref().and_then(Refusal::from_tags).filter(|&refusal| refusal == Refusal::Child);
        Self {
            patient_id: tags.and_then(|tags| tags.patient_id),
            outcome: Err(child.unwrap_or(Refusal::NoImage)),
        }
    }
}

impl Examiner {
    /// In f32, which is what a bundle was calibrated in.
    pub fn load(bundle: &Bundle) -> Result<Self> {
        Self::load_trying(bundle, Runtime::F32, drop)
    }

    /// In `runtime` if that gives the bundle's known answers, or else in f32.
    pub fn load_trying(
        bundle: &Bundle,
        runtime: Runtime,
        on_failure: impl FnOnce(anyhow::Error),
    ) -> Result<Self> {
        let (manifest, onnx) = (&bundle.manifest, bundle.graph(Classifier::GRAPH)?);
        let proven = || {
            let classifier = Classifier::load(onnx, &manifest.scheme, runtime)?;
            let found = sample_by(&classifier, manifest)?.2.probabilities;
            let rules = || manifest.decisions.rules.iter();
            let states =
                |of: &[f32]| rules().zip(of).map(|(rule, &it)| rule.state(it)).collect::<Vec<_>>();
            let known = &manifest.known_answer;
            ensure!(
                known.is_close_to(&found) && states(&found) == states(&known.probabilities),
                "it does not give the known answers"
            );
            Ok(classifier)
        };
        // Optimising a graph is most of a cold start.
        thread::scope(|scope| {
            let gate = scope.spawn(|| Gate::load(bundle.graph(Gate::GRAPH)?, manifest.gate));
            let classifier = (runtime != Runtime::F32)
                .then(proven)
                .and_then(|it| it.map_err(on_failure).ok())
                .map_or_else(|| Classifier::load(onnx, &manifest.scheme, Runtime::F32), Ok);
            let gate = gate.join().unwrap_or_else(|panic| resume_unwind(panic))?;
            Ok(Self { gate, classifier: classifier?, view_size: manifest.view_size })
        })
    }

    pub fn examine(&self, radiograph: &Radiograph) -> Result<Examination> {
        let tags = radiograph.tags.as_ref();
        let refusal =
            tags.and_then(Refusal::from_tags).or(radiograph.colourful.then_some(Refusal::Colour));
        let outcome = match refusal {
            Some(refusal) => Err(refusal),
            None => self.examine_pixels(&radiograph.picture)?,
        };
        Ok(Examination { patient_id: tags.and_then(|tags| tags.patient_id.clone()), outcome })
    }

    /// With the picture, unless the file is DICOM of a kind that has none.
    pub fn examine_file(&self, path: &Path) -> Result<(Examination, Option<Picture>)> {
        match radiograph::read(path) {
            Err(ReadError::NoPixels) => {
                Ok((Examination::without_pixels(radiograph::read_tags(path)?), None))
            }
            read => {
                let radiograph = read?;
                Ok((self.examine(&radiograph)?, Some(radiograph.picture)))
            }
        }
    }

    /// The bundle's composite, as a frontal view. It is no radiograph, so the gate is not asked.
    pub fn assess_sample(&self, manifest: &Manifest) -> Result<(Chest, StudyScores, Assessment)> {
        sample_by(&self.classifier, manifest)
    }

    fn examine_pixels(&self, picture: &Picture) -> Result<Result<Chest, Refusal>> {
        let mut view = View::of(picture, self.view_size);
        if let Some(refusal) = unfit(picture, &view) {
            return Ok(Err(refusal));
        }
        let mut sighting = self.gate.sight(&view)?;
        let mut turned_by = 0;
        if let Look::Chest { turns: turns @ 1.., .. } = sighting.look {
            // The turned film must then pass as an upright one in its own right.
            (view, turned_by) = (view.turned(turns), turns);
            sighting = self.gate.sight(&view)?;
        }
        Ok(match sighting.look {
            Look::Chest { lateral, .. } if sighting.is_chest() => Ok(Chest {
                lateral,
                turns: turned_by,
                frame: view.frame,
                scores: self.classifier.score(&view)?,
            }),
            Look::Negative if self.gate.sight(&view.inverted())?.is_chest() => {
                Err(Refusal::Negative)
            }
            _ => Err(Refusal::NotChest),
        })
    }
}

fn sample_by(
    classifier: &Classifier,
    manifest: &Manifest,
) -> Result<(Chest, StudyScores, Assessment)> {
    let view = View::of(&manifest.known_answer.picture(), manifest.view_size);
    let chest =
        Chest { lateral: false, turns: 0, frame: view.frame, scores: classifier.score(&view)? };
    let scores =
        StudyScores::new(vec![chest.scores.clone()], Vec::new()).expect("there is a frontal");
    let assessment = manifest.decisions.assess(&manifest.scheme, &scores);
    Ok((chest, scores, assessment))
}

fn unfit(picture: &Picture, view: &View) -> Option<Refusal> {
    let width = picture.width as f32 * (view.frame.right - view.frame.left);
    let height = picture.height as f32 * (view.frame.bottom - view.frame.top);
    if view.pixels.iter().all(|&pixel| pixel.abs_diff(view.pixels[0]) <= 2) {
        Some(Refusal::Blank)
    } else if width.min(height) < MIN_FILM_SIDE {
        Some(Refusal::TooSmall)
    } else {
        (width.max(height) > MAX_ASPECT * width.min(height)).then_some(Refusal::NotChest)
    }
}

/// The scores of the chest views, or the most telling reason why there are none to use.
pub fn study_scores<'a>(
    examinations: impl Iterator<Item = &'a Examination> + Clone,
) -> Result<StudyScores, Refusal> {
    let patients: BTreeSet<_> =
        examinations.clone().filter_map(|image| image.patient_id.as_ref()).collect();
    if patients.len() > 1 {
        return Err(Refusal::MixedPatients);
    }
    let refusal =
        examinations.clone().filter_map(|image| image.outcome.as_ref().err().copied()).min();
    if refusal == Some(Refusal::Child) {
        return Err(Refusal::Child);
    }
    let chests = examinations.filter_map(|image| image.outcome.as_ref().ok());
    let views = |lateral| {
        chests
            .clone()
            .filter(|chest| chest.lateral == lateral)
            .map(|chest| chest.scores.clone())
            .collect()
    };
    // A refused image beside a lateral is probably the frontal, so its reason says more.
    let without_frontal =
        if chests.clone().next().is_some() { Refusal::LateralOnly } else { Refusal::NoImage };
    let refusal = refusal.filter(|&refusal| refusal != Refusal::NoImage).unwrap_or(without_frontal);
    StudyScores::new(views(false), views(true)).ok_or(refusal)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chest(lateral: bool, patient: &str) -> Examination {
        let scores = ViewScores { raised: vec![0.5], ..ViewScores::default() };
        let chest = Chest { lateral, turns: 0, frame: Region::WHOLE, scores };
        Examination { patient_id: Some(patient.to_owned()), outcome: Ok(chest) }
    }

    fn refused(refusal: Refusal) -> Examination {
        Examination { patient_id: None, outcome: Err(refusal) }
    }

    #[test]
    fn the_tags_of_a_damaged_file_still_count() {
        let damaged = |age, patient: &str| {
            let tags = Tags {
                age_years: Some(age),
                patient_id: Some(patient.to_owned()),
                ..Tags::default()
            };
            study_scores([chest(false, "a"), Examination::without_pixels(Some(tags))].iter()).err()
        };
        assert_eq!(
            [damaged(50.0, "a"), damaged(5.0, "a"), damaged(50.0, "b")],
            [None, Some(Refusal::Child), Some(Refusal::MixedPatients)]
        );
    }

    #[test]
    fn a_study_needs_a_frontal_view_of_one_adult() {
        for (images, expected) in [
            (vec![chest(false, "a"), chest(true, "a"), refused(Refusal::ForProcessing)], None),
            (vec![chest(true, "a"), refused(Refusal::NoImage)], Some(Refusal::LateralOnly)),
            (vec![chest(true, "a"), refused(Refusal::Negative)], Some(Refusal::Negative)),
            (vec![chest(false, "a"), refused(Refusal::Child)], Some(Refusal::Child)),
            (vec![chest(false, "a"), chest(false, "b")], Some(Refusal::MixedPatients)),
            (vec![refused(Refusal::NoImage)], Some(Refusal::NoImage)),
        ] {
            assert_eq!(study_scores(images.iter()).err(), expected);
        }
    }
}
