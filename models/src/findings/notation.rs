//! Findings as a person types them: `ID=STATE[:MODIFIER]...[:{SENTENCE}]`, with `+` between the
//! occurrences of one finding.

use super::suggestion::suggestion;
use super::{Finding, FindingId, Modifier, Occurrence, Scheme, State};

/// Longer input is no finding.
const MAX_TYPED_CHARS: usize = 8000;

/// The findings on one line, with spaces, commas or semicolons between them.
pub(super) fn split_list(line: &str) -> Vec<String> {
    let is_gap = |c: char| c.is_whitespace() || matches!(c, ',' | ';' | '"' | '\u{feff}');
    let joints = ['=', ':', '+'];
    let mut typed: Vec<String> = Vec::new();
    for word in split_outside_braces(line, is_gap).filter(|word| !word.is_empty()) {
        let first_part = word.split(joints).next().unwrap_or_default().to_lowercase();
        let is_unit = matches!(first_part.as_str(), "mm" | "cm");
        match typed.last_mut() {
            Some(last) if last.ends_with(joints) || word.starts_with(joints) || is_unit => {
                last.push_str(word)
            }
            _ => typed.push(word.to_owned()),
        }
    }
    typed
}

fn split_outside_braces(text: &str, is_gap: impl Fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut inside = false;
    text.split(move |letter| {
        inside = letter == '{' || inside && letter != '}';
        !inside && is_gap(letter)
    })
}

/// Without a scheme, any finding and any modifier is taken.
pub(super) fn read(scheme: Option<&Scheme>, text: &str) -> Result<(FindingId, Finding), String> {
    if text.chars().count() > MAX_TYPED_CHARS {
        return Err(format!("longer than {MAX_TYPED_CHARS} characters"));
    }
    let (id, value) = text.split_once('=').unwrap_or((text, ""));
    let id = canonical(id);
    let id = match scheme {
        Some(scheme) => known_id(scheme, &id)?,
        None => FindingId::new(&id).ok_or("unknown finding")?,
    };
    let mut occurrences = Vec::new();
    for text in split_outside_braces(value, |letter| letter == '+') {
        if occurrences.len() == Finding::MAX_OCCURRENCES {
            return Err(format!("more than {} of one finding", Finding::MAX_OCCURRENCES));
        }
        occurrences.push(read_occurrence(scheme, id, text)?);
    }
    // What is stored may hold the model's question beside a person's occurrence.
    if let [first, _, ..] = &occurrences[..]
        && scheme.is_some()
        && let Some(other) =
            occurrences.iter().find(|one| !one.state.is_raised() && !one.is_resolved())
    {
        let beside = if other == first { &occurrences[1] } else { first };
        return Err(format!("{other} cannot be joined with {beside}"));
    }
    Ok((id, Finding::of(occurrences)))
}

fn known_id(scheme: &Scheme, typed: &str) -> Result<FindingId, String> {
    scheme.kind(typed).map(|kind| kind.id).ok_or_else(|| {
        let ids: Vec<_> = scheme.kinds().iter().map(|kind| kind.id.as_str()).collect();
        let kinds = || scheme.kinds().iter();
        let aliased = kinds().find(|kind| kind.aliases.iter().any(|it| canonical(it) == typed));
        let named = aliased.or(kinds().find(|kind| kind.name.split(' ').any(|it| it == typed)));
        format!("unknown finding; {}", suggestion(named.map_or(typed, |kind| &kind.id), &ids))
    })
}

fn read_occurrence(
    scheme: Option<&Scheme>,
    id: FindingId,
    text: &str,
) -> Result<Occurrence, String> {
    let (coded, sentence) = match text.split_once('{') {
        None => (text, None),
        Some((coded, rest)) => {
            let inner = rest.trim_end().strip_suffix('}').filter(|it| !it.contains(['{', '}']));
            let inner = inner.ok_or("a sentence comes last, within one pair of braces")?;
            let sentence = inner.split_whitespace().collect::<Vec<_>>().join(" ");
            (coded.trim_end().trim_end_matches(':'), Some(sentence).filter(|it| !it.is_empty()))
        }
    };
    let mut words = coded.split(':').map(canonical);
    let state = words.next().filter(|word| !word.is_empty());
    let state = state.ok_or_else(|| format!("no state; write, for example, {id}=present"))?;
    let state = State::from_word(&state).ok_or_else(|| {
        let states: Vec<_> = State::ALL.iter().map(|state| state.word()).collect();
        format!("unknown state; {}", suggestion(&state, &states))
    })?;
    if sentence.is_some() && !state.is_stated() {
        return Err(format!("a finding that is {state} has no sentence"));
    }

    let mut modifiers = Vec::new();
    let groups = scheme.iter().flat_map(|scheme| scheme.groups_of(id));
    let is_ignored =
        |word: &String| groups.clone().any(|it| it.ignores.iter().any(|own| **own == **word));
    for word in words.filter(|word| !is_ignored(word)) {
        let modifier = match scheme {
            Some(scheme) => known_modifier(scheme, id, &word)?,
            None => Modifier::new(&word).ok_or("unknown modifier")?,
        };
        if !modifiers.contains(&modifier) {
            modifiers.push(modifier);
        }
    }
    for group in groups {
        if group.is_idle(&modifiers) {
            modifiers.retain(|&word| !group.holds(word));
        }
    }
    scheme.inspect(|scheme| scheme.sort(id, &mut modifiers));
    let occurrence = Occurrence { state, modifiers, sentence };
    scheme.and_then(|scheme| scheme.conflict(id, &occurrence)).map_or(Ok(occurrence), Err)
}

fn known_modifier(scheme: &Scheme, id: FindingId, word: &str) -> Result<Modifier, String> {
    let modifier = Modifier::measured(word).or(Modifier::new(word));
    if let Some(modifier) = modifier.filter(|&modifier| scheme.takes(id, modifier)) {
        return Ok(modifier);
    }
    let other = scheme.groups().iter().find(|group| modifier.is_some_and(|it| group.holds(it)));
    let groups = scheme.groups_of(id);
    let words: Vec<_> = groups.clone().flat_map(|it| &it.words).map(Modifier::as_str).collect();
    Err(match other {
        Some(other) if groups.clone().all(|group| group.name != other.name) => {
            format!("{id} has no {}", other.name)
        }
        Some(_) => format!("{id} cannot be {word}; choose from {}", words.join(", ")),
        None if word.starts_with(|letter: char| letter.is_ascii_digit()) => {
            format!("write a size from 1mm to {}mm, with its unit", Modifier::MAX_MILLIMETRES)
        }
        None => format!("unknown modifier; {}", suggestion(word, &words)),
    })
}

pub(super) fn canonical(word: &str) -> String {
    word.trim().to_lowercase().replace(['-', ' '], "_")
}
