//! What one delivery carries, and what its destination may have of the study already.

use anyhow::{Result, ensure};
use dicom_dictionary_std::tags;

use crate::node::Node;
use crate::report::{Addressee, Notice, OutgoingReport};
use crate::store::Store;
use crate::store::queue::{self, Delivery, Offer};

const MAX_QUOTED_LETTERS: usize = 200;

pub enum Content {
    Report(Box<OutgoingReport>),
    Notice(Box<Notice>),
}

pub struct Parcel<'a> {
    store: &'a Store,
    id: i64,
    pub content: Content,
    /// The study's earlier deliveries under the same patient and order.
    earlier: Vec<Delivery>,
    /// The destination may have more of the study than that.
    pub is_untracked: bool,
}

/// The delivery was taken out of the queue, or held back, while it was being prepared.
#[derive(Debug, thiserror::Error)]
#[error("it is no longer to be sent")]
pub struct Cancelled;

impl<'a> Parcel<'a> {
    pub fn load(node: &'a Node, delivery: &Delivery) -> Result<Self> {
        let (store, config) = (&node.store, &node.config);
        let content = match delivery.withdrawal {
            None => Content::Report(OutgoingReport::load(store, config, delivery)?.into()),
            Some(_) => Content::Notice(Notice::load(store, config, delivery)?.into()),
        };
        let (earlier, is_untracked) = store.read(|db| {
            Ok((queue::earlier(db, delivery)?, queue::is_untracked(db, delivery.study)?))
        })?;
        let mut parcel = Self { store, id: delivery.id, content, earlier, is_untracked };
        let (address, notice) = (
            parcel.addressee().identity.address(),
            parcel.earlier.iter().rposition(|it| it.withdrawal.is_some()),
        );
        // 0.2.0 kept no address, and then only a withdrawal can have changed it.
        let is_alike = |offer: &Offer| {
            offer.address == address || offer.address.is_empty() && notice.is_none()
        };
        parcel.earlier.retain(|it| it.offer.as_ref().is_some_and(is_alike));
        Ok(parcel)
    }

    pub fn addressee(&self) -> Addressee<'_> {
        match &self.content {
            Content::Report(outgoing) => outgoing.addressee(),
            Content::Notice(notice) => notice.addressee(),
        }
    }

    /// Just before its first byte leaves, so that a withdrawal knows who may have it.
    pub fn claim(&self, keys: Vec<String>) -> Result<()> {
        let offer = Offer { address: self.addressee().identity.address(), keys };
        ensure!(self.store.write(|db| queue::claim(db, self.id, &offer))?, Cancelled);
        Ok(())
    }

    /// Those of the last message that surely arrived, and of any since that may have.
    pub fn held_keys(&self) -> Vec<&str> {
        let arrived = self.earlier.iter().rposition(Delivery::has_arrived).unwrap_or(0);
        let offers = self.earlier[arrived..].iter().flat_map(|delivery| &delivery.offer);
        offers.flat_map(|offer| &offer.keys).map(String::as_str).collect()
    }

    pub fn follows_delivery(&self) -> bool {
        self.earlier.iter().any(Delivery::has_arrived)
    }

    /// Whether 0.2.0 sent something that this replaces.
    pub fn follows_former_format(&self) -> bool {
        self.earlier.iter().flat_map(|it| &it.offer).any(|offer| offer.address.is_empty())
    }

    /// A destination's own words, short, and without this patient's name and numbers.
    pub fn quotable(&self, said: &str) -> String {
        let identity = self.addressee().identity;
        let private = [
            tags::PATIENT_NAME,
            tags::PATIENT_ID,
            tags::PATIENT_BIRTH_DATE,
            tags::ACCESSION_NUMBER,
        ];
        let is_break = |letter: char| !letter.is_alphanumeric();
        let private: Vec<_> = private
            .iter()
            .flat_map(|&tag| identity.text(tag).split(is_break))
            .map(str::to_lowercase)
            .collect();
        let masked = said.split_inclusive(is_break).map(|piece| {
            let word = piece.trim_end_matches(is_break);
            let is_private = !word.is_empty() && private.contains(&word.to_lowercase());
            format!("{}{}", if is_private { "…" } else { word }, &piece[word.len()..])
        });
        let masked = masked.collect::<String>().replace(char::is_control, " ");
        masked.trim().chars().take(MAX_QUOTED_LETTERS).collect()
    }
}
