//! What the anatomy network says of a frontal image, besides its outlines.

use serde::{Deserialize, Serialize};

use super::Flaw;

/// A column of the graph's `signs`. Each is a log-odds, but for the tilt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Mirrored,
    Child,
    Anteroposterior,
    /// Lung lies beyond this edge of the image, as with the next three.
    CutLeft,
    CutTop,
    CutRight,
    CutBottom,
    /// In units of [`Sign::TILT_DEGREES`], anticlockwise.
    Tilt,
}

impl Sign {
    pub const ALL: [Self; 8] = [
        Self::Mirrored,
        Self::Child,
        Self::Anteroposterior,
        Self::CutLeft,
        Self::CutTop,
        Self::CutRight,
        Self::CutBottom,
        Self::Tilt,
    ];
    pub const TILT_DEGREES: f32 = 10.0;
}

/// A value for each [`Sign`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signs(pub [f32; Sign::ALL.len()]);

impl Signs {
    /// How strongly the sign shows. A tilt counts alike either way.
    pub fn strength(self, sign: Sign) -> f32 {
        let value = self.0[sign as usize];
        if sign == Sign::Tilt { value.abs() } else { value }
    }
}

/// What the host chose on the validation images.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AnatomyLimits {
    /// A sign that is stronger than this is acted on.
    pub signs: Signs,
    /// Outlines with more [`super::doubt`] than this give no ratio.
    pub max_doubt: f32,
}

impl AnatomyLimits {
    pub fn is_shown(&self, sign: Sign, found: Signs) -> bool {
        found.strength(sign) > self.signs.strength(sign)
    }

    pub fn flaws(&self, found: Signs) -> Vec<Flaw> {
        let causes: [(Flaw, &[Sign]); 5] = [
            (Flaw::Mirrored, &[Sign::Mirrored]),
            (Flaw::ApexCutOff, &[Sign::CutTop]),
            (Flaw::BaseCutOff, &[Sign::CutBottom]),
            (Flaw::SideCutOff, &[Sign::CutLeft, Sign::CutRight]),
            (Flaw::Rotated, &[Sign::Tilt]),
        ];
        let is_shown = |signs: &[Sign]| signs.iter().any(|&sign| self.is_shown(sign, found));
        causes.into_iter().filter(|(_, signs)| is_shown(signs)).map(|(flaw, _)| flaw).collect()
    }
}
