//! A run's folder: its recipe, and a folder for each stage.

mod stage;

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use plainfilm_models::findings::Scheme;
use plainfilm_models::text::STANDARD_LANGUAGE;
use serde::{Deserialize, Serialize};

pub use self::stage::Stage;
use crate::corpus::{self, Study};
use crate::recipe::Recipe;
use crate::{atomic, sweep};

/// Covers `run.json` and everything in the stages' folders.
pub const FORMAT: u32 = 1;
const RECORD_FILE: &str = "run.json";
const LOCK_FILE: &str = "lock";

#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    data: PathBuf,
    recipe: String,
    scheme: Scheme,
    language: String,
}

pub struct Run {
    folder: PathBuf,
    pub data: PathBuf,
    pub recipe: Recipe,
    pub recipe_text: String,
    pub scheme: Scheme,
    /// TOML. The run keeps its own, like the scheme, so that a later release exports it unchanged.
    pub language: String,
    _lock: Option<File>,
}

/// Creates the folder, and keeps other trainers out of it while the file is open.
pub fn lock(folder: &Path) -> Result<File> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let lock = File::create(folder.join(LOCK_FILE))?;
    lock.try_lock().map_err(|_| anyhow!("{} is being trained already", folder.display()))?;
    Ok(lock)
}

impl Run {
    /// For training: a new run, or one to go on with. Nothing changes until [`Run::record`].
    pub fn start(
        folder: &Path,
        (recipe, recipe_text): (Recipe, String),
        data: &Path,
    ) -> Result<Self> {
        let data =
            data.canonicalize().with_context(|| format!("cannot open {}", data.display()))?;
        let (scheme, language) = if folder.join(RECORD_FILE).exists() {
            let earlier = Self::open(folder)?;
            (earlier.scheme, earlier.language)
        } else {
            let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
            let is_unused = entries.all(|entry| entry.file_name() == LOCK_FILE);
            ensure!(is_unused, "{} is neither empty nor a run", folder.display());
            (Scheme::standard(), STANDARD_LANGUAGE.to_owned())
        };
        Ok(Self {
            folder: folder.to_owned(),
            data,
            recipe,
            recipe_text,
            scheme,
            language,
            _lock: Some(lock(folder)?),
        })
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            ensure!(
                folder.join(RECORD_FILE).exists() || !sweep::folder(folder, 0).exists(),
                "it holds a sweep, so name one of its job-N folders"
            );
            let record: serde_json::Value =
                serde_json::from_slice(&fs::read(folder.join(RECORD_FILE))?)?;
            let format = &record["format"];
            ensure!(*format == FORMAT, "its format is {format}, and this release reads {FORMAT}");
            let Record { data, recipe: recipe_text, scheme, language, .. } =
                serde_json::from_value(record)?;
            let recipe = Recipe::parse(&recipe_text)?;
            Ok(Self {
                folder: folder.to_owned(),
                data,
                recipe,
                recipe_text,
                scheme,
                language,
                _lock: None,
            })
        };
        read().with_context(|| format!("cannot open the run {}", folder.display()))
    }

    pub fn record(&self) -> Result<()> {
        let (data, recipe, scheme) =
            (self.data.clone(), self.recipe_text.clone(), self.scheme.clone());
        let record = serde_json::to_vec_pretty(&Record {
            format: FORMAT,
            data,
            recipe,
            scheme,
            language: self.language.clone(),
        })?;
        atomic::write(&self.folder.join(RECORD_FILE), &record)
    }

    pub fn stage(&self, name: &'static str) -> Stage {
        let mut stage = Stage::new(name, &self.folder, self.recipe.seed);
        stage.mixed_precision = self.recipe.mixed_precision;
        stage
    }

    pub fn studies(&self) -> Result<Vec<Study>> {
        let mut studies =
            corpus::read_without_leaks(&self.data, &self.recipe.sources, &self.scheme)?;
        if let Some(limit) = self.recipe.max_studies {
            let mut counts = HashMap::new();
            studies.retain(|study| {
                let count = counts.entry((study.source, study.split)).or_insert(0);
                *count += 1;
                *count <= limit
            });
        }
        Ok(studies)
    }
}
