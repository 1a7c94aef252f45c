//! Input that holds one item on each line.

use std::io::{BufRead, Read};

use anyhow::{Result, ensure};

/// Gives each line and its number, as it arrives. A line of `max_bytes` or more is an error.
pub fn for_each_line(
    mut input: impl BufRead,
    max_bytes: usize,
    mut take: impl FnMut(usize, &[u8]) -> Result<()>,
) -> Result<()> {
    let mut number = 0;
    loop {
        let mut line = Vec::new();
        if input.by_ref().take(max_bytes as u64).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        ensure!(
            line.len() < max_bytes,
            "line {}: longer than {} KiB",
            number + 1,
            max_bytes / 1024
        );
        // Some spreadsheets end a line with a carriage return alone.
        for line in line.trim_ascii_end().split(|&byte| byte == b'\r') {
            number += 1;
            take(number, line)?;
        }
    }
}
