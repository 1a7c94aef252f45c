//! `check`: what a corpus holds, and what is wrong with it, before any training.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;
use plainfilm_models::findings::{FindingId, Scheme, State};
use plainfilm_models::radiograph;
use plainfilm_models::text::{Language, STANDARD_LANGUAGE, sentences};
use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::corpus::{self, ImageFile, LabelRules, Source, Split, StateSet, Study};
use crate::progress;

const SPLITS: [Split; 3] = [Split::Train, Split::Val, Split::Test];
const LISTED_FAULTS: usize = 20;

#[derive(clap::Args)]
pub struct Request {
    /// The folder that holds the sources
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Only these sources, each READER or NAME=READER[:PATH] [default: all that are there]
    #[arg(long, value_name = "SOURCE", value_delimiter = ',')]
    source: Vec<Source>,
    /// Only open each image, without decoding it. Copies across splits are then not found
    #[arg(long)]
    quick: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Counts {
    patients: usize,
    studies: usize,
    frontals: usize,
    laterals: usize,
    reports: usize,
}

#[derive(Serialize)]
struct Balance {
    /// In training, validation and test.
    positive: [usize; 3],
    uncertain: usize,
    negative: usize,
    unknown: usize,
}

/// Of the training reports.
#[derive(Serialize)]
struct Tokens {
    tokens: usize,
    words: usize,
    words_seen_once: usize,
    /// The share of the tokens that the commonest eighth of the words make up.
    top_eighth: f64,
}

#[derive(Serialize)]
struct Summary {
    splits: BTreeMap<&'static str, Counts>,
    labels: BTreeMap<String, Balance>,
    tokens: Option<Tokens>,
}

#[derive(Serialize)]
struct CorpusCheck {
    sources: BTreeMap<&'static str, Summary>,
    unreadable: Vec<String>,
    leaks: Vec<String>,
}

/// The report, and whether it has no fault.
pub fn check(request: &Request) -> Result<(String, bool)> {
    let (scheme, sources) =
        (Scheme::standard(), Source::wanted_or_present(&request.data, &request.source)?);
    let language = Language::parse(STANDARD_LANGUAGE, &scheme)?;
    let studies = corpus::read(&request.data, &sources, &LabelRules::new(&scheme, &language))?;
    let summary = |&Source { id: source, .. }: &Source| {
        let own: Vec<&Study> = studies.iter().filter(|study| study.source == source).collect();
        (source.name(), summarise(&own, &scheme))
    };
    let (unreadable, copies) = read_images(&studies, request.quick);
    let leaks = corpus::leaks(&studies).into_iter().chain(copies).collect();
    let report = CorpusCheck { sources: sources.iter().map(summary).collect(), unreadable, leaks };
    let text =
        if request.json { serde_json::to_string(&report)? + "\n" } else { in_words(&report)? };
    Ok((text, report.unreadable.is_empty() && report.leaks.is_empty()))
}

fn summarise(studies: &[&Study], scheme: &Scheme) -> Summary {
    let of = |split: Split| studies.iter().filter(move |study| study.split == split);
    let counts = |split: Split| {
        let views = |lateral| {
            of(split).flat_map(|study| &study.images).filter(|it| it.lateral == lateral).count()
        };
        let patients = of(split).map(|study| &study.patient).collect::<BTreeSet<_>>().len();
        let reports = of(split).filter(|study| study.report.is_some()).count();
        (
            split.name(),
            Counts {
                patients,
                studies: of(split).count(),
                frontals: views(false),
                laterals: views(true),
                reports,
            },
        )
    };
    let balance = |id: FindingId| {
        let count = |holds: &dyn Fn(StateSet) -> bool| {
            studies.iter().filter(|it| holds(it.labels[id].reference)).count()
        };
        Balance {
            positive: SPLITS.map(|split| {
                of(split).filter(|it| it.labels[id].reference.truth() == Some(true)).count()
            }),
            uncertain: count(&|states| states == StateSet::only(State::Uncertain)),
            negative: count(&|states| states.truth() == Some(false)),
            unknown: count(&|states| states.is_raised().is_none()),
        }
    };
    let labels = scheme.ids().map(|id| (id.to_string(), balance(id)));
    let reports = of(Split::Train).filter_map(|study| study.report.as_deref());
    Summary { splits: SPLITS.map(counts).into(), labels: labels.collect(), tokens: tokens(reports) }
}

fn tokens<'a>(reports: impl Iterator<Item = &'a str>) -> Option<Tokens> {
    let mut counts: HashMap<String, usize> = HashMap::new();
    reports
        .flat_map(sentences)
        .flatten()
        .filter(|word| word != ",")
        .for_each(|word| *counts.entry(word).or_default() += 1);
    let mut counts: Vec<usize> = counts.into_values().collect();
    counts.sort_by(|a, b| b.cmp(a));
    let (tokens, top): (usize, usize) =
        (counts.iter().sum(), counts[..counts.len().div_ceil(8)].iter().sum());
    let words_seen_once = counts.iter().filter(|&&count| count == 1).count();
    (tokens > 0).then(|| Tokens {
        tokens,
        words: counts.len(),
        words_seen_once,
        top_eighth: top as f64 / tokens as f64,
    })
}

/// The files that do not read, and the pictures that are in two splits.
fn read_images(studies: &[Study], is_quick: bool) -> (Vec<String>, Vec<String>) {
    let images: Vec<(Split, &ImageFile)> =
        studies.iter().flat_map(|study| study.images.iter().map(|it| (study.split, it))).collect();
    let bar = progress::bar("images", images.len());
    let digest = |(_, image): &(Split, &ImageFile)| {
        bar.inc(1);
        if is_quick {
            return radiograph::read_tags(&image.path).map(|_| None);
        }
        let bytes: Vec<u8> = radiograph::read(&image.path)?
            .picture
            .pixels
            .into_iter()
            .flat_map(u16::to_le_bytes)
            .collect();
        Ok(Some(Sha256::digest(bytes)))
    };
    let (mut unreadable, mut copies, mut seen) = (Vec::new(), Vec::new(), HashMap::new());
    for (&(split, image), digest) in
        images.iter().zip(images.par_iter().map(digest).collect::<Vec<_>>())
    {
        match digest
            .map(|digest| digest.map(|digest| *seen.entry(digest).or_insert((split, image))))
        {
            Err(error) => unreadable.push(format!("{}: {error}", image.path.display())),
            Ok(Some((other, first))) if other != split => copies.push(format!(
                "{} in {} has the pixels of {} in {}",
                image.path.display(),
                split.name(),
                first.path.display(),
                other.name()
            )),
            Ok(_) => {}
        }
    }
    (unreadable, copies)
}

fn in_words(report: &CorpusCheck) -> Result<String> {
    let mut text = String::new();
    for (source, Summary { splits, labels, tokens }) in &report.sources {
        writeln!(
            text,
            "{source:<28}{:>9}{:>9}{:>9}{:>9}{:>9}",
            "patients", "studies", "frontals", "laterals", "reports"
        )?;
        for name in SPLITS.map(Split::name) {
            let Counts { patients, studies, frontals, laterals, reports } = splits[name];
            writeln!(
                text,
                "  {name:<26}{patients:>9}{studies:>9}{frontals:>9}{laterals:>9}{reports:>9}"
            )?;
        }
        writeln!(
            text,
            "\n  {:<26}{:>9}{:>9}{:>9}{:>11}{:>9}{:>12}",
            "positives in", "train", "val", "test", "uncertain", "unknown", "prevalence"
        )?;
        for (id, &Balance { positive: [train, val, test], uncertain, negative, unknown }) in labels
        {
            let positive = train + val + test;
            if positive + negative > 0 {
                let share = 100.0 * positive as f64 / (positive + negative) as f64;
                writeln!(
                    text,
                    "  {id:<26}{train:>9}{val:>9}{test:>9}{uncertain:>11}{unknown:>9}{share:>11.1}%"
                )?;
            }
        }
        if let Some(Tokens { tokens, words, words_seen_once, top_eighth }) = tokens {
            let share = 100.0 * top_eighth;
            writeln!(
                text,
                "\n  {tokens} training tokens of {words} words. The commonest eighth make up {share:.0}%, and {words_seen_once} occur once."
            )?;
        }
        writeln!(text)?;
    }
    for (what, faults) in
        [("unreadable images", &report.unreadable), ("leaks across splits", &report.leaks)]
    {
        let more = if faults.len() > LISTED_FAULTS { "; --json lists them all" } else { "" };
        writeln!(text, "{} {what}{more}", faults.len())?;
        faults.iter().take(LISTED_FAULTS).try_for_each(|fault| writeln!(text, "  {fault}"))?;
    }
    Ok(text)
}
