//! Lesions painted on real films. A corpus has few nodules and pneumothoraces, hardly any with a
//! box, and most of its pneumothoraces come with a drain, which is easier to see than the air.

mod canvas;
mod lesions;

use plainfilm_models::findings::Scheme;
use plainfilm_models::view::{Region, View};
use rand::Rng;
use rand::seq::IndexedRandom;

use self::canvas::Canvas;
use self::lesions::Lesion;
use super::films::Film;
use crate::corpus::{StateSet, Study};

struct Motif {
    lesion: Lesion,
    finding: &'static str,
    /// Findings that a radiologist might or might not report for it.
    unsettled: &'static [&'static str],
    /// The chance of each further one on the same film.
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
    pub view: View,
}

impl Painted {
    pub fn film(&self) -> Film<'_> {
        Film { study: &self.study, lateral: false, frame: self.view.frame }
    }
}

/// A frontal film with a finding that it is known not to have. A source that lacks the label gets
/// none of it, or every example of it from there would be positive.
pub fn paint(film: &Film, view: &View, scheme: &Scheme, rng: &mut impl Rng) -> Option<Painted> {
    let lacks = |place: &usize| film.study.labels[*place].target.is_raised() == Some(false);
    let motifs = MOTIFS
        .iter()
        .filter_map(|motif| Some((motif, scheme.place_of(motif.finding).filter(lacks)?)));
    let motifs: Vec<_> = motifs.collect();
    let &(motif, place) = motifs.choose_weighted(rng, |(motif, _)| motif.weight).ok()?;

    // Boxes are kept on the untrimmed image, so the view becomes the whole of a new one.
    let mut study = film.study.clone();
    study.boxes.iter_mut().for_each(|(_, region)| *region = region.within(view.frame));
    let mut canvas = Canvas::of(view);
    loop {
        study.boxes.push((place, motif.lesion.paint(&mut canvas, rng)?));
        if !rng.random_bool(motif.repeat) {
            break;
        }
    }
    for place in motif.unsettled.iter().filter_map(|id| scheme.place_of(id)).filter(lacks) {
        study.labels[place] = StateSet::UNKNOWN.into();
    }
    for place in [place, scheme.kinds().len()] {
        study.labels[place] = StateSet::RAISED.into();
    }
    Some(Painted { study, view: canvas.view(Region::WHOLE) })
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    /// Two dark ovals in a bright body, and a dark gap beside it like that inside an arm.
    fn phantom() -> View {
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
        View { size: 128, pixels, frame: Region::WHOLE }
    }

    #[test]
    fn a_lesion_lies_in_a_lung_and_in_its_box_and_is_labelled() {
        let scheme = Scheme::standard();
        let granuloma = scheme.place_of("calcified_granuloma").unwrap();
        let mut study = Study::made_up(&scheme, StateSet::NOT_RAISED);
        study.labels[granuloma] = StateSet::UNKNOWN.into();
        let (film, plain) =
            (Film { study: &study, lateral: false, frame: Region::WHOLE }, phantom());
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..60 {
            let Painted { study, view } = paint(&film, &plain, &scheme, &mut rng).unwrap();
            let place = study.boxes[0].0;
            assert_ne!(place, granuloma, "its source has no such label");
            for place in [place, scheme.kinds().len()] {
                assert_eq!(study.labels[place].target, StateSet::RAISED);
            }
            let change = |&at: &usize| view.pixels[at].abs_diff(plain.pixels[at]);
            let peak = (0..view.pixels.len()).max_by_key(change).unwrap();
            let (x, y) = Canvas::of(&view).position(peak);
            // A pneumothorax's box leaves out the foot of the lung, which is the least sure.
            let is_near = |at: Region| Region { bottom: at.bottom + 0.1, ..at }.contains(x, y);
            assert!(change(&peak) > 500 && (0.15..0.85).contains(&x), "{x} {y}");
            assert!(
                study.boxes.iter().any(|(_, region)| is_near(*region)),
                "{x} {y} {:?}",
                study.boxes
            );
        }
    }

    #[test]
    fn a_film_without_lungs_is_left_alone() {
        let scheme = Scheme::standard();
        let study = Study::made_up(&scheme, StateSet::NOT_RAISED);
        let view = View { pixels: vec![7; 128 * 128], ..phantom() };
        let film = Film { study: &study, lateral: false, frame: Region::WHOLE };
        assert!(paint(&film, &view, &scheme, &mut ChaCha8Rng::seed_from_u64(1)).is_none());
    }
}
