//! The labeller against IU's two sets of labels, neither of which is free of errors.

use plainfilm_models::findings::{Scheme, State};
use plainfilm_models::metrics::chexpert_classes;
use plainfilm_models::text::Language;
use serde::Serialize;
use serde_json::{Value, json};

use crate::corpus::{Split, Study};
use crate::metrics::clinical::ClinicalF1;

#[derive(Serialize)]
pub struct LabellingFigures {
    pub reports: usize,
    /// Present against present, in the findings section.
    pub chexbert: ClinicalF1,
    /// Present or uncertain against coded, in the findings and the impression, which the coders read too.
    pub mesh: ClinicalF1,
    /// Where it differs from CheXbert, for reading.
    #[serde(skip)]
    pub disagreements: Vec<Value>,
}

pub fn figures(
    studies: &[Study],
    split: Split,
    scheme: &Scheme,
    language: &Language,
) -> LabellingFigures {
    let (mut reports, mut chexbert, mut mesh, mut disagreements) =
        (0, Vec::new(), Vec::new(), Vec::new());
    for study in studies.iter().filter(|study| study.split == split) {
        let Some(report) = &study.report else { continue };
        reports += 1;
        let found = language.label(report);
        let with_impression = language.label(&format!("{report}\n\n{}", study.impression));
        for (place, (id, label)) in study.labels.iter().enumerate() {
            mesh.extend(
                label.coded.map(|coded| (place, coded, with_impression.state(id).is_raised())),
            );
            let Some(theirs) = label.reference.state() else { continue };
            let ours = chexpert_classes::state(&found, id);
            chexbert.push((place, theirs == State::Present, ours == State::Present));
            if (theirs == State::Present) != (ours == State::Present) {
                disagreements.push(json!({
                    "id": study.id, "finding": id, "chexbert": theirs.word(), "labeller": ours.word(),
                    "coded": label.coded, "report": report,
                }));
            }
        }
    }
    let [chexbert, mesh] =
        [chexbert, mesh].map(|cases| ClinicalF1::of(scheme.kinds().len(), cases));
    LabellingFigures { reports, chexbert, mesh, disagreements }
}
