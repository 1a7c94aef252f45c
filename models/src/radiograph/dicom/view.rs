//! What a header says of the beam's direction and of how the patient lay.

use std::fmt;

use dicom_core::Tag;
use dicom_dictionary_std::tags;
use serde::{Deserialize, Serialize};

use super::dataset::Dataset;

/// It is wrong in many real headers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ViewPosition {
    Pa,
    Ap,
    Lateral,
}

/// A frontal view in which air, fluid or the heart do not lie where they usually do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SpecialView {
    Decubitus,
    Lordotic,
    Oblique,
}

/// Defined terms, usual words, and the SNOMED CT and SNOMED RT codes of CID 4010.
const POSITIONS: [(ViewPosition, &[&str]); 3] = [
    (ViewPosition::Pa, &["PA", "POSTERO-ANTERIOR", "272479007", "R-40888"]),
    (ViewPosition::Ap, &["AP", "ANTERO-POSTERIOR", "399348003", "R-10206"]),
    (ViewPosition::Lateral, &["LL", "RL", "LAT", "LATERAL", "399067008", "399173006", "399198007"]),
];
/// Likewise, with the codes of CID 20.
const SPECIAL_VIEWS: [(SpecialView, &[&str]); 3] = [
    (
        SpecialView::Decubitus,
        &["RLD", "LLD", "DECUB", "DECUBITUS", "32185000", "102535000", "102536004"],
    ),
    (SpecialView::Lordotic, &["LORDOTIC", "260450008"]),
    (SpecialView::Oblique, &["RLO", "LLO", "RAO", "LAO", "RPO", "LPO", "OBL", "OBLIQUE"]),
];

impl ViewPosition {
    /// Some units give only a code, and some put it in Patient Position.
    pub(super) fn of(dataset: &Dataset) -> Option<Self> {
        let places = [tags::VIEW_POSITION, tags::VIEW_CODE_SEQUENCE, tags::PATIENT_POSITION];
        first_named(&POSITIONS, places.into_iter().flat_map(|tag| words(dataset, tag)))
    }
}

impl SpecialView {
    pub(super) fn of(dataset: &Dataset) -> Option<Self> {
        let places = [tags::VIEW_POSITION, tags::VIEW_CODE_SEQUENCE, tags::SERIES_DESCRIPTION];
        let posture = dataset.items.get(&tags::PATIENT_ORIENTATION_CODE_SEQUENCE).into_iter();
        let posture =
            posture.flat_map(|it| words(it, tags::PATIENT_ORIENTATION_MODIFIER_CODE_SEQUENCE));
        first_named(
            &SPECIAL_VIEWS,
            places.into_iter().flat_map(|tag| words(dataset, tag)).chain(posture),
        )
    }
}

impl fmt::Display for SpecialView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["a decubitus view", "a lordotic view", "an oblique view"][*self as usize])
    }
}

/// Of a text, or of a coded sequence's value and meaning. They are in upper case.
fn words(dataset: &Dataset, tag: Tag) -> Vec<String> {
    let coded = dataset.items.get(&tag).into_iter();
    let coded =
        coded.flat_map(|item| [tags::CODE_VALUE, tags::CODE_MEANING].map(|it| item.code(it)));
    let text = Vec::from_iter(coded.chain([dataset.code(tag)]).flatten()).join(" ");
    let compounds = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    compounds.flat_map(|it| [it].into_iter().chain(it.split('-'))).map(str::to_owned).collect()
}

fn first_named<T: Copy>(
    names: &[(T, &[&str])],
    mut words: impl Iterator<Item = String>,
) -> Option<T> {
    words.find_map(|word| Some(names.iter().find(|(_, own)| own.contains(&&*word))?.0))
}
