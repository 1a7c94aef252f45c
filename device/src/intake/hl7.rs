//! Listening for the hospital's reports, as HL7 over MLLP.

use std::io::{self, BufReader, ErrorKind};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result, ensure};
use rustls::ServerConfig;
use tracing::{error, warn};

use super::note_refusal;
use super::oru::{Fault, Message};
use crate::net::{self, mllp};
use crate::node::{Gauge, Node};
use crate::store::reference_reports;

/// A result may carry a PDF beside its text.
const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// Stands in for a message that cannot be read, so that its refusal has a header.
const UNREAD: &str = "MSH|^~\\&|||||||||P|2.5.1";

pub struct Listener {
    pub socket: TcpListener,
    pub tls: Option<Arc<ServerConfig>>,
    pub connections: Arc<Gauge>,
}

impl Listener {
    pub fn step(&self, node: &Arc<Node>) -> Result<bool> {
        let (socket, peer) = self.socket.accept()?;
        let (address, callers) = (peer.ip().to_canonical(), &node.config.hl7.callers);
        let is_listed = callers.is_empty() || callers.iter().any(|it| it.0.contains(&address));
        let held = Gauge::hold(&self.connections);
        if !is_listed
            || held.place > node.config.limits.connections.get().into()
            || node.is_stopping()
        {
            warn!(
                "closed an HL7 connection from {address}: it is not listed, or there are too many"
            );
            return Ok(true);
        }
        let (node, tls, source) = (node.clone(), self.tls.clone(), format!("HL7 at {address}"));
        thread::Builder::new().spawn(move || {
            let _held = held;
            let Err(error) = serve(&node, socket, tls.as_ref(), &source) else { return };
            // A sender keeps its connection open between messages, and makes another when it needs one.
            let kind = error.downcast_ref().map(io::Error::kind);
            if !matches!(kind, Some(ErrorKind::WouldBlock | ErrorKind::UnexpectedEof)) {
                note_refusal(
                    &node,
                    &source,
                    &net::in_words(&error, node.config.limits.idle_seconds.0),
                );
            }
        })?;
        Ok(true)
    }
}

fn serve(
    node: &Node,
    socket: TcpStream,
    tls: Option<&Arc<ServerConfig>>,
    source: &str,
) -> Result<()> {
    let idle = node.config.limits.idle_seconds.0;
    let mut stream = BufReader::new(net::accept(socket, tls, idle)?);
    loop {
        let (block, is_whole) = mllp::read_block(&mut stream, MAX_MESSAGE_BYTES, idle)?;
        if !is_whole {
            ensure!(block.trim_ascii().is_empty(), "a message was cut short, or is not in MLLP");
            return Ok(());
        }
        let _working = node.begin_work().context("the node is stopping")?;
        // The labeller reads only English, so no other character set needs decoding.
        let text = String::from_utf8_lossy(&block);
        let (message, outcome) = match Message::parse(&text) {
            Ok(message) => {
                let outcome = take(node, &message, source);
                (message, outcome)
            }
            Err(fault) => (Message::parse(UNREAD)?, Err(fault)),
        };
        let fault = outcome.err().inspect(|fault| note_refusal(node, source, &fault.to_string()));
        mllp::write_block(stream.get_mut(), message.acknowledgement(fault.as_ref()).as_bytes())?;
    }
}

/// Its reports are on disk when this returns.
fn take(node: &Node, message: &Message, source: &str) -> Result<(), Fault> {
    let reports = message.reports(&node.config.hl7.accession)?;
    let store = || {
        ensure!(node.has_room()?, "the disk is nearly full");
        node.store.write(|db| reference_reports::file(db, &reports, source)).map(drop)
    };
    (if reports.is_empty() { Ok(()) } else { store() }).map_err(|error| {
        error!("cannot store a report: {error:#}");
        Fault::NotStored
    })
}
