//! Asking: from a request to a recorded decision.

use std::sync::Arc;

use ambit_core::{
    CallId, Key, Reason, Status,
    admit::{self, Admission, Refusal},
    stop::Work,
};

use super::{CallRequest, Flight, permit::Permit};
use crate::{
    Caller, Code, Error, Result, detached::Detached, runtime::InFlight, sequencer::Receipt,
};

/// How often a call is judged again because the policy changed under it.
pub(super) const MOST_JUDGEMENTS: usize = 8;

impl Caller {
    /// A denial is a flight too, as is a ledger that cannot be written.
    pub async fn call(&self, request: CallRequest) -> Result<Flight> {
        let in_flight = InFlight::begin(&self.runtime)?;
        // Once it may be admitted, a call needs an ending whether or not anyone is listening.
        Detached::new(self.clone().admit(Arc::new(request), in_flight)).await
    }

    async fn admit(self, request: Arc<CallRequest>, in_flight: InFlight) -> Result<Flight> {
        let mut snapshot = self.tenant.snapshot()?;
        for _ in 0..MOST_JUDGEMENTS {
            let ask = self.judge(&snapshot, &request).await?;
            if ask.node.is_none() && !request.run_by_caller {
                return Ok(self.unrecorded());
            }
            let judgement = ask.judged.judgement.clone();
            let delivered = ask.repeat.and_then(|repeat| self.tenant.deliveries.of(repeat));
            let presented = self.presented;
            let receipt = self.tenant.lane.attempt(ask.content.bytes.len(), move |rows| {
                presented.into_iter().try_for_each(|token| token.check(rows))?;
                delivered.iter().try_for_each(|call| admit::deliver(rows, call))?;
                admit::ask(rows, ask)
            });
            let receipt = receipt.await?;
            if let Receipt::Committed(Ok(Admission::Run(call) | Admission::Kept(call))) = &receipt {
                crate::monitoring::decided(&self.runtime, &self.tenant, call, &request);
            }
            match receipt {
                Receipt::Committed(Ok(Admission::Run(call))) if request.run_by_caller => {
                    return Ok(Flight::kept(self, call, None));
                }
                Receipt::Committed(Ok(Admission::Run(call))) => {
                    let permit = Permit::new(
                        Arc::clone(&self.tenant),
                        snapshot,
                        call,
                        request,
                        judgement,
                        in_flight,
                    );
                    return Ok(Flight::running(self, permit));
                }
                Receipt::Committed(Ok(Admission::Kept(call))) => {
                    return Ok(Flight::kept(
                        self,
                        call,
                        judgement.objection.and_then(|objection| objection.detail),
                    ));
                }
                Receipt::Committed(Ok(Admission::Replayed(call)))
                    if call.status == Status::Running =>
                {
                    return Err(Error::new(
                        Code::InFlight,
                        format!("{} has this key and is still running", call.id()),
                    ));
                }
                Receipt::Committed(Ok(Admission::Replayed(call))) => {
                    return Ok(Flight::following(self, call.id(), false));
                }
                Receipt::Committed(Ok(Admission::Joined(call))) => {
                    return Ok(Flight::following(self, call.id(), true));
                }
                Receipt::Committed(Err(Refusal::PolicyChanged)) => {
                    snapshot = self.tenant.catch_up(snapshot.version + 1).await?;
                }
                Receipt::Committed(Err(Refusal::Revoked)) => {
                    return self.confirm().await.and(Err(Refusal::Revoked.into()));
                }
                Receipt::Committed(Err(refusal)) => {
                    return self.recorded("call", None, async { Err(refusal.into()) }).await;
                }
                Receipt::Unclear(admission) => {
                    if let Some(Admission::Run(call)) = admission {
                        self.tenant.abandon(&call);
                    }
                    return Ok(self.unrecorded());
                }
            }
        }
        Err(Error::new(Code::Busy, "the policy keeps changing, and nothing was done; try again"))
    }

    pub(super) fn handle_key(&self, handle: &str) -> Key {
        self.own_key("handle", &[handle.as_bytes()])
    }

    fn unrecorded(self) -> Flight {
        let reason = self
            .tenant
            .covering_stop(&Work::of(self.actor(), &self.policy()).on(self.packet()))
            .map_or(Reason::LedgerUnavailable, |stop| stop.reason());
        Flight::unrecorded(self, reason)
    }

    pub(super) async fn check_own(&self, id: CallId) -> Result<()> {
        let call = self.tenant.call(id).await?;
        if self.viewer().owns(&call) { Ok(()) } else { Err(Refusal::NoSuch("call").into()) }
    }

    /// Waits on one of the caller's own calls.
    pub async fn follow(&self, id: CallId) -> Result<Flight> {
        self.recorded("call.wait", Some(id), self.check_own(id)).await?;
        Ok(Flight::following(self.clone(), id, false))
    }

    /// Cancels the running call that was made with this handle, if there is one.
    pub async fn cancel_request(&self, handle: &str) -> Result<()> {
        let handle = Some(self.handle_key(handle));
        self.tenant.lane.flush().await?;
        let running = self.tenant.read(move |records| {
            let running = records.rows.open_calls(Status::Running, 0, u32::MAX.into())?;
            running
                .iter()
                .find(|open| open.handle == handle)
                .map(|open| records.rows.call(open.seq))
                .transpose()
        });
        let Some(call) = running.await?.flatten() else { return Ok(()) };
        let principal = self.principal(&*self.tenant.snapshot()?);
        match self
            .tenant
            .lane
            .attempt(0, move |rows| admit::cancel(rows, &principal, call.id()))
            .await?
        {
            // It may have ended meanwhile, which is as good.
            Receipt::Committed(_) => Ok(()),
            Receipt::Unclear(_) => Err(Error::unavailable()),
        }
    }
}
