//! A finding in a certain form, such as a large effusion, which a rule or a sentence depends on.

use super::{Case, FindingId, Findings, Occurrence, Scheme};

impl Scheme {
    /// The raised occurrences that are one of the cases.
    pub fn cases<'a>(
        &'a self,
        findings: &'a Findings,
        cases: &'a [Case],
    ) -> impl Iterator<Item = &'a Occurrence> {
        cases.iter().flat_map(move |Case(case)| {
            let mut words = case.split(' ');
            let id = words.next().and_then(FindingId::new);
            let all = id.into_iter().flat_map(|id| findings[id].occurrences());
            all.filter(move |one| {
                let fits = |id| words.clone().all(|word| self.bears_out(id, one, word));
                one.state.is_raised() && id.is_some_and(fits)
            })
        })
    }

    pub fn has_case(&self, findings: &Findings, cases: &[Case]) -> bool {
        self.cases(findings, cases).next().is_some()
    }

    fn bears_out(&self, id: FindingId, occurrence: &Occurrence, word: &str) -> bool {
        if let Some(lacking) = word.strip_prefix('!') {
            return !self.bears_out(id, occurrence, lacking);
        }
        let own = self.completed(id, occurrence);
        own.has(word)
            || self.groups_of(id).any(|it| it.name == word && it.among(&own.modifiers).is_some())
    }
}
