//! What a report says of where tubes and lines are.

use super::impression::Told;
use crate::findings::{FindingId, Findings, Occurrence, Placement, State};
use crate::text::Language;

impl Language {
    /// Whether a misplaced tube says no more than a device's own sentence, and so needs none.
    pub(super) fn is_told_as_device(
        &self,
        findings: &Findings,
        id: FindingId,
        tube: &Occurrence,
    ) -> bool {
        self.scheme.placements().filter(|it| it.gives == id).is_some_and(|it| {
            let mut devices = findings[it.of].occurrences().iter();
            devices.any(|device| self.scheme.as_misplaced(it.of, device).as_ref() == Some(tube))
        })
    }

    /// The converse: whether a device's sentence has to speak for a misplaced tube too.
    pub(super) fn has_misplaced_twin(
        &self,
        findings: &Findings,
        id: FindingId,
        device: &Occurrence,
    ) -> bool {
        let twin = self.scheme.placements().zip(self.scheme.as_misplaced(id, device));
        twin.is_some_and(|(it, tube)| findings[it.gives].occurrences().contains(&tube))
    }

    /// Takes the devices out of `told` that are listed as misplaced, and those that are well placed.
    /// The latter make one item.
    pub(super) fn well_placed(&self, findings: &Findings, told: &mut Vec<Told>) -> Option<String> {
        let scheme = &self.scheme;
        let tubes = findings[scheme.placements()?.gives].occurrences();
        let is_doubted = |device: &Occurrence| {
            tubes.iter().any(|it| it.state.is_in_question() && scheme.may_be_one_device(device, it))
        };
        told.retain(|&(id, it)| !(scheme.as_misplaced(id, it).is_some() && is_doubted(it)));
        let is_well = |&mut (id, it): &mut Told| {
            scheme.placement(id, it) == Some(Placement::Accepted)
                && it.state == State::Present
                && self.without_advice(id, it) == *it
                && !is_doubted(it)
        };
        let (words, well) =
            (&self.impression.well_placed, Vec::from_iter(told.extract_if(.., is_well)));
        let (opening, slot) = match well.len() {
            0 => return None,
            1 => (&words.one, "placed_alone"),
            _ => (&words.several, "placed"),
        };
        let list = self.listed(well.iter().map(|&(id, it)| self.first_words(slot, id, it)));
        Some(self.prose(&[[vec![opening.clone()], list].concat()]))
    }
}
