//! The two forms of a manifest.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, iter};

use anyhow::{Context, Result, bail, ensure};
use plainfilm_models::findings::State;
use serde_json::{Map, Value};

use super::entry::{Column, Columns, Entry, PATH_NAMES};
use crate::corpus::table::{self, Table, plain};
use crate::corpus::{ReaderContext, StateSet};

const ENDINGS: [&str; 4] = ["manifest.csv", "manifest.tsv", "manifest.txt", "manifest.jsonl"];
/// Of `plainfilm export-training`.
const EXPORT_FORMAT: u64 = 1;

pub fn read(folder: &Path, context: &ReaderContext) -> Result<(PathBuf, Vec<Entry>)> {
    let is_manifest = |path: &PathBuf| {
        path.file_name().is_some_and(|name| ENDINGS.iter().any(|it| name.eq_ignore_ascii_case(it)))
    };
    let files: Vec<PathBuf> =
        fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(is_manifest).collect();
    let [file] = &files[..] else {
        bail!(
            "{} needs one manifest.csv or manifest.jsonl, and has {}",
            folder.display(),
            files.len()
        )
    };
    let (columns, mut unused) = (Columns::new(context), BTreeSet::new());
    let is_json = file.extension().is_some_and(|it| it.eq_ignore_ascii_case("jsonl"));
    let mut entries =
        (if is_json { json_lines } else { table })(file, &columns, context, &mut unused)?;
    ensure!(!entries.is_empty(), "{} lists no image", file.display());
    unused.remove("");
    if !unused.is_empty() {
        eprintln!("{}: not used: {}", context.source.name(), Vec::from_iter(unused).join(", "));
    }
    // A list denies only the findings that some list names: the site may never look for the others.
    let asked: BTreeSet<usize> =
        entries.iter().flat_map(|entry| entry.listed.iter().flatten()).copied().collect();
    for Entry { listed, labels, .. } in &mut entries {
        for (listed, &place) in
            listed.iter().flat_map(|listed| asked.iter().map(move |place| (listed, place)))
        {
            let states = if listed.contains(&place) {
                StateSet::only(State::Present)
            } else {
                StateSet::NOT_RAISED
            };
            labels[place].get_or_insert(states.into());
        }
    }
    Ok((file.clone(), entries))
}

/// From cells and their names. Those that mean nothing are added to `unused`.
fn entry(
    line: u64,
    cells: &[(&str, &str)],
    columns: &Columns,
    context: &ReaderContext,
    unused: &mut BTreeSet<String>,
) -> Result<Entry> {
    let (mut known, mut names) = (Vec::new(), BTreeSet::new());
    for (&(name, cell), column) in cells.iter().zip(columns.of(cells.iter().map(|cell| cell.0))) {
        let Some(column) = column else {
            unused.insert(plain(name));
            continue;
        };
        ensure!(names.insert(plain(name)), "{name} is given twice");
        known.push((column, cell));
    }
    known.sort_by_key(|cell| cell.0 != Column::Path);
    let mut entry = Entry::new(line, context.scheme);
    known
        .into_iter()
        .try_for_each(|(column, cell)| entry.set(column, cell, columns, context.scheme))?;
    for &place in entry.listed.iter().flatten() {
        let is_denied = entry.labels[place].is_some_and(|it| it.target.is_raised() == Some(false));
        ensure!(!is_denied, "{} is both listed and denied", context.scheme.kinds()[place].id);
    }
    Ok(entry)
}

fn table(
    file: &Path,
    columns: &Columns,
    context: &ReaderContext,
    unused: &mut BTreeSet<String>,
) -> Result<Vec<Entry>> {
    let table = Table::read_with_prose(file, &[PATH_NAMES], &[table::EVERY_COLUMN])?;
    let read = |row: table::Row| {
        let values = row.values().chain(iter::repeat(""));
        let cells: Vec<_> = table.header().iter().map(String::as_str).zip(values).collect();
        let entry = entry(row.line(), &cells, columns, context, unused)
            .map_err(|error| row.fault(format!("{error:#}")))?;
        ensure!(!entry.images.is_empty(), row.fault("it names no image"));
        Ok(entry)
    };
    table.rows().map(read).collect()
}

fn json_lines(
    file: &Path,
    columns: &Columns,
    context: &ReaderContext,
    unused: &mut BTreeSet<String>,
) -> Result<Vec<Entry>> {
    let text = table::read_text(file)?;
    let lines = (1..)
        .zip(text.trim_start_matches('\u{feff}').lines())
        .filter(|(_, line)| !line.trim().is_empty());
    let read = |(number, line)| {
        json_line(number, line, columns, context, unused)
            .with_context(|| format!("{}, line {number}", file.display()))
    };
    lines.map(read).collect()
}

fn as_cell(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) if items.is_empty() => "none".to_owned(),
        Value::Array(items) => items.iter().map(as_cell).collect::<Vec<_>>().join("|"),
        other => other.to_string(),
    }
}

fn json_line(
    number: u64,
    line: &str,
    columns: &Columns,
    context: &ReaderContext,
    unused: &mut BTreeSet<String>,
) -> Result<Entry> {
    let object: Map<String, Value> =
        serde_json::from_str(line).context("each line has to be one JSON object")?;
    let (mut fields, mut images, mut format) = (Vec::new(), &[][..], None);
    for (key, value) in &object {
        match (&*plain(key), value) {
            ("format", Value::Number(number)) => format = number.as_u64(),
            ("images" | "imagepath" | "paths", Value::Array(items)) => images = items,
            ("findings" | "labels", Value::Object(findings)) => fields.extend(findings),
            _ => fields.push((key, value)),
        }
    }
    ensure!(
        format <= Some(EXPORT_FORMAT),
        "it has format {}, and this release reads up to {EXPORT_FORMAT}",
        format.unwrap_or(0)
    );
    let mut read = |fields: &[(&String, &Value)]| {
        let texts: Vec<String> = fields.iter().map(|(_, value)| as_cell(value)).collect();
        let cells: Vec<_> =
            fields.iter().zip(&texts).map(|(field, text)| (&**field.0, &**text)).collect();
        entry(number, &cells, columns, context, unused)
    };
    let mut entry = Entry { is_exported: format.is_some(), ..read(&fields)? };
    let path = "path".to_owned();
    for image in images {
        // A bare path has the line's own view.
        let own: Vec<_> = match image.as_object() {
            Some(own) => own.iter().collect(),
            None => fields.iter().copied().chain([(&path, image)]).collect(),
        };
        entry.images.extend(read(&own)?.images);
    }
    ensure!(!entry.images.is_empty(), "it names no image");
    Ok(entry)
}
