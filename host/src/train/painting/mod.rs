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
    view: View,
}

impl Painted {
    pub fn film(&self) -> Film<'_> {
        Film { study: &self.study, lateral: false, view: self.view.clone() }
    }
}

/// A frontal film with a finding that it is known not to have. A source that lacks the label gets
/// none of it, or every example of it from there would be positive.
pub fn paint(film: &Film, scheme: &Scheme, rng: &mut impl Rng) -> Option<Painted> {
    let lacks = |place: &usize| film.study.labels[*place].target.is_raised() == Some(false);
    let motifs = MOTIFS
        .iter()
        .filter_map(|motif| Some((motif, scheme.place_of(motif.finding).filter(lacks)?)));
    let motifs: Vec<_> = motifs.collect();
    let &(motif, place) = motifs.choose_weighted(rng, |(motif, _)| motif.weight).ok()?;

    // Boxes are kept on the untrimmed image, so the view becomes the whole of a new one.
    let mut study = film.study.clone();
    study.boxes.iter_mut().for_each(|(_, region)| *region = region.within(film.view.frame));
    let mut canvas = Canvas::of(&film.view);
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
