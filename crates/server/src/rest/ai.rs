//! The routes for agents and their work, which a build without `ai` leaves out.

use std::sync::Arc;

use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Door, Route, agents, hooks, licenses, memory, outputs, permits, plans, reviews, sessions, tasks,
};

pub(super) fn operations(
    guarded: impl Fn(&'static str, Route) -> Route + Copy,
) -> OpenApiRouter<Arc<Door>> {
    let plans = plans::routes().into_iter().map(|(operation, route)| guarded(operation, route));
    plans
        .fold(OpenApiRouter::new(), OpenApiRouter::routes)
        .routes(routes!(sessions::get_packet_keys))
        .merge(permits::routes(guarded))
        .merge(hooks::routes())
        .routes(guarded("task.create", routes!(tasks::create_task)))
        .routes(guarded("task.list", routes!(tasks::list_tasks)))
        .routes(guarded("task.read", routes!(tasks::get_task)))
        .routes(guarded("task.retry", routes!(tasks::retry_task)))
        .routes(guarded("task.complete", routes!(tasks::complete_task)))
        .routes(guarded("session.open", routes!(sessions::open_session)))
        .routes(guarded("session.claim", routes!(sessions::claim_task)))
        .routes(guarded("session.delegate", routes!(sessions::delegate)))
        .routes(guarded("session.read", routes!(sessions::get_session)))
        .routes(guarded("session.packet", routes!(sessions::get_packet)))
        .routes(guarded("session.end", routes!(sessions::end_session)))
        .routes(guarded("history.reset", routes!(sessions::reset_history)))
        .routes(guarded("output.make", routes!(outputs::make_output)))
        .routes(guarded("output.list", routes!(outputs::list_outputs)))
        .routes(guarded("output.read", routes!(outputs::get_output)))
        .routes(guarded("output.record", routes!(outputs::get_decision_record)))
        .routes(guarded("output.verify", routes!(outputs::verify_output)))
        .routes(guarded("routing.read", routes!(outputs::get_routing)))
        .routes(guarded("calibration.read", routes!(outputs::get_calibration)))
        .routes(guarded("output.review", routes!(reviews::review_output)))
        .routes(guarded("memory.store", routes!(memory::remember)))
        .routes(guarded("memory.search", routes!(memory::recall)))
        .routes(guarded("content.report", routes!(memory::report)))
        .routes(guarded("agent.register", routes!(agents::register_agent)))
        .routes(guarded("agent.reach", routes!(agents::get_reach)))
        .routes(guarded("agent.list", routes!(agents::list_agents)))
        .routes(guarded("agent.read", routes!(agents::get_agent)))
        .routes(guarded("waiver.grant", routes!(agents::waive)))
        .routes(guarded("waiver.end", routes!(agents::end_waiver)))
        .routes(guarded("eval.submit", routes!(agents::submit_eval)))
        .routes(guarded("license.demote", routes!(licenses::demote)))
        .routes(guarded("license.restore", routes!(licenses::restore_license)))
        .routes(guarded("fairness.review", routes!(licenses::review_fairness)))
        .routes(guarded("agent.shadow", routes!(licenses::list_shadowed)))
        .routes(guarded("agent.suite", routes!(licenses::get_suite)))
        .routes(guarded("quality.read", routes!(licenses::get_quality)))
}
