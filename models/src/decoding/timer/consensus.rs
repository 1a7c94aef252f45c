//! Minimum-risk decoding: of the sentences that the decoder drew, the report that can expect the
//! best BLEU-4, ROUGE-L and rare words, at the least cost in false findings.

use serde::{Deserialize, Serialize};

use super::WordKind;
use super::expectation::Expectation;
use crate::text::Claims;

const MAX_EDITS: usize = 12;
/// So many sentences are tried at every place, for each edit.
const SHORTLIST: usize = 24;
/// A rare word adds to F1 only if it is right more often than about half of that F1.
const RARE_WORD_COST: f32 = 0.04;
/// Where a word's chance is known apart from the draws, they still count this much.
const DRAWS_SHARE: f32 = 0.3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Consensus {
    /// How many reports are drawn.
    pub samples: usize,
    /// Beside BLEU-4, which counts 1.
    pub rouge_weight: f32,
    /// What a rare word that is sure to be right is worth.
    pub rare_word_weight: f32,
    /// The brevity penalty starts at this multiple of the drawn reports' mean length.
    pub length: f32,
    /// What a finding that is sure to be false costs.
    #[serde(default)]
    pub false_finding_cost: f32,
}

pub struct Candidate {
    pub words: Vec<String>,
    /// With the full stop, and without commas.
    pub tokens: Vec<usize>,
    pub claims: Claims,
}

/// What the decoder drew for one study.
pub struct Pool {
    pub expectation: Expectation,
    pub candidates: Vec<Candidate>,
    /// Each drawn report, as a list of candidates.
    pub reports: Vec<Vec<usize>>,
    /// For each candidate, how many of the findings that it raises can be expected to be false.
    doubts: Vec<f32>,
}

impl Pool {
    pub fn new(
        expectation: Expectation,
        candidates: Vec<Candidate>,
        reports: Vec<Vec<usize>>,
    ) -> Self {
        let doubt = |id| {
            let raises = |&sentence: &usize| candidates[sentence].claims.raised().contains(id);
            let silent = reports.iter().filter(|report| !report.iter().any(raises));
            silent.count() as f32 / reports.len() as f32
        };
        let doubts = candidates.iter().map(|it| it.claims.raised().iter().map(doubt).sum());
        Self { doubts: doubts.collect(), expectation, candidates, reports }
    }
}

pub struct Search<'a> {
    pub settings: Consensus,
    pub kinds: &'a [WordKind],
    /// The chance that the report has each word, if the encoder gives it.
    pub word_chances: Option<&'a [f32]>,
    pub pool: &'a Pool,
}

impl Search<'_> {
    /// From the best of the drawn reports, makes the best edit until none helps. A report is a list
    /// of candidates, and never holds two that clash.
    pub fn best(&self) -> Vec<Vec<String>> {
        let mut best = (0.0, Vec::new());
        let consider = |report: Vec<usize>, best: &mut (f32, Vec<usize>)| {
            let utility = self.utility(&report);
            if utility > best.0 {
                *best = (utility, report);
            }
        };
        for report in &self.pool.reports {
            consider(
                report.iter().fold(Vec::new(), |kept, &new| self.inserted(&kept, kept.len(), new)),
                &mut best,
            );
        }
        for _ in 0..MAX_EDITS {
            let report = best.1.clone();
            let shorter = (0..report.len()).map(|at| [&report[..at], &report[at + 1..]].concat());
            let shorter = Vec::from_iter(shorter);
            shorter.iter().for_each(|it| consider(it.clone(), &mut best));
            for new in self.shortlist(&report) {
                for (at, rest) in shorter.iter().enumerate() {
                    consider(self.inserted(rest, at, new), &mut best);
                }
                let mut last = Vec::new();
                for at in 0..=report.len() {
                    let edited = self.inserted(&report, at, new);
                    if edited != last {
                        last.clone_from(&edited);
                        consider(edited, &mut best);
                    }
                }
            }
            if best.1 == report {
                break;
            }
        }
        best.1.into_iter().map(|sentence| self.pool.candidates[sentence].words.clone()).collect()
    }

    /// The report's own sentences, and the best to add to it. ROUGE-L is left out here: it is the
    /// dearest part, and depends most on the place.
    fn shortlist(&self, report: &[usize]) -> Vec<usize> {
        let others = (0..self.pool.candidates.len()).filter(|new| !report.contains(new));
        let worth = |new| {
            let longer = self.inserted(report, report.len(), new);
            self.of_matches(&self.text(&longer)) - self.cost(&longer)
        };
        let mut scored = Vec::from_iter(others.map(|new| (worth(new), new)));
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter().take(SHORTLIST).map(|(_, new)| new).chain(report.to_vec()).collect()
    }

    /// The new sentence replaces those that it clashes with.
    fn inserted(&self, report: &[usize], at: usize, new: usize) -> Vec<usize> {
        let claims = &self.pool.candidates[new].claims;
        let stays =
            |&&old: &&usize| old != new && !self.pool.candidates[old].claims.clash_with(claims);
        let (before, after) = report.split_at(at);
        before
            .iter()
            .filter(stays)
            .chain([&new])
            .chain(after.iter().filter(stays))
            .copied()
            .collect()
    }

    fn text(&self, report: &[usize]) -> Vec<usize> {
        report
            .iter()
            .flat_map(|&sentence| &self.pool.candidates[sentence].tokens)
            .copied()
            .collect()
    }

    fn utility(&self, report: &[usize]) -> f32 {
        let text = self.text(report);
        self.of_matches(&text) + self.settings.rouge_weight * self.pool.expectation.rouge_l(&text)
            - self.cost(report)
    }

    fn cost(&self, report: &[usize]) -> f32 {
        let doubts = report.iter().map(|&sentence| self.pool.doubts[sentence]);
        self.settings.false_finding_cost * doubts.sum::<f32>()
    }

    /// The part of the utility that comes from BLEU-4 and the rare words.
    fn of_matches(&self, text: &[usize]) -> f32 {
        let is_rare = |word: usize| self.kinds[word] == WordKind::Rare;
        let matches = self.pool.expectation.matches(text, is_rare);
        let precision =
            |order: usize| matches.all[order] / text.len().saturating_sub(order).max(1) as f32;
        let wanted = self.settings.length * self.pool.expectation.mean_length();
        let brevity = (1.0 - wanted / text.len().max(1) as f32).exp().min(1.0);
        let bleu = brevity * (0..4).map(precision).product::<f32>().powf(0.25);
        let rare = || text.iter().enumerate().filter(|&(_, &word)| is_rare(word));
        let right = self.word_chances.map_or(matches.of_words, |chances| {
            // A rare word seldom comes twice in a report.
            let firsts = rare().filter(|&(at, word)| !text[..at].contains(word));
            let apart: f32 = firsts.map(|(_, &word)| chances[word]).sum();
            apart + DRAWS_SHARE * (matches.of_words - apart)
        });
        bleu + self.settings.rare_word_weight * (right - RARE_WORD_COST * rare().count() as f32)
    }
}
