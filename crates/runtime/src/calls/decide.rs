//! Approving, rejecting, resolving and cancelling calls, and answering their questions.

use std::{sync::Arc, time::Duration};

use ambit_core::{
    CallId, Role, Status,
    admit::{self, Decided, Refusal},
    call::Call,
    event::Asked,
};
use serde_json::value::RawValue;

use super::{
    CallRequest, OpenedCall,
    ask::MOST_JUDGEMENTS,
    dispatch::{self, Line},
    permit::Permit,
};
use crate::{
    Caller, Code, Error, Result,
    api::{Approve, Because, CallView, Outcome, Resolve},
    detached::Detached,
    runtime::InFlight,
    sequencer::Receipt,
};

/// How long an approver waits to see the outcome. The call runs on regardless.
const OUTCOME_PATIENCE: Duration = Duration::from_secs(20);

impl Caller {
    pub async fn approve(&self, id: CallId, approval: Approve) -> Result<CallView> {
        let caller = self.clone();
        let approved = Detached::new(async move {
            let permit =
                caller.recorded("call.approve", Some(id), caller.consent(id, approval)).await?;
            let run = |(asker, permit)| {
                tokio::spawn(async move { dispatch::run(&asker, permit, &Line::default()).await })
            };
            Ok::<_, Error>(permit.map(run))
        });
        if let Some(running) = approved.await? {
            let _ = tokio::time::timeout(OUTCOME_PATIENCE, running).await;
        }
        self.call_view(id).await
    }

    async fn consent(
        &self,
        id: CallId,
        approval: Approve,
    ) -> Result<Option<(Caller, Box<Permit>)>> {
        for _ in 0..MOST_JUDGEMENTS {
            let (snapshot, person) = self.require_person(&[Role::Approver])?;
            let in_flight = InFlight::begin(&self.runtime)?;
            let (asker, request) = self.held_request(id).await?;
            let judged = asker.judge(&snapshot, &request).await?.judged;
            let judgement = judged.judgement.clone();
            let node = self.runtime.lease.node().ok_or_else(Error::unavailable)?;
            let principal = self.principal(&snapshot);
            let (consent, backing) =
                self.consent_to(&snapshot.policy, person, id, approval.digest).await?;
            let receipt = self.tenant.lane.attempt(0, move |rows| {
                admit::spend_assertion(rows, &principal, backing)?;
                admit::approve(rows, &principal, id, &consent, &judged, node)
            });
            match receipt.await? {
                Receipt::Committed(Ok(Decided::Run(call))) => {
                    return Ok(Some((
                        asker,
                        Permit::new(
                            Arc::clone(&self.tenant),
                            snapshot,
                            call,
                            request,
                            judgement,
                            in_flight,
                        ),
                    )));
                }
                Receipt::Committed(Ok(Decided::Kept(_))) => return Ok(None),
                Receipt::Committed(Err(Refusal::PolicyChanged)) => {
                    drop(self.tenant.catch_up(snapshot.version + 1).await?)
                }
                Receipt::Committed(Err(refusal)) => return Err(refusal.into()),
                Receipt::Unclear(decided) => {
                    if let Some(Decided::Run(call)) = decided {
                        self.tenant.abandon(&call);
                    }
                    return Err(Error::unavailable());
                }
            }
        }
        Err(Error::new(Code::Busy, "the policy keeps changing, and nothing was done; try again"))
    }

    /// A held call as it was stored, and its asker as they were then.
    async fn held_request(&self, id: CallId) -> Result<(Caller, Arc<CallRequest>)> {
        let Call { asked, status, .. } = self.tenant.call(id).await?;
        if status != Status::Held {
            return Err(Refusal::CallIs(status).into());
        }
        let (asker, request) = self.stored_request(&asked).await?;
        Ok((asker, Arc::new(request)))
    }

    pub(super) async fn stored_request(&self, asked: &Asked) -> Result<(Caller, CallRequest)> {
        let (id, digest) = (asked.call, asked.digest);
        let stored: OpenedCall =
            self.tenant.read(move |records| records.json(id.seq, digest)).await?;
        let packet = match asked.session.filter(|_| asked.task.is_some()) {
            Some(session) => {
                Some(self.tenant.seat(session).await?.ok_or_else(Error::unavailable)?.packet)
            }
            None => None,
        };
        let mut request = CallRequest::new(asked.target.operation, stored.name, stored.arguments);
        request.run_by_caller = asked.run_by_caller;
        Ok((self.acting_for(asked.by.clone(), packet), request))
    }

    pub async fn reject(&self, id: CallId, because: Because) -> Result<CallView> {
        self.recorded("call.reject", Some(id), async {
            let (snapshot, _) = self.require_person(&[Role::Approver])?;
            let (principal, reason) =
                (self.principal(&snapshot), self.seal_reason(&because.reason)?);
            let terms = super::view::present_terms(&snapshot.policy, &self.tenant.call(id).await?);
            self.tenant
                .lane
                .commit(move |rows| {
                    admit::reject(rows, &principal, &snapshot.policy, id, terms.as_ref(), reason)
                })
                .await
        })
        .await?;
        self.call_view(id).await
    }

    pub async fn resolve(&self, id: CallId, resolution: Resolve) -> Result<CallView> {
        self.recorded("call.resolve", Some(id), async {
            let (snapshot, _) = self.require_person(&[Role::Operator])?;
            let (principal, reason) =
                (self.principal(&snapshot), self.seal_reason(&resolution.reason)?);
            let outcome = match resolution.outcome {
                Outcome::Completed => Status::Completed,
                Outcome::Failed => Status::Failed,
            };
            self.tenant
                .lane
                .commit(move |rows| admit::resolve(rows, &principal, id, outcome, reason))
                .await
        })
        .await?;
        self.call_view(id).await
    }

    /// Ends one of the caller's own holds, or asks one of its running calls to stop.
    pub async fn cancel(&self, id: CallId) -> Result<CallView> {
        self.recorded("call.cancel", Some(id), self.check_own(id)).await?;
        let principal = self.principal(&*self.tenant.snapshot()?);
        self.recorded(
            "call.cancel",
            Some(id),
            self.tenant.lane.commit(move |rows| admit::cancel(rows, &principal, id)),
        )
        .await?;
        self.call_view(id).await
    }

    /// Answers the open question of one of the caller's own calls. Each can be answered once.
    pub async fn answer(&self, id: CallId, question: u64, responses: Box<RawValue>) -> Result<()> {
        self.recorded("call.answer", Some(id), async {
            self.check_own(id).await?;
            let principal = self.principal(&*self.tenant.snapshot()?);
            let content = self.tenant.vault.seal(&[responses.get().as_bytes()])?;
            let bytes = content.bytes.len();
            self.tenant
                .lane
                .attempt(bytes, move |rows| admit::answer(rows, &principal, id, question, content))
                .await?
                .confirmed()
        })
        .await
    }
}
