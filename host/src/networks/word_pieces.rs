//! BERT's uncased WordPiece tokens. The `tokenizers` crate needs a file that the small BERTs lack.

use std::collections::HashMap;

use anyhow::{Context, Result};

pub struct WordPieces {
    ids: HashMap<String, i64>,
    unknown: i64,
    bounds: [i64; 2],
}

impl WordPieces {
    /// From a `vocab.txt`.
    pub fn new(vocabulary: &str) -> Result<Self> {
        let ids: HashMap<String, i64> = vocabulary.lines().map(String::from).zip(0..).collect();
        let id = |piece: &str| ids.get(piece).copied().context(format!("vocab.txt lacks {piece}"));
        Ok(Self { unknown: id("[UNK]")?, bounds: [id("[CLS]")?, id("[SEP]")?], ids })
    }

    /// At most `limit` ids. Accents are not stripped, so a word with one is unknown.
    pub fn encode(&self, text: &str, limit: usize) -> Vec<i64> {
        let spaced = |mark: char| match mark.is_ascii_punctuation() {
            true => format!(" {mark} "),
            false => mark.to_lowercase().collect(),
        };
        let text: String = text.chars().map(spaced).collect();
        let pieces = text
            .split_whitespace()
            .flat_map(|word| self.pieces(word).unwrap_or(vec![self.unknown]));
        [self.bounds[0]].into_iter().chain(pieces.take(limit - 2)).chain([self.bounds[1]]).collect()
    }

    /// The longest piece each time.
    fn pieces(&self, mut word: &str) -> Option<Vec<i64>> {
        let mut ids = Vec::new();
        while !word.is_empty() {
            let prefix = if ids.is_empty() { "" } else { "##" };
            let piece =
                |end: usize| Some((end, *self.ids.get(&format!("{prefix}{}", word.get(..end)?))?));
            let (end, id) = (1..=word.len()).rev().find_map(piece)?;
            ids.push(id);
            word = &word[end..];
        }
        Some(ids)
    }
}
