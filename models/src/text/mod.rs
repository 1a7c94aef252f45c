//! From findings to prose, and back.

mod compose;
mod contradiction;
mod free_text;
mod impression;
mod labeller;
mod labels;
mod language;
mod lexicon;
mod mentions;
mod modifiers;
mod pattern;
mod phrasing;
mod shorthand;
mod source;
mod tokens;
mod training;
mod writable;

pub use compose::Report;
pub use contradiction::Contradiction;
pub use free_text::Claims;
pub use language::{LanguageError, STANDARD_LANGUAGE};
pub use tokens::{prose, sentences};

use self::labels::Labels;
use self::language::Grammar;
use crate::findings::{Finding, FindingId, Findings, Scheme};

/// Reads findings from reports, and decides what a draft may say.
#[derive(Clone, Debug)]
pub struct Language(Grammar);

impl Language {
    pub fn parse(toml: &str, scheme: &Scheme) -> Result<Self, LanguageError> {
        Grammar::parse(toml, scheme).map(Self)
    }

    pub fn scheme(&self) -> &Scheme {
        &self.0.scheme
    }

    pub fn label(&self, text: &str) -> Findings {
        self.0.label(text).findings(self.scheme())
    }

    pub fn label_sentence(&self, words: &[String]) -> Findings {
        self.0.label_sentence(words).findings(self.scheme())
    }

    pub fn compose(&self, findings: &Findings, candidates: &[Vec<Vec<String>>]) -> Report {
        self.0.compose(&self.labels(findings), candidates)
    }

    pub fn is_faithful(&self, findings: &Findings, candidate: &[Vec<String>]) -> bool {
        self.0.is_faithful(&self.labels(findings), candidate)
    }

    pub fn is_writable(&self, words: &[String]) -> bool {
        self.0.is_writable(words)
    }

    pub fn permits(&self, findings: &Findings, words: &[String]) -> bool {
        self.0.permits(&self.labels(findings), words)
    }

    pub fn contradictions(&self, findings: &Findings, text: &str) -> Vec<Contradiction> {
        self.0.contradictions(&self.labels(findings), text)
    }

    pub fn claims(&self, words: &[String]) -> Claims {
        self.0.claims(words)
    }

    pub fn suggestions(&self, findings: &Findings, sentences: &[Vec<String>]) -> Vec<String> {
        self.0.suggestions(&self.labels(findings), sentences)
    }

    pub fn training_sentences(&self, text: &str) -> Vec<(Vec<String>, Findings)> {
        let sentences = self.0.training_sentences(text).into_iter();
        sentences.map(|(words, labels)| (words, labels.findings(self.scheme()))).collect()
    }

    pub fn phrasings(&self, id: FindingId, finding: &Finding) -> Vec<Vec<String>> {
        self.0.phrasings(self.place(id), finding.into())
    }

    pub fn statements(&self, id: FindingId) -> Vec<Finding> {
        self.0.statements(self.place(id)).into_iter().map(Finding::from).collect()
    }

    pub fn denial_lists(&self) -> Vec<Vec<String>> {
        self.0.denial_lists()
    }

    pub fn repair(&self, findings: &Findings, id: FindingId) -> Option<Vec<String>> {
        self.0.repair(&self.labels(findings), self.place(id))
    }

    pub fn suits(&self, findings: &Findings, id: FindingId, words: &[String]) -> bool {
        self.0.suits(&self.labels(findings), self.place(id), words)
    }

    pub fn remainder(&self, findings: &Findings, id: FindingId) -> Option<&[String]> {
        self.0.remainder(&self.labels(findings), self.place(id))
    }

    /// What a draft's sentences are sorted by. `ids` are the findings that the sentence states.
    pub fn position(&self, ids: &[FindingId], words: &[String]) -> Vec<usize> {
        let mut places: Vec<_> = ids.iter().map(|&id| self.place(id)).collect();
        places.sort_unstable();
        self.0.position(&places, words)
    }

    pub fn swept(&self, words: &[String]) -> Vec<FindingId> {
        self.0.swept(words).into_iter().map(|place| self.scheme().kinds()[place].id).collect()
    }

    fn labels(&self, findings: &Findings) -> Labels {
        Labels::of(self.scheme(), findings)
    }

    fn place(&self, id: FindingId) -> usize {
        self.scheme().position(&id).expect("the finding is in the language's scheme")
    }
}
