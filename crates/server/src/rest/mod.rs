//! The REST door: one short handler for each operation of the runtime.

#[cfg(feature = "ai")]
mod agents;
#[cfg(feature = "ai")]
mod ai;
mod call;
mod calls;
mod changes;
mod evidence;
mod follow_ups;
mod guard;
mod health;
#[cfg(feature = "ai")]
mod hooks;
mod idempotency;
mod input;
mod ledger;
#[cfg(feature = "ai")]
mod licenses;
#[cfg(feature = "ai")]
mod memory;
mod openapi;
#[cfg(feature = "ai")]
mod outputs;
mod people;
#[cfg(feature = "ai")]
mod permits;
#[cfg(feature = "ai")]
mod plans;
mod refusal;
mod retention;
mod reviews;
#[cfg(feature = "ai")]
mod sessions;
mod stops;
#[cfg(feature = "ai")]
mod tasks;
mod tokens;

use std::sync::Arc;

use ambit_runtime::{Code, Error, Runtime};
use axum::{
    Json, Router,
    extract::Request,
    middleware::from_fn_with_state,
    response::{IntoResponse, Response},
    routing::get,
};
use http::{Method, header::ACCEPT};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use utoipa::{Modify, OpenApi};
use utoipa_axum::{
    router::{OpenApiRouter, UtoipaMethodRouter},
    routes,
};

use self::guard::Guard;
pub(crate) use self::guard::Urgency;
pub use self::refusal::ProblemDetails;
pub(crate) use self::refusal::Refusal;

struct Door {
    runtime: Arc<Runtime>,
    max_request_bytes: usize,
}

type Reply<T> = Result<Json<T>, Refusal>;
type Route = UtoipaMethodRouter<Arc<Door>>;

pub(crate) fn router(runtime: Arc<Runtime>, max_request_bytes: usize, pages: Router) -> Router {
    let browsers = crate::auth::router(runtime.clone());
    let door = Arc::new(Door { runtime, max_request_bytes });
    let (router, mut api) = operations(&door).split_for_parts();
    openapi::Conventions.modify(&mut api);
    let api = Arc::new(api);
    router
        .route("/openapi.json", get(async move || Json(api)))
        .method_not_allowed_fallback(wrong_method)
        .with_state(door)
        .merge(browsers)
        .merge(pages.clone())
        .fallback(move |request| no_such_route(pages, request))
}

fn operations(door: &Arc<Door>) -> OpenApiRouter<Arc<Door>> {
    let with = |urgency, operation, (schemas, paths, handler): Route| -> Route {
        let guard = Guard { door: door.clone(), operation, urgency };
        (schemas, paths, handler.route_layer(from_fn_with_state(guard, guard::run)))
    };
    let guarded = |operation, route| with(Urgency::Ordinary, operation, route);
    let router = OpenApiRouter::with_openapi(openapi::Document::openapi());
    #[cfg(feature = "ai")]
    let router = router.merge(ai::operations(guarded));
    router
        .routes(routes!(health::health))
        .routes(routes!(health::readiness))
        .routes(routes!(call::make_call))
        .routes(guarded("call.list", routes!(calls::list_calls)))
        .routes(guarded("call.read", routes!(calls::get_call)))
        .routes(guarded("call.why", routes!(calls::explain_call)))
        .routes(guarded("call.simulate", routes!(calls::simulate_call)))
        .routes(guarded("call.approve", routes!(calls::approve_call)))
        .routes(guarded("call.reject", routes!(calls::reject_call)))
        .routes(guarded("call.resolve", routes!(calls::resolve_call)))
        .routes(guarded("call.cancel", routes!(calls::cancel_call)))
        .routes(with(Urgency::Stop, "stop.make", routes!(stops::make_stop)))
        .routes(guarded("stop.list", routes!(stops::list_stops)))
        .routes(guarded("stop.lift", routes!(stops::lift_stop)))
        .routes(guarded("lift.list", routes!(stops::list_lifts)))
        .routes(guarded("review.list", routes!(reviews::list_reviews)))
        .routes(guarded("call.review", routes!(reviews::review_call)))
        .routes(guarded("feedback.give", routes!(reviews::give_feedback)))
        .routes(guarded("sampling.seed", routes!(reviews::get_seed)))
        .routes(guarded("watch.start", routes!(reviews::watch)))
        .routes(guarded("watch.list", routes!(reviews::list_watches)))
        .routes(guarded("watch.end", routes!(reviews::end_watch)))
        .routes(guarded("watch.stop", routes!(reviews::stop_watched)))
        .routes(guarded("follow_up.list", routes!(follow_ups::list_follow_ups)))
        .routes(guarded("follow_up.read", routes!(follow_ups::get_follow_up)))
        .routes(guarded("follow_up.assign", routes!(follow_ups::assign_follow_up)))
        .routes(guarded("follow_up.dismiss", routes!(follow_ups::dismiss_follow_up)))
        .routes(guarded("destination.list", routes!(follow_ups::list_destinations)))
        .routes(guarded("destination.retry", routes!(follow_ups::retry_destination)))
        .routes(guarded("policy.read", routes!(changes::get_policy)))
        .routes(guarded("policy.change", routes!(changes::make_change)))
        .routes(guarded("policy.roll_back", routes!(changes::roll_back)))
        .routes(guarded("change.preview", routes!(changes::preview_change)))
        .routes(guarded("change.list", routes!(changes::list_changes)))
        .routes(guarded("change.read", routes!(changes::get_change)))
        .routes(guarded("change.approve", routes!(changes::approve_change)))
        .routes(guarded("change.reject", routes!(changes::reject_change)))
        .routes(guarded("me", routes!(tokens::get_me)))
        .routes(guarded("people.list", routes!(people::list_people)))
        .routes(guarded("account.forget", routes!(people::forget_account)))
        .routes(guarded("passkey.remove", routes!(people::remove_passkey)))
        .routes(guarded("link.issue", routes!(people::make_link)))
        .routes(guarded("token.issue", routes!(tokens::issue_token)))
        .routes(guarded("token.list", routes!(tokens::list_tokens)))
        .routes(guarded("token.revoke", routes!(tokens::revoke_token)))
        .routes(guarded("ledger.search", routes!(evidence::search_ledger)))
        .routes(guarded("activity.read", routes!(evidence::get_activity)))
        .routes(guarded("posture.read", routes!(evidence::get_posture)))
        .routes(guarded("graph.read", routes!(evidence::get_graph)))
        .routes(guarded("audit.export", routes!(retention::export_audit)))
        .routes(guarded("subject.erase", routes!(retention::erase)))
        .routes(guarded("legal_hold.place", routes!(retention::place_legal_hold)))
        .routes(guarded("legal_hold.list", routes!(retention::list_legal_holds)))
        .routes(guarded("legal_hold.release", routes!(retention::release_legal_hold)))
        .routes(guarded("ledger.read", routes!(ledger::list_entries)))
        .routes(guarded("ledger.key", routes!(ledger::get_ledger_key)))
        .routes(guarded("ledger.checkpoint", routes!(ledger::get_checkpoint)))
        .routes(guarded("ledger.export", routes!(ledger::export_ledger)))
}

async fn no_such_route(pages: Router, request: Request) -> Response {
    let accepted = request.headers().get(ACCEPT).and_then(|types| types.to_str().ok());
    if accepted.is_some_and(|types| types.starts_with("text/html")) {
        return TowerToHyperService::new(pages).call(request).await.into_response();
    }
    let why = "there is no such route; MCP is at /mcp, and /openapi.json lists the rest";
    Refusal::from(Error::new(Code::NotFound, why)).into_response()
}

async fn wrong_method(method: Method) -> Refusal {
    let why = format!("this route does not take {method}; the Allow header says what it takes");
    Error::new(Code::MethodNotAllowed, why).into()
}
