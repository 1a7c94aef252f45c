//! The cardiothoracic ratio: the heart's greatest width over that of the chest, inside the ribs.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Outlines, Point};
use crate::findings::{FindingKind, State};

/// Where one lung ends higher than the other by this share of their height, something white lies
/// against the heart and hides its border.
const MAX_BASE_GAP: f32 = 0.25;

/// The usual limit is 0.50, and a ratio is stated to two places.
const ENLARGED_FROM: f32 = 0.505;
/// Below this, too many hearts that a radiologist calls normal would be asked about.
const CLEARLY_ENLARGED_FROM: f32 = 0.545;

/// A level line, in fractions of the upright image.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Span {
    pub left: f32,
    pub right: f32,
    pub y: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct RatioLines {
    pub heart: Span,
    pub thorax: Span,
}

impl Span {
    /// From the leftmost point to the rightmost, midway between their heights.
    fn across(points: impl Iterator<Item = Point> + Clone) -> Option<Self> {
        let by_x = |a: &Point, b: &Point| a.x.total_cmp(&b.x);
        let (left, right) = (points.clone().min_by(by_x)?, points.max_by(by_x)?);
        Some(Self { left: left.x, right: right.x, y: (left.y + right.y) / 2.0 })
    }

    pub fn width(self) -> f32 {
        self.right - self.left
    }

    fn is_valid(self) -> bool {
        [self.left, self.right, self.y].iter().all(|at| (0.0..=1.0).contains(at))
            && self.width() > 0.0
    }
}

/// In the order of [`crate::findings::MovedLines`].
impl From<[f32; 6]> for RatioLines {
    fn from(at: [f32; 6]) -> Self {
        let [heart, thorax] = [0, 3].map(|i| Span { left: at[i], right: at[i + 1], y: at[i + 2] });
        Self { heart, thorax }
    }
}

impl RatioLines {
    pub fn is_clearly_enlarged(self) -> bool {
        self.ratio() >= CLEARLY_ENLARGED_FROM
    }

    /// Whether a report that gave this ratio beside that state of a finding would contradict itself.
    pub fn contradicts(self, finding: &FindingKind, state: State) -> bool {
        let opposite = if self.ratio() >= ENLARGED_FROM { State::Absent } else { State::Present };
        finding.raises_ratio && state == opposite
    }

    /// `None` unless there is lung on both sides of the heart.
    pub(super) fn across(outlines: &Outlines) -> Option<Self> {
        let [first, second] = &outlines.lungs;
        let base_gap = (first.bounds()?.bottom - second.bounds()?.bottom).abs();
        if base_gap > MAX_BASE_GAP * outlines.lung_bounds()?.height() {
            return None;
        }
        let heart = Span::across(outlines.heart.points())?;
        let thorax = Span::across(first.points().chain(second.points()))?;
        Some(Self { heart, thorax }).filter(|lines| lines.is_valid())
    }

    /// To three decimals.
    pub fn ratio(self) -> f32 {
        (self.heart.width() / self.thorax.width() * 1e3).round() / 1e3
    }

    /// As a report gives it: to two places, with a half rounded up.
    pub fn stated(self) -> String {
        let hundredths = ((self.ratio() * 1e3).round() as u32 + 5) / 10;
        format!("{}.{:02}", hundredths / 100, hundredths % 100)
    }

    /// Both lie on the image, and the heart's is the shorter.
    pub fn is_valid(self) -> bool {
        self.heart.is_valid() && self.thorax.is_valid() && self.heart.width() < self.thorax.width()
    }
}
