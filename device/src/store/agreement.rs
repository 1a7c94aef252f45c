//! How often signers kept what the model proposed.

use anyhow::Result;
use plainfilm_models::draft::Draft;
use rusqlite::{Connection, Row};
use serde::Serialize;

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

pub fn count(db: &Connection, model: &str, signed: &Draft) -> Result<()> {
    let mut add = db.prepare_cached(
        "INSERT INTO agreement VALUES (?, ?, ?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1",
    )?;
    for entry in &signed.findings {
        add.execute([model, &entry.name, entry.proposed.state().word(), entry.state().word()])?;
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
        "SELECT model, finding, {} FROM agreement GROUP BY model, finding ORDER BY model DESC, finding",
        pairs.join(", ")
    ))?;
    let read = |row: &Row| {
        let pair = |at: usize| Ok::<_, rusqlite::Error>([row.get(at)?, row.get(at + 1)?]);
        let (model, finding) = (row.get(0)?, row.get(1)?);
        Ok(Agreement { model, finding, present: pair(2)?, absent: pair(4)?, left_open: pair(6)? })
    };
    Ok(query.query_map([], read)?.collect::<Result<_, _>>()?)
}
