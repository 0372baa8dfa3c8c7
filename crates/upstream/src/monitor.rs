//! The background task that keeps an upstream connected and its catalog current.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout_at};

use crate::backoff::Backoff;
use crate::callers::Callers;
use crate::connector::{Connector, Target};
use crate::listing::Listed;
use crate::slot::Slot;
use crate::wire::Failure;
use crate::{Catalog, Fault, ListKind};

const LONGEST_REFRESH: Duration = Duration::from_secs(30);
/// Many servers give a `ttlMs` of zero.
const SHORTEST_REFRESH: Duration = Duration::from_secs(5);
/// Gathers a burst of change notices into one listing.
const SETTLE: Duration = Duration::from_millis(50);
const SWEEP_EVERY: Duration = Duration::from_secs(2);

pub(crate) struct Monitor {
    name: String,
    pub connector: Arc<Connector>,
    /// Lists the tools, and serves every caller where state cannot or need not be kept apart.
    pub primary: Arc<Slot>,
    pub callers: Callers,
    pub catalog: ArcSwapOption<Catalog>,
    /// `None` until the first attempt has ended.
    pub health: watch::Sender<Option<Result<(), Fault>>>,
    wake: Arc<Notify>,
}

impl Monitor {
    pub fn new(name: String, connector: Arc<Connector>) -> Self {
        let wake = Arc::new(Notify::new());
        Self {
            name,
            primary: Slot::new(connector.clone(), Some(wake.clone())),
            callers: Callers::new(connector.clone()),
            connector,
            catalog: ArcSwapOption::empty(),
            health: watch::Sender::new(None),
            wake,
        }
    }

    /// Only an MCP server has a catalog to keep current.
    pub async fn run(self: Arc<Self>, is_mcp: bool) {
        let mut shutting_down = self.connector.shutting_down.subscribe();
        tokio::select! {
            biased;
            _ = shutting_down.wait_for(|down| *down) => {}
            () = self.keep_current(), if is_mcp => {}
            () = self.keep_tidy() => {}
        }
        self.health.send_replace(Some(Err(Fault::shut_down())));
    }

    async fn keep_current(&self) {
        let mut backoff = Backoff::default();
        let mut due = Instant::now();
        loop {
            let is_due = Instant::now() >= due;
            match self.list(is_due).await {
                Ok(listed) => {
                    self.publish(&listed.catalog, is_due);
                    if is_due {
                        let ttl = listed.ttl.unwrap_or(LONGEST_REFRESH);
                        due = Instant::now() + ttl.clamp(SHORTEST_REFRESH, LONGEST_REFRESH);
                    }
                    let woken = timeout_at(due, self.wake.notified()).await.is_ok();
                    // A child that starts well and then dies must not be restarted in a spin.
                    match (woken, self.primary.current()) {
                        (false, _) => backoff.reset(),
                        (true, Some(_)) => sleep(SETTLE).await,
                        (true, None) => sleep(backoff.next_delay()).await,
                    }
                }
                Err(fault) => {
                    self.report(Err(fault));
                    due = Instant::now();
                    sleep(backoff.next_delay()).await;
                }
            }
        }
    }

    async fn list(&self, is_due: bool) -> Result<Arc<Listed>, Fault> {
        let link = self.primary.link().await?;
        match if is_due { link.refresh_tools().await } else { link.tools().await } {
            Err(Failure::SessionExpired) => Ok(self.primary.link().await?.tools().await?),
            listed => Ok(listed?),
        }
    }

    fn publish(&self, catalog: &Arc<Catalog>, is_due: bool) {
        let differs = self.catalog.load().as_ref().is_none_or(|last| !last.same_as(catalog));
        if differs || is_due {
            self.callers.doubt_tools();
        }
        if differs {
            self.catalog.store(Some(catalog.clone()));
        }
        self.report(Ok(()));
        if differs {
            (self.connector.settings.on_change)(ListKind::Tools);
        }
    }

    fn report(&self, health: Result<(), Fault>) {
        let upstream = &self.name;
        match (self.health.send_replace(Some(health.clone())), health) {
            (Some(Err(_)), Ok(())) => tracing::info!(upstream, "upstream recovered"),
            (Some(Err(last)), Err(fault)) if last.summary() == fault.summary() => {}
            (_, Err(fault)) => tracing::warn!(upstream, %fault, "upstream is unavailable"),
            (_, Ok(())) => {}
        }
    }

    async fn keep_tidy(&self) {
        loop {
            sleep(SWEEP_EVERY).await;
            self.callers.expire_idle();
            if let Target::Http(client) = &self.connector.target {
                client.close_idle();
            }
        }
    }
}
