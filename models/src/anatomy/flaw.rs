//! What can be wrong with how a frontal image was taken or stored.

use std::fmt;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::findings::{FindingKind, Lies};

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
    /// Decubitus, lordotic or oblique.
    SpecialView,
}

impl Flaw {
    /// Whether some finding could be there, and not show on the image.
    pub fn limits_view(self) -> bool {
        self.is_cut_off() || self == Self::SpecialView
    }

    pub fn is_cut_off(self) -> bool {
        matches!(self, Self::ApexCutOff | Self::BaseCutOff | Self::SideCutOff)
    }

    /// Whether the finding could be there, and not show on the image.
    pub fn hides(self, finding: &FindingKind) -> bool {
        match self {
            Self::ApexCutOff => finding.lies == Lies::Anywhere,
            Self::BaseCutOff | Self::SideCutOff => finding.lies != Lies::Centrally,
            // Air and fluid move, and the heart and the hila are seen at another angle.
            Self::SpecialView => true,
            Self::Mirrored | Self::Rotated => false,
        }
    }

    pub(super) fn spoils_ratio(self) -> bool {
        matches!(self, Self::BaseCutOff | Self::SideCutOff | Self::Rotated | Self::SpecialView)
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
            Self::SpecialView => "special view",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Flaw::{ApexCutOff, BaseCutOff, Mirrored, Rotated, SideCutOff, SpecialView};
    use super::*;
    use crate::findings::{FindingId, Scheme};

    #[test]
    fn a_cut_hides_what_could_lie_beyond_it() {
        let (scheme, new) = (Scheme::standard(), FindingKind::named(FindingId::of("new"), "new"));
        let hiding = |id| {
            [ApexCutOff, BaseCutOff, SideCutOff, SpecialView, Mirrored, Rotated]
                .map(|flaw| flaw.hides(scheme.kind(id).unwrap_or(&new)))
        };
        assert_eq!(hiding("pneumothorax"), [true, true, true, true, false, false]);
        assert_eq!(hiding("new"), [true, true, true, true, false, false]);
        assert_eq!(hiding("pleural_effusion"), [false, true, true, true, false, false]);
        assert_eq!(hiding("cardiomegaly"), [false, false, false, true, false, false]);
    }

    #[test]
    fn a_second_image_makes_up_for_a_cut_but_not_for_a_mirror() {
        let images: [&[Flaw]; 2] = [&[ApexCutOff, SideCutOff], &[Mirrored, BaseCutOff, SideCutOff]];
        assert_eq!(Flaw::common(images.into_iter()), [Mirrored, SideCutOff]);
    }
}
