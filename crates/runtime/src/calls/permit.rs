//! The right to send one call, once.

use std::sync::Arc;

use ambit_core::{
    CallId, Reason, Status, admit,
    call::Call,
    event::{Cause, Ended},
    judge::Judgement,
};

use super::CallRequest;
use crate::{
    runtime::InFlight,
    sequencer::Haste,
    tenant::{Snapshot, Tenant},
};

/// Made only from a committed admission. It holds the very request that was judged, and sending
/// spends it.
#[must_use]
pub(super) struct Permit {
    pub tenant: Arc<Tenant>,
    pub snapshot: Arc<Snapshot>,
    pub call: Call,
    pub request: Arc<CallRequest>,
    pub judgement: Judgement,
    pub in_flight: InFlight,
    _made_here: (),
}

impl Permit {
    pub fn new(
        tenant: Arc<Tenant>,
        snapshot: Arc<Snapshot>,
        call: Call,
        request: Arc<CallRequest>,
        judgement: Judgement,
        in_flight: InFlight,
    ) -> Box<Self> {
        // Boxed, since each future that it passes through would otherwise hold a copy.
        Box::new(Self { tenant, snapshot, call, request, judgement, in_flight, _made_here: () })
    }

    /// How the call ends instead, if it may no longer be sent: a stop has come since it was
    /// admitted, or this node has lost its lease.
    pub fn withdrawal(&self) -> Option<Ended> {
        if let Some(stop) = self.tenant.covering_stop(&self.call.asked.work()) {
            return Some(Ended::new(self.call.id(), Status::Denied, Cause::from(&stop)));
        }
        (self.in_flight.runtime().lease.node() != self.call.node).then(|| not_sent(self.call.id()))
    }
}

pub(super) fn not_sent(id: CallId) -> Ended {
    Ended::new(id, Status::Failed, Reason::NotSent.into())
}

impl Tenant {
    /// Ends a call whose admission may have been stored though it was never confirmed, and which
    /// therefore was never sent.
    pub(super) fn abandon(&self, call: &Call) {
        let (id, released) = (call.id(), (call.status_seq, call.since, call.node));
        drop(
            self.lane.persist(Haste::Whenever, 0, move |rows| {
                admit::abandon(rows, not_sent(id), released)
            }),
        );
    }
}
