//! The one file that carries a model from the host to the device.
//!
//! Magic, format version (u32), the length (u32) and SHA-256 of the table of contents, that table
//! in postcard, then the manifest's sections in JSON and the graphs in ONNX, in the table's order.
//! Numbers are little-endian.

mod figures;
pub mod format_2;
mod manifest;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

pub use self::manifest::{KnownAnswer, Manifest};

const MAGIC: &[u8; 8] = b"PLAINFLM";
/// A new optional section needs no new format, unless an older release would go wrong without it.
/// Format 4 is format 3 with `in_thorax_frame`. Format 5 has a scheme and a language with more keys,
/// and rules that give both sides.
pub const FORMAT: u32 = 5;
pub const OLDEST_FORMAT: u32 = 2;
pub const MAX_BYTES: u64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
pub enum BundleError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("not a Plainfilm bundle")]
    Foreign,
    #[error("larger than the {} MiB that a bundle may have", MAX_BYTES >> 20)]
    TooLarge,
    #[error(
        "the bundle has format {0}, and this release reads formats {OLDEST_FORMAT} to {FORMAT}"
    )]
    OtherFormat(u32),
    #[error("the bundle is truncated")]
    Truncated,
    #[error("the bundle is corrupt: {0}")]
    Corrupt(String),
}

#[derive(Serialize, Deserialize)]
struct Entry {
    name: String,
    length: u64,
    sha256: [u8; 32],
}

#[derive(Serialize, Deserialize)]
struct Contents {
    sections: Vec<Entry>,
    graphs: Vec<Entry>,
}

/// A name, and the bytes under it.
type Part<'a> = (String, Cow<'a, [u8]>);

#[derive(Clone)]
pub struct Bundle<'a> {
    pub manifest: Manifest,
    /// Names and ONNX files.
    pub graphs: Vec<Part<'a>>,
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
        if !(OLDEST_FORMAT..=FORMAT).contains(&format) {
            return Err(BundleError::OtherFormat(format));
        }
        let length = u32::from_le_bytes(take_array(&mut rest)?).into();
        let sha256 = take_array(&mut rest)?;
        let contents = take_checked(&mut rest, "manifest", length, sha256)?;
        let (entries, mut manifest) = if format > OLDEST_FORMAT {
            let Contents { sections, graphs } = from_postcard(contents)?;
            (graphs, manifest_of(take_all(&mut rest, sections, "section")?)?)
        } else {
            let (graphs, manifest): (_, format_2::Manifest) = from_postcard(contents)?;
            (graphs, manifest.into())
        };
        manifest.check().map_err(corrupt)?;
        if manifest.measured_with.is_none() {
            // An older bundle is taken at its word, and any change from here on is noticed.
            let hashes = entries.iter().map(|entry| (entry.name.as_str(), entry.sha256));
            manifest.measured_with = Some(figures::fingerprint(&manifest, hashes));
        }
        let graphs = take_all(&mut rest, entries, "graph")?;
        if !rest.is_empty() {
            return Err(corrupt("there are bytes after its last graph"));
        }
        Ok(Self { manifest, graphs })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        // By way of text, since a JSON value would widen each f32 and so lengthen it.
        let json = serde_json::to_vec(&self.manifest).expect("a manifest is plain data");
        let sections: Map<String, Value> = serde_json::from_slice(&json).expect("it is an object");
        let sections: Vec<Part> = sections
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name, value.to_string().into_bytes().into()))
            .collect();
        let entry = |(name, bytes): &Part| Entry {
            name: name.clone(),
            length: bytes.len() as u64,
            sha256: Sha256::digest(bytes).into(),
        };
        let contents = postcard::to_stdvec(&Contents {
            sections: sections.iter().map(entry).collect(),
            graphs: self.graphs.iter().map(entry).collect(),
        })
        .expect("a table of contents is plain data");
        let length = (contents.len() as u32).to_le_bytes();
        let hash = Sha256::digest(&contents);
        let mut parts: Vec<&[u8]> =
            vec![MAGIC, const { &FORMAT.to_le_bytes() }, &length, &hash, &contents];
        parts.extend(sections.iter().chain(&self.graphs).map(|(_, bytes)| bytes.as_ref()));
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

fn corrupt(cause: impl ToString) -> BundleError {
    BundleError::Corrupt(cause.to_string())
}

fn from_postcard<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, BundleError> {
    match postcard::take_from_bytes(bytes).map_err(corrupt)? {
        (value, []) => Ok(value),
        _ => Err(corrupt("its manifest is not of its format")),
    }
}

fn manifest_of(sections: Vec<Part>) -> Result<Manifest, BundleError> {
    let parse = |(name, json): Part| Ok((name, serde_json::from_slice(&json)?));
    let sections: serde_json::Result<Map<String, Value>> =
        sections.into_iter().map(parse).collect();
    sections.and_then(Manifest::deserialize).map_err(corrupt)
}

fn take_all<'a>(
    rest: &mut &'a [u8],
    entries: Vec<Entry>,
    kind: &str,
) -> Result<Vec<Part<'a>>, BundleError> {
    let take = |Entry { name, length, sha256 }| {
        let bytes = take_checked(rest, &format!("{name} {kind}"), length, sha256)?;
        Ok((name, Cow::Borrowed(bytes)))
    };
    entries.into_iter().map(take).collect()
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
