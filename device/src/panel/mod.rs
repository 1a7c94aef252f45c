//! The front panel. It only watches the node, so a box without one, or with a failed one, works the same.

mod driver;
#[cfg(target_os = "linux")]
pub mod linux;

use std::collections::BTreeSet;

use embedded_hal::digital::{InputPin, OutputPin};
use embedded_hal::i2c::I2c;

use self::driver::{Fault, Panel};
use crate::store::StudyId;

/// The node, as the panel sees it.
#[derive(Clone, Default)]
pub struct Situation {
    pub is_serving: bool,
    pub is_busy: bool,
    pub has_fault: bool,
    /// The unsigned studies with an urgent finding.
    pub urgent: BTreeSet<StudyId>,
}

/// The panel, as the node reports it.
#[derive(Clone, Default, serde::Serialize, ts_rs::TS)]
pub struct Readings {
    pub celsius: Option<f32>,
    pub faults: Vec<String>,
}

pub struct Indicator<Output, Input, Bus> {
    pub panel: Panel<Output, Input, Bus>,
    /// Not stored: after a restart the lamp asks again.
    acknowledged: BTreeSet<StudyId>,
}

impl<Output: OutputPin, Input: InputPin, Bus: I2c> Indicator<Output, Input, Bus> {
    pub fn new(panel: Panel<Output, Input, Bus>) -> Self {
        Self { panel, acknowledged: BTreeSet::new() }
    }

    /// Reads the button and sets the lamps. Gives the studies that a press has just acknowledged.
    pub fn tick(&mut self, now: &Situation) -> (Vec<StudyId>, Result<(), Fault>) {
        let pressed = self.panel.was_pressed();
        self.acknowledged.retain(|study| now.urgent.contains(study));
        let waiting = now.urgent.difference(&self.acknowledged).copied();
        let answered: Vec<StudyId> = waiting.filter(|_| pressed == Ok(true)).collect();
        self.acknowledged.extend(&answered);
        let is_urgent = now.urgent.len() > self.acknowledged.len();
        let shown = self.panel.show([now.is_serving, now.is_busy, is_urgent, now.has_fault]);
        (answered, pressed.and(shown))
    }
}

#[cfg(test)]
mod tests {
    use embedded_hal::digital::PinState;
    use embedded_hal_mock::eh1::digital::State::{High, Low};
    use embedded_hal_mock::eh1::digital::{Mock as Pin, Transaction};
    use embedded_hal_mock::eh1::i2c::Mock as Bus;

    use super::driver::Wired;
    use super::*;

    #[test]
    fn the_button_puts_the_urgent_lamp_out_until_another_study_is_urgent() {
        let mut lamp = Pin::new(&[Low, High, Low, High, Low].map(Transaction::set));
        let mut button = Pin::new(&[Low, Low, High, High, High, High].map(Transaction::get));
        let wired = |pin: &Pin| Some(Wired { pin: pin.clone(), active: PinState::High });
        let mut indicator = Indicator::new(Panel::<_, _, Bus>::new(
            [None, None, wired(&lamp), None],
            wired(&button),
            None,
        ));
        let answered = [&[][..], &[7], &[7], &[7], &[7, 8], &[7]].map(|urgent| {
            indicator
                .tick(&Situation {
                    urgent: urgent.iter().copied().map(StudyId).collect(),
                    ..Situation::default()
                })
                .0
        });
        assert_eq!(answered.concat(), [StudyId(7)]);
        lamp.done();
        button.done();
    }
}
