//! Finding the study that a prediction is for, by its id or by one of its images.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::{self, Path, PathBuf};

use crate::corpus::{Study, image_key, study_key};

/// `None` where two studies share the key.
type Unique<'a, K> = HashMap<K, Option<&'a Study>>;

pub struct StudyIndex<'a> {
    ids: HashMap<&'a str, &'a Study>,
    other_names: Unique<'a, String>,
    paths: Unique<'a, PathBuf>,
    file_names: Unique<'a, String>,
}

fn unique<'a, K: Eq + Hash>(pairs: impl Iterator<Item = (K, &'a Study)>) -> Unique<'a, K> {
    let mut studies = Unique::new();
    for (key, study) in pairs {
        let held = studies.entry(key).or_insert(Some(study));
        *held = held.filter(|other| std::ptr::eq(*other, study));
    }
    studies
}

fn file_name(path: &Path) -> String {
    image_key(&path.file_name().unwrap_or_default().to_string_lossy())
}

impl<'a> StudyIndex<'a> {
    pub fn new(studies: &'a [Study]) -> Self {
        let images = || {
            studies
                .iter()
                .flat_map(|study| study.images.iter().map(move |image| (&image.path, study)))
        };
        Self {
            ids: studies.iter().map(|study| (study.id.as_str(), study)).collect(),
            other_names: unique(studies.iter().map(|study| (study_key(&study.id), study))),
            paths: unique(
                images().filter_map(|(file, study)| Some((path::absolute(file).ok()?, study))),
            ),
            file_names: unique(images().map(|(file, study)| (file_name(file), study))),
        }
    }

    pub fn by_id(&self, id: &str) -> Option<&'a Study> {
        self.ids.get(id).copied().or_else(|| *self.other_names.get(&study_key(id))?)
    }

    /// By its path, or else by its name if only one study has an image of that name.
    pub fn by_file(&self, file: &Path) -> Option<&'a Study> {
        let by_path = path::absolute(file).ok().and_then(|path| *self.paths.get(&path)?);
        by_path.or_else(|| *self.file_names.get(&file_name(file))?)
    }
}
