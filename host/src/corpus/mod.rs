//! Labelled studies, read from their publishers' layouts.

mod chexpert;
mod image_index;
mod iu;
mod iu_reports;
mod label;
mod label_sources;
mod labelling;
mod mimic;
mod nih;
mod r2gen;
mod site;
pub mod table;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use plainfilm_models::findings::{Findings, Scheme};
use plainfilm_models::radiograph;
use plainfilm_models::text::{Language, STANDARD_LANGUAGE};
use plainfilm_models::view::{Region, View};
use rayon::prelude::{IntoParallelRefIterator, IntoParallelRefMutIterator, ParallelIterator};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use self::label::{Label, StateSet};
use self::label_sources::SourceNames;
use self::table::plain;
use crate::progress;

/// Of NIH's patients, and of IU's studies outside the published split: validation, and test.
const HELD_OUT: [f64; 2] = [0.2, 0.0];

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Iu,
    Nih,
    Mimic,
    Chexpert,
    R2gen,
    /// A hospital's own studies
    Site,
}

impl Source {
    pub const ALL: [Self; 6] =
        [Self::Iu, Self::Nih, Self::Mimic, Self::Chexpert, Self::R2gen, Self::Site];

    /// Its folder under `--data`, and its name in tables.
    pub fn name(self) -> &'static str {
        match self {
            Self::Iu => "iu-xray",
            Self::Nih => "nih",
            Self::Mimic => "mimic-cxr-jpg",
            Self::Chexpert => "chexpert",
            Self::R2gen => "r2gen",
            Self::Site => "site",
        }
    }
}

/// What every reader needs.
struct Reading<'a> {
    scheme: &'a Scheme,
    names: &'a [SourceNames],
    language: Language,
}

impl Reading<'_> {
    fn labels(&self, given: Option<labelling::Given>, report: Option<&str>) -> Vec<Label> {
        let given = given.unwrap_or_else(|| vec![None; self.names.len()]);
        labelling::completed(
            given,
            report.map(|text| self.language.label(text)).as_ref(),
            self.scheme,
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Split {
    #[value(skip)]
    Train,
    Val,
    Test,
}

impl Split {
    pub fn name(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Val => "val",
            Self::Test => "test",
        }
    }

    fn named(name: &str) -> Option<Self> {
        match &*plain(name) {
            "train" | "training" => Some(Self::Train),
            "val" | "valid" | "validate" | "validation" | "dev" => Some(Self::Val),
            "test" | "testing" => Some(Self::Test),
            _ => None,
        }
    }

    /// Depends on the key alone, so that no seed or added file moves a patient across.
    fn by_hash(key: &str, [validation, test]: [f64; 2]) -> Self {
        match f64::from(Sha256::digest(key)[0]) / 256.0 {
            draw if draw < validation => Self::Val,
            draw if draw < validation + test => Self::Test,
            _ => Self::Train,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Image {
    pub path: PathBuf,
    pub lateral: bool,
}

#[derive(Clone, Debug)]
pub struct Study {
    pub source: Source,
    pub id: String,
    /// Studies of one patient share this. IU has one study a patient.
    pub patient: String,
    pub split: Split,
    pub images: Vec<Image>,
    /// One for each of the scheme's findings, then one for "any finding at all".
    pub labels: Vec<Label>,
    /// Boxes around findings, by place in the scheme, on the study's only image.
    pub boxes: Vec<(usize, Region)>,
    /// The findings section. IU has it only where CheXbert has labelled it.
    pub report: Option<String>,
    /// Empty if there is none.
    pub impression: String,
    /// Groups to report figures for, such as `female` or `AP`.
    pub groups: Vec<&'static str>,
}

impl Study {
    pub fn findings(&self) -> Findings {
        self.labels[..self.labels.len() - 1].iter().map(|label| label.finding()).collect()
    }

    pub fn boxes_of(&self, place: usize) -> impl Iterator<Item = Region> {
        self.boxes.iter().filter(move |(boxed, _)| *boxed == place).map(|&(_, region)| region)
    }
}

#[cfg(test)]
impl Study {
    /// A training study of IU with nothing but this for every label.
    pub fn made_up(scheme: &Scheme, states: StateSet) -> Self {
        let (id, patient, images, boxes, report, impression, groups) = Default::default();
        let (source, split, labels) =
            (Source::Iu, Split::Train, vec![states.into(); scheme.kinds().len() + 1]);
        Self { source, id, patient, split, images, labels, boxes, report, impression, groups }
    }
}

pub fn read(data: &Path, sources: &[Source], scheme: &Scheme) -> Result<Vec<Study>> {
    let names = label_sources::read(scheme)?;
    let reading =
        &Reading { scheme, names: &names, language: Language::parse(STANDARD_LANGUAGE, scheme)? };
    let mut studies = Vec::new();
    for source in sources {
        let folder = data.join(source.name());
        ensure!(
            folder.is_dir(),
            "{} is not a folder; docs/data.md shows the layout",
            folder.display()
        );
        studies.extend(match source {
            Source::Iu => iu::read(&folder, scheme, &names)?,
            Source::Nih => nih::read(&folder, &names)?,
            Source::Mimic => mimic::read(&folder, reading)?,
            Source::Chexpert => chexpert::read(&folder, reading)?,
            Source::R2gen => r2gen::read(&folder, reading)?,
            Source::Site => site::read(&folder, reading)?,
        });
    }
    Ok(studies)
}

/// For training and calibrating, where a leak would flatter every figure.
pub fn read_without_leaks(data: &Path, sources: &[Source], scheme: &Scheme) -> Result<Vec<Study>> {
    let studies = read(data, sources, scheme)?;
    let leaks = leaks(&studies);
    ensure!(leaks.is_empty(), "{}; `check` lists all {} such leaks", leaks[0], leaks.len());
    Ok(studies)
}

/// The patients and files that are in more than one split, in words.
pub fn leaks(studies: &[Study]) -> Vec<String> {
    let (mut first_splits, mut leaks) = (HashMap::new(), BTreeMap::<_, BTreeSet<_>>::new());
    for study in studies {
        let files = study.images.iter().map(|image| ("the file", image.path.as_os_str()));
        for key in files.chain([("patient", study.patient.as_ref())]) {
            let first = *first_splits.entry(key).or_insert(study.split);
            if first != study.split {
                leaks.entry(key).or_default().extend([first.name(), study.split.name()]);
            }
        }
    }
    let in_words = |((what, name), splits): ((&str, &OsStr), BTreeSet<&str>)| {
        format!("{what} {} is in {}", name.display(), Vec::from_iter(splits).join(" and "))
    };
    leaks.into_iter().map(in_words).collect()
}

/// The wanted sources, or else those that have a folder.
pub fn present(data: &Path, wanted: &[Source]) -> Result<Vec<Source>> {
    let is_chosen = |source: &Source| {
        if wanted.is_empty() { data.join(source.name()).is_dir() } else { wanted.contains(source) }
    };
    let sources: Vec<Source> = Source::ALL.into_iter().filter(is_chosen).collect();
    ensure!(
        !sources.is_empty(),
        "{} holds none of {}/",
        data.display(),
        Source::ALL.map(Source::name).join("/, ")
    );
    Ok(sources)
}

/// Leaves out the images that are not there, so that a part of a public corpus will do.
fn keep_downloaded(studies: &mut Vec<Study>, table: &Path) -> Result<()> {
    let remove =
        |study: &mut Study| study.images.extract_if(.., |image| !image.path.is_file()).count();
    let missing: usize = studies.par_iter_mut().map(remove).sum();
    studies.retain(|study| !study.images.is_empty());
    ensure!(!studies.is_empty(), "{} names none of the images beside it", table.display());
    if missing > 0 {
        eprintln!("{}: left out {missing} images that are not there", table.display());
    }
    Ok(())
}

fn is_lateral(view: &str) -> Option<bool> {
    let words: Vec<String> = view.split(|c: char| !c.is_alphanumeric()).map(plain).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&&**word));
    let is_frontal = has(&["frontal", "pa", "ap"]);
    // A lateral decubitus is a frontal projection, of a patient who lies on one side.
    let is_lateral = has(&["lateral", "lat", "ll", "rl"]) && !has(&["decubitus", "decub"]);
    (is_frontal != is_lateral).then_some(is_lateral)
}

fn groups(sex: &str, age: Option<f32>, view: &str) -> Vec<&'static str> {
    let sex = match &*plain(sex) {
        "f" | "female" => Some("female"),
        "m" | "male" => Some("male"),
        _ => None,
    };
    let age = match age.map(|years| years as u32) {
        Some(18..40) => Some("age 18-39"),
        Some(40..60) => Some("age 40-59"),
        Some(60..120) => Some("age 60+"),
        _ => None,
    };
    let view = ["PA", "AP"].into_iter().find(|own| view.eq_ignore_ascii_case(own));
    [sex, age, view].into_iter().flatten().collect()
}

/// Alike for a study's id and its usual other names: `12`, `cxr12` and `CXR12_IM-0133` are IU's
/// `CXR12`, and NIH's `00000012_000` may have its image's ending.
pub fn study_key(id: &str) -> String {
    let key = image_index::key(id);
    iu::uid_of(id).filter(|_| key.contains("_im")).map_or(key, |uid| uid.to_string())
}

/// The places of the findings that CheXbert labels.
pub fn chexbert_places(scheme: &Scheme) -> Result<Vec<usize>> {
    let names = label_sources::read(scheme)?;
    Ok((0..names.len()).filter(|&place| names[place].chexbert.is_some()).collect())
}

/// Preprocesses a file exactly as the device does.
pub fn read_view(path: &Path, size: usize) -> Result<View> {
    let radiograph = radiograph::read(path).with_context(|| path.display().to_string())?;
    Ok(View::of(&radiograph.picture, size))
}

pub fn read_views(paths: &[&Path], size: usize) -> Result<Vec<View>> {
    let bar = progress::bar("images", paths.len());
    paths.par_iter().inspect(|_| bar.inc(1)).map(|path| read_view(path, size)).collect()
}
