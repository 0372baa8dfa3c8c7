//! Making a stop. It reads nothing from the store, and a reason can be given with one tap.

use ambit_core::stop::{ScopeType, StopKind};
use ambit_runtime::{Result, api::MakeStop};

use super::stops::PLACE;
use crate::{
    page::Page,
    serve::Then,
    ui::*,
    visit::{Pairs, Visit, address},
    words::{choices, pairs, spoken},
};

const USUAL_REASONS: [&str; 4] =
    ["Behaving unexpectedly", "Suspected compromise", "Trouble upstream", "Maintenance or a drill"];

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let (name, scope) = (visit.query.text("name"), visit.query.optional::<ScopeType>("scope")?);
    let declines = visit.query.optional("kind")? == Some(StopKind::Decline);
    let (title, effect) = match scope {
        Some(ScopeType::Fleet) => {
            ("Stop the fleet".into(), "Every call, by every agent and person in every tenant,")
        }
        Some(ScopeType::Tenant) => {
            ("Stop this tenant".into(), "Every call, by every agent and person in this tenant,")
        }
        Some(ScopeType::Agent) => (
            format!("{} {name}", if declines { "Decline" } else { "Pause" }),
            "Every call by this agent",
        ),
        Some(scope) => (
            format!("Stop the {} {name}", spoken(scope).to_lowercase()),
            "Every call that it covers",
        ),
        None => ("Make a stop".into(), "Every call that it covers"),
    };
    let form = match scope {
        Some(scope) => visit.form("stop").hidden("scope", scope).hidden("name", name),
        None => (visit.form("stop"))
            .menu("scope", "What to stop", "agent", choices(ScopeType::ALL))
            .line("name", "Its name", "")
            .hint("Leave it empty for the fleet or the tenant."),
    };
    let form = form
        .hidden("kind", visit.query.text("kind"))
        .chips("usual", "Why?", pairs(USUAL_REASONS.map(|reason| (reason, reason))))
        .line("reason", "Or in your own words", "")
        .submit(Weight::Grave, if scope.is_some() { &title } else { "Stop it" });
    let narrower = (scope == Some(ScopeType::Fleet)).then(|| {
        let tenant = link(super::stops::new_path(ScopeType::Tenant, ""), "this tenant");
        paragraph(html![
            "Or stop only ",
            tenant,
            ", or ",
            link(super::stops::NEW, "something narrower"),
            "."
        ])
    });
    Ok(Page::under(&PLACE, title)
        .lead(format!("{effect} is denied from this moment until a person lifts the stop."))
        .first(panel("", form))
        .first(narrower)
        .narrow()
        .still())
}

pub(super) async fn act(visit: Visit, _: String, form: Pairs) -> Result<Then> {
    let reason: Vec<_> = form.filled("usual").into_iter().chain(form.filled("reason")).collect();
    let stop = MakeStop {
        scope_type: form.required("scope")?,
        scope_ref: form.optional("name")?,
        reason: reason.join(": "),
        kind: form.optional("kind")?,
    };
    if visit.caller.stop(stop).await?.durable {
        return Ok(Then::Go(address(PLACE.path, [("done", "stopped")])));
    }
    let meaning = "The ledger cannot be written, so the stop holds in this node's memory. It is the \
                   first thing recorded when the ledger is back. A restart before then loses it.";
    let page = Page::new("Stopped").first(notice(Tone::Warn, "It is not recorded yet", meaning));
    Ok(Then::Show(page.narrow().into()))
}
