//! `reports`: the hospital's own reports. It works beside a running `serve`.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use plainfilm_models::findings::Edits;
use plainfilm_models::radiograph::limits::MAX_REPORT_BYTES;
use plainfilm_models::table::{EVERY_COLUMN, Row, Table, identifier, plain};

use super::agreement::{current_model, report_counts};
use super::place::{Site, person};
use crate::agreement::{Ledger, labelling};
use crate::log::complain;
use crate::store::StudyId;
use crate::store::reference_reports::{self, Filed, Incoming, followed_by, key};
use crate::store::studies::Person;

const ACCESSION: &str = "accession|accession number|accession no|accession nr|accession id|acc";
const REPORT: &str = "report|report text|text|findings";
const IMPRESSION: &str = "impression|conclusion";
const PATIENT: &str = "patient id|mrn|patient";
const STATUS: &str = "report status|status";
/// A row with any other status is left out. The letters are HL7's.
const FINAL: &str = "|f|c|final|finalised|finalized|signed|verified|validated|approved|authorised|authorized\
                     |complete|completed|reported|released|corrected|amended|addendum|addended";
const MAX_FILE_BYTES: u64 = 512 << 20;
/// So that no transaction keeps a running node waiting.
const BATCH: usize = 500;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Take reports from a table with the columns accession, report and, optionally, patient
    Import {
        #[command(flatten)]
        site: Site,
        #[arg(value_name = "FILE.csv")]
        file: PathBuf,
    },
    /// Put right what the labeller has read in a study's report
    Correct {
        #[command(flatten)]
        site: Site,
        /// The study's number, as `agreement --disagreements` lists it
        study: StudyId,
        /// ID=present, ID=absent or ID=uncertain
        #[arg(value_name = "FINDING", required = true)]
        findings: Vec<String>,
        /// Your name, as FAMILY^GIVEN
        #[arg(long, value_parser = person)]
        name: String,
    },
}

pub fn run(command: &Command) -> Result<()> {
    match command {
        Command::Import { site, file } => import(site, file),
        Command::Correct { site, study, findings, name } => {
            let store = site.place.open()?;
            let model = current_model(site, &store)?;
            let edits = Edits::parse(model.scheme(), findings.iter().map(String::as_str))?;
            let labels = edits.iter().map(|edit| (edit.id, edit.finding.state())).collect();
            let (ledger, person) = (Ledger::read(&store, &model)?, Person { name, user: None });
            labelling::correct(&store, &ledger, (*study, &labels), person)
        }
    }
}

fn import(site: &Site, file: &Path) -> Result<()> {
    let reports = read(file)?;
    let store = site.place.open_or_create()?;
    let (model, mut counts) = (current_model(site, &store)?, BTreeMap::<Filed, usize>::new());
    for batch in reports.chunks(BATCH) {
        for (filed, count) in store.write(|db| reference_reports::file(db, batch, "a table"))? {
            *counts.entry(filed).or_default() += count;
        }
    }
    let [new, changed, known, ours] = [Filed::New, Filed::Changed, Filed::Known, Filed::Ours]
        .map(|filed| counts.get(&filed).copied().unwrap_or(0));
    if ours > 0 {
        complain(&format!("left out {ours} reports that Plainfilm itself drafted"));
    }
    let standing = report_counts(&Ledger::read(&store, &model)?.reports);
    Ok(writeln!(
        io::stdout(),
        "Imported {new} new, {changed} changed and {known} known.\n{standing}"
    )?)
}

/// A fault in any row refuses the file, before anything is stored.
fn read(file: &Path) -> Result<Vec<Incoming>> {
    let size = fs::metadata(file).with_context(|| format!("cannot read {}", file.display()))?.len();
    ensure!(
        size <= MAX_FILE_BYTES,
        "{} is over {} MiB; split it",
        file.display(),
        MAX_FILE_BYTES >> 20
    );
    let table = Table::read_with_prose(file, &[ACCESSION, REPORT], &[EVERY_COLUMN])?;
    let (mut reports, mut places) = (Vec::<Incoming>::new(), HashMap::new());
    let (mut passed_over, mut repeated) = (0, 0);
    for row in table.rows() {
        let Some(report) = report(&row)? else {
            passed_over += 1;
            continue;
        };
        let whose = (key(&report.accession), key(&report.patients[0]));
        let place = *places.entry(whose).or_insert(reports.len());
        match reports.get_mut(place) {
            Some(earlier) => {
                repeated += usize::from(earlier.text != report.text);
                earlier.text = followed_by(&earlier.text, &report.text);
            }
            None => reports.push(report),
        }
    }
    ensure!(
        !reports.is_empty(),
        "{} holds no final report with an accession number",
        file.display()
    );
    if passed_over > 0 {
        complain(&format!(
            "left out {passed_over} rows without a number or a report, or not final (a final status is blank, or such as final, signed or corrected)"
        ));
    }
    if repeated > 0 {
        complain(&format!(
            "took {repeated} rows as corrections of an earlier row with their number; no date is read, so put the latest last"
        ));
    }
    Ok(reports)
}

fn report(row: &Row) -> Result<Option<Incoming>> {
    let number = |column| {
        let cell = row.text(column);
        ensure!(!cell.contains('\n'), row.fault("a quotation mark is not closed"));
        identifier(cell).map_err(|error| row.fault(error))
    };
    let (accession, patient) = (number(ACCESSION)?, number(PATIENT)?);
    let text = match row.text(IMPRESSION) {
        "" => row.text(REPORT).to_owned(),
        impression => format!("{}\n\nImpression: {impression}", row.text(REPORT)),
    };
    let limit = MAX_REPORT_BYTES >> 10;
    ensure!(text.len() <= MAX_REPORT_BYTES, row.fault(format!("the report is over {limit} KiB")));
    let status = plain(row.text(STATUS));
    let is_final = FINAL.split('|').any(|word| word == status);
    let is_report = is_final && !accession.is_empty() && !text.is_empty();
    Ok(is_report.then(|| Incoming { accession, patients: vec![patient], version: None, text }))
}
