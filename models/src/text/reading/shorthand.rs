//! Radiologists' shorthand and measurements, put as the words that the lexicon knows.

use crate::findings::Modifier;
use crate::text::Language;
use crate::text::tokens::marked_sentences;

const UNITS: [(&str, &[&str]); 2] = [
    ("mm", &["mm", "millimeter", "millimeters", "millimetre", "millimetres"]),
    ("cm", &["cm", "centimeter", "centimeters", "centimetre", "centimetres"]),
];
/// What stands between the numbers of "2 x 3 cm" and "5 to 6 mm".
const BETWEEN_NUMBERS: [&str; 4] = ["x", "by", "to", "-"];

impl Language {
    /// A report's sentences in plain words. Each measurement is one word, such as `17mm`.
    pub fn sentences(&self, text: &str) -> Vec<Vec<String>> {
        let plain = |words: Vec<String>| with_sizes(self.shorthand.rewrite(words));
        marked_sentences(text).into_iter().map(plain).collect()
    }
}

/// The largest of the numbers in a word such as "1.5" or "2x3".
fn largest(word: &str) -> Option<f32> {
    let is_number = |text: &&str| text.starts_with(|letter: char| letter.is_ascii_digit());
    let numbers = word.split(['x', '-']).map(|text| Some(text).filter(is_number)?.parse().ok());
    numbers.reduce(|a, b| Some(f32::max(a?, b?)))?
}

fn with_sizes(words: Vec<String>) -> Vec<String> {
    let mut sized: Vec<String> = Vec::with_capacity(words.len());
    for word in words {
        let unit = UNITS.iter().find_map(|(unit, spellings)| {
            let number = spellings.iter().find_map(|spelling| word.strip_suffix(spelling))?;
            Some((unit, number.trim_end_matches('-')))
        });
        let size = unit.and_then(|(unit, number)| {
            let (mut start, mut size) = match number {
                "" => (sized.len().checked_sub(1)?, largest(sized.last()?)?),
                number => (sized.len(), largest(number)?),
            };
            // A decimal comma, as in "1,5 cm".
            if let [.., whole, comma] = &sized[..start]
                && comma == ","
                && *unit == "cm"
                && let Some(decimal) = largest(&format!("{whole}.{size}"))
            {
                (start, size) = (start - 2, decimal);
            }
            while let [.., number, between] = &sized[..start]
                && BETWEEN_NUMBERS.contains(&between.as_str())
                && let Some(other) = largest(number)
            {
                (start, size) = (start - 2, size.max(other));
            }
            Some((start, Modifier::measured(&format!("{size}{unit}"))?))
        });
        match size {
            Some((start, size)) => {
                sized.truncate(start);
                sized.push(size.to_string());
            }
            None => sized.push(word),
        }
    }
    sized
}
