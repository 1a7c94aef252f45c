//! A box that is held against a hospital's own reports, and holds each update against them.

mod holding;
mod page;
mod proving;
mod referencing;

use plainfilm_models::reading::{Decisions, Thresholds};
use plainfilm_tests::node::Site;
use serde_json::{Value, json};

/// It asserts these findings in every film, and rules out the others.
fn asserting(findings: &[&str]) -> impl FnOnce(&mut Decisions) {
    move |decisions| {
        for rule in &mut decisions.rules {
            let from =
                if findings.contains(&rule.finding.as_str()) { 0.0 } else { Thresholds::NEVER };
            rule.thresholds =
                Some(Thresholds { absent_below: from, undecided_from: from, present_from: from });
        }
    }
}

/// Makes and sends a study for each accession number and patient ID.
fn send_studies<'a>(
    site: &Site,
    studies: impl IntoIterator<Item = (&'a str, &'a str)>,
    more: Value,
) {
    let study = |(accession, patient): (&str, &str)| {
        let mut attributes = more.clone();
        (attributes["AccessionNumber"], attributes["PatientID"]) =
            (json!(accession), json!(patient));
        (format!("film{accession}-{patient}"), attributes)
    };
    let files: serde_json::Map<String, Value> = studies.into_iter().map(study).collect();
    let names = Vec::from_iter(files.keys().cloned()).join(" ");
    site.make(files.into());
    site.send(&names);
}

fn import(site: &Site, table: &str) -> plainfilm_tests::Finished {
    site.write("reports.csv", table);
    site.plainfilm("reports import reports.csv --config node.toml")
}
