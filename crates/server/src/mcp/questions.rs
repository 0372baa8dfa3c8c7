//! An upstream's questions on their way to the client, and the answers on their way back.
//!
//! A question is a set of requests, each under a key. A modern client answers them all by
//! repeating its call. A legacy client, or one with a task, may answer them one at a time.

use ambit_core::{CallId, Digest, Span, json::Document};
use ambit_mcp::{
    Capabilities, RawObject, sse,
    write::{self, Members},
};
use ambit_runtime::{Caller, Code};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::{
    foreign,
    refusal::{Refusal, Result},
};

const STATE_PURPOSE: &str = "mcp request state";
const ID_PURPOSE: &str = "mcp request id";
/// Longer than any call waits for an answer.
const LIFETIME: Span = Span::hours(24);
const MAX_REQUESTS: usize = 64;

pub(super) struct Question<'a> {
    call: CallId,
    id: u64,
    requests: RawObject<'a>,
}

/// Names one request of a question.
#[derive(Serialize, Deserialize)]
pub(super) struct Part {
    question: u64,
    index: usize,
    count: usize,
    key: String,
}

/// What a modern client hands back as `requestState`.
#[derive(Serialize, Deserialize)]
pub(super) struct State {
    pub call: CallId,
    pub question: u64,
    request: Digest,
}

impl<'a> Question<'a> {
    /// `None` if this client cannot answer it, as when another client made the call.
    pub fn new(
        call: CallId,
        id: u64,
        requests: &'a RawValue,
        client: Capabilities,
    ) -> Option<Self> {
        let question = Self { call, id, requests: RawObject::parse(requests).ok()? };
        let allowed = |(_, request): (Part, RawObject<'_>)| {
            request.string("method").is_some_and(|name| client.allows(&name, request.get("params")))
        };
        let can_answer = question.parts().all(allowed);
        can_answer.then_some(question)
    }

    fn parts(&self) -> impl Iterator<Item = (Part, RawObject<'_>)> {
        let count = self.requests.iter().count();
        self.requests.iter().enumerate().map(move |(index, (key, request))| {
            let part = Part { question: self.id, index, count, key: key.to_owned() };
            (part, RawObject::parse(request).unwrap_or_default())
        })
    }

    /// For a modern client: the members of an `input_required` result.
    pub fn write_with_state(&self, result: &mut Members, caller: &Caller, request: Digest) {
        let state = State { call: self.call, question: self.id, request };
        result.value("requestState", &sign(caller, STATE_PURPOSE, &state));
        self.write_requests(result, |part| part.key);
    }

    /// For a task. Keys name their question, as the protocol lets none be used twice.
    pub fn write_for_task(&self, task: &mut Members) {
        self.write_requests(task, |Part { question, index, count, key }| {
            format!("{question}.{index}.{count}.{key}")
        });
    }

    fn write_requests(&self, members: &mut Members, key: impl Fn(Part) -> String) {
        members.object("inputRequests", |requests| {
            for (part, request) in self.parts() {
                requests.object(&key(part), |members| {
                    members.value("method", &request.get("method"));
                    members.object("params", |params| write_params(params, &request));
                });
            }
        });
    }

    /// For a legacy client: a request each, whose id lets any node take the response.
    pub fn as_events(&self, caller: &Caller) -> Vec<u8> {
        let mut events = Vec::new();
        for (part, request) in self.parts() {
            let id = sign(caller, ID_PURPOSE, &(self.call, part));
            let method = request.string("method").unwrap_or_default();
            sse::event(&mut events, |out| {
                write::request(out, &id, &method, |params| write_params(params, &request));
            });
        }
        events
    }
}

fn write_params(params: &mut Members, request: &RawObject<'_>) {
    request.get("params").map(foreign::object).unwrap_or_default().write_members(params);
}

pub(super) fn are_answered(requests: &RawValue, responses: &RawValue) -> bool {
    let [requests, responses] =
        [requests, responses].map(|raw| RawObject::parse(raw).unwrap_or_default());
    requests.iter().all(|(key, _)| responses.get(key).is_some())
}

/// Equal for two requests that ask the same, however their JSON is laid out.
pub(super) fn request_digest(method: &str, name: &str, arguments: &str) -> Digest {
    let values = Document::parse(arguments).map(|arguments| arguments.canonical());
    let parts =
        [method.as_bytes(), name.as_bytes(), values.as_deref().unwrap_or(arguments.as_bytes())];
    let digests = parts.map(|part| Digest::of(&[part]).0);
    Digest::of(&[digests.as_flattened()])
}

impl State {
    pub fn read(caller: &Caller, signed: &str, request: Digest) -> Result<Self> {
        let state = verify::<Self>(caller, STATE_PURPOSE, signed);
        state.filter(|state| state.request == request).ok_or_else(|| {
            let why = "`requestState` is expired, altered, or was given for another request";
            Refusal::invalid_params(why)
        })
    }
}

/// Takes a legacy client's response. `result` is `None` if it answered with an error.
pub(super) async fn take_response(
    caller: &Caller,
    id: &RawValue,
    result: Option<&RawValue>,
) -> Result<()> {
    let signed = ambit_mcp::string(id).and_then(|id| verify(caller, ID_PURPOSE, &id));
    let unasked = || Refusal::invalid_params("this responds to no request of Ambit's");
    let (call, part): (CallId, Part) = signed.ok_or_else(unasked)?;
    part.take(caller, call, result).await
}

impl Part {
    pub fn of_task_key(key: &str) -> Option<Self> {
        let mut fields = key.splitn(4, '.');
        let question = fields.next()?.parse().ok()?;
        let (index, count) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        let key = fields.next()?.to_owned();
        (index < count && count <= MAX_REQUESTS).then_some(Self { question, index, count, key })
    }

    /// Keeps the answer to this request, and passes the whole on once it is there.
    pub async fn take(
        self,
        caller: &Caller,
        call: CallId,
        result: Option<&RawValue>,
    ) -> Result<()> {
        let own = write::boxed(|responses| {
            if let Some(result) = result {
                responses.raw(&self.key, result);
            }
        });
        if self.count == 1 {
            return answer(caller, call, self.question, own).await;
        }
        // Each writes before it reads, so of two that race, at least one sees both.
        let memo_key = |index| format!("mcp/answer/{call}/{}/{index}", self.question);
        caller.put_memo_if_absent(&memo_key(self.index), own.get().as_bytes(), LIFETIME).await?;
        let mut kept = Vec::new();
        for index in 0..self.count {
            let Some(part) = caller.memo(&memo_key(index)).await? else { return Ok(()) };
            kept.push(part);
        }
        let responses = write::boxed(|responses| {
            let parts =
                kept.iter().filter_map(|part| serde_json::from_slice::<RawObject>(part).ok());
            parts.for_each(|part| part.write_members(responses));
        });
        answer(caller, call, self.question, responses).await?;
        for index in 0..self.count {
            caller.drop_memo(&memo_key(index)).await?;
        }
        Ok(())
    }
}

/// Only the first answer counts. A later one is no fault: clients repeat what may have been lost.
pub(super) async fn answer(
    caller: &Caller,
    call: CallId,
    question: u64,
    responses: Box<RawValue>,
) -> Result<()> {
    match caller.answer(call, question, responses).await {
        Err(error) if error.code != Code::WrongState => Err(error.into()),
        _ => Ok(()),
    }
}

fn sign(caller: &Caller, purpose: &str, value: &impl Serialize) -> String {
    caller.sign(purpose, &serde_json::to_vec(value).unwrap_or_default(), LIFETIME)
}

fn verify<T: DeserializeOwned>(caller: &Caller, purpose: &str, signed: &str) -> Option<T> {
    serde_json::from_slice(&caller.verify(purpose, signed)?).ok()
}
