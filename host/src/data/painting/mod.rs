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
    Motif {
        paint: lesions::opacity,
        findings: &["lung_opacity"],
        unsettled: SHADOWS,
        repeat: 0.3,
        weight: 3,
    },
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
        Some(Self {
            study: Study { images: vec![image], ..sample.study.clone() },
            canvas: Canvas::of(view),
        })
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
                let severity =
                    severity.filter(|_| id == motif.findings[0]).max(labels[id].severity);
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
    use std::collections::BTreeSet;

    use plainfilm_models::findings::Scheme;
    use rand::SeedableRng;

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

    fn changed(painting: &Painting, before: &Canvas) -> Vec<(f32, f32)> {
        let differs = |&at: &usize| (painting.canvas.values[at] - before.values[at]).abs() > 0.02;
        (0..before.values.len()).filter(differs).map(|at| before.position(at)).collect()
    }

    #[test]
    fn a_lesion_shows_in_its_box_and_is_labelled() {
        let mut study = Study::made_up(&Scheme::standard(), StateSet::NOT_RAISED);
        study.labels.set("calcified_granuloma", StateSet::UNKNOWN.into());
        let (image, mut rng) = (frontal(), Random::seed_from_u64(1));
        let mut painted = BTreeSet::new();
        for _ in 0..150 {
            let mut painting = Painting::on(&Sample::new(&study, &image), &phantom()).unwrap();
            let before = painting.canvas.clone();
            painting.add_lesion(|| None, &mut rng);
            let Study { labels, images, .. } = &painting.study;
            for &(id, region) in &images[0].boxes {
                assert!(labels[id].target == StateSet::RAISED && labels[id].outranks_teacher);
                let shows = changed(&painting, &before).iter().any(|&(x, y)| region.contains(x, y));
                assert!(shows, "{id} in {region:?}");
                painted.insert(id.to_string());
            }
            assert_eq!(labels.any_finding().target, StateSet::RAISED);
        }
        assert!(!painted.contains("calcified_granuloma"), "its source has no such label");
        assert_eq!(painted.len(), 7, "{painted:?}");
    }

    #[test]
    fn a_tube_is_a_device_and_a_cable_is_nothing() {
        let (study, image) = (Study::made_up(&Scheme::standard(), StateSet::NOT_RAISED), frontal());
        let mut painting = Painting::on(&Sample::new(&study, &image), &phantom()).unwrap();
        let (before, rng) = (painting.canvas.clone(), &mut Random::seed_from_u64(1));
        painting.add_clutter(rng);
        assert!(!changed(&painting, &before).is_empty());
        assert_eq!(painting.study.labels.rows(), study.labels.rows());
        painting.add_tubes(rng);
        let Study { labels, .. } = painting.study;
        assert_eq!(labels.is_raised(Tube::FINDING), Some(true));
        assert!(labels.tubes.contains(&Some(true)) && labels.tubes.contains(&Some(false)));
    }

    #[test]
    fn only_a_tuberculosis_of_one_lung_is_healed_and_then_it_is_gone() {
        let (well, rng) = (
            Study::made_up(&Scheme::standard(), StateSet::NOT_RAISED),
            &mut Random::seed_from_u64(1),
        );
        let id = well.labels.find(TUBERCULOSIS).unwrap();
        let right = Region { left: 0.25, top: 0.25, right: 0.38, bottom: 0.4 };
        let left = Region { left: 0.62, right: 0.75, ..right };
        for (boxes, can_heal) in [(vec![right], true), (vec![right, left], false)] {
            let image =
                ImageFile { boxes: boxes.iter().map(|&it| (id, it)).collect(), ..frontal() };
            let mut painting = Painting::on(&Sample::new(&well, &image), &phantom()).unwrap();
            painting.study.labels[id] = StateSet::RAISED.into();
            painting.canvas.indices(right).for_each(|at| painting.canvas.values[at] = 1.0);
            (0..20).for_each(|_| painting.heal(rng));
            assert_eq!(painting.study.labels.is_raised(TUBERCULOSIS), Some(!can_heal));
            assert_eq!(painting.canvas.at((0.3, 0.3)) < 0.5, can_heal);
        }
    }

    #[test]
    fn an_image_without_lungs_is_left_alone() {
        let (study, image) = (Study::made_up(&Scheme::standard(), StateSet::NOT_RAISED), frontal());
        let view = InputImage { pixels: vec![7; 128 * 128], ..phantom() };
        let mut painting = Painting::on(&Sample::new(&study, &image), &view).unwrap();
        painting.add_lesion(|| None, &mut Random::seed_from_u64(1));
        assert_eq!(painting.study.labels.rows(), study.labels.rows());
    }
}
