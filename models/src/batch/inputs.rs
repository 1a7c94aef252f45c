//! From files, folders and images in memory to studies.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::source::Source;
use crate::radiograph::{self, ReadError};

/// Files that lie beside images on a disc or in an export. Any other file that does not read is
/// an error, since it may be a damaged image.
const COMPANION_EXTENSIONS: [&str; 16] = [
    "csv", "db", "dll", "exe", "htm", "html", "inf", "ini", "json", "jsonl", "log", "md", "pdf",
    "txt", "xlsx", "xml",
];

pub enum Input {
    Study { uid: Option<String>, files: Vec<Source> },
    Unreadable { path: PathBuf, cause: String },
}

/// Which images are views of one study.
#[derive(Clone, Copy, Default)]
pub enum Grouping {
    /// Those with one Study Instance UID. An image without one is a study of its own.
    #[default]
    ByUid,
    All,
    None,
}

#[derive(Default)]
pub struct Inputs {
    /// In the order of each one's first file.
    pub found: Vec<Input>,
    pub companions: Vec<PathBuf>,
    studies_by_key: HashMap<String, usize>,
    seen: HashSet<PathBuf>,
    grouping: Grouping,
    own_output: Vec<PathBuf>,
}

impl Inputs {
    pub fn new(grouping: Grouping) -> Self {
        Self { grouping, ..Self::default() }
    }

    /// A walk does not enter `own_output`, whose images would pass for radiographs.
    pub fn gather<'a>(
        paths: &[PathBuf],
        grouping: Grouping,
        own_output: impl Iterator<Item = &'a PathBuf>,
    ) -> Self {
        let own_output = own_output.filter_map(|folder| folder.canonicalize().ok()).collect();
        let mut inputs = Self { own_output, ..Self::new(grouping) };
        for path in paths {
            if path.is_dir() { inputs.add_folder(path) } else { inputs.add_file(path) }
        }
        inputs
    }

    pub fn add_folder(&mut self, folder: &Path) {
        let is_hidden =
            |entry: &walkdir::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
        let own_output = self.own_output.clone();
        let is_own = |entry: &walkdir::DirEntry| {
            !own_output.is_empty()
                && entry.path().canonicalize().is_ok_and(|it| own_output.contains(&it))
        };
        let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
        let mut is_empty = true;
        for entry in
            walk.filter_entry(|entry| entry.depth() == 0 || !(is_hidden(entry) || is_own(entry)))
        {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => continue,
                Ok(entry) if is_companion(entry.path()) => {
                    self.companions.push(entry.into_path());
                    continue;
                }
                Ok(entry) => self.add_file(entry.path()),
                Err(error) => {
                    let cause = error
                        .io_error()
                        .map_or("the link leads in a circle".to_owned(), ToString::to_string);
                    self.found.push(Input::Unreadable {
                        path: error.path().unwrap_or(folder).to_owned(),
                        cause,
                    });
                }
            }
            is_empty = false;
        }
        if is_empty {
            self.found.push(Input::Unreadable {
                path: folder.to_owned(),
                cause: "the folder holds no images".to_owned(),
            });
        }
    }

    fn add_file(&mut self, path: &Path) {
        // A file that is named twice would get two answers.
        if self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned())) {
            self.add(Source::file(path));
        }
    }

    pub fn add(&mut self, source: Source) {
        // A file without readable tags fails later, where its study can take note of it.
        let uid = source.tags().ok().flatten().and_then(|tags| tags.study_uid);
        let key = match self.grouping {
            Grouping::ByUid => uid.clone(),
            Grouping::All => Some(String::new()),
            Grouping::None => None,
        };
        let next = self.found.len();
        let index = key.map_or(next, |key| *self.studies_by_key.entry(key).or_insert(next));
        match self.found.get_mut(index) {
            Some(Input::Study { uid: shared, files }) => {
                shared.take_if(|shared| Some(&*shared) != uid.as_ref());
                files.push(source);
            }
            _ => self.found.push(Input::Study { uid, files: vec![source] }),
        }
    }
}

fn is_companion(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    let is_listed =
        COMPANION_EXTENSIONS.iter().any(|listed| extension.eq_ignore_ascii_case(listed));
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("DICOMDIR"))
        || is_listed
            && matches!(radiograph::read_tags(path), Err(ReadError::NotAnImage | ReadError::Empty))
}
