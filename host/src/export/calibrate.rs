//! Choosing, on validation, how scores become probabilities, states and modifiers.

use plainfilm_models::findings::{Scheme, Severity, Side};
use plainfilm_models::graphs::Observation;
use plainfilm_models::reading::{Calibration, Decisions, Rule, Thresholds, log_odds};

use crate::corpus::SourceId;
use crate::metrics::scoring::{Scored, by_patient};
use crate::metrics::statistics::{Case, auroc, bootstrap, positives, share_at_least};

const LATERAL_WEIGHTS: [f32; 4] = [0.0, 0.25, 0.5, 1.0];
/// A source with fewer positives of a finding has no say in its skill or its lower threshold.
pub const MIN_POSITIVES: usize = 15;
/// Skill is shown when the AUROC's 95% interval lies above this.
const MIN_AUROC: f64 = 0.6;
const MISSED_ONE_IN: usize = 10;
/// For a rare and hard finding the best F1 lies at a probability near 0.1, where a draft would
/// assert what is false nine times in ten. Below this, the finding stays undecided.
const MIN_ASSERTED_PROBABILITY: f32 = 0.25;
/// A modifier is proposed when the 95% interval of its precision lies above this.
const MIN_MODIFIER_PRECISION: f64 = 0.7;

/// For a classifier of the scheme's findings that has not been validated yet. It assesses none.
pub fn uncalibrated(scheme: &Scheme) -> Decisions {
    let calibration = Calibration { slope: 1.0, intercept: 0.0 };
    let rule = |finding| Rule {
        finding,
        calibration,
        thresholds: None,
        proposes_side: false,
        proposes_severity: false,
    };
    Decisions { lateral_weight: 0.0, rules: scheme.ids().map(rule).collect(), abnormal: None }
}

pub fn decisions(scheme: &Scheme, validation: &[Scored]) -> Decisions {
    let observations = scheme.kinds().len() + 1;
    let quality = |&lateral_weight: &f32| -> f64 {
        let sources = (0..observations).flat_map(|place| {
            Subject {
                validation,
                place,
                observation: Observation::of_finding(place),
                lateral_weight,
            }
            .by_source()
        });
        sources.filter_map(|cases| auroc(&cases)).sum()
    };
    // Reversed, so that a tie goes to the smallest weight.
    let best = LATERAL_WEIGHTS.into_iter().rev().max_by(|a, b| quality(a).total_cmp(&quality(b)));
    let lateral_weight = best.unwrap_or_default();
    let observation = |place| Subject {
        validation,
        place,
        observation: Observation::of_finding(place),
        lateral_weight,
    };
    let rule = |place: usize| {
        let (kind, observation) = (&scheme.kinds()[place], observation(place));
        let calibration = platt(&observation.cases(None));
        Rule {
            finding: kind.id,
            calibration,
            thresholds: observation.thresholds(calibration, kind.urgent),
            proposes_side: scheme.is_sided(kind.id) && observation.knows_sides(),
            proposes_severity: scheme.is_graded(kind.id) && observation.knows_severities(),
        }
    };
    let cases = observation(observations - 1).cases(None);
    // A corpus that asks about one finding has abnormal studies, but none known to be normal.
    let has_both = (1..cases.len()).contains(&positives(&cases));
    let abnormal = has_both.then(|| platt(&cases));
    Decisions { lateral_weight, rules: (0..observations - 1).map(rule).collect(), abnormal }
}

/// The rule with its calibration and thresholds from these studies. `None` if they are too few.
pub fn refitted(
    rule: Rule,
    studies: &[Scored],
    (place, observation): (usize, Observation),
    lateral_weight: f32,
    urgent: bool,
) -> Option<Rule> {
    let observation = Subject { validation: studies, place, observation, lateral_weight };
    let cases = observation.cases(None);
    let calibration = platt(&cases);
    let is_enough = positives(&cases).min(cases.len() - positives(&cases)) >= MIN_POSITIVES;
    is_enough.then(|| Rule {
        calibration,
        thresholds: observation.thresholds(calibration, urgent),
        ..rule
    })
}

#[derive(Clone, Copy)]
struct Subject<'a> {
    validation: &'a [Scored<'a>],
    place: usize,
    observation: Observation,
    lateral_weight: f32,
}

impl Subject<'_> {
    fn case(self, scored: &Scored) -> Option<Case> {
        let truth = scored.study.labels.rows()[self.place].reference.truth()?;
        Some((scored.scores.score(self.observation, self.lateral_weight), truth))
    }

    fn cases(self, source: Option<SourceId>) -> Vec<Case> {
        let studies = self
            .validation
            .iter()
            .filter(|scored| source.is_none_or(|source| scored.study.source == source));
        studies.filter_map(|scored| self.case(scored)).collect()
    }

    fn sources(self) -> impl Iterator<Item = SourceId> {
        SourceId::distinct(self.validation.iter().map(|scored| scored.study.source))
            .into_iter()
            .filter(move |&source| positives(&self.cases(Some(source))) >= MIN_POSITIVES)
    }

    fn by_source(self) -> impl Iterator<Item = Vec<Case>> {
        self.sources().map(move |source| self.cases(Some(source)))
    }

    /// From the AUROC within each source, weighted by its positives.
    fn has_skill(self) -> bool {
        let sources: Vec<SourceId> = self.sources().collect();
        let labelled = |scored: &Scored| Some((scored.study.source, self.case(scored)?));
        let patients = by_patient(
            self.validation.iter().filter_map(|scored| Some((scored.study, labelled(scored)?))),
        );
        let interval = bootstrap(&patients, |patients| {
            let (mut sum, mut count) = (0.0, 0.0);
            for &source in &sources {
                let of_source =
                    patients.iter().copied().flatten().filter(|(own, _)| *own == source);
                let cases: Vec<Case> = of_source.map(|&(_, case)| case).collect();
                sum += auroc(&cases)? * positives(&cases) as f64;
                count += positives(&cases) as f64;
            }
            (count > 0.0).then(|| sum / count)
        });
        interval.is_some_and(|[low, _]| low > MIN_AUROC)
    }

    fn thresholds(self, calibration: Calibration, urgent: bool) -> Option<Thresholds> {
        // The lower threshold has to hold for a frontal view alone, too.
        let frontal_only = Self { lateral_weight: 0.0, ..self };
        let groups = self.by_source().chain(frontal_only.by_source());
        let low =
            groups.filter_map(|cases| keeping_positives(&cases, urgent)).min_by(f32::total_cmp)?;
        let high = best_f1(&self.cases(None))?.max(low);
        (calibration.slope > 0.0 && self.has_skill()).then(|| Thresholds {
            absent_below: calibration.apply(low),
            present_from: calibration.apply(high).max(MIN_ASSERTED_PROBABILITY),
        })
    }

    fn knows_sides(self) -> bool {
        is_precise(self.validation.iter().filter_map(|scored| {
            let side = scored.study.labels.rows()[self.place]
                .side
                .or_else(|| boxed_side(scored, self.place))?;
            Some(scored.scores.side(self.observation)? == side)
        }))
    }

    /// Precise, and no less so than always saying the commonest grade, which takes no skill.
    fn knows_severities(self) -> bool {
        let graded = || {
            self.validation.iter().filter_map(|scored| {
                Some((scored, scored.study.labels.rows()[self.place].severity?))
            })
        };
        let count = |grade: &Severity| graded().filter(|(_, own)| own == grade).count();
        let commonest = Severity::ALL.iter().map(count).max().unwrap_or(0) as f64
            / graded().count().max(1) as f64;
        let right = graded()
            .filter_map(|(scored, grade)| Some(scored.scores.severity(self.observation)? == grade));
        least_precision(right) > commonest.max(MIN_MODIFIER_PRECISION)
    }
}

fn least_precision(proposals: impl Iterator<Item = bool>) -> f64 {
    let proposals: Vec<bool> = proposals.collect();
    share_at_least(proposals.iter().filter(|&&right| right).count(), proposals.len())
}

fn is_precise(proposals: impl Iterator<Item = bool>) -> bool {
    least_precision(proposals) > MIN_MODIFIER_PRECISION
}

fn boxed_side(scored: &Scored, place: usize) -> Option<Side> {
    let sides =
        scored.study.boxes_of(scored.study.labels.iter().nth(place)?.0).map(|region| {
            match (region.left < 0.4, region.right > 0.6) {
                (true, false) => Side::Right,
                (false, true) => Side::Left,
                _ => Side::Bilateral,
            }
        });
    sides.reduce(Side::and)
}

/// The highest score that keeps nine in ten of these positives. For an urgent finding it must keep
/// as many new ones, which fall below the k-th lowest of n with probability k / (n + 1).
fn keeping_positives(cases: &[Case], urgent: bool) -> Option<f32> {
    let mut scores: Vec<f32> = cases.iter().filter(|case| case.1).map(|case| case.0).collect();
    scores.sort_by(f32::total_cmp);
    let missed = match urgent {
        true => ((scores.len() + 1) / MISSED_ONE_IN).checked_sub(1)?,
        false => scores.len() / MISSED_ONE_IN,
    };
    scores.get(missed).copied()
}

fn best_f1(cases: &[Case]) -> Option<f32> {
    let mut sorted = cases.to_vec();
    sorted.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (all, mut flagged, mut hits) = (positives(cases), 0, 0);
    let candidates = sorted.chunk_by(|a, b| a.0 == b.0).map(|tied| {
        flagged += tied.len();
        hits += positives(tied);
        (2.0 * hits as f64 / (flagged + all) as f64, tied[0].0)
    });
    candidates
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map(|(_, score)| score)
}

/// Logistic regression on the log-odds, drawn towards no change where cases are few.
fn platt(cases: &[Case]) -> Calibration {
    const PULL: [f64; 2] = [10.0, 1.0];
    let (mut slope, mut intercept) = (1.0, 0.0);
    for _ in 0..100 {
        let mut gradient = [PULL[0] * (slope - 1.0), PULL[1] * intercept];
        let [mut xx, mut x1, mut ones] = [PULL[0], 0.0, PULL[1]];
        for &(score, truth) in cases {
            let x = f64::from(log_odds(score));
            let p = 1.0 / (1.0 + (-(slope * x + intercept)).exp());
            let (error, curvature) = (p - f64::from(truth), p * (1.0 - p));
            gradient = [gradient[0] + error * x, gradient[1] + error];
            [xx, x1, ones] = [xx + curvature * x * x, x1 + curvature * x, ones + curvature];
        }
        let determinant = xx * ones - x1 * x1;
        let step = [ones * gradient[0] - x1 * gradient[1], xx * gradient[1] - x1 * gradient[0]]
            .map(|n| n / determinant);
        // Newton's full step can overshoot from far away.
        let damping = (4.0 * step[0].hypot(step[1])).max(1.0);
        slope -= step[0] / damping;
        intercept -= step[1] / damping;
    }
    Calibration { slope: slope as f32, intercept: intercept as f32 }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn platt_scaling_recovers_the_true_line() {
        let truth = Calibration { slope: 0.5, intercept: -1.0 };
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut draw = |_| {
            let score = Calibration { slope: 3.0, intercept: 0.0 }.apply(rng.random());
            (score, rng.random_bool(truth.apply(score).into()))
        };
        let found = platt(&(0..20_000).map(&mut draw).collect::<Vec<_>>());
        assert!(
            (found.slope - 0.5).abs() < 0.03 && (found.intercept + 1.0).abs() < 0.06,
            "{found:?}"
        );
        assert_eq!(platt(&[]), Calibration { slope: 1.0, intercept: 0.0 });
    }

    #[test]
    fn the_lower_threshold_keeps_nine_positives_in_ten() {
        let ranks = |count: u8| (1..=count).map(|rank| (f32::from(rank), true)).collect::<Vec<_>>();
        assert_eq!(keeping_positives(&ranks(8), true), None);
        assert_eq!(keeping_positives(&ranks(15), true), Some(1.0));
        assert_eq!(keeping_positives(&ranks(15), false), Some(2.0));
        assert_eq!(keeping_positives(&ranks(100), false), Some(11.0));
        assert_eq!(keeping_positives(&ranks(100), true), Some(10.0));
    }

    #[test]
    fn the_upper_threshold_has_the_best_f1() {
        let cases = [
            (0.9, true),
            (0.8, false),
            (0.7, true),
            (0.4, false),
            (0.3, false),
            (0.2, false),
            (0.1, true),
        ];
        assert_eq!(best_f1(&cases), Some(0.7));
    }
}
