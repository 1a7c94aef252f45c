//! Reading a hospital's final report from a DICOM SR.

use std::path::Path;

use dicom_dictionary_std::{tags, uids};
use plainfilm_models::radiograph::{self, Header, ReadError};

use crate::store::reference_reports::{Incoming, Version};

/// `None` for any other document, such as a preliminary report or another program's unverified result.
pub fn read(file: &Path, header: &Header) -> Result<Option<Incoming>, ReadError> {
    let document = radiograph::read_document(file)?;
    let is_prose = header.sop_class.as_deref() == Some(uids::BASIC_TEXT_SR_STORAGE);
    let is_final = match document.is_final {
        Some(is_final) => is_final && (document.is_verified || is_prose),
        None => document.is_verified,
    };
    let accession = header.wording(tags::ACCESSION_NUMBER);
    let made =
        [tags::CONTENT_DATE, tags::CONTENT_TIME].map(|tag| header.text(tag).unwrap_or_default());
    let is_report = is_final && !document.text.trim().is_empty();
    Ok(accession.filter(|_| is_report).map(|accession| Incoming {
        accession,
        patients: header.wording(tags::PATIENT_ID).into_iter().collect(),
        version: Version::new(&made.concat(), false),
        text: document.text,
    }))
}
