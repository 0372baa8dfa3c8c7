//! Keeps calls from piling onto an upstream that has stopped answering. Each node has its own.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use ambit_core::{
    Name,
    admit::Rows,
    event::{Attached, Event},
};
use parking_lot::RwLock;

use crate::{sequencer::Haste, tenant::Tenant};

const FAILURES_IN_A_ROW: u32 = 10;
/// While it is open, one call is let through this often, to see.
const TRY_EVERY: Duration = Duration::from_secs(2);

/// Only upstreams whose latest call failed: how many have, and when one was last let through.
#[derive(Default)]
pub(crate) struct Breakers(RwLock<HashMap<Name, (u32, Instant)>>);

impl Breakers {
    pub fn is_open(&self, upstream: &str) -> bool {
        self.0.read().get(upstream).is_some_and(|(failures, _)| *failures >= FAILURES_IN_A_ROW)
    }
}

impl Tenant {
    pub(super) fn breaker_lets_through(&self, upstream: &str) -> bool {
        if !self.breakers.is_open(upstream) {
            return true;
        }
        let mut breakers = self.breakers.0.write();
        breakers.get_mut(upstream).is_none_or(|(_, tried)| {
            let is_due = tried.elapsed() >= TRY_EVERY;
            *tried = if is_due { Instant::now() } else { *tried };
            is_due
        })
    }

    /// A tool's own error is an answer.
    pub(super) fn tell_breaker(&self, upstream: &Name, answered: bool) {
        if answered && !self.breakers.0.read().contains_key(upstream) {
            return;
        }
        let mut breakers = self.breakers.0.write();
        let before = breakers.remove(upstream).map_or(0, |(failures, _)| failures);
        if !answered {
            breakers.insert(upstream.clone(), (before.saturating_add(1), Instant::now()));
        }
        let upstream = upstream.clone();
        let event = match answered {
            true if before >= FAILURES_IN_A_ROW => Event::BreakerClosed { upstream },
            false if before == FAILURES_IN_A_ROW - 1 => Event::BreakerOpened { upstream },
            _ => return,
        };
        drop(self.lane.persist(Haste::Whenever, 0, move |rows| {
            Ok(rows.append(&event, Attached::default())?)
        }));
    }
}
