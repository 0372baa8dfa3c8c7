//! The place of one link, which is opened on demand and reopened when it ends.

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use tokio::sync::{Mutex, Notify};
use tokio::time::{Instant, timeout};

use crate::Fault;
use crate::backoff::Backoff;
use crate::connector::Connector;
use crate::link::Link;

pub(crate) struct Slot {
    connector: Arc<Connector>,
    monitor: Option<Arc<Notify>>,
    link: ArcSwapOption<Link>,
    /// Held while opening, so that waiting requests share one attempt.
    attempts: Arc<Mutex<Attempts>>,
}

#[derive(Default)]
struct Attempts {
    backoff: Backoff,
    /// The last failure, and when to try again.
    failed: Option<(Fault, Instant)>,
}

impl Slot {
    pub fn new(connector: Arc<Connector>, monitor: Option<Arc<Notify>>) -> Arc<Self> {
        Arc::new(Self { connector, monitor, link: None.into(), attempts: Arc::default() })
    }

    pub fn current(&self) -> Option<Arc<Link>> {
        self.link.load_full().filter(|link| !link.state().is_retired())
    }

    pub async fn link(self: &Arc<Self>) -> Result<Arc<Link>, Fault> {
        match self.current() {
            Some(link) => Ok(link),
            None => Box::pin(timeout(self.connector.settings.patience, self.open()))
                .await
                .unwrap_or_else(|_| Err(Fault::timed_out())),
        }
    }

    async fn open(self: &Arc<Self>) -> Result<Arc<Link>, Fault> {
        let mut attempts = self.attempts.clone().lock_owned().await;
        if let Some(link) = self.current() {
            return Ok(link);
        }
        if let Some((fault, retry_at)) = &attempts.failed
            && Instant::now() < *retry_at
        {
            return Err(fault.clone());
        }
        self.link.store(None);
        let slot = self.clone();
        // In a task of its own, so that a slow server still starts if each caller gives up.
        let opening = tokio::spawn(async move {
            let opened = slot.connector.open(slot.monitor.as_ref()).await.map(Arc::new);
            match &opened {
                Ok(link) => {
                    slot.link.store(Some(link.clone()));
                    *attempts = Attempts::default();
                }
                Err(fault) => {
                    let retry_at = Instant::now() + attempts.backoff.next_delay();
                    attempts.failed = Some((fault.clone(), retry_at));
                }
            }
            opened
        });
        opening.await.unwrap_or_else(|_| Err(Fault::shut_down()))
    }
}
