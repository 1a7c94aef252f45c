//! Input that holds one item on each line.

use std::io::{self, BufRead};

use anyhow::{Result, anyhow};

/// Gives each line and its number, as it arrives. A line of `max_bytes` or more is given as an
/// error, and the next ones still follow. Some spreadsheets end a line with a carriage return alone.
pub fn for_each_line(
    input: impl BufRead,
    max_bytes: usize,
    mut take: impl FnMut(usize, Result<&[u8]>) -> Result<()>,
) -> Result<()> {
    let (mut line, mut number, mut previous) = (Vec::new(), 0, b'\n');
    let mut give = |line: &[u8]| {
        number += 1;
        let too_long = || anyhow!("longer than {} KiB", max_bytes / 1024);
        take(number, (line.len() < max_bytes).then(|| line.trim_ascii_end()).ok_or_else(too_long))
    };
    for byte in io::Read::bytes(input) {
        let byte = byte?;
        match (previous, byte) {
            (b'\r', b'\n') => {}
            (_, b'\r' | b'\n') => give(&std::mem::take(&mut line))?,
            _ if line.len() < max_bytes => line.push(byte),
            _ => {}
        }
        previous = byte;
    }
    if line.is_empty() { Ok(()) } else { give(&line) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_line_end_will_do_and_a_long_line_costs_only_itself() {
        let (input, mut lines) = (format!("a\r\n{}\rb \n\nc", "x".repeat(5000)), Vec::new());
        for_each_line(input.as_bytes(), 1024, |number, line| {
            let text =
                line.map_or_else(|error| error.to_string(), |it| it.escape_ascii().to_string());
            lines.push(format!("{number} {text}"));
            Ok(())
        })
        .unwrap();
        assert_eq!(lines, ["1 a", "2 longer than 1 KiB", "3 b", "4 ", "5 c"]);
    }
}
