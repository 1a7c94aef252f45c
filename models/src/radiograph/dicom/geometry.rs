//! How the pixels lie on the patient: their spacing and their handedness.

use dicom_core::Tag;
use dicom_dictionary_std::tags;
use serde::{Deserialize, Serialize};

use super::dataset::Dataset;

/// Outside this, a spacing is a default or in another unit.
const PLAUSIBLE_MM: std::ops::RangeInclusive<f32> = 0.01..=5.0;
const PLAUSIBLE_ASPECT: std::ops::RangeInclusive<f32> = 0.1..=10.0;

/// The distances between the centres of neighbouring pixels.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ts_rs::TS)]
pub struct PixelSpacing {
    pub across_mm: f32,
    pub down_mm: f32,
    /// Whether it holds inside the patient. At the detector, everything is somewhat magnified.
    pub calibrated: bool,
}

impl PixelSpacing {
    /// PS3.3 section 10.7.1.1.
    pub(super) fn of(dataset: &Dataset) -> Option<Self> {
        let read = |tag: Tag| {
            let numbers = dataset.numbers(tag)?;
            let pair = [*numbers.first()?, *numbers.last()?].map(|mm| mm as f32);
            pair.iter().all(|mm| PLAUSIBLE_MM.contains(mm)).then_some(pair)
        };
        let stated = read(tags::PIXEL_SPACING);
        let at_detector =
            read(tags::IMAGER_PIXEL_SPACING).or_else(|| read(tags::NOMINAL_SCANNED_PIXEL_SPACING));
        let is_corrected = dataset.text(tags::PIXEL_SPACING_CALIBRATION_TYPE).is_some()
            || at_detector.is_some() && at_detector != stated;
        let [down_mm, across_mm] = stated.or(at_detector)?;
        Some(Self { across_mm, down_mm, calibrated: stated.is_some() && is_corrected })
    }
}

/// A pixel's height over its width. Pixel Aspect Ratio (C.7.6.3.1.7) is for images without a spacing.
pub fn pixel_aspect(dataset: &Dataset) -> Option<f32> {
    let stated = || match dataset.numbers(tags::PIXEL_ASPECT_RATIO)?[..] {
        [down, across] => Some((down / across) as f32),
        _ => None,
    };
    let spaced = PixelSpacing::of(dataset).map(|spacing| spacing.down_mm / spacing.across_mm);
    spaced.or_else(stated).filter(|aspect| PLAUSIBLE_ASPECT.contains(aspect))
}

/// Whether Patient Orientation (C.7.6.1.1.1) says that a frontal view is seen from behind. `L\F` and
/// its three rotations face the patient, and these four are their mirror images.
pub fn is_mirrored(dataset: &Dataset) -> bool {
    let stated = dataset.code(tags::PATIENT_ORIENTATION).unwrap_or_default();
    let principal = stated.split('\\').filter_map(|direction| direction.trim().chars().next());
    matches!(principal.collect::<String>().as_str(), "RF" | "LH" | "FL" | "HR")
}
