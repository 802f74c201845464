//! Bits that any thread raises, and that one sleeps on.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use crate::primitives::{AtomicU32, futex};

/// Not a signal: whoever raises one must wake the thread.
const ASLEEP: u32 = 1 << 31;

/// A signal is any bit but the highest.
#[derive(Default)]
pub struct Signals(AtomicU32);

impl Signals {
    /// Nothing sleeps on them.
    pub fn lower_all(&self) {
        self.0.store(0, SeqCst);
    }

    #[inline]
    pub fn raise(&self, signals: u32) {
        let before = self.0.fetch_or(signals, SeqCst);
        if before & ASLEEP != 0 && before & signals != signals {
            futex::wake(&self.0);
        }
    }

    #[inline]
    pub fn is_raised(&self, signals: u32) -> bool {
        self.0.load(SeqCst) & signals != 0
    }

    /// Lowers `signals`, and returns those of them that were raised.
    #[inline]
    pub fn consume(&self, signals: u32) -> u32 {
        if self.is_raised(signals) { self.0.fetch_and(!signals, SeqCst) & signals } else { 0 }
    }

    /// Sleeps until one of `signals` is raised, or the deadline passes. Only one thread calls this.
    pub fn wait(&self, signals: u32, deadline: Option<Instant>) {
        let mut seen = self.0.fetch_or(ASLEEP, SeqCst) | ASLEEP;
        while seen & signals == 0 {
            match deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
                Some(Duration::ZERO) => break,
                timeout => futex::wait(&self.0, seen, timeout),
            }
            seen = self.0.load(SeqCst);
        }
        self.0.fetch_and(!ASLEEP, SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Plain, check};

    #[test]
    fn a_sleeper_wakes_for_its_own_signal_and_sees_what_came_before() {
        type State = (Signals, Plain);
        let sleep = |(signals, message): &State| {
            signals.wait(1, None);
            assert_eq!(signals.consume(1), 1);
            message.touch();
        };
        let wake = |(signals, message): &State| {
            message.touch();
            signals.raise(1);
        };
        check(Default::default, &[sleep, wake, |(signals, _): &State| signals.raise(2)]);
    }
}
