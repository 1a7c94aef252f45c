//! Calling another node: C-STORE for results, and C-FIND, C-GET and C-MOVE for priors.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use dicom_dictionary_std::{tags, uids};
use dicom_ul::pdu::{
    AssociationRQ, PDataValueType, Pdu, PresentationContextProposed,
    PresentationContextResultReason, RequestorRoles, UserVariableItem,
};

use super::channel::{Channel, own_variables, unpadded};
use super::command::{self, Command};
use super::dataset::{Dataset, Encoding};
use crate::config::AeTitle;
use crate::net::Stream;

const APPLICATION_CONTEXT: &str = "1.2.840.10008.3.1.1.1";
const MAX_MATCHES: usize = 1_000;
const MAX_MATCH_BYTES: usize = 64 << 10;

pub struct Proposal {
    pub class: &'static str,
    pub transfer_syntaxes: Vec<&'static str>,
    /// We store objects of this class for the peer, as it answers a C-GET.
    pub is_received: bool,
}

pub struct Association {
    channel: Channel,
    accepted: Vec<Accepted>,
    messages: u16,
}

struct Accepted {
    class: &'static str,
    id: u8,
    transfer_syntax: String,
}

/// An object that a C-GET brings. Its data set is next on the channel.
pub struct Incoming<'a> {
    pub command: &'a Command,
    pub transfer_syntax: &'a str,
    pub channel: &'a mut Channel,
}

/// Of what a C-GET or C-MOVE asked for, as when all of it is of a class that was not offered.
#[derive(Debug, thiserror::Error)]
#[error("it could send none of the images")]
pub struct NothingSent;

impl Proposal {
    pub fn uncompressed(class: &'static str) -> Self {
        let transfer_syntaxes =
            vec![uids::EXPLICIT_VR_LITTLE_ENDIAN, uids::IMPLICIT_VR_LITTLE_ENDIAN];
        Self { class, transfer_syntaxes, is_received: false }
    }
}

impl Association {
    pub fn request(
        stream: Box<dyn Stream>,
        patience: Duration,
        [ours, theirs]: [&AeTitle; 2],
        proposals: &[Proposal],
    ) -> Result<Self> {
        let numbered = || proposals.iter().zip((1..=u8::MAX).step_by(2));
        let contexts = numbered().map(|(proposal, id)| PresentationContextProposed {
            id,
            abstract_syntax: proposal.class.to_owned(),
            transfer_syntaxes: proposal.transfer_syntaxes.iter().map(|&uid| uid.into()).collect(),
        });
        let mut received: Vec<_> =
            proposals.iter().filter(|it| it.is_received).map(|it| it.class).collect();
        received.dedup();
        let roles = received.into_iter().map(|class| {
            UserVariableItem::ScuScpRoleSelectionSubItem(
                class.into(),
                RequestorRoles { scu: false, scp: true },
            )
        });
        let mut channel = Channel::new(stream, patience);
        channel.write(&Pdu::AssociationRQ(AssociationRQ {
            protocol_version: 1,
            calling_ae_title: ours.0.clone(),
            called_ae_title: theirs.0.clone(),
            application_context_name: APPLICATION_CONTEXT.to_owned(),
            presentation_contexts: contexts.collect(),
            user_variables: own_variables().into_iter().chain(roles).collect(),
        }))?;
        let answer = match channel.read()? {
            Pdu::AssociationAC(answer) => answer,
            Pdu::AssociationRJ(rejection) => {
                bail!("it rejected the association: {}", rejection.source)
            }
            _ => bail!("it did not accept the association"),
        };
        channel.heed(&answer.user_variables);
        let accepted = numbered().filter_map(|(proposal, id)| {
            let context = answer.presentation_contexts.iter().find(|context| context.id == id)?;
            let transfer_syntax = unpadded(&context.transfer_syntax);
            let is_accepted = context.reason == PresentationContextResultReason::Acceptance
                && proposal.transfer_syntaxes.contains(&transfer_syntax);
            is_accepted.then(|| Accepted {
                class: proposal.class,
                id,
                transfer_syntax: transfer_syntax.into(),
            })
        });
        Ok(Self { accepted: accepted.collect(), channel, messages: 0 })
    }

    pub fn takes(&self, class: &str) -> bool {
        self.accepted.iter().any(|accepted| accepted.class == class)
    }

    /// Gives the peer's status.
    pub fn store(&mut self, class: &str, uid: &str, dataset: &Dataset) -> Result<u16> {
        let instance = Dataset::new().with(tags::AFFECTED_SOP_INSTANCE_UID, uid);
        self.send(command::STORE, class, instance, dataset)?;
        let (_, response) = self.next_command()?;
        self.status_in(&response)
    }

    /// Each match, as a bare data set.
    pub fn find(&mut self, class: &str, query: &Dataset) -> Result<Vec<Vec<u8>>> {
        self.send(command::FIND, class, Dataset::new(), query)?;
        let mut matches = Vec::new();
        loop {
            let (_, response) = self.next_command()?;
            match self.pending(&response)? {
                Some(found) => matches.push(found),
                None => return Ok(matches),
            }
            ensure!(matches.len() <= MAX_MATCHES, "it found over {MAX_MATCHES} matches");
        }
    }

    /// `take` reads each object, and gives the status to answer it with.
    pub fn get(
        &mut self,
        class: &str,
        query: &Dataset,
        mut take: impl FnMut(Incoming) -> Result<u16>,
    ) -> Result<()> {
        self.send(command::GET, class, Dataset::new(), query)?;
        loop {
            let (context, command) = self.next_command()?;
            if command.number(tags::COMMAND_FIELD)? == command::STORE {
                let accepted = self.accepted.iter().find(|accepted| accepted.id == context);
                let transfer_syntax =
                    &accepted.context("it used a context that was not agreed")?.transfer_syntax;
                let status = take(Incoming {
                    command: &command,
                    transfer_syntax,
                    channel: &mut self.channel,
                })?;
                self.channel.send(
                    context,
                    PDataValueType::Command,
                    &command.response(status, None)?,
                )?;
            } else if self.pending(&command)?.is_none() {
                return Ok(());
            }
        }
    }

    /// The peer sends the objects to `title`, over an association of its own.
    pub fn move_to(&mut self, title: &AeTitle, class: &str, query: &Dataset) -> Result<()> {
        self.send(
            command::MOVE,
            class,
            Dataset::new().with(tags::MOVE_DESTINATION, &title.0),
            query,
        )?;
        loop {
            let (_, response) = self.next_command()?;
            if self.pending(&response)?.is_none() {
                return Ok(());
            }
        }
    }

    /// What was stored stays stored, however this goes.
    pub fn release(mut self) {
        let _ = self.channel.write(&Pdu::ReleaseRQ).and_then(|()| self.channel.read());
    }

    fn send(
        &mut self,
        operation: u16,
        class: &str,
        more: Dataset,
        dataset: &Dataset,
    ) -> Result<()> {
        let accepted = self.accepted.iter().find(|accepted| accepted.class == class);
        let accepted = accepted.context("it does not offer that service")?;
        let encoding = match accepted.transfer_syntax.as_str() {
            uids::IMPLICIT_VR_LITTLE_ENDIAN => Encoding::Implicit,
            _ => Encoding::Explicit,
        };
        self.messages += 1;
        let request = command::request(operation, self.messages, class, more);
        self.channel.send(accepted.id, PDataValueType::Command, &request)?;
        self.channel.send(accepted.id, PDataValueType::Data, &dataset.encode(encoding))
    }

    fn next_command(&mut self) -> Result<(u8, Command)> {
        self.channel.command()?.context("it left without an answer")
    }

    fn status_in(&self, response: &Command) -> Result<u16> {
        let answered = response.number(tags::MESSAGE_ID_BEING_RESPONDED_TO)?;
        ensure!(answered == self.messages, "it answered another message");
        response.number(tags::STATUS)
    }

    /// The data set of a response after which more come, or `None` for the last.
    fn pending(&mut self, response: &Command) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        if response.has_data_set()? {
            self.channel.data_set(|piece| {
                bytes.extend_from_slice(piece);
                ensure!(
                    bytes.len() <= MAX_MATCH_BYTES,
                    "an answer is over {MAX_MATCH_BYTES} bytes"
                );
                Ok(())
            })?;
        }
        match self.status_in(response)? {
            0xFF00 | 0xFF01 => Ok(Some(bytes)),
            0x0000 | 0xB000 => Ok(None),
            0xA702 => bail!(NothingSent),
            0xA801 => bail!("it does not know this node's title as a place to send to"),
            status => bail!("it answered with status {status:04X}"),
        }
    }
}
