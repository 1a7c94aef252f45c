//! Whether typed text holds the study's own names or IDs, a date, a time or a long number.

use dicom_dictionary_std::tags;

use crate::store::identity::Identity;
use crate::store::worklist::folded;

const MONTHS: &str =
    "january february march april may june july august september october november december";
const UNITS: [&str; 4] = ["mm", "cm", "ml", "%"];

pub fn identifies(text: &str, identity: &Identity, signer: Option<&str>) -> bool {
    let tags = [
        tags::PATIENT_NAME,
        tags::PATIENT_ID,
        tags::ACCESSION_NUMBER,
        tags::REFERRING_PHYSICIAN_NAME,
        tags::REQUESTING_PHYSICIAN,
        tags::ADMISSION_ID,
    ];
    let fields = tags.into_iter().map(|tag| identity.text(tag)).chain(signer);
    let known: Vec<String> =
        fields.flat_map(parts).filter(|part| part.chars().count() > 1).collect();
    let words: Vec<&str> = text.split_whitespace().collect();
    // An ID may be typed in groups.
    let run_together = folded(text).replace(' ', "");
    let is_number = |part: &&String| part.len() > 3 && part.contains(char::is_numeric);
    known.iter().filter(is_number).any(|number| run_together.contains(number))
        || (0..words.len()).any(|at| is_identifying(&words, at, &known))
}

/// Each word whole, and the pieces between its marks: `O'Neil's` is also `oneil`.
fn parts(text: &str) -> Vec<String> {
    let is_mark = |letter: char| !letter.is_alphanumeric() && !matches!(letter, '\'' | '’');
    let pieces = text.replace("'s", " ").replace("’s", " ").replace(is_mark, " ");
    folded(&format!("{text} {pieces}")).split_whitespace().map(Into::into).collect()
}

fn is_identifying(words: &[&str], at: usize, known: &[String]) -> bool {
    let (word, plain) = (words[at].trim_end_matches(['.', ',', ')']), folded(words[at]));
    let digits_in = |word: &&str| word.chars().filter(|letter| letter.is_numeric()).count();
    let digits = digits_in(&word);
    let groups = words[at..].iter().take_while(|word| !word.contains(char::is_alphabetic));
    let mut onwards = words[at..].iter().take(4).map(|word| word.trim_end_matches(['.', ',', ')']));
    let is_measured = onwards.any(|word| UNITS.iter().any(|unit| word.ends_with(unit)));
    let is_short_date =
        word.contains(['/', '.', ':']) && digits > 1 && digits == plain.len() && !is_measured;
    // Chinese and Japanese have no spaces between words.
    let is_known =
        |name: &String| parts(word).contains(name) || !name.is_ascii() && plain.contains(name);
    let is_long_number = digits >= 4 || groups.map(digits_in).sum::<usize>() >= 5;
    known.iter().any(is_known) || is_long_number || is_short_date || is_month(words, at)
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
    fn names_ids_and_dates_identify_and_measurements_do_not() {
        let identity = Identity::typed("1.2", "O'Neil-Müller^Zoë=山田^太郎", "AB-71");
        let identifies = |text: &str| identifies(text, &identity, Some("Reader^Ada"));
        for identifying in [
            "Mrs O'NEIL's film",
            "See ab-71",
            "ID#AB71",
            "See A B 71",
            "Müller;clips",
            "MRN 123 456 789",
            "Told at 9:05",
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
            assert!(
                identifies(&format!("Azygos fissure. {identifying}\nOld clips.")),
                "{identifying}"
            );
        }
        let harmless =
            "A 1.5 x 2.0 cm mass at T4-5 may be 3-4mm larger. Ribs 5-7.\nRepeat in 6-8 weeks.";
        assert!(!identifies(harmless));
    }
}
