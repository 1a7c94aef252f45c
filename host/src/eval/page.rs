//! An evaluation as one HTML page that needs nothing else.

use anyhow::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use plotters::prelude::SeriesLabelPosition::{LowerRight, UpperLeft, UpperRight};
use pulldown_cmark::{Options, Parser};

use super::reports::{Benchmark, System};
use crate::metrics::probabilities::ProbabilityFigures;
use crate::metrics::r2gen_tokens::{Tokens, tokens};
use crate::plot::Plot;

const EXAMPLES: usize = 20;

/// Users' text in `markdown` must be [escaped](super::tables::escaped).
pub fn page(
    markdown: &str,
    benchmark: &Benchmark,
    systems: &[System],
    probabilities: &[ProbabilityFigures],
) -> Result<String> {
    let mut tables = String::new();
    pulldown_cmark::html::push_html(&mut tables, Parser::new_ext(markdown, Options::ENABLE_TABLES));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "Plainfilm evaluation" }
                style { (PreEscaped(include_str!("../../data/evaluation.css"))) }
            }
            body {
                p.notice { "Research software, not a medical device." }
                (PreEscaped(tables))
                h2 { "Plots" }
                @for svg in plots(systems, probabilities)? { (PreEscaped(svg)) }
                @if !systems.is_empty() { (examples(benchmark, systems)) }
            }
        }
    };
    Ok(page.into_string())
}

fn plots(systems: &[System], probabilities: &[ProbabilityFigures]) -> Result<Vec<String>> {
    let mut plots = Vec::new();
    if !systems.is_empty() {
        let line = |system: &System| {
            let f1 = system.total.eighths.iter().map(|tally| tally.f1().unwrap_or(0.0));
            (system.name.clone(), (1..).map(f64::from).zip(f1).collect())
        };
        let (x, y) =
            (("Eighth of the vocabulary, commonest first", 1.0..8.0), ("Token F1", 0.0..1.0));
        let lines = systems.iter().map(line).collect();
        plots.push(Plot { title: "Common and rare words", x, y, legend: UpperRight, lines }.svg()?);
    }
    let name = |figures: &ProbabilityFigures| format!("{}, {}", figures.system, figures.source);
    if !probabilities.is_empty() {
        let lines =
            probabilities.iter().map(|figures| (name(figures), figures.reliability.clone()));
        let lines = lines.chain([("ideal".to_owned(), vec![(0.0, 0.0), (1.0, 1.0)])]).collect();
        let (x, y) = (("Probability given", 0.0..1.0), ("Share of positives", 0.0..1.0));
        plots.push(
            Plot { title: "Calibration, over all findings", x, y, legend: UpperLeft, lines }
                .svg()?,
        );
    }
    for figures in probabilities {
        let (x, y) = (("1 - specificity", 0.0..1.0), ("Sensitivity", 0.0..1.0));
        let title = &format!("ROC: {}", name(figures));
        plots.push(Plot { title, x, y, legend: LowerRight, lines: figures.curves.clone() }.svg()?);
    }
    Ok(plots)
}

fn examples(benchmark: &Benchmark, systems: &[System]) -> Markup {
    let marked = |report: &str, reference: &Tokens| {
        let is_hit = |written: &str| {
            let word = tokens(written).into_iter().next().unwrap_or_default();
            benchmark.scorer.ranks.is_high(&word, 8) == Some(false) && reference.contains(&word)
        };
        html! { @for word in report.split_whitespace() { @if is_hit(word) { mark { (word) } } @else { (word) } " " } }
    };
    let studies = benchmark.studies.iter().zip(&benchmark.scorer.references).enumerate();
    html! {
        h2 { "Examples" }
        p { "Evenly spaced over the split, not chosen. The real report's rare words are marked." }
        table.examples {
            tr { th { "real report" } @for system in systems { th { (system.name) } } }
            @for (at, (study, reference)) in studies.step_by(benchmark.studies.len().div_ceil(EXAMPLES)) {
                tr {
                    td { b { (study.id) } br; (marked(study.report.as_deref().unwrap_or_default(), reference)) }
                    @for system in systems { td { (marked(&system.reports[at], reference)) } }
                }
            }
        }
    }
}
