//! Changing the policy. A tightening applies at once; anything else waits for a second owner
//! wherever the tenant has one.

mod history;
mod preview;
mod register;
mod replay;
mod serving;

use std::sync::Arc;

use ambit_core::{
    ChangeId, Role,
    admit::{self, Draft},
    approval::{Proof, Terms},
    compare::Direction,
    config::Source,
    event::Sealed,
    policy::Policy,
};
pub(crate) use history::{version, version_at};
pub use preview::Previewing;
pub use serving::Served;
pub(crate) use serving::new_origin;

use crate::{
    Caller, Code, Error, Result,
    api::{Approve, Because, ChangeView, Changed, MakeChange, RollBack},
    blocking,
    tenant::{Snapshot, Tenant},
};

pub(crate) async fn load(source: &Source) -> Result<Arc<Policy>> {
    let source = source.clone();
    blocking(move || Ok(Arc::new(Policy::load(&source)?))).await
}

/// Any one owner, other than the author, can approve a change.
fn owners(policy: &Policy) -> Terms {
    let people =
        policy.config.people.iter().filter(|(_, person)| person.roles.contains(&Role::Owner));
    Terms {
        approvers: people.map(|(name, _)| name.clone()).collect(),
        approvals: 1,
        proof: policy.proof_for_changes(),
    }
}

fn needs_second_owner(active: &Policy, direction: Direction) -> bool {
    direction == Direction::Loosens && owners(active).approvers.len() > 1
}

fn needs_passkey(active: &Policy, direction: Direction) -> bool {
    let Terms { approvers, proof, .. } = owners(active);
    direction == Direction::Loosens && proof == Proof::Passkey && !approvers.is_empty()
}

/// Where a change came from.
#[derive(Clone, Copy)]
struct Origin {
    from_file: bool,
    rolls_back_to: Option<u64>,
}

impl Tenant {
    fn check_upstreams(&self, policy: &Policy) -> Result<()> {
        self.check_destinations(policy)?;
        self.check_providers(policy)?;
        let unusable =
            |error: ambit_upstream::SetupError| Error::new(Code::InvalidPolicy, error.to_string());
        self.specs(policy).try_for_each(|spec| spec.check().map_err(unusable))
    }

    pub(crate) fn seal_json(&self, value: &impl serde::Serialize) -> Result<Sealed> {
        Ok(self.vault.seal(&[&serde_json::to_vec(value).map_err(Error::setup)?])?)
    }
}

impl Caller {
    pub async fn change(&self, change: MakeChange) -> Result<Changed> {
        let origin = Origin { from_file: change.from_file, rolls_back_to: None };
        self.recorded(
            "policy.change",
            None,
            self.make_change(change.source, change.base_version, origin),
        )
        .await
    }

    /// Brings an earlier version back, as a new change like any other.
    pub async fn roll_back(&self, request: RollBack) -> Result<Changed> {
        self.recorded("policy.roll_back", None, async {
            self.require_owner()?;
            let version = request.to_version;
            let stored =
                self.tenant.read(move |records| history::version(records, version)).await?;
            let stored = stored.ok_or_else(|| {
                Error::new(Code::NotFound, format!("there is no version {version}"))
            })?;
            let origin = Origin { from_file: false, rolls_back_to: Some(version) };
            self.make_change(stored.source, request.base_version, origin).await
        })
        .await
    }

    async fn make_change(
        &self,
        source: Source,
        base_version: u64,
        origin: Origin,
    ) -> Result<Changed> {
        let active = self.require_owner()?;
        if base_version != active.version {
            let why = format!(
                "this was made against version {base_version}, and {} is active",
                active.version
            );
            return Err(Error::new(Code::Outdated, why));
        }
        let policy = self.load_change(&active, &source).await?;
        let warnings = policy.warnings.clone();
        let stored = self.tenant.read(|records| records.policy()).await?;
        if stored.is_some_and(|stored| stored.source.is_same_as(&source)) {
            return Ok(Changed { version: active.version, changed: false, change: None, warnings });
        }
        let preview = self.tenant.quick_preview(&active, &policy).await?;
        let (source, waits) =
            (self.tenant.seal_json(&source)?, preview.needs_second_owner || preview.needs_passkey);
        let (bytes, Origin { from_file, rolls_back_to }) = (source.bytes.len(), origin);
        let direction = preview.comparison.direction;
        let draft = Draft {
            source,
            preview: Some(self.tenant.seal_json(&preview)?),
            direction,
            from_file,
            rolls_back_to,
        };
        let (principal, loaded) = (self.principal(&active), Arc::clone(&policy));
        let made = self.tenant.lane.attempt(bytes, move |rows| {
            if waits {
                admit::propose(rows, &principal, draft)
            } else {
                admit::change(rows, &principal, &loaded, draft)
            }
        });
        let id = made.await?.confirmed()?;
        let version = active.version + u64::from(!waits);
        if !waits {
            self.tenant.adopt(version, policy).await;
        }
        Ok(Changed {
            version,
            changed: !waits,
            change: Some(self.tenant.change_view(id, false).await?),
            warnings,
        })
    }

    pub async fn approve_change(&self, id: ChangeId, approval: Approve) -> Result<ChangeView> {
        self.recorded("change.approve", None, async {
            let (active, person) = self.require_person(&[Role::Owner])?;
            let source =
                self.tenant.change_view(id, true).await?.source.ok_or_else(Error::unavailable)?;
            let policy = self.tenant.load(&source).await?;
            self.tenant.check_upstreams(&policy)?;
            let (principal, owners, loaded) =
                (self.principal(&active), owners(&active.policy), Arc::clone(&policy));
            let (consent, backing) =
                self.consent_to(&active.policy, person, id, approval.digest).await?;
            self.tenant
                .lane
                .commit(move |rows| {
                    admit::spend_assertion(rows, &principal, backing)?;
                    admit::approve_change(rows, &principal, id, &consent, &owners, &loaded)
                })
                .await?;
            self.tenant.adopt(active.version + 1, policy).await;
            self.tenant.change_view(id, false).await
        })
        .await
    }

    pub async fn reject_change(&self, id: ChangeId, because: Because) -> Result<ChangeView> {
        self.recorded("change.reject", None, async {
            let (active, _) = self.require_person(&[Role::Owner])?;
            let (principal, owners, reason) = (
                self.principal(&active),
                owners(&active.policy),
                self.seal_reason(&because.reason)?,
            );
            self.tenant
                .lane
                .commit(move |rows| admit::reject_change(rows, &principal, id, &owners, reason))
                .await?;
            self.tenant.change_view(id, false).await
        })
        .await
    }

    /// A policy with no owner can be changed from the host, or it could never be changed at all.
    fn require_owner(&self) -> Result<Arc<Snapshot>> {
        let snapshot = self.tenant.snapshot()?;
        let is_ownerless = owners(&snapshot.policy).approvers.is_empty();
        if self.is_on_host() && is_ownerless { Ok(snapshot) } else { self.require(&[Role::Owner]) }
    }

    /// Loads a source, and refuses one that this caller may not make active or this node cannot run.
    async fn load_change(&self, active: &Snapshot, source: &Source) -> Result<Arc<Policy>> {
        let policy = self.tenant.load(source).await?;
        self.check_reach_of_change(&active.policy, &policy).await?;
        self.tenant.check_upstreams(&policy)?;
        Ok(policy)
    }

    /// One tenant's owner must not reach the others: by naming them, by running a program or
    /// reading a variable on the host, or by appointing a fleet operator.
    async fn check_reach_of_change(&self, before: &Policy, after: &Policy) -> Result<()> {
        check_same_tenant(before, after)?;
        let new_upstream = after
            .config
            .upstreams
            .iter()
            .any(|(name, new)| before.config.upstreams.get(name) != Some(new));
        let new_provider = after.identity.oidc.is_some()
            && after.identity.oidc != before.identity.oidc
            || after
                .identity
                .issuers
                .iter()
                .any(|(name, new)| before.identity.issuers.get(name) != Some(new));
        let appointed = after.caller_names().filter_map(|name| after.actor(name)).any(|actor| {
            after.roles(&actor).contains(&Role::FleetOperator)
                && !before.roles(&actor).contains(&Role::FleetOperator)
        });
        if (new_upstream
            || crate::sending::reaches_further(before, after)
            || new_provider
            || appointed)
            && !self.is_on_host()
            && self.runtime.all_tenants().await?.len() > 1
        {
            let why = "with several tenants, destinations, issuers, upstreams and fleet operators are changed only on the server's host";
            return Err(Error::forbidden(why));
        }
        Ok(())
    }
}

fn check_same_tenant(before: &Policy, after: &Policy) -> Result<()> {
    if after.tenant != before.tenant {
        return Err(Error::invalid(format!(
            "this file is for the tenant `{}`, not `{}`",
            after.tenant, before.tenant
        )));
    }
    Ok(())
}
