//! One network's files in a run: settings, checkpoint, metrics log and finished weights.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tch::{Device, Kind, Tensor};

use crate::atomic;
use crate::layers::Weights;

const SETTINGS: &str = "settings";
/// The key, in the settings, of the images' fingerprint.
pub(super) const IMAGES: &str = "images";
/// The key for the other networks that decide what a stage is shown or taught.
pub(super) const HELPERS: &str = "helpers";
/// The name of a gate's settings, in JSON.
pub const LIMITS: &str = "limits";
const METRICS: &str = "metrics.jsonl";
const WEIGHTS: &str = "weights";

pub struct Stage {
    pub name: &'static str,
    folder: PathBuf,
    seed: u64,
    pub mixed_precision: bool,
}

fn without(settings: &Value, keys: &[&str]) -> Value {
    match settings {
        Value::Array(parts) => parts.iter().map(|part| without(part, keys)).collect(),
        Value::Object(all) => {
            all.clone().into_iter().filter(|(key, _)| !keys.contains(&key.as_str())).collect()
        }
        other => other.clone(),
    }
}

impl Stage {
    pub fn new(name: &'static str, parent: &Path, seed: u64) -> Self {
        Self { name, folder: parent.join(name), seed, mixed_precision: false }
    }

    /// What convolutions and matrix products run in.
    pub fn training_kind(&self) -> Kind {
        if self.mixed_precision { Kind::BFloat16 } else { Kind::Float }
    }

    /// Refuses to go on under other settings than those that the stage's files were made with.
    pub fn check_settings(&self, settings: &Value) -> Result<()> {
        let has_work = fs::read_dir(&self.folder).is_ok_and(|entries| entries.count() > 1);
        if has_work {
            let stored: Value = self.load_json(SETTINGS)?;
            let wanted: Value = serde_json::from_str(&settings.to_string())?;
            // An older stage takes what it did not record as it is now. Format 1 recorded neither.
            let unrecorded: [&[&str]; 3] = [&[], &[HELPERS], &[HELPERS, IMAGES]];
            ensure!(
                unrecorded.iter().any(|keys| stored == without(&wanted, keys)),
                "{} was trained with another recipe or other data; go back to those, or train it anew",
                self.folder.display()
            );
        }
        Ok(())
    }

    /// One of several rounds of training, with a folder and random numbers of its own.
    pub fn round(&self, number: u64) -> Result<Self> {
        let folder = self.folder.join(format!("round-{number}"));
        fs::create_dir_all(&folder)?;
        Ok(Self { folder, seed: self.seed.wrapping_add(number << 32), ..*self })
    }

    /// The fingerprint of the labels that the stage was begun with, if it was.
    pub(super) fn recorded_data(&self) -> Option<Value> {
        self.load_json::<Value>(SETTINGS).ok()?.get("data").cloned()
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

    /// Where a gate's graph is kept, for the later stages to find the thorax with.
    pub fn graph_file(&self) -> PathBuf {
        self.folder.join("graph.onnx")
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
        Ok(file.write_all(format!("{metrics}\n").as_bytes())?)
    }

    /// Drops what was logged after the checkpoint that training goes on from.
    pub fn rewind_log(&self, step: usize) -> Result<()> {
        let file = self.folder.join(METRICS);
        if !file.exists() {
            return Ok(());
        }
        let logged_at = |line: &str| serde_json::from_str::<Value>(line).ok()?["step"].as_u64();
        let log = fs::read_to_string(&file)?;
        let kept = log
            .split_inclusive('\n')
            .filter(|line| logged_at(line).is_some_and(|at| at <= step as u64));
        atomic::write(&file, kept.collect::<String>().as_bytes())
    }
}
