//! Choosing where tensors live.

use std::fmt;
use std::str::FromStr;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, anyhow, bail, ensure};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use tch::{Cuda, Device, Kind, Tensor};

static DRAWS_ON_CPU: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceChoice {
    Auto,
    Cpu,
    Cuda(usize),
}

impl FromStr for DeviceChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            other => other
                .strip_prefix("cuda:")
                .and_then(|index| index.parse().ok())
                .map(Self::Cuda)
                .ok_or_else(|| "expected auto, cpu or cuda:N".to_owned()),
        }
    }
}

impl DeviceChoice {
    /// Resolves it, and says to what.
    pub fn announce(self) -> Result<Device> {
        let index = match self {
            Self::Cpu => return Ok(announce_cpu("")),
            Self::Auto => 0,
            Self::Cuda(index) => index,
        };
        match cuda_devices() {
            Ok(count) => ensure!(index < count, "{self} was asked for, but there are {count} GPUs"),
            Err(cause) if self == Self::Auto => {
                return Ok(announce_cpu(&format!(", since {cause}")));
            }
            Err(cause) => bail!("{self} was asked for, but {cause}"),
        }
        eprintln!("device: cuda:{index}");
        Ok(Device::Cuda(index))
    }

    /// For `Auto`, every GPU that there is.
    pub fn all(self) -> Vec<Self> {
        match (self, cuda_devices().unwrap_or(0)) {
            (Self::Auto, 0) => vec![Self::Cpu],
            (Self::Auto, count) => (0..count).map(Self::Cuda).collect(),
            (chosen, _) => vec![chosen],
        }
    }
}

fn announce_cpu(reason: &str) -> Device {
    let threads = tch::get_num_threads();
    eprintln!("device: cpu, {threads} thread{}{reason}", if threads == 1 { "" } else { "s" });
    Device::Cpu
}

impl fmt::Display for DeviceChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(index) => write!(f, "cuda:{index}"),
        }
    }
}

pub trait Transfer {
    /// From the CPU, without waiting for the work that the device has queued.
    fn send(&self, device: Device) -> Tensor;
}

impl Transfer for Tensor {
    fn send(&self, device: Device) -> Tensor {
        self.to_device_(device, self.kind(), device.is_cuda(), false)
    }
}

/// From now on, every device gets the random numbers that the CPU would.
pub fn draw_on_cpu() {
    DRAWS_ON_CPU.store(true, Ordering::Relaxed);
}

pub fn draws_on_cpu() -> bool {
    DRAWS_ON_CPU.load(Ordering::Relaxed)
}

fn drawn(device: Device, draw: impl FnOnce((Kind, Device)) -> Tensor) -> Tensor {
    draw((Kind::Float, if draws_on_cpu() { Device::Cpu } else { device })).send(device)
}

/// From 0 to 1.
pub fn uniform(shape: &[i64], device: Device) -> Tensor {
    drawn(device, |options| Tensor::rand(shape, options))
}

pub fn normal(shape: &[i64], device: Device) -> Tensor {
    drawn(device, |options| Tensor::randn(shape, options))
}

/// The linker drops libtorch_cuda, since nothing names its symbols, and CUDA then looks absent.
fn cuda_devices() -> Result<usize> {
    // SAFETY: loading the driver's library starts nothing.
    let driver = unsafe { Library::new("libcuda.so.1") };
    ensure!(driver.is_ok(), "no NVIDIA driver is installed");
    // SAFETY: the library belongs to the libtorch in use, and its initialisers only register kernels.
    let library = unsafe { Library::open(Some("libtorch_cuda.so"), RTLD_NOW | RTLD_GLOBAL) };
    std::mem::forget(library.map_err(|cause| anyhow!("CUDA does not load: {cause}"))?);
    let count = Cuda::device_count() as usize;
    ensure!(count > 0, "CUDA finds no card, or a driver older than 580; see `nvidia-smi`");
    Ok(count)
}

/// By default glibc returns each large tensor to the kernel, and every step pays the page faults again.
pub fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: mallopt only changes the allocator's settings.
    unsafe {
        libc::mallopt(libc::M_MMAP_MAX, 0);
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
    }
}
