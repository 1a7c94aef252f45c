//! The known-answer image. It is a mean of many training films, so it shows no patient.

use anyhow::{Result, ensure};
use plainfilm_models::view::View;

use crate::corpus::{self, Source, Split, Study};

const CANDIDATES: usize = 600;
const FILMS: usize = 64;
/// With fewer, one patient could be made out.
const MIN_FILMS: usize = 16;

pub struct Composite {
    pub films: usize,
    pub pixels: Vec<u8>,
}

/// From NIH, whose images are free to pass on, unless the run has too few. Averaging only the
/// films that lie nearest to the mean of all keeps the outlines sharp.
pub fn composite(studies: &[Study], size: usize) -> Result<Composite> {
    let mut training: Vec<&Study> =
        studies.iter().filter(|study| study.split == Split::Train).collect();
    // A bundle travels, so it holds a hospital's own pixels only if there are no others.
    if training.iter().any(|study| study.source != Source::Site) {
        training.retain(|study| study.source != Source::Site);
    }
    training.sort_by_key(|study| &study.patient);
    training.dedup_by_key(|study| &study.patient);
    if training.iter().filter(|study| study.source == Source::Nih).count() >= MIN_FILMS {
        training.retain(|study| study.source == Source::Nih);
    }
    let frontals =
        training.iter().filter_map(|study| study.images.iter().find(|image| !image.lateral));
    let paths: Vec<_> = frontals.take(CANDIDATES).map(|image| image.path.as_path()).collect();
    ensure!(
        paths.len() >= MIN_FILMS,
        "the sample image needs training films of {MIN_FILMS} patients; train on more studies"
    );

    let mut films: Vec<Vec<f32>> =
        corpus::read_views(&paths, size)?.iter().map(View::standardised).collect();
    let centre = mean(&films);
    films.sort_by_cached_key(|film| {
        film.iter().zip(&centre).map(|(a, b)| (a - b).powi(2)).sum::<f32>() as u64
    });
    films.truncate(FILMS);
    let blend = mean(&films);
    let (low, high) = blend
        .iter()
        .fold((f32::MAX, f32::MIN), |(low, high), &value| (low.min(value), high.max(value)));
    let pixels =
        blend.iter().map(|value| (255.0 * (value - low) / (high - low)).round() as u8).collect();
    Ok(Composite { films: films.len(), pixels })
}

fn mean(films: &[Vec<f32>]) -> Vec<f32> {
    (0..films[0].len())
        .map(|pixel| films.iter().map(|film| film[pixel]).sum::<f32>() / films.len() as f32)
        .collect()
}
