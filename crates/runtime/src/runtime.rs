//! One node: its store, its lease, its tenants, and its start and end.

use std::{
    collections::BTreeMap,
    fs::File,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use ambit_core::Name;
use ambit_store::{Fleet, Keyring, Store, TenantId, Unavailable, Vault};
use futures_util::future::join_all;
use parking_lot::RwLock;
use tokio::sync::watch;

use crate::{
    Code, DataFolder, Error, Result, blocking, folder, lease::Lease, sequencer::Sequencer,
    tenant::Tenant, upkeep,
};

/// How long calls in flight get to finish when the node is told to end.
const DRAIN: Duration = Duration::from_secs(25);
const LAST_WRITES: Duration = Duration::from_secs(3);
const LEASE: Duration = Duration::from_secs(10);

pub struct Settings {
    pub data_dir: PathBuf,
    /// A PostgreSQL URL. Without one, the store is SQLite in the data folder.
    pub database: Option<String>,
    pub max_result_bytes: usize,
    /// Where people reach the server, with no `/` at the end.
    pub public_url: String,
}

pub struct Runtime {
    pub(crate) store: Arc<Store>,
    pub(crate) lease: Lease,
    pub(crate) fleet_vault: Vault,
    pub(crate) issuers: crate::people::Issuers,
    pub(crate) jwts: crate::people::Verified,
    pub(crate) max_result_bytes: usize,
    pub(crate) tracer: std::sync::OnceLock<crate::monitoring::Tracer>,
    public_url: String,
    folder: DataFolder,
    /// As they were at the start, which is what this node seals and signs with.
    keys: Keyring,
    sequencer: Arc<Sequencer>,
    /// Every tenant of the store that this node has seen, whether or not it serves it.
    tenants: RwLock<BTreeMap<Name, Arc<Tenant>>>,
    draining: watch::Sender<bool>,
    /// The time to finish is up.
    giving_up: AtomicBool,
    in_flight: AtomicUsize,
    _folder_lock: File,
}

impl Runtime {
    pub async fn open(settings: Settings) -> Result<Arc<Self>> {
        let runtime = Arc::new(blocking(|| Self::open_store(settings)).await?);
        runtime.all_tenants().await?;
        upkeep::start(&runtime);
        Ok(runtime)
    }

    fn open_store(settings: Settings) -> Result<Self> {
        let folder = DataFolder::at(settings.data_dir);
        let folder_lock = folder.hold(settings.database.is_some())?;
        let (store, keys) = folder.open_or_create(settings.database.as_deref())?;
        let store = Arc::new(store);
        let lease = Lease::new(store.is_shared().then(lease_length).transpose()?);
        lease.renew(&store).map_err(Error::setup)?;
        Ok(Self {
            sequencer: Sequencer::start(&store).map_err(Error::setup)?,
            fleet_vault: folder::fleet_vault(&keys)?,
            max_result_bytes: settings.max_result_bytes,
            public_url: settings.public_url,
            issuers: Default::default(),
            jwts: Default::default(),
            store,
            lease,
            folder,
            keys,
            tracer: Default::default(),
            tenants: RwLock::default(),
            draining: watch::Sender::new(false),
            giving_up: AtomicBool::new(false),
            in_flight: AtomicUsize::new(0),
            _folder_lock: folder_lock,
        })
    }

    /// Where people reach the server, with no `/` at the end.
    pub fn public_url(&self) -> &str {
        &self.public_url
    }

    pub fn served_policies(&self) -> Vec<Arc<ambit_core::policy::Policy>> {
        let tenants = self.known_tenants().into_iter();
        tenants.filter_map(|tenant| Some(Arc::clone(&tenant.snapshot().ok()?.policy))).collect()
    }

    pub fn is_ready(&self) -> bool {
        let writable = || !self.tenants.read().values().any(|tenant| tenant.lane.is_failing());
        !self.is_draining() && self.lease.is_in_touch() && writable()
    }

    /// Resolves once shutdown has begun.
    pub async fn draining(&self) {
        let _ = self.draining.subscribe().wait_for(|draining| *draining).await;
    }

    pub(crate) fn is_draining(&self) -> bool {
        *self.draining.borrow()
    }

    pub(crate) fn is_giving_up(&self) -> bool {
        self.giving_up.load(SeqCst)
    }

    /// Refuses new calls, lets those in flight finish, records every ending and ends the upstreams.
    pub async fn shutdown(self: &Arc<Self>) {
        self.draining.send_replace(true);
        let tenants = self.known_tenants();
        for patience in [DRAIN, LAST_WRITES] {
            tenants.iter().for_each(|tenant| tenant.lane.watchers.wake_all());
            let started = Instant::now();
            while self.in_flight.load(SeqCst) > 0 && started.elapsed() < patience {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            self.giving_up.store(true, SeqCst);
        }
        let served = tenants.iter().filter(|tenant| tenant.is_served());
        let _ =
            tokio::time::timeout(LAST_WRITES, join_all(served.map(|tenant| tenant.checkpoint())))
                .await;
        let runtime = Arc::clone(self);
        let _ = blocking(move || Ok(runtime.lease.give_up(&runtime.store)?)).await;
        join_all(tenants.iter().map(|tenant| tenant.end_upstreams())).await;
    }

    pub(crate) async fn fleet<T: Send + 'static>(
        &self,
        queries: impl FnOnce(&mut Fleet<'_>) -> Result<T, Unavailable> + Send + 'static,
    ) -> Result<T> {
        let store = Arc::clone(&self.store);
        blocking(move || Ok(store.fleet(queries)?)).await
    }

    /// Lets this node read what others write after a rotation, once its folder has the new keys.
    pub(crate) fn learn_keys(&self) -> Result<()> {
        let is_rotation = |keys: &Keyring| {
            keys.generations() > self.keys.generations()
                && keys.fingerprints().starts_with(&self.keys.fingerprints())
        };
        let Some(keys) = self.folder.keys()?.filter(is_rotation) else { return Ok(()) };
        self.fleet_vault.learn(&keys)?;
        let mut behind = self.known_tenants();
        behind.retain(|tenant| tenant.vault.verifier_keys().len() < keys.generations());
        Ok(behind.iter().try_for_each(|tenant| tenant.vault.learn(&keys))?)
    }

    pub(crate) fn known_tenants(&self) -> Vec<Arc<Tenant>> {
        self.tenants.read().values().cloned().collect()
    }

    pub(crate) fn known_tenant(&self, name: &str) -> Option<Arc<Tenant>> {
        self.tenants.read().get(name).cloned()
    }

    /// Including those that other nodes have added.
    pub(crate) async fn all_tenants(&self) -> Result<Vec<Arc<Tenant>>> {
        let stored = self.fleet(|fleet| fleet.tenants()).await?;
        stored.into_iter().map(|(id, name)| self.attach(id, name)).collect()
    }

    pub(crate) fn attach(&self, id: TenantId, name: Name) -> Result<Arc<Tenant>> {
        if let Some(known) = self.known_tenant(&name) {
            return Ok(known);
        }
        let vault = Vault::new(&self.keys, &name)?;
        let tenant = Tenant::new(id, name.clone(), vault, &self.store, &self.sequencer);
        Ok(Arc::clone(self.tenants.write().entry(name).or_insert(Arc::new(tenant))))
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.sequencer.end();
    }
}

fn lease_length() -> Result<Duration> {
    let Ok(stated) = std::env::var("AMBIT_LEASE") else { return Ok(LEASE) };
    let length = stated
        .parse::<ambit_core::Span>()
        .ok()
        .map(Duration::from)
        .filter(|length| length.as_secs() >= 1);
    length.ok_or_else(|| Error::setup("AMBIT_LEASE is a duration of at least 1s"))
}

/// Keeps shutdown waiting while a call may still need an ending.
pub(crate) struct InFlight(Arc<Runtime>);

impl InFlight {
    pub fn begin(runtime: &Arc<Runtime>) -> Result<Self> {
        runtime.in_flight.fetch_add(1, SeqCst);
        let counted = Self(Arc::clone(runtime));
        if runtime.is_draining() {
            return Err(Error::new(
                Code::Busy,
                "this node is shutting down, and did nothing; try again",
            ));
        }
        Ok(counted)
    }

    pub fn runtime(&self) -> &Runtime {
        &self.0
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        self.0.in_flight.fetch_sub(1, SeqCst);
    }
}
