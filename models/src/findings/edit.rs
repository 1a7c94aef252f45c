//! Findings as a person types them: `ID=STATE[:MODIFIER]...[:{SENTENCE}]`, with `+` between the
//! occurrences of one finding.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::suggestion::suggestion;
use super::{Finding, FindingId, Findings, Modifier, Occurrence, Scheme, State};

/// Longer input is no finding.
const MAX_TYPED_CHARS: usize = 8000;
const MAX_ECHOED_CHARS: usize = 120;
const MAX_OCCURRENCES: usize = 12;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error("{typed:?}: {cause}")]
    Mistyped { typed: String, cause: String },
    #[error("{first} contradicts {second}")]
    Contradiction { first: String, second: String },
}

/// What a person says of one finding. It is stored as they would type it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Edit {
    pub id: FindingId,
    pub finding: Finding,
}

/// All that a person has decided. It outlives a model, so it may name findings that one lacks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Vec<Edit>", from = "Vec<Edit>")]
pub struct Edits(BTreeMap<FindingId, Finding>);

impl Edit {
    pub fn parse(scheme: &Scheme, text: &str) -> Result<Self, EditError> {
        read(Some(scheme), text).map_err(|cause| mistyped(text, cause))
    }

    /// Whether the scheme has its finding, and allows its modifiers.
    pub fn fits(&self, scheme: &Scheme) -> bool {
        let mut modifiers = self.finding.occurrences().iter().flat_map(|one| &one.modifiers);
        scheme.kind(&self.id).is_some() && modifiers.all(|&word| scheme.takes(self.id, word))
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.id, self.finding)
    }
}

impl From<Edit> for String {
    fn from(edit: Edit) -> Self {
        edit.to_string()
    }
}

impl TryFrom<String> for Edit {
    type Error = EditError;

    fn try_from(text: String) -> Result<Self, EditError> {
        read(None, &text).map_err(|cause| mistyped(&text, cause))
    }
}

impl Edits {
    pub fn parse<'a>(
        scheme: &Scheme,
        typed: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self, EditError> {
        let mut edits = Self::default();
        for text in typed {
            let edit = Edit::parse(scheme, text)?;
            if let Some(earlier) = edits.get(edit.id).filter(|&other| *other != edit.finding) {
                let first = format!("{}={earlier}", edit.id);
                return Err(EditError::Contradiction { first, second: edit.to_string() });
            }
            edits.insert(edit);
        }
        Ok(edits)
    }

    /// Findings on one line, with spaces, commas or semicolons between them.
    pub fn parse_list(scheme: &Scheme, line: &str) -> Result<Self, EditError> {
        let is_gap = |c: char| c.is_whitespace() || matches!(c, ',' | ';' | '"' | '\u{feff}');
        let joints = ['=', ':', '+'];
        let mut typed: Vec<String> = Vec::new();
        for word in split_outside_braces(line, is_gap).filter(|word| !word.is_empty()) {
            match typed.last_mut() {
                Some(last) if last.ends_with(joints) || word.starts_with(joints) => {
                    last.push_str(word)
                }
                _ => typed.push(word.to_owned()),
            }
        }
        Self::parse(scheme, typed.iter().map(String::as_str))
    }

    /// These, and then the later ones.
    pub fn then(mut self, later: &Self) -> Self {
        later.iter().for_each(|edit| self.insert(edit));
        self
    }

    pub fn insert(&mut self, edit: Edit) {
        self.0.insert(edit.id, edit.finding);
    }

    /// Takes the finding back to the model's proposal.
    pub fn remove(&mut self, id: FindingId) -> Option<Finding> {
        self.0.remove(&id)
    }

    pub fn get(&self, id: FindingId) -> Option<&Finding> {
        self.0.get(&id)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = Edit> + '_ {
        self.0.iter().map(|(&id, finding)| Edit { id, finding: finding.clone() })
    }

    /// As a person types them, in the scheme's order.
    pub fn typed(&self, scheme: &Scheme) -> Vec<String> {
        let mut edits: Vec<_> = self.iter().collect();
        edits.sort_by_key(|edit| scheme.position(&edit.id).unwrap_or(usize::MAX));
        edits.into_iter().map(String::from).collect()
    }

    /// The findings after those edits that fit the scheme. A finding in question reopens a wider
    /// one that the classifier had ruled out, or the report would deny what it asserts.
    pub fn applied_to(&self, scheme: &Scheme, findings: &Findings) -> Findings {
        let overwrite = |findings: &mut Findings| {
            let fitting = self.iter().filter(|edit| edit.fits(scheme));
            fitting.for_each(|edit| findings.set(edit.id, edit.finding));
        };
        let mut edited = findings.clone();
        overwrite(&mut edited);
        edited.reopen_wider(scheme);
        // A wider finding that the person set stays as set.
        overwrite(&mut edited);
        edited
    }
}

impl From<Edits> for Vec<Edit> {
    fn from(edits: Edits) -> Self {
        edits.iter().collect()
    }
}

impl From<Vec<Edit>> for Edits {
    fn from(edits: Vec<Edit>) -> Self {
        Self(edits.into_iter().map(|edit| (edit.id, edit.finding)).collect())
    }
}

fn mistyped(text: &str, cause: String) -> EditError {
    EditError::Mistyped { typed: text.chars().take(MAX_ECHOED_CHARS).collect(), cause }
}

fn split_outside_braces(text: &str, is_gap: impl Fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut inside = false;
    text.split(move |letter| {
        inside = letter == '{' || inside && letter != '}';
        !inside && is_gap(letter)
    })
}

/// Without a scheme, any finding and any modifier is taken.
fn read(scheme: Option<&Scheme>, text: &str) -> Result<Edit, String> {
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
        if occurrences.len() == MAX_OCCURRENCES {
            return Err(format!("more than {MAX_OCCURRENCES} of one finding"));
        }
        occurrences.push(read_occurrence(scheme, id, text)?);
    }
    if let [first, _, ..] = &occurrences[..]
        && let Some(other) = occurrences.iter().find(|one| !one.state.is_raised())
    {
        let beside = if other == first { &occurrences[1] } else { first };
        return Err(format!("{other} cannot be joined with {beside}"));
    }
    Ok(Edit { id, finding: Finding::of(occurrences) })
}

fn known_id(scheme: &Scheme, typed: &str) -> Result<FindingId, String> {
    scheme.kind(typed).map(|kind| kind.id).ok_or_else(|| {
        let ids: Vec<_> = scheme.kinds().iter().map(|kind| kind.id.as_str()).collect();
        let named = scheme.kinds().iter().find(|kind| kind.name.split(' ').any(|it| it == typed));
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

    let mut occurrence = Occurrence { state, modifiers: Vec::new(), sentence };
    for word in words {
        match scheme {
            Some(scheme) => add_modifier(scheme, id, &mut occurrence, &word)?,
            None => occurrence.modifiers.push(Modifier::new(&word).ok_or("unknown modifier")?),
        }
    }
    Ok(occurrence)
}

fn add_modifier(
    scheme: &Scheme,
    id: FindingId,
    occurrence: &mut Occurrence,
    word: &str,
) -> Result<(), String> {
    let groups = scheme.groups_of(id);
    let modifier = Modifier::new(word);
    let known = modifier.and_then(|it| Some((it, groups.clone().find(|group| group.holds(it))?)));
    let Some((modifier, group)) = known else {
        let other = scheme.groups().iter().find(|group| modifier.is_some_and(|it| group.holds(it)));
        let words: Vec<_> = groups.flat_map(|group| &group.words).map(Modifier::as_str).collect();
        return Err(match other {
            Some(group) => format!("{id} has no {}", group.name),
            None => format!("unknown modifier; {}", suggestion(word, &words)),
        });
    };
    match occurrence.modifiers.iter().find(|&&other| group.holds(other)) {
        Some(&other) if other == modifier => return Ok(()),
        Some(other) => return Err(format!("{other} contradicts {word}")),
        None if !occurrence.state.is_raised() => {
            let state = occurrence.state;
            return Err(format!("{word} contradicts {state}: a modifier needs its finding"));
        }
        None => occurrence.modifiers.push(modifier),
    }
    occurrence.modifiers.sort_by_key(|&word| groups.clone().position(|group| group.holds(word)));
    Ok(())
}

fn canonical(word: &str) -> String {
    word.trim().to_lowercase().replace(['-', ' '], "_")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(typed: &[&str]) -> Result<Edits, EditError> {
        Edits::parse(&Scheme::standard(), typed.iter().copied())
    }

    #[test]
    fn case_spaces_hyphens_and_modifier_order_do_not_matter() {
        let clean = parse(&["pleural_effusion=present:left:mild"]).unwrap();
        for typed in
            ["Pleural Effusion = PRESENT : mild : Left", "pleural-effusion=present:mild:left"]
        {
            assert_eq!(parse(&[typed]).unwrap(), clean);
        }
    }

    #[test]
    fn a_line_may_have_any_usual_separator() {
        let clean = parse(&["edema=present:mild", "fracture=absent"]);
        for line in
            ["edema=present:mild fracture=absent", " edema = present: mild,\tfracture=absent;\r\n"]
        {
            assert_eq!(Edits::parse_list(&Scheme::standard(), line), clean);
        }
    }

    #[test]
    fn errors_name_the_cause_and_the_nearest_name() {
        for (typed, expected) in [
            ("cardiomegly=present", "did you mean cardiomegaly?"),
            ("effusion=present", "did you mean pleural_effusion?"),
            ("nodule=present", "did you mean lung_lesion?"),
            ("edema=presnt", "did you mean present?"),
            ("edema=present:lft", "did you mean left?"),
            ("pneumothorax=present:large", "did you mean severe?"),
            ("edema=negative", "did you mean absent?"),
            ("edema=present:both", "did you mean bilateral?"),
            ("heart=present", "did you mean cardiomegaly?"),
            ("edema=present:xyz", "unknown modifier; choose from left, right"),
            ("edema", "no state"),
            ("edema=present:left:right", "left contradicts right"),
            ("edema=absent:mild", "mild contradicts absent"),
            ("cardiomegaly=present:left", "has no side"),
        ] {
            let error = parse(&[typed]).unwrap_err().to_string();
            assert!(error.contains(typed) && error.contains(expected), "{error}");
        }
    }

    #[test]
    fn several_occurrences_have_one_summary_and_are_stored_as_they_are_typed() {
        let scheme = Scheme::standard();
        let typed = "pleural_effusion=present:right:severe+present:left:mild:{A sliver: 1+1, say.}";
        let edits = Edits::parse_list(&scheme, &format!("{typed}, edema=absent")).unwrap();
        let id = FindingId::of("pleural_effusion");
        assert_eq!(scheme.summary(id, edits.get(id).unwrap()), ["bilateral", "severe"]);
        let stored = serde_json::to_value(&edits).unwrap();
        assert_eq!(stored, serde_json::json!(["edema=absent", typed]));
        assert_eq!(serde_json::from_value::<Edits>(stored).unwrap(), edits);
    }

    #[test]
    fn two_states_for_one_finding_are_named_as_a_pair() {
        let error = parse(&["edema=present", "edema=absent"]).unwrap_err();
        assert_eq!(error.to_string(), "edema=present contradicts edema=absent");
        assert_eq!(parse(&["edema=present", "edema=present"]), parse(&["edema=present"]));
    }

    #[test]
    fn raising_a_finding_reopens_the_wider_one_unless_a_person_set_that_too() {
        let scheme = Scheme::standard();
        let opacity = FindingId::of("lung_opacity");
        let found = Findings::from_iter([(opacity, State::Absent)]);
        let after =
            |typed: &[&str]| parse(typed).unwrap().applied_to(&scheme, &found).state(opacity);
        assert_eq!(after(&["consolidation=present"]), State::Undecided);
        assert_eq!(after(&["consolidation=undecided"]), State::Undecided);
        assert_eq!(after(&["consolidation=absent"]), State::Absent);
        assert_eq!(after(&["consolidation=present", "lung_opacity=absent"]), State::Absent);
    }
}
