//! A network's parameters, by their checkpoint names.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use tch::{Device, Kind, Tensor};

use super::Conv;

pub(super) const NORM_EPSILON: f64 = 1e-5;

/// How a parameter that no checkpoint supplies starts out.
#[derive(Clone, Copy, Debug)]
pub enum Init {
    Constant(f64),
    Normal(f64),
}

pub struct Weights {
    tensors: RefCell<BTreeMap<String, Tensor>>,
    device: Device,
    /// What convolutions and matrix products run in while these learn.
    pub training_kind: Cell<Kind>,
    /// Set while [`Weights::complete`] runs: the prefix under which parameters may be made.
    fresh_prefix: Cell<Option<&'static str>>,
    first_fault: RefCell<Option<String>>,
}

impl Weights {
    pub fn new(tensors: impl IntoIterator<Item = (String, Tensor)>, device: Device) -> Self {
        let tensors = tensors
            .into_iter()
            .filter(|(_, tensor)| tensor.is_floating_point())
            .map(|(name, tensor)| (name, tensor.detach().to_kind(Kind::Float).to(device).copy()));
        Self {
            tensors: RefCell::new(tensors.collect()),
            device,
            training_kind: Cell::new(Kind::Float),
            fresh_prefix: Cell::new(None),
            first_fault: RefCell::new(None),
        }
    }

    pub fn read(path: &Path, device: Device) -> Result<Self> {
        let tensors = Tensor::read_safetensors(path)
            .with_context(|| format!("cannot read weights from {}", path.display()))?;
        Ok(Self::new(tensors, device))
    }

    pub fn device(&self) -> Device {
        self.device
    }

    /// Handles on every tensor, which share their storage.
    pub fn named(&self) -> Vec<(String, Tensor)> {
        let tensors = self.tensors.borrow();
        tensors.iter().map(|(name, tensor)| (name.clone(), tensor.shallow_clone())).collect()
    }

    /// A handle on a tensor that a checkpoint may or may not have.
    pub fn find(&self, name: &str) -> Option<Tensor> {
        self.tensors.borrow().get(name).map(Tensor::shallow_clone)
    }

    pub fn insert(&self, name: &str, tensor: &Tensor) {
        self.tensors.borrow_mut().insert(name.to_owned(), tensor.to(self.device).copy());
    }

    /// Runs a network once, and makes the parameters under `prefix` that it asks for. Any other
    /// that is missing is an error, so a wrong checkpoint cannot turn into random weights.
    pub fn complete(&self, prefix: &'static str, forward: impl FnOnce()) -> Result<()> {
        self.fresh_prefix.set(Some(prefix));
        tch::no_grad(forward);
        self.fresh_prefix.set(None);
        self.check()
    }

    /// Fails if a network has asked for a parameter that is missing or has another shape.
    pub fn check(&self) -> Result<()> {
        match self.first_fault.take() {
            Some(fault) => bail!("the weights do not fit the network: {fault}"),
            None => Ok(()),
        }
    }

    /// Chooses the parameters that get gradients. Running statistics never do.
    pub fn train_where(&self, trained: impl Fn(&str) -> bool) {
        for (name, tensor) in self.named() {
            let _ = tensor.set_requires_grad(trained(&name) && !name.contains(".running_"));
        }
    }

    pub fn get(&self, name: &str, shape: &[i64], init: Init) -> Tensor {
        let fault = match self.tensors.borrow().get(name) {
            Some(tensor) if tensor.size() == shape => return tensor.shallow_clone(),
            Some(tensor) => Some(format!("{name} is {:?}, not {shape:?}", tensor.size())),
            None if self.fresh_prefix.get().is_some_and(|prefix| name.starts_with(prefix)) => None,
            None => Some(format!("{name} is missing")),
        };
        // Drawn on the CPU, so that a seed gives the same start on every device.
        let tensor = match init {
            Init::Constant(value) => Tensor::full(shape, value, (Kind::Float, Device::Cpu)),
            Init::Normal(deviation) => Tensor::randn(shape, (Kind::Float, Device::Cpu)) * deviation,
        }
        .to(self.device);
        match fault {
            Some(fault) => drop(self.first_fault.borrow_mut().get_or_insert(fault)),
            None => drop(self.tensors.borrow_mut().insert(name.to_owned(), tensor.shallow_clone())),
        }
        tensor
    }

    /// A layer's `weight`, whose first axis is its outputs.
    pub(super) fn kernel(&self, layer: &str, shape: &[i64]) -> Tensor {
        let fan_in: i64 = shape[1..].iter().product();
        self.get(&format!("{layer}.weight"), shape, Init::Normal((3.0 * fan_in as f64).powf(-0.5)))
    }

    pub(super) fn bias(&self, layer: &str, outputs: i64) -> Tensor {
        self.get(&format!("{layer}.bias"), &[outputs], Init::Constant(0.0))
    }

    pub(super) fn table(&self, layer: &str, count: i64, width: i64) -> Tensor {
        self.get(&format!("{layer}.weight"), &[count, width], Init::Normal(0.5))
    }

    pub(super) fn scale_and_shift(&self, layer: &str, width: i64) -> [Tensor; 2] {
        [
            self.get(&format!("{layer}.weight"), &[width], Init::Constant(1.0)),
            self.bias(layer, width),
        ]
    }

    /// Scale, shift, running mean and running variance.
    pub(super) fn norm(&self, layer: &str, channels: i64) -> [Tensor; 4] {
        [("weight", 1.0), ("bias", 0.0), ("running_mean", 0.0), ("running_var", 1.0)].map(
            |(part, start)| {
                self.get(&format!("{layer}.{part}"), &[channels], Init::Constant(start))
            },
        )
    }

    /// Whether a convolution has taken in its batch norm already, as in an exported graph.
    pub(super) fn is_folded(&self, layer: &str) -> bool {
        self.find(&format!("{layer}.bias")).is_some()
    }

    /// The kernel and bias of one convolution that does the work of it and its batch norm.
    pub(super) fn folded(&self, layer: &str, norm: &str, conv: Conv) -> (Tensor, Tensor) {
        if self.is_folded(layer) {
            return (self.kernel(layer, &conv.weight_shape()), self.bias(layer, conv.outputs));
        }
        let [scale, shift, mean, variance] = self.norm(norm, conv.outputs);
        let gain = scale * (variance + NORM_EPSILON).rsqrt();
        let kernel = self.kernel(layer, &conv.weight_shape()) * gain.view([-1, 1, 1, 1]);
        (kernel, shift - mean * gain)
    }
}
