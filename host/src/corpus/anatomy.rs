//! The images that the anatomy network learns from. They need no findings, only what each shows.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use plainfilm_models::reading::MIN_AGE_YEARS;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::table::Table;
use super::{Split, Study};

/// Of each source's patients: validation, and test.
const HELD_OUT: [f64; 2] = [0.1, 0.1];
/// The middle of the ages in Kermany's collection, which gives none for a single child.
const YOUNG_CHILD_YEARS: f32 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AnatomyReader {
    /// The adults' chests of the recipe's own source of this name.
    Studies,
    /// ChestX-ray14, with its ages and projections.
    Nih,
    /// `png/NAME`, and `mask/{heart,left_lung,right_lung}/NAME`.
    Wingspan,
    /// `images/`, and `parts.csv` with `image`, `patient` and `parts`.
    Unifesp,
    /// A folder of young children's frontal chests.
    Children,
    /// A folder of other images, each named `PART_ANYTHING`.
    NotChest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AnatomySource {
    /// Its folder under the data folder.
    pub name: String,
    pub reader: AnatomyReader,
    /// At most this many adults' images of each view are trained on, and an eighth as many validate.
    pub max_adults: Option<usize>,
    /// What the bundle has to say of it. It is no setting of the stage.
    #[serde(skip_serializing)]
    pub terms: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Frontal,
    Lateral,
    /// In either view, and of any age.
    Chest,
    /// Named by its body parts.
    Other(String),
}

#[derive(Clone, Debug, Serialize)]
pub struct AnatomyImage {
    pub source: String,
    /// Under the data folder, like the masks.
    pub path: PathBuf,
    pub split: Split,
    pub content: Content,
    /// A frontal or lateral image without one is an adult's.
    pub age_years: Option<f32>,
    pub anteroposterior: Option<bool>,
    /// Of the heart, the right lung and the left lung.
    pub masks: Option<[PathBuf; 3]>,
}

impl AnatomyImage {
    fn new(path: PathBuf, patient: &str, content: Content) -> Self {
        let (split, source) = (Split::by_hash(patient, HELD_OUT), String::new());
        Self { source, path, split, content, age_years: None, anteroposterior: None, masks: None }
    }

    pub fn is_child(&self) -> bool {
        self.age_years.is_some_and(|age| age < MIN_AGE_YEARS)
    }
}

pub struct Selection<'a> {
    pub sources: &'a [AnatomySource],
    pub test_patients: &'a [PathBuf],
    pub unseen_parts: &'a [String],
    /// For a trial run: of each source and split.
    pub max_images: usize,
}

/// In an order that depends on nothing but their names.
pub fn read(data: &Path, selection: &Selection, studies: &[Study]) -> Result<Vec<AnatomyImage>> {
    let mut test_patients = HashSet::new();
    for table in selection.test_patients {
        for row in Table::read(&data.join(table), &["Patient ID"])?.rows() {
            test_patients.insert(row.whole("Patient ID")?);
        }
    }
    let mut all = Vec::new();
    for source in selection.sources {
        let folder = data.join(&source.name);
        let mut images = match source.reader {
            AnatomyReader::Studies => Ok(of_studies(studies, &source.name)),
            AnatomyReader::Nih => nih(&folder, &test_patients),
            AnatomyReader::Wingspan => wingspan(&folder),
            AnatomyReader::Unifesp => unifesp(&folder),
            AnatomyReader::Children => named(&folder, child),
            AnatomyReader::NotChest => named(&folder, not_chest),
        }?;
        ensure!(!images.is_empty(), "[anatomy]: the source {} has no images", source.name);
        let relative = |path: &mut PathBuf| *path = path.strip_prefix(data).unwrap_or(path).into();
        for image in &mut images {
            image.source.clone_from(&source.name);
            image.masks.iter_mut().flatten().chain([&mut image.path]).for_each(relative);
            if let Content::Other(parts) = &image.content
                && parts.split(' ').any(|part| selection.unseen_parts.iter().any(|it| it == part))
            {
                image.split = Split::Test;
            }
        }
        images.sort_by_cached_key(|image| Sha256::digest(stem(&image.path)));
        thin_out(&mut images, source.max_adults.unwrap_or(usize::MAX));
        let mut counts = HashMap::new();
        all.extend(
            images
                .into_iter()
                .filter(|image| count(&mut counts, image.split) <= selection.max_images),
        );
    }
    Ok(all)
}

fn thin_out(images: &mut Vec<AnatomyImage>, max_adults: usize) {
    let mut counts = HashMap::new();
    images.retain(|image| {
        let limit = match image.split {
            _ if image.is_child() => return true,
            Split::Train => max_adults,
            Split::Val => max_adults.div_ceil(8),
            Split::Test => return true,
        };
        count(&mut counts, (image.split, image.content.clone())) <= limit
    });
}

/// How often the key has come, this time included.
fn count<K: Eq + Hash>(counts: &mut HashMap<K, usize>, key: K) -> usize {
    *counts.entry(key).and_modify(|count| *count += 1).or_insert(1)
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The PNG and JPEG files under a folder, by name. Wingspan's names are UIDs, full of dots.
fn by_stem(folder: &Path) -> Result<HashMap<String, PathBuf>> {
    let mut files = HashMap::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name() {
        let path = entry.with_context(|| format!("cannot list {}", folder.display()))?.into_path();
        let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
        if ["png", "jpg", "jpeg"].iter().any(|it| ending == *it) && !stem(&path).starts_with('.') {
            files.entry(stem(&path)).or_insert(path);
        }
    }
    Ok(files)
}

fn named(folder: &Path, image: fn(&str, PathBuf) -> AnatomyImage) -> Result<Vec<AnatomyImage>> {
    Ok(by_stem(folder)?.into_iter().map(|(name, path)| image(&name, path)).collect())
}

/// Kermany's names are `person12_virus_34` and `NORMAL2-IM-0012-0001`, of patient 12.
fn child(name: &str, path: PathBuf) -> AnatomyImage {
    let patient = match name.split_once("IM-") {
        Some((_, rest)) => rest.split('-').next(),
        None => name.split('_').next(),
    };
    let image = AnatomyImage::new(path, patient.unwrap_or(name), Content::Frontal);
    AnatomyImage { age_years: Some(YOUNG_CHILD_YEARS), ..image }
}

fn not_chest(name: &str, path: PathBuf) -> AnatomyImage {
    let part = name.split('_').next().unwrap_or(name);
    AnatomyImage::new(path, name, Content::Other(part.to_owned()))
}

fn of_studies(studies: &[Study], source: &str) -> Vec<AnatomyImage> {
    let mut images = Vec::new();
    for study in studies.iter().filter(|study| study.source.name() == source) {
        // A patient who can stand for a lateral view has the frontal one taken from behind.
        let stood = study.images.iter().any(|image| image.lateral);
        let is_in = |group| study.groups.contains(&group);
        let anteroposterior = (is_in("AP") || is_in("PA") || stood).then_some(is_in("AP"));
        images.extend(study.images.iter().map(|image| {
            let content = if image.lateral { Content::Lateral } else { Content::Frontal };
            let image = AnatomyImage::new(image.path.clone(), &study.patient, content);
            AnatomyImage { split: study.split, anteroposterior, ..image }
        }));
    }
    images
}

fn nih(folder: &Path, test_patients: &HashSet<u64>) -> Result<Vec<AnatomyImage>> {
    let columns = ["Image Index", "Patient ID", "Patient Age", "View Position"];
    let table = Table::read(&folder.join("Data_Entry_2017_v2020.csv"), &columns)?;
    let (mut files, mut images) = (by_stem(folder)?, Vec::new());
    for row in table.rows() {
        let Some(path) = files.remove(&stem(row.required("Image Index")?.as_ref())) else {
            continue;
        };
        let patient = row.whole("Patient ID")?;
        let image = AnatomyImage::new(path, &format!("nih-{patient}"), Content::Frontal);
        images.push(AnatomyImage {
            split: if test_patients.contains(&patient) { Split::Test } else { image.split },
            age_years: Some(row.decimal("Patient Age")?),
            anteroposterior: Some(row.required("View Position")?.eq_ignore_ascii_case("AP")),
            ..image
        });
    }
    Ok(images)
}

fn wingspan(folder: &Path) -> Result<Vec<AnatomyImage>> {
    let folders = ["heart", "right_lung", "left_lung"].map(|it| folder.join("mask").join(it));
    let masks = folders.iter().map(|folder| by_stem(folder)).collect::<Result<Vec<_>>>()?;
    let image = |(name, path): (String, PathBuf)| {
        let mask = |at: usize| {
            let lacking = || format!("{} has no mask for {name}", folders[at].display());
            masks[at].get(&name).cloned().with_context(lacking)
        };
        Ok(AnatomyImage {
            anteroposterior: Some(false),
            masks: Some([mask(0)?, mask(1)?, mask(2)?]),
            ..AnatomyImage::new(path, &name, Content::Frontal)
        })
    };
    by_stem(&folder.join("png"))?.into_iter().map(image).collect()
}

fn unifesp(folder: &Path) -> Result<Vec<AnatomyImage>> {
    let table = Table::read(&folder.join("parts.csv"), &["image", "patient", "parts"])?;
    let (mut files, mut images) = (by_stem(folder)?, Vec::new());
    for row in table.rows() {
        let content = match row.required("parts")?.to_lowercase() {
            parts if parts == "chest" => Content::Chest,
            // A chest together with something else is right neither to draft nor to refuse.
            parts if parts.contains("chest") => continue,
            parts => Content::Other(parts),
        };
        let Some(path) = files.remove(&stem(row.required("image")?.as_ref())) else { continue };
        let patient = format!("unifesp-{}", row.required("patient")?);
        images.push(AnatomyImage::new(path, &patient, content));
    }
    Ok(images)
}
