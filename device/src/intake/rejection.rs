//! Reading a rejection note: a Key Object Selection with one of IOCM's titles.

use std::path::Path;

use plainfilm_models::radiograph::{self, ReadError};

use crate::store::rejections::RejectionNote;

/// `None` for a selection of any other kind.
pub fn read(file: &Path) -> Result<Option<RejectionNote>, ReadError> {
    let selection = radiograph::read_selection(file)?;
    let reason = match selection.title.as_deref() {
        Some("113001") => "for its quality",
        Some("113037") => "for the patient's safety",
        Some("113038") => "for being under the wrong worklist entry",
        Some("113039") => "since it is no longer to be kept",
        _ => return Ok(None),
    };
    Ok(Some(RejectionNote { reason, sop_uids: selection.sop_uids }))
}
