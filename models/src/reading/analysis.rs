//! What the image networks make of one file. The study store keeps these, so a change needs a
//! migration there.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{ChestView, Refusal};
use crate::radiograph::{self, PatientIdentity, Tags};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Analysis {
    /// Not stored: a store files its images by patient, and a person can correct that.
    #[serde(skip)]
    pub patient: PatientIdentity,
    pub outcome: Result<ChestView, Refusal>,
    /// Why the file could not be read or scored. The outcome is then what its tags alone say.
    pub failure: Option<String>,
}

impl Analysis {
    /// A file whose pixels are missing or damaged can still say whose study this is.
    pub fn without_pixels(tags: Option<Tags>) -> Self {
        let child =
            tags.as_ref().and_then(Refusal::from_tags).filter(|&refusal| refusal == Refusal::Child);
        Self {
            patient: tags.map(|tags| tags.patient).unwrap_or_default(),
            outcome: Err(child.unwrap_or(Refusal::NoImage)),
            failure: None,
        }
    }

    pub fn failed(path: &Path, cause: String) -> Self {
        let tags = radiograph::read_tags(path).ok().flatten();
        Self { failure: Some(cause), ..Self::without_pixels(tags) }
    }

    pub fn frontal(&self) -> Option<&ChestView> {
        self.outcome.as_ref().ok().filter(|view| !view.lateral)
    }

    /// Whether it is a copy in a study that has an original of its view. The original then decides,
    /// since what another program has drawn on a copy can look like a finding.
    pub fn yields_in<'a>(&self, mut study: impl Iterator<Item = &'a Self>) -> bool {
        let Ok(ChestView { is_copy: true, lateral, .. }) = self.outcome else { return false };
        study.any(|it| it.outcome.as_ref().is_ok_and(|it| it.lateral == lateral && !it.is_copy))
    }

    /// What a reader of the study's draft should know about this image, which is called `name`.
    pub fn note<'a>(&self, name: &str, study: impl Iterator<Item = &'a Self>) -> Option<String> {
        match (&self.failure, &self.outcome) {
            _ if self.yields_in(study) => Some(format!(
                "Left out {name}: it was made from another image, and only the original is read."
            )),
            (Some(cause), _) => Some(format!("Left out {name}: {cause}.")),
            (_, Err(refusal)) => Some(format!("Left out {name}: {refusal}.")),
            (_, Ok(view)) => {
                let degrees = 90 * view.turns;
                let flipped = format!("Flipped {name}, since its tags say that it was mirrored.");
                let turned =
                    format!("Turned {name} by {degrees} degrees clockwise to set it upright.");
                let special =
                    view.special.map(|special| format!("Its tags say that {name} is {special}."));
                let notes = [
                    special,
                    view.stored_mirrored.then_some(flipped),
                    (degrees > 0).then_some(turned),
                ];
                notes.into_iter().flatten().reduce(|first, second| format!("{first} {second}"))
            }
        }
    }
}
