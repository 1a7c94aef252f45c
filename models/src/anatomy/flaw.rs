//! What can be wrong with how a frontal image was taken or stored.

use std::fmt;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// Findings of the middle of the chest, or of all of it, which no cut-off edge can hide.
const CENTRAL: [&str; 11] = [
    "cardiomegaly",
    "enlarged_cardiomediastinum",
    "edema",
    "vascular_congestion",
    "tortuous_aorta",
    "aortic_aneurysm",
    "aortic_calcification",
    "pericardial_effusion",
    "mediastinal_shift",
    "hilar_enlargement",
    "enlarged_pulmonary_arteries",
];
/// Findings that lie at the bases, and so show without the apices.
const BASAL: [&str; 5] = [
    "pleural_effusion",
    "blunted_costophrenic_angle",
    "elevated_diaphragm",
    "flattened_diaphragm",
    "pneumoperitoneum",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    /// Or else it shows dextrocardia.
    Mirrored,
    ApexCutOff,
    BaseCutOff,
    SideCutOff,
    /// The chest leans markedly in the plane of the image.
    Rotated,
}

impl Flaw {
    pub fn is_cut_off(self) -> bool {
        matches!(self, Self::ApexCutOff | Self::BaseCutOff | Self::SideCutOff)
    }

    /// Whether the finding could lie off the image. One that is not known here always could.
    pub fn hides(self, finding: &str) -> bool {
        let shows =
            CENTRAL.contains(&finding) || self == Self::ApexCutOff && BASAL.contains(&finding);
        self.is_cut_off() && !shows
    }

    pub(super) fn spoils_ratio(self) -> bool {
        matches!(self, Self::BaseCutOff | Self::SideCutOff | Self::Rotated)
    }

    /// A study's flaws, from those of each frontal image. A second image makes up for what the
    /// first one lacks, but one that looks mirrored leaves the sides in doubt.
    pub fn common<'a>(images: impl Iterator<Item = &'a [Self]> + Clone) -> Vec<Self> {
        let counts =
            |flaw: &Self| *flaw == Self::Mirrored || images.clone().all(|it| it.contains(flaw));
        let mut flaws: Vec<Self> = images.clone().flatten().copied().filter(counts).collect();
        flaws.sort();
        flaws.dedup();
        flaws
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Mirrored => "looks mirrored",
            Self::ApexCutOff => "apex cut off",
            Self::BaseCutOff => "base cut off",
            Self::SideCutOff => "side cut off",
            Self::Rotated => "rotated",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Flaw::{ApexCutOff, BaseCutOff, Mirrored, Rotated, SideCutOff};
    use super::*;

    #[test]
    fn a_cut_hides_what_could_lie_beyond_it() {
        let hiding =
            |id| [ApexCutOff, BaseCutOff, SideCutOff, Mirrored, Rotated].map(|flaw| flaw.hides(id));
        assert_eq!(hiding("pneumothorax"), [true, true, true, false, false]);
        assert_eq!(hiding("a_new_finding"), [true, true, true, false, false]);
        assert_eq!(hiding("pleural_effusion"), [false, true, true, false, false]);
        assert_eq!(hiding("cardiomegaly"), [false; 5]);
    }

    #[test]
    fn a_second_image_makes_up_for_a_cut_but_not_for_a_mirror() {
        let images: [&[Flaw]; 2] = [&[ApexCutOff, SideCutOff], &[Mirrored, BaseCutOff, SideCutOff]];
        assert_eq!(Flaw::common(images.into_iter()), [Mirrored, SideCutOff]);
    }
}
