//! From report text to findings, after the CheXpert labeller (Irvin et al. 2019): find the
//! mentions, class each one, and let present beat uncertain beat absent.

use super::labels::Labels;
use super::mentions::Mention;
use super::modifiers::add_modifiers;
use super::{Grammar, sentences};

/// Reading a sentence takes more than linear time, so an endless one is read in pieces.
const MAX_SENTENCE_WORDS: usize = 200;

/// What one sentence says.
pub(super) struct Reading {
    pub mentions: Vec<Mention>,
    /// False if it has a side or severity that no finding carries.
    pub modifiers_attached: bool,
}

impl Grammar {
    /// What a report says about each finding: present, absent, uncertain or omitted.
    pub fn label(&self, text: &str) -> Labels {
        let mut findings = Labels::omitted(&self.scheme);
        for words in sentences(text) {
            self.add_labels(&words, &mut findings);
        }
        findings
    }

    /// As [`Self::label`], for one of the [`sentences`].
    pub fn label_sentence(&self, words: &[String]) -> Labels {
        let mut findings = Labels::omitted(&self.scheme);
        self.add_labels(words, &mut findings);
        findings
    }

    pub(super) fn read(&self, words: &[String]) -> Reading {
        let terms = self.lexicon.terms(words);
        let mut mentions = self.mentions(words, &terms);
        let modifiers_attached = self.attach_modifiers(&terms, &mut mentions);
        Reading { mentions, modifiers_attached }
    }

    fn add_labels(&self, words: &[String], findings: &mut Labels) {
        let pieces = words.chunks(MAX_SENTENCE_WORDS);
        for Mention { place, finding, .. } in pieces.flat_map(|piece| self.read(piece).mentions) {
            let known = &mut findings[place];
            if finding.state == known.state {
                add_modifiers(known, finding.side, finding.severity);
            } else if finding.state.strength() > known.state.strength() {
                *known = finding;
            }
        }
    }
}
