//! The one queue of what needs a person.

use ambit_core::{
    Actor, FollowUpId, Role,
    admit::{self, Refusal},
    follow_up::{FollowUp, LAPSES, is_lapse_over},
    near,
    rollout::family,
};

use crate::{
    Caller, Error, Result, Runtime,
    api::{Assign, Because, FollowUpFilter, FollowUpView, Page},
    ledger::paging,
    tenant::Tenant,
};

const READERS: &[Role] =
    &[Role::Operator, Role::Owner, Role::Approver, Role::Reviewer, Role::Auditor];
/// Those who deal with follow-ups, and so can give and be given them.
const WORKERS: &[Role] = &[Role::Operator, Role::Owner, Role::Approver, Role::Reviewer];
/// How many one page looks through, so that a narrow filter cannot make a request slow.
const LOOKED_AT_A_PAGE: u64 = 2000;

impl Runtime {
    pub(crate) fn follow_up_view(&self, follow_up: FollowUp) -> FollowUpView {
        FollowUpView {
            follow_up_id: follow_up.id,
            title: follow_up.matter.kind.title().into(),
            link: format!("{}{}", self.public_url(), follow_up.matter.path),
            matter: follow_up.matter,
            assignee: follow_up.assignee,
            opened_at: follow_up.opened_at,
            escalated_at: follow_up.escalated_at,
            closed_at: follow_up.closed_at,
            dismissed_by: follow_up.dismissed_by,
            references: follow_up.references,
        }
    }
}

impl Tenant {
    /// Closes the warnings about licenses that have been renewed.
    pub(crate) async fn close_lapses(&self) -> Result<()> {
        let (snapshot, now) = (self.snapshot()?, crate::now());
        let over = self.read(move |records| {
            let mut over = Vec::new();
            // Another node may have warned of a version that this one does not know yet.
            if records.rows.head()?.is_some_and(|head| head.policy_version == snapshot.version) {
                for warning in records.rows.follow_ups_under(&LAPSES.into())? {
                    let licenses = records.rows.licenses(&family(&warning.matter.about))?;
                    if is_lapse_over(&warning, &licenses, &snapshot.policy, now) {
                        over.push(warning.id);
                    }
                }
            }
            Ok(over)
        });
        for id in over.await? {
            self.lane.commit(move |rows| admit::expire_follow_up(rows, id)).await?;
        }
        Ok(())
    }
}

impl Caller {
    /// Open ones come by priority, and then oldest first.
    pub async fn follow_ups(&self, filter: FollowUpFilter) -> Result<Page<FollowUpView>> {
        let snapshot = self.require_to_read("follow_up.list", READERS).await?;
        let (cursor, limit) = paging(filter.cursor.as_deref(), filter.limit)?;
        let FollowUpFilter { closed, mine, kind, assignee, .. } = filter;
        let is_narrowed = mine || kind.is_some() || assignee.is_some();
        let most = if is_narrowed { LOOKED_AT_A_PAGE } else { limit };
        let found = self.tenant.read(move |records| match closed {
            true => records.rows.closed_follow_ups(cursor.unwrap_or(u64::MAX >> 1), most + 1),
            false => records.rows.open_follow_ups(cursor.unwrap_or(0), most + 1),
        });
        let me = self.actor().name().into();
        let is_wanted = |it: &FollowUp| {
            kind.is_none_or(|kind| it.matter.kind == kind)
                && (assignee.is_none() || it.assignee == assignee)
                && (!mine || it.is_for(&me, &snapshot.policy))
        };
        let mut items = Vec::new();
        for (looked_at, follow_up) in (0..).zip(found.await?) {
            if looked_at == most || items.len() as u64 == limit {
                let next = follow_up.rank().unwrap_or(follow_up.id.0);
                return Ok(Page { items, next: Some(next.to_string()) });
            }
            if is_wanted(&follow_up) {
                items.push(self.runtime.follow_up_view(follow_up));
            }
        }
        Ok(items.into())
    }

    pub async fn follow_up(&self, id: FollowUpId) -> Result<FollowUpView> {
        self.require_to_read("follow_up.read", READERS).await?;
        let found = self.tenant.read(move |records| records.rows.follow_up(id)).await?;
        Ok(self.runtime.follow_up_view(found.ok_or(Refusal::NoSuch("follow-up"))?))
    }

    /// Says who is to look at it. That lets them do nothing that they could not do before.
    pub async fn assign_follow_up(&self, id: FollowUpId, request: Assign) -> Result<FollowUpView> {
        self.recorded("follow_up.assign", None, async {
            let snapshot = self.require(WORKERS)?;
            if let Some(name) = &request.assignee {
                let mut workers: Vec<_> = snapshot.policy.config.people.keys().collect();
                workers.retain(|it| {
                    let roles = snapshot.policy.roles(&Actor::Person((*it).clone()));
                    roles.iter().any(|role| WORKERS.contains(role))
                });
                if !workers.contains(&name) {
                    let hint = near::hint(name, workers);
                    return Err(Error::invalid(format!(
                        "`{name}` is not a person who is an operator, owner, approver or reviewer{hint}"
                    )));
                }
            }
            let principal = self.principal(&snapshot);
            let assigned = (self.tenant.lane)
                .commit(move |rows| admit::assign_follow_up(rows, &principal, id, request.assignee));
            Ok(self.runtime.follow_up_view(assigned.await?))
        })
        .await
    }

    /// Closes one that nothing waits on, and changes nothing about its cause.
    pub async fn dismiss_follow_up(&self, id: FollowUpId, why: Because) -> Result<FollowUpView> {
        self.recorded("follow_up.dismiss", None, async {
            let (snapshot, _) = self.require_person(&[Role::Operator, Role::Owner])?;
            let (principal, reason) = (self.principal(&snapshot), self.seal_reason(&why.reason)?);
            let dismissed = (self.tenant.lane)
                .commit(move |rows| admit::dismiss_follow_up(rows, &principal, id, reason));
            Ok(self.runtime.follow_up_view(dismissed.await?))
        })
        .await
    }
}
