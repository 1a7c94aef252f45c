//! The one file that carries a model from the host to the device.
//!
//! Magic, format version (u32), manifest length (u32), the manifest's SHA-256, the manifest in
//! postcard, then the ONNX graphs in the manifest's order. Numbers are little-endian.

mod manifest;
mod self_test;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use self::manifest::{KnownAnswer, Manifest};
pub use self::self_test::WRONG_ANSWERS;

const MAGIC: &[u8; 8] = b"PLAINFLM";
/// Postcard does not describe itself, so any change to [`Manifest`]'s fields needs a new version.
pub const FORMAT: u32 = 2;
const POSTCARD_NONE: u8 = 0;
pub const MAX_BYTES: u64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
pub enum BundleError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("not a Plainfilm bundle")]
    Foreign,
    #[error("larger than the {} MiB that a bundle may have", MAX_BYTES >> 20)]
    TooLarge,
    #[error("the bundle has format {0}, and this release reads formats 1 to {FORMAT}")]
    OtherFormat(u32),
    #[error("the bundle is truncated")]
    Truncated,
    #[error("the bundle is corrupt: {0}")]
    Corrupt(String),
}

#[derive(Serialize, Deserialize)]
struct GraphEntry {
    name: String,
    length: u64,
    sha256: [u8; 32],
}

pub struct Bundle<'a> {
    pub manifest: Manifest,
    /// Names and ONNX files.
    pub graphs: Vec<(String, Cow<'a, [u8]>)>,
}

impl<'a> Bundle<'a> {
    pub fn read(path: &Path) -> Result<Bundle<'static>, BundleError> {
        let mut file = File::open(path)?;
        if file.metadata()?.len() > MAX_BYTES {
            return Err(BundleError::TooLarge);
        }
        let mut bytes = Vec::new();
        file.by_ref().take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
        if bytes == MAGIC {
            file.take(MAX_BYTES).read_to_end(&mut bytes)?;
        }
        let Bundle { manifest, graphs } = Bundle::parse(&bytes)?;
        let graphs = graphs.into_iter().map(|(name, graph)| (name, Cow::Owned(graph.into_owned())));
        Ok(Bundle { manifest, graphs: graphs.collect() })
    }

    /// Checks every hash.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, BundleError> {
        let format = format_of(bytes)?;
        let mut rest = &bytes[MAGIC.len() + size_of::<u32>()..];
        if !(1..=FORMAT).contains(&format) {
            return Err(BundleError::OtherFormat(format));
        }
        let length = u32::from_le_bytes(take_array(&mut rest)?);
        let sha256 = take_array(&mut rest)?;
        let mut encoded = take_checked(&mut rest, "manifest", length.into(), sha256)?.to_vec();
        if format == 1 {
            // It lacks only the last field.
            encoded.push(POSTCARD_NONE);
        }
        let ((entries, manifest), unread): ((Vec<GraphEntry>, Manifest), _) =
            postcard::take_from_bytes(&encoded)
                .map_err(|error| BundleError::Corrupt(error.to_string()))?;
        if !unread.is_empty() {
            return Err(BundleError::Corrupt(format!("its manifest is not of format {format}")));
        }
        manifest.check().map_err(|cause| BundleError::Corrupt(cause.to_owned()))?;

        let mut graphs = Vec::new();
        for GraphEntry { name, length, sha256 } in entries {
            let graph = take_checked(&mut rest, &format!("{name} graph"), length, sha256)?;
            graphs.push((name, Cow::Borrowed(graph)));
        }
        if !rest.is_empty() {
            return Err(BundleError::Corrupt("there are bytes after its last graph".to_owned()));
        }
        Ok(Self { manifest, graphs })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let entry = |(name, graph): &(String, Cow<[u8]>)| GraphEntry {
            name: name.clone(),
            length: graph.len() as u64,
            sha256: Sha256::digest(graph).into(),
        };
        let entries: Vec<GraphEntry> = self.graphs.iter().map(entry).collect();
        let manifest =
            postcard::to_stdvec(&(entries, &self.manifest)).expect("a manifest is plain data");
        let length = (manifest.len() as u32).to_le_bytes();
        let hash = Sha256::digest(&manifest);
        let mut parts: Vec<&[u8]> =
            vec![MAGIC, const { &FORMAT.to_le_bytes() }, &length, &hash, &manifest];
        parts.extend(self.graphs.iter().map(|(_, graph)| graph.as_ref()));
        parts.concat()
    }

    pub fn graph(&self, name: &str) -> Result<&[u8], BundleError> {
        let graph =
            self.graphs.iter().find(|(own, _)| own == name).map(|(_, graph)| graph.as_ref());
        graph.ok_or_else(|| BundleError::Corrupt(format!("it has no {name} graph")))
    }
}

pub fn format_of(bytes: &[u8]) -> Result<u32, BundleError> {
    let mut rest = bytes.strip_prefix(MAGIC).ok_or(BundleError::Foreign)?;
    Ok(u32::from_le_bytes(take_array(&mut rest)?))
}

fn take_array<const N: usize>(rest: &mut &[u8]) -> Result<[u8; N], BundleError> {
    let (taken, after) = rest.split_first_chunk().ok_or(BundleError::Truncated)?;
    *rest = after;
    Ok(*taken)
}

fn take_checked<'a>(
    rest: &mut &'a [u8],
    part: &str,
    length: u64,
    sha256: [u8; 32],
) -> Result<&'a [u8], BundleError> {
    let length = usize::try_from(length).map_err(|_| BundleError::Truncated)?;
    let taken = rest.split_off(..length).ok_or(BundleError::Truncated)?;
    if Sha256::digest(taken)[..] != sha256 {
        return Err(BundleError::Corrupt(format!("its {part} does not match its hash")));
    }
    Ok(taken)
}
