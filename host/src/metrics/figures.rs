//! How good the findings are, for one source at a time. Pooling sources would reward
//! recognising the hospital.

use std::collections::BTreeMap;

use plainfilm_models::findings::{FindingId, Scheme, State};
use plainfilm_models::graphs::Observation;
use plainfilm_models::image::Region;
use plainfilm_models::reading::{Assessment, Decisions};
use serde::Serialize;

use super::probabilities::{self, StudyProbabilities};
use super::scoring::{Scored, Scoring};
use super::statistics::{self, Case, Estimate, share};
use crate::corpus::SourceId;

type Judged<'a> = (&'a Scored<'a>, Assessment, StudyProbabilities<'a>);

#[derive(Serialize)]
pub struct OperatingPoint {
    pub sensitivity: Option<f64>,
    pub specificity: Option<f64>,
}

#[derive(Serialize)]
pub struct FindingFigures {
    pub id: String,
    pub positives: usize,
    pub negatives: usize,
    pub auroc: Option<Estimate>,
    /// Counting all but absent as positive. `None` if the finding is not assessed, like the next two.
    pub not_absent: Option<OperatingPoint>,
    pub asked_or_present: Option<OperatingPoint>,
    pub present: Option<OperatingPoint>,
    pub boxes: usize,
    pub peak_in_box: Option<f64>,
    pub centre_in_box: Option<f64>,
}

#[derive(Serialize)]
pub struct GroupFigures {
    pub studies: usize,
    pub mean_auroc_of_five: Option<Estimate>,
}

#[derive(Serialize)]
pub struct SourceFigures {
    pub source: &'static str,
    pub studies: usize,
    /// Studies with a frontal view that were refused, and so are in no other figure.
    pub not_analysed: usize,
    pub mean_auroc_of_five: Option<Estimate>,
    pub abnormal_auroc: Option<Estimate>,
    /// Of all positive labels.
    pub positives_called_absent: Option<f64>,
    /// Of all the classifier's findings, on studies without any.
    pub absent_on_normal_studies: Option<f64>,
    pub findings: Vec<FindingFigures>,
    pub groups: BTreeMap<&'static str, GroupFigures>,
}

pub fn figures(scheme: &Scheme, decisions: &Decisions, scoring: &Scoring) -> Vec<SourceFigures> {
    let of_source = |source: SourceId| {
        let scored = scoring.scored.iter().filter(|scored| scored.study.source == source);
        let judged = scored.map(|scored| {
            let assessment = decisions.assess(scheme, &scored.scores);
            let prediction = StudyProbabilities::of(scored.study, &assessment);
            (scored, assessment, prediction)
        });
        let judged: Vec<Judged> = judged.collect();
        let not_analysed =
            scoring.refused.iter().filter(|(study, _)| study.source == source).count();
        (judged.len() + not_analysed > 0)
            .then(|| source_figures(scheme, decisions, source, &judged, not_analysed))
    };
    let studies = scoring
        .scored
        .iter()
        .map(|scored| scored.study)
        .chain(scoring.refused.iter().map(|refused| refused.0));
    SourceId::distinct(studies.map(|study| study.source))
        .into_iter()
        .filter_map(of_source)
        .collect()
}

fn source_figures(
    scheme: &Scheme,
    decisions: &Decisions,
    source: SourceId,
    judged: &[Judged],
    not_analysed: usize,
) -> SourceFigures {
    let abnormal = scheme.kinds().len();
    let five = probabilities::headline_places(scheme);
    let is_absent = |one: &Judged, place: usize| {
        one.1.findings.state(scheme.kinds()[place].id) == State::Absent
    };
    let known = || {
        (0..abnormal).filter(|&place| decisions.observation_of(scheme.kinds()[place].id).is_some())
    };
    let pairs = || judged.iter().flat_map(|one| known().map(move |place| (one, place)));
    let positives = pairs().filter(|&(one, place)| truth(one, place) == Some(true));
    let on_normals = pairs().filter(|&(one, _)| truth(one, abnormal) == Some(false));

    let mut members: BTreeMap<&'static str, Vec<&Judged>> = BTreeMap::new();
    for one in judged {
        one.0.study.groups.iter().for_each(|group| members.entry(group).or_default().push(one));
    }
    let group = |members: Vec<&Judged>| GroupFigures {
        studies: members.len(),
        mean_auroc_of_five: mean_auroc(members, &five),
    };
    SourceFigures {
        source: source.name(),
        studies: judged.len(),
        not_analysed,
        mean_auroc_of_five: mean_auroc(judged, &five),
        abnormal_auroc: mean_auroc(judged, &[abnormal]),
        positives_called_absent: share(positives.map(|(one, place)| is_absent(one, place))),
        absent_on_normal_studies: share(on_normals.map(|(one, place)| is_absent(one, place))),
        findings: known().map(|place| finding_figures(scheme, decisions, place, judged)).collect(),
        groups: members.into_iter().map(|(name, members)| (name, group(members))).collect(),
    }
}

fn truth((scored, ..): &Judged, place: usize) -> Option<bool> {
    scored.study.labels.rows()[place].reference.truth()
}

fn mean_auroc<'a>(
    judged: impl IntoIterator<Item = &'a Judged<'a>>,
    places: &[usize],
) -> Option<Estimate> {
    probabilities::mean_auroc(judged.into_iter().map(|(.., prediction)| prediction), places)
}

fn finding_figures(
    scheme: &Scheme,
    decisions: &Decisions,
    place: usize,
    judged: &[Judged],
) -> FindingFigures {
    let cases: Vec<Case> = judged.iter().filter_map(|one| one.2.case(place)).collect();
    let id = scheme.kinds()[place].id;
    let state = |one: &Judged| one.1.findings.state(id);
    let assessed = judged.iter().any(|one| state(one) != State::NotAssessed);
    let operating_point = |flags: fn(State) -> bool| {
        let right_among = |wanted: bool| {
            share(
                judged
                    .iter()
                    .filter(|one| truth(one, place) == Some(wanted))
                    .map(|one| flags(state(one)) == wanted),
            )
        };
        assessed.then(|| OperatingPoint {
            sensitivity: right_among(true),
            specificity: right_among(false),
        })
    };
    let pointings: Vec<[bool; 2]> = judged
        .iter()
        .filter_map(|(scored, ..)| pointing(scored, id, decisions.observation_of(id)?))
        .collect();
    FindingFigures {
        id: id.to_string(),
        positives: statistics::positives(&cases),
        negatives: cases.len() - statistics::positives(&cases),
        auroc: mean_auroc(judged, &[place]),
        not_absent: operating_point(|state| state != State::Absent),
        asked_or_present: operating_point(State::is_in_question),
        present: operating_point(|state| state == State::Present),
        boxes: pointings.len(),
        peak_in_box: share(pointings.iter().map(|&[peak, _]| peak)),
        centre_in_box: share(pointings.iter().map(|&[_, centre]| centre)),
    }
}

/// Whether the heat map's peak, and the image's centre, lie in one of the finding's boxes.
fn pointing(scored: &Scored, id: FindingId, observation: Observation) -> Option<[bool; 2]> {
    let boxes: Vec<Region> = scored.study.boxes_of(id).collect();
    let frontal = &scored.scores.frontals()[0];
    let (x, y) = frontal.heat(observation)?.peak();
    let peak = boxes.iter().any(|region| region.within(frontal.view.frame).contains(x, y));
    (!boxes.is_empty()).then(|| [peak, boxes.iter().any(|region| region.contains(0.5, 0.5))])
}
