//! Printing JSON.

use std::io::{self, Write};

pub use plainfilm_models::batch::{DraftLine, Patient, Subject, names};
use serde::Serialize;

pub fn print(line: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string(line)?)
}
