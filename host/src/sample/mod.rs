//! `sample`: composing the chest that `draft --sample`, the demo and the Python package show.

mod composing;
mod plane;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use plainfilm_models::Model;
use plainfilm_models::draft::Priority;
use plainfilm_models::findings::Edits;
use plainfilm_models::image::Image;
use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};

use self::composing::{Landmarks, compose};
use crate::corpus::{self, LabelRules, Reader, Split, Study};

const FILMS: usize = 32;
const CANDIDATES: usize = 300;
const MIN_SIDE: u32 = 1000;
/// Chests of one build agree in more of their details.
const GROUPS: [&str; 2] = ["male", "PA"];

#[derive(clap::Args)]
pub struct Request {
    /// The model that outlines the chests
    #[arg(long, value_name = "FILE")]
    bundle: PathBuf,
    /// The folder that holds nih/, whose images alone are free to pass on
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    #[arg(long, value_name = "FILE.png")]
    out: PathBuf,
}

pub fn write(request: &Request) -> Result<String> {
    let Request { bundle, data, out } = request;
    let model = Model::open(bundle).with_context(|| bundle.display().to_string())?;
    let rules = LabelRules::new(model.scheme(), model.language()?);
    let mut studies = corpus::read(data, &[Reader::Nih.into()], &rules)?;
    studies.retain(is_candidate);
    studies.dedup_by(|a, b| a.patient == b.patient);
    studies.truncate(CANDIDATES);

    let chests = studies.par_iter().map(|study| normal_chest(&model, study));
    let mut chests: Vec<_> = chests.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    ensure!(
        chests.len() >= FILMS,
        "it takes {FILMS} normal full-size films, and there are {}",
        chests.len()
    );
    let usual = Landmarks::mean(chests.iter().map(|(_, landmarks)| landmarks));
    chests.sort_by(|(_, a), (_, b)| a.distance(&usual).total_cmp(&b.distance(&usual)));
    compose(&chests[..FILMS])
        .save(out)
        .with_context(|| format!("cannot write {}", out.display()))?;
    Ok(format!("composed {FILMS} patients' films, of {} normal ones\n", chests.len()))
}

fn is_candidate(study: &Study) -> bool {
    let is_large = |(width, height): (u32, u32)| width.min(height) >= MIN_SIDE;
    study.split == Split::Train
        && study.labels.any_finding().target.is_raised() == Some(false)
        && GROUPS.iter().all(|group| study.groups.contains(group))
        && image::image_dimensions(&study.images[0].path).is_ok_and(is_large)
}

/// NIH's labels were mined from text, so the model has to agree that it is normal.
fn normal_chest(model: &Model, study: &Study) -> Result<Option<(Image, Landmarks)>> {
    let (analysis, radiograph) = model.analyser()?.analyse_file(&study.images[0].path);
    let record = model.draft_study(&[(study.id.clone(), &analysis)], &Edits::default());
    let chest = || {
        let draft = record.outcome.draft().ok()?;
        let view = analysis.frontal().filter(|view| view.turns == 0)?;
        let is_normal = draft.priority() >= Priority::Routine && draft.quality.is_empty();
        let anatomy = view.anatomy.as_ref().filter(|it| is_normal && it.ratio.is_some())?;
        Some((radiograph?.picture, Landmarks::of(&anatomy.outlines)?))
    };
    Ok(chest())
}
