//! A Key Object Selection document: its title, and the instances that it selects.

use dicom_core::Tag;
use dicom_dictionary_std::tags;

use super::container::Container;
use super::dataset::Dataset;
use crate::radiograph::ReadError;

pub(super) const AFTER_CONTENT: Tag = Tag(0x0040, 0xA731);

pub struct Selection {
    /// The value of its code in the scheme DCM.
    pub title: Option<String>,
    pub sop_uids: Vec<String>,
}

pub fn selection(bytes: &[u8]) -> Result<Selection, ReadError> {
    let container = Container::open(bytes)?;
    let (document, _) = container.parse(AFTER_CONTENT)?;
    let title = document.items.get(&tags::CONCEPT_NAME_CODE_SEQUENCE);
    let is_dcm =
        |code: &&Dataset| code.code(tags::CODING_SCHEME_DESIGNATOR).as_deref() == Some("DCM");
    let title = title.filter(is_dcm).and_then(|code| code.text(tags::CODE_VALUE));
    let mut sop_uids: Vec<_> =
        document.referenced.iter().map(|uid| uid.escape_ascii().to_string()).collect();
    sop_uids.sort();
    sop_uids.dedup();
    Ok(Selection { title, sop_uids })
}
