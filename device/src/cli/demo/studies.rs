//! The studies that the demo begins with.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Cursor};
use std::iter;
use std::path::Path;

use anyhow::{Result, ensure};
use image::ImageFormat;
use plainfilm_models::batch::{Content, Grouping, Input, Inputs, SAMPLE, Source};

use crate::intake::Upload;
use crate::log::complain;
use crate::node::Node;
use crate::store::StudyId;
use crate::store::identity::Identity;

const MAX_STUDIES: usize = 50;
const MAX_NAME_LETTERS: usize = 32;

/// Each with its images.
pub struct Studies(Vec<Vec<Source>>);

impl Studies {
    /// The sample as it is, and with two faults that the model notices.
    pub fn of_sample() -> Result<Self> {
        let whole = image::load_from_memory_with_format(SAMPLE, ImageFormat::Png)?;
        let (width, height) = (whole.width(), whole.height());
        let cut = whole.crop_imm(0, height / 4, width, height);
        let mirrored = whole.fliph();
        let mut studies = Vec::new();
        for (name, picture) in
            [("Sample", whole), ("Sample cut off", cut), ("Sample mirrored", mirrored)]
        {
            let mut bytes = Cursor::new(Vec::new());
            picture.write_to(&mut bytes, ImageFormat::Png)?;
            let content = Content::Bytes(bytes.into_inner());
            studies.push(vec![Source { name: name.into(), content }]);
        }
        Ok(Self(studies))
    }

    pub fn in_folder(folder: &Path) -> Result<Self> {
        let mut studies = Vec::new();
        for input in Inputs::gather(&[folder.to_owned()], Grouping::ByUid, iter::empty()).found {
            match input {
                Input::Study { files, .. } => studies.push(files),
                Input::Unreadable { path, cause } => {
                    complain(&format!("{}: {cause}", path.display()));
                }
            }
        }
        if studies.len() > MAX_STUDIES {
            complain(&format!(
                "the demo takes the first {MAX_STUDIES} of {} studies",
                studies.len()
            ));
            studies.truncate(MAX_STUDIES);
        }
        Ok(Self(studies))
    }

    /// Gives how many there are in the end. A file that is refused costs only itself.
    pub fn add_to(&self, node: &Node) -> Result<usize> {
        let mut stored = BTreeSet::new();
        for (images, number) in self.0.iter().zip(1..) {
            for source in images {
                match add(node, source, number) {
                    Ok(study) => stored.extend(study),
                    Err(error) => complain(&format!("{}: {error:#}", source.name.display())),
                }
            }
        }
        ensure!(!stored.is_empty(), "there is no image to show");
        Ok(stored.len())
    }
}

fn add(node: &Node, source: &Source, number: usize) -> Result<Option<StudyId>> {
    // This also keeps a pipe from being opened.
    source.tags()?;
    // A picture names no patient, so its file does.
    let stem = source.name.file_stem().unwrap_or_default().to_string_lossy();
    let plain = stem.chars().map(|it| if it.is_alphanumeric() { it } else { ' ' });
    let name: String = plain.take(MAX_NAME_LETTERS).collect();
    let uid = format!("2.25.{}", node.store.seed.uuid(&format!("demo {number}")));
    let identity = Identity::typed(&uid, name.trim(), &format!("DEMO-{number}"));
    let mut upload = Upload::new(node).or_picture_of(Some(identity));
    let mut reader: Box<dyn BufRead> = match &source.content {
        Content::Bytes(bytes) => Box::new(&bytes[..]),
        _ => Box::new(BufReader::with_capacity(1 << 20, File::open(&source.name)?)),
    };
    while let bytes @ [_, ..] = reader.fill_buf()? {
        let count = bytes.len();
        upload.write(bytes)?;
        reader.consume(count);
    }
    Ok(upload.finish("the demo")?.study)
}
