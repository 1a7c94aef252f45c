//! Finds the phrases that matter in a sentence.

use std::collections::HashMap;
use std::ops::Range;

use serde::Deserialize;

/// A phrase that says how to read the findings around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Cue {
    Negation,
    NegationAfter,
    Hedge,
    HedgeAfter,
    Normal,
    Borderline,
    Explanation,
    Or,
    And,
    Comma,
    With,
    Stop,
    Other,
    Left,
    Right,
    Bilateral,
    Mild,
    Moderate,
    Severe,
}

/// What a phrase does. The number is a finding's place in the scheme.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Cue(Cue),
    /// Names the finding: "effusion".
    Name(usize),
    /// Makes it uncertain at most: "congestion".
    Suggestion(usize),
    /// Rules it out: "clear".
    Denial(usize),
    /// Names it only in the right context: "curvature".
    Hint(usize),
    /// Anatomy that waits for a sign or for "normal": "heart".
    Site(usize),
    /// Anatomy that includes the site, so that only "normal" carries over.
    WiderSite(usize),
    /// What is wrong with the site: "enlarged".
    Sign(usize),
}

#[derive(Clone, Debug)]
pub(super) struct Term<'a> {
    pub roles: &'a [Role],
    pub words: Range<usize>,
}

impl Term<'_> {
    pub fn is(&self, cues: &[Cue]) -> bool {
        self.roles.iter().any(|role| matches!(role, Role::Cue(cue) if cues.contains(cue)))
    }

    /// Whether one noun phrase ends here and another begins.
    pub fn divides(&self) -> bool {
        self.is(&[Cue::Or, Cue::And, Cue::Comma, Cue::With, Cue::Stop, Cue::Explanation])
    }
}

/// A trie of phrases, word by word.
#[derive(Clone, Debug)]
pub(super) struct Phrases<T> {
    values: Vec<T>,
    next: HashMap<String, Phrases<T>>,
}

impl<T: PartialEq> Phrases<T> {
    pub fn new() -> Self {
        Self { values: Vec::new(), next: HashMap::new() }
    }

    pub fn insert(&mut self, phrase: Vec<String>, value: T) {
        let end = phrase
            .into_iter()
            .fold(self, |node, word| node.next.entry(word).or_insert_with(Self::new));
        if !end.values.contains(&value) {
            end.values.push(value);
        }
    }

    /// The phrases in a sentence, from left to right. The longest wins, so that "pericardial
    /// effusion" hides "effusion" and "no change" hides "no".
    pub fn find<'a>(&'a self, words: &[String]) -> Vec<(Range<usize>, &'a [T])> {
        let (mut found, mut start) = (Vec::new(), 0);
        while start < words.len() {
            let (mut node, mut longest) = (self, None);
            for (at, word) in words.iter().enumerate().skip(start) {
                let Some(next) = node.next.get(word) else { break };
                node = next;
                if !node.values.is_empty() {
                    longest = Some((start..at + 1, node.values.as_slice()));
                }
            }
            start = longest.as_ref().map_or(start + 1, |(words, _)| words.end);
            found.extend(longest);
        }
        found
    }

    pub fn occur_in(&self, words: &[String]) -> bool {
        !self.find(words).is_empty()
    }
}

impl Phrases<Role> {
    pub fn terms(&self, words: &[String]) -> Vec<Term<'_>> {
        self.find(words).into_iter().map(|(words, roles)| Term { roles, words }).collect()
    }
}
