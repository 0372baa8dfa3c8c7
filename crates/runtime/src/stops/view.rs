//! Stops as they are shown: those in force, and those that were lifted.

use ambit_core::{
    Actor, Role, Time,
    event::{Entry, Event, Topic},
    stop::{Stop, StopKind},
};
use ambit_store::Unavailable;

use crate::{
    Caller, Result,
    api::{LiftView, Page, Paging, StopView},
    ledger::paging,
    tenant::{Records, Tenant},
};

fn view(
    stop: Stop,
    by: Option<Actor>,
    at: Time,
    reason: Option<String>,
    always_full: bool,
) -> StopView {
    let Stop { stop, scope_type, scope_ref, stop_kind: kind } = stop;
    let needs_full_record = always_full || kind == StopKind::Quarantine;
    StopView {
        stop_id: stop,
        scope_type,
        scope_ref,
        kind,
        by,
        at,
        reason,
        call_id: None,
        needs_full_record,
    }
}

/// The stop that the entry at `seq` made.
fn recorded(
    records: &mut Records<'_, '_>,
    seq: u64,
    always_full: bool,
) -> Result<Option<StopView>, Unavailable> {
    Ok(match records.rows.entry(seq)? {
        Some(Entry { at, event: Event::StopMade { stop, by, note, .. }, .. }) => {
            Some(view(stop, Some(by), at, records.note(seq, Some(note))?, always_full))
        }
        Some(Entry { at, event: Event::Quarantined { stop, call, rule }, .. }) => {
            let unruled = if call.is_some() {
                "too many garbled calls in a row"
            } else {
                "a never-event in an eval run"
            };
            let why = rule.map_or(unruled.into(), |rule| format!("it broke the rule {rule}"));
            Some(StopView { call_id: call, ..view(stop, None, at, Some(why), always_full) })
        }
        _ => None,
    })
}

impl Tenant {
    fn always_needs_full_record(&self) -> bool {
        self.snapshot().is_ok_and(|snapshot| {
            snapshot.policy.config.stops.is_some_and(|stops| stops.full_record)
        })
    }

    pub(super) async fn stops_in_force(&self) -> Result<Vec<StopView>> {
        let (latched, always_full) = (self.latched.read().clone(), self.always_needs_full_record());
        let read = self.read(move |records| {
            let active = records.rows.stops()?;
            active
                .iter()
                .filter_map(|active| recorded(records, active.seq, always_full).transpose())
                .collect()
        });
        let mut views: Vec<StopView> = read.await?;
        for made in latched {
            if views.iter().all(|view| view.stop_id != made.stop.stop) {
                views.push(view(made.stop, Some(made.by), made.at, Some(made.reason), always_full));
            }
        }
        Ok(views)
    }
}

impl Caller {
    pub async fn stops(&self) -> Result<Vec<StopView>> {
        self.require_to_read("stop.list", Role::ALL).await?;
        self.tenant.stops_in_force().await
    }

    /// Newest first.
    pub async fn lifts(&self, page: Paging) -> Result<Page<LiftView>> {
        self.require_to_read(
            "lift.list",
            &[Role::Operator, Role::FleetOperator, Role::Owner, Role::Auditor],
        )
        .await?;
        let (cursor, limit) = paging(page.cursor.as_deref(), page.limit)?;
        let read = self.tenant.read(move |records| {
            let entries =
                records.rows.milestones(Topic::Stop, cursor.unwrap_or(u64::MAX), limit)?;
            let next = entries
                .last()
                .filter(|_| entries.len() as u64 == limit)
                .map(|last| last.seq.to_string());
            let mut items = Vec::new();
            for Entry { seq, at, event } in entries {
                if let Event::StopLifted { made, by, note, .. } = event
                    && let Some(stop) = recorded(records, made, false)?
                {
                    let record = records
                        .note(seq, Some(note))?
                        .and_then(|text| serde_json::from_str(&text).ok());
                    items.push(LiftView { stop, by, at, record });
                }
            }
            Ok(Page { items, next })
        });
        read.await
    }
}
