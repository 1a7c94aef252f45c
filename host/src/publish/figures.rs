//! A bundle's validation figures beside those of the release that it would replace.

use std::collections::{BTreeMap, BTreeSet};

use plainfilm_models::release::ReleaseMetadata;
use serde_json::Value;

/// In thousandths. A smaller drop is not clear, however narrow the intervals.
const MIN_DROP: u32 = 20;

type Figures = BTreeMap<String, [u32; 3]>;

/// For each source: two summaries, and each finding that the model assesses.
pub fn of(metrics: &str) -> Figures {
    let metrics: Value = serde_json::from_str(metrics).unwrap_or_default();
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let mut figures = Figures::new();
    for source in list(&metrics) {
        let mut add = |name: &str, estimate: &Value| {
            let numbers = [&estimate["value"], &estimate["interval"][0], &estimate["interval"][1]];
            if numbers.iter().all(|number| number.is_number()) {
                let key = format!("{} {name}", source["source"].as_str().unwrap_or_default());
                figures.insert(
                    key,
                    numbers.map(|it| (1000.0 * it.as_f64().unwrap_or_default()).round() as u32),
                );
            }
        };
        add("(mean of five)", &source["mean_auroc_of_five"]);
        add("(any finding)", &source["abnormal_auroc"]);
        for finding in list(&source["findings"]).iter().filter(|it| !it["present"].is_null()) {
            add(finding["id"].as_str().unwrap_or_default(), &finding["auroc"]);
        }
    }
    figures
}

fn cell(figure: Option<&[u32; 3]>) -> String {
    let in_words = |figure: &[u32; 3]| {
        let [value, low, high] = figure.map(|number| f64::from(number) / 1000.0);
        format!("{value:.3} ({low:.2}-{high:.2})")
    };
    figure.map_or("-".to_owned(), in_words)
}

pub fn table(current: Option<&ReleaseMetadata>, new: &ReleaseMetadata) -> String {
    let names: BTreeSet<_> =
        current.into_iter().chain([new]).flat_map(|it| it.figures.keys()).collect();
    let row = |name: &str, old: &str, new: &str| format!("{name:<34}{old:<24}{new}\n");
    let heading = current
        .map_or("no release yet".to_owned(), |it| format!("{} (release {})", it.model, it.number));
    let rows = names.into_iter().map(|name| {
        row(name, &cell(current.and_then(|it| it.figures.get(name))), &cell(new.figures.get(name)))
    });
    row("Validation AUROC", &heading, &new.model) + &rows.collect::<String>()
}

/// A figure has clearly fallen when its whole interval lies below the old value.
pub fn regressions(current: &ReleaseMetadata, new: &ReleaseMetadata) -> Vec<String> {
    let source = |name: &str| name.split(' ').next().map(str::to_owned);
    let is_measured = |name: &&String| new.figures.keys().any(|own| source(own) == source(name));
    let shared: Vec<&String> = current.figures.keys().filter(is_measured).collect();
    if shared.is_empty() && !current.figures.is_empty() {
        return vec![format!("it has no figure to compare with release {}", current.number)];
    }
    let fault = |name: &String| match (current.figures[name], new.figures.get(name)) {
        (_, None) => Some(format!("{name} is no longer assessed")),
        ([old, ..], Some(&[value, _, high])) if high < old && value + MIN_DROP <= old => {
            Some(format!("{name} is clearly worse"))
        }
        _ => None,
    };
    shared.into_iter().filter_map(fault).collect()
}
