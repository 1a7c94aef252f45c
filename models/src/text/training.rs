//! The decoder's training text: the writable sentences of real reports.

use super::labels::Labels;
use super::lexicon::{Cue, Term};
use super::{Grammar, sentences};

/// Longer sentences are run together from several, and not worth the search for clauses.
const MAX_RESCUED_WORDS: usize = 60;

impl Grammar {
    /// The writable sentences of a report, with their labels. A sentence that is not writable is
    /// tried again in plainer words, and then clause by clause. Whatever is kept
    /// says of each of its findings exactly what the whole sentence said.
    pub fn training_sentences(&self, text: &str) -> Vec<(Vec<String>, Labels)> {
        let mut kept: Vec<(Vec<String>, Labels)> = Vec::new();
        for words in sentences(text) {
            for sentence in self.rescue(words) {
                if kept.iter().all(|(other, _)| *other != sentence) {
                    let labels = self.label_sentence(&sentence);
                    kept.push((sentence, labels));
                }
            }
        }
        kept
    }

    fn rescue(&self, words: Vec<String>) -> Vec<Vec<String>> {
        if self.is_writable(&words) {
            return vec![words];
        }
        if words.len() > MAX_RESCUED_WORDS {
            return Vec::new();
        }
        let labels = self.label_sentence(&words);
        let agrees = |clause: &[String]| {
            self.is_writable(clause)
                && self.label_sentence(clause).stated().all(|(place, said)| labels[place] == said)
        };

        let words = self.simplified(&words);
        let (starts, ends) = self.clause_bounds(&words);
        let (mut clauses, mut done) = (Vec::new(), 0);
        for start in starts {
            let longest = ends.iter().rev().filter(|&&end| start >= done && end > start);
            if let Some(end) = longest.copied().find(|&end| agrees(&words[start..end])) {
                clauses.push(words[start..end].to_vec());
                done = end;
            }
        }
        clauses
    }

    /// The sentence with its detail deleted or made plainer, and without the commas that this strands.
    fn simplified(&self, words: &[String]) -> Vec<String> {
        let (mut simple, mut done) = (Vec::new(), 0);
        for (phrase, plainer) in self.plainer.find(words) {
            simple.extend_from_slice(&words[done..phrase.start]);
            simple.extend(plainer[0].split_whitespace().map(String::from));
            done = phrase.end;
        }
        simple.extend_from_slice(&words[done..]);
        simple.dedup_by(|word, previous| word == "," && matches!(previous.as_str(), "," | "no"));
        simple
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
