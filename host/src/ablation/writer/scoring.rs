//! How well whole reports say the labels that they were written from.

use plainfilm_models::findings::State;
use plainfilm_models::text::{Language, prose};
use serde::Serialize;

use crate::ablation::seeds::Measured;
use crate::eval::writing::tokens;
use crate::metrics::clinical::Tally;
use crate::metrics::overlap::{BleuCounts, rouge_l};
use crate::metrics::statistics::{mean, resampled};
use crate::networks::facts;
use crate::networks::reconstructor::Reconstructor;
use crate::train::writer::model::Sentences;
use crate::train::writer::text::Example;

/// A finding is rare, middling or common by how many training reports have it present.
const RARITY_BOUNDS: [usize; 2] = [20, 100];
pub const FIGURES: [&str; 8] =
    ["BLEU-4", "ROUGE-L", "CRS", "Micro F1", "Macro F1", "F1, rare", "F1, middling", "F1, common"];

pub struct Judge<'a> {
    language: &'a Language,
    reconstructor: &'a Reconstructor,
    references: &'a [Example],
    /// For each finding of the scheme, like the next: how many training reports have it present.
    pub frequencies: Vec<usize>,
    /// Macro F1 is over the findings that a reference has present.
    is_expected: Vec<bool>,
}

#[derive(Serialize)]
pub struct Scores {
    /// In the order of [`FIGURES`].
    figures: [f64; FIGURES.len()],
    #[serde(skip)]
    resamples: Vec<[f64; FIGURES.len()]>,
    /// Of being present, in the scheme's order.
    pub findings: Vec<Tally>,
}

/// What one text earns.
struct Outcome {
    bleu: BleuCounts,
    rouge_l: f64,
    crs: f64,
    /// A finding's place, whether it was given as present, and whether the labeller reads it so.
    cases: Vec<(usize, bool, bool)>,
}

impl Scores {
    pub fn measured(&self, figure: usize) -> Measured {
        let resamples = self.resamples.iter().map(|figures| figures[figure]).collect();
        Measured { value: self.figures[figure], resamples }
    }
}

impl<'a> Judge<'a> {
    pub fn new(
        language: &'a Language,
        reconstructor: &'a Reconstructor,
        training: &[Example],
        references: &'a [Example],
    ) -> Self {
        let counts = |examples: &[Example]| {
            let all = Vec::from_iter(examples.iter().map(|it| it.topic.findings()));
            let count = |id| all.iter().filter(|it| it.state(id) == State::Present).count();
            Vec::from_iter(language.scheme().ids().map(count))
        };
        let is_expected = counts(references).into_iter().map(|count| count > 0).collect();
        Self { language, reconstructor, references, frequencies: counts(training), is_expected }
    }

    /// There is a text for each reference.
    pub fn score(&self, texts: &[Sentences]) -> Scores {
        let outcome = |((text, reference), found): ((&Sentences, &Example), _)| {
            let (given, read) = (reference.topic.findings(), self.language.label(&prose(text)));
            let case = |(place, id)| {
                (place, given.state(id) == State::Present, read.state(id) == State::Present)
            };
            let cases = self.language.scheme().ids().enumerate().map(case);
            let [text, real] = [text, &reference.sentences].map(tokens);
            Outcome {
                bleu: BleuCounts::of(&text, &real),
                rouge_l: rouge_l(&text, &real),
                crs: facts::f1(&facts::of(&given), &facts::states(found)),
                cases: cases.filter(|&(_, expected, found)| expected || found).collect(),
            }
        };
        let each = texts.iter().zip(self.references).zip(self.reconstructor.read(texts));
        let outcomes = Vec::from_iter(each.map(outcome));
        let all = Vec::from_iter(&outcomes);
        let resamples = resampled(&outcomes, |drawn| self.figures(drawn));
        Scores { figures: self.figures(&all), resamples, findings: self.tallies(&all) }
    }

    fn tallies(&self, outcomes: &[&Outcome]) -> Vec<Tally> {
        let mut tallies = vec![Tally::default(); self.frequencies.len()];
        for &(place, expected, found) in outcomes.iter().flat_map(|outcome| &outcome.cases) {
            tallies[place].add(expected, found);
        }
        tallies
    }

    fn figures(&self, outcomes: &[&Outcome]) -> [f64; FIGURES.len()] {
        let (tallies, mut bleu) = (self.tallies(outcomes), BleuCounts::default());
        outcomes.iter().for_each(|outcome| bleu.add(&outcome.bleu));
        let expected = tallies.iter().zip(&self.is_expected).filter(|(_, is)| **is);
        let of_rarity = |rarity: usize| {
            let rarity_of = |count: &usize| RARITY_BOUNDS.partition_point(|bound| bound <= count);
            let own = tallies.iter().zip(&self.frequencies).filter(|it| rarity_of(it.1) == rarity);
            Tally::total(own.map(|(tally, _)| *tally)).f1()
        };
        [
            Some(bleu.scores()[3]),
            mean(outcomes.iter().map(|outcome| outcome.rouge_l)),
            mean(outcomes.iter().map(|outcome| outcome.crs)),
            Tally::total(tallies.iter().copied()).f1(),
            mean(expected.filter_map(|(tally, _)| tally.f1())),
            of_rarity(0),
            of_rarity(1),
            of_rarity(2),
        ]
        .map(|figure| figure.unwrap_or(0.0))
    }
}
