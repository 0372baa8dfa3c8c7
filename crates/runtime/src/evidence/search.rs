//! Search, and the activity stream.

use std::{ops::Range, time::Duration};

use ambit_core::{Role, Span, Time};
use ambit_store::{Describer, Facet, Facets, Fields, Query, Reader, Tally, Unavailable};
use serde_json::value::RawValue;

use super::READERS;
use crate::{
    Caller, Error, Result,
    api::{Activity, ActivityFilter, Counts, EventView, Page, Search},
    ledger::paging,
};

const MOST_STEPS: u32 = 400;
const LATEST_EVENTS: usize = 20;

/// None for an entry that is not JSON.
pub(crate) fn event_view(
    seq: u64,
    line: &str,
    fields: &Fields<'_>,
    facets: &Facets,
) -> Option<EventView> {
    let stop_reason = fields.get("stopReason").filter(|_| fields.kind() == "plan.moved");
    Some(EventView {
        seq,
        at: fields.get("at")?.parse().ok()?,
        kind: fields.kind().into(),
        by: fields.get("by").and_then(|by| by.parse().ok()),
        agent: facets.first(Facet::Agent),
        tool: facets.first(Facet::Tool),
        status: facets.first(Facet::Status),
        reason: fields
            .get("reason")
            .or_else(|| fields.get("code"))
            .or(stop_reason)
            .map(String::from),
        call_id: facets.owner(),
        output_id: facets.owner(),
        plan_id: facets.owner(),
        session_id: facets.owner(),
        task_id: facets.owner(),
        entry: RawValue::from_string(line.into()).ok()?,
    })
}

/// Where the entries of a period are.
pub(crate) fn positions(
    rows: &mut Reader<'_>,
    from: Option<Time>,
    to: Option<Time>,
) -> Result<Range<u64>, Unavailable> {
    let size = rows.size()?;
    let start = from.map_or(Ok(0), |from| rows.first_entry_since(from, 0, size))?;
    Ok(start..to.map_or(Ok(size), |to| rows.first_entry_since(to, start, size))?)
}

fn events(
    rows: &mut Reader<'_>,
    query: &Query,
    within: Range<u64>,
    limit: usize,
) -> Result<Page<EventView>, Unavailable> {
    let found = rows.find(query, within, limit)?;
    let (mut describer, mut items) = (Describer::default(), Vec::new());
    for seq in found.entries {
        let line = rows.line(seq)?.unwrap_or_default();
        let fields = Fields::of(&line);
        items.extend(event_view(seq, &line, &fields, &*describer.facets(rows, seq, &fields)?));
    }
    Ok(Page { items, next: found.next.map(|next| next.to_string()) })
}

fn first_after(seq: Option<u64>) -> u64 {
    seq.map_or(0, |seq| seq.saturating_add(1))
}

fn counts((from, Tally { entries, outcomes, refusals }): (Time, Tally)) -> Counts {
    Counts { from, entries, outcomes, refusals }
}

pub(super) fn total(tallies: &[(Time, Tally)]) -> Counts {
    let mut sum = Tally::default();
    tallies.iter().for_each(|(_, tally)| sum.add(tally));
    counts((tallies.first().map(|(from, _)| *from).unwrap_or_default(), sum))
}

/// A step is at most sixty stored rows.
fn is_step(step: Span) -> bool {
    let length = Duration::from(step).as_millis();
    let units = [(60_000, 60), (3_600_000, 24), (86_400_000, 31)];
    units.iter().any(|(unit, most)| length % unit == 0 && (1..=*most).contains(&(length / unit)))
}

impl Caller {
    pub async fn search_ledger(&self, search: Search) -> Result<Page<EventView>> {
        self.require_to_read("ledger.search", READERS).await?;
        let (cursor, limit) = paging(search.cursor.as_deref(), search.limit)?;
        let subjects = search.subject.map(|subject| self.tenant.subject_keys(&subject));
        let query = (Query::default().about(&subjects.unwrap_or_default()))
            .with(Facet::Case, search.case.map(|case| self.tenant.case_key(&case)))
            .with(Facet::Owner, search.task)
            .with(Facet::Owner, search.session)
            .with(Facet::Agent, search.agent)
            .with(Facet::Person, search.person)
            .with(Facet::Tool, search.tool)
            .with(Facet::Status, search.status)
            .with(Facet::Kind, search.kind);
        self.tenant.settle_down().await;
        let read = self.tenant.read(move |records| {
            let period = positions(records.rows, search.from, search.to)?;
            let start = period.start.max(first_after(search.after));
            let end = period.end.min(cursor.unwrap_or(u64::MAX));
            events(records.rows, &query, start..end, limit as usize)
        });
        read.await
    }

    pub async fn activity(&self, filter: ActivityFilter) -> Result<Activity> {
        let snapshot = self.require_to_read("activity.read", Role::ALL).await?;
        let shown = if self.has_any(&snapshot.policy, READERS) { LATEST_EVENTS } else { 0 };
        let (step, steps) = (filter.step.unwrap_or(Span::hours(1)), filter.steps.unwrap_or(24));
        if !is_step(step) || !(1..=MOST_STEPS).contains(&steps) {
            return Err(Error::invalid(format!(
                "a step is 1m to 60m, 1h to 24h, or 1d to 31d, and there are 1 to {MOST_STEPS} of them"
            )));
        }
        self.tenant.settle_down().await;
        let read = self.tenant.read(move |records| {
            let tallies = records.rows.tallies(crate::now(), step, steps)?;
            let latest = first_after(filter.after)..u64::MAX;
            Ok(Activity {
                step,
                total: total(&tallies),
                counts: tallies.into_iter().map(counts).collect(),
                events: events(records.rows, &Query::default(), latest, shown)?.items,
            })
        });
        read.await
    }
}
