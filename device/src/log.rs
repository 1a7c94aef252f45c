//! Standard error: a command's complaints, and the node's log.
//!
//! No log line may hold a name, an ID, a UID or a sender's file name. Studies go by their numbers.

use std::fmt;
use std::io::{self, Write};

use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, MakeWriter};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;

use crate::clock;

pub fn start(level: LevelFilter) {
    tracing::subscriber::set_global_default(subscriber(level, io::stderr))
        .expect("the log is started once");
}

/// Other crates' events are dropped at every level, since the DICOM libraries quote what they read.
fn subscriber<W>(level: LevelFilter, writer: W) -> impl Subscriber + Send + Sync
where
    W: for<'a> MakeWriter<'a> + Send + Sync + 'static,
{
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let lines = tracing_subscriber::fmt::layer().log_internal_errors(false).event_format(OneLine);
    tracing_subscriber::registry().with(lines.with_writer(writer).with_filter(own))
}

struct OneLine;

impl<S, N> FormatEvent<S, N> for OneLine
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut out: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut message = String::new();
        context.format_fields(Writer::new(&mut message), event)?;
        let (now, level) = (clock::rfc3339(clock::now()), event.metadata().level());
        writeln!(out, "plainfilm: {now} {level} {}", printable(&message))
    }
}

pub fn complain(message: &str) {
    // With standard error gone, there is nowhere left to say so.
    let _ = writeln!(io::stderr(), "plainfilm: {}", printable(message));
}

/// With control characters escaped, so that a file's name cannot steer the terminal or break a line.
pub fn printable(text: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    text.chars().map(shown).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_our_own_events_are_logged_and_each_is_one_line() {
        let file = tempfile::NamedTempFile::new().unwrap();
        tracing::subscriber::with_default(
            subscriber(LevelFilter::INFO, file.reopen().unwrap()),
            || {
                tracing::error!(target: "dicom_ul::pdu", "cannot parse Doe^Jane");
                tracing::debug!("too fine");
                tracing::warn!("two\nlines");
            },
        );
        let log = fs::read_to_string(file).unwrap();
        assert!(log.ends_with(" WARN two\\nlines\n") && log.lines().count() == 1, "{log}");
    }
}
