//! Figures as Markdown.

use std::fmt::{self, Display, Formatter};

use super::clinical::ClinicalF1;
use super::figures::{Estimate, OperatingPoint, SourceFigures};
use super::labelling::LabellingFigures;
use super::writing::WritingFigures;

fn or_dash(text: Option<String>) -> String {
    text.unwrap_or_else(|| "-".to_owned())
}

fn estimate(estimate: Option<&Estimate>) -> String {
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

impl Display for ClinicalF1 {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} micro, {} macro", decimal(self.micro), decimal(self.r#macro))
    }
}

impl Display for WritingFigures {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "## The writer, from IU's labels and unchecked\n")?;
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
            "\n| Finding | Positives | AUROC (95%) | Not absent: sens. / spec. | Present: sens. / spec. |"
        )?;
        writeln!(f, "|---|--:|---|---|---|")?;
        for finding in
            self.findings.iter().filter(|finding| finding.positives + finding.negatives > 0)
        {
            let auroc = estimate(finding.auroc.as_ref());
            let [low, high] = [&finding.not_absent, &finding.present]
                .map(|point| operating_point(point.as_ref()));
            writeln!(f, "| `{}` | {} | {auroc} | {low} | {high} |", finding.id, finding.positives)?;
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
