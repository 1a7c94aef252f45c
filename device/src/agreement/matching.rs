//! Which report is which study's.

use std::collections::{BTreeSet, HashMap};

use crate::store::cases::Case;
use crate::store::reference_reports::Labelled;
use crate::store::worklist::folded;

/// For each case its report, and how many reports have a case's number and are left without one.
pub fn matched(cases: &[Case], reports: Vec<Labelled>) -> (Vec<Option<Labelled>>, usize) {
    // For each number, one study of each patient, so that no report counts twice.
    let mut holders: HashMap<&str, Vec<usize>> = HashMap::new();
    for (at, case) in cases.iter().enumerate().filter(|(_, case)| !case.accession.is_empty()) {
        let patients = holders.entry(&case.accession).or_default();
        match patients.iter_mut().find(|known| is_one_patient(&cases[**known], case)) {
            Some(known) if case.calls.is_some() => *known = at,
            Some(_) => {}
            None => patients.push(at),
        }
    }
    let mut rivals: HashMap<String, usize> = HashMap::new();
    reports.iter().for_each(|report| *rivals.entry(report.accession.clone()).or_default() += 1);

    let (mut matched, mut ambiguous) = (Vec::from_iter(cases.iter().map(|_| None)), 0);
    for report in reports {
        let Some(patients) = holders.get(report.accession.as_str()) else { continue };
        let is_shared = patients.len() > 1 || rivals[&report.accession] > 1;
        let is_its = |at: &&usize| {
            let Case { patient: id, name, .. } = &cases[**at];
            report.patients.iter().any(|given| given == id || is_name(given, name))
                || !is_shared && (report.patients.is_empty() || id.is_empty())
        };
        match patients.iter().find(is_its) {
            Some(&at) => matched[at] = Some(report),
            None => ambiguous += 1,
        }
    }
    (matched, ambiguous)
}

fn is_one_patient(one: &Case, other: &Case) -> bool {
    one.patient == other.patient && (!one.patient.is_empty() || one.name == other.name)
}

/// A table's patients may be names, with their parts in any order.
fn is_name(given: &str, name: &str) -> bool {
    let given = folded(given);
    let [given, name] = [&given, name].map(|it| BTreeSet::from_iter(it.split_whitespace()));
    !name.is_empty() && given == name
}
