//! The tasks extension: a held call that the client polls. The task's id is the call's.

use ambit_core::{CallId, Status, judge::Operation};
use ambit_mcp::{Capabilities, Era, RawObject, write::Members};
use ambit_runtime::{Code, Step, api::Answer};

use super::{
    Request, advice,
    outcome::{self, Audience, Wrote},
    questions::{Part, Question},
    refusal::{Refusal, Result},
    respond::{self, Response},
};

const POLL_INTERVAL_MS: u64 = 1000;

/// The result of a `tools/call` that is still pending.
pub(super) fn write_new(result: &mut Members, answer: &Answer) {
    result.value(respond::RESULT_TYPE, "task");
    write_task(result, answer, "working");
}

fn write_task(task: &mut Members, answer: &Answer, status: &str) {
    let Answer { decision, asked_at, updated_at, .. } = answer;
    task.value("taskId", &decision.call_id).value("status", status);
    task.value("createdAt", asked_at).value("lastUpdatedAt", updated_at);
    // The ledger never forgets a call.
    task.value(respond::TTL, &()).value("pollIntervalMs", &POLL_INTERVAL_MS);
    if decision.status.is_pending() {
        task.value("statusMessage", advice::what_happened(decision));
    }
    outcome::write_meta(task, decision, &RawObject::default());
}

pub(super) async fn get(request: &Request<'_>) -> Result<Response> {
    let (caller, call) = (request.caller, call_id(request)?);
    let mut flight = caller.follow(call).await?.without_lingering();
    let mut asked = None;
    let answer = loop {
        match flight.next().await? {
            Step::Notice(_) => {}
            Step::Question { id, requests } => asked = Some((id, requests)),
            Step::Answer(answer) => break answer,
        }
    };
    let question = asked
        .as_ref()
        .and_then(|(id, requests)| Question::new(call, *id, requests, request.client.capabilities));
    let audience = Audience {
        caller,
        era: Era::Modern,
        operation: Operation::Tool,
        name: "",
        is_waiting: false,
    };
    Ok(request.complete(|task| {
        let status = match (answer.decision.status, question) {
            (Status::Running, Some(question)) => {
                question.write_for_task(task);
                "input_required"
            }
            (Status::Running | Status::Held | Status::Approved, _) => "working",
            (Status::Cancelled, _) => "cancelled",
            _ => match audience.write_answer(task, &answer) {
                Wrote::Result => "completed",
                Wrote::Error => "failed",
            },
        };
        write_task(task, &answer, status);
    }))
}

pub(super) async fn update(request: &Request<'_>) -> Result<Response> {
    let call = call_id(request)?;
    let responses = request.params.input_responses.and_then(|all| RawObject::parse(all).ok());
    let missing = || Refusal::invalid_params("`inputResponses` must be an object");
    let responses = responses.ok_or_else(missing)?;
    // Nothing is kept for a task that is not the caller's.
    request.caller.follow(call).await?;
    // The protocol has unknown keys ignored.
    for (part, result) in responses.iter().filter_map(|(key, r)| Some((Part::of_task_key(key)?, r)))
    {
        part.take(request.caller, call, Some(result)).await?;
    }
    Ok(request.complete(|_| {}))
}

/// Cancelling is only a wish, so it is no fault that the call has already ended.
pub(super) async fn cancel(request: &Request<'_>) -> Result<Response> {
    match request.caller.cancel(call_id(request)?).await {
        Err(error) if error.code != Code::WrongState => Err(error.into()),
        _ => Ok(request.complete(|_| {})),
    }
}

fn call_id(request: &Request<'_>) -> Result<CallId> {
    if !request.client.capabilities.tasks {
        return Err(Refusal::missing_capability(Capabilities {
            tasks: true,
            ..Capabilities::NONE
        }));
    }
    let id = request.params.task_id.as_deref().and_then(|id| id.parse().ok());
    id.ok_or_else(|| Refusal::invalid_params("there is no such task"))
}
