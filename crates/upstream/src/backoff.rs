//! Waiting longer after each failure.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(100);
const LONGEST: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Backoff {
    last: Duration,
}

impl Backoff {
    pub fn next_delay(&mut self) -> Duration {
        self.last = (self.last * 2).clamp(FIRST, LONGEST);
        self.last
    }

    pub fn reset(&mut self) {
        self.last = Duration::ZERO;
    }
}
