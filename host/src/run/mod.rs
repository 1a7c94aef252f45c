//! A run's folder: its recipe, and a folder for each stage.

pub mod fingerprint;
mod record;
mod stage;
mod stage_name;
pub mod sweep;

use std::collections::HashMap;
use std::fs::{self, File};
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use plainfilm_models::bundle::{Bundle, Manifest};
use plainfilm_models::findings::Scheme;
use plainfilm_models::graphs::{Classifier, Gate, GateSettings};
use plainfilm_models::text::{Language, STANDARD_LANGUAGE};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use self::record::Record;
pub use self::stage::{LIMITS, Stage};
pub use self::stage_name::StageName;
use crate::atomic;
use crate::corpus::anatomy::{self, AnatomyImage, Selection};
use crate::corpus::{self, LabelRules, Reader, STANDARD_FINDING_NAMES, Source, Study};
use crate::recipe::{AnatomyRecipe, Part, Recipe, section};

const LOCK_FILE: &str = "lock";
/// The run's copy of the bundle that its recipe carries parts over from.
const BASE_FILE: &str = "carried-over.bundle";

pub struct Run {
    folder: PathBuf,
    record: Record,
    pub recipe: Recipe,
    /// It has every part that the recipe does not train.
    pub base: Option<Bundle<'static>>,
    _lock: Option<File>,
}

impl DerefMut for Run {
    fn deref_mut(&mut self) -> &mut Record {
        &mut self.record
    }
}

impl Deref for Run {
    type Target = Record;

    fn deref(&self) -> &Record {
        &self.record
    }
}

/// Creates the folder, and keeps other trainers out of it while the file is open.
pub fn lock(folder: &Path) -> Result<File> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let lock = File::create(folder.join(LOCK_FILE))?;
    lock.try_lock().map_err(|_| anyhow!("{} is being trained already", folder.display()))?;
    Ok(lock)
}

fn read_base(file: &Path) -> Result<Bundle<'static>> {
    Bundle::read(file).with_context(|| format!("cannot carry over from {}", file.display()))
}

fn hash_of(bundle: &Bundle, graph: &str) -> Result<Value> {
    Ok(json!(format!("{:x}", Sha256::digest(bundle.graph(graph)?))))
}

impl Run {
    /// For training: a new run, or one to go on with. Nothing changes until [`Run::record`].
    pub fn start(
        folder: &Path,
        (recipe, recipe_text): (Recipe, String),
        recipe_file: &Path,
        data: &Path,
    ) -> Result<Self> {
        let data =
            data.canonicalize().with_context(|| format!("cannot open {}", data.display()))?;
        let base_file =
            recipe.carry_over.as_ref().map(|it| recipe_file.with_file_name("").join(&it.bundle));
        let base = base_file.as_deref().map(read_base).transpose()?;
        let record = if folder.join(record::FILE).exists() {
            let earlier = Record::read(folder)
                .with_context(|| format!("cannot open the run {}", folder.display()))?;
            Record { data, recipe_text, ..earlier }
        } else {
            let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
            let is_unused = entries.all(|entry| entry.file_name() == LOCK_FILE);
            ensure!(is_unused, "{} is neither empty nor a run", folder.display());
            let (scheme, language) = match base.as_ref().filter(|_| !recipe.trains(Part::Writer)) {
                Some(base) => (base.manifest.scheme.clone(), base.manifest.language.clone()),
                None => (Scheme::standard(), STANDARD_LANGUAGE.to_owned()),
            };
            let finding_names = STANDARD_FINDING_NAMES.to_owned();
            Record { data, recipe_text, scheme, language, finding_names, is_from_format_1: false }
        };
        let run = Self { _lock: None, folder: folder.to_owned(), record, recipe, base };
        ensure!(
            run.recipe.gate.is_none() || !run.in_thorax_frame(),
            "the classifier works in the frame of the thorax, so it needs [anatomy] and not [gate]"
        );
        Ok(Self { _lock: Some(lock(folder)?), ..run })
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            ensure!(
                folder.join(record::FILE).exists() || !sweep::folder(folder, 0).exists(),
                "it holds a sweep, so name one of its job-N folders"
            );
            let record = Record::read(folder)?;
            let recipe = Recipe::parse(&record.recipe_text)?;
            let base = recipe
                .carry_over
                .as_ref()
                .map(|_| read_base(&folder.join(BASE_FILE)))
                .transpose()?;
            Ok(Self { folder: folder.to_owned(), record, recipe, base, _lock: None })
        };
        read().with_context(|| format!("cannot open the run {}", folder.display()))
    }

    pub fn record(&self) -> Result<()> {
        self.record.write(&self.folder)?;
        let copy = |base: &Bundle| atomic::write(&self.folder.join(BASE_FILE), &base.to_bytes());
        self.base.as_ref().map_or(Ok(()), copy)
    }

    /// The side of the classifier's input, in pixels. Every stage reads its images at this size.
    pub fn image_size(&self) -> usize {
        match &self.recipe.classifier {
            Some(classifier) => classifier.size,
            None => section(&self.base).manifest.input_size,
        }
    }

    /// Whether the classifier is shown only the thorax of a frontal view.
    pub fn in_thorax_frame(&self) -> bool {
        match self.recipe.classifier.as_ref().filter(|it| it.pretrained.is_some()) {
            Some(classifier) => classifier.in_thorax_frame,
            None => section(&self.base).manifest.in_thorax_frame,
        }
    }

    /// The manifest of the bundle that the part is carried over from, unless the run trains it.
    pub fn carrier_of(&self, part: Part) -> Option<&Manifest> {
        self.base.as_ref().filter(|_| !self.recipe.trains(part)).map(|base| &base.manifest)
    }

    /// The gate's settings and ONNX graph, whether it is carried over or has been trained.
    pub fn gate(&self) -> Result<(GateSettings, Vec<u8>)> {
        if let Some(base) = self.base.as_ref().filter(|_| !self.recipe.trains(Part::Gate)) {
            return Ok((base.manifest.gate, base.graph(Gate::GRAPH)?.to_vec()));
        }
        let stage = self.stage(StageName::Anatomy);
        stage.check_finished()?;
        Ok((stage.load_json(LIMITS)?, fs::read(stage.graph_file())?))
    }

    /// Where decoded images are kept between epochs.
    pub fn image_cache(&self) -> PathBuf {
        self.folder.join("image-cache")
    }

    pub fn stage(&self, name: StageName) -> Stage {
        self.stage_in(name, &self.folder, self.recipe.seed)
    }

    /// A stage that trains as this run's does, but elsewhere and from another seed.
    pub fn stage_in(&self, name: StageName, parent: &Path, seed: u64) -> Stage {
        let mut stage = Stage::new(name.folder(), parent, seed);
        let own = self.recipe.anatomy.as_ref().filter(|_| name == StageName::Anatomy);
        stage.mixed_precision =
            self.recipe.mixed_precision || own.is_some_and(|it| it.mixed_precision);
        stage
    }

    /// The last of these stages that the recipe has. It must have the first.
    pub fn last_stage_of(&self, names: &[StageName]) -> Stage {
        let last =
            names.iter().rfind(|name| name.settings(&self.recipe, self.image_size()).is_some());
        self.stage(*last.unwrap_or(&names[0]))
    }

    /// The recipe's stages and their settings. It fails if one was begun with other settings or data.
    pub fn checked_stages(&self, studies: &[Study]) -> Result<Vec<(StageName, Stage, Value)>> {
        let own = corpus::unreserved(studies);
        let (mut stages, data, mut images) = (Vec::new(), fingerprint::of_labels(own), None);
        for &name in StageName::value_variants() {
            let Some(recipe) = name.settings(&self.recipe, self.image_size()) else { continue };
            if name == StageName::Anatomy {
                // It has sources of its own, and no use for findings.
                let data = fingerprint::of_anatomy(&self.data, &self.anatomy_images(studies)?)?;
                let (stage, seed) = (self.stage(name), self.recipe.seed);
                let mut settings = json!({"seed": seed, "data": data, "recipe": recipe, "mixed_precision": stage.mixed_precision});
                if let Some(base) = self.fine_tuned_gate() {
                    settings["base"] = hash_of(base, Gate::GRAPH)?;
                }
                stage.check_settings(&settings)?;
                stages.push((name, stage, settings));
                continue;
            }

            let mut settings = json!({"seed": self.recipe.seed, "data": data, "recipe": recipe});
            if self.recipe.mixed_precision {
                settings["mixed_precision"] = json!(true);
            }
            if name.reads_images() {
                if images.is_none() {
                    images = Some(fingerprint::of_images(own)?);
                }
                settings[stage::IMAGES] = json!(images);
            }
            let base = self.fine_tuned_bundle().or(self.carried_classifier());
            if let Some(base) = base.filter(|_| name.depends_on_classifier()) {
                settings["base"] = hash_of(base, Classifier::GRAPH)?;
            }
            if let Some(helpers) = self.helpers_of(name)? {
                settings[stage::HELPERS] = helpers;
            }
            let stage = self.stage(name);
            if self.reads_reports_anew()
                && let Some(data) = stage.recorded_data().filter(|data| *data != settings["data"])
            {
                eprintln!(
                    "{}: this release reads reports differently, so it cannot tell whether the data has changed",
                    stage.name
                );
                settings["data"] = data;
            }
            stage.check_settings(&settings)?;
            stages.push((name, stage, settings));
        }
        Ok(stages)
    }

    /// The gate that crops a stage's images and the companion that teaches it, if it has either.
    fn helpers_of(&self, name: StageName) -> Result<Option<Value>> {
        let gate = match &self.recipe.anatomy {
            _ if !(self.in_thorax_frame() && name.reads_images()) => None,
            Some(anatomy) => Some(json!(anatomy)),
            None => self.base.as_ref().map(|base| hash_of(base, Gate::GRAPH)).transpose()?,
        };
        let is_taught = name == StageName::Refinement && self.recipe.companion.is_some();
        let base = self.base.as_ref().filter(|_| is_taught);
        let companion = base.map(|base| hash_of(base, Classifier::GRAPH)).transpose()?;
        Ok((gate.is_some() || is_taught).then(|| json!({"gate": gate, "companion": companion})))
    }

    /// The recipe must have the anatomy stage.
    pub fn anatomy_images(&self, studies: &[Study]) -> Result<Vec<AnatomyImage>> {
        let AnatomyRecipe { sources, test_patients, unseen_parts, .. } =
            section(&self.recipe.anatomy);
        let max_images = self.recipe.max_studies.unwrap_or(usize::MAX);
        anatomy::read(
            &self.data,
            &Selection { sources, test_patients, unseen_parts, max_images },
            studies,
        )
    }

    fn reads_reports_anew(&self) -> bool {
        let takes_labels_from_reports = |source: &Source| {
            matches!(source.id.reader, Reader::Mimic | Reader::R2gen | Reader::Site)
        };
        self.is_from_format_1 && self.recipe.sources.iter().any(takes_labels_from_reports)
    }

    /// The bundle whose classifier this run goes on training, if it starts from one.
    pub fn fine_tuned_bundle(&self) -> Option<&Bundle<'static>> {
        self.recipe.classifier.as_ref().filter(|it| it.pretrained.is_none()).and(self.base.as_ref())
    }

    /// Likewise for its gate.
    pub fn fine_tuned_gate(&self) -> Option<&Bundle<'static>> {
        self.recipe.anatomy.as_ref().filter(|it| it.pretrained.is_none()).and(self.base.as_ref())
    }

    /// The bundle whose classifier this run takes as it is, if it trains none.
    pub fn carried_classifier(&self) -> Option<&Bundle<'static>> {
        self.base.as_ref().filter(|_| !self.recipe.trains(Part::Classifier))
    }

    pub fn parsed_language(&self) -> Result<Language> {
        Ok(Language::parse(&self.language, &self.scheme)?)
    }

    pub fn studies(&self) -> Result<Vec<Study>> {
        let rules = LabelRules {
            scheme: &self.scheme,
            language: &self.parsed_language()?,
            finding_names: &self.finding_names,
        };
        let mut studies = corpus::read_without_leaks(&self.data, &self.recipe.sources, &rules)?;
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
