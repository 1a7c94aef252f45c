//! What a user says of their classifier: what it takes, and what it gives.

use anyhow::{Result, bail, ensure};
use plainfilm_models::findings::{FindingId, Scheme};
use serde::Deserialize;

use crate::corpus::{self, table::plain};
use crate::recipe::from_toml;

const SIZES: std::ops::RangeInclusive<usize> = 32..=2048;
const ANY_FINDING: [&str; 2] = ["anyfinding", "abnormal"];
const NO_FINDING: [&str; 2] = ["nofinding", "normal"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    /// The side of the square input.
    pub size: usize,
    /// The values of black and of white. Without them, the image is `standardised`.
    range: Option<[f32; 2]>,
    #[serde(default)]
    pub standardised: bool,
    /// One for all channels, or one for each.
    #[serde(default)]
    mean: Vec<f32>,
    #[serde(default)]
    std: Vec<f32>,
    #[serde(default)]
    pub in_thorax_frame: bool,
    pub scores: Scores,
    /// A name for each score.
    pub findings: Vec<String>,
    /// The name of the output with the scores, if it is not the first.
    pub output: Option<String>,
    /// Names of further outputs.
    pub evidence: Option<String>,
    pub severities: Option<String>,
    pub tubes: Option<String>,
    #[serde(default)]
    pub terms: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scores {
    Logits,
    Probabilities,
    /// Plainfilm's own four probabilities for each finding.
    States,
}

/// Which of the classifier's scores, by their positions, make each row of the bundle's.
#[derive(Debug, Default, PartialEq)]
pub struct Rows {
    pub findings: Vec<(FindingId, Vec<usize>)>,
    /// Those of all the findings, if the classifier has no score for it.
    pub any_finding: Vec<usize>,
    /// Whether that score is the probability of no finding.
    pub is_reversed: bool,
    /// The names that are no finding.
    pub unknown: Vec<String>,
}

impl Description {
    pub fn parse(text: &str) -> Result<Self> {
        let own: Self = from_toml(text)?;
        ensure!(
            SIZES.contains(&own.size),
            "size must be from {} to {}",
            SIZES.start(),
            SIZES.end()
        );
        ensure!(
            own.range.is_some() != own.standardised,
            "give either range, with the values of black and white, or standardised = true"
        );
        ensure!(own.range.is_none_or(|[black, white]| black != white), "range is empty");
        ensure!(own.std.iter().all(|&std| std > 0.0), "std must be above 0");
        ensure!(
            own.range.iter().flatten().chain(&own.mean).chain(&own.std).all(|it| it.is_finite()),
            "range, mean and std must be finite"
        );
        Ok(own)
    }

    /// The factors and the offsets that make each of the graph's channels from what the device gives.
    pub fn scaling(&self, channels: usize) -> Result<[Vec<f32>; 2]> {
        let each = |name: &str, values: &[f32], usual: f32| match values {
            [] => Ok(vec![usual; channels]),
            &[value] => Ok(vec![value; channels]),
            _ if values.len() == channels => Ok(values.to_vec()),
            _ => bail!("{name} has {} values, and the graph takes {channels}", values.len()),
        };
        let (means, stds) = (each("mean", &self.mean, 0.0)?, each("std", &self.std, 1.0)?);
        let [black, white] = self.range.unwrap_or([0.0, 1.0]);
        Ok([
            stds.iter().map(|std| (white - black) / std).collect(),
            means.iter().zip(&stds).map(|(mean, std)| (black - mean) / std).collect(),
        ])
    }

    pub fn rows(&self, scheme: &Scheme) -> Result<Rows> {
        let (known, mut rows) = (corpus::findings_by_name(scheme)?, Rows::default());
        let (mut named, mut normal) = (Vec::new(), None);
        for (at, name) in self.findings.iter().enumerate() {
            let key = plain(name);
            if let Some(&id) = known.get(&key) {
                named.push(at);
                match rows.findings.iter_mut().find(|row| row.0 == id) {
                    Some((_, members)) => members.push(at),
                    None => rows.findings.push((id, vec![at])),
                }
            } else if ANY_FINDING.contains(&key.as_str()) {
                rows.any_finding.push(at);
            } else if NO_FINDING.contains(&key.as_str()) {
                normal = Some(at);
            } else if !key.is_empty() {
                rows.unknown.push(name.clone());
            }
        }
        ensure!(
            !named.is_empty(),
            "findings names none that is known; `plainfilm model` lists them"
        );
        if rows.any_finding.is_empty() {
            rows.is_reversed = normal.is_some();
            rows.any_finding = normal.map_or(named, |at| vec![at]);
        }
        Ok(rows)
    }
}

impl Rows {
    /// The members of each row, in the bundle's order.
    pub fn members(&self) -> Vec<&[usize]> {
        let findings = self.findings.iter().map(|(_, members)| members);
        findings.chain([&self.any_finding]).map(Vec::as_slice).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(lines: &str) -> Result<Description> {
        Description::parse(&format!("size = 224\nscores = 'logits'\n{lines}"))
    }

    #[test]
    fn scores_are_found_by_any_corpus_s_names() {
        let rows = |names: &str| {
            let own = described(&format!("range = [0, 1]\nfindings = [{names}]")).unwrap();
            own.rows(&Scheme::standard())
        };
        let names = "'Nodule', '', 'EFFUSION', 'Emphysema', 'Mass', 'lung_lesion'";
        let expected = Rows {
            findings: vec![
                (FindingId::of("lung_lesion"), vec![0, 4, 5]),
                (FindingId::of("pleural_effusion"), vec![2]),
            ],
            any_finding: vec![0, 2, 4, 5],
            is_reversed: false,
            unknown: vec!["Emphysema".to_owned()],
        };
        assert_eq!(rows(names).unwrap(), expected);
        let any = |names| rows(names).map(|it| (it.any_finding, it.is_reversed)).ok();
        assert_eq!(any("'No Finding', 'Edema'"), Some((vec![0], true)));
        assert_eq!(any("'normal', 'Edema', 'any finding'"), Some((vec![2], false)));
        assert_eq!(any("'normal', 'abnormal'"), None);
    }

    #[test]
    fn the_scale_is_stated_once_and_fits_the_channels() {
        let scaling = |lines: &str, channels| {
            described(&format!("findings = []\n{lines}"))?.scaling(channels)
        };
        assert_eq!(scaling("range = [-1024, 1024]", 1).unwrap(), [[2048.0], [-1024.0]]);
        let each = "range = [0, 1]\nmean = [0.5]\nstd = [0.5, 0.25, 1]";
        assert_eq!(scaling(each, 3).unwrap(), [[2.0, 4.0, 1.0], [-1.0, -2.0, -0.5]]);
        for wrong in
            [each, "", "range = [0, 1]\nstandardised = true", "range = [1, 1]", "range = [0, nan]"]
        {
            assert!(scaling(wrong, 1).is_err(), "{wrong}");
        }
    }
}
