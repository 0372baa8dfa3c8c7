//! `tools/call`, `resources/read` and `prompts/get`: from the request to a flight.

use ambit_core::{Reason, Status, judge::Operation};
use ambit_mcp::{Era, LogLevel, RawObject, write};
use ambit_runtime::{CallRequest, Code, Error, Flight, api::Decision};

use super::{
    Request, client,
    mirrors::MirrorCache,
    outcome, own,
    questions::{self, State},
    refusal::{Refusal, Result},
    relay::{Asked, Relay},
    respond::{self, Response},
    wait,
};

pub(super) async fn call(
    mirrors: &MirrorCache,
    request: &Request<'_>,
    operation: Operation,
) -> Result<Response> {
    let Request { caller, client, params, .. } = request;
    let name = params.subject(request.method).ok_or_else(|| {
        let member = if operation == Operation::Resource { "uri" } else { "name" };
        Refusal::invalid_params(format!("`params.{member}` is missing"))
    })?;
    let arguments = params.arguments_or_empty();
    if operation.is_tool()
        && client.era() == Era::Modern
        && let Some(tool) = caller.policy().granted_tool(caller.actor(), name)
    {
        mirrors.check(&tool.definition, request.headers, arguments)?;
    }
    let mut asked = Asked {
        operation,
        name: name.into(),
        arguments: params.arguments.map(|raw| request.body.slice_ref(raw.get().as_bytes())),
        log_level: params.meta.log_level.as_deref().map(client::log_level).transpose()?,
        is_waiting: false,
    };
    if operation.is_tool() && name.starts_with(own::PREFIX) {
        Box::pin(caller.confirm()).await?;
        let tool = own::offered(caller).find(|tool| tool.name() == name);
        if let Some(tool) = tool {
            return Box::pin(tool.call(request)).await;
        }
        // One that is not listed is judged like any other unknown tool.
        asked.is_waiting = name == wait::NAME && wait::is_offered(caller);
    }
    if params.input_responses.is_some_and(|responses| RawObject::parse(responses).is_err()) {
        return Err(Refusal::invalid_params("`inputResponses` must be an object"));
    }
    if params.request_state.is_some() {
        return Box::pin(resume(request, asked)).await;
    }
    let flight = if asked.is_waiting {
        Box::pin(wait::follow(caller, arguments)).await
    } else {
        let mut call = CallRequest::new(operation, name.to_owned(), arguments.to_owned());
        call.handle = client.session.map(|session| session.handle(request.id));
        call.trace = caller.span(|| {
            let in_meta = params.meta.traceparent.and_then(ambit_mcp::string);
            in_meta.or_else(|| crate::http::traceparent(request.headers).map(Into::into))
        });
        call.capabilities = client.capabilities;
        call.progress = client.reads_events && params.meta.progress_token.is_some();
        // A legacy session's own level is looked up only once a log comes.
        let wanted = asked.log_level.or(client.session.map(|_| LogLevel::DEBUG));
        call.log_level = wanted.filter(|_| client.reads_events);
        call.disconnect_cancels = client.era() == Era::Modern;
        caller.call(call).await
    };
    relay(request, asked, flight).await
}

pub(super) async fn relay(
    request: &Request<'_>,
    asked: Asked,
    flight: std::result::Result<Flight, Error>,
) -> Result<Response> {
    match flight {
        Ok(flight) => Relay::new(request, asked, flight).respond().await,
        Err(error) => not_started(request, &asked, error),
    }
}

/// A repeat that answers a question goes on with the same call, and never starts one.
async fn resume(request: &Request<'_>, asked: Asked) -> Result<Response> {
    let Request { caller, params, .. } = request;
    caller.confirm().await?;
    let state = params.request_state.as_deref().unwrap_or_default();
    let State { call, question, .. } = State::read(caller, state, asked.digest())?;
    if let Some(responses) = params.input_responses {
        questions::answer(caller, call, question, responses.to_owned()).await?;
    }
    Relay::new(request, asked, caller.follow(call).await?).respond().await
}

/// Anything but a bad token is for the model to read.
fn not_started(request: &Request<'_>, asked: &Asked, error: Error) -> Result<Response> {
    let reason = match error.code {
        Code::Unauthenticated => return Err(error.into()),
        Code::InvalidRequest | Code::NotFound => Some(Reason::InvalidArguments),
        Code::LedgerUnavailable => Some(Reason::LedgerUnavailable),
        _ => None,
    };
    let message = Some(error.message);
    let decision = Decision { reason, message, ..outcome::bare_decision(Status::Denied) };
    let mut out = Vec::new();
    write::response(&mut out, request.id, |message| {
        asked.audience(request.caller, request.client).write_decision(message, &decision);
    });
    Ok(respond::json(out))
}
