//! Every version and proposal, read back from the ledger.

use ambit_core::{
    Actor, ChangeId, Name, Role, Time,
    admit::{PROPOSAL_LASTS, Refusal},
    config::Source,
    event::{Entry, Event, Topic},
};
use ambit_store::{Part, Unavailable};

use crate::{
    Caller, Error, Result,
    api::{ChangeState, ChangeView, Page, Paging, PolicyView, UpstreamView},
    ledger::paging,
    tenant::{Records, Snapshot, Tenant},
};

const READERS: &[Role] = &[Role::Owner, Role::Operator, Role::Auditor];

/// A version of the policy, as the ledger and vault hold it.
pub(crate) struct StoredPolicy {
    pub version: u64,
    pub by: Actor,
    pub at: Time,
    pub from_file: bool,
    pub source: Source,
}

impl Records<'_, '_> {
    /// The active version.
    pub fn policy(&mut self) -> Result<Option<StoredPolicy>, Unavailable> {
        let Some(head) = self.rows.head()?.filter(|head| head.policy_version > 0) else {
            return Ok(None);
        };
        let stored = self
            .rows
            .entry(head.policy_seq)?
            .map(|entry| stored(self, entry))
            .transpose()?
            .flatten();
        stored.map(Some).ok_or_else(|| {
            Unavailable(format!("entry {}, the active policy, is damaged", head.policy_seq))
        })
    }
}

fn stored(
    records: &mut Records<'_, '_>,
    entry: Entry,
) -> Result<Option<StoredPolicy>, Unavailable> {
    let Event::PolicyChanged { version, change, .. } = entry.event else { return Ok(None) };
    let source = records.json(change.change.0, change.content)?;
    Ok(Some(StoredPolicy {
        version,
        by: change.by,
        at: entry.at,
        from_file: change.from_file,
        source,
    }))
}

fn latest(
    records: &mut Records<'_, '_>,
    fits: impl Fn(u64, Time) -> bool,
) -> Result<Option<StoredPolicy>, Unavailable> {
    let is_it = |entry: &Entry| matches!(entry.event, Event::PolicyChanged { version, .. } if fits(version, entry.at));
    let found =
        records.rows.milestones(Topic::Change, u64::MAX, u32::MAX.into())?.into_iter().find(is_it);
    Ok(found.map(|entry| stored(records, entry)).transpose()?.flatten())
}

pub(crate) fn version(
    records: &mut Records<'_, '_>,
    wanted: u64,
) -> Result<Option<StoredPolicy>, Unavailable> {
    latest(records, |version, _| version == wanted)
}

/// The version that was active then.
pub(crate) fn version_at(
    records: &mut Records<'_, '_>,
    moment: Time,
) -> Result<Option<StoredPolicy>, Unavailable> {
    latest(records, |_, at| at <= moment)
}

/// None unless the entry at `seq` starts a change.
fn view(records: &mut Records<'_, '_>, seq: u64) -> Result<Option<ChangeView>, Unavailable> {
    let (thread, active) =
        (records.rows.thread(seq)?, records.rows.head()?.map_or(0, |head| head.policy_version));
    let (Some(first), Some(last)) = (thread.first(), thread.last()) else { return Ok(None) };
    let (Event::ChangeProposed(change) | Event::PolicyChanged { change, .. }) = &first.event else {
        return Ok(None);
    };
    if change.change.0 != seq {
        return Ok(None);
    }
    let deadline = first.at + PROPOSAL_LASTS;
    let (state, version, reviewer, reason) = match &last.event {
        Event::PolicyChanged { version, reviewer, .. } => {
            let state =
                if *version == active { ChangeState::Active } else { ChangeState::Superseded };
            (state, Some(*version), reviewer.clone(), None)
        }
        Event::ChangeRejected { by, note, .. } => {
            (ChangeState::Rejected, None, Some(by.clone()), records.note(last.seq, Some(*note))?)
        }
        _ if change.base != active => (ChangeState::Outdated, None, None, None),
        _ if crate::now() >= deadline => (ChangeState::Expired, None, None, None),
        _ => (ChangeState::Proposed, None, None, None),
    };
    Ok(Some(ChangeView {
        change_id: change.change,
        state,
        version,
        base_version: change.base,
        direction: change.direction,
        author: change.by.clone(),
        decided_at: (version.is_some() || reviewer.is_some()).then_some(last.at),
        reviewer,
        made_at: first.at,
        deadline: (state == ChangeState::Proposed).then_some(deadline),
        from_file: change.from_file,
        rolls_back_to: change.rolls_back_to,
        reason,
        digest: change.content,
        preview: None,
        source: None,
    }))
}

impl Tenant {
    pub(super) async fn change_view(&self, id: ChangeId, with_source: bool) -> Result<ChangeView> {
        let read = self.read(move |records| {
            let (Some(mut view), Some(first)) = (view(records, id.0)?, records.rows.entry(id.0)?)
            else {
                return Ok(None);
            };
            if let Event::ChangeProposed(change) | Event::PolicyChanged { change, .. } = first.event
            {
                let preview = change
                    .preview
                    .map(|digest| records.open(id.0, Part::Note, digest))
                    .transpose()?
                    .flatten();
                view.preview = preview.and_then(|bytes| serde_json::from_slice(&bytes).ok());
                view.source =
                    with_source.then(|| records.json(id.0, change.content)).transpose()?;
            }
            Ok(Some(view))
        });
        Ok(read.await?.ok_or(Refusal::NoSuch("change"))?)
    }
}

impl Caller {
    pub async fn changes(&self, page: Paging) -> Result<Page<ChangeView>> {
        self.require_to_read("change.list", READERS).await?;
        let (cursor, limit) = paging(page.cursor.as_deref(), page.limit)?;
        let read = self.tenant.read(move |records| {
            let entries =
                records.rows.milestones(Topic::Change, cursor.unwrap_or(u64::MAX), limit)?;
            let next = entries
                .last()
                .filter(|_| entries.len() as u64 == limit)
                .map(|last| last.seq.to_string());
            let items = entries.iter().filter_map(|entry| view(records, entry.seq).transpose());
            Ok(Page { items: items.collect::<Result<_, _>>()?, next })
        });
        read.await
    }

    pub async fn change_view(&self, id: ChangeId) -> Result<ChangeView> {
        self.require_to_read("change.read", READERS).await?;
        self.tenant.change_view(id, self.require_owner().is_ok()).await
    }

    pub async fn active_policy(&self) -> Result<PolicyView> {
        let snapshot = match self.require_owner() {
            Ok(snapshot) => snapshot,
            Err(_) => self.require_to_read("policy.read", READERS).await?,
        };
        let stored =
            self.tenant.read(|records| records.policy()).await?.ok_or_else(Error::unavailable)?;
        let upstreams =
            snapshot.policy.config.upstreams.keys().map(|name| upstream_view(&snapshot, name));
        Ok(PolicyView {
            version: stored.version,
            by: stored.by,
            at: stored.at,
            from_file: stored.from_file,
            source: self.require_owner().ok().map(|_| stored.source),
            upstreams: upstreams.collect(),
        })
    }
}

fn upstream_view(snapshot: &Snapshot, name: &Name) -> UpstreamView {
    let fault = match snapshot.upstreams.get(name) {
        Some(Ok(upstream)) => upstream.fault().map(|fault| fault.to_string()),
        Some(Err(why)) => Some(why.clone()),
        None => None,
    };
    let tools = snapshot.policy.tools().iter();
    let changed = tools.filter(|tool| tool.upstream == *name && !snapshot.is_as_pinned(tool));
    UpstreamView {
        name: name.clone(),
        fault,
        changed_tools: changed.map(|tool| tool.name.clone()).collect(),
    }
}
