//! Lesions painted on real images. A corpus has few nodules and pneumothoraces, hardly any with a
//! box, and most of its pneumothoraces come with a drain, which is easier to see than the air.

mod canvas;
mod lesions;

use plainfilm_models::findings::{FindingId, Scheme};
use plainfilm_models::image::{InputImage, Region};
use rand::Rng;
use rand::seq::IndexedRandom;

use self::canvas::Canvas;
use self::lesions::Lesion;
use super::dataset::Sample;
use crate::corpus::{ImageFile, StateSet, Study};

/// A smaller thumbnail would not show most of them.
const MIN_SIDE: u32 = 192;

struct Motif {
    lesion: Lesion,
    finding: &'static str,
    /// Findings that a radiologist might or might not report for it.
    unsettled: &'static [&'static str],
    /// The chance of each further one on the same image.
    repeat: f64,
    weight: u8,
}

const MOTIFS: [Motif; 4] = [
    Motif {
        lesion: Lesion::Nodule,
        finding: "lung_lesion",
        unsettled: &["lung_opacity", "calcified_granuloma"],
        repeat: 0.3,
        weight: 4,
    },
    Motif {
        lesion: Lesion::Granuloma,
        finding: "calcified_granuloma",
        unsettled: &["lung_lesion"],
        repeat: 0.3,
        weight: 3,
    },
    Motif {
        lesion: Lesion::Opacity,
        finding: "lung_opacity",
        unsettled: &[
            "lung_lesion",
            "edema",
            "consolidation",
            "pneumonia",
            "atelectasis",
            "scarring",
        ],
        repeat: 0.3,
        weight: 2,
    },
    Motif {
        lesion: Lesion::Pneumothorax,
        finding: "pneumothorax",
        unsettled: &["atelectasis", "hyperinflation"],
        repeat: 0.0,
        weight: 2,
    },
];

pub struct Painted {
    study: Study,
    pub view: InputImage,
}

impl Painted {
    pub fn sample(&self) -> Sample<'_> {
        Sample::new(&self.study, &self.study.images[0])
    }
}

/// A frontal image with a finding that it is known not to have. A source that lacks the label gets
/// none of it, or every example of it from there would be positive.
pub fn paint(
    sample: &Sample,
    view: &InputImage,
    scheme: &Scheme,
    rng: &mut impl Rng,
) -> Option<Painted> {
    if sample.image.lateral || sample.thumbnail_side.is_some_and(|side| side < MIN_SIDE) {
        return None;
    }
    let lacks = |id: &FindingId| sample.study.labels[*id].target.is_raised() == Some(false);
    let motifs = MOTIFS.iter().filter_map(|motif| {
        Some((motif, scheme.kind(motif.finding).map(|kind| kind.id).filter(lacks)?))
    });
    let motifs: Vec<_> = motifs.collect();
    let &(motif, id) = motifs.choose_weighted(rng, |(motif, _)| motif.weight).ok()?;

    // Boxes are kept on the untrimmed image, so the view becomes the whole of a new one.
    let mut study = sample.study.clone();
    study.images =
        vec![ImageFile { thumbnail_side: sample.thumbnail_side, ..sample.image.clone() }];
    let boxes = &mut study.images[0].boxes;
    boxes.iter_mut().for_each(|(_, region)| *region = region.within(view.frame));
    let mut canvas = Canvas::of(view);
    loop {
        boxes.push((id, motif.lesion.paint(&mut canvas, rng)?));
        if !rng.random_bool(motif.repeat) {
            break;
        }
    }
    for id in motif.unsettled.iter().filter_map(|id| Some(scheme.kind(id)?.id)).filter(lacks) {
        study.labels[id] = StateSet::UNKNOWN.into();
    }
    study.labels[id] = StateSet::RAISED.into();
    study.labels.set_any_finding(StateSet::RAISED);
    Some(Painted { study, view: canvas.view(Region::WHOLE) })
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn frontal() -> ImageFile {
        ImageFile::new("made-up.png".into(), false)
    }

    /// Two dark ovals in a bright body, and a dark gap beside it like that inside an arm.
    fn phantom() -> InputImage {
        let shade = |at: usize| {
            let (x, y) = ((at % 128) as f32 / 128.0, (at / 128) as f32 / 128.0);
            let in_lung = (((x - 0.5).abs() - 0.18) / 0.13).hypot((y - 0.45) / 0.3) < 1.0;
            if in_lung || (0.04..0.1).contains(&x) && (0.4..0.8).contains(&y) {
                10_000
            } else {
                50_000
            }
        };
        let mut pixels: Vec<u16> = (0..128 * 128).map(shade).collect();
        pixels[..2].copy_from_slice(&[0, u16::MAX]);
        InputImage { size: 128, pixels, frame: Region::WHOLE }
    }

    #[test]
    fn a_lesion_lies_in_a_lung_and_in_its_box_and_is_labelled() {
        let scheme = Scheme::standard();
        let granuloma = FindingId::of("calcified_granuloma");
        let mut study = Study::made_up(&scheme, StateSet::NOT_RAISED);
        study.labels[granuloma] = StateSet::UNKNOWN.into();
        let image = frontal();
        let (sample, plain) = (Sample::new(&study, &image), phantom());
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..60 {
            let Painted { study, view } = paint(&sample, &plain, &scheme, &mut rng).unwrap();
            let id = study.images[0].boxes[0].0;
            assert_ne!(id, granuloma, "its source has no such label");
            for label in [study.labels[id], study.labels.any_finding()] {
                assert_eq!(label.target, StateSet::RAISED);
            }
            let change = |&at: &usize| view.pixels[at].abs_diff(plain.pixels[at]);
            let peak = (0..view.pixels.len()).max_by_key(change).unwrap();
            let (x, y) = Canvas::of(&view).position(peak);
            // A pneumothorax's box leaves out the foot of the lung, which is the least sure.
            let is_near = |at: Region| Region { bottom: at.bottom + 0.1, ..at }.contains(x, y);
            assert!(change(&peak) > 500 && (0.1..0.9).contains(&x), "{x} {y}");
            assert!(
                study.images[0].boxes.iter().any(|(_, region)| is_near(*region)),
                "{x} {y} {:?}",
                study.images[0].boxes
            );
        }
    }

    #[test]
    fn an_image_without_lungs_is_left_alone() {
        let scheme = Scheme::standard();
        let study = Study::made_up(&scheme, StateSet::NOT_RAISED);
        let view = InputImage { pixels: vec![7; 128 * 128], ..phantom() };
        let image = frontal();
        let sample = Sample::new(&study, &image);
        assert!(paint(&sample, &view, &scheme, &mut ChaCha8Rng::seed_from_u64(1)).is_none());
    }
}
