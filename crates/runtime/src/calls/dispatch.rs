//! Sending an admitted call, and recording what came of it.

use std::{
    collections::VecDeque,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use ambit_core::{
    Reason, Status, admit,
    call::Call,
    event::{Attached, Cause, Ended, Entry, Event},
    judge,
};
use ambit_upstream::{BoxFuture, Listener, NotSent, Notice, Operation, Reply, Request};
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::sync::Notify;

use super::{
    Step,
    permit::{Permit, not_sent},
    view,
};
use crate::{Result, api::Answer, sequencer::Haste};

/// Notices that a slow client has not taken are dropped beyond this.
const MOST_NOTICES: usize = 256;
/// How long an upstream's question waits for its answer.
const QUESTION_PATIENCE: std::time::Duration = std::time::Duration::from_secs(600);

/// What passes between a running call and the request that made it.
#[derive(Default)]
pub(super) struct Line {
    steps: Mutex<VecDeque<Step>>,
    stepped: Notify,
    pub hung_up: Notify,
    /// The outcome may be fetched by a later request, so the result must be kept.
    pub questioned: AtomicBool,
}

impl Line {
    fn push(&self, step: Step) {
        let mut steps = self.steps.lock();
        if steps.len() < MOST_NOTICES || !matches!(step, Step::Notice(_)) {
            steps.push_back(step);
            self.stepped.notify_one();
        }
    }

    pub fn take(&self) -> Option<Step> {
        self.steps.lock().pop_front()
    }

    pub async fn stepped(&self) {
        self.stepped.notified().await;
    }
}

/// What came of sending.
struct Outcome {
    ended: Ended,
    reply: Option<Box<RawValue>>,
    detail: Option<String>,
}

impl From<Ended> for Outcome {
    fn from(ended: Ended) -> Self {
        Self { ended, reply: None, detail: None }
    }
}

struct Dispatch<'a> {
    permit: &'a Permit,
    line: &'a Line,
    /// Whether a first byte may have been written.
    sent: AtomicBool,
}

/// As `execute`, and then looks up what the tool records, as `asker`.
pub(super) async fn run(
    asker: &crate::Caller,
    permit: Box<Permit>,
    line: &Line,
) -> (Answer, Option<Call>) {
    let tool =
        permit.call.asked.target.tool.as_ref().and_then(|name| permit.snapshot.policy.tool(name));
    let recording = tool
        .filter(|tool| tool.config.record.is_some())
        .map(|_| (permit.snapshot.clone(), permit.request.clone()));
    let (answer, call) = execute(permit, line).await;
    if let Some(((snapshot, request), call)) =
        recording.zip(call.as_ref().filter(|call| call.status == Status::Completed))
    {
        // The call has happened, and its caller must hear so even if this fails.
        let _ = Box::pin(asker.record_after(&snapshot, &request, call.id())).await;
    }
    #[cfg(feature = "ai")]
    if let Some(call) = call.as_ref().filter(|call| call.asked.planned.is_some()) {
        let _ = Box::pin(asker.keep_reference(call)).await;
    }
    (answer, call)
}

/// Gives the answer, and the call as it ended if that is known to be on disk.
pub(super) async fn execute(permit: Box<Permit>, line: &Line) -> (Answer, Option<Call>) {
    let dispatch = Dispatch { permit: &permit, line, sent: AtomicBool::new(false) };
    let outcome = tokio::select! {
        biased;
        outcome = dispatch.send() => outcome,
        ended = dispatch.interruption() => ended.into(),
    };
    dispatch.settle(outcome).await
}

impl Dispatch<'_> {
    async fn send(&self) -> Outcome {
        let Permit { tenant, snapshot, call, request, .. } = self.permit;
        if let Some(relay) = &request.relay {
            let (ended, detail) = Box::pin(relay.send(self.permit, &self.sent)).await;
            return Outcome { detail, ..ended.into() };
        }
        let (name, arguments, by) = (request.name.as_str(), &*request.arguments, &call.asked.by);
        let operation = match request.operation {
            judge::Operation::Tool => snapshot
                .policy
                .tool(name)
                .map(|tool| Operation::Tool { pinned: &tool.definition, arguments }),
            judge::Operation::Model => None,
            judge::Operation::Resource => Some(Operation::Resource { uri: name }),
            judge::Operation::Prompt => snapshot
                .policy
                .prompt_upstream(by, name)
                .map(|(_, name)| Operation::Prompt { name, arguments }),
            judge::Operation::ResourceCompletion => {
                Some(Operation::ResourceCompletion { uri: name, asked: arguments })
            }
            judge::Operation::PromptCompletion => snapshot
                .policy
                .prompt_upstream(by, name)
                .map(|(_, name)| Operation::PromptCompletion { name, asked: arguments }),
        };
        let upstream = call.asked.target.upstream.as_ref().and_then(|name| snapshot.upstream(name));
        let (Some(operation), Some(upstream)) = (operation, upstream) else {
            return Outcome {
                detail: Some("the upstream is not set up on this node".into()),
                ..not_sent(call.id()).into()
            };
        };
        let upstream_name = call.asked.target.upstream.clone().unwrap_or_default();
        if !tenant.breaker_lets_through(&upstream_name) {
            let detail = Some(
                "the upstream has stopped answering, and is being left alone for a moment".into(),
            );
            return Outcome { detail, ..not_sent(call.id()).into() };
        }
        let may_send = || {
            let may = self.permit.withdrawal().is_none();
            self.sent.fetch_or(may, Relaxed);
            may
        };
        let (capabilities, progress) = (request.capabilities, request.progress);
        let reply = upstream.send(Request {
            caller: by.name(),
            operation,
            capabilities,
            progress,
            may_send: &may_send,
            listener: self,
        });
        let reply = reply.await;
        match &reply {
            Reply::NotSent(NotSent::DefinitionChanged | NotSent::Withdrawn | NotSent::Unfit(_)) => {
            }
            reply => tenant
                .tell_breaker(&upstream_name, !matches!(reply, Reply::NotSent(_) | Reply::Lost(_))),
        }
        self.outcome_of(reply)
    }

    fn outcome_of(&self, reply: Reply) -> Outcome {
        let call = &self.permit.call;
        let ended = |status, reason: Reason| Ended::new(call.id(), status, reason.into());
        let with =
            |ended: Ended, detail: &str| Outcome { detail: Some(detail.into()), ..ended.into() };
        if matches!(reply, Reply::NotSent(_)) {
            self.sent.store(false, Relaxed);
        }
        match reply {
            Reply::Result { result, is_error: false } => Outcome {
                reply: Some(result),
                ..Ended::new(call.id(), Status::Completed, Cause::default()).into()
            },
            Reply::Result { result, is_error: true } => {
                Outcome { reply: Some(result), ..ended(Status::Failed, Reason::ToolError).into() }
            }
            Reply::Error(error) => Outcome {
                reply: Some(error),
                ..Ended { rpc_error: true, ..ended(Status::Failed, Reason::ToolError) }.into()
            },
            Reply::NotSent(NotSent::Unreachable(fault)) => {
                with(not_sent(call.id()), fault.summary())
            }
            Reply::NotSent(NotSent::Unfit(why)) => {
                with(ended(Status::Denied, Reason::InvalidArguments), &why)
            }
            Reply::NotSent(NotSent::DefinitionChanged) => {
                ended(Status::Denied, Reason::DefinitionChanged).into()
            }
            Reply::NotSent(NotSent::Withdrawn) => {
                self.permit.withdrawal().unwrap_or(not_sent(call.id())).into()
            }
            // Whether it succeeded is in the part that was not read.
            Reply::TooLarge { limit } => with(
                admit::lost(call, Reason::ResultTooLarge.into()),
                &format!("the limit is {limit} bytes (--max-result-size)"),
            ),
            Reply::Lost(fault) => with(admit::lost(call, Reason::NoReply.into()), fault.summary()),
        }
    }

    /// Resolves, with the call's ending, if it is to be given up while in flight.
    async fn interruption(&self) -> Ended {
        let Permit { tenant, call, in_flight, .. } = self.permit;
        let watch = tenant.lane.watchers.watch(call.id().seq);
        loop {
            let mut cancelled = tokio::select! {
                () = watch.changed() => false,
                () = self.line.hung_up.notified() => true,
            };
            let stop = tenant.covering_stop(&call.asked.work());
            cancelled = cancelled
                || stop.is_none() && tenant.call(call.id()).await.is_ok_and(|call| call.cancelling);
            let may_have_landed = call.asked.target.is_effect() && self.sent.load(Relaxed);
            match stop {
                _ if in_flight.runtime().is_giving_up() => {
                    return if self.sent.load(Relaxed) {
                        admit::lost(call, Reason::Interrupted.into())
                    } else {
                        not_sent(call.id())
                    };
                }
                Some(stop) if !may_have_landed => {
                    return Ended::new(call.id(), Status::Cancelled, Cause::from(&stop));
                }
                _ if cancelled && may_have_landed => {
                    return admit::lost(call, Reason::NoReply.into());
                }
                _ if cancelled => {
                    return Ended::new(call.id(), Status::Cancelled, Cause::default());
                }
                _ => {}
            }
        }
    }

    async fn settle(&self, outcome: Outcome) -> (Answer, Option<Call>) {
        let Permit { tenant, call, request, snapshot, .. } = self.permit;
        let Outcome { mut ended, reply, detail } = outcome;
        let is_tool = request.operation.is_tool();
        let must_keep = call.asked.target.is_effect()
            || call.asked.hold.is_some()
            || call.asked.lookup
            || self.permit.judgement.seed.is_some()
            || call.asked.task.is_some()
            || request.idempotency_key.is_some()
            || self.line.questioned.load(Relaxed)
            || is_tool
                && snapshot.policy.tool(&request.name).is_some_and(|tool| tool.config.keep_result);
        let seal = |bytes: &[u8]| tenant.vault.seal(&[bytes]).ok();
        let result = reply.as_ref().map(|reply| reply.get().as_bytes());
        let attached = Attached {
            content: result.filter(|_| must_keep).and_then(seal),
            note: detail.as_ref().and_then(|detail| seal(detail.as_bytes())),
        };
        ended.kept = attached.content.is_some();
        ended.cause.note = attached.note.as_ref().map(|note| note.digest);
        ended.result = attached.content.as_ref().map(|content| content.digest).or_else(|| {
            result.map(|result| {
                tenant.vault.digest("result", &[&call.id().seq.to_be_bytes(), result])
            })
        });

        if let Some(relay) = &request.relay {
            relay.conclude(self.permit, &mut ended, self.sent.load(Relaxed));
        }

        let completed = reply.as_ref().filter(|_| ended.status == Status::Completed);
        let marks = completed
            .map(|result| self.permit.judgement.completed_marks(result.get()))
            .unwrap_or_default();
        let may_ride = !must_keep
            && marks.is_empty()
            && matches!(ended.status, Status::Completed | Status::Failed);
        let (haste, was_sent) =
            (if may_ride { Haste::Whenever } else { Haste::InTurn }, self.sent.load(Relaxed));
        let mut expected = call.clone();
        expected.apply(u64::MAX, crate::now(), &Event::Ended(ended.clone()));
        crate::monitoring::ended(self.permit.in_flight.runtime(), tenant, &expected, request);
        let receipt = tenant.lane.persist(haste, attached.bytes(), move |rows| {
            if !marks.is_empty() {
                admit::count_completed(rows, ended.call, &marks)?;
            }
            admit::settle(rows, ended.clone(), attached.clone(), was_sent)
        });
        if may_ride {
            return (view::answer(&expected, detail, reply), None);
        }
        match receipt.await.confirmed() {
            Ok(call) if call.status == expected.status => {
                (view::answer(&call, detail, reply), Some(call))
            }
            Ok(call) => (view::answer(&call, None, None), Some(call)),
            // Nobody is told an outcome that is not on disk. It is recorded when it can be.
            Err(_) => {
                let unrecorded = admit::lost(call, Reason::LedgerUnavailable.into());
                expected.apply(u64::MAX, crate::now(), &Event::Ended(unrecorded));
                (view::answer(&expected, None, None), None)
            }
        }
    }

    /// The question and its answer go through the ledger, so any node can take the answer.
    async fn put_question(&self, requests: Box<RawValue>) -> Result<Option<Box<RawValue>>> {
        let (tenant, id) = (&self.permit.tenant, self.permit.call.id());
        let watch = tenant.lane.watchers.watch(id.seq);
        let content = tenant.vault.seal(&[requests.get().as_bytes()])?;
        self.line.questioned.store(true, Relaxed);
        let question = tenant
            .lane
            .attempt(content.bytes.len(), move |rows| admit::question(rows, id, content));
        self.line.push(Step::Question { id: question.await?.confirmed()?, requests });
        while self.permit.withdrawal().is_none() {
            watch.changed().await;
            let answer = tenant.read(move |records| {
                let answered =
                    records.rows.call(id.seq)?.and_then(|call| call.question?.answer_seq);
                match answered.map(|seq| records.rows.entry(seq)).transpose()?.flatten() {
                    Some(Entry { seq, event: Event::Answered { content, .. }, .. }) => {
                        records.json(seq, content).map(Some)
                    }
                    _ => Ok(None),
                }
            });
            if let Some(answer) = answer.await? {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    }
}

impl Listener for Dispatch<'_> {
    fn idempotency_key(&self) -> Option<String> {
        Some(self.permit.call.id().to_string())
    }

    fn log_level(&self) -> Option<&str> {
        self.permit.request.log_level.map(ambit_mcp::LogLevel::name)
    }

    fn notify(&self, notice: Notice) {
        self.line.push(Step::Notice(notice));
    }

    fn traceparent(&self) -> Option<String> {
        self.permit.request.trace.map(|trace| trace.traceparent())
    }

    fn ask(&self, requests: Box<RawValue>) -> BoxFuture<'_, Option<Box<RawValue>>> {
        Box::pin(async {
            tokio::time::timeout(QUESTION_PATIENCE, self.put_question(requests)).await.ok()?.ok()?
        })
    }
}
