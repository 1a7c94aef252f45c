//! Sending an HL7 message over MLLP.

use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rustls::ClientConfig;

use crate::config::{Config, Hl7Target, Tls};
use crate::net;
use crate::report::{OutgoingReport, hl7};
use crate::store::outcomes::{FormatState, Outcomes};

const MLLP_START: u8 = 0x0B;
const MLLP_END: [u8; 2] = [0x1C, b'\r'];
const MAX_ANSWER_BYTES: u64 = 1 << 20;

pub struct Hl7Receiver {
    target: Hl7Target,
    tls: Option<Arc<ClientConfig>>,
    patience: Duration,
}

impl Hl7Receiver {
    pub fn new(config: &Config, target: &Hl7Target, tls: Option<&Tls>) -> Result<Self> {
        let patience = config.limits.idle_seconds.0;
        Ok(Self { target: target.clone(), tls: net::client_tls(tls)?, patience })
    }

    pub fn send(&self, outgoing: &OutgoingReport, outcomes: &mut Outcomes) -> Result<()> {
        let (id, message) = hl7::observation_result(outgoing, &self.target);
        let mut stream = net::connect(&self.target.address, self.tls.as_ref(), self.patience)?;
        stream.write_all(&[&[MLLP_START], message.as_bytes(), &MLLP_END].concat())?;
        stream.flush()?;
        let mut answer = Vec::new();
        BufReader::new(stream.take(MAX_ANSWER_BYTES))
            .read_until(MLLP_END[0], &mut answer)
            .context("it gave no acknowledgement")?;
        let (state, reason) = acknowledgement(&String::from_utf8_lossy(&answer), &id)?;
        outcomes.record("hl7", state, reason);
        Ok(())
    }
}

/// The receiver's own words are not passed on, since they may name the patient.
fn acknowledgement(answer: &str, id: &str) -> Result<(FormatState, Option<String>)> {
    let segment = answer.split(['\r', '\n', '\u{1c}']).find(|segment| segment.starts_with("MSA"));
    let segment = segment.context("it gave no acknowledgement")?;
    let fields: Vec<&str> = segment.split(segment.chars().nth(3).unwrap_or('|')).collect();
    match fields[1..] {
        ["AA" | "CA", acknowledged, ..] => {
            ensure!(acknowledged == id, "it acknowledged another message");
            Ok((FormatState::Delivered, None))
        }
        [code @ ("AE" | "AR" | "CE" | "CR"), ..] => {
            Ok((FormatState::Refused, Some(format!("it answered {code}"))))
        }
        _ => bail!("its acknowledgement is malformed"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_acceptance_of_this_message_is_a_delivery() {
        let read = |msa: &str| acknowledgement(&format!("\u{b}MSH|^~\\&|\r{msa}\u{1c}"), "7").ok();
        for accepted in ["MSA|AA|7", "MSA#CA#7#fine\r"] {
            assert_eq!(read(accepted), Some((FormatState::Delivered, None)));
        }
        let refused = (FormatState::Refused, Some("it answered AE".to_owned()));
        assert_eq!(read("MSA|AE|7|no patient Doe"), Some(refused));
        assert!(["MSA|AA|8", "MSA", "MSA|AA", ""].map(read).iter().all(Option::is_none));
    }
}
