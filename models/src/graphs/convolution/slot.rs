//! The places of a layer's outputs. They start without values, since clearing them would add about
//! a fortieth to a film's time.

use std::mem::MaybeUninit;
use std::ptr;

pub type Slot = MaybeUninit<f32>;

#[inline(always)]
pub fn filled(slots: &mut [Slot], value: f32) -> &mut [f32] {
    slots.fill(Slot::new(value));
    // SAFETY: each now has a value.
    unsafe { slots.assume_init_mut() }
}

/// # Safety
/// Nothing but values may be written to them.
#[inline(always)]
pub unsafe fn of_values(values: &mut [f32]) -> &mut [Slot] {
    // SAFETY: the two types have one layout.
    unsafe { &mut *(ptr::from_mut(values) as *mut [Slot]) }
}
