//! Starting to serve a tenant, which applies its file only the first time.

use std::{path::PathBuf, sync::Arc};

use ambit_core::{
    Actor, Name, Via,
    admit::{self, Draft, Principal},
    compare::Direction,
    config::{Problem, Source},
};

use super::load;
use crate::{Code, Error, Result, Runtime, tenant::Hosting, upkeep};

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
            tenant.check_upstreams(&policy)?;
            let (sealed, loaded) = (tenant.seal_json(&source)?, Arc::clone(&policy));
            let first = Draft {
                source: sealed,
                preview: None,
                direction: Direction::Loosens,
                from_file: true,
                rolls_back_to: None,
            };
            match tenant.lane.commit(move |rows| admit::change(rows, &host, &loaded, first)).await {
                // Another node was first.
                Err(error) if error.code == Code::Outdated => {}
                other => drop(other?),
            }
        }
        let stored =
            tenant.read(|records| records.policy()).await?.ok_or_else(Error::unavailable)?;
        let file_differs = !stored.source.is_same_as(&source.keeping_registered(&stored.source)?);
        if stored.source.is_same_as(&source) {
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
