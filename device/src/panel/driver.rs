//! Five lamps, a button and a temperature sensor, over the embedded-hal traits alone.
//! Each is optional, and one that fails does not keep the others from working.

use embedded_hal::digital::{self, Error as _, InputPin, OutputPin, PinState};
use embedded_hal::i2c::{self, Error as _, I2c};

/// The TMP102's and the LM75's: a big-endian count of 1/256 degrees, in two's complement.
const TEMPERATURE_REGISTER: u8 = 0;
/// A press counts once the button has read the same this often in a row.
const STEADY_READINGS: u8 = 2;

/// Ready, busy, urgent, fault and retake.
pub type Lamps<T> = [T; 5];

pub struct Wired<Pin> {
    pub pin: Pin,
    /// The level of a lit lamp or a pressed button.
    pub active: PinState,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("a lamp: {0}")]
    Lamp(digital::ErrorKind),
    #[error("the button: {0}")]
    Button(digital::ErrorKind),
    #[error("the temperature sensor: {0}")]
    Sensor(i2c::ErrorKind),
}

pub struct Panel<Output, Input, Bus> {
    /// Each with what it is known to show.
    lamps: Lamps<Option<(Wired<Output>, Option<bool>)>>,
    button: Option<Wired<Input>>,
    /// With its address.
    sensor: Option<(Bus, u8)>,
    is_down: bool,
    /// Readings in a row that differ from `is_down`.
    changes: u8,
}

impl<Output: OutputPin, Input: InputPin, Bus: I2c> Panel<Output, Input, Bus> {
    pub fn new(
        lamps: Lamps<Option<Wired<Output>>>,
        button: Option<Wired<Input>>,
        sensor: Option<(Bus, u8)>,
    ) -> Self {
        let lamps = lamps.map(|lamp| lamp.map(|lamp| (lamp, None)));
        // Taken for down at first, so that a stuck button never acknowledges anything.
        Self { lamps, button, sensor, is_down: true, changes: 0 }
    }

    /// Writes only the lamps that change, or whose last write failed.
    pub fn show(&mut self, lit: Lamps<bool>) -> Result<(), Fault> {
        let mut outcome = Ok(());
        for (lamp, is_lit) in self.lamps.iter_mut().zip(lit) {
            if let Some((Wired { pin, active }, shown)) =
                lamp.as_mut().filter(|lamp| lamp.1 != Some(is_lit))
            {
                let written = pin.set_state(if is_lit { *active } else { !*active });
                *shown = written.is_ok().then_some(is_lit);
                outcome = outcome.and(written.map_err(|error| Fault::Lamp(error.kind())));
            }
        }
        outcome
    }

    /// True once for each press. Call it every few tens of milliseconds.
    pub fn was_pressed(&mut self) -> Result<bool, Fault> {
        let Some(Wired { pin, active }) = &mut self.button else { return Ok(false) };
        let level = PinState::from(pin.is_high().map_err(|error| Fault::Button(error.kind()))?);
        self.changes = if (level == *active) == self.is_down { 0 } else { self.changes + 1 };
        if self.changes < STEADY_READINGS {
            return Ok(false);
        }
        (self.is_down, self.changes) = (!self.is_down, 0);
        Ok(self.is_down)
    }

    pub fn celsius(&mut self) -> Result<Option<f32>, Fault> {
        let Some((bus, address)) = &mut self.sensor else { return Ok(None) };
        let mut reading = [0; 2];
        bus.write_read(*address, &[TEMPERATURE_REGISTER], &mut reading)
            .map_err(|error| Fault::Sensor(error.kind()))?;
        // The low four bits hold no temperature.
        Ok(Some(f32::from(i16::from_be_bytes(reading) >> 4) / 16.0))
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use embedded_hal::i2c::{ErrorKind, NoAcknowledgeSource};
    use embedded_hal_mock::eh1::MockError;
    use embedded_hal_mock::eh1::digital::{Mock as Pin, State, Transaction};
    use embedded_hal_mock::eh1::i2c::{Mock as Bus, Transaction as Transfer};

    use super::*;

    type Mocked = Panel<Pin, Pin, Bus>;

    fn wired(pin: &Pin, active: PinState) -> Option<Wired<Pin>> {
        Some(Wired { pin: pin.clone(), active })
    }

    #[test]
    fn lamps_follow_their_polarity_and_a_failed_one_is_tried_again_without_stopping_the_rest() {
        let broken = Transaction::set(State::High).with_error(MockError::Io(io::ErrorKind::Other));
        let mut ready = Pin::new(&[broken, Transaction::set(State::High)]);
        let mut urgent = Pin::new(&[State::High, State::Low].map(Transaction::set));
        let mut panel = Mocked::new(
            [wired(&ready, PinState::High), None, wired(&urgent, PinState::Low), None, None],
            None,
            None,
        );
        assert!(matches!(panel.show([true, true, false, true, true]), Err(Fault::Lamp(_))));
        assert_eq!(
            [panel.show([true, false, true, false, false]), panel.show([true; 5])],
            [Ok(()); 2]
        );
        assert_eq!((panel.was_pressed(), panel.celsius()), (Ok(false), Ok(None)));
        ready.done();
        urgent.done();
    }

    #[test]
    fn a_press_counts_once_and_neither_a_bounce_nor_a_stuck_button_does() {
        let levels = "___^^_^_^____^____^^__";
        let reading = |level| Transaction::get(if level == '^' { State::High } else { State::Low });
        let mut button = Pin::new(&levels.chars().map(reading).collect::<Vec<_>>());
        let mut panel = Mocked::new(Default::default(), wired(&button, PinState::Low), None);
        let presses: Vec<usize> =
            (0..levels.len()).filter(|_| panel.was_pressed().unwrap()).collect();
        assert_eq!(presses, [10, 21]);
        button.done();
    }

    #[test]
    fn temperatures_are_read_on_both_sides_of_zero() {
        let answer = |bytes: [u8; 2]| Transfer::write_read(0x48, vec![0], bytes.into());
        let silent = ErrorKind::NoAcknowledge(NoAcknowledgeSource::Address);
        let mut bus = Bus::new(&[
            answer([0x19, 0]),
            answer([0xFF, 0xC0]),
            answer([0; 2]).with_error(silent),
            answer([0x7F, 0xF0]),
        ]);
        let mut panel = Mocked::new(Default::default(), None, Some((bus.clone(), 0x48)));
        assert_eq!(
            [(); 4].map(|()| panel.celsius()),
            [Ok(Some(25.0)), Ok(Some(-0.25)), Err(Fault::Sensor(silent)), Ok(Some(127.9375))]
        );
        bus.done();
    }
}
