//! Timed work. Each piece is a step that changes nothing when repeated, so every node may try it
//! and it is still done once.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use ambit_core::{
    NodeId, Span, Status, Time,
    admit::{self, Step},
};
use ambit_store::{Batch, Reader, Unavailable};
use tokio::time::{MissedTickBehavior, interval};

use crate::{Result, Runtime, blocking, lease::Lease, tenant::Tenant};

/// The longest that a read's outcome waits for a commit, or a waiting caller for another node's news.
const NUDGE_EVERY: Duration = Duration::from_millis(50);
const SWEEP_EVERY: Duration = Duration::from_millis(500);
/// With more tenants than this, each is swept less often. Deadlines are enforced all the same.
const TENANTS_A_SWEEP: usize = 50;
const CHECKPOINT_EVERY: Duration = Duration::from_secs(10);
const LEARN_KEYS_EVERY: Duration = Duration::from_secs(1);

pub(crate) fn start(runtime: &Arc<Runtime>) {
    crate::sending::start(runtime);
    every(NUDGE_EVERY, runtime, |runtime, _| async move {
        let shared = runtime.store.is_shared();
        for tenant in runtime.known_tenants() {
            tenant.store_deliveries();
            tenant.lane.nudge(shared && !tenant.lane.watchers.is_empty());
        }
    });
    every(SWEEP_EVERY, runtime, |runtime, round| async move {
        for tenant in &in_turn(&runtime, round) {
            if tenant.lane.is_failing() {
                tenant.lane.nudge(true);
            } else {
                let _ = sweep(&runtime, tenant).await;
            }
        }
    });
    every(SWEEP_EVERY, runtime, |runtime, round| async move {
        for tenant in in_turn(&runtime, round) {
            let _ = tenant.extend_index().await;
        }
    });
    every(SWEEP_EVERY, runtime, |runtime, round| async move {
        for tenant in in_turn(&runtime, round) {
            let _ = tenant.expire_content().await;
        }
    });
    every(CHECKPOINT_EVERY, runtime, |runtime, _| async move {
        for tenant in served(&runtime) {
            let _ = checkpoint_if_grown(&tenant).await;
            if runtime.store.is_shared() {
                let _ = tenant.learn_tokens().await;
                // Another node may have erased one of these packets.
                tenant.seats.write().clear();
            }
        }
    });
    every(LEARN_KEYS_EVERY, runtime, |runtime, _| async move {
        let _ = blocking(move || runtime.learn_keys()).await;
    });
    if let Some(period) = runtime.lease.renewal_period() {
        for work in [Lease::renew, Lease::end_lapsed] {
            every(period, runtime, move |runtime, _| async move {
                let _ = blocking(move || Ok(work(&runtime.lease, &runtime.store)?)).await;
            });
        }
    }
}

pub(crate) fn served(runtime: &Runtime) -> Vec<Arc<Tenant>> {
    runtime.known_tenants().into_iter().filter(|tenant| tenant.is_served()).collect()
}

/// The tenants whose turn it is in this round.
fn in_turn(runtime: &Runtime, round: usize) -> Vec<Arc<Tenant>> {
    let tenants = served(runtime);
    let turn = round % tenants.len().div_ceil(TENANTS_A_SWEEP).max(1);
    tenants.into_iter().skip(turn * TENANTS_A_SWEEP).take(TENANTS_A_SWEEP).collect()
}

/// Runs `work` with the number of the round, until the runtime is dropped or has given up.
pub(crate) fn every<F: Future<Output = ()> + Send>(
    period: Duration,
    runtime: &Arc<Runtime>,
    work: impl Fn(Arc<Runtime>, usize) -> F + Send + 'static,
) {
    let runtime: Weak<Runtime> = Arc::downgrade(runtime);
    tokio::spawn(async move {
        let mut ticks = interval(period);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        for round in 0.. {
            ticks.tick().await;
            let Some(runtime) = runtime.upgrade().filter(|runtime| !runtime.is_giving_up()) else {
                return;
            };
            work(runtime, round).await;
        }
    });
}

async fn checkpoint_if_grown(tenant: &Tenant) -> Result<()> {
    let grown = tenant.read(|records| {
        Ok(records.rows.head()?.map_or(0, |head| head.tree.size())
            > records.rows.last_checkpoint_size()?)
    });
    if grown.await? {
        tenant.checkpoint().await?;
    }
    Ok(())
}

type Due = Box<dyn FnOnce(&mut Batch<'_>) -> Step<()> + Send>;

/// One step for each row whose time has come.
fn due(rows: &mut Reader<'_>, now: Time) -> Result<Vec<Due>, Unavailable> {
    fn each<K: Send + 'static>(keys: Vec<K>, step: fn(&mut Batch<'_>, K) -> Step<()>) -> Vec<Due> {
        keys.into_iter().map(|key| -> Due { Box::new(move |batch| step(batch, key)) }).collect()
    }
    let memos = Vec::from_iter(rows.has_memos_due(now)?.then_some(()));
    let steps = [
        each(rows.calls_due(now)?, |rows, seq| admit::expire(rows, seq)),
        each(rows.sessions_due(now)?, |rows, agent| admit::expire_session(rows, &agent)),
        each(rows.task_sessions_due(now)?, |rows, id| admit::current_session(rows, id).map(drop)),
        each(rows.outputs_due(now)?, |rows, id| admit::current_output(rows, id).map(drop)),
        each(rows.plans_due(now)?, |rows, id| admit::plan::expire(rows, id)),
        each(rows.watches_due(now)?, |rows, name| admit::expire_watch(rows, &name)),
        each(rows.follow_ups_due(now)?, |rows, id| admit::expire_follow_up(rows, id)),
        each(rows.windows_due(now)?, |rows, key| admit::expire_window(rows, key)),
        each(rows.repeats_due(now)?, |rows, key| admit::expire_repeat(rows, key)),
        each(rows.claims_due(now)?, |rows, key| admit::expire_claim(rows, key)),
        each(memos, |rows, ()| Ok(rows.drop_expired_memos()?)),
    ];
    Ok(steps.into_iter().flatten().collect())
}

/// Gives an ending to whatever is due one, and picks up a policy that another node has changed.
pub(crate) async fn sweep(runtime: &Arc<Runtime>, tenant: &Tenant) -> Result<()> {
    let now = crate::now();
    let read = tenant.read(move |records| {
        let rows = &mut *records.rows;
        Ok((
            (due(rows, now)?, rows.licenses_due(now)?),
            rows.open_calls(Status::Running, 0, u32::MAX.into())?,
            rows.head()?,
        ))
    });
    let ((due, lapsing), running, head) = read.await?;
    let running = running.into_iter().filter_map(|open| Some((open.seq, open.node?)));
    let orphans = orphans(runtime, running.collect()).await?;
    let policy =
        Arc::clone(&tenant.catch_up(head.map_or(0, |head| head.policy_version)).await?.policy);
    tenant.follow_directory().await?;
    if due.is_empty() && lapsing.is_empty() && orphans.is_empty() {
        return Ok(());
    }
    let may_be_alive = runtime.store.is_shared();
    let swept = tenant.lane.commit(move |batch| {
        due.into_iter().try_for_each(|step| step(batch))?;
        lapsing.iter().try_for_each(|agent| admit::warn_of_lapse(batch, &policy, agent))?;
        // A node that is only slow may have sent its call just before its lease ran out.
        let patience = |upstream: &str| {
            may_be_alive.then(|| {
                policy.config.upstreams.get(upstream).map_or(Span::minutes(5), |up| up.timeout)
            })
        };
        orphans
            .into_iter()
            .try_for_each(|(seq, node)| admit::interrupt(batch, seq, node, &patience))
    });
    swept.await
}

/// Leases are read after the calls, so a node that has just joined is never taken for dead.
async fn orphans(
    runtime: &Arc<Runtime>,
    mut running: Vec<(u64, NodeId)>,
) -> Result<Vec<(u64, NodeId)>> {
    let own = runtime.lease.node();
    running.retain(|(_, node)| Some(*node) != own);
    if !running.is_empty() {
        let runtime = Arc::clone(runtime);
        let live = blocking(move || Ok(runtime.lease.live_nodes(&runtime.store)?)).await?;
        running.retain(|(_, node)| !live.contains(node));
    }
    Ok(running)
}
