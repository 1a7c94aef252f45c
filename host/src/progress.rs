//! Progress on standard error: a bar on a terminal, and a line now and then in a log.

use std::io::{self, IsTerminal};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const BETWEEN_LINES: Duration = Duration::from_secs(30);

pub fn bar(label: &str, length: usize) -> ProgressBar {
    let template = "{prefix:>12} {wide_bar} {pos}/{len}, {eta} left {msg}";
    let bar = ProgressBar::new(length as u64)
        .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
        .with_prefix(label.to_owned())
        .with_finish(ProgressFinish::AndClear);
    if !io::stderr().is_terminal() {
        let watched = bar.downgrade();
        thread::spawn(move || {
            loop {
                thread::sleep(BETWEEN_LINES);
                let Some(bar) = watched.upgrade() else { break };
                eprintln!("{}: {}/{length}", bar.prefix(), bar.position());
            }
        });
    }
    bar
}
