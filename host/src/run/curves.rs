//! A stage's log as an event file that TensorBoard opens: TFRecords of TensorFlow's `Event` message.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use prost::Message;
use serde_json::Value;

use crate::atomic;

const FILE: &str = "events.out.tfevents.plainfilm";

#[derive(Message)]
struct Event {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(int64, tag = "2")]
    step: i64,
    #[prost(string, optional, tag = "3")]
    file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    value: Vec<Scalar>,
}

#[derive(Message)]
struct Scalar {
    #[prost(string, tag = "1")]
    tag: String,
    #[prost(float, optional, tag = "2")]
    simple_value: Option<f32>,
}

/// Starts the file anew, with these lines of the log.
pub fn begin(folder: &Path, lines: &[Value]) -> Result<()> {
    let header = Event { file_version: Some("brain.Event:2".to_owned()), ..Event::default() };
    let events = [header].into_iter().chain(lines.iter().map(event));
    atomic::write(&folder.join(FILE), &Vec::from_iter(events.flat_map(record)))
}

pub fn add(folder: &Path, line: &Value) -> Result<()> {
    Ok(OpenOptions::new().append(true).open(folder.join(FILE))?.write_all(&record(event(line)))?)
}

fn event(line: &Value) -> Event {
    let mut value = Vec::new();
    for (group, figures) in [("training", line), ("validation", &line["validation"])] {
        let figures = figures.as_object().into_iter().flatten();
        value.extend(figures.filter(|(_, figure)| figure.is_f64()).map(|(name, figure)| Scalar {
            tag: format!("{group}/{name}"),
            simple_value: figure.as_f64().map(|it| it as f32),
        }));
    }
    let step = line["step"].as_i64().unwrap_or(0);
    Event { step, summary: Some(Summary { value }), ..Event::default() }
}

/// The length and then the message, each followed by its masked checksum.
fn record(event: Event) -> Vec<u8> {
    let wall_time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
    let message = Event { wall_time, ..event }.encode_to_vec();
    let checked = |bytes: &[u8]| {
        let masked = crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8);
        [bytes, &masked.to_le_bytes()].concat()
    };
    [checked(&(message.len() as u64).to_le_bytes()), checked(&message)].concat()
}
