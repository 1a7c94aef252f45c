//! Turns a decoder's panic into an error, so that one bad file costs only its own answer.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use super::{ReadError, memory};

thread_local! {
    static DECODING: Cell<bool> = const { Cell::new(false) };
}

pub const DECODER_FAILED: &str = "the decoder gave up on it";

pub fn contain<T>(decode: impl FnOnce() -> Result<T, ReadError>) -> Result<T, ReadError> {
    // The hook is the only way to keep a panic off stderr. Other panics still reach the old one.
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !DECODING.get() {
                previous(info);
            }
        }));
    });
    let outer = DECODING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    DECODING.set(outer);
    memory::end_turn();
    outcome.unwrap_or(Err(ReadError::Damaged(DECODER_FAILED)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_and_later_panics_are_not_silenced() {
        let result = contain::<()>(|| panic!("index out of range"));
        assert!(matches!(result, Err(ReadError::Damaged(DECODER_FAILED))));
        assert!(!DECODING.get());
    }
}
