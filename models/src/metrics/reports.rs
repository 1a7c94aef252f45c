//! Whole reports against their references, under the protocol of IU's published benchmark.

use super::chexpert_classes;
use super::counts::{Agreement, Counts, HIGH_PARTS};
use super::mistakes::Mistakes;
use super::overlap::{BleuCounts, References, rouge_l};
use super::r2gen_tokens::{Tokens, WordRanks, tokens};
use super::tally::Tally;
use crate::findings::{FindingId, Findings, State};
use crate::text::Language;

pub struct Scorer<'a> {
    pub references: Vec<Tokens>,
    /// What the labeller reads in each reference.
    reference_findings: Vec<Findings>,
    pub ranks: WordRanks,
    language: &'a Language,
    /// CheXpert's findings.
    observed: Vec<FindingId>,
}

impl<'a> Scorer<'a> {
    /// Without `training` reports there is no vocabulary, so references stay whole and rank their own words.
    pub fn new(language: &'a Language, references: &[&str], training: &[&str]) -> Self {
        let has_training = !training.is_empty();
        let ranks =
            WordRanks::new(if has_training { training } else { references }.iter().copied());
        let reference =
            |report: &&str| if has_training { ranks.reference(report) } else { tokens(report) };
        let is_observed = |id: &FindingId| chexpert_classes::FINDINGS.contains(&&**id);
        Self {
            references: references.iter().map(reference).collect(),
            reference_findings: references.iter().map(|report| language.label(report)).collect(),
            ranks,
            language,
            observed: language.scheme().ids().filter(is_observed).collect(),
        }
    }

    pub fn pooled(&self) -> References<'_, String> {
        References::new(self.references.iter().map(Vec::as_slice))
    }

    /// Of a report for each reference, without the figures that need CheXbert's labels.
    pub fn figures(&self, reports: &[String]) -> Vec<(String, f64)> {
        let mut figures = Counts::total(&self.counts(reports, |_, _| None)).figures();
        figures.retain(|(name, _)| !name.starts_with("chexbert"));
        figures
    }

    /// `by_chexbert` gives a finding's state in the reference at a position, unless it is masked.
    pub fn counts(
        &self,
        reports: &[String],
        by_chexbert: impl Fn(usize, FindingId) -> Option<State>,
    ) -> Vec<Counts> {
        let (pooled, scheme) = (self.pooled(), self.language.scheme());
        let count = |(at, report): (usize, &String)| {
            let (text, reference) = (&tokens(report), &self.references[at]);
            let tally = |in_set: &dyn Fn(&str) -> bool| token_tally(text, reference, in_set);
            let eighth = |word: &str| Some(self.ranks.rank(word)? * 8 / self.ranks.size());
            let written = self.language.label(report);
            Counts {
                studies: 1,
                mistakes: Mistakes::of(scheme, &written, &self.reference_findings[at]),
                bleu: BleuCounts::of(text, reference),
                rouge_l: rouge_l(text, reference),
                cider: pooled.cider(text, reference),
                tokens: HIGH_PARTS.map(|part| {
                    [false, true]
                        .map(|high| tally(&|word| self.ranks.is_high(word, part) == Some(high)))
                }),
                eighths: std::array::from_fn(|set| tally(&|word| eighth(word) == Some(set))),
                clinical: self.agreements(at, &written, !text.is_empty(), |id| by_chexbert(at, id)),
            }
        };
        reports.iter().enumerate().map(count).collect()
    }

    /// Where nothing was written, nothing was found to be normal either.
    fn agreements(
        &self,
        at: usize,
        written: &Findings,
        is_written: bool,
        by_chexbert: impl Fn(FindingId) -> Option<State>,
    ) -> [Agreement; 2] {
        let read = |findings: &Findings| {
            self.observations(|id| Some(chexpert_classes::state(findings, id)))
        };
        let (found, by_chexbert) = (read(written), self.observations(by_chexbert));
        [read(&self.reference_findings[at]), by_chexbert].map(|expected| {
            let mut agreement = Agreement::default();
            for ((tally, expected), found) in
                agreement.observations.iter_mut().zip(expected).zip(&found)
            {
                let Some(expected) = expected else { continue };
                tally.add(expected, is_written && *found == Some(true));
                agreement.labels += 1;
            }
            agreement
        })
    }

    /// Whether each is present, or `None` where its label is masked.
    fn observations(&self, state: impl Fn(FindingId) -> Option<State>) -> Vec<Option<bool>> {
        let mut diseases = self.observed.iter().filter(|&&id| id != "support_devices");
        let no_finding = !diseases.any(|&id| state(id).is_some_and(State::is_raised));
        let present = self.observed.iter().map(|&id| Some(state(id)? == State::Present));
        present.chain([Some(no_finding)]).collect()
    }
}

/// A word of the reference is matched once at most.
fn token_tally(text: &Tokens, reference: &Tokens, in_set: &dyn Fn(&str) -> bool) -> Tally {
    let mut unmatched: Vec<&String> = reference.iter().filter(|word| in_set(word)).collect();
    let mut tally = Tally::default();
    for word in text.iter().filter(|word| in_set(word)) {
        let matched = unmatched.iter().position(|other| *other == word);
        tally.add(matched.map(|at| unmatched.swap_remove(at)).is_some(), true);
    }
    Tally { missed: unmatched.len(), ..tally }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_word_is_right_only_as_often_as_the_reference_has_it() {
        let tally = token_tally(
            &tokens("bone is is intact"),
            &tokens("the heart size is abnormal"),
            &|word| word != ".",
        );
        assert_eq!(tally, Tally { agreed: 1, invented: 3, missed: 4 });
    }
}
