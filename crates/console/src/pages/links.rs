//! From a thing to its page.

use std::fmt::Display;

use ambit_core::{Actor, PlanId};

use crate::{
    roles,
    ui::{Html, link},
    visit::Visit,
};

/// The page of whatever has this id, by the word that the id starts with.
pub(super) fn path(id: impl Display) -> Option<String> {
    let id = id.to_string();
    let kind = id.split_once('_')?.0;
    match kind {
        "call" | "output" | "plan" | "change" | "session" | "task" => {
            Some(format!("/{kind}s/{id}"))
        }
        "stop" => Some("/stops".into()),
        _ => None,
    }
}

pub(super) fn to(id: impl Display, text: impl Into<Html>) -> Html {
    match path(id) {
        Some(path) => link(path, text),
        None => text.into(),
    }
}

pub(super) fn agent_path(name: &str) -> String {
    format!("/agents/{name}")
}

pub(super) fn actor(actor: &Actor) -> Html {
    match actor {
        Actor::Agent(name) => link(agent_path(name), name),
        Actor::Host => "the host".into(),
        other => other.name().into(),
    }
}

/// Whether a link to this path would lead the visitor anywhere.
pub(super) fn opens(visit: &Visit, path: &str) -> bool {
    match path.split('/').nth(1).unwrap_or_default() {
        "calls" | "plans" => visit.may(roles::CALLS),
        "changes" => visit.may(roles::CHANGES),
        "outputs" => visit.may(roles::OUTPUTS),
        "sessions" | "tasks" => visit.may(roles::TASKS),
        _ => true,
    }
}

/// As `opens`. A plan is also open to some whom it names, such as whoever a step is handed to.
pub(super) async fn opens_matter(visit: &Visit, path: &str) -> bool {
    #[cfg(feature = "ai")]
    if !opens(visit, path)
        && let Some(id) = path.strip_prefix("/plans/").and_then(|id| id.parse::<PlanId>().ok())
    {
        return visit.caller.plan(id).await.is_ok();
    }
    opens(visit, path)
}

/// As `to`, but only text for a visitor who could not open it.
pub(super) fn if_open(visit: &Visit, id: impl Display, text: impl Into<Html>) -> Html {
    match path(id).filter(|path| opens(visit, path)) {
        Some(path) => link(path, text),
        None => text.into(),
    }
}
