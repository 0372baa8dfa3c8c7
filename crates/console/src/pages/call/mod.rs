//! One call: what it asks, why it stands as it does, and deciding it.

mod decide;
mod explain;
mod facts;

use ambit_core::{Status, json, judge::Operation};
use ambit_runtime::{Result, api::CallView};

pub(super) use self::{
    decide::{act, passkey_hint},
    explain::layers,
};
use super::{evidence, inbox, ledger, links};
use crate::{
    page::Page,
    roles,
    ui::*,
    visit::{Visit, address},
    words::{self, label, spoken},
};

pub(super) fn title(call: &CallView) -> Html {
    let name = call.action.as_deref().or(call.tool.as_deref());
    match (name, call.operation) {
        // A name that the policy does not list is the caller's own text.
        (Some(name), Operation::Tool) if call.tier.is_some() => label(name).into(),
        (Some(name), _) => quoted(clipped(name)),
        (None, Operation::Tool) => "A tool that is not listed".into(),
        (None, other) => spoken(other).into(),
    }
}

pub(super) fn gist_of(call: &CallView) -> Html {
    call.arguments.as_ref().map(|arguments| gist(arguments.get())).into()
}

/// For a hold what is at stake, and otherwise what came of it.
pub(super) fn standing(call: &CallView) -> Html {
    if call.status == Status::Held {
        call.tier.map(words::tier).into()
    } else {
        words::status(call.status)
    }
}

pub(super) fn call_row(call: &CallView) -> Row {
    let status = (call.status != Status::Completed).then(|| words::status(call.status));
    mark(words::status_tone(call.status), title(call))
        .to(links::path(call.call_id))
        .detail(gist_of(call))
        .meta(html![" · "; call.by.name(), call.lookup.then_some("a lookup by Ambit"), when(call.asked_at)])
        .end(status)
}

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let (caller, id) = (&visit.caller, visit.id()?);
    let (call, said, history) = match visit.ask(roles::CALLS, caller.why(id)).await? {
        Some(why) => (why.call, why.layers, why.history),
        None => (caller.call_view(id).await?, Vec::new(), Vec::new()),
    };
    let is_open = call.status.is_open();
    let place = if is_open || !visit.may(roles::LEDGER) { &inbox::PLACE } else { &ledger::PLACE };
    let untrusted = (call.untrusted && call.status == Status::Held).then(|| {
        let why = "Text that it read could have steered it. Go by the arguments and the facts, not \
                   by what it claims.";
        notice(Tone::Warn, "It read untrusted content before asking", why)
    });
    let earlier = ledger::earlier_in_session(&visit, &call).await?;
    let layers = match is_open {
        true => panel("", fold("How it was judged, layer by layer", layers(&said))),
        false => panel("How it was judged", layers(&said)),
    };
    Ok(Page::under(place, title(&call))
        .badges(html![words::status(call.status), call.tier.map(words::tier)])
        .lead(html![
            "Asked by ",
            links::actor(&call.by),
            " ",
            when(call.asked_at),
            ". ",
            call.tier.map(words::tier_meaning)
        ])
        .first(explain::why(&call))
        .first(untrusted)
        .first(arguments(&visit, &call))
        .first(facts::before_and_after(&visit, &call))
        .first(facts::looked_up(&call))
        .first(result(&call))
        .side(decide::panel_of(&visit, &call).await?)
        .side(details(&visit, &call))
        .rest(panel("Earlier in this session", timeline(earlier.iter().map(call_row))))
        .rest(panel("What happened", explain::history(&history)))
        .rest(layers))
}

fn arguments(visit: &Visit, call: &CallView) -> Panel {
    let policy = visit.caller.policy();
    let tool = call.tool.as_deref().filter(|_| call.tier.is_some()).and_then(|it| policy.tool(it));
    let purpose =
        tool.and_then(|tool| tool.definition.value().get("description")?.as_str()?.lines().next());
    let body = match &call.arguments {
        Some(arguments) => html![
            data(arguments.get()),
            fold("Exactly as sent", verbatim(json::indented(arguments.get())))
        ],
        None if call.erased => paragraph("Its arguments have been erased."),
        None => paragraph("The arguments are shown to whoever asked, its approvers and auditors."),
    };
    let title = if call.status.is_pending() { "What it asks for" } else { "What it asked for" };
    panel(title, body).note(quoted(purpose))
}

fn result(call: &CallView) -> Panel {
    let reply = call.result.as_ref().or(call.error.as_ref()).map(|reply| {
        let read = ambit_core::judge::result_value(reply.get()).filter(|it| *it != "");
        let exact = fold("Exactly as received", verbatim(json::indented(reply.get())));
        html![read.map_or_else(|| data(reply.get()), |it| value(&it)), exact]
    });
    panel("What the tool answered", reply)
}

fn details(visit: &Visit, call: &CallView) -> Panel {
    let sees_tasks = visit.may(roles::TASKS);
    let session = call.session_id.filter(|_| call.task_id.is_some() && sees_tasks);
    let outputs = call.outputs.iter().map(|id| links::to(id, "An accepted output"));
    let about = fields()
        .with("Tool", call.tool.as_ref().map(code))
        .with("System", call.upstream.as_ref())
        .with("Level", spoken(call.level))
        .with("Task", call.task_id.filter(|_| sees_tasks).map(|id| links::to(id, Html::text(id))))
        .with("Session", session.map(|id| links::to(id, Html::text(id))))
        .with(
            "Plan",
            call.plan_id
                .filter(|_| visit.may(roles::CALLS))
                .map(|id| links::to(id, Html::text(id))),
        )
        .with("Relies on", Html::join(outputs, ", "))
        .with("Taken by", call.taken_by.as_ref())
        .with("Policy", format!("Version {}", call.policy_version))
        .with("Evidence", evidence::link_to(visit, call.call_id))
        .with(
            "Simulator",
            (visit.may(roles::SIMULATOR) && !call.lookup && !call.erased).then(|| {
                link(
                    address("/simulator", [("call", &*call.call_id.to_string())]),
                    "Judge it again",
                )
            }),
        );
    let ids = fields().with("Id", code(call.call_id)).with("Digest", code(call.digest));
    panel("Details", html![about, fold("Id and digest", ids)])
}
