//! Making stops, in one tenant or in all of them.

mod lift;
mod scope;
mod view;

use std::{sync::Arc, time::Duration};

use ambit_core::{
    Actor, CallId, Name, Role, Status, StopId, Time, Via,
    admit::{self, Order, Principal},
    stop::{ScopeType, Stop, StopKind},
};
use futures_util::future::join_all;
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use crate::{
    Caller, Error, Result, Runtime,
    api::{MakeStop, Stopped},
    caller::checked_reason,
    sequencer::Haste,
    tenant::Tenant,
};

/// How long a stop waits for the store before it answers `durable: false`.
const PATIENCE: Duration = Duration::from_secs(3);

/// A stop with who made it and why, before it is in a ledger.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Latched {
    pub stop: Stop,
    pub by: Actor,
    pub via: Via,
    /// The maker's tenant, if they have one.
    pub tenant: Option<Name>,
    pub at: Time,
    pub reason: String,
}

impl Latched {
    /// As the list of fleet stops holds it.
    pub fn sealed(&self, fleet_vault: &ambit_store::Vault) -> Result<Arc<[u8]>> {
        Ok(fleet_vault.seal(&[&serde_json::to_vec(self).map_err(Error::setup)?])?.bytes)
    }
}

/// Holds a stop in memory until its step has been committed, and so dropped.
struct Latch(Arc<RwLock<Vec<Latched>>>, StopId);

impl Drop for Latch {
    fn drop(&mut self) {
        self.0.write().retain(|latched| latched.stop.stop != self.1);
    }
}

impl Tenant {
    /// The stop holds on this node from now on. The future says whether the ledger took it at once.
    pub fn latch(&self, made: &Latched) -> Result<impl Future<Output = bool> + use<>> {
        let principal = Principal { actor: made.by.clone(), via: made.via, policy: 0 };
        let order = self.order(principal, made.tenant.as_ref(), &made.reason)?;
        let (stop, latch) = (made.stop.clone(), Latch(Arc::clone(&self.latched), made.stop.stop));
        self.latched.write().push(made.clone());
        let receipt = self.lane.persist(Haste::First, 0, move |rows| {
            let _held_until_committed = &latch;
            admit::stop(rows, stop.clone(), order.clone())
        });
        self.lane.watchers.wake_all();
        Ok(async {
            timeout(PATIENCE, receipt).await.is_ok_and(|receipt| receipt.confirmed().is_ok())
        })
    }

    /// The latch is looked at first, since it is let go only once the lane has the stop.
    fn has_stop(&self, id: StopId) -> bool {
        self.latched.read().iter().any(|latched| latched.stop.stop == id)
            || self.lane.stops.read().iter().any(|active| active.stop.stop == id)
    }

    fn order(&self, principal: Principal, from: Option<&Name>, reason: &str) -> Result<Order> {
        let from = from.filter(|from| **from != self.name).cloned();
        Ok(Order { principal, from, reason: self.vault.seal(&[reason.as_bytes()])? })
    }

    async fn effects_in_flight(&self, stop: Stop) -> Result<Vec<CallId>> {
        self.read(move |records| {
            let mut covered = Vec::new();
            for open in records.rows.open_effects()? {
                let call = records.rows.call(open)?.filter(|call| call.status == Status::Running);
                covered.extend(
                    call.filter(|call| stop.covers(&call.asked.work())).map(|call| call.id()),
                );
            }
            Ok(covered)
        })
        .await
    }
}

impl Runtime {
    /// Gives a tenant the fleet stops that it lacks: it is new, or a node died while making one.
    pub(crate) async fn inherit_fleet_stops(&self, tenant: &Tenant) -> Result<()> {
        for stored in self.fleet(|fleet| fleet.stops()).await? {
            let made = serde_json::from_slice(&self.fleet_vault.open(stored.sealed, None)?)
                .map_err(Error::setup)?;
            if !tenant.latch(&made)?.await {
                return Err(Error::unavailable());
            }
        }
        Ok(())
    }

    /// Latches the stop in every tenant, and says whether it is on disk for all, and for new ones.
    pub(crate) async fn stop_everywhere(self: &Arc<Self>, made: Latched) -> Result<bool> {
        let known = self.known_tenants();
        let latches = known.iter().map(|tenant| tenant.latch(&made)).collect::<Result<Vec<_>>>()?;
        let runtime = Arc::clone(self);
        let kept = tokio::spawn(async move {
            while runtime.keep_fleet_stop(&made, &known).await.is_err() && !runtime.is_draining() {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        });
        let (latched, kept) = tokio::join!(join_all(latches), timeout(PATIENCE, kept));
        Ok(kept.is_ok() && latched.into_iter().all(|durable| durable))
    }

    /// Stored first and the tenants listed after, so a tenant being added sees it or is seen.
    async fn keep_fleet_stop(&self, made: &Latched, reached: &[Arc<Tenant>]) -> Result<()> {
        let sealed = made.sealed(&self.fleet_vault)?;
        let id = made.stop.stop;
        self.fleet(move |fleet| fleet.add_stop(id, &sealed)).await?;
        // It was lifted while the store was failing, and would come back with the next start.
        if !reached.iter().all(|tenant| tenant.has_stop(id)) {
            return self.fleet(move |fleet| fleet.remove_stop(id)).await;
        }
        for tenant in self.all_tenants().await? {
            if reached.iter().all(|reached| reached.id != tenant.id) && !tenant.latch(made)?.await {
                return Err(Error::unavailable());
            }
        }
        Ok(())
    }
}

impl Caller {
    pub async fn stop(&self, request: MakeStop) -> Result<Stopped> {
        self.recorded("stop.make", None, async {
            let usual = if request.scope_type == ScopeType::Fleet {
                StopKind::Fleet
            } else {
                StopKind::Tenant
            };
            let stop_kind = request.kind.unwrap_or(usual);
            self.require(self.roles_for(stop_kind).await)?;
            self.make_stop(request, stop_kind).await
        })
        .await
    }

    /// For a caller who has been found entitled to.
    pub(crate) async fn make_stop(
        &self,
        request: MakeStop,
        stop_kind: StopKind,
    ) -> Result<Stopped> {
        let stop = Stop {
            stop: StopId(rand::random::<u64>() >> 16),
            scope_type: request.scope_type,
            scope_ref: request.scope_ref,
            stop_kind,
        };
        self.check_scope(&stop).await?;
        let made = Latched {
            stop: stop.clone(),
            by: self.actor().clone(),
            via: self.me().via,
            tenant: Some(self.tenant.name.clone()),
            at: crate::now(),
            reason: checked_reason(&request.reason)?.into(),
        };
        let durable = match stop_kind {
            StopKind::Fleet => self.runtime.stop_everywhere(made).await?,
            _ => self.tenant.latch(&made)?.await,
        };
        let stop_id = stop.stop;
        let still_running = timeout(PATIENCE, self.tenant.effects_in_flight(stop)).await;
        Ok(Stopped {
            stop_id,
            durable,
            still_running: still_running.ok().and_then(Result::ok).unwrap_or_default(),
        })
    }

    /// Where a tenant is the whole fleet, its operators are the fleet's.
    async fn roles_for(&self, kind: StopKind) -> &'static [Role] {
        if kind != StopKind::Fleet {
            return &[Role::Operator];
        }
        if self.runtime.store.is_shared() && !self.has_any(&self.policy(), &[Role::FleetOperator]) {
            let _ = timeout(PATIENCE, self.runtime.all_tenants()).await;
        }
        if self.runtime.known_tenants().len() > 1 {
            &[Role::FleetOperator]
        } else {
            &[Role::Operator, Role::FleetOperator]
        }
    }
}
