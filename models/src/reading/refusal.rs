//! Why an image or a study is not analysed. Tags can only add a refusal, never lift one.

use serde::{Deserialize, Deserializer, Serialize};

use crate::radiograph::{Origin, Tags};

pub const MIN_AGE_YEARS: f32 = 18.0;
/// Pixels along the shorter side of the image, borders aside.
pub const MIN_IMAGE_SIDE: f32 = 128.0;

/// Modalities that are never a plain radiograph. Scanned films arrive under many others.
const OTHER_MODALITIES: [&str; 13] =
    ["CT", "MR", "US", "NM", "PT", "XA", "RF", "MG", "IO", "PX", "ES", "OP", "BMD"];
/// Terms of Body Part Examined that rule a chest out. Unknown and local terms rule nothing out.
const OTHER_BODY_PARTS: [&str; 26] = [
    "ABDOMEN",
    "ABDOMENPELVIS",
    "ANKLE",
    "ARM",
    "BREAST",
    "CSPINE",
    "ELBOW",
    "EXTREMITY",
    "FEMUR",
    "FINGER",
    "FOOT",
    "FOREARM",
    "HAND",
    "HEAD",
    "HIP",
    "HUMERUS",
    "KNEE",
    "LEG",
    "LSPINE",
    "NECK",
    "PELVIS",
    "SHOULDER",
    "SKULL",
    "SPINE",
    "TSPINE",
    "WRIST",
];

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error,
)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("the images carry different patient IDs, names, birth dates or sexes")]
    MixedPatients,
    #[error("the patient is under {MIN_AGE_YEARS}, and the model is for adults")]
    Child,
    #[error("the chest looks like a child's, no tag gives the age, and the model is for adults")]
    LooksLikeChild,
    #[error("there is only a lateral view, and a frontal one is needed")]
    LateralOnly,
    #[error("the image is For Processing, not For Presentation")]
    ForProcessing,
    #[error("the image has had its bones or soft tissues taken out, and only the original is read")]
    Subtraction,
    #[error("the image holds more than one chest; send each as an image of its own")]
    SeveralChests,
    #[error("the image looks like a photograph of a film or a screen, whose glare would mislead")]
    Photograph,
    #[error("the image looks like a negative, with dark bones")]
    Negative,
    #[error("the modality is {0}, not radiography")]
    Modality(Term),
    #[error("the body part is tagged {0}, not chest")]
    BodyPart(Term),
    #[error("the image is in colour, so it is no radiograph")]
    Colour,
    #[error("the image is blank")]
    Blank,
    #[error("the image has fewer than {MIN_IMAGE_SIDE} pixels on a side")]
    TooSmall,
    #[error("the image does not look like a radiograph of a whole chest")]
    NotChest,
    #[error("the DICOM object holds no image")]
    NoImage,
}

/// One of the listed modalities or body parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, thiserror::Error)]
#[error("{0}")]
pub struct Term(pub &'static str);

impl<'de> Deserialize<'de> for Term {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let term = OTHER_MODALITIES.into_iter().chain(OTHER_BODY_PARTS).find(|&term| term == text);
        Ok(Self(term.unwrap_or("something else")))
    }
}

impl Refusal {
    pub fn from_tags(tags: &Tags) -> Option<Self> {
        let listed = |list: &[&'static str], value: &Option<String>| {
            list.iter().copied().find(|&term| value.as_deref() == Some(term)).map(Term)
        };
        let child = tags.age_years.is_some_and(|age| age < MIN_AGE_YEARS).then_some(Self::Child);
        child
            .or_else(|| listed(&OTHER_MODALITIES, &tags.modality).map(Self::Modality))
            .or_else(|| listed(&OTHER_BODY_PARTS, &tags.body_part).map(Self::BodyPart))
            .or_else(|| tags.for_processing.then_some(Self::ForProcessing))
            .or_else(|| (tags.origin == Origin::Subtraction).then_some(Self::Subtraction))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tags_that_rule_an_adult_chest_out_refuse() {
        let text = |text: &str| Some(text.to_owned());
        for (tags, expected) in [
            (Tags::default(), None),
            (Tags { modality: text("OT"), body_part: text("THORAX PA"), ..Tags::default() }, None),
            (Tags { age_years: Some(18.0), ..Tags::default() }, None),
            (Tags { age_years: Some(17.9), ..Tags::default() }, Some(Refusal::Child)),
            (Tags { modality: text("CT"), ..Tags::default() }, Some(Refusal::Modality(Term("CT")))),
            (
                Tags { body_part: text("HIP"), ..Tags::default() },
                Some(Refusal::BodyPart(Term("HIP"))),
            ),
            (Tags { for_processing: true, ..Tags::default() }, Some(Refusal::ForProcessing)),
        ] {
            assert_eq!(Refusal::from_tags(&tags), expected, "{tags:?}");
        }
    }
}
