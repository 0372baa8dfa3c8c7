//! How long a person takes over each decision, and whether they are only stamping.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Span, Time};

const REMEMBERED: usize = 40;
const FEWEST_TO_TELL: usize = 10;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pace {
    last: Time,
    /// Latest last: whether each decision was hasty, and whether it accepted.
    recent: Vec<(bool, bool)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Timed {
    /// Since the item came to be, or since their last decision: the most that they can have spent.
    pub took: Duration,
    /// It is an approval that was hasty, or that comes from someone who stamps.
    pub is_stamped: bool,
}

impl Pace {
    pub fn decide(&mut self, (from, now): (Time, Time), accepts: bool, least: Span) -> Timed {
        let took = now.since(from.max(std::mem::replace(&mut self.last, now)));
        self.recent.push((took < least, accepts));
        self.recent.drain(..self.recent.len().saturating_sub(REMEMBERED));
        Timed { took: took.into(), is_stamped: accepts && (took < least || self.is_stamping()) }
    }

    /// Lately they accept 95% or more, and most of their decisions are hasty.
    pub fn is_stamping(&self) -> bool {
        let all = self.recent.len();
        let hasty = self.recent.iter().filter(|(is_hasty, _)| *is_hasty).count();
        let accepted = self.recent.iter().filter(|(_, accepts)| *accepts).count();
        all >= FEWEST_TO_TELL && hasty * 2 > all && accepted * 20 >= all * 19
    }
}
