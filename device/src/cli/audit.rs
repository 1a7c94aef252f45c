//! `audit`: the audit trail, one JSON object a line.

use anyhow::Result;

use super::json;
use super::place::DataDir;
use crate::store::audit;

/// Entries are read this many at a time, so that a slow reader holds no transaction open.
const PAGE: u32 = 200;

pub fn run(place: &DataDir) -> Result<()> {
    let (store, mut last) = (place.open()?, 0);
    loop {
        let page = store.read(|db| audit::after(db, last, PAGE))?;
        let Some(end) = page.last() else { return Ok(()) };
        page.iter().try_for_each(json::print)?;
        last = end.id;
    }
}
