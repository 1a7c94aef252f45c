//! From the paths on the command line to studies.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use plainfilm_models::radiograph::{self, ReadError};
use walkdir::WalkDir;

/// Files that lie beside images on a disc or in an export. Any other file that does not read is
/// an error, since it may be a damaged image.
const COMPANION_EXTENSIONS: [&str; 16] = [
    "csv", "db", "dll", "exe", "htm", "html", "inf", "ini", "json", "jsonl", "log", "md", "pdf",
    "txt", "xlsx", "xml",
];

pub enum Input {
    Study { uid: Option<String>, files: Vec<PathBuf> },
    Unreadable { path: PathBuf, cause: String },
}

#[derive(Default)]
pub struct Inputs {
    /// In the order of each one's first file.
    pub found: Vec<Input>,
    pub companions: Vec<PathBuf>,
    studies_by_key: HashMap<String, usize>,
    seen: HashSet<PathBuf>,
    one_study: bool,
    own_output: Vec<PathBuf>,
}

impl Inputs {
    /// A walk does not enter `own_output`, whose images would pass for radiographs.
    pub fn gather<'a>(
        paths: &[PathBuf],
        one_study: bool,
        own_output: impl Iterator<Item = &'a PathBuf>,
    ) -> Self {
        let own_output = own_output.filter_map(|folder| folder.canonicalize().ok()).collect();
        let mut inputs = Self { one_study, own_output, ..Self::default() };
        for path in paths {
            if path.is_dir() { inputs.add_folder(path) } else { inputs.add_file(path) }
        }
        inputs
    }

    fn add_folder(&mut self, folder: &Path) {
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
        if !self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned())) {
            return;
        }
        // A file without readable tags fails later, where its study can take note of it.
        let uid = radiograph::read_tags(path).ok().flatten().and_then(|tags| tags.study_uid);
        let key = if self.one_study { Some(String::new()) } else { uid.clone() };
        let next = self.found.len();
        let index = key.map_or(next, |key| *self.studies_by_key.entry(key).or_insert(next));
        match self.found.get_mut(index) {
            Some(Input::Study { uid: shared, files }) => {
                shared.take_if(|shared| Some(&*shared) != uid.as_ref());
                files.push(path.to_owned());
            }
            _ => self.found.push(Input::Study { uid, files: vec![path.to_owned()] }),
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
