//! What a session remembers for its rules. It holds counts under keyed hashes, and no content.
//!
//! A standing session's carries over when it renews, and a chain of delegated sessions shares one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Key, Span, Time};

pub const MOST_MARKS: usize = 10_000;
/// Calls that go round in a circle of up to this many are seen as repeating.
const RECENT_CALLS: usize = 4;
const EFFECT_REPEATS: (u32, Span) = (25, Span::minutes(1));
/// Polling leaves a pause between its reads, and a runaway does not.
const READ_REPEATS: (u32, Span) = (120, Span::milliseconds(200));

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// It has been given content that the policy does not trust.
    pub untrusted: bool,
    pub marks: BTreeMap<Key, Counts>,
    /// Latest last: each call's key, when it was last made, and how often in a row.
    recent: Vec<(Key, Time, u32)>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    /// Including those in flight, failed or unknown.
    pub started: u32,
    pub completed: u32,
}

impl History {
    pub fn counts(&self, mark: Key) -> Counts {
        self.marks.get(&mark).copied().unwrap_or_default()
    }

    /// Notes a call, and says whether it is one repeat too many. One that is keeps the count alive.
    pub fn is_runaway(&mut self, call: Key, is_effect: bool, now: Time) -> bool {
        let (most, pause) = if is_effect { EFFECT_REPEATS } else { READ_REPEATS };
        let earlier =
            self.recent.iter().position(|(key, ..)| *key == call).map(|at| self.recent.remove(at));
        let count = earlier
            .filter(|(_, last, _)| now < *last + pause)
            .map_or(0, |(.., count)| count)
            .saturating_add(1);
        self.recent.push((call, now, count));
        self.recent.drain(..self.recent.len().saturating_sub(RECENT_CALLS));
        count > most
    }
}
