//! How often signers kept what the model proposed.

use anyhow::Result;
use rusqlite::{Connection, Row};
use serde::Serialize;

use super::revision::Revision;
use super::{StudyId, studies};

/// Of one model's signed studies. Each pair is how many, and in how many of them the signer differed.
#[derive(Serialize, ts_rs::TS)]
pub struct Agreement {
    pub model: String,
    pub finding: String,
    /// Overruled by anything but present.
    pub present: [i64; 2],
    /// Overruled by present or uncertain.
    pub absent: [i64; 2],
    /// Undecided or not assessed, and then signed as present or uncertain.
    pub left_open: [i64; 2],
}

/// A study counts as its latest revision has it, and not at all unless that is signed.
pub(super) fn recount(db: &Connection, study: StudyId, latest: &Revision) -> Result<()> {
    let counted =
        db.query_row("SELECT counted FROM studies WHERE id = ?", [study], |row| row.get(0))?;
    if let Some(number) = counted {
        add(db, &studies::revision(db, study, number)?, -1)?;
    }
    let signed = Some(latest).filter(|latest| latest.signer.is_some());
    db.execute("UPDATE studies SET counted = ? WHERE id = ?", (signed.map(|it| it.number), study))?;
    signed.map_or(Ok(()), |signed| add(db, signed, 1))
}

fn add(db: &Connection, signed: &Revision, count: i64) -> Result<()> {
    let mut add = db.prepare_cached(
        "INSERT INTO agreement VALUES (?1, ?2, ?3, ?4, max(?5, 0)) ON CONFLICT DO UPDATE SET count = max(count + ?5, 0)",
    )?;
    for entry in signed.draft().into_iter().flat_map(|draft| &draft.findings) {
        let [proposed, stated] = [entry.proposed.state(), entry.state()].map(|state| state.word());
        add.execute((&signed.record.model, &entry.name, proposed, stated, count))?;
    }
    Ok(())
}

pub fn all(db: &Connection) -> Result<Vec<Agreement>> {
    let raised = "signed IN ('present', 'uncertain')";
    let pairs = [
        ("proposed = 'present'", "signed != 'present'"),
        ("proposed = 'absent'", raised),
        ("proposed NOT IN ('present', 'absent')", raised),
    ]
    .map(|(all, differing)| format!("sum(count * ({all})), sum(count * ({all} AND {differing}))"));
    let mut query = db.prepare(&format!(
        "SELECT model, finding, {} FROM agreement WHERE count GROUP BY model, finding ORDER BY model DESC, finding",
        pairs.join(", ")
    ))?;
    let read = |row: &Row| {
        let pair = |at: usize| Ok::<_, rusqlite::Error>([row.get(at)?, row.get(at + 1)?]);
        let (model, finding) = (row.get(0)?, row.get(1)?);
        Ok(Agreement { model, finding, present: pair(2)?, absent: pair(4)?, left_open: pair(6)? })
    };
    Ok(query.query_map([], read)?.collect::<Result<_, _>>()?)
}
