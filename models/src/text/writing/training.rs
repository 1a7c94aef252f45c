//! The decoder's training text: the writable sentences of real reports.

use super::Topic;
use crate::text::Language;
use crate::text::lexicon::{Cue, Term};

/// Longer sentences are run together from several, and not worth the search for clauses.
const MAX_RESCUED_WORDS: usize = 60;

impl Language {
    /// The sentences of a report that each word one topic. A sentence that does not is tried again
    /// in plainer words, and then clause by clause. Whatever is kept gives each of its findings the
    /// state and the side that the whole sentence gave it.
    pub fn training_sentences(&self, text: &str) -> Vec<(Vec<String>, Topic)> {
        let mut kept: Vec<(Vec<String>, Topic)> = Vec::new();
        for sentence in self.sentences(text).into_iter().flat_map(|words| self.rescue(words)) {
            if !kept.contains(&sentence) {
                kept.push(sentence);
            }
        }
        kept
    }

    fn lone_topic(&self, words: &[String]) -> Option<Topic> {
        let mut topic = self.topic_of(words)?;
        topic.statements.sort_by_key(|(id, _)| self.scheme.position(id));
        let most = if topic.is_denial() { Topic::MAX_DENIALS } else { 1 };
        let is_whole = self.is_faithful(&topic, &[words.to_vec()]);
        (topic.statements.len() <= most && is_whole).then_some(topic)
    }

    fn rescue(&self, words: Vec<String>) -> Vec<(Vec<String>, Topic)> {
        if let Some(topic) = self.lone_topic(&words) {
            return vec![(words, topic)];
        }
        if words.len() > MAX_RESCUED_WORDS {
            return Vec::new();
        }
        let labels = self.label_sentence(&words);
        let agreeing = |clause: &[String]| {
            self.lone_topic(clause).filter(|topic| {
                let mut statements = topic.statements.iter();
                statements.all(|(id, it)| {
                    (labels.state(*id), labels[*id].side()) == (it.state, it.side())
                })
            })
        };

        let mut words = self.plainer.rewrite(words);
        // Deleting words strands commas.
        words.dedup_by(|word, previous| word == "," && matches!(previous.as_str(), "," | "no"));
        let (starts, ends) = self.clause_bounds(&words);
        let (mut clauses, mut done) = (Vec::new(), 0);
        for start in starts {
            let mut longest = ends.iter().rev().filter(|&&end| start >= done && end > start);
            if let Some((end, topic)) =
                longest.find_map(|&end| Some((end, agreeing(&words[start..end])?)))
            {
                clauses.push((words[start..end].to_vec(), topic));
                done = end;
            }
        }
        clauses
    }

    /// Where a clause may start, and where one may end.
    fn clause_bounds(&self, words: &[String]) -> (Vec<usize>, Vec<usize>) {
        let (mut starts, mut ends) = (vec![0], Vec::new());
        let terms = self.lexicon.terms(words);
        let joints = terms.iter().filter(|term| term.divides() || term.is(&[Cue::Negation]));
        for Term { words: joint, .. } in joints {
            starts.extend([joint.start, joint.end]);
            ends.push(joint.start);
        }
        ends.push(words.len());
        (starts, ends)
    }
}
