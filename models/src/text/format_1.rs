//! The language file of bundle format 2 and run folder 1, which had no `format` key. It keeps its
//! own phrases and sentences, and takes from the standard language what it had no place for.

use toml::{Table, Value};

use super::format_2::drop_old_stop;
use crate::findings::{Severity, Side};

/// `None` if it is not of that format either.
pub(super) fn convert(mut old: Table, mut new: Table) -> Option<Table> {
    let [rules, mut cues, mut writing, impression, findings] =
        ["rules", "cues", "writing", "impression", "finding"]
            .map(|key| old.remove(key).and_then(|value| value.try_into::<Table>().ok()))
            .map(Option::unwrap_or_default);
    let mut table = |key: &str| new.remove(key).and_then(|value| value.try_into::<Table>().ok());
    let [mut all_rules, mut all_cues, mut all_writing, mut all_impression, mut say, standard] =
        ["rules", "cues", "writing", "impression", "say", "finding"]
            .map(|key| table(key).unwrap_or_default());

    let sides = Side::ALL.iter().map(|side| side.word());
    let words = sides.chain(Severity::ALL.iter().map(|severity| severity.word()));
    let modifiers = words.map(|word| Some((word.to_owned(), cues.remove(word)?)));
    let modifiers: Table = modifiers.collect::<Option<_>>()?;
    // Today's cues for the same things know more of what radiologists type.
    all_cues.insert("other".into(), cues.get("other")?.clone());
    for (name, own) in cues {
        let either = format!("{}|{}", own.as_str()?, all_cues.get(&name)?.as_str()?);
        all_cues.insert(name, either.into());
    }
    drop_old_stop(&mut all_cues);
    for (slot, words) in writing.remove("grades")?.try_into::<Table>().ok()? {
        let grades = Severity::ALL.iter().map(|severity| severity.word().to_owned());
        say.insert(slot, Table::from_iter(grades.zip(words.as_array()?.iter().cloned())).into());
    }
    say.insert("side-sided".into(), "{sided}".into());
    writing.remove("denial_lists");
    writing.insert("modifier_labels".into(), false.into());
    all_rules.extend(rules);
    all_writing.extend(writing);
    all_impression.extend(impression);

    let entry = |(id, entry): (String, Value)| {
        let entry = convert_entry(entry.try_into().ok()?, standard.get(&id))?;
        Some((id, entry.into()))
    };
    let findings: Table = findings.into_iter().map(entry).collect::<Option<_>>()?;
    let is_known = |id: &Value| id.as_str().is_some_and(|id| findings.contains_key(id));
    new.get_mut("normal")?
        .as_array_mut()?
        .retain(|one| one["denies"].as_array().is_some_and(|ids| ids.iter().all(is_known)));
    let tables = [
        ("rules", all_rules),
        ("cues", all_cues),
        ("modifier", modifiers),
        ("writing", all_writing),
        ("impression", all_impression),
        ("say", say),
        ("finding", findings),
    ];
    new.extend(tables.map(|(key, table)| (key.to_owned(), table.into())));
    Some(new)
}

/// It listed whole sentences for each state. The first of each was the impression's.
fn convert_entry(mut entry: Table, today: Option<&Value>) -> Option<Table> {
    let (mut say, mut impression) = (Table::new(), Table::new());
    for state in ["present", "uncertain", "absent"] {
        let sentences: Vec<String> = entry.remove(state)?.try_into().ok()?;
        impression.insert(state.into(), sentences.first()?.as_str().into());
        say.insert(state.into(), sentences.join("|").into());
    }
    say.insert("impression".into(), impression.into());
    say.insert("denied".into(), "".into());
    entry.insert("say".into(), say.into());
    for key in ["caveat", "not_beside", "obscured"] {
        entry.extend(today.and_then(|it| it.get(key)).map(|value| (key.into(), value.clone())));
    }
    Some(entry)
}
