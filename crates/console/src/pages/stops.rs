//! The stops in force, lifting them, and those that were lifted.

use ambit_core::{
    Role, Status, Tier,
    stop::{ScopeType, StopKind},
};
use ambit_runtime::{
    Result,
    api::{CallFilter, Lift, LiftView, Paging, StopView},
};

use super::{call, links};
use crate::{
    frame::Place,
    page::Page,
    roles,
    serve::Then,
    ui::*,
    visit::{Pairs, Visit, address, no_such_form},
    words::{sentence, spoken},
};

pub(crate) const NEW: &str = "/stops/new";

pub(crate) static PLACE: Place = Place {
    path: "/stops",
    title: "Stops",
    about: "What is halted, and why",
    icon: Icon::Stop,
    roles: Role::ALL,
};

pub(super) fn new_path(scope: ScopeType, name: &str) -> String {
    address(NEW, [("scope", &*scope.to_string()), ("name", name)])
}

pub(super) fn fleet_button(visit: &Visit) -> Option<Html> {
    let text = html![Icon::Stop.html(), "Stop the fleet"];
    visit.may(roles::STOPPING).then(|| button(Weight::Wary, new_path(ScopeType::Fleet, ""), text))
}

pub(crate) fn title(stop: &StopView) -> String {
    let (what, state) = covered(stop);
    format!("{what} is {state}")
}

fn covered(stop: &StopView) -> (String, &'static str) {
    let name = stop.scope_ref.as_deref().unwrap_or_default();
    match (stop.scope_type, stop.kind) {
        (ScopeType::Fleet, _) => ("The whole fleet".into(), "stopped"),
        (ScopeType::Tenant, _) => ("This whole tenant".into(), "stopped"),
        (ScopeType::Agent, StopKind::Quarantine) => (name.into(), "quarantined"),
        (ScopeType::Agent, StopKind::Decline) => (name.into(), "declined"),
        (ScopeType::Agent, _) => (name.into(), "paused"),
        (scope, _) => (format!("The {} {name}", spoken(scope).to_lowercase()), "stopped"),
    }
}

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let (caller, paging) = (&visit.caller, Paging { cursor: visit.cursor(), limit: Some(20) });
    let (in_force, lifted) =
        tokio::try_join!(caller.stops(), visit.ask(roles::LIFTS, caller.lifts(paging)))?;
    let cards: Html = in_force.iter().map(|stop| card(&visit, stop)).collect();
    let next = "A stop halts an agent, a tool, a queue or everything, at once and on every node.";
    let mut page = Page::at(&PLACE)
        .lead("A stop holds until a person lifts it. Lifting one lifts no other.")
        .control(visit.may(roles::STOPPING).then(|| button(Weight::Usual, NEW, "Make a stop")))
        .control(fleet_button(&visit))
        .first(cards.or(|| panel("", empty(Icon::Check, "Nothing is stopped", next)).into()));
    if !in_force.is_empty() && visit.may(roles::CALLS) {
        let filter = CallFilter { status: Some(Status::Running), ..CallFilter::default() };
        let running = caller.calls(filter).await?.items;
        let effects =
            running.iter().filter(|call| call.tier > Some(Tier::Read)).map(call::call_row);
        let note = "A stop does not cancel what was already sent. It is followed to its outcome.";
        page = page.first(panel("Still running", rows(effects)).note(note));
    }
    let lifted = lifted.map(|it| html![rows(it.items.iter().map(lift_row)), visit.more(it.next)]);
    Ok(page.first(panel("Lifted", lifted)))
}

/// A stop in force, with the way to lift it.
pub(super) fn card(visit: &Visit, stop: &StopView) -> Html {
    let by = stop.by.as_ref().map_or("a guardrail".into(), links::actor);
    let cause = stop.call_id.map(|call| links::if_open(visit, call, "the call that caused it"));
    let summary = row(Icon::Stop, Tone::Bad, title(stop))
        .detail(quoted(stop.reason.as_deref().map(sentence)))
        .meta(html![" · "; html!["By ", by], when(stop.at), cause]);
    let lift = visit.may(roles::STOPPING).then(|| {
        let mut form = visit.form_for("lift", stop.stop_id).reason("Why is it safe to lift?");
        if stop.needs_full_record {
            form = (form.area("cause", "What went wrong?", "").required())
                .area("remediation", "What was done about it?", "")
                .required()
                .area("evidence", "What shows that it worked?", "")
                .required()
                .area("monitoring", "What will be watched from now on?", "")
                .required();
        }
        stack(form.folded("Lift this stop", Weight::Primary, "Lift it"))
    });
    panel("", html![rows([summary]), lift]).keyed(stop.stop_id).into()
}

fn lift_row(LiftView { stop, by, at, record }: &LiftView) -> Row {
    let (what, state) = covered(stop);
    let record = record.clone().unwrap_or_default();
    let detail = fields()
        .with("Stopped for", quoted(stop.reason.as_ref()))
        .with("Lifted because", quoted(record.reason))
        .with("Cause", quoted(record.cause))
        .with("Remedy", quoted(record.remediation))
        .with("Evidence", quoted(record.validation_evidence))
        .with("Now watched", quoted(record.monitoring_plan));
    row(Icon::Stop, Tone::Plain, format!("{what} was {state}"))
        .detail(detail)
        .end(html![" · "; by.name(), when(*at)])
}

pub(super) async fn lift(visit: &Visit, form: &Pairs) -> Result<Then> {
    let record = Lift {
        reason: form.because().reason,
        cause: form.filled("cause"),
        remediation: form.filled("remediation"),
        validation_evidence: form.filled("evidence"),
        monitoring_plan: form.filled("monitoring"),
    };
    visit.caller.lift(form.required("key")?, record).await?;
    Ok(Then::Go(visit.with("done", "lifted")))
}

pub(super) async fn act(visit: Visit, intent: String, form: Pairs) -> Result<Then> {
    if intent == "lift" { lift(&visit, &form).await } else { Err(no_such_form()) }
}
