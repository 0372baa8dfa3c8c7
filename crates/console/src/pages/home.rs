//! What needs me, how the fleet stands, and what it has been doing.

use ambit_core::{Role, Span};
use ambit_runtime::{
    Result,
    api::{ActivityFilter, Counts},
};

use super::{ai, demo, inbox, ledger, stops};
use crate::{
    frame::{self, Place},
    page::Page,
    roles,
    ui::*,
    visit::Visit,
    words::{self, listed, sentence},
};

const MOST_NEEDS: u32 = 5;
const MOST_EVENTS: usize = 6;
/// The time before the first entry is left out of the chart, down to this.
const FEWEST_COLUMNS: usize = 12;

pub(super) static PLACE: Place =
    Place { path: "/", title: "Home", about: "", icon: Icon::Home, roles: &[] };

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let page = Page::at(&PLACE).control(stops::fleet_button(&visit));
    if visit.roles.is_empty() {
        let next = "An owner can give you one in the policy, or through your identity provider.";
        return Ok(page.first(panel("", empty(Icon::Person, "You have no role yet", next))));
    }
    let (needs, (chart, latest), fleet, troubles) = tokio::try_join!(
        inbox::mine(&visit, MOST_NEEDS),
        activity(&visit),
        ai::agents::fleet(&visit),
        troubles(&visit),
    )?;
    let listed = rows(inbox::list(&visit, &needs.items).await?).or(inbox::nothing_waits);
    let all = visit.may(roles::FOLLOW_UPS).then(|| link(inbox::PLACE.path, "Open the inbox"));
    Ok(page
        .first(demo::invitation(&visit))
        .first(troubles)
        .first(panel("Needs you", listed).corner(all))
        .side(fleet)
        .side(chart)
        .rest(latest))
}

/// Upstreams that cannot be used as they were approved.
async fn troubles(visit: &Visit) -> Result<Html> {
    let policy = visit.ask(roles::CHANGES, visit.caller.active_policy()).await?;
    let upstreams = policy.into_iter().flat_map(|policy| policy.upstreams);
    let notices = upstreams.map(|it| {
        let fault = it.fault.map(|why| {
            notice(Tone::Warn, format!("{} cannot be reached", it.name), quoted(sentence(&why)))
        });
        let changed = (!it.changed_tools.is_empty()).then(|| {
            let next = format!(
                "These are denied until an owner runs `ambit lock` and `ambit apply`: {}.",
                listed(&it.changed_tools)
            );
            notice(Tone::Warn, format!("{} has changed its tools", it.name), prose(&next))
        });
        html![fault, changed]
    });
    Ok(notices.collect())
}

async fn activity(visit: &Visit) -> Result<(Panel, Panel)> {
    // A demo is minutes old.
    let usual = if visit.demo.is_some() { "hour" } else { "day" };
    let (step, steps) = match visit.query.get("over").unwrap_or(usual) {
        "hour" => (Span::minutes(1), 60),
        "month" => (Span::days(1), 30),
        _ => (Span::hours(1), 24),
    };
    let filter = ActivityFilter { step: Some(step), steps: Some(steps), after: None };
    let activity = visit.ask(Role::ALL, visit.caller.activity(filter)).await?;
    let (mut counts, events) = activity.map(|it| (it.counts, it.events)).unwrap_or_default();
    let idle = counts.iter().take_while(|it| it.entries == 0).count();
    counts.drain(..idle.min(counts.len().saturating_sub(FEWEST_COLUMNS)));
    let series = |label, tone, outcomes: &[&str]| {
        let sum = |it: &Counts| outcomes.iter().filter_map(|word| it.outcomes.get(*word)).sum();
        Series { label, tone, counts: counts.iter().map(sum).collect() }
    };
    let series = [
        series("Done", Tone::Good, &["completed"]),
        series("Held", Tone::Warn, &["held"]),
        series("Refused", Tone::Bad, &["denied", "rejected", "refused"]),
        series("Other", Tone::Plain, &["failed", "unknown", "expired", "cancelled"]),
    ];
    let chart = match series.iter().flat_map(|one| &one.counts).any(|count| *count > 0) {
        true => {
            columns(&series, &counts.iter().map(|it| words::relative(it.from)).collect::<Vec<_>>())
        }
        false => {
            let next = "Point an agent at Ambit with `ambit connect AGENT --client NAME`.";
            empty(Icon::Chart, "No calls in this time", prose(next))
        }
    };
    let ranges = [("hour", "Hour"), ("day", "Day"), ("month", "Month")];
    let ranges = ranges.map(|(value, title)| (if value == usual { "" } else { value }, title));
    let latest = events
        .iter()
        .filter(|it| ledger::is_news(it))
        .take(MOST_EVENTS)
        .map(|it| ledger::event_row(visit, it));
    Ok((
        panel("Activity", chart).corner(visit.tabs("over", ranges)),
        panel("Latest", checklist(latest)).corner(link(ledger::PLACE.path, "Search the ledger")),
    ))
}

/// The places that a phone's bar has no room for.
pub(super) async fn more(visit: Visit) -> Result<Page> {
    let places = frame::places(&visit).skip(frame::PLACES_IN_THE_BAR);
    let places = places.map(|it| {
        row(it.icon, Tone::Plain, it.title).to(it.path).meta(it.about).control(Icon::Next.html())
    });
    Ok(Page::at(&frame::MORE).first(panel("", rows(places))).narrow())
}
