//! An answer, laid out for a person.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use plainfilm_models::batch::Answer;
use plainfilm_models::draft::{Draft, Entry, Outcome};
use plainfilm_models::findings::State;
use textwrap::WordSplitter;

use crate::log::printable;
use crate::report::Body;
use crate::wording::{NOTHING_STATED, notice, percent};

const WIDTH: usize = 80;
const BAR_CELLS: usize = 20;
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const ALERT: Style = AnsiColor::Red.on_default().bold();
const CAUTION: Style = AnsiColor::Yellow.on_default().bold();

/// The report comes first.
pub fn write(out: &mut impl Write, answer: &Answer, details: bool) -> io::Result<()> {
    let draft = match &answer.record.outcome {
        Outcome::Drafted(draft) => draft,
        Outcome::NotAnalysed(refusal) => {
            heading(out, answer)?;
            return writeln!(out, "{CAUTION}Not analysed:{CAUTION:#} {refusal}.\n");
        }
        Outcome::Failed(_) => return Ok(()),
    };
    heading(out, answer)?;
    if !(answer.subject.files.is_empty() && answer.record.notes.is_empty()) {
        writeln!(out)?;
    }
    if !draft.quality.is_empty() {
        let flaws: Vec<_> = draft.quality.iter().map(ToString::to_string).collect();
        writeln!(out, "{ALERT}Image quality:{ALERT:#} {}.\n", flaws.join(", "))?;
    }
    let title = if draft.checked { "FINDINGS" } else { "FINDINGS (TIMER, NOT CHECKED)" };
    let Body { findings, measurements, impression, .. } = Body::of_draft(draft);
    section(out, title, if findings.is_empty() { NOTHING_STATED } else { &findings })?;
    section(out, "IMPRESSION", &impression)?;
    section(out, "MEASURED", &measurements)?;
    if details {
        scores(out, draft, &answer.record.model)?;
        section(out, "NOT ASSESSED", &draft.names_in(State::NotAssessed))?;
    }
    for (title, files) in [("HEAT MAPS", &answer.heat_maps), ("MASKS", &answer.masks)] {
        let lines = files.iter().map(|path| printable(&path.to_string_lossy()));
        section(out, title, &lines.collect::<Vec<_>>().join("\n"))?;
    }
    let folded = match draft.in_state(State::NotAssessed).count() {
        _ if details => None,
        0 => None,
        1 => Some(format!("Not assessed: {}.", draft.names_in(State::NotAssessed))),
        count => Some(format!(
            "{count} findings were not assessed. --details lists them, with the others' scores."
        )),
    };
    folded.iter().try_for_each(|line| writeln!(out, "{line}"))?;
    writeln!(out, "{CAUTION}{}{CAUTION:#}\n", textwrap::fill(&notice(draft), WIDTH))
}

fn scores(out: &mut impl Write, draft: &Draft, model: &str) -> io::Result<()> {
    if draft.findings.iter().all(|entry| entry.probability.is_none()) {
        return Ok(());
    }
    table(out, draft)?;
    let any = |abnormal| format!("Probability of any finding: {}. ", percent(abnormal));
    let any = draft.abnormal_probability.map(any).unwrap_or_default();
    writeln!(out, "\n{DIM}{any}Model {model}.{DIM:#}\n")
}

fn heading(out: &mut impl Write, answer: &Answer) -> io::Result<()> {
    for file in &answer.subject.files {
        writeln!(out, "{BOLD}{}{BOLD:#}", printable(&file.to_string_lossy()))?;
    }
    let patient: Vec<_> =
        [&answer.subject.patient.name, &answer.subject.patient.id].into_iter().flatten().collect();
    if !patient.is_empty() {
        let parts: Vec<_> = patient.into_iter().map(|part| printable(part)).collect();
        writeln!(out, "Patient: {}", parts.join(", "))?;
    }
    answer.record.notes.iter().try_for_each(|note| writeln!(out, "{}", printable(note)))
}

fn table(out: &mut impl Write, draft: &Draft) -> io::Result<()> {
    let groups = [
        (State::Present, "Present", ALERT),
        (State::Uncertain, "Uncertain", CAUTION),
        (State::Undecided, "Undecided: needs a look", CAUTION),
        (State::Obscured, "Obscured", CAUTION),
        (State::Absent, "Absent", BOLD),
        (State::Omitted, "Omitted", DIM),
    ];
    let probability = |entry: &Entry| entry.probability.unwrap_or_default();
    for (state, title, style) in groups {
        // A score at which the model has no skill would only mislead.
        let is_scored = |entry: &&Entry| {
            entry.probability.is_some() && entry.proposed.state() != State::NotAssessed
        };
        let mut entries: Vec<&Entry> = draft
            .in_state(state)
            .filter(|it| is_scored(it) || it.edited || it.implied > 0)
            .collect();
        entries.sort_by(|a, b| probability(b).total_cmp(&probability(a)));
        if !entries.is_empty() {
            writeln!(out, "{style}{title}{style:#}")?;
        }
        for entry in entries {
            let filled = (probability(entry) * BAR_CELLS as f32).round() as usize;
            let bar =
                format!("{}{DIM}{}{DIM:#}", "█".repeat(filled), "·".repeat(BAR_CELLS - filled));
            let remarks = entry
                .modifiers
                .iter()
                .map(|it| it.as_str())
                .chain(entry.edited.then_some("set by you"));
            let remarks = remarks.collect::<Vec<_>>().join(", ");
            let score = match is_scored(&entry) {
                true => format!("{:>4} {bar}", percent(probability(entry))),
                false => " ".repeat(5 + BAR_CELLS),
            };
            let row = format!("  {:<27}{score} {remarks}", entry.id);
            writeln!(out, "{}", row.trim_end())?;
        }
    }
    Ok(())
}

fn section(out: &mut impl Write, title: &str, text: &str) -> io::Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    let indented = textwrap::Options::new(WIDTH).initial_indent("  ").subsequent_indent("  ");
    let indented = indented.break_words(false).word_splitter(WordSplitter::NoHyphenation);
    writeln!(out, "{BOLD}{title}{BOLD:#}\n{}\n", textwrap::fill(text, indented))
}
