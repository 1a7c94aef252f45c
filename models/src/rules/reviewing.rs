//! The rules that join the model's proposal and a person's edits.

use std::collections::BTreeSet;

use super::{Because, Pass, RULEBOOK};
use crate::anatomy::{Flaw, RatioLines};
use crate::draft::{Proposal, Ratio};
use crate::findings::{
    Edits, Finding, FindingId, FindingKind, Findings, Modifier, Occurrence, Orientation, Rest,
    RuleName, Scheme, Side, State,
};

pub(crate) struct Reviewing<'a> {
    scheme: &'a Scheme,
    proposal: &'a Proposal,
    edits: &'a Edits,
    pub findings: Findings,
    pub because: Because,
    /// Absent only because the rest was declared normal.
    pub covered: BTreeSet<FindingId>,
    pub chosen_denials: BTreeSet<FindingId>,
    pub ratio: Option<Ratio>,
    /// Why a rule keeps it out of the report.
    pub ratio_withheld: Option<String>,
}

impl<'a> Reviewing<'a> {
    pub fn of(scheme: &'a Scheme, proposal: &'a Proposal, edits: &'a Edits) -> Self {
        // A signer can move the lines, but not measure an image that allows no ratio.
        let ratio = proposal.ratio.map(|proposed| match edits.image.ratio_lines {
            Some(moved) => {
                Ratio { lines: RatioLines::from(moved.fractions()), edited: true, ..proposed }
            }
            None => proposed,
        });
        let mut study = Self {
            scheme,
            proposal,
            edits,
            findings: proposal.assessment.findings.clone(),
            because: proposal.assessment.because.clone(),
            covered: BTreeSet::new(),
            chosen_denials: BTreeSet::new(),
            ratio,
            ratio_withheld: None,
        };
        for rule in RULEBOOK {
            let Pass::Reviewing(pass) = rule.pass else { continue };
            let before = study.findings.clone();
            pass(&mut study);
            rule.note_changes(scheme, [&before, &study.findings], &mut study.because);
        }
        study
    }

    pub fn states_ratio(&self) -> bool {
        self.edits.image.states_ratio.unwrap_or(self.ratio_withheld.is_none())
    }

    fn is_set(&self, id: FindingId) -> bool {
        self.edits.get(id).is_some()
    }

    fn withhold_ratio(&mut self, cause: String) {
        if self.edits.image.states_ratio.is_none() && self.ratio.is_some() {
            self.ratio_withheld.get_or_insert(cause);
        }
    }
}

impl Edits {
    /// The findings after those edits that fit the scheme, by the rulebook.
    pub fn applied_to(&self, scheme: &Scheme, findings: &Findings) -> Findings {
        let mut proposal = Proposal::default();
        proposal.assessment.findings = findings.clone();
        Reviewing::of(scheme, &proposal, self).findings
    }
}

/// The patient's side, from the one that an image shows. An image that looks mirrored may instead
/// be dextrocardia, so it gives none until a person has said which.
pub fn turned(shown: Side, looks_mirrored: bool, answer: Option<Orientation>) -> Option<Side> {
    match (shown, answer) {
        (Side::Left, Some(Orientation::Mirrored)) => Some(Side::Right),
        (Side::Right, Some(Orientation::Mirrored)) => Some(Side::Left),
        (Side::Left | Side::Right, None) if looks_mirrored => None,
        _ => Some(shown),
    }
}

/// Likewise, of an occurrence.
pub fn turned_whole(
    shown: &Occurrence,
    looks_mirrored: bool,
    answer: Option<Orientation>,
) -> Occurrence {
    let word = |&word: &Modifier| match Side::from_word(&word) {
        Some(side) => turned(side, looks_mirrored, answer).map(Into::into),
        None => Some(word),
    };
    Occurrence { modifiers: shown.modifiers.iter().filter_map(word).collect(), ..shown.clone() }
}

pub(super) fn mirror(study: &mut Reviewing) {
    let looks_mirrored = study.proposal.quality.contains(&Flaw::Mirrored);
    let one = |it: &Occurrence| turned_whole(it, looks_mirrored, study.edits.image.orientation);
    let all = |finding: &Finding| Finding::of(finding.occurrences().iter().map(one).collect());
    study.findings = study.findings.iter().map(|(id, finding)| (id, all(finding))).collect();
}

pub(super) fn set_by_a_person(study: &mut Reviewing) {
    for edit in study.edits.iter().filter(|edit| edit.fits(study.scheme)) {
        // The model's reasons no longer count, even where the person agrees with it.
        let agrees = study.findings[edit.id] == edit.finding;
        let named = agrees.then(|| RuleName::of("set_by_a_person"));
        study.because.insert(edit.id, named.into_iter().collect());
        study.findings.set(edit.id, edit.finding);
    }
}

/// It is no longer ruled out, but the person's own finding is no cause to ask them.
pub(super) fn kind_was_raised(study: &mut Reviewing) {
    for (part, wider) in study.scheme.parts() {
        let is_denied = study.findings.state(wider) == State::Absent && !study.is_set(wider);
        if is_denied && study.findings.state(part).is_in_question() {
            study.findings.set(wider, State::Omitted);
        }
    }
}

pub(super) fn rest_normal(study: &mut Reviewing) {
    for kind in study.scheme.kinds() {
        let is_covered = match (study.edits.rest, study.findings.state(kind.id)) {
            (Rest::Unreviewed, _) | (_, State::Present | State::Uncertain | State::Absent) => false,
            (Rest::PreviewedNormal, State::Undecided) => true,
            (Rest::Normal, State::Undecided) => !study.is_set(kind.id) && !kind.urgent,
            (_, State::Omitted | State::NotAssessed) => !study.is_set(kind.id),
        };
        if is_covered {
            study.findings.set(kind.id, State::Absent);
            study.covered.insert(kind.id);
        }
    }
}

/// Once the rest is normal, a no to the model's suspicion needs no sentence of its own.
pub(super) fn chosen_denial(study: &mut Reviewing) {
    for edit in study.edits.iter().filter(|edit| edit.finding.state() == State::Absent) {
        let was_suspected = study.proposal.assessment.findings.state(edit.id).is_in_question();
        if study.edits.rest == Rest::Unreviewed || !was_suspected {
            study.chosen_denials.insert(edit.id);
            study.because.entry(edit.id).or_default().push(RuleName::of("chosen_denial"));
        }
    }
}

/// The heart's outline would take it in, and give too high a ratio.
pub(super) fn heart_border_hidden(study: &mut Reviewing) {
    let hides = |it: &&FindingKind| it.hides_heart && study.findings.state(it.id) == State::Present;
    if let Some(kind) = study.scheme.kinds().iter().find(hides) {
        study.withhold_ratio(kind.name.clone());
    }
}

pub(super) fn ratio_disagrees(study: &mut Reviewing) {
    let Some(ratio) = &mut study.ratio else { return };
    let state = |kind: &FindingKind| study.findings.state(kind.id);
    let against = study.scheme.kinds().iter().find(|it| ratio.lines.contradicts(it, state(it)));
    ratio.disagrees = against.is_some();
    if let Some(cause) = against.map(|kind| format!("{} is {}", kind.name, state(kind))) {
        study.withhold_ratio(cause);
    }
}
