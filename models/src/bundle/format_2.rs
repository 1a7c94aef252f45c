//! Format 2, whose manifest was one postcard value. Postcard does not describe itself, so these
//! types must never change: they are converted to today's here, and nowhere else.

use serde::Deserialize;

use super::manifest;
use crate::findings::{self, FindingId};
use crate::{decoding, graphs, reading};

#[derive(Deserialize)]
pub(super) struct Manifest {
    model_version: String,
    terms: String,
    recipe: String,
    metrics: String,
    scheme: Scheme,
    language: String,
    view_size: usize,
    gate: (usize, [f32; 2]),
    decisions: Decisions,
    writer: (decoding::Vocabulary, usize, usize),
    known_answer: KnownAnswer,
    timer: Option<Timer>,
}

/// Run folders of format 1 hold this too, in JSON.
#[derive(Deserialize)]
pub struct Scheme {
    finding: Vec<FindingKind>,
}

#[derive(Deserialize)]
struct FindingKind {
    id: FindingId,
    name: String,
    sided: bool,
    graded: bool,
    urgent: bool,
    part_of: Option<FindingId>,
}

#[derive(Deserialize)]
struct Decisions {
    lateral_weight: f32,
    rules: Vec<Rule>,
    /// All zero if it was not learnt.
    abnormal: [f32; 2],
}

#[derive(Deserialize)]
struct Rule {
    calibration: [f32; 2],
    thresholds: Option<[f32; 2]>,
    proposes_side: bool,
    proposes_severity: bool,
}

#[derive(Deserialize)]
struct KnownAnswer {
    films: usize,
    pixels: Vec<u8>,
    probabilities: Vec<f32>,
    /// Reports are now put in another order, so it is no longer the answer.
    _report: String,
}

#[derive(Deserialize)]
struct Timer {
    vocabulary: decoding::Vocabulary,
    kinds: Vec<decoding::WordKind>,
    max_tokens: usize,
    cache_width: usize,
    decoding: decoding::Decoding,
}

impl From<Scheme> for findings::Scheme {
    fn from(old: Scheme) -> Self {
        let standard = Self::standard();
        let kind = |FindingKind { id, name, sided, graded, urgent, part_of }| {
            let groups = [sided.then_some("side"), graded.then_some("severity")];
            let groups = groups.into_iter().flatten().map(String::from).collect();
            // It had no organs and no ranks. A finding that is still known takes today's.
            let unknown = || findings::FindingKind::named(id, &name);
            let today = standard.kind(&id).cloned().unwrap_or_else(unknown);
            // Its language cannot join findings to a diagnosis.
            findings::FindingKind { name, groups, urgent, part_of, shows_as: Vec::new(), ..today }
        };
        let kinds = old.finding.into_iter().map(kind).collect();
        standard.with_kinds(kinds)
    }
}

impl Decisions {
    fn convert(self, scheme: &findings::Scheme) -> reading::Decisions {
        let calibration = |[slope, intercept]: [f32; 2]| reading::Calibration { slope, intercept };
        let rule = |(finding, old): (FindingId, Rule)| reading::Rule {
            calibration: calibration(old.calibration),
            thresholds: old.thresholds.map(|[absent_below, present_from]| reading::Thresholds {
                absent_below,
                // It asked about all that it did not deny.
                undecided_from: absent_below,
                present_from,
            }),
            proposes_side: old.proposes_side,
            proposes_severity: old.proposes_severity,
            ..reading::Rule::not_assessed(finding)
        };
        reading::Decisions {
            lateral_weight: self.lateral_weight,
            likely_normal_below: 0.0,
            joins_questions: false,
            rules: scheme.ids().zip(self.rules).map(rule).collect(),
            abnormal: (self.abnormal != [0.0; 2]).then(|| calibration(self.abnormal)),
        }
    }
}

impl From<Manifest> for manifest::Manifest {
    fn from(old: Manifest) -> Self {
        let scheme = findings::Scheme::from(old.scheme);
        let (size, max_strangeness) = old.gate;
        let (vocabulary, beam_width, max_tokens) = old.writer;
        let known = old.known_answer;
        Self {
            model_version: old.model_version,
            terms: old.terms,
            recipe: old.recipe,
            metrics: old.metrics,
            measured_with: None,
            language: old.language,
            input_size: old.view_size,
            in_thorax_frame: false,
            gate: graphs::GateSettings { size, max_strangeness, anatomy: None },
            decisions: old.decisions.convert(&scheme),
            writer: decoding::WriterSettings { vocabulary, beam_width, max_tokens },
            known_answer: manifest::KnownAnswer {
                images: known.films,
                pixels: known.pixels,
                probabilities: scheme.ids().zip(known.probabilities).collect(),
                report: None,
            },
            timer: old.timer.map(|timer| decoding::TimerSettings {
                vocabulary: timer.vocabulary,
                kinds: timer.kinds,
                max_tokens: timer.max_tokens,
                cache_width: timer.cache_width,
                decoding: timer.decoding,
                known_sentences: None,
            }),
            scheme,
        }
    }
}
