//! `label`: from reports to findings.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use plainfilm_models::bundle::Bundle;
use plainfilm_models::findings::{Findings, Scheme};
use plainfilm_models::lines::for_each_line;
use plainfilm_models::text::{Language, STANDARD_LANGUAGE};
use serde_json::{Map, json};

const MAX_LINE_BYTES: usize = 1024 * 1024;

/// Answers each line of standard input with one of standard output.
pub fn label(bundle_file: Option<&Path>, as_json: bool) -> Result<()> {
    let (scheme, language) = match bundle_file {
        Some(file) => {
            let manifest = Bundle::read(file).with_context(|| file.display().to_string())?.manifest;
            (manifest.scheme, manifest.language)
        }
        None => (Scheme::standard(), STANDARD_LANGUAGE.to_owned()),
    };
    let language = Language::parse(&language, &scheme)?;
    let answer = if as_json { in_json } else { as_typed };
    for_each_line(io::stdin().lock(), MAX_LINE_BYTES, |number, line| {
        let line = line.with_context(|| format!("line {number}"))?;
        let report =
            str::from_utf8(line).with_context(|| format!("line {number}: save it as UTF-8"))?;
        Ok(writeln!(io::stdout(), "{}", answer(&scheme, &language.label(report)))?)
    })
}

fn in_json(scheme: &Scheme, findings: &Findings) -> String {
    let entry = |id| json!({"state": findings.state(id), "modifiers": scheme.summary(id, &findings[id]), "occurrences": findings[id]});
    let findings: Map<_, _> = scheme.ids().map(|id| (id.to_string(), entry(id))).collect();
    json!({"findings": findings}).to_string()
}

/// As `plainfilm describe` reads them.
fn as_typed(scheme: &Scheme, findings: &Findings) -> String {
    let typed = scheme
        .ids()
        .filter(|&id| findings.state(id).is_stated())
        .map(|id| format!("{id}={}", findings[id]));
    typed.collect::<Vec<_>>().join(" ")
}
