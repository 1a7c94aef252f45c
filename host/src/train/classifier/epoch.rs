//! Which images an epoch shows, and with how much detail.

use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::corpus::Split;
use crate::data::dataset::Sample;
use crate::recipe::ClassifierRecipe;

/// A thumbnail with a finding is shown this many times as often as a normal one, up to once an epoch.
const ABNORMAL_THUMBNAIL_RATE: f64 = 3.0;

#[derive(Clone, Copy)]
pub struct Showing {
    /// Its place among the dataset's images.
    pub row: usize,
    pub thumbnail_side: Option<u32>,
}

impl Showing {
    pub fn sample<'a>(self, all: &[Sample<'a>]) -> Sample<'a> {
        Sample { thumbnail_side: self.thumbnail_side, ..all[self.row] }
    }
}

/// In a random order, and always as many.
pub fn showings(all: &[Sample], recipe: &ClassifierRecipe, rng: &mut impl Rng) -> Vec<Showing> {
    let [mut full, mut laterals, mut normal, mut abnormal] = [const { Vec::new() }; 4];
    for (row, sample) in all.iter().enumerate().filter(|(_, it)| it.study.split == Split::Train) {
        let kind =
            match (sample.thumbnail_side, sample.study.labels.any_finding().target.is_raised()) {
                _ if sample.image.lateral => &mut laterals,
                (None, _) => &mut full,
                (Some(_), Some(true)) => &mut abnormal,
                (Some(_), _) => &mut normal,
            };
        kind.push(Showing { row, thumbnail_side: sample.thumbnail_side });
    }
    let full = repeated(&full, all, recipe, rng);
    let thumbnail_share = recipe.thumbnail_share.unwrap_or(1.0);
    for (kind, share) in [
        (&mut laterals, recipe.lateral_share),
        (&mut normal, thumbnail_share),
        (&mut abnormal, thumbnail_share * ABNORMAL_THUMBNAIL_RATE),
    ] {
        kind.shuffle(rng);
        kind.truncate((kind.len() as f64 * share) as usize);
    }
    // All the thumbnails of one size may be normal. So for every second one, a full image of its
    // source is shown again with as little detail, or blur alone would mean health.
    let source = |showing: &Showing| all[showing.row].study.source;
    let by_source = Vec::from_iter(full.chunk_by(|a, b| source(a) == source(b)));
    let lookalike = |thumbnail: &Showing| {
        let peers = by_source.iter().find(|peers| source(&peers[0]) == source(thumbnail));
        let row = peers.and_then(|peers| peers.choose(rng)).unwrap_or(thumbnail).row;
        Showing { row, ..*thumbnail }
    };
    let lookalikes = Vec::from_iter(normal.iter().step_by(2).map(lookalike));
    let mut showings = [full, laterals, normal, abnormal, lookalikes].concat();
    showings.shuffle(rng);
    showings
}

/// Each as often as the recipe says, in the same order. Fractions add up from a random start, so
/// that every epoch has others of them, and as many.
fn repeated(
    once: &[Showing],
    all: &[Sample],
    recipe: &ClassifierRecipe,
    rng: &mut impl Rng,
) -> Vec<Showing> {
    let repeats = |showing: &Showing| {
        let Sample { study, image, .. } = all[showing.row];
        let boxed = image.boxes.iter().filter_map(|(id, _)| recipe.boxed_repeats.get(id.as_str()));
        recipe.repeats.get(study.source.name()).unwrap_or(&1.0)
            * boxed.copied().reduce(f64::max).unwrap_or(1.0)
    };
    let total: f64 = once.iter().map(repeats).sum();
    if once.iter().all(|showing| repeats(showing) == 1.0) {
        return once.to_vec();
    }
    let (mut owed, mut showings) = (rng.random::<f64>(), Vec::new());
    for showing in once {
        owed += repeats(showing);
        showings.extend(std::iter::repeat_n(*showing, owed as usize));
        owed = owed.fract();
    }
    showings.truncate(total as usize);
    showings
}

#[cfg(test)]
mod tests {
    use plainfilm_models::findings::Scheme;
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::corpus::{ImageFile, StateSet, Study};
    use crate::recipe::Recipe;

    #[test]
    fn every_epoch_repeats_a_source_as_often() {
        let study = Study::made_up(&Scheme::standard(), StateSet::RAISED);
        let image = ImageFile::new("made-up.png".into(), false);
        let all = [Sample::new(&study, &image); 10];
        let recipe: Recipe =
            toml::from_str(include_str!("../../../recipes/fine-tune.toml")).unwrap();
        let repeats = [("iu-xray".to_owned(), 1.25)].into();
        let recipe = ClassifierRecipe { repeats, ..recipe.classifier.unwrap() };
        for seed in 0..8 {
            let shown = showings(&all, &recipe, &mut ChaCha8Rng::seed_from_u64(seed));
            assert!(shown.len() == 12 && (0..9).all(|row| shown.iter().any(|it| it.row == row)));
        }
    }

    #[test]
    fn where_only_normal_images_are_small_some_abnormal_ones_are_shown_small_too() {
        let scheme = Scheme::standard();
        let [well, ill] =
            [StateSet::NOT_RAISED, StateSet::RAISED].map(|it| Study::made_up(&scheme, it));
        let full = ImageFile::new("made-up.png".into(), false);
        let small = ImageFile { thumbnail_side: Some(224), ..full.clone() };
        let all = [[Sample::new(&ill, &full); 40], [Sample::new(&well, &small); 40]].concat();
        let recipe: Recipe =
            toml::from_str(include_str!("../../../../models/default.toml")).unwrap();
        let recipe = ClassifierRecipe { thumbnail_share: Some(0.5), ..recipe.classifier.unwrap() };
        let shown = showings(&all, &recipe, &mut ChaCha8Rng::seed_from_u64(1));
        let count = |is_ill: bool, side| {
            shown.iter().filter(|it| (it.row < 40, it.thumbnail_side) == (is_ill, side)).count()
        };
        assert_eq!(
            [count(true, None), count(false, Some(224)), count(true, Some(224))],
            [40, 20, 10]
        );
    }
}
