//! What a bundle's decisions cost a reader in questions, and what they get wrong.

use std::fmt::{self, Display, Formatter};

use plainfilm_models::findings::{FindingId, Scheme, Side, State};
use plainfilm_models::reading::Assessment;
use serde::Serialize;

use super::tables::{estimate, in_percent, table};
use crate::corpus::{Labels, Study};
use crate::metrics::clinical::Tally;
use crate::metrics::probabilities::{StudyProbabilities, mean_auroc};
use crate::metrics::scoring::by_patient;
use crate::metrics::statistics::{self, Estimate};

/// The findings of which radiologists have labelled enough images.
const SEVEN: [&str; 7] = [
    "cardiomegaly",
    "atelectasis",
    "pleural_effusion",
    "pneumothorax",
    "lung_lesion",
    "consolidation",
    "edema",
];
/// With those, the acute findings.
const OTHER_ACUTE: [&str; 2] = ["lung_opacity", "pneumonia"];
/// The acute findings that usually lie on one side.
const ONE_SIDED: [&str; 6] = [
    "atelectasis",
    "pleural_effusion",
    "pneumothorax",
    "lung_lesion",
    "consolidation",
    "lung_opacity",
];

pub type Assessed<'a> = (&'a Study, Assessment);

/// A study's part in a ratio: what it adds to the numerator, and to the denominator.
type Part = [usize; 2];
type Ratio = (&'static str, &'static str, fn(&Assessed) -> Part);

/// Each with its key in `metrics.json`, and its name in the table.
const RATIOS: [Ratio; 19] = [
    ("quiet_normals", "Normal studies with no question and nothing acute asserted", |one| {
        when(is_normal(one), is_quiet(one))
    }),
    (QUESTIONS, "Questions a study", |one| {
        [one.1.findings.iter().filter(|it| it.1.state() == State::Undecided).count(), 1]
    }),
    (
        "quiet_abnormals",
        "Studies with one of the seven, yet no question and nothing acute asserted",
        |one| when(has_one_of_seven(one), is_quiet(one)),
    ),
    ("quiet_abnormals_but_atelectasis", "Likewise, without counting atelectasis", |one| {
        let mut six = cases(one, |id| SEVEN.contains(&&*id) && id != "atelectasis");
        when(six.any(|(truth, _)| truth), is_quiet(one))
    }),
    ("true_called_absent", "True findings of the seven called absent", |one| {
        among(seven(one), |truth, _| truth, |_, state| state == State::Absent)
    }),
    ("pneumothoraces_raised", "Pneumothoraces asserted or asked about", |one| {
        in_state(one, "pneumothorax", true, State::is_in_question)
    }),
    (
        "false_pneumothoraces_raised",
        "Studies without one, in which one is asserted or asked about",
        |one| in_state(one, "pneumothorax", false, State::is_in_question),
    ),
    ("false_pneumothoraces_asserted", "Studies without one, in which one is asserted", |one| {
        in_state(one, "pneumothorax", false, State::is_raised)
    }),
    ("lesions_raised", "Nodules and masses asserted or asked about", |one| {
        in_state(one, "lung_lesion", true, State::is_in_question)
    }),
    ("consolidation_asserted", "Studies in which consolidation is asserted", |one| {
        when(true, one.1.findings.state(FindingId::of("consolidation")) == State::Present)
    }),
    ("tuberculosis_asked", "Studies of tuberculosis in which it is asked about", |one| {
        in_state(one, "tuberculosis", true, State::is_in_question)
    }),
    ("tuberculosis_likely_normal", "Studies of tuberculosis listed as likely normal", |one| {
        when(in_state(one, "tuberculosis", true, |_| true)[1] > 0, one.1.likely_normal)
    }),
    ("true_asserted", "True findings of the seven asserted", |one| {
        among(seven(one), |truth, _| truth, |_, state| state == State::Present)
    }),
    ("assertions_true", "Assertions of the seven that are true", |one| {
        among(seven(one), |_, state| state == State::Present, |truth, _| truth)
    }),
    ("all_assertions_true", "Assertions of any labelled finding that are true", |one| {
        among(cases(one, |_| true), |_, state| state == State::Present, |truth, _| truth)
    }),
    ("sides_given", "Acute assertions with a known side that are given one", |one| {
        [sides(one).filter(|(proposed, _)| proposed.is_some()).count(), sides(one).count()]
    }),
    ("sides_right", "Of those sides, the right ones", |one| {
        let given = || sides(one).filter_map(|(proposed, truth)| Some(proposed? == truth));
        [given().filter(|&is_right| is_right).count(), given().count()]
    }),
    ("normals_likely_normal", "Normal studies listed as likely normal", |one| {
        when(is_normal(one), one.1.likely_normal)
    }),
    ("abnormals_likely_normal", "Studies with one of the seven listed as likely normal", |one| {
        when(has_one_of_seven(one), one.1.likely_normal)
    }),
];
const QUESTIONS: &str = "questions_a_study";

#[derive(Serialize)]
pub struct DecisionFigures {
    source: &'static str,
    /// The sources to which thresholds were fitted again, without each study's own patient. There
    /// are none if the bundle's own thresholds were used.
    cross_validated_on: Vec<&'static str>,
    studies: usize,
    mean_auroc_of_seven: Option<Estimate>,
    ratios: serde_json::Map<String, serde_json::Value>,
    #[serde(skip)]
    estimates: Vec<Option<Estimate>>,
    /// Only where other radiologists have read the same images.
    f1: Vec<FindingF1>,
}

#[derive(Serialize)]
struct FindingF1 {
    id: FindingId,
    asserted: Option<Estimate>,
    asserted_or_asked: Option<Estimate>,
    radiologists: Vec<Option<Estimate>>,
}

/// The truth and the state of each wanted finding that the study has a label for.
fn cases<'a>(
    (study, found): &'a Assessed,
    is_wanted: fn(FindingId) -> bool,
) -> impl Iterator<Item = (bool, State)> + 'a {
    let labels = study.labels.iter().filter(move |&(id, _)| is_wanted(id));
    labels.filter_map(|(id, label)| Some((label.reference.truth()?, found.findings.state(id))))
}

/// The proposed side and the true one, of each asserted finding whose side is known.
fn sides<'a>((study, found): &'a Assessed) -> impl Iterator<Item = (Option<Side>, Side)> + 'a {
    let asserted =
        study.labels.iter().filter(|&(id, _)| found.findings.state(id) == State::Present);
    let asserted = asserted.filter(|&(id, _)| ONE_SIDED.contains(&&*id));
    asserted.filter_map(|(id, _)| Some((found.findings[id].side(), study.side_of(id)?)))
}

fn seven<'a>(one: &'a Assessed) -> impl Iterator<Item = (bool, State)> + 'a {
    cases(one, |id| SEVEN.contains(&&*id))
}

fn among(
    cases: impl Iterator<Item = (bool, State)>,
    counts: fn(bool, State) -> bool,
    holds: fn(bool, State) -> bool,
) -> Part {
    let counted = cases.filter(|&(truth, state)| counts(truth, state));
    counted.fold([0, 0], |[held, all], (truth, state)| {
        [held + usize::from(holds(truth, state)), all + 1]
    })
}

/// Counts the study if that is the truth about this finding.
fn in_state((study, found): &Assessed, name: &str, truth: bool, holds: fn(State) -> bool) -> Part {
    let id =
        study.labels.find(name).filter(|&id| study.labels[id].reference.truth() == Some(truth));
    id.map_or([0, 0], |id| when(true, holds(found.findings.state(id))))
}

fn when(counts: bool, holds: bool) -> Part {
    [usize::from(counts && holds), usize::from(counts)]
}

fn is_normal((study, _): &Assessed) -> bool {
    study.labels.any_finding().reference.truth() == Some(false)
}

fn has_one_of_seven(one: &Assessed) -> bool {
    seven(one).any(|(truth, _)| truth)
}

fn is_quiet((_, found): &Assessed) -> bool {
    found.findings.iter().all(|(id, finding)| match finding.state() {
        State::Undecided => false,
        State::Present => !SEVEN.contains(&&*id) && !OTHER_ACUTE.contains(&&*id),
        _ => true,
    })
}

/// With an interval that resamples patients.
fn ratio(assessed: &[Assessed], part: impl Fn(&Assessed) -> Part) -> Option<Estimate> {
    let patients = by_patient(assessed.iter().map(|one| (one.0, part(one))));
    statistics::estimate(&patients, |patients| {
        let sum = |of: usize| {
            patients.iter().copied().flatten().map(|part| part[of]).sum::<usize>() as f64
        };
        (sum(1) > 0.0).then(|| sum(0) / sum(1))
    })
}

fn f1(
    assessed: &[Assessed],
    id: FindingId,
    says: impl Fn(&Assessed) -> Option<bool>,
) -> Option<Estimate> {
    ratio(assessed, |one| {
        let mut tally = Tally::default();
        if let Some((truth, said)) = one.0.labels[id].reference.truth().zip(says(one)) {
            tally.add(truth, said);
        }
        [2 * tally.agreed, 2 * tally.agreed + tally.missed + tally.invented]
    })
}

/// Of some studies of one source.
pub fn figures(
    assessed: &[Assessed],
    scheme: &Scheme,
    cross_validated_on: Vec<&'static str>,
) -> DecisionFigures {
    let seven = || SEVEN.iter().filter_map(|id| Some(scheme.kind(id)?.id));
    let readers = assessed.iter().map(|one| one.0.labels.other_readers.len()).max().unwrap_or(0);
    let of_finding = |id| {
        let read = |labels: &Labels| labels[id].reference.truth();
        let of_reader =
            |reader| f1(assessed, id, |one| one.0.labels.other_readers.get(reader).and_then(read));
        FindingF1 {
            id,
            asserted: f1(assessed, id, |one| Some(one.1.findings.state(id) == State::Present)),
            asserted_or_asked: f1(assessed, id, |one| {
                Some(one.1.findings.state(id).is_in_question())
            }),
            radiologists: (0..readers).map(of_reader).collect(),
        }
    };
    let probabilities =
        Vec::from_iter(assessed.iter().map(|(study, found)| StudyProbabilities::of(study, found)));
    let rows = Vec::from_iter(seven().filter_map(|id| scheme.position(&id)));
    let estimates = Vec::from(RATIOS.map(|(.., part)| ratio(assessed, part)));
    DecisionFigures {
        source: assessed[0].0.source.name(),
        studies: assessed.len(),
        // The folds' probabilities are on scales of their own, and no ranking was fitted.
        mean_auroc_of_seven: cross_validated_on
            .is_empty()
            .then(|| mean_auroc(&probabilities, &rows))
            .flatten(),
        ratios: RATIOS
            .iter()
            .zip(&estimates)
            .map(|((key, ..), it)| (key.to_string(), serde_json::json!(it)))
            .collect(),
        estimates,
        cross_validated_on,
        f1: seven().filter(|_| readers > 0).map(of_finding).collect(),
    }
}

impl Display for DecisionFigures {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let how = match &self.cross_validated_on[..] {
            [] => "the bundle's thresholds".to_owned(),
            sources => format!("thresholds fitted to {} by cross-validation", sources.join(", ")),
        };
        writeln!(
            f,
            "## Decisions on {}, with {how}\n\nThe seven are {}.\n",
            self.source,
            SEVEN.join(", ")
        )?;
        let auroc = self
            .mean_auroc_of_seven
            .map(|it| vec!["Mean AUROC of the seven".to_owned(), estimate(Some(&it))]);
        let ratios =
            RATIOS.iter().zip(&self.estimates).filter_map(|(&(key, name, _), &value)| match key {
                QUESTIONS => Some(vec![name.to_owned(), estimate(value.as_ref())]),
                _ => Some(vec![format!("{name}, %"), in_percent(value?)]),
            });
        write!(f, "{}", table(&["Figure", "Value (95%)"], auroc.into_iter().chain(ratios)))?;
        let Some(first) = self.f1.first() else { return Ok(()) };
        let readers = Vec::from_iter(
            (1..=first.radiologists.len()).map(|number| format!("Radiologist {number}")),
        );
        let headings = Vec::from_iter(
            ["F1", "Asserted", "Asserted or asked"]
                .into_iter()
                .chain(readers.iter().map(String::as_str)),
        );
        let rows = self.f1.iter().map(|one| {
            let cells =
                [&one.asserted, &one.asserted_or_asked].into_iter().chain(&one.radiologists);
            [format!("`{}`", one.id)]
                .into_iter()
                .chain(cells.map(|cell| estimate(cell.as_ref())))
                .collect()
        });
        write!(f, "\n{}", table(&headings, rows))
    }
}
