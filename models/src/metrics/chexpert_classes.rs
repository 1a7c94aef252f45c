//! Where CheXpert draws its classes otherwise than the scheme does.

use crate::findings::{FindingId, Findings, State};

/// CheXpert's 13 findings.
pub const FINDINGS: [&str; 13] = [
    "enlarged_cardiomediastinum",
    "cardiomegaly",
    "lung_opacity",
    "lung_lesion",
    "edema",
    "consolidation",
    "pneumonia",
    "atelectasis",
    "pneumothorax",
    "pleural_effusion",
    "pleural_other",
    "fracture",
    "support_devices",
];

/// The state that CheXpert's class for `id` has. Its "Lung Opacity" takes in scars, which the scheme
/// keeps apart: see `phrases/mention/lung_opacity.txt` in `stanfordmlgroup/chexpert-labeler`.
pub fn state(findings: &Findings, id: FindingId) -> State {
    let scars = findings.iter().find(|(other, _)| id == "lung_opacity" && *other == "scarring");
    match (findings.state(id), scars.map(|(_, scars)| scars.state())) {
        (own, Some(scars)) if own != State::Present && scars.is_raised() => scars,
        (own, _) => own,
    }
}

#[cfg(test)]
mod tests {
    use crate::findings::Scheme;
    use crate::text::{Language, STANDARD_LANGUAGE};

    use super::*;

    #[test]
    fn a_scar_is_a_lung_opacity_and_nothing_else() {
        let scheme = Scheme::standard();
        let language = Language::parse(STANDARD_LANGUAGE, &scheme).unwrap();
        let read = |text, id| state(&language.label(text), FindingId::new(id).unwrap());
        assert_eq!(read("Left basilar scarring.", "lung_opacity"), State::Present);
        assert_eq!(read("Left basilar scarring.", "atelectasis"), State::Omitted);
        assert_eq!(read("Possible scarring. Right opacity.", "lung_opacity"), State::Present);
        assert_eq!(read("No scarring.", "lung_opacity"), State::Omitted);
    }
}
