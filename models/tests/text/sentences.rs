//! Sentences that language models wrote and labelled, in British, American and intensive-care styles.
//!
//! A line is a text, a tab, and the least that must be read in it. `|` separates states that are
//! all fair readings.

use plainfilm_models::findings::{Finding, FindingId};

use super::*;

/// Whether the finding has an occurrence such as `present|uncertain:left:mild`.
fn has(finding: &Finding, expected: &str) -> bool {
    let mut words = expected.split(':');
    let states = words.next().unwrap();
    let is_met = |state: &str, modifiers: Vec<String>| {
        states.split('|').any(|it| it == state)
            && words.clone().all(|word| modifiers.iter().any(|own| own == word))
    };
    let mut occurrences = finding.occurrences().iter();
    occurrences
        .any(|it| is_met(it.state.word(), it.modifiers.iter().map(|it| it.to_string()).collect()))
        || is_met(finding.state().word(), Vec::from_iter(finding.side().map(|it| it.word().into())))
}

fn check(lines: &str) {
    let wrong = lines.lines().filter_map(|line| {
        let (text, expected) = line.split_once('\t').unwrap();
        let found = LANGUAGE.label(text);
        let is_right = expected.split(' ').all(|label| {
            let (id, all) = label.split_once('=').unwrap();
            let id = FindingId::new(id).filter(|id| SCHEME.kind(id).is_some()).unwrap();
            all.split('+').all(|one| has(&found[id], one))
        });
        (!is_right).then(|| format!("{text:?} gave {}", typed(&found)))
    });
    assert_eq!(wrong.collect::<Vec<_>>().join("\n"), "");
}

#[test]
fn sentences_written_without_sight_of_the_rules_are_read() {
    check(include_str!("sentences/independent.tsv"));
}

#[test]
fn sentences_written_to_try_each_construction_are_read() {
    check(include_str!("sentences/constructions.tsv"));
}
