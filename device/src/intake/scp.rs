//! Answering C-ECHO and C-STORE.

use std::collections::{BTreeSet, HashMap};
use std::net::{IpAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result, bail};
use dicom_dictionary_std::{tags, uids};
use dicom_ul::pdu::AssociationRJServiceProviderPresentationReason::LocalLimitExceeded;
use dicom_ul::pdu::AssociationRJServiceUserReason::{
    CalledAETitleNotRecognized, CallingAETitleNotRecognized,
};
use dicom_ul::pdu::{
    AssociationAC, AssociationRJ, AssociationRJResult, AssociationRJSource, AssociationRQ,
    PDataValueType, Pdu, PresentationContextProposed, PresentationContextResult,
    PresentationContextResultReason as Reason,
};
use plainfilm_models::radiograph::is_decoded;
use rustls::ServerConfig;
use tracing::warn;

use super::class::{self, Class};
use super::{Refusal, Upload, note_refusal};
use crate::config::Dicom;
use crate::dicom::channel::{Channel, own_variables, unpadded};
use crate::dicom::command::{Command, ECHO, STORE};
use crate::dicom::dataset::file_header;
use crate::net;
use crate::node::{Arrival, Gauge, Node};
use crate::store::refusals;

const SUCCESS: u16 = 0x0000;
const UNRECOGNISED_OPERATION: u16 = 0x0211;
/// Connections past the limit are told so, up to this multiple of it, and then just closed.
const CROWD: usize = 4;

pub fn listen(
    node: &Arc<Node>,
    listener: &TcpListener,
    tls: Option<&Arc<ServerConfig>>,
) -> Result<()> {
    let (socket, peer) = listener.accept()?;
    let (address, settings) = (peer.ip().to_canonical(), &node.config.dicom);
    let is_listed = settings.callers.iter().any(|caller| caller.address.0.contains(&address));
    let (limit, held) =
        (usize::from(node.config.limits.connections.get()), Gauge::hold(&node.associations));
    if !(is_listed || settings.callers.is_empty())
        || held.place > CROWD * limit
        || node.is_stopping()
    {
        warn!("closed a DICOM connection from {address}: it is not listed, or there are too many");
        return Ok(());
    }
    let (node, tls) = (node.clone(), tls.cloned());
    thread::Builder::new().spawn(move || {
        let held = held;
        if let Err(error) = serve(&node, socket, tls.as_ref(), address, held.place > limit) {
            warn!("association from {address}: {error:#}");
        }
    })?;
    Ok(())
}

fn serve(
    node: &Node,
    socket: TcpStream,
    tls: Option<&Arc<ServerConfig>>,
    address: IpAddr,
    is_full: bool,
) -> Result<()> {
    let idle = node.config.limits.idle_seconds.0;
    let mut channel = Channel::new(net::accept(socket, tls, idle)?, idle);
    let Pdu::AssociationRQ(request) = channel.read()? else { bail!("it did not ask for one") };
    let caller = unpadded(&request.calling_ae_title).escape_default().to_string();
    let source = format!("{caller}@{address}");
    if let Some(rejection) = rejection(&node.config.dicom, &request, address, is_full) {
        let reason = rejection.source.to_string();
        channel.write(&Pdu::AssociationRJ(rejection))?;
        let _ = node.store.write(|db| {
            refusals::record(db, &source, &format!("the caller was rejected: {reason}"))
        });
        bail!("rejected {caller}: {reason}");
    }
    let is_radiograph = |it: &PresentationContextProposed| {
        Class::of(unpadded(&it.abstract_syntax)) == Some(Class::Radiograph)
    };
    let has_radiographs = request.presentation_contexts.iter().any(is_radiograph);
    let contexts: Vec<_> =
        request.presentation_contexts.iter().map(|it| negotiate(it, has_radiographs)).collect();
    let accepted = contexts.iter().filter(|context| context.reason == Reason::Acceptance);
    let syntaxes: HashMap<u8, String> =
        accepted.map(|context| (context.id, context.transfer_syntax.clone())).collect();
    let turned_down = why_turned_down(&request.presentation_contexts, &contexts);
    channel.heed(&request.user_variables);
    channel.write(&Pdu::AssociationAC(AssociationAC {
        protocol_version: 1,
        calling_ae_title: request.calling_ae_title,
        called_ae_title: request.called_ae_title,
        application_context_name: request.application_context_name,
        presentation_contexts: contexts,
        user_variables: own_variables(),
    }))?;
    let mut commands = 0;
    let answered = answer(node, &mut channel, &syntaxes, &source, &mut commands);
    // That is all that is ever seen of an image whose class was turned down.
    if let Some(cause) = turned_down.filter(|_| commands == 0) {
        node.count(Arrival::Refused);
        note_refusal(node, &source, &cause);
    }
    answered.inspect_err(|_| channel.abort())
}

/// Why the sender could not store what it meant to, if any storage class was turned down.
fn why_turned_down(
    proposed: &[PresentationContextProposed],
    results: &[PresentationContextResult],
) -> Option<String> {
    let cause = |(context, result): (&PresentationContextProposed, &PresentationContextResult)| {
        match result.reason {
            Reason::Acceptance => None,
            Reason::AbstractSyntaxNotSupported => {
                class::not_taken(unpadded(&context.abstract_syntax))
            }
            _ => Some("none of the offered transfer syntaxes is taken".to_owned()),
        }
    };
    let mut causes: BTreeSet<String> = proposed.iter().zip(results).filter_map(cause).collect();
    if causes.len() > 1 { Some(class::ANY_OTHER.to_owned()) } else { causes.pop_first() }
}

fn rejection(
    settings: &Dicom,
    request: &AssociationRQ,
    address: IpAddr,
    is_full: bool,
) -> Option<AssociationRJ> {
    let is_listed = settings.callers.iter().any(|caller| {
        caller.ae_title.0 == unpadded(&request.calling_ae_title)
            && caller.address.0.contains(&address)
    });
    let refusal = if settings.callers.is_empty() {
        None
    } else if !is_listed {
        Some(CallingAETitleNotRecognized)
    } else {
        (settings.ae_title.0 != unpadded(&request.called_ae_title))
            .then_some(CalledAETitleNotRecognized)
    };
    let (result, source) = match refusal {
        Some(reason) => (AssociationRJResult::Permanent, AssociationRJSource::ServiceUser(reason)),
        None if is_full => (
            AssociationRJResult::Transient,
            AssociationRJSource::ServiceProviderPresentation(LocalLimitExceeded),
        ),
        None => return None,
    };
    Some(AssociationRJ { result, source })
}

/// The sender's first choice among those that we decode. Senders propose classes that they do not use,
/// so a CT that comes along with radiographs leaves a trace only if it is let in and then refused.
fn negotiate(
    proposed: &PresentationContextProposed,
    has_radiographs: bool,
) -> PresentationContextResult {
    let class = unpadded(&proposed.abstract_syntax);
    let syntax =
        proposed.transfer_syntaxes.iter().map(|uid| unpadded(uid)).find(|uid| is_decoded(uid));
    let reason = match syntax {
        Some(_) if has_radiographs && class::other_images(class).is_some() => Reason::Acceptance,
        _ if class != uids::VERIFICATION && Class::of(class).is_none() => {
            Reason::AbstractSyntaxNotSupported
        }
        Some(_) => Reason::Acceptance,
        None => Reason::TransferSyntaxesNotSupported,
    };
    let transfer_syntax = syntax.unwrap_or(uids::IMPLICIT_VR_LITTLE_ENDIAN).to_owned();
    PresentationContextResult { id: proposed.id, reason, transfer_syntax }
}

fn answer(
    node: &Node,
    channel: &mut Channel,
    syntaxes: &HashMap<u8, String>,
    source: &str,
    commands: &mut usize,
) -> Result<()> {
    while let Some((context, command)) = channel.command()? {
        *commands += 1;
        let _working = node.begin_work().context("the node is stopping")?;
        let syntax =
            syntaxes.get(&context).context("a command is in a context that was not accepted")?;
        let (status, comment) =
            match (command.number(tags::COMMAND_FIELD)?, command.has_data_set()?) {
                (ECHO, false) => (SUCCESS, None),
                (STORE, true) => match store(node, channel, &command, syntax, source)? {
                    Ok(()) => (SUCCESS, None),
                    Err(refusal) => (refusal.status(), Some(refusal.to_string())),
                },
                (_, false) => (UNRECOGNISED_OPERATION, None),
                (_, true) => bail!("only C-ECHO and C-STORE are served"),
            };
        channel.send(
            context,
            PDataValueType::Command,
            &command.response(status, comment.as_deref())?,
        )?;
    }
    Ok(())
}

fn store(
    node: &Node,
    channel: &mut Channel,
    command: &Command,
    syntax: &str,
    source: &str,
) -> Result<Result<(), Refusal>> {
    let [class, uid] =
        [tags::AFFECTED_SOP_CLASS_UID, tags::AFFECTED_SOP_INSTANCE_UID].map(|tag| command.uid(tag));
    let named = str::from_utf8(class).map(unpadded).unwrap_or_default();
    if let Some(cause) = class::other_images(named).and(class::not_taken(named)) {
        channel.data_set(|_| Ok(()))?;
        node.count(Arrival::Refused);
        note_refusal(node, source, &cause);
        return Ok(Err(Refusal::OtherClass(cause)));
    }
    let mut upload = Upload::new(node);
    upload.write(&file_header(class, uid, syntax))?;
    channel.data_set(|bytes| upload.write(bytes))?;
    Ok(upload.finish(source).map(drop))
}
