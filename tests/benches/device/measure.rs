//! Timing processes and calls.

use std::hint::black_box;
use std::io;
use std::process::{Command, Stdio};
use std::time::Instant;

const CALLS: usize = 31;

pub struct Measured {
    pub seconds: f64,
    pub megabytes: f64,
    pub stdout: String,
}

/// A child's peak memory is never below its parent's when it starts, so call this while small.
#[expect(clippy::zombie_processes, reason = "wait4 reaps the child, and gives its memory too")]
pub fn process(command: &mut Command) -> Measured {
    let start = Instant::now();
    let mut child = command.stdout(Stdio::piped()).spawn().expect("the program starts");
    let stdout = io::read_to_string(child.stdout.take().expect("it is piped")).expect("it is text");
    let mut status = 1;
    // SAFETY: rusage is plain numbers, and wait4 writes only to the two places that it is given.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id().cast_signed(), &raw mut status, 0, &raw mut usage);
        usage
    };
    assert_eq!(status, 0, "{command:?} failed");
    let megabytes = usage.ru_maxrss as f64 * 1024.0 / 1e6;
    Measured { seconds: start.elapsed().as_secs_f64(), megabytes, stdout }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median, in milliseconds.
pub fn call<T>(call: impl Fn() -> T) -> f64 {
    median((0..CALLS).map(|_| {
        let start = Instant::now();
        black_box(call());
        start.elapsed().as_secs_f64() * 1000.0
    }))
}
