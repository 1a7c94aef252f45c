//! Progress bars on standard error. They draw only on a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub fn bar(label: &str, length: usize) -> ProgressBar {
    let template = "{prefix:>12} {wide_bar} {pos}/{len}, {eta} left {msg}";
    ProgressBar::new(length as u64)
        .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
        .with_prefix(label.to_owned())
        .with_finish(ProgressFinish::AndClear)
}
