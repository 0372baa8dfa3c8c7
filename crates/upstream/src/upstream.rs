//! One configured MCP server or HTTP API.

use std::sync::Arc;
use std::time::Duration;

use serde_json::value::RawValue;
use tokio::time::timeout;

use crate::api::Api;
use crate::backoff::Backoff;
use crate::callers::Lease;
use crate::connector::Connector;
use crate::link::Link;
use crate::monitor::Monitor;
use crate::wire::Failure;
use crate::{Catalog, Fault, ListKind, Listing, NotSent, Reply, Request, SetupError, Spec, call};

const LIST_DEADLINE: Duration = Duration::from_secs(10);
const SHUTDOWN_DEADLINE: Duration = Duration::from_secs(5);

/// Called from background tasks, so it must not block.
pub type OnChange = Arc<dyn Fn(ListKind) + Send + Sync>;

pub struct Upstream {
    spec: Spec,
    monitor: Arc<Monitor>,
    api: Option<Api>,
}

impl Spec {
    /// Whether [`Upstream::start`] would take it. Starts nothing.
    pub fn check(&self) -> Result<(), SetupError> {
        self.open_api(&Connector::new(self, Arc::new(|_| {}))?).map(drop)
    }

    fn open_api(&self, connector: &Connector) -> Result<Option<Api>, SetupError> {
        self.api.as_ref().map(|api| Api::new(api, connector)).transpose()
    }
}

impl Upstream {
    /// Returns at once, and connects in the background. Must be called within a Tokio runtime.
    ///
    /// `on_change` hears of tools when the catalog first arrives and whenever it really differs,
    /// and of resources and prompts when the upstream says so.
    pub fn start(spec: Spec, on_change: OnChange) -> Result<Arc<Upstream>, SetupError> {
        let connector = Arc::new(Connector::new(&spec, on_change)?);
        let api = spec.open_api(&connector)?;
        let monitor = Arc::new(Monitor::new(spec.name.clone(), connector));
        tokio::spawn(monitor.clone().run(api.is_none()));
        Ok(Arc::new(Self { spec, monitor, api }))
    }

    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// The last good listing. It waits only for the first attempt to list.
    pub async fn catalog(&self, deadline: Duration) -> Result<Arc<Catalog>, Fault> {
        if let Some(api) = &self.api {
            return api.catalog();
        }
        if self.monitor.catalog.load().is_none() {
            let mut health = self.monitor.health.subscribe();
            timeout(deadline, health.wait_for(Option::is_some)).await.ok();
        }
        self.last_catalog().ok_or_else(|| self.fault().unwrap_or_else(Fault::timed_out))
    }

    pub fn last_catalog(&self) -> Option<Arc<Catalog>> {
        self.monitor.catalog.load_full()
    }

    /// Why it is unhealthy now. `None` also while the first attempt is under way.
    pub fn fault(&self) -> Option<Fault> {
        self.monitor.health.borrow().clone()?.err()
    }

    /// Every page of a list, as the caller's own link sees it; empty if it is not offered.
    pub async fn list(&self, caller: &str, what: Listing) -> Result<Vec<Box<RawValue>>, Fault> {
        let read = async || {
            let (link, _lease) = self.link_for(caller).await.map_err(Failure::Unsent)?;
            what.read(&link).await
        };
        let listing = async {
            // Asking the primary link first saves starting a child for nothing.
            if self.api.is_some() || !self.monitor.primary.link().await?.offers.has(what.kind()) {
                return Ok(Vec::new());
            }
            match read().await {
                Err(Failure::SessionExpired) => Ok(read().await?),
                items => Ok(items?),
            }
        };
        timeout(LIST_DEADLINE, listing).await.unwrap_or_else(|_| Err(Fault::timed_out()))
    }

    /// Tells of each change to a resource, across lost links, until the future is dropped.
    pub async fn watch(&self, caller: &str, uri: &str, on_update: impl Fn() + Sync) {
        let mut backoff = Backoff::default();
        while self.api.is_none() {
            if let Ok((link, _lease)) = self.link_for(caller).await {
                crate::updates::hear(&link, uri, &on_update).await;
            }
            tokio::time::sleep(backoff.next_delay()).await;
        }
    }

    /// Sends a request at most once. Dropping the future cancels it upstream.
    pub async fn send(&self, request: Request<'_>) -> Reply {
        let sent = match &self.api {
            // Boxed, so that calls to MCP servers do not carry its size.
            Some(api) => Box::pin(api.send(request)).await,
            None => self.send_over_link(request).await,
        };
        sent.unwrap_or_else(|failure| match failure {
            Failure::Unsent(_) | Failure::SessionExpired => {
                Reply::NotSent(NotSent::Unreachable(failure.into()))
            }
            Failure::Withdrawn => Reply::NotSent(NotSent::Withdrawn),
            Failure::TooLarge => Reply::TooLarge { limit: self.spec.max_result_bytes },
            Failure::TimedOut | Failure::Lost(_) => Reply::Lost(failure.into()),
        })
    }

    async fn send_over_link(&self, request: Request<'_>) -> Result<Reply, Failure> {
        let mut reopened = false;
        loop {
            let (link, _lease) = self.link_for(request.caller).await.map_err(Failure::Unsent)?;
            match call::run(&link, &request).await {
                Err(Failure::SessionExpired) if !reopened => reopened = true,
                sent => return sent,
            }
        }
    }

    /// Ends every session, and ends and reaps every child's whole process group.
    pub async fn shutdown(&self) {
        let shutting_down = &self.monitor.connector.shutting_down;
        shutting_down.send_replace(true);
        timeout(SHUTDOWN_DEADLINE, shutting_down.closed()).await.ok();
    }

    async fn link_for(&self, caller: &str) -> Result<(Arc<Link>, Option<Lease>), Fault> {
        let Monitor { connector, primary, callers, .. } = &*self.monitor;
        if *connector.shutting_down.borrow() {
            return Err(Fault::shut_down());
        }
        if self.spec.shared || !connector.is_stdio() {
            let link = primary.link().await?;
            if self.spec.shared || !link.is_stateful() {
                return Ok((link, None));
            }
        }
        let lease = callers.lease(caller)?;
        Ok((lease.slot().link().await?, Some(lease)))
    }
}

/// Starts what `shutdown` does, without waiting for it.
impl Drop for Upstream {
    fn drop(&mut self) {
        self.monitor.connector.shutting_down.send_replace(true);
    }
}
