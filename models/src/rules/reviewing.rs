//! The rules that join the model's proposal and a person's edits.

use std::collections::BTreeSet;

use super::{Because, Pass, RULEBOOK};
use crate::anatomy::{Flaw, RatioLines};
use crate::draft::{Proposal, Ratio};
use crate::findings::{
    Edits, Finding, FindingId, FindingKind, Findings, Modifier, Occurrence, Orientation, Placement,
    Placements, Rest, RuleName, Scheme, Side, State,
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
    /// For each misplaced tube that only follows from a device's position, how bad that is.
    pub implied: Vec<Placement>,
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
            implied: Vec::new(),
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

    /// Denied by the model or by "the rest is normal", and not by a person.
    fn is_denied_unseen(&self, id: FindingId) -> bool {
        self.findings.state(id) == State::Absent && !self.is_set(id)
    }

    fn uncover(&mut self, id: FindingId, state: State) {
        self.covered.remove(&id);
        self.findings.set(id, state);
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
    let scheme = study.scheme;
    for mut edit in study.edits.iter().filter(|edit| scheme.kind(&edit.id).is_some()) {
        // Set under another model, it keeps those of its details that this one knows.
        let known = edit.finding.occurrences().iter().map(|it| scheme.pruned(edit.id, it.clone()));
        edit.finding = Finding::of(known.collect());
        // The model's reasons no longer count, even where the person agrees with it.
        let agrees = study.findings[edit.id] == edit.finding;
        let named = agrees.then(|| RuleName::of("set_by_a_person"));
        study.because.insert(edit.id, named.into_iter().collect());
        study.findings.set(edit.id, edit.finding);
    }
}

/// The person's own misplaced tubes come first, and gain the details of the device that they are.
pub(super) fn misplaced(study: &mut Reviewing) {
    let scheme = study.scheme;
    let Some(&Placements { of, gives, .. }) = scheme.placements() else { return };
    let mut own = study.findings[gives].occurrences().to_vec();
    own.retain(|it| it.state.is_in_question() || it.is_resolved());
    let mut implied = Vec::new();
    for device in study.findings[of].occurrences() {
        let Some(tube) = scheme.as_misplaced(of, device) else { continue };
        let is_it =
            |it: &&mut Occurrence| it.state.is_raised() && scheme.may_be_one_device(device, it);
        match own.iter_mut().find(is_it) {
            Some(same) => {
                let words = [&same.modifiers[..], &tube.modifiers].concat();
                *same = scheme.with_words(gives, same, &words);
            }
            None => {
                implied.push(tube);
                study.implied.extend(scheme.placement(of, device));
            }
        }
    }
    if !own.is_empty() || !implied.is_empty() {
        study.findings.set(gives, Finding::of([own, implied].concat()));
    }
}

/// It is no longer ruled out, but the person's own finding is no cause to ask them.
pub(super) fn kind_was_raised(study: &mut Reviewing) {
    for (part, wider) in study.scheme.parts() {
        if study.is_denied_unseen(wider) && study.findings.state(part).is_in_question() {
            study.findings.set(wider, State::Omitted);
        }
    }
}

pub(super) fn rest_normal(study: &mut Reviewing) {
    for kind in study.scheme.kinds() {
        let is_covered = match (study.edits.rest, study.findings.state(kind.id)) {
            (Rest::Unreviewed, _)
            | (_, State::Present | State::Uncertain | State::Absent | State::Obscured) => false,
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

/// The text is then offered as a code, and no sentence calls its organ normal meanwhile.
pub(super) fn raised_in_text(study: &mut Reviewing) {
    let (scheme, edits) = (study.scheme, study.edits);
    for kind in edits.text.raises.iter().filter_map(|id| scheme.kind(id)) {
        // The model's denial of a pertinent finding is in the report, so the text contradicts it.
        let is_unsaid = edits.rest != Rest::Unreviewed && !kind.pertinent;
        if study.covered.contains(&kind.id) || is_unsaid && study.is_denied_unseen(kind.id) {
            study.uncover(kind.id, State::Omitted);
        }
    }
}

/// Only a person's report says that something is obscured. A draft says nothing of it.
pub(super) fn hidden(study: &mut Reviewing) {
    let (scheme, is_reviewed) = (study.scheme, study.edits.rest != Rest::Unreviewed);
    for kind in scheme.kinds() {
        let is_hidden =
            scheme.cases(&study.findings, &kind.hidden_by).any(|it| it.state == State::Present);
        if is_hidden && study.is_denied_unseen(kind.id) {
            study.uncover(kind.id, if is_reviewed { State::Obscured } else { State::Omitted });
        }
    }
    for (part, wider) in scheme.parts() {
        if study.findings.state(wider) == State::Obscured && study.is_denied_unseen(part) {
            study.uncover(part, State::Omitted);
        }
    }
}

pub(super) fn open_beside(study: &mut Reviewing) {
    let scheme = study.scheme;
    for kind in scheme.kinds() {
        if study.is_denied_unseen(kind.id) && scheme.has_case(&study.findings, &kind.open_beside) {
            study.uncover(kind.id, State::Omitted);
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
    let is_obscured =
        |it: &FindingKind| it.raises_ratio && study.findings.state(it.id) == State::Obscured;
    let kinds = study.scheme.kinds();
    let obscured = kinds.iter().any(is_obscured).then(|| "the heart is obscured".to_owned());
    if let Some(cause) = kinds.iter().find(hides).map(|kind| kind.name.clone()).or(obscured) {
        study.withhold_ratio(cause);
    }
}

/// "The rest is normal" would drop the ratio unseen. A signer who has stated or dropped it has seen it.
pub(super) fn ratio_asks(study: &mut Reviewing) {
    let is_large = study.ratio.is_some_and(|ratio| ratio.lines.is_clearly_enlarged());
    let is_unseen = study.edits.image.states_ratio.is_none() && study.ratio_withheld.is_none();
    for kind in study.scheme.kinds().iter().filter(|kind| kind.raises_ratio) {
        if study.edits.rest == Rest::Normal
            && is_large
            && is_unseen
            && study.is_denied_unseen(kind.id)
        {
            study.uncover(kind.id, State::Undecided);
        }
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
