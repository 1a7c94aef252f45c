//! From what the model proposes and a person's edits to a draft.

use super::{Model, ModelError};
use crate::anatomy::{Flaw, RatioLines, Span};
use crate::draft::{Draft, Entry, Ratio};
use crate::findings::{
    Edits, Finding, FindingId, FindingKind, Findings, Modifier, Occurrence, Orientation, RatioEdit,
    Rest, Scheme, Side, State,
};
use crate::reading::{Assessment, StudyScores};
use crate::text::Brief;

/// All that the model makes of a study's images.
pub(super) struct Proposal {
    pub assessment: Assessment,
    pub quality: Vec<Flaw>,
    pub ratio: Option<Ratio>,
}

impl Proposal {
    pub fn of(assessment: Assessment, scores: &StudyScores) -> Self {
        let ratio = scores.ratio().map(|(image, lines)| Ratio { image, lines, edited: false });
        Self { assessment, quality: scores.quality(), ratio }
    }

    /// The model's sides are as the image shows them. One that looks mirrored may instead be
    /// dextrocardia, so it gets no side until a person has said which.
    fn findings(&self, orientation: Option<Orientation>) -> Findings {
        let side = |word: Modifier| match (Side::from_word(&word), orientation) {
            (Some(Side::Left), Some(Orientation::Mirrored)) => Some(Side::Right.into()),
            (Some(Side::Right), Some(Orientation::Mirrored)) => Some(Side::Left.into()),
            (Some(Side::Left | Side::Right), None) if self.quality.contains(&Flaw::Mirrored) => {
                None
            }
            _ => Some(word),
        };
        let turned = |finding: &Finding| {
            let occurrences = finding.occurrences().iter();
            let turned = |it: &Occurrence| {
                Occurrence::new(it.state, it.modifiers.iter().copied().filter_map(side))
            };
            Finding::of(occurrences.map(turned).collect())
        };
        self.assessment.findings.iter().map(|(id, finding)| (id, turned(finding))).collect()
    }

    /// A signer can move, drop or restore the lines, but not measure an image that allows no ratio.
    fn ratio(
        &self,
        scheme: &Scheme,
        findings: &Findings,
        edit: Option<RatioEdit>,
    ) -> Option<Ratio> {
        let proposed = self.ratio?;
        let rules_it_out = |kind: &FindingKind| {
            let state = findings.state(kind.id);
            kind.hides_heart && state == State::Present || proposed.lines.contradicts(kind, state)
        };
        let Some(edit) = edit else {
            return self.ratio.filter(|_| !scheme.kinds().iter().any(rules_it_out));
        };
        let at = edit.fractions()?;
        let [heart, thorax] = [0, 3].map(|i| Span { left: at[i], right: at[i + 1], y: at[i + 2] });
        Some(Ratio { lines: RatioLines { heart, thorax }, edited: true, ..proposed })
    }
}

impl Model {
    pub(super) fn word(
        &self,
        proposal: Option<&Proposal>,
        edits: &Edits,
    ) -> Result<Draft, ModelError> {
        let (scheme, orientation) = (self.scheme(), edits.image.orientation);
        let assessment = proposal.map(|proposal| &proposal.assessment);
        let proposed = proposal.map(|it| it.findings(orientation)).unwrap_or_default();
        let findings = edits.applied_to(scheme, &proposed);
        let uncovered = Edits::from_iter(edits.iter()).applied_to(scheme, &proposed);
        let quality = proposal.map(|proposal| proposal.quality.clone()).unwrap_or_default();
        let mut limits = quality.clone();
        limits.retain(|&flaw| flaw != Flaw::Mirrored || orientation.is_none());

        let is_normal = edits.rest != Rest::Unreviewed;
        // Once the rest is normal, a no to the model's suspicion needs no sentence of its own.
        let is_chosen = |&id: &FindingId| {
            edits.get(id).is_some_and(|set| set.state() == State::Absent)
                && !(is_normal && proposed.state(id).is_in_question())
        };
        let is_unreviewed =
            |&id: &FindingId| proposal.is_some() && !is_normal && edits.get(id).is_none();
        let brief = Brief {
            findings: &findings,
            chosen_denials: scheme.ids().filter(is_chosen).collect(),
            rest_is_normal: is_normal,
            unreviewed: scheme.ids().filter(is_unreviewed).collect(),
            limits: &limits,
            normal_report: self.normal_report.as_ref(),
        };
        let report = self.writer()?.report(&brief).map_err(ModelError::inference)?;

        let decisions = &self.manifest().decisions;
        let has_raised_kind = |id| {
            scheme.parts().any(|(part, wider)| wider == id && findings.state(part).is_raised())
        };
        let entries = scheme.kinds().iter().map(|kind| {
            let (id, finding) = (kind.id, &findings[kind.id]);
            let observation = decisions.observation_of(id);
            let is_validated =
                observation.is_some_and(|it| decisions.rules[it.row()].is_validated());
            let probability = assessment.and_then(|found| found.probabilities.get(&id).copied());
            Entry {
                id,
                name: kind.name.clone(),
                urgent: kind.urgent,
                incidental: finding.leading().all(|one| scheme.is_incidental(id, one)),
                shown_by: assessment.and_then(|found| found.shown_by.get(&id).copied()),
                probability: probability.filter(|_| is_validated),
                observation,
                proposed: assessment.map_or(&proposed, |found| &found.findings)[id].clone(),
                finding: finding.clone(),
                modifiers: scheme.summary(id, finding),
                edited: edits.get(id) == Some(finding),
                covered: *finding != uncovered[id],
                // "Otherwise clear" does not deny an opacity beside one of its kinds.
                unworded: finding.state() == State::Absent
                    && (!report.worded.contains(&id) || has_raised_kind(id)),
            }
        });
        Ok(Draft {
            abnormal_probability: assessment.and_then(|found| found.abnormal_probability),
            likely_normal: assessment.is_some_and(|found| found.likely_normal),
            findings: entries.collect(),
            report: report.findings_text,
            impression: report.impression,
            repaired: report.repaired,
            checked: true,
            suggestions: Vec::new(),
            rest: edits.rest,
            quality,
            orientation,
            ratio: proposal
                .and_then(|proposal| proposal.ratio(scheme, &findings, edits.image.ratio)),
            proposed_ratio: proposal.and_then(|proposal| proposal.ratio),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn default_model() -> Model {
        Model::open(concat!(env!("CARGO_MANIFEST_DIR"), "/default.bundle")).unwrap()
    }

    #[test]
    fn an_image_that_looks_mirrored_gets_its_sides_from_the_signer() {
        let (scheme, id) = (Scheme::standard(), FindingId::of("pleural_effusion"));
        let shown = Edits::parse(&scheme, ["pleural_effusion=present:left:mild"]).unwrap();
        let findings = shown.applied_to(&scheme, &Findings::default());
        let told = |quality: &[Flaw], orientation| {
            let assessment = Assessment { findings: findings.clone(), ..Assessment::default() };
            let proposal = Proposal { assessment, quality: quality.to_vec(), ratio: None };
            proposal.findings(orientation)[id].to_string()
        };
        assert_eq!(told(&[], None), "present:left:mild");
        assert_eq!(told(&[Flaw::Mirrored], None), "present:mild");
        assert_eq!(told(&[Flaw::Mirrored], Some(Orientation::AsShown)), "present:left:mild");
        assert_eq!(told(&[Flaw::Mirrored], Some(Orientation::Mirrored)), "present:right:mild");
    }

    #[test]
    fn no_ratio_is_given_beside_an_effusion_or_against_the_report_unless_the_signer_sets_one() {
        let model = default_model();
        let span = |left, right| Span { left, right, y: 0.5 };
        let lines = RatioLines { heart: span(0.3, 0.75), thorax: span(0.1, 0.9) };
        let has_ratio = |proposed: State, edits: &[&str]| {
            let findings = [(FindingId::of("pleural_effusion"), proposed)].into_iter().collect();
            let proposal = Proposal {
                assessment: Assessment { findings, ..Default::default() },
                quality: Vec::new(),
                ratio: Some(Ratio { image: 0, lines, edited: false }),
            };
            let edits = Edits::parse(model.scheme(), edits.iter().copied()).unwrap();
            model.word(Some(&proposal), &edits).unwrap().ratio.is_some()
        };
        assert!(has_ratio(State::Undecided, &["cardiomegaly=present"]));
        assert!(!has_ratio(State::Undecided, &["cardiomegaly=absent"]));
        assert!(!has_ratio(State::Absent, &[Edits::REST_IS_NORMAL]));
        assert!(!has_ratio(State::Present, &[]));
        assert!(!has_ratio(State::Undecided, &["pleural_effusion=present"]));
        assert!(has_ratio(State::Present, &["pleural_effusion=absent"]));
        assert!(has_ratio(State::Present, &["ratio=0.3:0.7:0.6:0.1:0.9:0.6"]));
    }

    #[test]
    fn lungs_that_are_otherwise_clear_deny_no_opacity() {
        let model = default_model();
        let denies = |finding| {
            let edits = Edits::parse(model.scheme(), [finding, Edits::REST_IS_NORMAL]).unwrap();
            !model.describe(&edits).unwrap().entry("lung_opacity").unwrap().unworded
        };
        assert_eq!(["cardiomegaly=present", "lung_lesion=present"].map(denies), [true, false]);
    }

    #[test]
    fn the_ratio_can_be_moved_or_dropped_but_not_made_up() {
        let span = |left, right| Span { left, right, y: 0.5 };
        let lines = RatioLines { heart: span(0.3, 0.7), thorax: span(0.1, 0.9) };
        let measured = Some(Ratio { image: 0, lines, edited: false });
        let value = |ratio, edit| {
            let proposal = Proposal { assessment: Assessment::default(), quality: vec![], ratio };
            proposal
                .ratio(&Scheme::standard(), &Findings::default(), edit)
                .map(|ratio| ratio.lines.ratio())
        };
        let moved = RatioEdit::moved([0.3, 0.9, 0.5, 0.0, 1.0, 0.6]);
        assert_eq!(
            [None, moved, Some(RatioEdit::Dropped)].map(|it| value(measured, it)),
            [Some(0.5), Some(0.6), None]
        );
        assert_eq!(value(None, moved), None);
    }
}
