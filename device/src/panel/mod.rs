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
    /// The studies of the last minutes whose frontal image is cut off, leaning or mirrored.
    pub flawed: BTreeSet<StudyId>,
}

/// The panel, as the node reports it.
#[derive(Clone, Default, serde::Serialize, ts_rs::TS)]
pub struct Readings {
    pub celsius: Option<f32>,
    pub faults: Vec<String>,
}

pub struct Indicator<Output, Input, Bus> {
    pub panel: Panel<Output, Input, Bus>,
    /// Of the urgent and of the flawed studies. Not stored: after a restart the lamps ask again.
    acknowledged: [BTreeSet<StudyId>; 2],
}

impl<Output: OutputPin, Input: InputPin, Bus: I2c> Indicator<Output, Input, Bus> {
    pub fn new(panel: Panel<Output, Input, Bus>) -> Self {
        Self { panel, acknowledged: Default::default() }
    }

    /// Reads the button and sets the lamps. Gives the urgent studies that a press has just acknowledged.
    pub fn tick(&mut self, now: &Situation) -> (Vec<StudyId>, Result<(), Fault>) {
        let pressed = self.panel.was_pressed();
        let [urgent, flawed] = &mut self.acknowledged;
        let answered =
            now.urgent.difference(urgent).copied().filter(|_| pressed == Ok(true)).collect();
        let [is_urgent, is_flawed] =
            [(urgent, &now.urgent), (flawed, &now.flawed)].map(|(acknowledged, studies)| {
                acknowledged.retain(|study| studies.contains(study));
                acknowledged.extend(studies.iter().filter(|_| pressed == Ok(true)));
                studies.len() > acknowledged.len()
            });
        let shown =
            self.panel.show([now.is_serving, now.is_busy, is_urgent, now.has_fault, is_flawed]);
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
            [None, None, wired(&lamp), None, None],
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

    #[test]
    fn the_retake_lamp_is_lit_until_the_image_is_made_good_or_the_button_is_pressed() {
        let mut lamp = Pin::new(&[High, Low, High, Low].map(Transaction::set));
        let mut button = Pin::new(&[Low, Low, Low, High, High].map(Transaction::get));
        let wired = |pin: &Pin| Some(Wired { pin: pin.clone(), active: PinState::High });
        let lamps = [None, None, None, None, wired(&lamp)];
        let mut indicator = Indicator::new(Panel::<_, _, Bus>::new(lamps, wired(&button), None));
        for flawed in [&[7][..], &[], &[8], &[8], &[8]] {
            let flawed = flawed.iter().copied().map(StudyId).collect();
            assert_eq!(
                indicator.tick(&Situation { flawed, ..Situation::default() }),
                (vec![], Ok(()))
            );
        }
        lamp.done();
        button.done();
    }
}
