//! The check between the decoder and the draft: a draft states exactly its findings.

use std::cmp::Reverse;

use super::labels::Labels;
use super::{Grammar, prose};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub findings_text: String,
    pub impression: String,
    /// Whether no candidate was faithful, so that the check had to change the text.
    pub repaired: bool,
}

/// A sentence, and the places of the findings that it states, in ascending order.
struct Statement {
    places: Vec<usize>,
    words: Vec<String>,
}

/// A candidate held against the findings.
struct Review {
    right: Vec<Statement>,
    wrong_sentences: usize,
    /// Stated findings that no right sentence states.
    missing: Vec<usize>,
}

impl Review {
    fn faults(&self) -> (usize, usize) {
        (self.missing.len(), self.wrong_sentences)
    }
}

impl Grammar {
    /// The report of `findings`, from the decoder's candidates, best first. It is the first
    /// faithful one, or else the closest one, mended with [`Self::phrasings`].
    pub fn compose(&self, findings: &Labels, candidates: &[Vec<Vec<String>>]) -> Report {
        let reviews = candidates.iter().map(|candidate| self.review(findings, candidate));
        let closest = reviews.min_by_key(Review::faults);
        let review = closest.unwrap_or_else(|| self.review(findings, &[]));
        let repaired = review.faults() != (0, 0) && findings.stated().next().is_some();

        let mut statements = review.right;
        statements.extend(review.missing.into_iter().filter_map(|place| {
            Some(Statement { places: vec![place], words: self.repair(findings, place)? })
        }));
        statements.sort_by_cached_key(|Statement { places, words }| self.position(places, words));
        let sentences: Vec<_> = statements.into_iter().map(|statement| statement.words).collect();
        Report { findings_text: prose(&sentences), impression: self.impression(findings), repaired }
    }

    /// Whether the sentences state all the stated findings and nothing else, each sentence being
    /// one that the findings [permit](Self::permits) and that is no mere repetition.
    pub fn is_faithful(&self, findings: &Labels, candidate: &[Vec<String>]) -> bool {
        self.review(findings, candidate).faults() == (0, 0)
    }

    fn review(&self, findings: &Labels, candidate: &[Vec<String>]) -> Review {
        let permitted = candidate.iter().filter(|words| self.permits(findings, words));
        let mut right: Vec<_> = permitted
            .map(|words| Statement {
                places: self.label_sentence(words).stated().map(|(place, _)| place).collect(),
                words: words.clone(),
            })
            .collect();

        // A sentence that adds no finding repeats others, even if in new words. Taking the fullest
        // first makes that verdict independent of the candidate's order.
        right.sort_by_key(|statement| (Reverse(statement.places.len()), statement.places.clone()));
        let mut missing: Vec<_> = findings.stated().map(|(place, _)| place).collect();
        right.retain(|statement| {
            let before = missing.len();
            missing.retain(|place| !statement.places.contains(place));
            missing.len() < before
        });
        Review { wrong_sentences: candidate.len() - right.len(), right, missing }
    }
}
