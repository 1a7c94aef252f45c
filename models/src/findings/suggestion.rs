//! What a person may have meant by a word that is not valid.

/// Below this likeness, the nearest spelling may well mean something else.
const MIN_LIKENESS: f64 = 0.5;
/// A valid word, and others that people use for it.
const SYNONYMS: [(&str, &[&str]); 9] = [
    ("present", &["positive", "yes", "true", "1"]),
    ("absent", &["negative", "no", "none", "false", "normal", "0"]),
    ("uncertain", &["possible", "maybe", "probable"]),
    ("omitted", &["no_mention", "blank"]),
    ("left", &["l"]),
    ("right", &["r"]),
    ("bilateral", &["both"]),
    ("mild", &["small", "trace", "minimal", "slight"]),
    ("severe", &["large", "massive", "marked"]),
];

/// The end of an error message: the nearest valid word, or else all of them.
pub fn suggestion(typed: &str, valid: &[&str]) -> String {
    let synonym =
        SYNONYMS.iter().find(|(word, others)| valid.contains(word) && others.contains(&typed));
    let likeness = |word: &str| match typed.len() > 3 && word.contains(typed) {
        true => 1.0,
        false => strsim::normalized_damerau_levenshtein(typed, word),
    };
    // Reversed, so that a tie goes to the first.
    let nearest = valid.iter().rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match synonym.map(|(word, _)| word).or(nearest.filter(|word| likeness(word) >= MIN_LIKENESS)) {
        Some(word) => format!("did you mean {word}?"),
        None => format!("choose from {}", valid.join(", ")),
    }
}
