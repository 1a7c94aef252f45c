//! What is painted on real images. A corpus has few nodules and pneumothoraces, hardly any with a
//! box, and most of its pneumothoraces come with a drain, which is easier to see than the air.

mod canvas;
mod healing;
mod lesions;
mod lines;
mod pleura;

use plainfilm_models::anatomy::Outlines;
use plainfilm_models::findings::Severity;
use plainfilm_models::graphs::Tube;
use plainfilm_models::image::{InputImage, Region};
use rand::Rng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng as Random;

use self::canvas::Canvas;
use super::dataset::Sample;
use crate::corpus::{ImageFile, Label, StateSet, Study};

/// A smaller thumbnail would not show most of them.
const MIN_SIDE: u32 = 192;
const TUBERCULOSIS: &str = "tuberculosis";
/// Of the images whose tuberculosis could be covered.
const HEALED_SHARE: f64 = 0.55;
/// Of the images that get clutter.
const MARKED_SHARE: f64 = 0.12;
const SHADOWS: &[&str] = &[
    "lung_opacity",
    "lung_lesion",
    "edema",
    "consolidation",
    "pneumonia",
    "atelectasis",
    "scarring",
    "calcified_granuloma",
    "fibrosis",
    "cavity",
    TUBERCULOSIS,
];
const HIDDEN_BY_FLUID: &[&str] = &[
    "lung_opacity",
    "atelectasis",
    "consolidation",
    "pneumonia",
    "cardiomegaly",
    "enlarged_cardiomediastinum",
    "mediastinal_shift",
    "blunted_costophrenic_angle",
    "elevated_diaphragm",
    "low_lung_volumes",
];

/// Where something was painted, and how large it is.
struct Mark {
    region: Region,
    severity: Option<Severity>,
}

impl From<Region> for Mark {
    fn from(region: Region) -> Self {
        Self { region, severity: None }
    }
}

struct Motif {
    /// Is given the lungs. It leaves an image in which none was found.
    paint: fn(&mut Canvas, &Canvas, &mut Random) -> Option<Mark>,
    /// The image must be known to lack the first of these.
    findings: &'static [&'static str],
    /// Findings that a radiologist might or might not report for it.
    unsettled: &'static [&'static str],
    /// The chance of each further one on the same image.
    repeat: f64,
    weight: u8,
}

const MOTIFS: [Motif; 10] = [
    Motif {
        paint: lesions::nodule,
        findings: &["lung_lesion"],
        unsettled: &["lung_opacity", "calcified_granuloma"],
        repeat: 0.15,
        weight: 16,
    },
    Motif {
        paint: lesions::granuloma,
        findings: &["calcified_granuloma"],
        unsettled: &["lung_lesion"],
        repeat: 0.3,
        weight: 4,
    },
    Motif { paint: lesions::opacity, findings: &["lung_opacity"], unsettled: SHADOWS, repeat: 0.3, weight: 3 },
    Motif {
        paint: lesions::consolidation,
        findings: &["consolidation", "lung_opacity"],
        unsettled: SHADOWS,
        repeat: 0.45,
        weight: 3,
    },
    Motif {
        paint: lesions::atelectasis,
        findings: &["atelectasis"],
        unsettled: &["lung_opacity", "scarring"],
        repeat: 0.4,
        weight: 3,
    },
    Motif {
        paint: lesions::tuberculosis,
        findings: &[TUBERCULOSIS, "lung_opacity"],
        unsettled: SHADOWS,
        repeat: 0.3,
        weight: 4,
    },
    Motif {
        paint: pleura::pneumothorax,
        findings: &["pneumothorax"],
        unsettled: &["atelectasis", "hyperinflation"],
        repeat: 0.0,
        weight: 5,
    },
    Motif {
        paint: pleura::collapse,
        findings: &["pneumothorax"],
        unsettled: &["atelectasis", "hyperinflation", "lung_opacity", "mediastinal_shift"],
        repeat: 0.0,
        weight: 3,
    },
    Motif {
        paint: pleura::effusion,
        findings: &["pleural_effusion"],
        unsettled: HIDDEN_BY_FLUID,
        repeat: 0.45,
        weight: 4,
    },
    Motif {
        paint: pleura::white_lung,
        findings: &["pleural_effusion", "lung_opacity"],
        unsettled: HIDDEN_BY_FLUID,
        repeat: 0.0,
        weight: 2,
    },
];

/// A frontal view that is being painted on, with its labels as they then are.
pub struct Painting {
    study: Study,
    canvas: Canvas,
}

impl Painting {
    /// `None` for a lateral view or a small thumbnail.
    pub fn on(sample: &Sample, view: &InputImage) -> Option<Self> {
        if sample.image.lateral || sample.thumbnail_side.is_some_and(|side| side < MIN_SIDE) {
            return None;
        }
        // Boxes are kept on the untrimmed image, so the view becomes the whole of a new one.
        let mut image = ImageFile { thumbnail_side: sample.thumbnail_side, ..sample.image.clone() };
        image.boxes.iter_mut().for_each(|(_, region)| *region = region.within(view.frame));
        Some(Self { study: Study { images: vec![image], ..sample.study.clone() }, canvas: Canvas::of(view) })
    }

    pub fn sample(&self) -> Sample<'_> {
        Sample::new(&self.study, &self.study.images[0])
    }

    pub fn view(&self) -> InputImage {
        self.canvas.view(Region::WHOLE)
    }

    /// Adds a finding that the image is known not to have. A source that lacks the label gets
    /// none of it, or every example of it from there would be positive.
    pub fn add_lesion(&mut self, outlines: impl FnOnce() -> Option<Outlines>, rng: &mut Random) {
        let lacks = |motif: &&Motif| self.study.labels.is_raised(motif.findings[0]) == Some(false);
        let motifs = Vec::from_iter(MOTIFS.iter().filter(lacks));
        let Ok(&motif) = motifs.choose_weighted(rng, |motif| motif.weight) else { return };
        let lungs = self.canvas.lungs(outlines().as_ref());
        while let Some(Mark { region, severity }) = (motif.paint)(&mut self.canvas, &lungs, rng) {
            self.unsettle(motif.unsettled.iter().filter(|name| !motif.findings.contains(name)));
            let Study { labels, images, .. } = &mut self.study;
            for id in Vec::from_iter(motif.findings.iter().filter_map(|name| labels.find(name))) {
                let severity = severity.filter(|_| id == motif.findings[0]).max(labels[id].severity);
                labels[id] = Label { severity, ..Label::firm(StateSet::RAISED) };
                images[0].boxes.push((id, region));
            }
            labels.set_any_finding(StateSet::RAISED);
            if !rng.random_bool(motif.repeat) {
                break;
            }
        }
    }

    fn unsettle<'a>(&mut self, names: impl Iterator<Item = &'a &'a str>) {
        for name in names {
            if self.study.labels.is_raised(name) != Some(true) {
                self.study.labels.set(name, Label::firm(StateSet::UNKNOWN));
            }
        }
    }

    /// Now and then, if the image has a boxed tuberculosis that the other lung can cover.
    pub fn heal(&mut self, rng: &mut Random) {
        let Study { labels, images, .. } = &mut self.study;
        let own = images[0].boxes.iter().filter(|(id, _)| *id == TUBERCULOSIS);
        let boxes = Vec::from_iter(own.map(|&(_, region)| region));
        if healing::can_heal(&boxes) && rng.random_bool(HEALED_SHARE) {
            boxes.into_iter().for_each(|region| healing::heal(&mut self.canvas, region));
            images[0].boxes.clear();
            SHADOWS.iter().for_each(|name| labels.set(name, Label::firm(StateSet::UNKNOWN)));
            for name in [TUBERCULOSIS, "lung_opacity"] {
                labels.set(name, Label::firm(StateSet::NOT_RAISED));
            }
            labels.set_any_finding(StateSet::NOT_RAISED);
        }
    }

    pub fn add_tubes(&mut self, rng: &mut Random) {
        let labels = &mut self.study.labels;
        labels.tubes = Tube::ALL.map(|tube| labels.has_tube(tube));
        let count = rng.random_range(1..=2);
        for &tube in Tube::ALL.choose_multiple(rng, count) {
            lines::tube(&mut self.canvas, tube, rng);
            labels.tubes[tube as usize] = Some(true);
        }
        labels.set(Tube::FINDING, Label::firm(StateSet::RAISED));
        if labels.any_finding().target != StateSet::RAISED {
            labels.set_any_finding(StateSet::UNKNOWN);
        }
    }

    /// Cables or drawn marks, which change no label.
    pub fn add_clutter(&mut self, rng: &mut Random) {
        let draw = if rng.random_bool(MARKED_SHARE) { lines::marks } else { lines::cables };
        draw(&mut self.canvas, rng);
    }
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
