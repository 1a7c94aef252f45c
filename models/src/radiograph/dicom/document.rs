//! A structured report as prose (PS3.3 section C.17): its text items, under their headings.

use dicom_dictionary_std::tags;

use super::container::Container;
use super::dataset::Dataset;
use super::selection::AFTER_CONTENT;
use super::{charset, parser};
use crate::radiograph::ReadError;
use crate::radiograph::limits::{MAX_NESTING, MAX_REPORT_BYTES};

pub struct Document {
    /// A person has vouched for it.
    pub is_verified: bool,
    /// `None` if its Preliminary Flag does not say.
    pub is_final: Option<bool>,
    pub text: String,
}

pub fn document(bytes: &[u8]) -> Result<Document, ReadError> {
    let container = Container::open(bytes)?;
    let (root, _) = container.parse(AFTER_CONTENT)?;
    let mut text = String::new();
    write(&root, &root.code(tags::SPECIFIC_CHARACTER_SET).unwrap_or_default(), 0, &mut text)?;
    Ok(Document {
        is_verified: root.code(tags::VERIFICATION_FLAG).as_deref() == Some("VERIFIED"),
        is_final: root.code(tags::PRELIMINARY_FLAG).map(|flag| flag == "FINAL"),
        text,
    })
}

/// A text item inside a section has a name such as "Finding", which is no heading.
fn write(parent: &Dataset, sets: &str, depth: usize, text: &mut String) -> Result<(), ReadError> {
    if depth > MAX_NESTING {
        return Err(ReadError::TooLarge(format!("sequences nested over {MAX_NESTING} deep")));
    }
    for item in parser::content(parent) {
        let item = item?;
        // The other relationships give context, such as the observer's name.
        if item.code(tags::RELATIONSHIP_TYPE).is_some_and(|it| it != "CONTAINS") {
            continue;
        }
        let name = item.items.get(&tags::CONCEPT_NAME_CODE_SEQUENCE);
        let value = item.get(tags::TEXT_VALUE).map(|it| &it.bytes[..]);
        let is_section = item.content.is_some() && value.is_none() || depth == 0 && value.is_some();
        if let Some(heading) =
            name.filter(|_| is_section).and_then(|it| it.text(tags::CODE_MEANING))
        {
            *text += &format!("{heading}:\n");
        }
        if text.len() + value.map_or(0, <[u8]>::len) > MAX_REPORT_BYTES {
            let limit = MAX_REPORT_BYTES >> 10;
            return Err(ReadError::TooLarge(format!("the report's text is over {limit} KiB")));
        }
        if let Some(value) = value {
            let words = charset::decode(sets, value, false);
            *text += words.unwrap_or_else(|| String::from_utf8_lossy(value).into()).trim_end();
            *text += "\n\n";
        }
        write(&item, sets, depth + 1, text)?;
    }
    Ok(())
}
