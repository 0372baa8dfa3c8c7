//! Retention: content leaves the vault when its class's time is up, unless it is still needed.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use ambit_core::{
    Name, Span, Status, TaskId,
    admit::Rows,
    event::{Attached, Event},
    output::State,
    policy::Policy,
    retention::{LegalHold, RetentionConfig},
};
use ambit_store::{Describer, Facet, Facets, Fields, Query, Reader, Unavailable};

use super::{is_work, legal_holds, trace::Trace};
use crate::{
    Result,
    tenant::{Snapshot, Tenant},
};

/// Each step holds the sequencer for as long as it takes to erase this many entries' items.
const ENTRIES_A_STEP: u64 = 1024;
const MOST_STEPS_A_TURN: usize = 256;
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
const ALL: u64 = u32::MAX as u64;

/// How far this node has got. Losing it costs only looking again.
#[derive(Default)]
pub(crate) struct Expiry {
    /// What the rest was judged by.
    policy_version: u64,
    holds: Vec<(u64, LegalHold)>,
    /// By period, in milliseconds: the first entry that has not been looked at.
    reached: HashMap<u128, u64>,
    /// Entries whose time is up, and which were still needed.
    needed: BTreeSet<u64>,
    rests_until: Option<Instant>,
}

/// The ids of the calls, outputs and plans that are still open, and of what those rest on.
fn in_use(rows: &mut Reader<'_>) -> Result<HashSet<String>, Unavailable> {
    let mut open: Vec<_> = rows.reviews_needed(0, ALL)?.iter().map(|it| it.item.seq()).collect();
    for status in Status::ALL.iter().filter(|status| status.is_open()) {
        open.extend(rows.open_calls(*status, 0, ALL)?.iter().map(|call| call.seq));
    }
    for state in State::ALL.iter().filter(|state| state.is_open()) {
        open.extend(rows.outputs(Some(*state), 1 << 62, ALL)?.iter().map(|output| output.id().0));
    }
    for id in rows.open_plans()? {
        let of_kind = |kind: &str| Query::mentioning(id).with(Facet::Kind, Some(kind));
        open.extend(rows.find_all(&of_kind("plan.recorded"), 0..u64::MAX, 1)?);
        // A roll-back is worked out from the lookups of the call that it takes back.
        for call in rows.find_all(&of_kind("call.asked"), 0..u64::MAX, usize::MAX)? {
            open.extend(rows.thread_positions(call)?);
        }
    }
    let mut in_use = HashSet::new();
    for seq in open {
        let line = rows.line(seq)?.unwrap_or_default();
        in_use.extend(Fields::of(&line).mentions().map(|named| named.id.to_owned()));
    }
    Ok(in_use)
}

/// What erasing the subjects of these would take. A lookup or a citation does not name its subject.
fn on_hold(rows: &mut Reader<'_>, holds: &[(u64, LegalHold)]) -> Result<HashSet<u64>, Unavailable> {
    let mut entries = HashSet::new();
    for (_, hold) in holds.iter().filter(|(_, hold)| !hold.subjects.is_empty()) {
        entries.extend(Trace::of(rows, &hold.subjects, u64::MAX)?.with_content);
    }
    Ok(entries)
}

/// One look at the vault, under one policy.
struct Pass {
    snapshot: Arc<Snapshot>,
    retention: RetentionConfig,
    holds: Vec<(u64, LegalHold)>,
    on_hold: HashSet<u64>,
    in_use: HashSet<String>,
}

impl Pass {
    /// Of these entries, which are all at least this old: those to erase, and those still needed.
    fn sort(
        &self,
        rows: &mut Reader<'_>,
        entries: Vec<u64>,
        age: Span,
    ) -> Result<[Vec<u64>; 2], Unavailable> {
        let (mut sorted, mut describer) = ([Vec::new(), Vec::new()], Describer::default());
        for seq in entries {
            let line = rows.line(seq)?.unwrap_or_default();
            let facets = describer.facets(rows, seq, &Fields::of(&line))?;
            let task = facets.owner::<TaskId>().map(|id| rows.task(id)).transpose()?.flatten();
            let task_type = task.as_ref().map(|task| &task.labels.task_type);
            let is_due = is_work(&facets)
                && self
                    .period(&self.snapshot.policy, &facets, task_type)
                    .is_some_and(|it| it <= age)
                && legal_holds::covering(&self.holds, &facets).is_none()
                && !self.on_hold.contains(&seq);
            let is_needed = task.is_some_and(|it| it.state.is_owed() || !it.holds.is_empty())
                || (facets.owners().filter(|owner| owner.word != "session"))
                    .any(|owner| self.in_use.contains(owner.id));
            sorted[usize::from(is_needed)].extend(is_due.then_some(seq));
        }
        Ok(sorted)
    }

    /// By its tools, or else its task's type, or else all that its agent may touch.
    fn period(&self, policy: &Policy, facets: &Facets, task_type: Option<&Name>) -> Option<Span> {
        let tools: Vec<&Name> =
            facets.all(Facet::Tool).filter(|tool| policy.tool(tool).is_some()).collect();
        match (tools.first(), task_type) {
            (Some(_), _) => {
                self.retention.period(tools.iter().flat_map(|tool| policy.classes_of_tool(tool)))
            }
            (None, Some(name)) => self.retention.period(policy.classes_of_task_type(name)),
            (None, None) => {
                let agent = facets.all(Facet::Agent).find_map(|name| policy.agent(name));
                self.retention.period(agent.iter().flat_map(|it| it.contract.data.iter().flatten()))
            }
        }
    }
}

impl Tenant {
    pub(crate) async fn expire_content(&self) -> Result<()> {
        let snapshot = self.snapshot()?;
        let retention = snapshot.policy.config.retention.clone().unwrap_or_default();
        let (periods, mut kept) = (retention.periods(), self.expiry.lock().await);
        let (Some(shortest), Some(longest)) = (periods.first(), periods.last()) else {
            return Ok(());
        };
        let is_resting = kept.rests_until.is_some_and(|until| Instant::now() < until);
        if is_resting && kept.policy_version == snapshot.version {
            return Ok(());
        }
        // After an error it starts afresh.
        let (mut expiry, now) = (std::mem::take(&mut *kept), crate::now());
        let read = self.read(|records| {
            let holds = records.rows.legal_holds()?;
            Ok((on_hold(records.rows, &holds)?, holds, in_use(records.rows)?))
        });
        let (on_hold, holds, in_use) = read.await?;
        if (expiry.policy_version, &expiry.holds) != (snapshot.version, &holds) {
            let (policy_version, holds) = (snapshot.version, holds.clone());
            expiry = Expiry { policy_version, holds, ..Expiry::default() };
        }
        let pass = Arc::new(Pass { snapshot, retention, holds, on_hold, in_use });
        let (mut erased, mut steps) = (0, 0);
        let needed = Vec::from_iter(std::mem::take(&mut expiry.needed));
        for entries in needed.chunks(ENTRIES_A_STEP as usize) {
            erased += self.expire_among(&pass, entries.to_vec(), *longest, &mut expiry).await?;
        }
        for period in &periods {
            let (key, period) = (Duration::from(*period).as_millis(), *period);
            let mut from = expiry.reached.get(&key).copied().unwrap_or(0);
            let end = self.read(move |records| {
                let size = records.rows.size()?;
                records.rows.first_entry_since(now - period, from, size)
            });
            let end = end.await?;
            while from < end && steps < MOST_STEPS_A_TURN {
                let to = end.min(from + ENTRIES_A_STEP);
                let mut entries =
                    self.read(move |it| it.rows.entries_with_content(from..to)).await?;
                entries.dedup();
                erased += self.expire_among(&pass, entries, period, &mut expiry).await?;
                (from, steps) = (to, steps + 1);
            }
            expiry.reached.insert(key, from);
        }
        let pause = (Duration::from(*shortest) / 10).min(LONGEST_PAUSE);
        expiry.rests_until = (steps < MOST_STEPS_A_TURN).then(|| Instant::now() + pause);
        *kept = expiry;
        if erased > 0 {
            self.scrub().await;
        }
        Ok(())
    }

    /// Gives how many items it erased.
    async fn expire_among(
        &self,
        pass: &Arc<Pass>,
        entries: Vec<u64>,
        age: Span,
        expiry: &mut Expiry,
    ) -> Result<u64> {
        let (reading, pass) = (Arc::clone(pass), Arc::clone(pass));
        let [due, needed] = self.read(move |it| reading.sort(it.rows, entries, age)).await?;
        expiry.needed.extend(needed);
        let (Some(&first), Some(&last)) = (due.first(), due.last()) else { return Ok(0) };
        let erased = self.lane.commit(move |batch| {
            let policy = pass.snapshot.version;
            if batch.policy_version() != policy || batch.reader().legal_holds()? != pass.holds {
                return Err(ambit_core::admit::Refusal::PolicyChanged.into());
            }
            let items = batch.erase(&due)?;
            if items > 0 {
                let expired = Event::ContentExpired { items, first, last, policy };
                batch.append(&expired, Attached::default())?;
            }
            Ok(items)
        });
        erased.await
    }
}
