//! A caller's request over one link, through any rounds of input.

use std::borrow::Cow;
use std::time::Duration;

use ambit_mcp::write::{self, Members};
use ambit_mcp::{Era, RawObject, code, meta, method};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::Instant;

use crate::exchange::exchange;
use crate::incoming::Answer;
use crate::link::{Link, modern_meta};
use crate::listing::Listed;
use crate::wire::{Failure, Outgoing};
use crate::{Fault, NotSent, Operation, Reply, Request};

const MAX_ROUNDS: usize = 32;
/// A round that asks nothing is the upstream saying "not yet".
const POLL_PAUSE: Duration = Duration::from_millis(100);
const ENVELOPE_BYTES: usize = 384;

/// The members of a result that say what kind it is.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head<'a> {
    #[serde(borrow)]
    result_type: Option<&'a RawValue>,
    #[serde(borrow)]
    is_error: Option<&'a RawValue>,
    #[serde(borrow)]
    input_requests: Option<&'a RawValue>,
    #[serde(borrow)]
    request_state: Option<&'a RawValue>,
}

/// What a further round adds to the request.
#[derive(Default)]
struct Continuation {
    responses: Option<Box<RawValue>>,
    state: Option<Box<RawValue>>,
}

enum Round {
    Ended(Reply),
    NeedsInput { requests: Option<Box<RawValue>>, state: Option<Box<RawValue>> },
}

pub(crate) async fn run(link: &Link, request: &Request<'_>) -> Result<Reply, Failure> {
    let mut continuation = Continuation::default();
    let mut time_left = link.settings().timeout;
    for number in 0..MAX_ROUNDS {
        let (requests, state) = match round(link, request, &continuation, &mut time_left).await {
            Ok(Round::NeedsInput { requests, state }) => (requests, state),
            // The first round did reach the tool, so "never ran" can no longer be promised.
            Ok(Round::Ended(Reply::NotSent(_)))
            | Err(Failure::Unsent(_) | Failure::Withdrawn | Failure::SessionExpired)
                if number > 0 =>
            {
                return Ok(unfinished("the call could not be continued"));
            }
            Ok(Round::Ended(reply)) => return Ok(reply),
            Err(failure) => return Err(failure),
        };
        let responses = match requests {
            None => {
                tokio::time::sleep(POLL_PAUSE).await;
                time_left = time_left.saturating_sub(POLL_PAUSE);
                None
            }
            Some(requests) if !client_can_answer(link, request, &requests) => {
                return Ok(unfinished("this client cannot give that kind of input"));
            }
            Some(requests) => match request.listener.ask(requests).await {
                None => return Ok(unfinished("none was given")),
                responses => responses,
            },
        };
        continuation = Continuation { responses, state };
    }
    Ok(unfinished(&format!("was still asking after {MAX_ROUNDS} rounds")))
}

async fn round(
    link: &Link,
    request: &Request<'_>,
    continuation: &Continuation,
    time_left: &mut Duration,
) -> Result<Round, Failure> {
    let listed;
    let (method, key, subject, arguments, mirrors) = match request.operation {
        Operation::Tool { pinned, arguments } => {
            listed = live_tools(link).await?;
            let Some(mirrors) = listed.catalog.mirrors_if_live(pinned) else {
                return Ok(Round::Ended(Reply::NotSent(NotSent::DefinitionChanged)));
            };
            (method::CALL_TOOL, "name", pinned.name(), Some(arguments), Some(mirrors))
        }
        Operation::Resource { uri } => (method::READ_RESOURCE, "uri", uri, None, None),
        Operation::Prompt { name, arguments } => {
            (method::GET_PROMPT, "name", name, Some(arguments), None)
        }
        _ if !link.offers.completes() => return Ok(Round::Ended(no_completions())),
        Operation::ResourceCompletion { uri, .. } => (method::COMPLETE, "uri", uri, None, None),
        Operation::PromptCompletion { name, .. } => (method::COMPLETE, "name", name, None, None),
    };
    let id = link.next_id();
    let mut body = Vec::with_capacity(ENVELOPE_BYTES + arguments.map_or(0, |raw| raw.get().len()));
    write::request(&mut body, &id, method, |params| {
        let mut complete = |kind: &str, asked| {
            params.object("ref", |reference| {
                reference.value("type", kind).value(key, subject);
            });
            RawObject::parse(asked).unwrap_or_default().write_members(params);
        };
        match request.operation {
            Operation::ResourceCompletion { asked, .. } => complete("ref/resource", asked),
            Operation::PromptCompletion { asked, .. } => complete("ref/prompt", asked),
            _ => _ = params.value(key, subject),
        }
        for (key, value) in [
            ("arguments", arguments),
            ("inputResponses", continuation.responses.as_deref()),
            ("requestState", continuation.state.as_deref()),
        ] {
            if let Some(value) = value {
                params.raw(key, value);
            }
        }
        let traceparent = request.listener.traceparent();
        if link.era == Era::Modern || request.progress || traceparent.is_some() {
            params.object("_meta", |members| {
                write_meta(members, link, request, id);
                if let Some(traceparent) = &traceparent {
                    members.value("traceparent", traceparent);
                }
            });
        }
    });
    let mirrored = mirrors.zip(arguments);
    let outgoing = Outgoing { id, method, body, subject: Some(subject), mirrored };
    let mut deadline = Instant::now() + *time_left;
    let round = read_answer(link, exchange(link, outgoing, Some(request), &mut deadline).await?)?;
    if let Round::NeedsInput { .. } = round {
        *time_left = deadline - Instant::now();
    }
    Ok(round)
}

async fn live_tools(link: &Link) -> Result<std::sync::Arc<Listed>, Failure> {
    if let Some(listed) = link.trusted_tools() {
        return Ok(listed);
    }
    // Boxed to keep the rare path out of every call's future.
    let listing = Box::pin(tokio::time::timeout(link.settings().patience * 2, link.tools()));
    listing.await.unwrap_or(Err(Failure::TimedOut)).map_err(|failure| match failure {
        Failure::SessionExpired => failure,
        // Whatever became of the listing, the call was not sent.
        _ => Failure::Unsent(failure.into()),
    })
}

fn write_meta(members: &mut Members, link: &Link, request: &Request, id: u64) {
    if link.era == Era::Modern {
        modern_meta(members, link.settings().disclose(request.capabilities));
        if let Some(level) = request.listener.log_level() {
            members.value(meta::LOG_LEVEL, level);
        }
    }
    if request.progress {
        members.value(meta::PROGRESS_TOKEN, &id);
    }
}

fn read_answer(link: &Link, answer: Answer) -> Result<Round, Failure> {
    let garbage = || Failure::Lost(Fault::new("its reply is not an MCP result"));
    let (Answer::Result(raw) | Answer::Error(raw)) = &answer;
    if raw.get().len() > link.settings().max_result_bytes {
        return Err(Failure::TooLarge);
    }
    if !raw.get().starts_with('{') {
        return Err(garbage());
    }
    let result = match answer {
        Answer::Result(result) => result,
        Answer::Error(error) => {
            let scrubbed = link.settings().secrets.scrub_json(&error);
            let error = scrubbed.unwrap_or_else(|| own_error("The upstream reported an error"));
            return Ok(Round::Ended(Reply::Error(error)));
        }
    };
    let head: Head = serde_json::from_str(result.get()).map_err(|_| garbage())?;
    let kind = head.result_type.filter(|_| link.era == Era::Modern).and_then(ambit_mcp::string);
    match &*kind.unwrap_or(Cow::Borrowed("complete")) {
        "complete" => {
            let is_error = head.is_error.is_some_and(|flag| flag.get() == "true");
            Ok(Round::Ended(Reply::Result { result, is_error }))
        }
        "input_required" => {
            let asks = |raw: &&RawValue| RawObject::parse(raw).is_ok_and(|all| !all.is_empty());
            match (head.input_requests.filter(asks), head.request_state) {
                // Repeating it unchanged would be sending the call twice.
                (None, None) => Err(garbage()),
                (requests, state) => Ok(Round::NeedsInput {
                    requests: requests.map(ToOwned::to_owned),
                    state: state.map(ToOwned::to_owned),
                }),
            }
        }
        _ => Err(garbage()),
    }
}

fn client_can_answer(link: &Link, request: &Request, requests: &RawValue) -> bool {
    let client = link.settings().disclose(request.capabilities);
    let allowed = |question: RawObject| {
        question.string("method").is_some_and(|name| client.allows(&name, question.get("params")))
    };
    RawObject::parse(requests)
        .is_ok_and(|all| all.iter().all(|(_, one)| RawObject::parse(one).is_ok_and(allowed)))
}

/// Ambit offers completions for all its upstreams, and this one has none.
fn no_completions() -> Reply {
    let result = write::boxed(|result| {
        result.value("completion", &serde_json::json!({ "values": [] }));
    });
    Reply::Result { result, is_error: false }
}

fn unfinished(why: &str) -> Reply {
    Reply::Error(own_error(&format!("The upstream stopped to ask for input, and {why}")))
}

fn own_error(message: &str) -> Box<RawValue> {
    write::boxed(|error| {
        error.value("code", &code::INTERNAL_ERROR).value("message", message);
    })
}
