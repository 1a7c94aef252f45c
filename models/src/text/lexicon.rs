//! Finds the phrases that matter in a sentence.

use std::collections::HashMap;
use std::ops::Range;

use serde::Deserialize;

use crate::findings::{FindingId, Modifier};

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
    Asserting,
    Except,
    Elsewhere,
    ElsewhereAfter,
    Earlier,
    Definite,
    Colon,
    Dash,
    No,
    NoAnswer,
    Other,
}

/// What a phrase does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Cue(Cue),
    Modifier(Modifier),
    /// Names the finding: "effusion".
    Name(FindingId),
    /// Makes it uncertain at most: "heart failure".
    Suggestion(FindingId),
    /// Rules it out: "clear".
    Denial(FindingId),
    /// Names it only in the right context: "curvature".
    Hint(FindingId),
    /// Turns a mention of another finding into one of this: "misplaced".
    Recast(FindingId),
    /// Anatomy that waits for a sign or for "normal": "heart".
    Site(FindingId),
    /// Anatomy that includes the site, so that only "normal" carries over.
    WiderSite(FindingId),
    /// What is wrong with the site: "enlarged".
    Sign(FindingId),
}

#[derive(Clone, Debug)]
pub(super) struct Term<'a> {
    pub roles: &'a [Role],
    pub words: Range<usize>,
    size: Option<Modifier>,
}

impl Term<'_> {
    pub fn is(&self, cues: &[Cue]) -> bool {
        self.roles.iter().any(|role| matches!(role, Role::Cue(cue) if cues.contains(cue)))
    }

    pub fn modifiers(&self) -> impl Iterator<Item = Modifier> + '_ {
        let phrases = self.roles.iter().filter_map(|role| match role {
            Role::Modifier(modifier) => Some(*modifier),
            _ => None,
        });
        phrases.chain(self.size)
    }

    pub fn is_modifier(&self) -> bool {
        self.modifiers().next().is_some()
    }

    pub fn is_site(&self) -> bool {
        self.roles.iter().any(|role| matches!(role, Role::Site(_) | Role::WiderSite(_)))
    }

    /// Whether it names a finding outright.
    pub fn names(&self) -> bool {
        self.roles.iter().any(|role| matches!(role, Role::Name(_) | Role::Suggestion(_)))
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

    pub fn has_word(&self, word: &str) -> bool {
        self.next.get(word).is_some_and(|node| !node.values.is_empty())
    }

    pub fn occur_in(&self, words: &[String]) -> bool {
        !self.find(words).is_empty()
    }
}

impl Phrases<String> {
    /// The sentence with each phrase replaced by the words that stand in for it.
    pub fn rewrite(&self, mut words: Vec<String>) -> Vec<String> {
        for (phrase, replacement) in self.find(&words).into_iter().rev() {
            words.splice(phrase, replacement[0].split_whitespace().map(String::from));
        }
        words
    }
}

impl Phrases<Role> {
    /// A size has no roles here, since it is no phrase of the language.
    pub fn terms(&self, words: &[String]) -> Vec<Term<'_>> {
        let phrases = self.find(words).into_iter().map(|(words, roles)| (words, roles, None));
        let size = |(at, word): (usize, &String)| {
            let is_number = word.starts_with(|letter: char| letter.is_ascii_digit());
            Some((at..at + 1, &[][..], Some(is_number.then(|| Modifier::measured(word))??)))
        };
        let all = phrases.chain(words.iter().enumerate().filter_map(size));
        let mut terms: Vec<_> =
            all.map(|(words, roles, size)| Term { roles, words, size }).collect();
        terms.sort_by_key(|term| term.words.start);
        terms
    }
}
