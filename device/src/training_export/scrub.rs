//! Taking out of a report what can be recognised: its study's own names and IDs, dates and long numbers.

use dicom_dictionary_std::tags;

use crate::store::identity::Identity;
use crate::store::worklist::folded;

/// As in IU's reports, so that the host knows it.
const MARK: &str = "XXXX";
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
    text.lines().map(|line| scrubbed_line(line, &known)).collect::<Vec<_>>().join("\n")
}

/// Each word whole, and the pieces between its marks: `O'Neil's` is also `oneil`.
fn parts(text: &str) -> Vec<String> {
    let pieces = text.replace("'s", " ").replace("’s", " ").replace(['-', '/', ':', '(', '.'], " ");
    folded(&format!("{text} {pieces}")).split_whitespace().map(Into::into).collect()
}

fn scrubbed_line(line: &str, known: &[String]) -> String {
    let words: Vec<&str> = line.split_whitespace().collect();
    let digits = |word: &str| word.chars().filter(|letter| letter.is_numeric()).count();
    let is_day_or_year =
        |word: &str| word.starts_with(char::is_numeric) || digits(word) > 0 && !word.contains('-');
    let is_month = |at: usize| {
        let word = folded(words[at]).replace(char::is_numeric, "");
        let word = word.trim();
        let is_dated =
            words[at.saturating_sub(1)..].iter().take(3).any(|word| is_day_or_year(word));
        let follows_preposition =
            at > 0 && ["in", "of", "since", "from", "last"].contains(&&*folded(words[at - 1]));
        // "May" is mostly a verb.
        word.len() >= 3
            && MONTHS.split(' ').any(|month| month.starts_with(word))
            && (is_dated || follows_preposition || word.len() > 3)
    };
    let is_identifying = |at: usize| {
        let (word, plain) = (words[at], folded(words[at]));
        let is_measured = words.get(at + 1).into_iter().chain([&word]).any(|word| {
            UNITS.iter().any(|unit| word.trim_end_matches(['.', ',', ')']).ends_with(unit))
        });
        let is_divided = word.trim_end_matches(['.', ',']).contains(['/', '-', '.']);
        let is_short_date = is_divided && digits(word) > 1 && plain.chars().all(char::is_numeric);
        // Chinese and Japanese have no spaces between words.
        let is_known =
            |name: &String| parts(word).contains(name) || !name.is_ascii() && plain.contains(name);
        known.iter().any(is_known)
            || digits(word) >= 4
            || is_short_date && !is_measured
            || is_month(at)
            || digits(word) > 0 && (at.saturating_sub(1)..words.len().min(at + 3)).any(is_month)
    };
    let scrub = |at: usize| match is_identifying(at) {
        true => MARK.to_owned() + &words[at][words[at].trim_end_matches(['.', ',']).len()..],
        false => words[at].to_owned(),
    };
    (0..words.len()).map(scrub).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_ids_and_dates_go_and_measurements_stay() {
        let identity = Identity::typed("1.2", "O'Neil-Müller^Zoë=山田^太郎", "AB-71");
        for (text, expected) in [
            ("Mrs O'NEIL's film, ab-71.", "Mrs XXXX film, XXXX."),
            ("Zoe Muller told Dr. Reader", "XXXX XXXX told Dr. XXXX"),
            ("患者山田さん", "XXXX"),
            ("Since 3/4/26, 2026-03-04 and 4.3.", "Since XXXX, XXXX and XXXX."),
            ("On 4th of May, Jan 3 and in March.", "On XXXX of XXXX, XXXX XXXX and in XXXX."),
            ("See 1.2.840.10008", "See XXXX"),
            (
                "A 2.5 cm mass at T4-5 may be 3-4mm.\nRib 7.",
                "A 2.5 cm mass at T4-5 may be 3-4mm.\nRib 7.",
            ),
        ] {
            assert_eq!(scrubbed(text, &identity, Some("Reader^Ada")), expected);
        }
    }
}
