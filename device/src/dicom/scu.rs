//! Sending results with C-STORE.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use dicom_dictionary_std::{tags, uids};
use dicom_ul::pdu::{
    AssociationRQ, PDataValueType, Pdu, PresentationContextProposed,
    PresentationContextResultReason,
};

use super::channel::{Channel, own_variables, unpadded};
use super::command::store_request;
use super::dataset::{Dataset, Encoding};
use crate::config::AeTitle;
use crate::net::Stream;

const APPLICATION_CONTEXT: &str = "1.2.840.10008.3.1.1.1";

pub struct Association {
    channel: Channel,
    /// Those that the peer takes, each with its context.
    classes: Vec<(&'static str, u8, Encoding)>,
    messages: u16,
}

impl Association {
    pub fn request(
        stream: Box<dyn Stream>,
        patience: Duration,
        [ours, theirs]: [&AeTitle; 2],
        classes: &[&'static str],
    ) -> Result<Self> {
        let numbered = || classes.iter().zip((1..).step_by(2));
        let proposals = numbered().map(|(&class, id)| PresentationContextProposed {
            id,
            abstract_syntax: class.to_owned(),
            transfer_syntaxes: [uids::EXPLICIT_VR_LITTLE_ENDIAN, uids::IMPLICIT_VR_LITTLE_ENDIAN]
                .map(Into::into)
                .into(),
        });
        let mut channel = Channel::new(stream, patience);
        channel.write(&Pdu::AssociationRQ(AssociationRQ {
            protocol_version: 1,
            calling_ae_title: ours.0.clone(),
            called_ae_title: theirs.0.clone(),
            application_context_name: APPLICATION_CONTEXT.to_owned(),
            presentation_contexts: proposals.collect(),
            user_variables: own_variables(),
        }))?;
        let answer = match channel.read()? {
            Pdu::AssociationAC(answer) => answer,
            Pdu::AssociationRJ(rejection) => {
                bail!("it rejected the association: {}", rejection.source)
            }
            _ => bail!("it did not accept the association"),
        };
        channel.heed(&answer.user_variables);
        let accepted = numbered().filter_map(|(&class, id)| {
            let context = answer.presentation_contexts.iter().find(|context| context.id == id)?;
            let encoding = match unpadded(&context.transfer_syntax) {
                uids::EXPLICIT_VR_LITTLE_ENDIAN => Encoding::Explicit,
                uids::IMPLICIT_VR_LITTLE_ENDIAN => Encoding::Implicit,
                _ => return None,
            };
            (context.reason == PresentationContextResultReason::Acceptance)
                .then_some((class, id, encoding))
        });
        Ok(Self { classes: accepted.collect(), channel, messages: 0 })
    }

    pub fn store(&mut self, class: &str, uid: &str, dataset: &Dataset) -> Result<()> {
        let accepted = self.classes.iter().find(|accepted| accepted.0 == class);
        let &(_, context, encoding) =
            accepted.with_context(|| format!("it does not take the class {class}"))?;
        self.messages += 1;
        self.channel.send(
            context,
            PDataValueType::Command,
            &store_request(self.messages, class, uid),
        )?;
        self.channel.send(context, PDataValueType::Data, &dataset.encode(encoding))?;
        let (_, response) = self.channel.command()?.context("it left without an answer")?;
        ensure!(
            response.number(tags::MESSAGE_ID_BEING_RESPONDED_TO)? == self.messages,
            "it answered another message"
        );
        match response.number(tags::STATUS)? {
            // Success, warnings, and "duplicate instance", which a retry may earn.
            0x0000 | 0x0001 | 0xB000..=0xBFFF | 0x0111 => Ok(()),
            status => bail!("it answered with status {status:04X}"),
        }
    }

    /// What was stored stays stored, however this goes.
    pub fn release(mut self) {
        let _ = self.channel.write(&Pdu::ReleaseRQ).and_then(|()| self.channel.read());
    }
}
