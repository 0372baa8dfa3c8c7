//! Asking: from a request to a recorded decision.

use std::sync::Arc;

use ambit_core::{
    Actor, CallId, Key, Reason, Status,
    admit::{self, Admission, Ask, Judged, Refusal, Replay},
    json::Document,
    judge::{self, Attempt, Judgement},
    policy::Policy,
    stop::Work,
};

use ambit_store::Vault;

use super::{CallRequest, Flight, StoredCall, permit::Permit};
use crate::{
    Caller, Code, Error, Result, blocking,
    detached::Detached,
    runtime::InFlight,
    sequencer::Receipt,
    tenant::{Snapshot, Tenant},
};

/// Larger arguments are judged and sealed off the async threads.
const INLINE_BYTES: usize = 64 << 10;
/// How often a call is judged again because the policy changed under it.
pub(super) const MOST_JUDGEMENTS: usize = 8;

/// By the upstream's own name for the tool, so that a new prefix does not free the value.
pub(crate) fn once_key(vault: &Vault, policy: &Policy, judgement: &Judgement) -> Option<Key> {
    let (value, tool) = (judgement.once.as_ref()?, policy.tool(judgement.target.tool.as_ref()?)?);
    Some(vault.key("once", &[tool.upstream.as_bytes(), tool.definition.name().as_bytes(), value]))
}

impl Tenant {
    /// Judges a call, and does the hashing and sealing that admit needs of the judgement.
    pub(super) fn judge(&self, snapshot: &Snapshot, attempt: Attempt<'_>) -> Result<Judged> {
        let policy = Arc::clone(&snapshot.policy);
        let judgement =
            judge::judge(&policy, attempt, |tool| snapshot.is_as_pinned(tool), crate::now());
        let detail = judgement.objection.as_ref().and_then(|objection| objection.detail.as_ref());
        let note = detail.map(|detail| self.vault.seal(&[detail.as_bytes()])).transpose()?;
        let once = once_key(&self.vault, &policy, &judgement);
        Ok(Judged { policy, judgement, note, once })
    }
}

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
            let ask = if request.arguments.get().len() > INLINE_BYTES {
                let (caller, snapshot, request) =
                    (self.clone(), Arc::clone(&snapshot), Arc::clone(&request));
                blocking(move || caller.prepare(&snapshot, &request)).await?
            } else {
                self.prepare(&snapshot, &request)?
            };
            if ask.node.is_none() {
                return Ok(self.unrecorded());
            }
            let detail = ask
                .judged
                .judgement
                .objection
                .as_ref()
                .and_then(|objection| objection.detail.clone());
            let delivered = ask.repeat.and_then(|repeat| self.tenant.deliveries.of(repeat));
            let receipt = self.tenant.lane.attempt(ask.content.bytes.len(), move |rows| {
                delivered.iter().try_for_each(|call| admit::deliver(rows, call))?;
                admit::ask(rows, ask)
            });
            match receipt.await? {
                Receipt::Committed(Ok(Admission::Run(call))) => {
                    let permit =
                        Permit::new(Arc::clone(&self.tenant), snapshot, call, request, in_flight);
                    return Ok(Flight::running(self, permit));
                }
                Receipt::Committed(Ok(Admission::Kept(call))) => {
                    return Ok(Flight::kept(self, call, detail));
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

    fn prepare(&self, snapshot: &Snapshot, request: &CallRequest) -> Result<Ask> {
        let (by, name, arguments) = (self.actor(), request.name.as_str(), &*request.arguments);
        let attempt =
            Attempt { by, operation: request.operation, name, arguments: arguments.get() };
        let mut judged = self.tenant.judge(snapshot, attempt)?;
        let upstream = judged.judgement.target.upstream.as_deref();
        let stored = serde_json::to_vec(&StoredCall { by: by.name(), upstream, name, arguments });
        let same_call = |values: &[u8]| self.own_key("repeat", &[name.as_bytes(), values]);
        let replay = request.idempotency_key.as_ref().map(|key| {
            let values = Document::parse(arguments.get()).map(|document| document.canonical());
            let request = same_call(values.as_deref().unwrap_or(arguments.get().as_bytes()));
            Replay { key: self.own_key("idempotency", &[key.as_bytes()]), request }
        });
        Ok(Ask {
            principal: self.principal(snapshot),
            content: self.tenant.vault.seal(&[&stored.map_err(Error::setup)?])?,
            random: rand::random(),
            node: self.runtime.lease.node(),
            repeat: judged.judgement.values.take().map(|values| same_call(&values)),
            replay,
            handle: request.handle.as_deref().map(|handle| self.handle_key(handle)),
            judged,
        })
    }

    fn handle_key(&self, handle: &str) -> Key {
        self.own_key("handle", &[handle.as_bytes()])
    }

    fn unrecorded(self) -> Flight {
        let reason = self
            .tenant
            .covering_stop(&Work::of(self.actor(), &self.policy()))
            .map_or(Reason::LedgerUnavailable, |stop| stop.reason());
        Flight::unrecorded(self, reason)
    }

    /// Waits on one of the caller's own calls.
    pub async fn follow(&self, id: CallId) -> Result<Flight> {
        let own = async { is_own(self.actor(), &self.tenant.call(id).await?.asked.by) };
        self.recorded("call.wait", Some(id), own).await?;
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

fn is_own(caller: &Actor, asker: &Actor) -> Result<()> {
    if caller == asker { Ok(()) } else { Err(Refusal::NoSuch("call").into()) }
}
