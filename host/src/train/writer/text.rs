//! What the writer learns from: the sentences of real reports that a draft may hold, and the
//! language's own sentences for random topics, since most are too rare to be learnt from real ones.

use plainfilm_models::findings::{FindingId, Modifier, Occurrence, Scheme, State};
use plainfilm_models::text::{Language, Topic};
use rand::Rng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};

use crate::corpus::{Split, Study};

/// Validation reads them in one batch.
const MAX_HELD_OUT: usize = 2000;
/// How often a composed sentence departs from the language's first wording, at each choice.
const VARIETY: f64 = 0.12;
const DENIED_SHARE: f64 = 0.1;
/// The decoder never sees the number, so any will do, as long as it can imply both nodule and mass.
const SIZES: [u16; 2] = [12, 45];

#[derive(Clone, Debug)]
pub struct Example {
    pub topic: Topic,
    pub sentences: Vec<Vec<String>>,
}

/// All the text that the writer and the reconstructor learn from.
pub struct TextDataset<'a> {
    pub scheme: &'a Scheme,
    pub language: &'a Language,
    pub real: Vec<Example>,
    pub held_out: Vec<Example>,
    studies: &'a [Study],
}

impl<'a> TextDataset<'a> {
    pub fn new(studies: &'a [Study], scheme: &'a Scheme, language: &'a Language) -> Self {
        let [real, mut held_out] =
            [(Split::Train, usize::MAX), (Split::Val, MAX_HELD_OUT)].map(|(split, limit)| {
                let chosen = studies.iter().filter(|it| it.split == split && it.report.is_some());
                let chosen: Vec<&Study> = chosen.take(limit).collect();
                chosen.par_iter().flat_map(|it| examples_of(it, language)).collect::<Vec<_>>()
            });
        held_out.truncate(MAX_HELD_OUT);
        Self { scheme, language, real, held_out, studies }
    }

    pub fn studies(&self, split: Split) -> impl Iterator<Item = &'a Study> {
        self.studies.iter().filter(move |study| study.split == split)
    }

    /// Those of the real sentences, and every word that the language's own may hold.
    pub fn words(&self) -> Vec<String> {
        let real = self.real.iter().flat_map(|example| example.sentences.concat());
        real.map(|word| Topic::masked(&word).to_owned()).chain(self.language.words()).collect()
    }

    pub fn composed(&self, count: usize, rng: &mut ChaCha8Rng) -> Vec<Example> {
        (0..count).map(|_| self.compose(rng)).collect()
    }

    fn compose(&self, rng: &mut impl Rng) -> Example {
        let topic = match rng.random_bool(DENIED_SHARE) {
            true => self.random_denials(rng),
            false => self.random_occurrence(rng),
        };
        let vary =
            |options| if rng.random_bool(VARIETY) { rng.random_range(0..options) } else { 0 };
        let sentences = Some(self.language.phrasing(&topic, vary))
            .filter(|sentences| self.language.is_faithful(&topic, sentences))
            .unwrap_or_else(|| self.language.phrasing(&topic, |_| 0));
        Example { topic, sentences }
    }

    /// Of one organ, or one of the lists that reports deny together.
    fn random_denials(&self, rng: &mut impl Rng) -> Topic {
        let (scheme, language) = (self.scheme, self.language);
        let first = scheme.ids().choose(rng).expect("a scheme has findings");
        let count = rng.random_range(1..=Topic::MAX_DENIALS);
        let mut ids = language.denied_with(first).into_iter().choose_multiple(rng, count);
        ids.sort_by_key(|id| scheme.position(id));
        let may_sweep = ids.iter().any(|&id| language.can_sweep(id)) && rng.random_bool(0.5);
        Topic::denying(ids, may_sweep)
    }

    /// A finding with more modifiers has more to be learnt, and so is drawn more often.
    fn random_occurrence(&self, rng: &mut impl Rng) -> Topic {
        let scheme = self.scheme;
        let groups = |id: FindingId| scheme.groups_of(id).filter(|group| group.is_written());
        let kind = scheme.kinds().choose_weighted(rng, |kind| 1 + groups(kind.id).count());
        let id = kind.expect("a scheme has findings").id;
        let detail = rng.random_range(0.1..0.9);
        let mut modifiers = Vec::new();
        for group in groups(id) {
            let size = SIZES.choose(rng).map(|&size| Modifier::size(size));
            let word = if group.millimetres { size } else { group.words.choose(rng).copied() };
            modifiers.extend(word.filter(|_| rng.random_bool(detail)));
        }
        let mut occurrence = Occurrence::new(State::Present, modifiers);
        occurrence.state = match occurrence.is_resolved() {
            true => State::Absent,
            false if rng.random_bool(0.3) => State::Uncertain,
            false => State::Present,
        };
        Topic::of(id, scheme.completed(id, &scheme.pruned(id, occurrence)))
    }
}

/// A study's writable sentences whose states the corpus bears out.
fn examples_of(study: &Study, language: &Language) -> Vec<Example> {
    let is_borne_out = |(id, said): &(FindingId, Occurrence)| {
        let reference = study.labels[*id].reference;
        reference.allows(said.state)
            || said.state == State::Absent && reference.allows(State::Omitted)
    };
    let mut examples = Vec::new();
    for (words, mut topic) in
        language.training_sentences(study.report.as_deref().unwrap_or_default())
    {
        let can_sweep = topic.statements.iter().any(|&(id, _)| language.can_sweep(id));
        if !topic.statements.iter().all(is_borne_out) || topic.may_sweep && !can_sweep {
            continue;
        }
        for (id, occurrence) in &mut topic.statements {
            *occurrence = language.scheme().completed(*id, occurrence);
        }
        // What does not sweep may also be said where sweeping is allowed.
        let also = (can_sweep && topic.is_denial() && !topic.may_sweep)
            .then(|| Topic { may_sweep: true, ..topic.clone() });
        let topics = also.into_iter().chain([topic]);
        examples.extend(topics.map(|topic| Example { topic, sentences: vec![words.clone()] }));
    }
    examples
}

#[cfg(test)]
mod tests {
    use plainfilm_models::text::STANDARD_LANGUAGE;
    use rand::SeedableRng;

    use super::*;
    use crate::corpus::StateSet;

    #[test]
    fn real_sentences_keep_their_places_and_lose_what_the_findings_do_not_carry() {
        let scheme = Scheme::standard();
        let language = Language::parse(STANDARD_LANGUAGE, &scheme).unwrap();
        let mut study = Study::made_up(&scheme, StateSet::UNKNOWN);
        study.labels[FindingId::of("fracture")] = StateSet::only(State::Present).into();
        study.report = Some(
            "No pneumothorax. The XXXX are XXXX. No fracture. Stable mild XXXX cardiomegaly. \
             There is a 1.2 cm nodule in the left lower lobe."
                .into(),
        );
        let sentences: Vec<_> =
            examples_of(&study, &language).into_iter().flat_map(|it| it.sentences).collect();
        assert_eq!(
            language.prose(&sentences),
            "No pneumothorax. Stable mild cardiomegaly. There is a 12 mm nodule in the left lower lobe."
        );
    }

    #[test]
    fn composed_sentences_say_exactly_their_topics_in_known_words() {
        let scheme = Scheme::standard();
        let language = Language::parse(STANDARD_LANGUAGE, &scheme).unwrap();
        let text = TextDataset::new(&[], &scheme, &language);
        let known = text.words();
        for Example { topic, sentences } in text.composed(2000, &mut ChaCha8Rng::seed_from_u64(1)) {
            assert!(language.is_faithful(&topic, &sentences), "{topic:?}: {sentences:?}");
            for word in sentences.concat() {
                assert!(word.ends_with("mm") || known.contains(&word), "{word}");
            }
        }
    }
}
