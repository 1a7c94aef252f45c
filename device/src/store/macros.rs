//! Each reader's own macros.

use anyhow::{Result, ensure};
use rusqlite::{Connection, params};

use super::Json;
use super::studies::Refused;
use crate::config::Macro;

const MAX_MACROS: usize = 200;

/// By name.
pub fn of(db: &Connection, user: &str) -> Result<Vec<Macro>> {
    let mut query = db.prepare_cached("SELECT content FROM macros WHERE user = ? ORDER BY key")?;
    let all = query.query_map([user], |row| row.get(0).map(|Json(one)| one))?;
    Ok(all.collect::<Result<_, _>>()?)
}

/// It replaces one of the same name.
pub fn save(db: &Connection, user: &str, one: &Macro) -> Result<()> {
    let key = Macro::key(&one.name);
    db.execute("INSERT OR REPLACE INTO macros VALUES (?, ?, ?)", params![user, key, Json(one)])?;
    ensure!(
        of(db, user)?.len() <= MAX_MACROS,
        Refused::Invalid(format!("a reader has up to {MAX_MACROS} macros"))
    );
    Ok(())
}

pub fn remove(db: &Connection, user: &str, name: &str) -> Result<()> {
    db.execute("DELETE FROM macros WHERE user = ? AND key = ?", [user, &Macro::key(name)])?;
    Ok(())
}
