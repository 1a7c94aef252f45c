//! One network's files in a run: settings, checkpoint, metrics log and finished weights.

use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use tch::{Device, Kind, Tensor};

use super::curves;
use crate::atomic;
use crate::layers::Weights;

const SETTINGS: &str = "settings";
/// The name of a gate's settings, in JSON.
pub const LIMITS: &str = "limits";
const METRICS: &str = "metrics.jsonl";
const WEIGHTS: &str = "weights";

pub struct Stage {
    pub name: String,
    folder: PathBuf,
    seed: u64,
    pub mixed_precision: bool,
}

impl Stage {
    pub fn new(name: &str, parent: &Path, seed: u64) -> Self {
        Self { name: name.to_owned(), folder: parent.join(name), seed, mixed_precision: false }
    }

    /// What convolutions and matrix products run in.
    pub fn training_kind(&self) -> Kind {
        if self.mixed_precision { Kind::BFloat16 } else { Kind::Float }
    }

    /// Refuses to go on under other settings than those that the stage's files were made with.
    pub fn check_settings(&self, settings: &Value) -> Result<()> {
        self.recorded()?.map_or(Ok(()), |recorded| self.compare(&recorded, settings))
    }

    /// Those settings, if it has any files yet.
    pub(super) fn recorded(&self) -> Result<Option<Value>> {
        let has_work = fs::read_dir(&self.folder).is_ok_and(|entries| entries.count() > 1);
        has_work.then(|| self.load_json(SETTINGS)).transpose()
    }

    pub(super) fn compare(&self, recorded: &Value, wanted: &Value) -> Result<()> {
        // A number that is written and read again may differ in its last digit.
        let read_again = |value: &Value| serde_json::from_str::<Value>(&value.to_string());
        let keys = [recorded, wanted].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
        let mut changed = BTreeSet::new();
        for key in keys {
            if recorded[key] != wanted[key] && recorded[key] != read_again(&wanted[key])? {
                changed.insert(key.as_str());
            }
        }
        ensure!(
            changed.is_empty(),
            "{} was trained with another recipe or other data (changed: {}); go back to those, or train it anew",
            self.folder.display(),
            Vec::from_iter(changed).join(", ")
        );
        Ok(())
    }

    /// One of several rounds of training, with a folder and random numbers of its own.
    pub fn round(&self, number: u64) -> Result<Self> {
        let folder = self.folder.join(format!("round-{number}"));
        fs::create_dir_all(&folder)?;
        Ok(Self {
            name: self.name.clone(),
            folder,
            seed: self.seed.wrapping_add(number << 32),
            ..*self
        })
    }

    /// Those that it was begun with.
    pub fn settings(&self) -> Result<Map<String, Value>> {
        self.load_json(SETTINGS)
    }

    pub fn begin(&self, settings: &Value) -> Result<()> {
        fs::create_dir_all(&self.folder)?;
        self.save_json(SETTINGS, settings)
    }

    /// Random numbers that depend on nothing but their purpose, so a resumed run draws the same.
    pub fn rng(&self, purpose: &str, index: usize) -> ChaCha8Rng {
        let key = format!("{} {} {purpose} {index}", self.seed, self.name);
        ChaCha8Rng::from_seed(Sha256::digest(key).into())
    }

    pub fn seed_torch(&self, purpose: &str, index: usize) {
        tch::manual_seed(rand::Rng::random(&mut self.rng(purpose, index)));
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn tensors_file(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.safetensors"))
    }

    pub fn save(&self, name: &str, tensors: &[(String, Tensor)]) -> Result<()> {
        let on_cpu = tensors
            .iter()
            .map(|(name, tensor)| (name, tensor.detach().to(Device::Cpu).contiguous()));
        let on_cpu: Vec<_> = on_cpu.collect();
        atomic::replace(&self.tensors_file(name), |draft| {
            Ok(Tensor::write_safetensors(&on_cpu, draft)?)
        })
    }

    pub fn load(&self, name: &str) -> Result<Option<Vec<(String, Tensor)>>> {
        let file = self.tensors_file(name);
        let read = || {
            Tensor::read_safetensors(&file)
                .with_context(|| format!("cannot read {}", file.display()))
        };
        file.exists().then(read).transpose()
    }

    pub fn save_json(&self, name: &str, value: &impl Serialize) -> Result<()> {
        atomic::write(&self.folder.join(format!("{name}.json")), &serde_json::to_vec_pretty(value)?)
    }

    pub fn load_json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let file = self.folder.join(format!("{name}.json"));
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&file)?)?);
        read().with_context(|| format!("cannot read {}", file.display()))
    }

    pub fn finish(&self, weights: &Weights) -> Result<()> {
        self.save(WEIGHTS, &weights.named())
    }

    pub fn is_finished(&self) -> bool {
        self.tensors_file(WEIGHTS).exists()
    }

    pub fn check_finished(&self) -> Result<()> {
        ensure!(self.is_finished(), "{} is not finished; run train again", self.folder.display());
        Ok(())
    }

    pub fn weights(&self, device: Device) -> Result<Weights> {
        self.check_finished()?;
        Weights::read(&self.tensors_file(WEIGHTS), device)
    }

    pub fn log(&self, metrics: &Value) -> Result<()> {
        let mut file =
            OpenOptions::new().create(true).append(true).open(self.folder.join(METRICS))?;
        file.write_all(format!("{metrics}\n").as_bytes())?;
        curves::add(&self.folder, metrics)
    }

    /// The highest that a validation figure has been.
    pub fn best(&self, figure: &str) -> Option<f64> {
        let of =
            |line: &str| serde_json::from_str::<Value>(line).ok()?["validation"][figure].as_f64();
        fs::read_to_string(self.folder.join(METRICS)).ok()?.lines().filter_map(of).reduce(f64::max)
    }

    /// Drops what was logged after the checkpoint that training goes on from.
    pub fn rewind_log(&self, step: usize) -> Result<()> {
        let file = self.folder.join(METRICS);
        let log = if file.exists() { fs::read_to_string(&file)? } else { String::new() };
        let lines =
            log.lines().filter_map(|line| Some((line, serde_json::from_str::<Value>(line).ok()?)));
        let (lines, kept): (Vec<&str>, Vec<Value>) =
            lines.filter(|(_, it)| it["step"].as_u64().is_some_and(|at| at <= step as u64)).unzip();
        atomic::write(
            &file,
            String::from_iter(lines.iter().flat_map(|line| [line, "\n"])).as_bytes(),
        )?;
        curves::begin(&self.folder, &kept)
    }
}
