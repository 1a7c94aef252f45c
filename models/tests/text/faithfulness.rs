//! Whatever the decoder offers, the draft states exactly its findings.

use plainfilm_models::findings::{Finding, State};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::*;

const STRAY_WORDS: &[&str] =
    &["no", "left", "large", "possible", "or", "and", ",", "stable", "xxxx", "<unk>", "edema", ""];
const STRAY_SENTENCES: &[&str] = &[
    "The lungs are clear.",
    "No pneumothorax or pleural effusion.",
    "The cardiomediastinal silhouette is normal.",
    "No acute disease.",
    "Cardiomegaly.",
];

fn any_findings() -> impl Strategy<Value = Findings> {
    let unstated = [State::Omitted, State::Undecided, State::NotAssessed].map(Finding::from);
    let each = SCHEME.ids().map(|place| {
        prop_oneof![
            4 => select(unstated.to_vec()),
            2 => Just(Finding::from(State::Absent)),
            1 => select(LANGUAGE.statements(place)),
        ]
    });
    each.collect::<Vec<_>>().prop_map(|all| SCHEME.ids().zip(all).collect())
}

fn faithful_candidate(given: &Findings, wording: Index) -> Vec<Vec<String>> {
    let phrase = |(place, finding): (_, &Finding)| match LANGUAGE.remainder(given, place) {
        Some(words) => (place, words.to_vec()),
        None => (place, wording.get(&LANGUAGE.phrasings(place, finding)).clone()),
    };
    let mut phrased: Vec<_> = given.stated().map(phrase).collect();
    phrased.sort_by_key(|(place, words)| LANGUAGE.position(&[*place], words));
    phrased.into_iter().map(|(_, words)| words).collect()
}

fn corrupt(candidate: &mut Vec<Vec<String>>, (fault, sentence, word): (u8, Index, Index)) {
    if candidate.is_empty() || fault == 0 {
        return candidate.push(words(word.get::<&str>(STRAY_SENTENCES)));
    }
    let at = sentence.index(candidate.len());
    let other = word.get(candidate).clone();
    let place = word.index(candidate[at].len() + 1);
    match fault {
        1 => drop(candidate.remove(at)),
        2 => candidate.push(other),
        3 => candidate[at].insert(place, sentence.get(STRAY_WORDS).to_string()),
        4 => candidate[at].truncate(place),
        5 => drop(candidate[at].drain(..place)),
        _ => candidate[at].extend(["and".into()].into_iter().chain(other)),
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn corrupted_candidates_never_reach_the_draft(
        given in any_findings(),
        other in any_findings(),
        beams in vec((any::<(bool, Index)>(), vec((0..7u8, any::<Index>(), any::<Index>()), 0..6)), 0..4),
    ) {
        let candidates: Vec<_> = beams.into_iter().map(|((related, wording), faults)| {
            let mut candidate = faithful_candidate(if related { &given } else { &other }, wording);
            faults.into_iter().for_each(|fault| corrupt(&mut candidate, fault));
            candidate
        }).collect();

        let report = LANGUAGE.compose(&given, &candidates);
        prop_assert_eq!(typed(&LANGUAGE.label(&report.findings_text)), typed(&given));
        prop_assert!(LANGUAGE.is_faithful(&given, &sentences(&report.findings_text)));
        let any_faithful = candidates.iter().any(|beam| LANGUAGE.is_faithful(&given, beam));
        prop_assert_eq!(report.repaired, !any_faithful && given.stated().next().is_some());
    }

    #[test]
    fn a_faithful_candidate_is_only_put_in_order(given in any_findings(), wording: Index) {
        let candidate = faithful_candidate(&given, wording);
        let report = LANGUAGE.compose(&given, &[candidate.iter().rev().cloned().collect()]);
        prop_assert!(!report.repaired);
        prop_assert_eq!(sentences(&report.findings_text), candidate);
    }

    #[test]
    fn any_text_gets_labels_that_the_scheme_allows(
        pieces in vec(prop_oneof![
            select(STANDARD_LANGUAGE.split(['|', ' ', '"']).collect::<Vec<_>>()).prop_map(String::from),
            select(STRAY_WORDS).prop_map(String::from),
            any::<char>().prop_map(String::from),
        ], 0..60),
    ) {
        let text = pieces.join(" ");
        for (place, finding) in LANGUAGE.label(&text).stated() {
            prop_assert!(LANGUAGE.statements(place).contains(finding));
        }
        for (words, _) in LANGUAGE.training_sentences(&text) {
            prop_assert!(LANGUAGE.is_writable(&words));
        }
    }
}
