//! How the front panel is wired. Every part is optional.

use std::path::PathBuf;

use serde::Deserialize;

#[derive(Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Panel {
    pub chip: PathBuf,
    pub ready: Option<Pin>,
    pub busy: Option<Pin>,
    pub urgent: Option<Pin>,
    pub fault: Option<Pin>,
    pub retake: Option<Pin>,
    pub button: Option<Pin>,
    pub sensor: Option<Sensor>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub line: u32,
    pub chip: Option<PathBuf>,
    #[serde(default)]
    pub active_low: bool,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sensor {
    pub bus: PathBuf,
    pub address: u8,
    pub max_celsius: f32,
}

impl Default for Panel {
    fn default() -> Self {
        let (ready, busy, urgent, fault, retake, button, sensor) = Default::default();
        Self { chip: "/dev/gpiochip0".into(), ready, busy, urgent, fault, retake, button, sensor }
    }
}
