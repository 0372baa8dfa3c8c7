//! The OpenID AuthZEN Authorization API 1.0. A `true` is a permit, and is recorded as one.

use std::{sync::Arc, time::Duration};

use ambit_core::{Actor, judge::Operation};
use ambit_runtime::{CallRequest, Caller, Code, Error};
use axum::{
    Json,
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use http::request::Parts;
use serde::{Deserialize, Serialize};
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};
use utoipa::ToSchema;

use super::{Advised, Door, Refusal, idempotency, input, while_connected};

const MOST_EVALUATIONS: usize = 100;
const REQUEST_ID: &str = "x-request-id";

#[derive(Clone, Serialize, Deserialize, ToSchema)]
struct AuthzenEntity {
    #[serde(rename = "type")]
    kind: String,
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    properties: Option<Box<RawValue>>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
struct AuthzenAction {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    properties: Option<Box<RawValue>>,
}

/// All three are required, but in a batch the request's own stand in for those left out.
#[derive(Serialize, Deserialize, ToSchema)]
struct Evaluation {
    subject: Option<AuthzenEntity>,
    action: Option<AuthzenAction>,
    resource: Option<AuthzenEntity>,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
struct Evaluations {
    evaluations: Vec<Evaluation>,
    options: EvaluationOptions,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
struct EvaluationOptions {
    evaluations_semantic: EvaluationSemantic,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum EvaluationSemantic {
    #[default]
    ExecuteAll,
    DenyOnFirstDeny,
    PermitOnFirstPermit,
}

#[derive(Serialize, ToSchema)]
struct Evaluated {
    decision: bool,
    context: Advised,
}

#[derive(Serialize, ToSchema)]
struct AllEvaluated {
    evaluations: Vec<Evaluated>,
}

impl Evaluation {
    fn call(&self, defaults: &Self, caller: &Caller) -> Result<CallRequest, Refusal> {
        let (Some(subject), Some(action), Some(resource)) = (
            self.subject.as_ref().or(defaults.subject.as_ref()),
            self.action.as_ref().or(defaults.action.as_ref()),
            self.resource.as_ref().or(defaults.resource.as_ref()),
        ) else {
            return Err(Refusal::invalid("an evaluation has `subject`, `action` and `resource`"));
        };
        let is_holder = match caller.actor() {
            Actor::Agent(name) => subject.kind == "agent" && subject.id == **name,
            Actor::Person(name) => {
                matches!(subject.kind.as_str(), "person" | "user") && subject.id == **name
            }
            Actor::Service(_) | Actor::Host => false,
        };
        if !is_holder {
            let why = "the subject must be the agent or the person whose token this is";
            return Err(Refusal::bad_input(Error::new(Code::Forbidden, why)));
        }
        let (tool, arguments) = if action.name == "tools/call" && resource.kind == "tool" {
            (&resource.id, tool_arguments(resource)?)
        } else {
            #[derive(Serialize)]
            struct Arguments<'a> {
                action: &'a AuthzenAction,
                resource: &'a AuthzenEntity,
            }
            let arguments = to_raw_value(&Arguments { action, resource });
            (&action.name, arguments.map_err(|error| Refusal::invalid(error.to_string()))?)
        };
        Ok(CallRequest::new(Operation::Tool, tool.clone(), arguments))
    }
}

fn tool_arguments(tool: &AuthzenEntity) -> Result<Box<RawValue>, Refusal> {
    #[derive(Deserialize)]
    struct Properties {
        arguments: Option<Box<RawValue>>,
    }
    let properties = tool.properties.as_ref().map_or("{}", |properties| properties.get());
    let Properties { arguments } = input::parse(properties.as_bytes())?;
    Ok(arguments.unwrap_or_else(|| ambit_mcp::empty_object().to_owned()))
}

async fn decide(caller: &Caller, call: CallRequest) -> Result<Evaluated, Refusal> {
    let permission = caller.permit(call, Duration::ZERO).await?;
    Ok(Evaluated { decision: permission.permit.is_some(), context: permission.into() })
}

async fn one(caller: Caller, parts: Parts, body: Bytes) -> Result<Response, Refusal> {
    let evaluation: Evaluation = input::parse(&body)?;
    let mut call = evaluation.call(&evaluation, &caller)?;
    call.idempotency_key = idempotency::key(&parts.headers)?;
    call.trace = caller.span(|| crate::http::traceparent(&parts.headers));
    Ok(Json(decide(&caller, call).await?).into_response())
}

async fn many(caller: Caller, parts: Parts, body: Bytes) -> Result<Response, Refusal> {
    let Evaluations { evaluations, options } = input::parse(&body)?;
    if evaluations.is_empty() {
        return one(caller, parts, body).await;
    }
    if evaluations.len() > MOST_EVALUATIONS {
        return Err(Refusal::invalid(format!(
            "a batch has at most {MOST_EVALUATIONS} evaluations"
        )));
    }
    // All are read first, so that a bad one cannot leave the permits of earlier ones untold.
    let (defaults, key) = (input::parse(&body)?, idempotency::key(&parts.headers)?);
    let calls = evaluations.iter().map(|evaluation| evaluation.call(&defaults, &caller));
    let calls = calls.collect::<Result<Vec<_>, _>>()?;
    let mut evaluations = Vec::new();
    for (at, mut call) in calls.into_iter().enumerate() {
        call.idempotency_key = key.as_ref().map(|key| format!("{key}/{at}"));
        let evaluated = decide(&caller, call).await?;
        let is_last = match options.evaluations_semantic {
            EvaluationSemantic::ExecuteAll => false,
            EvaluationSemantic::DenyOnFirstDeny => !evaluated.decision,
            EvaluationSemantic::PermitOnFirstPermit => evaluated.decision,
        };
        evaluations.push(evaluated);
        if is_last {
            break;
        }
    }
    Ok(Json(AllEvaluated { evaluations }).into_response())
}

async fn echoing<F: Future<Output = Result<Response, Refusal>>>(
    door: &Door,
    request: Request,
    handler: impl FnOnce(Caller, Parts, Bytes) -> F,
) -> Response {
    let id = request.headers().get(REQUEST_ID).cloned();
    let mut response = while_connected(door, request, handler).await.into_response();
    if let Some(id) = id {
        response.headers_mut().insert(REQUEST_ID, id);
    }
    response
}

/// Ask to run a tool yourself, as AuthZEN has it
#[utoipa::path(post, path = "/access/v1/evaluation", request_body = Evaluation,
    responses((status = OK, description = "The decision. A denial is a 200 too", body = Evaluated)))]
pub(super) async fn evaluate(State(door): State<Arc<Door>>, request: Request) -> Response {
    echoing(&door, request, one).await
}

/// Ask to run several tools yourself, as AuthZEN has it
///
/// A `subject`, `action` or `resource` beside `evaluations` is the default for each.
#[utoipa::path(post, path = "/access/v1/evaluations", request_body = Evaluations,
    responses((status = OK, description = "The decisions, in order", body = AllEvaluated)))]
pub(super) async fn evaluate_many(State(door): State<Arc<Door>>, request: Request) -> Response {
    echoing(&door, request, many).await
}

/// Where the AuthZEN endpoints are
#[utoipa::path(get, path = "/.well-known/authzen-configuration",
    responses((status = OK, description = "The decision point's metadata", body = Object)))]
pub(super) async fn get_authzen_configuration(State(door): State<Arc<Door>>) -> Json<Value> {
    let url = door.runtime.public_url();
    Json(json!({
        "policy_decision_point": url,
        "access_evaluation_endpoint": format!("{url}/access/v1/evaluation"),
        "access_evaluations_endpoint": format!("{url}/access/v1/evaluations"),
    }))
}
