//! The panel on Linux's GPIO character devices and I2C.

use anyhow::{Context, Result};
use embedded_hal::digital::PinState;
use linux_embedded_hal::gpio_cdev::{Chip, LineRequestFlags};
use linux_embedded_hal::{CdevPin, I2cdev};

use super::Indicator;
use super::driver::{Panel, Wired};
use crate::config::{self, Pin};

pub type Attached = Indicator<CdevPin, CdevPin, I2cdev>;

fn wire(
    settings: &config::Panel,
    pin: &Pin,
    direction: LineRequestFlags,
) -> Result<Wired<CdevPin>> {
    let chip = pin.chip.as_ref().unwrap_or(&settings.chip);
    // An output starts dark.
    let request = || {
        CdevPin::new(Chip::new(chip)?.get_line(pin.line)?.request(
            direction,
            pin.active_low.into(),
            "plainfilm",
        )?)
    };
    let opened = request().with_context(|| format!("line {} of {}", pin.line, chip.display()))?;
    Ok(Wired { pin: opened, active: PinState::from(!pin.active_low) })
}

/// With the parts that opened, and why the others did not.
pub fn attach(settings: &config::Panel) -> (Attached, Vec<String>) {
    let mut faults = Vec::new();
    let mut open = |pin: &Option<Pin>, direction| {
        let wired = wire(settings, pin.as_ref()?, direction);
        wired
            .map_err(|error| {
                faults.push(error.to_string() + ": " + &error.root_cause().to_string())
            })
            .ok()
    };
    let config::Panel { ready, busy, urgent, fault, retake, button, .. } = settings;
    let lamps =
        [ready, busy, urgent, fault, retake].map(|lamp| open(lamp, LineRequestFlags::OUTPUT));
    let button = open(button, LineRequestFlags::INPUT);
    let sensor = settings.sensor.as_ref().and_then(|sensor| {
        let bus = I2cdev::new(&sensor.bus)
            .map_err(|error| faults.push(format!("{}: {error}", sensor.bus.display())));
        Some((bus.ok()?, sensor.address))
    });
    (Indicator::new(Panel::new(lamps, button, sensor)), faults)
}
