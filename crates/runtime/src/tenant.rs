//! One tenant, as one node holds it: its lane, its keys, and its policy with the upstreams it names.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::Duration,
};

use ambit_core::{
    Digest, Name, Time, TokenId,
    admit::{self, Refusal, Token},
    policy::{Policy, Tool},
    stop::{Stop, Work},
};
use ambit_store::{POOLED_CONNECTIONS, Part, Reader, Store, TenantId, Unavailable, Vault};
use ambit_upstream::{ListKind, Spec, Upstream};
use arc_swap::ArcSwapOption;
use futures_util::future::join_all;
use parking_lot::RwLock;
use tokio::{
    sync::{Semaphore, broadcast},
    time::timeout,
};

use crate::{
    Code, Error, Result, blocking,
    calls::Deliveries,
    sequencer::{Lane, Sequencer},
    stops::Latched,
};

/// A busy tenant leaves connections free for the others.
const READS_AT_ONCE: usize = POOLED_CONNECTIONS - 2;
const READ_PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Tenant {
    pub id: TenantId,
    pub name: Name,
    pub vault: Arc<Vault>,
    pub lane: Arc<Lane>,
    pub deliveries: Deliveries,
    /// Stops that hold here before they are in the ledger.
    pub latched: Arc<RwLock<Vec<Latched>>>,
    /// Tokens that this node knows of, each with when its refusal was last recorded.
    pub tokens: RwLock<HashMap<TokenId, (Token, Time)>>,
    pub seats: crate::sessions::Seats,
    pub quality: crate::quality::Sums,
    pub breakers: crate::calls::Breakers,
    pub metrics: crate::monitoring::Metrics,
    pub list_changes: broadcast::Sender<ListKind>,
    /// Set once this node runs the tenant's upstreams.
    pub hosting: OnceLock<Hosting>,
    pub expiry: tokio::sync::Mutex<crate::retention::Expiry>,
    pub store: Arc<Store>,
    reads: Arc<Semaphore>,
    snapshot: ArcSwapOption<Snapshot>,
    loading: tokio::sync::Mutex<()>,
}

pub(crate) struct Hosting {
    /// What the policy's relative paths start from.
    pub base_dir: PathBuf,
    pub max_result_bytes: usize,
}

/// One version of the policy, ready to judge and send by.
pub(crate) struct Snapshot {
    pub version: u64,
    pub policy: Arc<Policy>,
    /// One that cannot be set up on this node has the reason instead.
    pub upstreams: HashMap<Name, Result<Arc<Upstream>, String>>,
    pub providers: crate::providers::Providers,
}

impl Snapshot {
    pub fn upstream(&self, name: &str) -> Option<&Arc<Upstream>> {
        self.upstreams.get(name)?.as_ref().ok()
    }

    /// Until an upstream has listed its tools, this is left to the check just before sending.
    pub fn is_as_pinned(&self, tool: &Tool) -> bool {
        let catalog = self.upstream(&tool.upstream).and_then(|upstream| upstream.last_catalog());
        catalog.is_none_or(|catalog| {
            catalog
                .tool(tool.definition.name())
                .is_some_and(|live| live.digest() == tool.definition.digest())
        })
    }
}

/// Reads a tenant's rows, and opens its vault items.
pub(crate) struct Records<'r, 'c> {
    pub rows: &'r mut Reader<'c>,
    pub vault: &'r Vault,
}

impl Records<'_, '_> {
    pub fn open(
        &mut self,
        seq: u64,
        part: Part,
        digest: Digest,
    ) -> Result<Option<Vec<u8>>, Unavailable> {
        self.rows.sealed(seq, part)?.map(|item| self.vault.open(item, Some(digest))).transpose()
    }

    pub fn note(
        &mut self,
        seq: u64,
        digest: Option<Digest>,
    ) -> Result<Option<String>, Unavailable> {
        let bytes = digest.map(|digest| self.open(seq, Part::Note, digest)).transpose()?.flatten();
        if bytes.is_none() && digest.is_some() && self.rows.is_erased(seq, Part::Note)? {
            return Ok(Some(crate::retention::ERASED_NOTE.into()));
        }
        Ok(bytes.and_then(|bytes| String::from_utf8(bytes).ok()))
    }

    /// For what cannot be done without the content. A view uses `kept_json`.
    pub fn json<T: serde::de::DeserializeOwned>(
        &mut self,
        seq: u64,
        digest: Digest,
    ) -> Result<T, Unavailable> {
        self.kept_json(seq, digest)?.ok_or_else(|| Unavailable(crate::retention::ERASED.into()))
    }
}

impl Tenant {
    pub fn new(
        id: TenantId,
        name: Name,
        vault: Vault,
        store: &Arc<Store>,
        sequencer: &Arc<Sequencer>,
    ) -> Self {
        Self {
            id,
            name,
            vault: Arc::new(vault),
            lane: Lane::new(sequencer, id),
            deliveries: Deliveries::default(),
            latched: Arc::default(),
            tokens: RwLock::default(),
            seats: Default::default(),
            quality: Default::default(),
            breakers: Default::default(),
            metrics: Default::default(),
            list_changes: broadcast::Sender::new(16),
            hosting: OnceLock::new(),
            expiry: Default::default(),
            store: Arc::clone(store),
            reads: Arc::new(Semaphore::new(READS_AT_ONCE)),
            snapshot: ArcSwapOption::empty(),
            loading: tokio::sync::Mutex::new(()),
        }
    }

    pub async fn read<T: Send + 'static>(
        &self,
        queries: impl FnOnce(&mut Records<'_, '_>) -> Result<T, Unavailable> + Send + 'static,
    ) -> Result<T> {
        let (store, id, vault) = (Arc::clone(&self.store), self.id, Arc::clone(&self.vault));
        let turn = timeout(READ_PATIENCE, Arc::clone(&self.reads).acquire_owned()).await;
        let turn = turn.map_err(|_| Error::unavailable())?;
        blocking(move || {
            let _held_until_read = turn;
            Ok(store.read(id, |rows| queries(&mut Records { rows, vault: &vault }))?)
        })
        .await
    }

    /// Lets a reader see outcomes that are waiting for a commit. Reading works without it too.
    pub async fn settle_down(&self) {
        let _ = self.lane.flush().await;
    }

    pub fn is_served(&self) -> bool {
        self.snapshot.load().is_some()
    }

    pub fn snapshot(&self) -> Result<Arc<Snapshot>> {
        self.snapshot.load_full().ok_or_else(|| Refusal::NoSuch("tenant on this node").into())
    }

    /// The widest stop known to cover this work. Admit has the last word.
    pub fn covering_stop(&self, work: &Work<'_>) -> Option<Stop> {
        // The latch is looked at first, since it is let go only once the lane has the stop.
        let latched =
            self.latched.read().iter().map(|l| &l.stop).find(|stop| stop.covers(work)).cloned();
        admit::covering(&self.lane.stops.read(), work).cloned().or(latched)
    }

    /// Loads the active policy, unless this node already has `version` or a later one.
    pub async fn catch_up(&self, version: u64) -> Result<Arc<Snapshot>> {
        self.reload_unless(|snapshot| snapshot.version >= version).await
    }

    pub async fn reload_unless(
        &self,
        is_fresh: impl Fn(&Snapshot) -> bool,
    ) -> Result<Arc<Snapshot>> {
        let fresh = || self.snapshot.load_full().filter(|snapshot| is_fresh(snapshot));
        if let Some(snapshot) = fresh() {
            return Ok(snapshot);
        }
        let _one_at_a_time = self.loading.lock().await;
        if let Some(snapshot) = fresh() {
            return Ok(snapshot);
        }
        let stored = self.read(|records| records.policy()).await?;
        let stored =
            stored.ok_or_else(|| Error::new(Code::NotFound, "the tenant has no policy yet"))?;
        Ok(self.install(stored.version, self.load(&stored.source).await?))
    }

    /// As `catch_up`, for a version that has just been loaded to be checked.
    pub async fn adopt(&self, version: u64, policy: Arc<Policy>) {
        let _one_at_a_time = self.loading.lock().await;
        if self.snapshot.load().as_ref().is_none_or(|snapshot| snapshot.version < version) {
            self.install(version, policy);
        }
    }

    /// Upstreams that are unchanged keep running. The others end with their last call.
    fn install(&self, version: u64, policy: Arc<Policy>) -> Arc<Snapshot> {
        let before = self.snapshot.load_full();
        let start = |spec: Spec| {
            let running = before.as_ref().and_then(|before| before.upstream(&spec.name));
            if let Some(running) = running.filter(|running| *running.spec() == spec) {
                return Ok(Arc::clone(running));
            }
            let changes = self.list_changes.clone();
            let on_change = move |kind| drop(changes.send(kind));
            Upstream::start(spec, Arc::new(on_change)).map_err(|error| error.to_string())
        };
        let upstreams =
            self.specs(&policy).map(|spec| (spec.name.as_str().into(), start(spec))).collect();
        let providers = self.providers(&policy, before.as_ref().map(|it| &it.providers));
        let snapshot = Arc::new(Snapshot { version, policy, providers, upstreams });
        self.snapshot.store(Some(Arc::clone(&snapshot)));
        if before.is_none_or(|before| before.version != version) {
            for kind in [ListKind::Tools, ListKind::Resources, ListKind::Prompts] {
                let _ = self.list_changes.send(kind);
            }
        }
        snapshot
    }

    pub fn specs(&self, policy: &Policy) -> impl Iterator<Item = Spec> {
        self.hosting.get().into_iter().flat_map(|hosting| {
            let upstreams = policy.config.upstreams.iter();
            upstreams.map(|(name, config)| {
                Spec::from_config(name, config, &hosting.base_dir, hosting.max_result_bytes)
            })
        })
    }

    pub async fn end_upstreams(&self) {
        if let Ok(snapshot) = self.snapshot() {
            join_all(snapshot.upstreams.values().flatten().map(|upstream| upstream.shutdown()))
                .await;
        }
    }
}
