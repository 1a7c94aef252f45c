//! What a person decides about a study's findings.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::notation::{canonical, read, split_list};
use super::{Finding, FindingId, ImageEdits, Scheme};

const MAX_ECHOED_CHARS: usize = 120;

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
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Edits {
    findings: BTreeMap<FindingId, Finding>,
    pub rest: Rest,
    pub image: ImageEdits,
    pub text: OwnText,
}

/// What a person's own text, beside their findings, comes to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OwnText {
    pub raises: BTreeSet<FindingId>,
    /// It says, or may say, that something is wrong.
    pub has_remarks: bool,
}

/// What is said of the findings that nobody has raised or set.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS,
)]
#[serde(rename_all = "snake_case")]
pub enum Rest {
    /// They stay as the model left them.
    #[default]
    Unreviewed,
    /// A signer declares them normal. That answers no urgent question.
    Normal,
    /// What the text would be if a signer also answered every question with no. It is never stored.
    PreviewedNormal,
}

fn mistyped(text: &str, cause: String) -> EditError {
    EditError::Mistyped { typed: text.chars().take(MAX_ECHOED_CHARS).collect(), cause }
}

impl Edit {
    pub fn parse(scheme: &Scheme, text: &str) -> Result<Self, EditError> {
        Self::read(Some(scheme), text)
    }

    fn read(scheme: Option<&Scheme>, text: &str) -> Result<Self, EditError> {
        let (id, finding) = read(scheme, text).map_err(|cause| mistyped(text, cause))?;
        Ok(Self { id, finding })
    }

    /// Whether the scheme has its finding, and allows its modifiers.
    pub fn fits(&self, scheme: &Scheme) -> bool {
        let mut occurrences = self.finding.occurrences().iter();
        scheme.kind(&self.id).is_some()
            && occurrences.all(|occurrence| scheme.conflict(self.id, occurrence).is_none())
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
        Self::read(None, &text)
    }
}

impl Edits {
    /// How a signer types that the rest is normal.
    pub const REST_IS_NORMAL: &str = "rest=normal";

    pub fn parse<'a>(
        scheme: &Scheme,
        typed: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self, EditError> {
        Self::read(Some(scheme), typed)
    }

    /// Findings on one line, with spaces, commas or semicolons between them.
    pub fn parse_list(scheme: &Scheme, line: &str) -> Result<Self, EditError> {
        Self::parse(scheme, split_list(line).iter().map(String::as_str))
    }

    pub fn insert(&mut self, edit: Edit) {
        self.findings.insert(edit.id, edit.finding);
    }

    pub fn get(&self, id: FindingId) -> Option<&Finding> {
        self.findings.get(&id)
    }

    pub fn iter(&self) -> impl Iterator<Item = Edit> + '_ {
        self.findings.iter().map(|(&id, finding)| Edit { id, finding: finding.clone() })
    }

    fn read<'a>(
        scheme: Option<&Scheme>,
        typed: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self, EditError> {
        let mut edits = Self::default();
        for text in typed {
            if text.split('=').map(canonical).eq(Self::REST_IS_NORMAL.split('=')) {
                edits.rest = Rest::Normal;
                continue;
            }
            if edits.image.read(text).map_err(|cause| mistyped(text, cause.to_owned()))? {
                continue;
            }
            let edit = Edit::read(scheme, text)?;
            if let Some(earlier) = edits.get(edit.id).filter(|&other| *other != edit.finding) {
                let first = format!("{}={earlier}", edit.id);
                return Err(EditError::Contradiction { first, second: edit.to_string() });
            }
            edits.insert(edit);
        }
        Ok(edits)
    }
}

impl FromIterator<Edit> for Edits {
    fn from_iter<I: IntoIterator<Item = Edit>>(edits: I) -> Self {
        let findings = edits.into_iter().map(|edit| (edit.id, edit.finding)).collect();
        Self { findings, ..Self::default() }
    }
}

impl TryFrom<Vec<String>> for Edits {
    type Error = EditError;

    fn try_from(typed: Vec<String>) -> Result<Self, EditError> {
        Self::read(None, typed.iter().map(String::as_str))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::findings::{Findings, State};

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
            ("ptx=present", "did you mean pneumothorax?"),
            ("pneumonia=present:left:middle_lobe", "left contradicts middle_lobe"),
            ("edema=present:resolved", "write edema=absent:resolved"),
            ("edema=absent:resolved:mild", "mild contradicts absent"),
            ("edema=present+absent", "absent cannot be joined with present"),
            ("lung_lesion=present:17", "with its unit"),
            ("lung_lesion=present:900mm", "from 1mm to 500mm"),
            ("support_devices=present:30mm", "30mm needs above_carina"),
            ("fracture=present:rib:rib_7:to_rib_5", "to_rib_5 needs rib_1 or"),
            ("pneumonia=present:in_6_weeks", "in_6_weeks needs recommend_follow_up or"),
            ("ards=present:suspicious_for", "write ards=uncertain:suspicious_for"),
            ("edema=present:{Open", "one pair of braces"),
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
        let stored = serde_json::json!(Vec::from_iter(edits.iter()));
        assert_eq!(stored, serde_json::json!(["edema=absent", typed]));
        assert_eq!(serde_json::from_value::<Edits>(stored).unwrap(), edits);
        let beside_a_question = Edit::try_from("edema=undecided+present:left".to_owned());
        assert_eq!(beside_a_question.unwrap().finding.occurrences().len(), 2);
    }

    #[test]
    fn a_size_may_be_typed_in_either_unit() {
        let scheme = Scheme::standard();
        for typed in ["17mm:left", "17 mm:left", "left:1.7cm", "left:1.7 CM", "left:17.2-mm"] {
            let edits = Edits::parse_list(&scheme, &format!("lung_lesion=present:{typed}"));
            assert_eq!(
                edits.unwrap().iter().next().unwrap().to_string(),
                "lung_lesion=present:left:17mm"
            );
        }
    }

    #[test]
    fn the_rest_being_normal_answers_no_urgent_question_and_overrules_no_person() {
        let scheme = Scheme::standard();
        let ids = ["pneumothorax", "atelectasis", "fracture", "scarring", "cardiomegaly", "edema"];
        let proposed = "pneumothorax=undecided atelectasis=undecided fracture=not_assessed \
                        cardiomegaly=present";
        let proposed = Edits::parse_list(&scheme, proposed).unwrap();
        let proposed = proposed.applied_to(&scheme, &Findings::default());
        let signed = parse(&["Rest = Normal", "edema=omitted"]).unwrap();
        let states = |edits: &Edits| {
            let after = edits.applied_to(&scheme, &proposed);
            ids.map(|id| after.state(FindingId::of(id)).word()).join(" ")
        };
        assert_eq!(states(&signed), "undecided absent absent absent present omitted");
        let preview = Edits { rest: Rest::PreviewedNormal, ..signed.clone() };
        assert_eq!(states(&preview), "absent absent absent absent present omitted");
    }

    #[test]
    fn what_is_said_of_the_image_is_typed_with_the_findings() {
        let typed = ["image=mirrored", "ratio=0.3:0.7125:0.6:0.1:0.9:0.7"];
        let lines = parse(&typed).unwrap().image.ratio_lines.unwrap();
        assert_eq!(lines.fractions(), [0.3, 0.7125, 0.6, 0.1, 0.9, 0.7]);
        for wrong in ["image=flipped", "ratio=0.1:0.9:0.6:0.3:0.7:0.7", "ratio=0.3:0.7:2:0:1:0"] {
            assert!(parse(&[wrong]).unwrap_err().to_string().contains("write"), "{wrong}");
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
        let opacity = FindingId::of("lung_opacity");
        let found = Findings::from_iter([(opacity, State::Absent)]);
        let after =
            |typed: &[&str]| parse(typed).unwrap().applied_to(&scheme, &found).state(opacity);
        assert_eq!(after(&["consolidation=present"]), State::Omitted);
        assert_eq!(after(&["consolidation=undecided"]), State::Omitted);
        assert_eq!(after(&["consolidation=absent"]), State::Absent);
        assert_eq!(after(&["consolidation=present", "lung_opacity=absent"]), State::Absent);
    }
}
