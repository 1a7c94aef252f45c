//! Sending an HL7 message over MLLP.

use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rustls::ClientConfig;

use super::parcel::{Content, Parcel};
use crate::config::{Config, Hl7Target, Tls};
use crate::net;
use crate::net::mllp::{read_block, write_block};
use crate::report::hl7::{self, Message};
use crate::store::outcomes::{FormatState, Outcomes, with_quotation};

/// In release 2 of MLLP, a block of one of these says whether a message is safely stored.
const COMMITTED: u8 = 0x06;
const NOT_COMMITTED: u8 = 0x15;
const MAX_ANSWER_BYTES: usize = 1 << 20;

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

    pub fn send(&self, parcel: &Parcel, outcomes: &mut Outcomes) -> Result<()> {
        let Message { id, text, keys } = match &parcel.content {
            Content::Report(report) => {
                hl7::observation_result(report, &self.target, &parcel.held_keys())
            }
            Content::Notice(notice) => hl7::withdrawal(notice, &self.target, &parcel.held_keys()),
        };
        let mut stream = net::connect(&self.target.address, self.tls.as_ref(), self.patience)?;
        parcel.claim(keys)?;
        write_block(&mut stream, text.as_bytes())?;
        let mut answers = BufReader::new(&mut stream);
        let mut answer = read_answer(&mut answers, self.patience)?;
        ensure!(answer != [NOT_COMMITTED], "it could not store the message");
        if answer == [COMMITTED] {
            answer = read_answer(&mut answers, self.patience)?;
            // Its answer stands, whether or not it is still there to hear this.
            let _ = write_block(&mut stream, &[COMMITTED]);
        }
        let refusal = refusal(&String::from_utf8_lossy(&answer), &id)?;
        let state = if refusal.is_some() { FormatState::Refused } else { FormatState::Delivered };
        let reason = refusal.map(|(code, said)| {
            with_quotation(&format!("it answered {code}"), &parcel.quotable(&said))
        });
        outcomes.record("hl7", state, reason);
        Ok(())
    }
}

fn read_answer(stream: &mut impl BufRead, patience: Duration) -> Result<Vec<u8>> {
    Ok(read_block(stream, MAX_ANSWER_BYTES, patience).context("it gave no acknowledgement")?.0)
}

/// Its code and what it says is wrong, unless the answer accepts the message.
fn refusal(answer: &str, id: &str) -> Result<Option<(String, String)>> {
    let segments = |name: &'static str| {
        let named = answer.split(['\r', '\n']).filter(move |segment| segment.starts_with(name));
        named
            .map(|segment| segment.split(segment.chars().nth(3).unwrap_or('|')).collect::<Vec<_>>())
    };
    let fields = segments("MSA").next().context("it gave no acknowledgement")?;
    match fields[1..] {
        ["AA" | "CA", acknowledged, ..] => {
            ensure!(acknowledged == id, "it acknowledged another message");
            Ok(None)
        }
        [code @ ("AE" | "AR" | "CE" | "CR"), ..] => {
            // The text and the condition; then each error's old form, place, code, diagnosis and message.
            let errors =
                segments("ERR").flat_map(|error| [1, 2, 3, 7, 8].map(|at| error.get(at).copied()));
            let said = [3, 6].map(|at| fields.get(at).copied()).into_iter().chain(errors).flatten();
            let said: Vec<_> =
                said.filter(|it| !it.is_empty()).map(|it| it.replace(['^', '&'], " ")).collect();
            Ok(Some((code.to_owned(), said.join("; "))))
        }
        _ => bail!("its acknowledgement is malformed"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_acceptance_of_this_message_is_a_delivery() {
        let read = |msa: &str| refusal(&format!("MSH|^~\\&|\r{msa}"), "7").ok();
        for accepted in ["MSA|AA|7", "MSA#CA#7#fine\r"] {
            assert_eq!(read(accepted), Some(None));
        }
        let refused = ("AE".to_owned(), "no order; OBR 1 3; 204 Unknown key".to_owned());
        assert_eq!(read("MSA|AE|7|no order\rERR||OBR^1^3|204^Unknown key|E"), Some(Some(refused)));
        assert!(["MSA|AA|8", "MSA", "MSA|AA", ""].map(read).iter().all(Option::is_none));
    }
}
