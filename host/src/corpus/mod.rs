//! Labelled studies, read from their publishers' layouts.

mod image_index;
mod iu;
mod iu_reports;
mod label;
mod label_sources;
mod nih;
mod site;
pub mod table;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use plainfilm_models::findings::{Findings, Scheme};
use plainfilm_models::radiograph;
use plainfilm_models::view::{Region, View};
use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use self::label::{Label, StateSet};
use crate::progress;

/// The share of NIH's and a site's patients, and of IU's studies outside the published split, held for validation.
const VALIDATION_SHARE: f64 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Iu,
    Nih,
    /// A hospital's own studies.
    Site,
}

impl Source {
    pub const ALL: [Self; 3] = [Self::Iu, Self::Nih, Self::Site];

    /// Its folder under `--data`, and its name in tables.
    pub fn name(self) -> &'static str {
        match self {
            Self::Iu => "iu-xray",
            Self::Nih => "nih",
            Self::Site => "site",
        }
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

    /// Depends on the key alone, so that no seed or added file moves a patient across.
    fn by_hash(key: &str) -> Self {
        let draw = f64::from(Sha256::digest(key)[0]) / 256.0;
        if draw < VALIDATION_SHARE { Self::Val } else { Self::Train }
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
    /// The findings section, where CheXbert has labelled it.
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
    let mut studies = Vec::new();
    for source in sources {
        let folder = data.join(source.name());
        ensure!(
            folder.is_dir(),
            "{} is not a folder; docs/training.md shows the layout",
            folder.display()
        );
        studies.extend(match source {
            Source::Iu => iu::read(&folder, scheme, &names)?,
            Source::Nih => nih::read(&folder, &names)?,
            Source::Site => site::read(&folder, scheme)?,
        });
    }
    Ok(studies)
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

/// Preprocesses files exactly as the device does.
pub fn read_views(paths: &[&Path], size: usize) -> Result<Vec<View>> {
    let bar = progress::bar("images", paths.len());
    let read = |path: &&Path| {
        let radiograph = radiograph::read(path).with_context(|| path.display().to_string())?;
        bar.inc(1);
        Ok(View::of(&radiograph.picture, size))
    };
    paths.par_iter().map(read).collect()
}
