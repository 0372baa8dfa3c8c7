//! The one sender. Each destination reads the ledger or the outbox from a durable cursor of its own,
//! on a task of its own, so that none can hold up a call or another destination.

mod courier;
mod notices;
mod status;
mod stream;

use std::{collections::HashMap, sync::Arc, time::Duration};

use ambit_core::{
    Key, Name, Time,
    admit::{self, Rows, Told},
    config::DestinationConfig,
    destination::Progress,
    policy::Policy,
};
use ambit_store::{TenantId, Unavailable};
use ambit_upstream::{Message, Outlet};
use parking_lot::Mutex;
use tokio::task::JoinHandle;

use self::courier::Courier;
use crate::{
    Code, Error, Result, Runtime,
    tenant::{Records, Tenant},
    upkeep::{every, served},
};

const LOOK_EVERY: Duration = Duration::from_millis(250);
const TIDY_EVERY: Duration = Duration::from_secs(10);

/// The next thing for a destination.
struct Parcel {
    /// Where its cursor is to stand afterwards.
    cursor: u64,
    /// None if nothing up to there is for it.
    message: Option<Message>,
    told: ReadAnswer,
}

/// Gives what a destination's answer adds to a follow-up.
type ReadAnswer = Box<dyn FnOnce(&[u8]) -> Option<Told> + Send + Sync>;

impl Parcel {
    fn new(cursor: u64, message: Option<Message>) -> Self {
        Self { cursor, message, told: Box::new(|_| None) }
    }
}

/// What there is to send, and how far each destination has got, at one instant.
struct Backlog {
    origin: String,
    entries: u64,
    notices: u64,
    progress: HashMap<Name, Progress>,
}

impl Backlog {
    fn read(records: &mut Records<'_, '_>) -> Result<Self, Unavailable> {
        let head = records.rows.head()?;
        let (origin, entries) = head.map(|it| (it.origin, it.tree.size())).unwrap_or_default();
        let progress = records.rows.progress()?.into_iter().map(|it| (it.destination.clone(), it));
        Ok(Self { origin, entries, progress: progress.collect(), notices: records.rows.posted()? })
    }

    /// A restore begins a new ledger, which a stream is sent from its start.
    fn course(&self, config: &DestinationConfig) -> Key {
        let (way, address) = config.address().unzip();
        let origin = config.send.is_stream().then_some(&self.origin);
        let course = serde_json::json!([config.send, way, address, origin]);
        ambit_core::Digest::of(&[course.to_string().as_bytes()]).into()
    }

    /// None if it has yet to begin.
    fn progress(&self, name: &Name, config: &DestinationConfig) -> Option<&Progress> {
        self.progress.get(name).filter(|it| it.course == self.course(config))
    }

    fn cursor(&self, name: &Name, config: &DestinationConfig) -> u64 {
        self.progress(name, config).map_or(0, |it| it.cursor)
    }

    fn behind(&self, name: &Name, config: &DestinationConfig) -> u64 {
        let end = if config.send.is_stream() { self.entries } else { self.notices };
        end.saturating_sub(self.cursor(name, config))
    }

    fn is_due(&self, name: &Name, config: &DestinationConfig, now: Time) -> bool {
        let is_time = |it: &Progress| match (&it.trouble, it.sent_at) {
            (Some(trouble), _) => trouble.retry_at.is_some_and(|at| at <= now),
            (None, Some(at)) if config.send.is_stream() => at + config.every() <= now,
            (None, _) => true,
        };
        self.behind(name, config) > 0 && self.progress(name, config).is_none_or(is_time)
    }
}

type Couriers = Mutex<HashMap<(TenantId, Name), JoinHandle<()>>>;

pub(crate) fn start(runtime: &Arc<Runtime>) {
    let couriers = Arc::new(Couriers::default());
    every(LOOK_EVERY, runtime, move |runtime, _| {
        let couriers = Arc::clone(&couriers);
        async move {
            couriers.lock().retain(|_, courier| !courier.is_finished());
            for tenant in hosted(&runtime) {
                let _ = send_what_is_due(&runtime, &tenant, &couriers).await;
            }
        }
    });
    every(TIDY_EVERY, runtime, |runtime, _| async move {
        for tenant in hosted(&runtime) {
            let _ = tidy(&tenant).await;
            let _ = tenant.close_lapses().await;
        }
    });
}

/// While the ledger cannot be written no cursor can move, and the same thing would be sent forever.
fn hosted(runtime: &Runtime) -> Vec<Arc<Tenant>> {
    let mut tenants = served(runtime);
    tenants.retain(|tenant| tenant.hosting.get().is_some() && !tenant.lane.is_failing());
    tenants
}

async fn send_what_is_due(
    runtime: &Arc<Runtime>,
    tenant: &Arc<Tenant>,
    couriers: &Couriers,
) -> Result<()> {
    let policy = Arc::clone(&tenant.snapshot()?.policy);
    if policy.config.destinations.is_empty() || runtime.is_draining() {
        return Ok(());
    }
    let (backlog, now) = (tenant.read(Backlog::read).await?, crate::now());
    for (name, config) in &policy.config.destinations {
        if backlog.is_due(name, config, now) {
            couriers.lock().entry((tenant.id, name.clone())).or_insert_with(|| {
                let courier = Courier::new(runtime, tenant, &policy, name, config, &backlog);
                tokio::spawn(courier.run(backlog.progress.get(name).cloned()))
            });
        }
    }
    Ok(())
}

/// Drops the notices that no destination is owed. Those about open follow-ups stay, for a
/// destination that is added later.
async fn tidy(tenant: &Tenant) -> Result<()> {
    loop {
        let snapshot = tenant.snapshot()?;
        let version = snapshot.version;
        let found = tenant.read(move |records| {
            let (backlog, all) = (Backlog::read(records)?, &snapshot.policy.config.destinations);
            let readers = all.iter().filter(|(_, config)| !config.send.is_stream());
            let slowest = readers.map(|(name, config)| backlog.cursor(name, config)).min();
            let mut removed = backlog.progress;
            removed.retain(|name, it| it.trouble.is_some() && !all.contains_key(name));
            Ok((records.rows.spent_notices(slowest.unwrap_or(backlog.notices))?, removed))
        });
        let (spent, removed) = found.await?;
        if spent.is_empty() && removed.is_empty() {
            return Ok(());
        }
        let tidied = tenant.lane.commit(move |rows| {
            if rows.policy_version() != version {
                return Err(admit::Refusal::PolicyChanged.into());
            }
            spent.iter().for_each(|number| rows.put_notice(number, None));
            removed.keys().try_for_each(|name| admit::clear_trouble(rows, name))
        });
        tidied.await?;
    }
}

impl Tenant {
    /// Refuses a destination that this node could not send to, such as for a variable that is unset.
    pub(crate) fn check_destinations(&self, policy: &Policy) -> Result<()> {
        let Some(hosting) = self.hosting.get() else { return Ok(()) };
        policy.config.destinations.iter().try_for_each(|(name, config)| {
            let unusable =
                |why| Error::new(Code::InvalidPolicy, format!("destination `{name}`: {why}"));
            Outlet::new(config, &hosting.base_dir).map(drop).map_err(unusable)
        })
    }
}

/// Whether the change names a file, host or variable of the server that was not named before.
pub(crate) fn reaches_further(before: &Policy, after: &Policy) -> bool {
    after.config.destinations.iter().any(|(name, new)| {
        !before.config.destinations.get(name).is_some_and(|old| old.reaches_same(new))
    })
}
