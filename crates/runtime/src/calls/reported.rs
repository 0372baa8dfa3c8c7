//! Calls that their caller runs: it asks, is given a permit, and reports what came of it.

use std::{sync::Arc, time::Duration};

use ambit_core::{
    CallId, Key, Reason, Span, Status,
    admit::{self, Refusal},
    call::Call,
    event::{Attached, Cause, Ended},
    judge,
};
use serde_json::value::RawValue;

use super::{CallRequest, Step, view};
use crate::{
    Caller, Error, Result,
    api::{Decision, Outcome, Permission, ReportOutcome},
    blocking,
    tenant::Snapshot,
};

const PERMIT: &str = "permit";
/// A report that comes late still ends the doubt about an `unknown` call.
const REPORTED_WITHIN: Span = Span::hours(24 * 7);

impl Caller {
    /// A held call lingers for `holds.wait` or `patience`, whichever is shorter.
    pub async fn permit(&self, mut request: CallRequest, patience: Duration) -> Result<Permission> {
        request.run_by_caller = true;
        let claim = CallRequest { idempotency_key: None, ..request.clone() };
        let permission = self.ask_to_run(request, patience).await?;
        if permission.decision.status != Status::Approved {
            return Ok(permission);
        }
        // Only a repeat claims an approved call, since it is judged once more as it starts.
        self.ask_to_run(claim, Duration::ZERO).await
    }

    async fn ask_to_run(&self, request: CallRequest, patience: Duration) -> Result<Permission> {
        let mut flight = self.call(request).await?.lingering_at_most(patience);
        let permitted = flight.call_id().filter(|_| flight.is_callers_to_run());
        let permit =
            permitted.map(|id| self.sign(PERMIT, id.to_string().as_bytes(), REPORTED_WITHIN));
        loop {
            if let Step::Answer(answer) = flight.next().await? {
                return Ok(Permission { decision: answer.decision, permit });
            }
        }
    }

    pub async fn report_outcome(&self, report: ReportOutcome) -> Result<Decision> {
        let id = self.verify(PERMIT, &report.permit);
        let id = id.and_then(|id| String::from_utf8(id).ok()?.parse::<CallId>().ok());
        self.recorded("call.report", id, async {
            let call = self.tenant.call(id.ok_or(Refusal::NoSuch("permit"))?).await?;
            self.end_reported(call, report.outcome, report.result).await
        })
        .await
    }

    /// For a client that keeps no permit: reports on the latest open call with this handle, if any.
    pub async fn report_by_handle(
        &self,
        handle: &str,
        outcome: Outcome,
        result: Option<Box<RawValue>>,
    ) -> Result<Option<Decision>> {
        let handle = Some(self.handle_key(handle));
        let latest = self.tenant.read(move |records| {
            for status in [Status::Running, Status::Unknown] {
                let open = records.rows.open_calls(status, 0, u32::MAX.into())?;
                if let Some(open) = open.iter().rfind(|open| open.handle == handle) {
                    return records.rows.call(open.seq);
                }
            }
            Ok(None)
        });
        let Some(call) = latest.await? else { return Ok(None) };
        let id = Some(call.id());
        self.recorded("call.report", id, self.end_reported(call, outcome, result)).await.map(Some)
    }

    async fn end_reported(
        &self,
        call: Call,
        outcome: Outcome,
        result: Option<Box<RawValue>>,
    ) -> Result<Decision> {
        let (snapshot, id, asked) = (self.tenant.snapshot()?, call.id(), &call.asked);
        let tool = asked.target.tool.as_ref().and_then(|name| snapshot.policy.tool(name));
        let config = tool.map(|tool| Arc::clone(&tool.config));
        let must_keep = asked.target.is_effect()
            || asked.hold.is_some()
            || asked.task.is_some()
            || config.as_ref().is_some_and(|it| it.keep_result || it.review.is_some());
        // In an upstream's shape, so that rules and pages read both alike.
        let result = result.map(|it| format!(r#"{{"content":[],"structuredContent":{it}}}"#));
        let (vault, bytes) = (&self.tenant.vault, result.as_deref().map(str::as_bytes));
        let kept = bytes.filter(|_| must_keep).map(|bytes| vault.seal(&[bytes])).transpose()?;
        let digest = || bytes.map(|bytes| vault.digest("result", &[&id.seq.to_be_bytes(), bytes]));
        let ended = match outcome {
            Outcome::Completed => Ended::new(id, Status::Completed, Cause::default()),
            Outcome::Failed => Ended::new(id, Status::Failed, Reason::ToolError.into()),
        };
        let result_digest = kept.as_ref().map(|kept| kept.digest).or_else(digest);
        let ended = Ended { kept: kept.is_some(), result: result_digest, ..ended };

        let has_completed = outcome == Outcome::Completed;
        let marks = if has_completed && !snapshot.policy.config.history.is_empty() {
            self.completed_marks(&snapshot, &call, result.unwrap_or_default()).await?
        } else {
            Vec::new()
        };
        let (principal, attached) =
            (self.principal(&snapshot), Attached { content: kept, note: None });
        let receipt = self.tenant.lane.attempt(attached.bytes(), move |rows| {
            admit::report_outcome(rows, &principal, ended, attached, &marks)
        });
        let call = receipt.await?.confirmed()?;
        if has_completed && config.is_some_and(|config| config.record.is_some()) {
            // The report is on disk, and its caller must hear so even if this fails.
            let request = self.stored_request(&call.asked).await;
            if let Ok((_, request)) = request {
                let _ = Box::pin(self.record_after(&snapshot, &request, id)).await;
            }
        }
        Ok(view::answer(&call, None, None).decision)
    }

    /// The report may reach another node, so the call is judged again, on the facts of that time.
    async fn completed_marks(
        &self,
        snapshot: &Arc<Snapshot>,
        call: &Call,
        result: String,
    ) -> Result<Vec<Key>> {
        let (request, evidence) =
            (self.stored_request(&call.asked).await?.1, call.evidence.clone());
        let looked = self.tenant.read(move |records| records.looked(&evidence)).await?;
        let (caller, snapshot, then) = (self.clone(), Arc::clone(snapshot), call.since);
        blocking(move || {
            let judgement = caller.in_situation(&looked, then, |situation| {
                judge::judge(&snapshot.policy, caller.attempt(&request), |_| true, situation)
            });
            Ok::<_, Error>(judgement.completed_marks(&result))
        })
        .await
    }
}
