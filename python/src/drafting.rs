//! The model, and its answers.

use std::io::Cursor;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};
use image::{DynamicImage, GrayImage, ImageFormat};
use plainfilm_models::anatomy::Structure;
use plainfilm_models::batch::{self, Batch, Content, Grouping, Inputs, cores, preview_edits};
use plainfilm_models::bundle::Bundle;
use plainfilm_models::draft::{Draft, Outcome};
use plainfilm_models::image::Image;
use plainfilm_models::overlay;
use plainfilm_models::reading::ChestView;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::{PyRefMut, PyResult, Python, pyclass, pymethods};

use crate::errors::{check_signals, released};
use crate::pictures::{Array, Source, array};

/// A link to `models/default.bundle`.
static BUILT_IN: &[u8] = include_bytes!("../default.bundle");

#[pyclass(frozen, module = "plainfilm._native")]
pub struct Model(plainfilm_models::Model);

#[pyclass(frozen, module = "plainfilm._native")]
pub struct Answer(batch::Answer, Vec<Stamp>);

/// A frontal view's length and time, if it is a file. They tell whether it is still what was drafted.
type Stamp = Option<(u64, SystemTime)>;

fn stamp(source: &batch::Source) -> Stamp {
    let file = matches!(source.content, Content::File).then(|| source.name.metadata().ok())??;
    Some((file.len(), file.modified().ok()?))
}

/// `Options` in `_drafting.py`.
#[derive(pyo3::FromPyObject)]
struct Options {
    findings: String,
    rest_normal: bool,
    one_study: bool,
    separately: bool,
    timer: bool,
    identify: bool,
    threads: Option<usize>,
}

#[pymethods]
impl Model {
    #[new]
    fn new(python: Python, file: Option<PathBuf>) -> PyResult<Self> {
        released(python, || {
            let bundle = match &file {
                Some(file) => Bundle::read(file).with_context(|| file.display().to_string())?,
                None => Bundle::parse(BUILT_IN)?,
            };
            Ok(Self(plainfilm_models::Model::new(bundle)))
        })
    }

    fn draft(
        &self,
        python: Python,
        sources: Vec<PyRefMut<Source>>,
        options: Options,
    ) -> PyResult<Vec<Answer>> {
        let sources: Vec<_> = sources.into_iter().filter_map(|mut it| it.0.take()).collect();
        let Options { findings, rest_normal, timer, identify, threads, .. } = options;
        let mut inputs = Inputs::new(match (options.one_study, options.separately) {
            (true, _) => Grouping::All,
            (_, true) => Grouping::None,
            _ => Grouping::ByUid,
        });
        released(python, || {
            let model = &self.0;
            // All at once, which is quicker than the writer first.
            model.load(plainfilm_models::Parts::DRAFTING)?;
            let edits = preview_edits(model, &findings, rest_normal)?;
            for source in sources {
                match source.content {
                    Content::File if source.name.is_dir() => inputs.add_folder(&source.name),
                    _ => inputs.add(source),
                }
            }
            let (batch, mut answers) = (Batch { model, edits, timer, identify }, Vec::new());
            batch.run(inputs.found, threads.unwrap_or_else(cores), |answer| {
                let stamps = answer.frontals.iter().map(|(source, _)| stamp(source)).collect();
                answers.push(Answer(answer, stamps));
                check_signals()
            })?;
            Ok(answers)
        })
    }

    fn describe(&self, python: Python, findings: &str, rest_normal: bool) -> PyResult<Answer> {
        released(python, || {
            let draft = self.0.describe(&preview_edits(&self.0, findings, rest_normal)?)?;
            Ok(Answer(batch::Answer::bare(&self.0, Outcome::Drafted(draft)), Vec::new()))
        })
    }
}

impl Answer {
    /// With its picture, which is read again.
    fn frontal(&self, view: usize) -> Result<(Image, &ChestView)> {
        let Some((source, chest)) = self.0.frontals.get(view) else {
            let message = match self.0.record.outcome.draft() {
                Ok(_) => format!("the study has {} frontal views", self.0.frontals.len()),
                Err(reason) => format!("the study has no draft: {reason}"),
            };
            return Err(PyValueError::new_err(message).into());
        };
        if stamp(source).is_some_and(|now| Some(now) != self.1[view]) {
            let message = format!("{} has changed since it was drafted", source.name.display());
            return Err(PyValueError::new_err(message).into());
        }
        Ok((source.shown().with_context(|| source.name.display().to_string())?, chest))
    }
}

#[pymethods]
impl Answer {
    fn json(&self) -> String {
        serde_json::to_string(&self.0.line()).expect("it is plain data")
    }

    fn measurements(&self) -> String {
        self.0.record.outcome.draft().map(Draft::measurements).unwrap_or_default()
    }

    fn frontals(&self) -> Vec<String> {
        self.0.frontals.iter().map(|(source, _)| source.name.display().to_string()).collect()
    }

    fn image(&self, python: Python, view: usize) -> PyResult<Array> {
        released(python, || {
            let (picture, chest) = self.frontal(view)?;
            Ok(array(overlay::as_stored(picture, chest)))
        })
    }

    /// Of 8-bit samples.
    fn masks(&self, python: Python, view: usize) -> PyResult<Vec<(&'static str, Array)>> {
        released(python, || {
            let (Image { width, height, .. }, chest) = self.frontal(view)?;
            let mask = |structure: Structure| {
                Some((structure.name(), (height, width, chest.mask(structure, width, height)?)))
            };
            let masks: Option<_> = Structure::ALL.into_iter().map(mask).collect();
            masks.context("the model draws no outlines, so there are no masks")
        })
    }

    /// With no `findings`, those in question.
    fn heat_maps(
        &self,
        python: Python,
        findings: Vec<String>,
        view: usize,
    ) -> PyResult<Vec<(String, Array)>> {
        released(python, || {
            let (Image { width, height, .. }, chest) = self.frontal(view)?;
            let named = |id: &String| {
                let message = || format!("the model has no heat map for {id:?}");
                self.0.evidence_for(id, chest).ok_or_else(|| PyValueError::new_err(message()))
            };
            let maps = match findings.is_empty() {
                true => self.0.evidence(chest),
                false => findings.iter().map(named).collect::<PyResult<_>>()?,
            };
            let drawn = maps.into_iter().map(|(entry, heat)| {
                (entry.id.to_string(), array(overlay::heat_as_stored(chest, heat, [width, height])))
            });
            Ok(drawn.collect())
        })
    }

    /// JPEGs for a notebook: the upright film, and then each finding in question over it, by name.
    fn previews(&self, python: Python, view: usize) -> PyResult<Vec<(String, Vec<u8>)>> {
        let jpeg = |picture: DynamicImage| {
            let mut bytes = Cursor::new(Vec::new());
            picture.write_to(&mut bytes, ImageFormat::Jpeg).map(|()| bytes.into_inner())
        };
        released(python, || {
            let (picture, chest) = self.frontal(view)?;
            let preview = overlay::enlarged(&overlay::preview(picture, chest));
            let shades = preview.pixels.iter().map(|pixel| (pixel >> 8) as u8).collect();
            let plain = GrayImage::from_raw(preview.width, preview.height, shades);
            let mut all = vec![(String::new(), jpeg(plain.expect("the sizes agree").into())?)];
            for (entry, heat) in self.0.evidence(chest) {
                let drawn = overlay::overlay(&preview, chest, heat);
                all.push((entry.name.clone(), jpeg(drawn.into())?));
            }
            Ok(all)
        })
    }
}
