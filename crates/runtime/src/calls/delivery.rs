//! Outcomes that have been given to their callers, for whom the same request is now a new call.
//!
//! An answer is given before it is written to its connection. If the store heard of that first, a
//! crash between the two would turn the client's retry into a second effect. So this node knows at
//! once, and the store a moment later.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use ambit_core::{Key, admit, call::Call};
use parking_lot::Mutex;

use crate::{Caller, runtime::InFlight, sequencer::Haste, tenant::Tenant};

/// Until then, a repeat on another node or after a crash still joins the call.
const TIME_TO_LEAVE: Duration = Duration::from_millis(200);

/// By repeat key.
#[derive(Default)]
pub(crate) struct Deliveries(Mutex<HashMap<Key, Delivery>>);

struct Delivery {
    call: Call,
    at: Instant,
    _keeps_shutdown_waiting: InFlight,
}

impl Deliveries {
    /// The call that a repeat must not join, though the store may still say that it should.
    pub(super) fn of(&self, repeat: Key) -> Option<Call> {
        self.0.lock().get(&repeat).map(|delivery| delivery.call.clone())
    }
}

impl Caller {
    pub(super) fn deliver(&self, call: Call) {
        let Some(repeat) = call.asked.repeat.filter(|_| !call.status.is_open()) else { return };
        let Ok(in_flight) = InFlight::begin(&self.runtime) else {
            return self.tenant.store_delivered(vec![call]);
        };
        let mut deliveries = self.tenant.deliveries.0.lock();
        // An older outcome can be fetched again at any time.
        if deliveries.get(&repeat).is_none_or(|known| known.call.id().seq < call.id().seq) {
            let delivery =
                Delivery { call, at: Instant::now(), _keeps_shutdown_waiting: in_flight };
            deliveries.insert(repeat, delivery);
        }
    }
}

impl Tenant {
    /// Tells the store of the answers that have had time to leave.
    pub(crate) fn store_deliveries(&self) {
        // Held until the step is queued, so that a repeat finds its delivery here or comes after it.
        let mut deliveries = self.deliveries.0.lock();
        let gone = deliveries.extract_if(|_, delivery| delivery.at.elapsed() >= TIME_TO_LEAVE);
        let gone: Vec<_> = gone.map(|(_, delivery)| delivery).collect();
        if !gone.is_empty() {
            self.store_delivered(gone.iter().map(|delivery| delivery.call.clone()).collect());
        }
    }

    fn store_delivered(&self, calls: Vec<Call>) {
        drop(self.lane.persist(Haste::Whenever, 0, move |rows| {
            calls.iter().try_for_each(|call| admit::deliver(rows, call))
        }));
    }
}
