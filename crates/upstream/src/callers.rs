//! A link for each caller, so that none sees another's state.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::Fault;
use crate::connector::Connector;
use crate::slot::Slot;

const MAX_CHILDREN: usize = 64;
const MAX_SESSIONS: usize = 256;
const IDLE_EXPIRY: Duration = Duration::from_secs(30 * 60);

pub(crate) struct Callers {
    connector: Arc<Connector>,
    seats: Mutex<HashMap<String, Arc<Seat>>>,
}

struct Seat {
    slot: Arc<Slot>,
    last_used: Mutex<Instant>,
}

/// Keeps a caller's link from expiring while a request uses it.
pub(crate) struct Lease(Arc<Seat>);

impl Lease {
    pub fn slot(&self) -> &Arc<Slot> {
        &self.0.slot
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        *self.0.last_used.lock() = Instant::now();
    }
}

impl Callers {
    pub fn new(connector: Arc<Connector>) -> Self {
        Self { connector, seats: Mutex::default() }
    }

    /// When every seat is taken, the caller that has been idle longest loses its own.
    pub fn lease(&self, caller: &str) -> Result<Lease, Fault> {
        let mut seats = self.seats.lock();
        if let Some(seat) = seats.get(caller) {
            return Ok(Lease(seat.clone()));
        }
        let cap = if self.connector.is_stdio() { MAX_CHILDREN } else { MAX_SESSIONS };
        if seats.len() >= cap {
            let idle = seats.iter().filter_map(|(name, seat)| Some((idle_since(seat)?, name)));
            let (_, longest_idle) = idle
                .min()
                .ok_or_else(|| Fault::new(format!("it is busy with {cap} other callers")))?;
            let longest_idle = longest_idle.clone();
            seats.remove(&longest_idle);
        }
        let slot = Slot::new(self.connector.clone(), None);
        let seat = Arc::new(Seat { slot, last_used: Mutex::new(Instant::now()) });
        seats.insert(caller.to_owned(), seat.clone());
        Ok(Lease(seat))
    }

    pub fn expire_idle(&self) {
        let expired = |seat: &_| idle_since(seat).is_some_and(|at| at.elapsed() > IDLE_EXPIRY);
        self.seats.lock().retain(|_, seat| !expired(seat));
    }

    /// Makes each caller's next call list the tools first.
    pub fn doubt_tools(&self) {
        for link in self.seats.lock().values().filter_map(|seat| seat.slot.current()) {
            link.state().doubt_tools();
        }
    }
}

/// `None` while it is leased.
fn idle_since(seat: &Arc<Seat>) -> Option<Instant> {
    (Arc::strong_count(seat) == 1).then(|| *seat.last_used.lock())
}
