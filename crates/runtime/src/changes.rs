//! Versions of the policy: a tenant's first, and each change after it.

use std::{path::PathBuf, sync::Arc};

use ambit_core::{
    Actor, Name, Role, Via,
    admit::{self, Principal},
    config::{Problem, Source},
    policy::Policy,
};

use crate::{
    Caller, Code, Error, Result, Runtime,
    api::{Changed, MakeChange, PolicyView, UpstreamView},
    blocking,
    tenant::{Hosting, Snapshot, Tenant},
    upkeep,
};

pub struct Served {
    pub tenant: Name,
    pub version: u64,
    /// The file is not the active version, and does nothing until it is applied.
    pub file_differs: bool,
    pub warnings: Vec<Problem>,
}

/// A new ledger's name. No two ledgers share one, so none can contradict another's checkpoints.
pub(crate) fn new_origin(tenant: &str) -> String {
    format!("ambit/{tenant}/{:016x}", rand::random::<u64>())
}

async fn load(source: &Source) -> Result<Arc<Policy>> {
    let source = source.clone();
    blocking(move || Ok(Arc::new(Policy::load(&source)?))).await
}

impl Runtime {
    pub async fn has_policy(&self, tenant: &str) -> Result<bool> {
        let Some(tenant) = self.known_tenant(tenant) else { return Ok(false) };
        Ok(tenant
            .read(|records| records.rows.head())
            .await?
            .is_some_and(|head| head.policy_version > 0))
    }

    /// Applies the source if it is the tenant's first, and serves the tenant's active version.
    pub async fn serve_tenant(
        self: &Arc<Self>,
        source: Source,
        base_dir: PathBuf,
    ) -> Result<Served> {
        let policy = load(&source).await?;
        let (name, origin) = (policy.tenant.clone(), new_origin(&policy.tenant));
        let id = self.fleet(move |fleet| fleet.tenant(&name, origin)).await?;
        let tenant = self.attach(id, policy.tenant.clone())?;
        if tenant
            .hosting
            .set(Hosting { base_dir, max_result_bytes: self.max_result_bytes })
            .is_err()
        {
            return Err(Error::invalid(format!("two files are for the tenant `{}`", tenant.name)));
        }
        self.inherit_fleet_stops(&tenant).await?;
        if !self.has_policy(&tenant.name).await? {
            let host = Principal { actor: Actor::Host, via: Via::Host, policy: 0 };
            match tenant.activate(host, Arc::clone(&policy), &source, true).await {
                // Another node was first.
                Err(error) if error.code == Code::Outdated => {}
                other => drop(other?),
            }
        }
        let stored =
            tenant.read(|records| records.policy()).await?.ok_or_else(Error::unavailable)?;
        let file_differs = !stored.source.is_same_as(&source);
        if !file_differs {
            tenant.adopt(stored.version, Arc::clone(&policy)).await;
        }
        let snapshot = tenant.catch_up(stored.version).await?;
        tenant.check_upstreams(&snapshot.policy)?;
        tenant.learn_tokens().await?;
        upkeep::sweep(self, &tenant).await?;
        tenant.lane.flush().await?;
        let warnings = policy.warnings.clone();
        Ok(Served {
            tenant: tenant.name.clone(),
            version: snapshot.version,
            file_differs,
            warnings,
        })
    }

    /// A tenant's active version and its source, for the host to compare with its file.
    pub async fn active_source(&self, tenant: &str) -> Result<Option<(u64, Source)>> {
        let Some(tenant) = self.known_tenant(tenant) else { return Ok(None) };
        let stored = tenant.read(|records| records.policy()).await?;
        Ok(stored.map(|stored| (stored.version, stored.source)))
    }

    /// Serves every stored tenant with no upstream started, so that tokens can be issued.
    pub async fn attach_stored_tenants(&self) -> Result<()> {
        for tenant in self.known_tenants() {
            if self.has_policy(&tenant.name).await? {
                tenant.catch_up(1).await?;
            }
        }
        Ok(())
    }
}

impl Tenant {
    fn check_upstreams(&self, policy: &Policy) -> Result<()> {
        let unusable =
            |error: ambit_upstream::SetupError| Error::new(Code::InvalidPolicy, error.to_string());
        self.specs(policy).try_for_each(|spec| spec.check().map_err(unusable))
    }

    async fn activate(
        &self,
        by: Principal,
        policy: Arc<Policy>,
        source: &Source,
        from_file: bool,
    ) -> Result<u64> {
        self.check_upstreams(&policy)?;
        let sealed = self.vault.seal(&[&serde_json::to_vec(source).map_err(Error::setup)?])?;
        let (bytes, loaded) = (sealed.bytes.len(), Arc::clone(&policy));
        let change = self
            .lane
            .attempt(bytes, move |rows| admit::change(rows, &by, &loaded, sealed, from_file));
        let version = change.await?.confirmed()?;
        self.adopt(version, policy).await;
        Ok(version)
    }
}

impl Caller {
    pub async fn active_policy(&self) -> Result<PolicyView> {
        let snapshot = match self.require_owner() {
            Ok(snapshot) => snapshot,
            Err(_) => {
                self.require_to_read("policy.read", &[Role::Owner, Role::Operator, Role::Auditor])
                    .await?
            }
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

    pub async fn change(&self, change: MakeChange) -> Result<Changed> {
        self.recorded("policy.change", None, async {
            let active = self.require_owner()?;
            if change.base_version != active.version {
                let why = format!(
                    "this was made against version {}, and {} is active",
                    change.base_version, active.version
                );
                return Err(Error::new(Code::Outdated, why));
            }
            let policy = load(&change.source).await?;
            self.check_reach_of_change(&active.policy, &policy).await?;
            let warnings = policy.warnings.clone();
            let stored = self.tenant.read(|records| records.policy()).await?;
            if stored.is_some_and(|stored| stored.source.is_same_as(&change.source)) {
                return Ok(Changed { version: active.version, changed: false, warnings });
            }
            let version = self
                .tenant
                .activate(self.principal(&active), policy, &change.source, change.from_file)
                .await?;
            Ok(Changed { version, changed: true, warnings })
        })
        .await
    }

    /// A policy with no owner can be changed from the host, or it could never be changed at all.
    fn require_owner(&self) -> Result<Arc<Snapshot>> {
        let snapshot = self.tenant.snapshot()?;
        let has_owner = snapshot
            .policy
            .config
            .people
            .values()
            .any(|person| person.roles.contains(&Role::Owner));
        if self.is_on_host() && !has_owner { Ok(snapshot) } else { self.require(&[Role::Owner]) }
    }

    /// One tenant's owner must not reach the others: by naming them, by running a program or
    /// reading a variable on the host, or by appointing a fleet operator.
    async fn check_reach_of_change(&self, before: &Policy, after: &Policy) -> Result<()> {
        if after.tenant != before.tenant {
            return Err(Error::invalid(format!(
                "this file is for the tenant `{}`, not `{}`",
                after.tenant, before.tenant
            )));
        }
        let new_upstream = after
            .config
            .upstreams
            .iter()
            .any(|(name, new)| before.config.upstreams.get(name) != Some(new));
        let appointed = after.caller_names().filter_map(|name| after.actor(name)).any(|actor| {
            after.roles(&actor).contains(&Role::FleetOperator)
                && !before.roles(&actor).contains(&Role::FleetOperator)
        });
        if (new_upstream || appointed)
            && !self.is_on_host()
            && self.runtime.all_tenants().await?.len() > 1
        {
            let why = "with several tenants, upstreams and fleet operators are changed only on the server's host";
            return Err(Error::forbidden(why));
        }
        Ok(())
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
