//! `label`: from reports to findings.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use plainfilm_models::bundle::Bundle;
use plainfilm_models::findings::{Finding, FindingId, Findings, Modifier, Scheme, State};
use plainfilm_models::lines::for_each_line;
use plainfilm_models::text::{Language, STANDARD_LANGUAGE};
use serde::Serialize;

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
    let json = JsonWriter::new(&scheme);
    let answer =
        |findings| if as_json { json.write(&findings) } else { as_typed(&scheme, &findings) };
    for_each_line(io::stdin().lock(), MAX_LINE_BYTES, |number, line| {
        let line = line.with_context(|| format!("line {number}"))?;
        let report =
            str::from_utf8(line).with_context(|| format!("line {number}: save it as UTF-8"))?;
        Ok(writeln!(io::stdout(), "{}", answer(language.label(report)))?)
    })
}

/// Nearly all findings of a report are omitted, so their JSON is made only once.
struct JsonWriter<'a> {
    scheme: &'a Scheme,
    omitted: Vec<String>,
}

impl<'a> JsonWriter<'a> {
    fn new(scheme: &'a Scheme) -> Self {
        let omitted = scheme.ids().map(|id| member(scheme, id, &State::Omitted.into())).collect();
        Self { scheme, omitted }
    }

    fn write(&self, findings: &Findings) -> String {
        let mut members: Vec<Cow<str>> = self.omitted.iter().map(Cow::from).collect();
        for (at, id, finding) in in_order(self.scheme, findings) {
            members[at] = member(self.scheme, id, finding).into();
        }
        format!("{{\"findings\":{{{}}}}}", members.join(","))
    }
}

fn member(scheme: &Scheme, id: FindingId, occurrences: &Finding) -> String {
    #[derive(Serialize)]
    struct Label<'a> {
        state: State,
        modifiers: Vec<Modifier>,
        occurrences: &'a Finding,
    }
    let label = Label {
        state: occurrences.state(),
        modifiers: scheme.summary(id, occurrences),
        occurrences,
    };
    let [key, value] = [serde_json::to_string(&id), serde_json::to_string(&label)]
        .map(|json| json.expect("it is plain data"));
    format!("{key}:{value}")
}

/// Each with its position in the scheme.
fn in_order<'a>(scheme: &Scheme, findings: &'a Findings) -> Vec<(usize, FindingId, &'a Finding)> {
    let placed = findings.iter().filter_map(|(id, it)| Some((scheme.position(&id)?, id, it)));
    let mut placed: Vec<_> = placed.collect();
    placed.sort_unstable_by_key(|&(at, ..)| at);
    placed
}

/// As `plainfilm describe` reads them.
fn as_typed(scheme: &Scheme, findings: &Findings) -> String {
    let typed = in_order(scheme, findings).into_iter().map(|(_, id, it)| format!("{id}={it}"));
    typed.collect::<Vec<_>>().join(" ")
}
