//! A failed allocation ends the whole process, so a large image asks for its memory first.

use std::cell::RefCell;
use std::hint::black_box;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::ReadError;
use super::limits::Size;

/// More than any detector gives.
const LARGE_SAMPLES: usize = 20_000_000;
/// A decoder's own buffer, the samples, the picture and a turned copy of that.
const BYTES_PER_SAMPLE: usize = 8;

/// Large images are decoded one at a time, or two could count on the same free memory.
static LARGE: Mutex<()> = Mutex::new(());

thread_local! {
    static TURN: RefCell<Option<MutexGuard<'static, ()>>> = const { RefCell::new(None) };
}

/// Before the pixels are decoded, and within `contain`, which ends the turn.
pub fn make_room(size: Size, channels: usize) -> Result<(), ReadError> {
    let samples = size.pixels() * channels;
    if samples < LARGE_SAMPLES || TURN.with_borrow(Option::is_some) {
        return Ok(());
    }
    TURN.set(Some(LARGE.lock().unwrap_or_else(PoisonError::into_inner)));
    let (bytes, mut room) = (samples * BYTES_PER_SAMPLE, Vec::<u8>::new());
    let outcome = room.try_reserve_exact(bytes);
    // An allocation that nothing uses may be optimised away.
    black_box(&room);
    outcome.map_err(|_| {
        ReadError::TooLarge(format!(
            "it needs {} MB of memory, and less is free",
            bytes / 1_000_000
        ))
    })
}

pub fn end_turn() {
    TURN.set(None);
}
