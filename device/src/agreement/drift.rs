//! X-ray units whose share of refusals or alarms has moved sharply. It takes no reports.

use std::collections::BTreeMap;

use plainfilm_models::findings::{FindingId, State};
use plainfilm_models::statistics::{higher_share_p, share_at_least};
use serde::Serialize;
use ts_rs::TS;

use super::Ledger;
use crate::config::CRITICAL_FINDINGS;
use crate::store::cases::Case;

/// A unit's latest so many studies are looked at: few for a gross change, and more for a lesser one.
const WINDOWS: [usize; 3] = [200, 50, 20];
const MIN_STUDIES: usize = 10;
const MAX_BASELINE: usize = 1000;
/// A unit that has sent none of the box's latest so many studies is out of use.
const IN_USE: usize = 5000;
/// A change is sharp if a share has doubled or halved, by at least this much, and hardly by chance.
const MIN_CHANGE: f64 = 0.15;
const MAX_CHANCE: f64 = 0.0005;
/// No ward has a critical finding in a larger share of its films.
const MAX_CRITICAL_SHARE: f64 = 0.15;

#[derive(Clone, Serialize, TS)]
pub struct Drift {
    pub unit: String,
    /// `None` for refusals.
    pub finding: Option<FindingId>,
    /// How many, of how many of its latest studies.
    pub recent: [usize; 2],
    /// A sentence without its full stop, and without patient data.
    pub words: String,
}

#[derive(Clone, Copy)]
enum Signal {
    Refused,
    Asserted(FindingId),
    AssertedOrAsked(FindingId),
}

/// Newest first.
type Outcomes = Vec<bool>;

impl Signal {
    /// `None` if the study says nothing about it.
    fn of(self, case: &Case) -> Option<bool> {
        match self {
            Self::Refused => Some(case.calls.is_none()),
            Self::Asserted(id) => Some(case.calls.as_ref()?.get(id).state == State::Present),
            Self::AssertedOrAsked(id) => Some(case.calls.as_ref()?.get(id).state.is_in_question()),
        }
    }

    fn finding(self) -> Option<FindingId> {
        match self {
            Self::Refused => None,
            Self::Asserted(id) | Self::AssertedOrAsked(id) => Some(id),
        }
    }

    fn ceiling(self) -> Option<f64> {
        matches!(self, Self::Asserted(id) if CRITICAL_FINDINGS.contains(&id.as_str()))
            .then_some(MAX_CRITICAL_SHARE)
    }
}

fn count(outcomes: &[bool]) -> [usize; 2] {
    [outcomes.iter().filter(|&&it| it).count(), outcomes.len()]
}

fn is_sharply_higher(high: [usize; 2], low: [usize; 2]) -> bool {
    let [more, less] = [high, low].map(|[k, n]| k as f64 / n as f64);
    more >= (2.0 * less).max(less + MIN_CHANGE) && higher_share_p(high, low) < MAX_CHANCE
}

/// The unit's recent count, and what it is held against, in words. A unit without a past is held
/// against the others.
fn departure(own: &[bool], others: &[bool], ceiling: Option<f64>) -> Option<([usize; 2], String)> {
    WINDOWS.into_iter().find_map(|window| {
        let (recent, earlier) = own.split_at(window.min(own.len()));
        let (recent, earlier) = (count(recent), count(&earlier[..earlier.len().min(MAX_BASELINE)]));
        let (others, has_past) = (count(others), earlier[1] >= MIN_STUDIES);
        let against = if recent[1] < MIN_STUDIES {
            return None;
        } else if has_past
            && (is_sharply_higher(recent, earlier) || is_sharply_higher(earlier, recent))
        {
            format!("against {} of the {} before", earlier[0], earlier[1])
        } else if !has_past && others[1] >= MIN_STUDIES && is_sharply_higher(recent, others) {
            format!("against {} of {} from other units", others[0], others[1])
        } else if ceiling.is_some_and(|most| share_at_least(recent[0], recent[1]) > most) {
            "which is more than any ward has".to_owned()
        } else {
            return None;
        };
        Some((recent, against))
    })
}

impl Ledger<'_> {
    pub fn drift(&self) -> Vec<Drift> {
        let mut units: BTreeMap<&str, Vec<&Case>> = BTreeMap::new();
        for (age, case) in self.studies.iter().rev().map(|study| &study.case).enumerate() {
            let Some(unit) = case.unit.as_deref() else { continue };
            if age < IN_USE || units.contains_key(unit) {
                let own = units.entry(unit).or_default();
                own.extend((own.len() < WINDOWS[0] + MAX_BASELINE).then_some(case));
            }
        }
        let urgent = self.scheme.kinds().iter().filter(|kind| kind.urgent);
        let alarms = urgent.flat_map(|kind| {
            [
                (Signal::Asserted(kind.id), format!("{} was asserted in", kind.name)),
                (
                    Signal::AssertedOrAsked(kind.id),
                    format!("{} was raised or asked about in", kind.name),
                ),
            ]
        });
        let mut all: Vec<Drift> = Vec::new();
        for (signal, what) in
            [(Signal::Refused, "the model refused".to_owned())].into_iter().chain(alarms)
        {
            let latest = self.studies.iter().rev().take(IN_USE).map(|study| &study.case);
            let latest: Vec<(Option<&str>, bool)> =
                latest.filter_map(|case| Some((case.unit.as_deref(), signal.of(case)?))).collect();
            for (&unit, cases) in &units {
                let own: Outcomes = cases.iter().filter_map(|case| signal.of(case)).collect();
                let others = latest.iter().filter(|it| it.0 != Some(unit)).take(MAX_BASELINE);
                let others: Outcomes = others.map(|it| it.1).collect();
                let finding = signal.finding();
                if let Some((recent @ [k, n], against)) = departure(&own, &others, signal.ceiling())
                    && !all.iter().any(|named| named.unit == unit && named.finding == finding)
                {
                    let words = format!("{unit}: {what} {k} of its last {n} studies, {against}");
                    all.push(Drift { unit: unit.to_owned(), finding, recent, words });
                }
            }
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};

    use super::*;

    fn drawn(seed: usize, count: usize, share: f64) -> Outcomes {
        let draw =
            |at| f64::from(Sha256::digest(format!("{seed} {at} {share}"))[0]) / 256.0 < share;
        (0..count).map(draw).collect()
    }

    fn named(recent: impl Fn(usize) -> Outcomes, others: f64, ceiling: Option<f64>) -> usize {
        let others = drawn(0, 500, others);
        (1..=200).filter(|&seed| departure(&recent(seed), &others, ceiling).is_some()).count()
    }

    #[test]
    fn a_third_of_a_wards_films_is_noticed_and_a_steady_unit_is_not() {
        let risen = |seed| [drawn(seed, 50, 0.33), drawn(seed, 300, 0.02)].concat();
        let fallen = |seed| [drawn(seed, 50, 0.0), drawn(seed, 300, 0.3)].concat();
        assert!(named(risen, 0.33, None) >= 196 && named(fallen, 0.0, None) >= 196);
        assert!(named(|seed| drawn(seed, 50, 0.33), 0.02, None) >= 196);
        assert!(named(|seed| drawn(seed, 400, 0.33), 0.33, Some(MAX_CRITICAL_SHARE)) >= 196);
        for share in [0.02, 0.1, 0.3] {
            assert!(named(|seed| drawn(seed, 400, share), share, None) <= 1, "{share}");
        }
    }
}
