//! The elements before the pixels, for a node that files an object and answers for its patient.

use dicom_core::Tag;

use super::Tags;
use super::dataset::Dataset;

pub struct Header {
    pub(super) dataset: Dataset<'static>,
    /// From the data set, or else from the meta group.
    pub sop_class: Option<String>,
}

impl Header {
    pub fn tags(&self) -> Tags {
        Tags::new(&self.dataset, self.sop_class.as_deref())
    }

    /// As it was written, but for padding. `None` if that leaves nothing.
    pub fn bytes(&self, tag: Tag) -> Option<&[u8]> {
        self.dataset.unpadded(tag)
    }

    /// An unsigned short, such as the number of rows.
    pub fn word(&self, tag: Tag) -> Option<u16> {
        self.dataset.word(tag)
    }

    /// With all but printable ASCII escaped.
    pub fn text(&self, tag: Tag) -> Option<String> {
        self.dataset.text(tag)
    }

    /// Decoded from the declared character sets.
    pub fn wording(&self, tag: Tag) -> Option<String> {
        self.dataset.wording(tag)
    }
}
