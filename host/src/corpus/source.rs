//! Where studies come from: a named folder, and the reader for its layout.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Result, anyhow, ensure};
use clap::ValueEnum;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// A layout of files that the host can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Reader {
    Iu,
    Nih,
    Mimic,
    Chexpert,
    R2gen,
    /// A hospital's own studies
    Site,
    /// Radiologists' labels for some of NIH's images, for choosing thresholds
    NihExperts,
    /// NIH's images, with RSNA's and other radiologists' labels in place of the text-mined ones
    NihRsna,
    /// Likewise, and with SIIM's pneumothoraces and labels for chest drains
    NihSiim,
    /// SIIM's images whose names at NIH are unknown
    Siim,
    /// Pneumonias from many hospitals
    Outside,
    /// Unlabelled bedside images, for counting false alarms
    Bedside,
    /// Tuberculosis, with boxes
    Tbx11k,
    /// Tuberculosis and controls, for choosing thresholds
    TbControls,
}

/// What a study remembers of its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SourceId {
    pub reader: Reader,
    name: &'static str,
}

/// One entry of a recipe's `sources`, or one value of `--source`.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub id: SourceId,
    /// From the data folder, or absolute.
    pub path: PathBuf,
    /// A sentence that every bundle trained on it carries. It may be empty.
    pub terms: String,
}

impl Reader {
    /// The name, and so the folder, of a source that is given by its reader alone.
    fn usual_name(self) -> &'static str {
        match self {
            Self::Iu => "iu-xray",
            Self::Nih => "nih",
            Self::Mimic => "mimic-cxr-jpg",
            Self::Chexpert => "chexpert",
            Self::R2gen => "r2gen",
            Self::Site => "site",
            Self::NihExperts => "nih-experts",
            Self::NihRsna => "nih-rsna",
            Self::NihSiim => "nih-siim",
            Self::Siim => "siim",
            Self::Outside => "outside",
            Self::Bedside => "bedside",
            Self::Tbx11k => "tbx11k",
            Self::TbControls => "tb-india",
        }
    }

    fn usual_terms(self) -> &'static str {
        match self {
            Self::Iu => {
                "Trained on the Indiana University chest X-ray collection (CC BY-NC-ND 4.0): for non-commercial research only."
            }
            Self::Nih | Self::NihExperts | Self::NihRsna | Self::NihSiim => "",
            Self::Siim | Self::Bedside | Self::TbControls => "",
            Self::Outside => {
                "Trained on published radiographs under Creative Commons licences, most of them for non-commercial use only."
            }
            Self::Tbx11k => "Trained on TBX11K, which is for non-commercial use only.",
            Self::Mimic => "Trained on MIMIC-CXR, whose data use agreement applies.",
            Self::Chexpert => "Trained on CheXpert, whose research use agreement applies.",
            Self::R2gen => "Trained on data in R2Gen's layout, whose publisher's terms apply.",
            Self::Site => "Trained on a site's own studies, whose terms apply.",
        }
    }

    /// Whether its studies are for choosing thresholds alone. No network may learn from their patients.
    pub fn is_reserved(self) -> bool {
        matches!(self, Self::NihExperts | Self::Bedside | Self::TbControls)
    }
}

impl SourceId {
    /// Its name in tables and messages.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// The distinct ones among these, in order.
    pub fn distinct(ids: impl IntoIterator<Item = Self>) -> Vec<Self> {
        Vec::from_iter(std::collections::BTreeSet::from_iter(ids))
    }
}

impl From<Reader> for Source {
    fn from(reader: Reader) -> Self {
        let name = reader.usual_name();
        Self {
            id: SourceId { reader, name },
            path: name.into(),
            terms: reader.usual_terms().to_owned(),
        }
    }
}

impl Source {
    fn named(name: String, reader: Reader) -> Result<Self> {
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        ensure!(
            is_plain && !name.is_empty(),
            "a source's name has only letters, digits, - and _, unlike {name:?}"
        );
        // A program names a handful of sources, and this lets every study carry a plain copy.
        let name: &str = name.leak();
        Ok(Self { id: SourceId { reader, name }, path: name.into(), ..reader.into() })
    }

    /// Each once, in reading order, which has the reserved ones last.
    pub fn ordered(mut sources: Vec<Self>) -> Result<Vec<Self>> {
        sources.sort_by_key(|source| (source.id.reader.is_reserved(), source.id));
        sources.dedup();
        for (index, source) in sources.iter().enumerate() {
            let name = source.id.name;
            ensure!(
                sources[..index].iter().all(|other| other.id.name != name),
                "two sources are named {name}"
            );
        }
        Ok(sources)
    }

    /// The wanted sources, or else those that have their usual folder.
    pub fn wanted_or_present(data: &Path, wanted: &[Self]) -> Result<Vec<Self>> {
        if !wanted.is_empty() {
            return Self::ordered(wanted.to_vec());
        }
        ensure!(data.is_dir(), "{} is not a folder", data.display());
        let usual = || Reader::value_variants().iter().map(|&reader| Self::from(reader));
        let present: Vec<Self> =
            usual().filter(|source| data.join(&source.path).is_dir()).collect();
        let names: Vec<&str> = usual().map(|source| source.id.name).collect();
        ensure!(!present.is_empty(), "{} holds none of {}/", data.display(), names.join("/, "));
        Ok(present)
    }
}

/// `READER`, `NAME=READER` or `NAME=READER:PATH`.
impl FromStr for Source {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let reader = |word: &str| {
            Reader::from_str(word, false).map_err(|_| {
                let values = Reader::value_variants().iter().filter_map(Reader::to_possible_value);
                let names: Vec<String> = values.map(|value| value.get_name().to_owned()).collect();
                anyhow!("{word:?} is none of the readers: {}", names.join(", "))
            })
        };
        let Some((name, rest)) = text.split_once('=') else { return reader(text).map(Self::from) };
        let (word, path) = rest.split_once(':').unwrap_or((rest, name));
        Ok(Self { path: path.into(), ..Self::named(name.to_owned(), reader(word)?)? })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SourceTable {
    name: String,
    reader: Reader,
    path: Option<PathBuf>,
    terms: Option<String>,
}

/// By hand, because an untagged enum would not say what is wrong with a table.
struct WordOrTable;

impl<'de> Visitor<'de> for WordOrTable {
    type Value = Source;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a reader's name, or a table with a name and a reader")
    }

    fn visit_str<E: Error>(self, word: &str) -> Result<Source, E> {
        word.parse().map_err(E::custom)
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Source, M::Error> {
        let table = SourceTable::deserialize(MapAccessDeserializer::new(map))?;
        let usual = Source::named(table.name, table.reader).map_err(M::Error::custom)?;
        Ok(Source {
            id: usual.id,
            path: table.path.unwrap_or(usual.path),
            terms: table.terms.unwrap_or(usual.terms),
        })
    }
}

impl<'de> Deserialize<'de> for Source {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(WordOrTable)
    }
}
