//! Taking out of typed text each sentence with the study's own names or IDs, a date or a long number.
//! Blanking a word alone could turn a denial round, as for a patient called No.

use dicom_dictionary_std::tags;

use crate::store::identity::Identity;
use crate::store::worklist::folded;

const MONTHS: &str =
    "january february march april may june july august september october november december";
const UNITS: [&str; 4] = ["mm", "cm", "ml", "%"];

pub fn scrubbed(text: &str, identity: &Identity, signer: Option<&str>) -> String {
    let tags = [
        tags::PATIENT_NAME,
        tags::PATIENT_ID,
        tags::ACCESSION_NUMBER,
        tags::REFERRING_PHYSICIAN_NAME,
    ];
    let fields = tags.into_iter().map(|tag| identity.text(tag)).chain(signer);
    let known: Vec<String> =
        fields.flat_map(parts).filter(|part| part.chars().count() > 1).collect();
    let line = |line: &str| {
        let words: Vec<&str> = line.split_whitespace().collect();
        // A short word before a full stop may be a title or a day, which does not end the sentence.
        let sentences = words.split_inclusive(|word| word.ends_with('.') && word.len() > 5);
        let kept =
            sentences.filter(|words| (0..words.len()).all(|at| !is_identifying(words, at, &known)));
        kept.flatten().copied().collect::<Vec<_>>().join(" ")
    };
    text.lines().map(line).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

/// Each word whole, and the pieces between its marks: `O'Neil's` is also `oneil`.
fn parts(text: &str) -> Vec<String> {
    let pieces = text.replace("'s", " ").replace("’s", " ").replace(['-', '/', ':', '(', '.'], " ");
    folded(&format!("{text} {pieces}")).split_whitespace().map(Into::into).collect()
}

fn is_identifying(words: &[&str], at: usize, known: &[String]) -> bool {
    let (word, plain) = (words[at].trim_end_matches(['.', ',', ')']), folded(words[at]));
    let digits = word.chars().filter(|letter| letter.is_numeric()).count();
    let mut onwards = words[at..].iter().take(4).map(|word| word.trim_end_matches(['.', ',', ')']));
    let is_measured = onwards.any(|word| UNITS.iter().any(|unit| word.ends_with(unit)));
    let is_short_date =
        word.contains(['/', '.']) && digits > 1 && digits == plain.len() && !is_measured;
    // Chinese and Japanese have no spaces between words.
    let is_known =
        |name: &String| parts(word).contains(name) || !name.is_ascii() && plain.contains(name);
    known.iter().any(is_known) || digits >= 4 || is_short_date || is_month(words, at)
}

fn is_month(words: &[&str], at: usize) -> bool {
    let word = folded(words[at]).replace(char::is_numeric, "");
    let word = word.trim();
    let is_dated =
        words[at.saturating_sub(1)..].iter().take(3).any(|it| it.starts_with(char::is_numeric));
    let follows_preposition =
        at > 0 && ["in", "of", "since", "from", "last"].contains(&&*folded(words[at - 1]));
    // "May" is mostly a verb.
    word.len() >= 3
        && MONTHS.split(' ').any(|month| month.starts_with(word))
        && (is_dated || follows_preposition || word.len() > 3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sentences_with_names_ids_or_dates_go_and_measurements_stay() {
        let identity = Identity::typed("1.2", "O'Neil-Müller^Zoë=山田^太郎", "AB-71");
        let scrub = |text: &str| scrubbed(text, &identity, Some("Reader^Ada"));
        for identifying in [
            "Mrs O'NEIL's film",
            "See ab-71",
            "Told Muller",
            "Told Dr. Reader",
            "患者山田さん",
            "Since 3/4/26",
            "Since 2026-03-04",
            "On 4.3.",
            "On 4th of May",
            "On Jan 3",
            "New in March",
            "See 1.2.840.10008",
        ] {
            assert_eq!(
                scrub(&format!("Azygos fissure. {identifying}\nOld clips.")),
                "Azygos fissure.\nOld clips."
            );
        }
        let harmless =
            "A 1.5 x 2.0 cm mass at T4-5 may be 3-4mm larger. Ribs 5-7.\nRepeat in 6-8 weeks.";
        assert_eq!(scrub(harmless), harmless);
    }
}
