//! Whatever the decoder offers, the draft states exactly its findings.

use plainfilm_models::findings::{FindingId, Modifier, Occurrence, State};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::*;

const STRAY_WORDS: &[&str] = &[
    "no", "left", "large", "possible", "or", "and", ",", "stable", "thoracic", "9mm", "<unk>",
    "edema",
];

/// With any modifiers that it can have together.
fn any_occurrence() -> impl Strategy<Value = (FindingId, Occurrence)> {
    (select(SCHEME.ids().collect::<Vec<_>>()), vec(any::<(bool, Index)>(), 12), any::<bool>())
        .prop_map(|(id, choices, is_sure)| {
            let groups = SCHEME.groups_of(id).filter(|group| group.is_written()).zip(choices);
            let modifiers = groups.filter(|(_, (is_taken, _))| *is_taken).map(
                |(group, (_, choice))| match group.millimetres {
                    true => Modifier::size(1 + choice.index(120) as u16),
                    false => *choice.get(&group.words),
                },
            );
            let mut occurrence = Occurrence::new(State::Present, modifiers);
            occurrence.state = match is_sure {
                _ if occurrence.is_resolved() => State::Absent,
                true => State::Present,
                false => State::Uncertain,
            };
            (id, SCHEME.pruned(id, occurrence))
        })
}

fn corrupt(words: &mut Vec<String>, (fault, place, stray): (u8, Index, Index)) {
    let at = place.index(words.len() + 1);
    match fault {
        0 => words.insert(at, stray.get(STRAY_WORDS).to_string()),
        1 => words.truncate(at),
        2 => drop(words.drain(..at)),
        _ => drop(words.drain(at.saturating_sub(1)..at)),
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn corrupted_candidates_never_reach_the_draft(
        (id, given) in any_occurrence(),
        beams in vec((vec(any::<Index>(), 1..8), vec((0..4u8, any::<Index>(), any::<Index>()), 0..3)), 0..3),
    ) {
        let topic = Topic::of(id, given.clone());
        let candidates: Vec<_> = beams.into_iter().map(|(choices, faults)| {
            let mut choices = choices.iter().cycle();
            let mut candidate = LANGUAGE.phrasing(&topic, |options| choices.next().unwrap().index(options));
            faults.into_iter().for_each(|fault| corrupt(&mut candidate[0], fault));
            candidate
        }).collect();

        let text = LANGUAGE.choose(&topic, &candidates).text;
        let read = LANGUAGE.label(&text);
        // A device's tip may imply that it is misplaced, and what is cavitating has a cavity.
        let is_cavitating = given.modifiers.iter().any(|&word| word == "cavitating");
        let is_implied = |other: FindingId| id == "support_devices" && other == "misplaced_tube" || is_cavitating && other == "cavity";
        let read: Vec<_> = read.iter().filter(|(other, _)| !is_implied(*other)).flat_map(|(id, it)| it.occurrences().iter().map(move |one| (id, SCHEME.completed(id, one)))).collect();
        prop_assert_eq!(read, [(id, SCHEME.completed(id, &given))], "{}", text);
    }

    #[test]
    fn any_text_gets_labels_that_can_be_typed_back(
        pieces in vec(prop_oneof![
            4 => select(STANDARD_LANGUAGE.split(['|', ' ', '"']).collect::<Vec<_>>()).prop_map(String::from),
            1 => select(STRAY_WORDS).prop_map(String::from),
            1 => select(vec![":", "-", "?", "#", ".", "\n", "2", "x", "cm"]).prop_map(String::from),
            1 => any::<char>().prop_map(String::from),
        ], 0..40),
    ) {
        let text = pieces.join(" ");
        let labels = LANGUAGE.label(&text);
        let edits = Edits::parse_list(&SCHEME, &typed(&labels)).unwrap();
        prop_assert_eq!(&edits.iter().map(|it| (it.id, it.finding)).collect::<Findings>(), &labels);
        for found in LANGUAGE.review(&findings("pneumothorax=present:left edema=absent"), &[&text]).contradictions {
            prop_assert!(found.edit().fits(&SCHEME));
        }
        for (words, topic) in LANGUAGE.training_sentences(&text) {
            prop_assert!(LANGUAGE.is_faithful(&topic, &[words]));
        }
    }
}
