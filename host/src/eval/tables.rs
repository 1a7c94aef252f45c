//! Figures as Markdown.

use std::fmt::{self, Display, Formatter};

use plainfilm_models::metrics::counts::HIGH_PARTS;

use super::labeller_agreement::LabellingFigures;
use super::reports::{Difference, System};
use super::writing::WritingFigures;
use crate::metrics::clinical::ClinicalF1;
use crate::metrics::figures::{OperatingPoint, SourceFigures};
use crate::metrics::probabilities::ProbabilityFigures;
use crate::metrics::statistics::Estimate;

/// Headings, and the figures' names.
const MISTAKES: [(&str, &str); 4] = [
    ("F1 with sides and places", "located_f1"),
    ("False", "false_findings"),
    ("Missed", "missed_findings"),
    ("Misplaced", "misplaced_findings"),
];

fn or_dash(text: Option<String>) -> String {
    text.unwrap_or_else(|| "-".to_owned())
}

pub fn estimate(estimate: Option<&Estimate>) -> String {
    or_dash(estimate.map(|Estimate { value, interval: [low, high] }| {
        format!("{value:.3} ({low:.2}-{high:.2})")
    }))
}

pub fn percent(share: Option<f64>) -> String {
    or_dash(share.map(|share| format!("{:.0}%", 100.0 * share)))
}

fn operating_point(point: Option<&OperatingPoint>) -> String {
    let rates = |point: &OperatingPoint| {
        format!("{} / {}", percent(point.sensitivity), percent(point.specificity))
    };
    point.map_or_else(|| "not assessed".to_owned(), rates)
}

fn decimal(value: Option<f64>) -> String {
    or_dash(value.map(|value| format!("{value:.3}")))
}

/// So that a file's name stays text, in a table and on the page.
pub fn escaped(text: &str) -> String {
    let shown = |letter: char| match letter {
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '|' | '#' => format!("\\{letter}"),
        _ if letter.is_control() => " ".to_owned(),
        _ => letter.to_string(),
    };
    text.chars().map(shown).collect()
}

/// Every column but the first is set right.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: String =
        rows.into_iter().map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    format!("| {} |\n|---|{}\n{rows}", headings.join(" | "), "--:|".repeat(headings.len() - 1))
}

pub fn in_percent(Estimate { value, interval: [low, high] }: Estimate) -> String {
    format!("{:.1} ({:.1}-{:.1})", 100.0 * value, 100.0 * low, 100.0 * high)
}

pub fn reports(systems: &[System]) -> String {
    let of = |headings: &[&str], cells: &dyn Fn(&System) -> Vec<String>| {
        let rows =
            systems.iter().map(|system| [vec![escaped(&system.name)], cells(system)].concat());
        table(&[&["System"], headings].concat(), rows)
    };
    let percents = |system: &System, names: &[String]| -> Vec<String> {
        names.iter().map(|name| in_percent(system.figures[name])).collect()
    };
    let headings =
        ["BLEU-1", "BLEU-2", "BLEU-3", "BLEU-4", "ROUGE-L", "METEOR", "CIDEr", "Distinct", "Empty"];
    let wording = of(&headings, &|system| {
        let rest = [
            or_dash(system.meteor.map(|meteor| format!("{:.1}", 100.0 * meteor))),
            estimate(system.figures.get("cider")),
            system.distinct_reports.to_string(),
            system.empty_reports.to_string(),
        ];
        [
            percents(system, &["bleu_1", "bleu_2", "bleu_3", "bleu_4", "rouge_l"].map(Into::into)),
            rest.into(),
        ]
        .concat()
    });
    let names = HIGH_PARTS.map(|part| ["low", "high"].map(|set| format!("{set}_token_f1_{part}")));
    let headings = ["Low, 1/8", "High, 1/8", "Low, 1/6", "High, 1/6", "Low, 1/4", "High, 1/4"];
    let words = of(&headings, &|system| percents(system, names.as_flattened()));
    let clinical = |reader: &str| {
        let names = ["accuracy", "precision_micro", "precision_macro", "f1_micro", "f1_macro"];
        let headings = ["Accuracy", "Precision, micro", "macro", "F1, micro", "macro"];
        of(&headings, &|system| percents(system, &names.map(|name| format!("{reader}_{name}"))))
    };
    let (source, against_chexbert) = match systems[0].figures.contains_key("chexbert_accuracy") {
        true => (
            "IU ",
            format!(
                "\nThe same, against CheXbert's labels of the real report:\n\n{}",
                clinical("chexbert")
            ),
        ),
        false => Default::default(),
    };
    let labeller = clinical("labeller");
    let mistakes = of(&MISTAKES.map(|column| column.0), &|system| {
        let counts = MISTAKES[1..].iter().map(|(_, name)| estimate(system.figures.get(*name)));
        [in_percent(system.figures[MISTAKES[0].1])].into_iter().chain(counts).collect()
    });
    format!(
        "## Reports of {} {source}studies\n\nIn percent, but for counts and CIDEr, with 95% intervals. An oracle sees the study's own labels.\n\n\
         Clinical mistakes, with Plainfilm's labeller reading both reports. The counts are of findings a report:\n\n\
         {mistakes}\nOverlap in wording:\n\n{wording}\nToken F1, where the high tokens are the commonest part of the vocabulary:\n\n\
         {words}\nThe 14 CheXpert observations, with Plainfilm's labeller reading both reports:\n\n\
         {labeller}{against_chexbert}",
        systems[0].reports.len()
    )
}

pub fn differences(all: &[Difference]) -> String {
    let others =
        [("Clinical F1, macro", "labeller_f1_macro"), ("BLEU-4", "bleu_4"), ("ROUGE-L", "rouge_l")];
    let columns = [&MISTAKES[..], &others].concat();
    let row = |one: &Difference| {
        let cell = |&(_, name): &(&str, &str)| {
            let Estimate { value, interval: [low, high] } = one.figures[name];
            let (scale, digits) = if name.ends_with("_findings") { (1.0, 3) } else { (100.0, 1) };
            let [value, low, high] =
                [value, low, high].map(|it| format!("{:+.digits$}", scale * it));
            format!("{value} ({low} to {high})")
        };
        let name = format!("{} less {}", escaped(&one.system), escaped(&one.baseline));
        [name].into_iter().chain(columns.iter().map(cell)).collect()
    };
    let headings =
        Vec::from_iter(["Systems"].into_iter().chain(columns.iter().map(|column| column.0)));
    format!("## Paired differences\n\n{}", table(&headings, all.iter().map(row)))
}

pub fn probabilities(all: &[ProbabilityFigures]) -> String {
    let precise = |estimate: Option<Estimate>| {
        or_dash(estimate.map(|Estimate { value, interval: [low, high] }| {
            format!("{value:.4} ({low:.4}-{high:.4})")
        }))
    };
    let row = |figures: &ProbabilityFigures| {
        vec![
            format!("{}, {}", escaped(&figures.system), figures.source),
            figures.studies.to_string(),
            estimate(figures.mean_auroc_of_five.as_ref()),
            precise(figures.brier_score),
            precise(figures.calibration_error),
        ]
    };
    let headings = ["System", "Studies", "Mean AUROC of five", "Brier score", "Calibration error"];
    format!("## Probabilities\n\n{}", table(&headings, all.iter().map(row)))
}

impl Display for ClinicalF1 {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} micro, {} macro", decimal(self.micro), decimal(self.r#macro))
    }
}

impl Display for WritingFigures {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "## The writer, from the corpus's labels and unchecked\n")?;
        writeln!(
            f,
            "- Texts: {}, {} distinct, {} faithful",
            self.studies,
            self.distinct_texts,
            percent(self.faithful)
        )?;
        writeln!(f, "- BLEU-4 {:.3}, ROUGE-L {}", self.bleu[3], decimal(self.rouge_l))?;
        writeln!(f, "- Clinical F1 by the labeller: {}", self.by_labeller.clinical_f1)?;
        if let Some(reading) = &self.by_reconstructor {
            writeln!(f, "- Clinical F1 by the reconstructor: {}", reading.clinical_f1)?;
            writeln!(f, "- CRS: {}", decimal(reading.label_f1))?;
        }
        Ok(())
    }
}

impl Display for LabellingFigures {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "## The labeller, on {} of IU's reports\n", self.reports)?;
        writeln!(f, "- F1 against CheXbert: {}", self.chexbert)?;
        writeln!(f, "- F1 against the MeSH terms: {}", self.mesh)
    }
}

impl Display for SourceFigures {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "## {}\n", self.source)?;
        writeln!(f, "- Studies: {} analysed, {} refused", self.studies, self.not_analysed)?;
        writeln!(
            f,
            "- Mean AUROC of five findings: {}",
            estimate(self.mean_auroc_of_five.as_ref())
        )?;
        writeln!(
            f,
            "- AUROC of `abnormal_probability`: {}",
            estimate(self.abnormal_auroc.as_ref())
        )?;
        writeln!(f, "- Positives called absent: {}", percent(self.positives_called_absent))?;
        writeln!(
            f,
            "- Findings called absent on normal studies: {}",
            percent(self.absent_on_normal_studies)
        )?;

        writeln!(
            f,
            "\n| Finding | Positives | AUROC (95%) | Not absent: sens. / spec. | Asked or present | Present: sens. / spec. |"
        )?;
        writeln!(f, "|---|--:|---|---|---|---|")?;
        for finding in
            self.findings.iter().filter(|finding| finding.positives + finding.negatives > 0)
        {
            let auroc = estimate(finding.auroc.as_ref());
            let [low, middle, high] =
                [&finding.not_absent, &finding.asked_or_present, &finding.present]
                    .map(|point| operating_point(point.as_ref()));
            writeln!(
                f,
                "| `{}` | {} | {auroc} | {low} | {middle} | {high} |",
                finding.id, finding.positives
            )?;
        }
        for (row, finding) in self.findings.iter().filter(|finding| finding.boxes > 0).enumerate() {
            if row == 0 {
                writeln!(
                    f,
                    "\n| Finding | Boxed images | Peak in a box | Centre in a box |\n|---|--:|--:|--:|"
                )?;
            }
            let [peak, centre] = [finding.peak_in_box, finding.centre_in_box].map(percent);
            writeln!(f, "| `{}` | {} | {peak} | {centre} |", finding.id, finding.boxes)?;
        }
        for (row, (name, group)) in self.groups.iter().enumerate() {
            if row == 0 {
                writeln!(f, "\n| Group | Studies | Mean AUROC of five (95%) |\n|---|--:|---|")?;
            }
            writeln!(
                f,
                "| {name} | {} | {} |",
                group.studies,
                estimate(group.mean_auroc_of_five.as_ref())
            )?;
        }
        Ok(())
    }
}
