//! Working through one destination's queue. A retry sends the same identifiers, so it makes no second result.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::ClientConfig;
use tracing::{debug, info, warn};
use ureq::Agent;

use crate::config::{Address, Destination, DicomPeer, Format, Target, Tls};
use crate::dicom::scu;
use crate::net;
use crate::node::Node;
use crate::panics::contained;
use crate::report::{Fonts, OutgoingReport, fhir, hl7, objects};
use crate::store::queue;

const MLLP_START: u8 = 0x0B;
const MLLP_END: [u8; 2] = [0x1C, b'\r'];
const MAX_ANSWER_BYTES: u64 = 1 << 20;

pub struct Sender {
    destination: Destination,
    tls: Option<Arc<ClientConfig>>,
    web: Agent,
    fonts: Arc<Fonts>,
}

impl Sender {
    pub fn new(destination: &Destination, fonts: &Arc<Fonts>) -> Result<Self> {
        let new = || {
            let settings = destination.tls.as_ref();
            let (web, tls) = match destination.target {
                Target::Fhir(_) => (agent(settings).context("tls")?, None),
                _ => (agent(None)?, settings.map(Tls::client).transpose().context("tls")?),
            };
            let sender = Self { destination: destination.clone(), tls, web, fonts: fonts.clone() };
            sender.token().map(|_| sender)
        };
        new().with_context(|| format!("destination {}", destination.name))
    }

    pub fn name(&self) -> &str {
        &self.destination.name
    }

    /// Makes one attempt, if one is due.
    pub fn step(&self, node: &Node) -> Result<bool> {
        let Some(_working) = node.begin_work() else { return Ok(false) };
        let Some(mut delivery) = node.store.read(|db| queue::next(db, self.name()))? else {
            return Ok(false);
        };
        let sent = contained(|| {
            let outgoing =
                OutgoingReport::load(&node.store, &node.config, delivery.study, delivery.revision)?;
            let whole = match &self.destination.target {
                Target::Dicom(peer, formats) => {
                    return self.send_dicom(node, &outgoing, peer, formats, &mut delivery.taken);
                }
                Target::Fhir(base) => self.send_fhir(node, &outgoing, base).map(|()| "fhir"),
                Target::Hl7(address) => self.send_hl7(node, &outgoing, address).map(|()| "hl7"),
            };
            delivery.taken.push(whole?.to_owned());
            Ok(())
        });
        let error = sent.err().map(|error| format!("{error:#}"));
        node.store.write(|db| {
            queue::attempted(db, &delivery, error.as_deref())?;
            if error.is_none() && delivery.attempts > 0 {
                queue::hurry(db, self.name())
            } else {
                Ok(())
            }
        })?;
        let (study, revision, name) = (delivery.study, delivery.revision, self.name());
        match &error {
            None => info!("study {study}: revision {revision} to {name}: delivered"),
            Some(cause) if error != delivery.last_error => warn!(
                "study {study}: revision {revision} to {name}: {cause}; it stays in the queue"
            ),
            Some(_) => debug!("study {study}: revision {revision} to {name}: failed again"),
        }
        Ok(true)
    }

    /// One format's refusal does not keep the others back.
    fn send_dicom(
        &self,
        node: &Node,
        outgoing: &OutgoingReport,
        peer: &DicomPeer,
        formats: &[Format],
        taken: &mut Vec<String>,
    ) -> Result<()> {
        let mut formats = outgoing.formats(formats, &self.fonts);
        formats.retain(|format| !taken.iter().any(|name| name == format.name()));
        if formats.is_empty() {
            return Ok(());
        }
        let classes: Vec<&str> = formats.iter().map(|&format| objects::sop_class(format)).collect();
        let (idle, titles) =
            (node.config.limits.idle_seconds.0, [&node.config.dicom.ae_title, &peer.ae_title]);
        let mut association = scu::Association::request(
            net::connect(&peer.address, self.tls.as_ref(), idle)?,
            idle,
            titles,
            &classes,
        )?;
        let mut outcome = Ok(());
        for (format, class) in formats.into_iter().zip(classes) {
            let object = objects::object(outgoing, format, &self.fonts);
            match object.and_then(|object| {
                association.store(
                    class,
                    &outgoing.sop_uid(format, outgoing.revision.number),
                    &object,
                )
            }) {
                Ok(()) => taken.push(format.name().to_owned()),
                Err(error) => outcome = outcome.and(Err(error.context(format.name()))),
            }
        }
        association.release();
        outcome
    }

    /// Read for each request, so that another program can renew it.
    fn token(&self) -> Result<Option<String>> {
        let read = |file| fs::read_to_string(file).map(|token| token.trim().to_owned());
        self.destination.token_file.as_ref().map(read).transpose().context("token_file")
    }

    fn send_fhir(&self, node: &Node, outgoing: &OutgoingReport, base: &str) -> Result<()> {
        let (id, report) = fhir::diagnostic_report(outgoing);
        let request = self.web.put(format!("{base}/DiagnosticReport/{id}"));
        let request =
            request.config().timeout_global(Some(node.config.limits.idle_seconds.0)).build();
        let request = self.token()?.iter().fold(request, |request, token| {
            request.header("Authorization", format!("Bearer {token}"))
        });
        let status =
            request.content_type("application/fhir+json").send(report.to_string())?.status();
        ensure!(status.is_success(), "it answered with HTTP status {}", status.as_u16());
        Ok(())
    }

    fn send_hl7(&self, node: &Node, outgoing: &OutgoingReport, address: &Address) -> Result<()> {
        let (id, message) = hl7::observation_result(outgoing);
        let mut stream =
            net::connect(address, self.tls.as_ref(), node.config.limits.idle_seconds.0)?;
        stream.write_all(&[&[MLLP_START], message.as_bytes(), &MLLP_END].concat())?;
        stream.flush()?;
        let mut answer = Vec::new();
        BufReader::new(stream.take(MAX_ANSWER_BYTES))
            .read_until(MLLP_END[0], &mut answer)
            .context("it gave no acknowledgement")?;
        hl7::check_acknowledgement(&String::from_utf8_lossy(&answer), &id)
    }
}

/// It takes no proxy from the environment and follows no redirect, so a report goes only where it was told.
fn agent(tls: Option<&Tls>) -> Result<Agent> {
    let config = Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
    Ok(config.tls_config(net::web_tls(tls)?).build().into())
}
