//! Limits on guessing passwords. The tightest is for one name from one address, so that a
//! stranger cannot easily lock a radiologist out.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

pub const PAUSE: Duration = Duration::from_secs(300);
const MAX_COUNTERS: usize = 10_000;

type Key = (Option<String>, Option<IpAddr>);

/// Failures, and the time of the last.
#[derive(Default)]
pub struct Attempts(HashMap<Key, (u32, Instant)>);

fn limits(name: &str, address: IpAddr) -> [(Key, u32); 3] {
    let name = Some(name.chars().take(64).collect::<String>().to_ascii_lowercase());
    [((name.clone(), Some(address)), 5), ((None, Some(address)), 25), ((name, None), 25)]
}

impl Attempts {
    /// Counts it as a failure at once, so that many at a time gain nothing. False if it may not be made.
    pub fn begin(&mut self, name: &str, address: IpAddr, now: Instant) -> bool {
        self.0.retain(|_, (_, last)| now - *last < PAUSE);
        let limits = limits(name, address);
        let is_spent = |(key, limit): &(Key, u32)| self.0.get(key).is_some_and(|it| it.0 >= *limit);
        if limits.iter().any(is_spent) || self.0.len() >= MAX_COUNTERS {
            return false;
        }
        for (key, _) in limits {
            let counter = self.0.entry(key).or_insert((0, now));
            *counter = (counter.0 + 1, now);
        }
        true
    }

    pub fn succeeded(&mut self, name: &str, address: IpAddr) {
        let [(own, _), shared @ ..] = limits(name, address);
        let forgiven = self.0.remove(&own).map_or(0, |(count, _)| count);
        for (key, _) in shared {
            self.0.entry(key).and_modify(|(count, _)| *count = count.saturating_sub(forgiven));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guesses_are_limited_by_name_and_by_address_until_a_pause_is_over() {
        let (mut attempts, now) = (Attempts::default(), Instant::now());
        let at = |host: u8| IpAddr::from([192, 0, 2, host]);
        assert_eq!((0..9).filter(|_| attempts.begin("ada", at(1), now)).count(), 5);
        assert!(!attempts.begin("ADA", at(1), now + PAUSE / 2));
        assert_eq!((2..99).filter(|&host| attempts.begin("ada", at(host), now)).count(), 20);
        assert_eq!((0..99).filter(|n| attempts.begin(&n.to_string(), at(1), now)).count(), 20);
        for _ in 0..99 {
            assert!(attempts.begin("ada", at(1), now + PAUSE));
            attempts.succeeded("ada", at(1));
        }
    }
}
