//! The check on typed text, on IU's reports. It needs the folder that `PLAINFILM_DATA` names.

use std::path::Path;
use std::{env, fs};

use plainfilm_models::findings::{Finding, FindingId, Occurrence, Side, State};
use serde_json::Value;

use super::*;

fn reports(split: &str) -> Vec<String> {
    let data = env::var_os("PLAINFILM_DATA").expect("PLAINFILM_DATA names the data folder");
    let file = fs::read(Path::new(&data).join("iu-xray/annotation.json")).unwrap();
    let splits: Value = serde_json::from_slice(&file).unwrap();
    let entries = splits[split].as_array().unwrap().iter();
    entries.map(|entry| entry["report"].as_str().unwrap().to_owned()).collect()
}

/// Each way to turn one finding's state, or its side, into the opposite.
fn flips(findings: &Findings) -> Vec<(FindingId, Finding)> {
    let mut flips = Vec::new();
    for (id, finding) in findings.stated() {
        let state = if finding.state().is_raised() { State::Absent } else { State::Present };
        flips.push((id, state.into()));
        let other = match finding.side() {
            Some(Side::Left) => Side::Right,
            Some(Side::Right) => Side::Left,
            _ => continue,
        };
        flips.extend(
            finding
                .state()
                .is_raised()
                .then(|| (id, Occurrence::new(finding.state(), [other.into()]).into())),
        );
    }
    flips
}

#[test]
#[ignore = "needs real data"]
fn real_reports_pass_beside_their_own_findings_and_not_beside_flipped_ones() {
    let split = env::var("PLAINFILM_SPLIT").unwrap_or("val".into());
    let reports = reports(&split);
    let (mut flagged, mut flipped, mut caught) = (0, 0, 0);
    for report in &reports {
        let own = LANGUAGE.label(report);
        flagged += usize::from(!LANGUAGE.review(&own, &[report]).contradictions.is_empty());
        for (id, finding) in flips(&own) {
            let mut wrong = own.clone();
            wrong.set(id, finding);
            let found = LANGUAGE.review(&wrong, &[report]).contradictions;
            flipped += 1;
            caught += usize::from(found.iter().any(|it| it.finding == id));
        }
    }
    println!("{flagged} of {} reports flagged; {caught} of {flipped} flips caught", reports.len());
    assert!(flagged * 100 <= reports.len() * 3 && caught * 100 >= flipped * 95);
}
