//! The check between the decoder and the draft: a topic's sentences say exactly the topic.

use super::{Topic, Wording};
use crate::findings::{FindingId, Occurrence, State};
use crate::text::Language;

impl Language {
    /// The first of the decoder's candidates that is faithful, or else the language's own wording.
    pub fn choose(&self, topic: &Topic, candidates: &[Vec<Vec<String>>]) -> Wording {
        match candidates.iter().find(|candidate| self.is_faithful(topic, candidate)) {
            Some(candidate) => Wording { text: self.prose(candidate), repaired: false },
            None => Wording { text: self.prose(&self.phrasing(topic, |_| 0)), repaired: true },
        }
    }

    /// Whether the sentences are writable, and state each part of the topic once and nothing else.
    pub fn is_faithful(&self, topic: &Topic, sentences: &[Vec<String>]) -> bool {
        let mut said = Vec::new();
        for words in sentences {
            match self.topic_of(words) {
                Some(own) if topic.may_sweep || !own.may_sweep => said.extend(own.statements),
                _ => return false,
            }
        }
        let is_remainder = |(id, _): &(FindingId, Occurrence)| {
            let remainder = self.entry(*id).sweeping.otherwise.as_deref();
            sentences.iter().any(|words| remainder == Some(&words.join(" ")))
        };
        let comparable = |statements: &[(FindingId, Occurrence)]| {
            let completed =
                statements.iter().map(|(id, one)| (*id, self.scheme.completed(*id, one)));
            let mut all: Vec<_> = completed.collect();
            all.sort();
            all
        };
        !said.iter().any(is_remainder) && comparable(&said) == comparable(&topic.statements)
    }

    /// Whether a sentence says nothing but its labels, in words that the language allows.
    pub fn is_writable(&self, words: &[String]) -> bool {
        self.topic_of(words).is_some()
    }

    /// What a writable sentence says.
    pub(super) fn topic_of(&self, words: &[String]) -> Option<Topic> {
        let reading = self.read(words);
        let statements = reading.statements.iter().map(|said| (said.id, self.coded(said)));
        let mut topic = Topic { statements: statements.collect(), may_sweep: false };
        // "No effusion or effusion" is a decoder's stutter.
        let stutters = topic.findings().iter().count() < topic.statements.len();
        if reading.is_muddled || stutters || topic.statements.is_empty() {
            return None;
        }
        topic.may_sweep = self.swept_by(&topic.statements, words).next().is_some();
        (self.grammar.matches(words) || self.has_phrasing(&topic, words)).then_some(topic)
    }

    /// The findings that a sentence denies without naming them, as "the lungs are clear" denies scarring.
    pub fn swept(&self, words: &[String]) -> Vec<FindingId> {
        let statements = self.read(words).statements.into_iter();
        self.swept_by(&statements.map(|it| (it.id, it.said)).collect::<Vec<_>>(), words).collect()
    }

    pub(in crate::text) fn swept_by<'a>(
        &'a self,
        statements: &'a [(FindingId, Occurrence)],
        words: &'a [String],
    ) -> impl Iterator<Item = FindingId> + 'a {
        let denied = statements.iter().filter(|(_, said)| said.state == State::Absent);
        denied
            .map(|(id, _)| &self.findings[id])
            .filter(|known| known.sweeping.occur_in(words))
            .flat_map(|known| known.entry.sweeping.denies.iter().copied())
            .filter(|id| self.findings.contains_key(id))
    }
}
