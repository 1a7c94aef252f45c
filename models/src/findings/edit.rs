//! Findings as a person types them: `ID=STATE[:MODIFIER]...`.

use std::collections::BTreeMap;

use super::suggestion::suggestion;
use super::{Finding, FindingKind, Findings, Scheme, Severity, Side, State};

/// Longer input is no finding, and is not echoed in full.
const MAX_TYPED_CHARS: usize = 120;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error("{typed:?}: {cause}")]
    Mistyped { typed: String, cause: String },
    #[error("{first} contradicts {second}")]
    Contradiction { first: String, second: String },
}

/// What a person has decided, by place in the scheme.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Edits(BTreeMap<usize, Finding>);

impl Edits {
    pub fn parse<'a>(
        scheme: &Scheme,
        typed: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self, EditError> {
        let mut edits = BTreeMap::new();
        for text in typed {
            let (place, finding) = parse_one(scheme, text).map_err(|cause| {
                EditError::Mistyped { typed: text.chars().take(MAX_TYPED_CHARS).collect(), cause }
            })?;
            if let Some(earlier) = edits.insert(place, finding).filter(|&other| other != finding) {
                let id = &scheme.kinds()[place].id;
                return Err(EditError::Contradiction {
                    first: format!("{id}={earlier}"),
                    second: format!("{id}={finding}"),
                });
            }
        }
        Ok(Self(edits))
    }

    /// Findings on one line, with spaces, commas or semicolons between them.
    pub fn parse_list(scheme: &Scheme, line: &str) -> Result<Self, EditError> {
        let is_gap = |c: char| c.is_whitespace() || matches!(c, ',' | ';' | '"' | '\u{feff}');
        let mut typed: Vec<String> = Vec::new();
        for word in line.split(is_gap).filter(|word| !word.is_empty()) {
            match typed.last_mut() {
                Some(last) if last.ends_with(['=', ':']) || word.starts_with(['=', ':']) => {
                    last.push_str(word)
                }
                _ => typed.push(word.to_owned()),
            }
        }
        Self::parse(scheme, typed.iter().map(String::as_str))
    }

    /// These, and then the later ones.
    pub fn then(mut self, later: &Self) -> Self {
        self.0.extend(&later.0);
        self
    }

    /// As a person types them.
    pub fn typed(&self, scheme: &Scheme) -> Vec<String> {
        self.0
            .iter()
            .map(|(&place, finding)| format!("{}={finding}", scheme.kinds()[place].id))
            .collect()
    }

    pub fn contains(&self, place: usize) -> bool {
        self.0.contains_key(&place)
    }

    /// The findings after these edits. A finding in question reopens a wider one that the
    /// classifier had ruled out, or the report would deny what it asserts.
    pub fn applied_to(&self, scheme: &Scheme, findings: &Findings) -> Findings {
        let overwrite = |findings: &mut Findings| {
            self.0.iter().for_each(|(&place, &finding)| findings[place] = finding);
        };
        let mut edited = findings.clone();
        overwrite(&mut edited);
        edited.reopen_wider(scheme);
        // A wider finding that the person set stays as set.
        overwrite(&mut edited);
        edited
    }
}

fn parse_one(scheme: &Scheme, text: &str) -> Result<(usize, Finding), String> {
    if text.chars().count() > MAX_TYPED_CHARS {
        return Err(format!("longer than {MAX_TYPED_CHARS} characters"));
    }
    let (id, value) = text.split_once('=').unwrap_or((text, ""));
    let id = canonical(id);
    let place = scheme.place_of(&id).ok_or_else(|| {
        let ids: Vec<_> = scheme.kinds().iter().map(|kind| kind.id.as_str()).collect();
        let named = scheme.kinds().iter().find(|kind| kind.name.split(' ').any(|word| word == id));
        format!("unknown finding; {}", suggestion(named.map_or(&id, |kind| &kind.id), &ids))
    })?;

    let mut words = value.split(':').map(canonical);
    let state = words.next().filter(|word| !word.is_empty());
    let state = state.ok_or_else(|| format!("no state; write, for example, {id}=present"))?;
    let state = State::from_word(&state).ok_or_else(|| {
        let states: Vec<_> = State::ALL.iter().map(|state| state.word()).collect();
        format!("unknown state; {}", suggestion(&state, &states))
    })?;

    let mut finding = Finding::from(state);
    for word in words {
        add_modifier(&mut finding, &scheme.kinds()[place], &word)?;
    }
    Ok((place, finding))
}

fn add_modifier(finding: &mut Finding, kind: &FindingKind, word: &str) -> Result<(), String> {
    let displaced = if let Some(side) = Side::from_word(word) {
        if !kind.sided {
            return Err(format!("{} has no side", kind.id));
        }
        finding.side.replace(side).map(Side::word)
    } else if let Some(severity) = Severity::from_word(word) {
        if !kind.graded {
            return Err(format!("{} has no severity", kind.id));
        }
        finding.severity.replace(severity).map(Severity::word)
    } else {
        let sides = Side::ALL.iter().map(|side| side.word());
        let modifiers: Vec<_> =
            sides.chain(Severity::ALL.iter().map(|severity| severity.word())).collect();
        return Err(format!("unknown modifier; {}", suggestion(word, &modifiers)));
    };
    match displaced {
        Some(other) if other != word => Err(format!("{other} contradicts {word}")),
        _ if !finding.state.is_raised() => {
            Err(format!("{word} contradicts {}: a modifier needs its finding", finding.state))
        }
        _ => Ok(()),
    }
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
    fn two_states_for_one_finding_are_named_as_a_pair() {
        let error = parse(&["edema=present", "edema=absent"]).unwrap_err();
        assert_eq!(error.to_string(), "edema=present contradicts edema=absent");
        assert_eq!(parse(&["edema=present", "edema=present"]), parse(&["edema=present"]));
    }

    #[test]
    fn raising_a_finding_reopens_the_wider_one_unless_a_person_set_that_too() {
        let scheme = Scheme::standard();
        let opacity = scheme.place_of("lung_opacity").unwrap();
        let mut found = Findings::omitted(&scheme);
        found[opacity] = State::Absent.into();
        let after =
            |typed: &[&str]| parse(typed).unwrap().applied_to(&scheme, &found)[opacity].state;
        assert_eq!(after(&["consolidation=present"]), State::Undecided);
        assert_eq!(after(&["consolidation=undecided"]), State::Undecided);
        assert_eq!(after(&["consolidation=absent"]), State::Absent);
        assert_eq!(after(&["consolidation=present", "lung_opacity=absent"]), State::Absent);
    }
}
