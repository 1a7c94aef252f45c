//! Sending to a DICOM archive, each format by itself.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rustls::ClientConfig;

use super::parcel::{Content, Parcel};
use crate::config::{AeTitle, Config, DicomTarget, Format, Tls};
use crate::dicom::scu::{Association, Proposal};
use crate::net;
use crate::report::{Fonts, Notice, objects};
use crate::store::outcomes::{FormatState, Outcomes};

pub struct Archive {
    target: DicomTarget,
    own_title: AeTitle,
    tls: Option<Arc<ClientConfig>>,
    patience: Duration,
}

impl Archive {
    pub fn new(config: &Config, target: &DicomTarget, tls: Option<&Tls>) -> Result<Self> {
        Ok(Self {
            target: target.clone(),
            own_title: config.dicom.ae_title.clone(),
            tls: net::client_tls(tls)?,
            patience: config.limits.idle_seconds.0,
        })
    }

    pub fn own_title(&self) -> &AeTitle {
        &self.own_title
    }

    pub fn associate(&self, proposals: &[Proposal]) -> Result<Association> {
        let peer = &self.target.peer;
        let stream = net::connect(&peer.address, self.tls.as_ref(), self.patience)?;
        Association::request(stream, self.patience, [&self.own_title, &peer.ae_title], proposals)
    }

    pub fn send(&self, parcel: &Parcel, fonts: &Fonts, outcomes: &mut Outcomes) -> Result<()> {
        let classes = BTreeSet::from(Format::ALL.map(objects::sop_class));
        let proposals = Vec::from_iter(classes.into_iter().map(Proposal::uncompressed));
        let mut association = self.associate(&proposals)?;
        let is_taken = |format: Format| association.takes(objects::sop_class(format));
        let mut formats = match &parcel.content {
            Content::Report(outgoing) => outgoing.formats(&self.target.formats, is_taken, fonts),
            Content::Notice(_) => Notice::formats(&self.target.formats),
        };
        // The settings may have changed since the last attempt.
        outcomes.0.retain(|outcome| {
            matches!(outcome.state, FormatState::Delivered | FormatState::Superseded)
        });
        formats.retain(|format| !outcomes.is_settled(format.name()));
        parcel.claim(Vec::new())?;
        let mut is_broken = false;
        for format in formats {
            // Some archives abort at an object that they dislike.
            if std::mem::take(&mut is_broken) {
                association = self.associate(&proposals)?;
            }
            let (state, reason) = store(&mut association, &parcel.content, format, fonts)
                .unwrap_or_else(|error| {
                    is_broken = true;
                    (FormatState::Waiting, Some(net::in_words(&error, self.patience)))
                });
            outcomes.record(format.name(), state, reason);
        }
        if !is_broken {
            association.release();
        }
        Ok(())
    }
}

fn store(
    association: &mut Association,
    content: &Content,
    format: Format,
    fonts: &Fonts,
) -> Result<(FormatState, Option<String>)> {
    let class = objects::sop_class(format);
    if !association.takes(class) {
        return Ok((FormatState::Refused, Some("it does not take documents of this kind".into())));
    }
    let (uid, object) = match content {
        Content::Report(report) => {
            (report.sop_uid(format), objects::object(report, format, fonts)?)
        }
        Content::Notice(notice) => {
            (notice.sop_uid(format), objects::notice(notice, format, fonts)?)
        }
    };
    let status = association.store(class, &uid, &object)?;
    let state = match status {
        // Success, warnings, and "duplicate instance", which a retry may earn.
        0x0000 | 0x0001 | 0xB000..=0xBFFF | 0x0111 => return Ok((FormatState::Delivered, None)),
        // The class is not supported, or the data set does not match it.
        0x0122 | 0xA800..=0xA9FF => FormatState::Refused,
        _ => FormatState::Waiting,
    };
    Ok((state, Some(format!("it answered with status {status:04X}"))))
}
