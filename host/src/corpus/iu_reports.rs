//! Open-i's XML reports, from `NLMCXR_reports.tgz` or the folder that it unpacks to.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;
use roxmltree::Document;

pub struct IuReport {
    pub findings: String,
    pub impression: String,
    /// The coders' terms, each a heading and its qualifiers, in lower case.
    pub mesh: Vec<Vec<String>>,
    pub image_ids: Vec<String>,
}

/// By uid.
pub fn read(folder: &Path) -> Result<BTreeMap<u32, IuReport>> {
    let mut reports = BTreeMap::new();
    let mut add = |path: &Path, xml: &mut dyn io::Read| -> Result<()> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some(uid) = name.strip_suffix(".xml").and_then(|stem| stem.parse().ok()) {
            let report = io::read_to_string(xml).map_err(Into::into).and_then(|xml| parse(&xml));
            reports.insert(uid, report.with_context(|| name.into_owned())?);
        }
        Ok(())
    };
    let unpacked = folder.join("ecgen-radiology");
    let origin = if unpacked.is_dir() { unpacked } else { folder.join("NLMCXR_reports.tgz") };
    let mut read_all = || -> Result<()> {
        if origin.is_dir() {
            for entry in fs::read_dir(&origin)? {
                let path = entry?.path();
                add(&path, &mut File::open(&path)?)?;
            }
        } else {
            for entry in tar::Archive::new(GzDecoder::new(File::open(&origin)?)).entries()? {
                let mut entry = entry?;
                let path = entry.path()?.into_owned();
                add(&path, &mut entry)?;
            }
        }
        Ok(())
    };
    read_all().with_context(|| format!("cannot read {}", origin.display()))?;
    ensure!(!reports.is_empty(), "{} holds no reports", origin.display());
    Ok(reports)
}

fn parse(xml: &str) -> Result<IuReport> {
    let document = Document::parse(xml)?;
    let tagged =
        |tag: &'static str| document.descendants().filter(move |node| node.has_tag_name(tag));
    let section = |label: &str| {
        let node = tagged("AbstractText").find(|node| node.attribute("Label") == Some(label));
        node.and_then(|node| node.text()).unwrap_or_default().to_owned()
    };
    let term = |text: &str| text.split('/').map(|part| part.trim().to_lowercase()).collect();
    Ok(IuReport {
        findings: section("FINDINGS"),
        impression: section("IMPRESSION"),
        mesh: tagged("major").filter_map(|node| node.text()).map(term).collect(),
        image_ids: tagged("parentImage")
            .filter_map(|node| node.attribute("id"))
            .map(Into::into)
            .collect(),
    })
}
