//! A frozen network's features, computed once and kept in the stage's folder. A large corpus's are
//! read from there as they are needed.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use tch::{Device, Kind, Tensor};

use crate::compute::Transfer;
use crate::progress;
use crate::run::Stage;

/// They are saved this many at a time, so that an interruption loses little.
const ROWS_PER_FILE: usize = 256;
const RESIDENT_BYTES: usize = 512 << 20;

pub struct Features {
    files: Vec<PathBuf>,
    count: usize,
    /// Of one row.
    shape: Vec<i64>,
    kind: Kind,
    device: Device,
    /// All of them, if they are few.
    resident: Option<Tensor>,
}

impl Features {
    /// `count` must not be 0. `compute` gives a row for each place in the range.
    pub fn new(
        stage: &Stage,
        name: &str,
        count: usize,
        device: Device,
        compute: impl Fn(Range<usize>) -> Result<Tensor>,
    ) -> Result<Self> {
        let (bar, mut files) = (progress::bar("features", count), Vec::new());
        for (part, first) in (0..count).step_by(ROWS_PER_FILE).enumerate() {
            let (name, rows) = (format!("{name}-{part}"), first..count.min(first + ROWS_PER_FILE));
            files.push(stage.tensors_file(&name));
            if !files[part].exists() {
                stage.save(&name, &[(name.clone(), compute(rows.clone())?)])?;
            }
            bar.inc(rows.len() as u64);
        }
        let (_, first) = stage
            .load(&format!("{name}-0"))?
            .and_then(|mut tensors| tensors.pop())
            .context("there are no features")?;
        let mut own = Self {
            files,
            count,
            shape: first.size()[1..].to_vec(),
            kind: first.kind(),
            device,
            resident: None,
        };
        if count * own.row_bytes() <= RESIDENT_BYTES {
            own.resident = Some(own.read(&Vec::from_iter(0..count))?);
        }
        Ok(own)
    }

    fn row_bytes(&self) -> usize {
        self.shape.iter().product::<i64>() as usize * self.kind.elt_size_in_bytes()
    }

    /// A safetensors file with one tensor ends with that tensor's rows.
    fn read(&self, rows: &[usize]) -> Result<Tensor> {
        let mut bytes = vec![0; rows.len() * self.row_bytes()];
        for (&row, target) in rows.iter().zip(bytes.chunks_mut(self.row_bytes())) {
            let path = &self.files[row / ROWS_PER_FILE];
            let from_end = (self.count.min((row + 1).next_multiple_of(ROWS_PER_FILE)) - row)
                * self.row_bytes();
            let mut read = || {
                let file = File::open(path)?;
                file.read_exact_at(target, file.metadata()?.len().saturating_sub(from_end as u64))
            };
            read().with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(Tensor::from_data_size(
            &bytes,
            &[&[rows.len() as i64], &self.shape[..]].concat(),
            self.kind,
        )
        .send(self.device))
    }

    /// In f32, on the device.
    pub fn rows(&self, rows: &[usize]) -> Tensor {
        let chosen = match &self.resident {
            Some(all) => {
                let rows: Vec<i64> = rows.iter().map(|&row| row as i64).collect();
                all.index_select(0, &Tensor::from_slice(&rows).send(self.device))
            }
            None => self.read(rows).expect("the stage's files stay while it trains"),
        };
        chosen.to_kind(Kind::Float)
    }

    pub fn count(&self) -> usize {
        self.count
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn rows_come_back_from_every_file() {
        let folder = tempfile::tempdir().unwrap();
        let stage = Stage::new("stage", folder.path(), 1);
        stage.begin(&json!({})).unwrap();
        let all = Tensor::arange(600 * 3, (Kind::Half, Device::Cpu)).view([600, 3]);
        let compute = |rows: Range<usize>| Ok(all.narrow(0, rows.start as i64, rows.len() as i64));
        let streamed = Features {
            resident: None,
            ..Features::new(&stage, "f", 600, Device::Cpu, compute).unwrap()
        };
        let reopened = Features::new(&stage, "f", 600, Device::Cpu, |_| unreachable!()).unwrap();
        let expected = all
            .index_select(0, &Tensor::from_slice(&[599_i64, 0, 255, 256, 512]))
            .to_kind(Kind::Float);
        assert!(
            [streamed, reopened]
                .iter()
                .all(|it| it.rows(&[599, 0, 255, 256, 512]).equal(&expected))
        );
    }
}
