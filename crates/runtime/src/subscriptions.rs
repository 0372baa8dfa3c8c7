//! The resources whose changes a caller hears of. A notice says only which one changed.

use std::{collections::HashMap, sync::Arc};

use ambit_upstream::Upstream;
use tokio::{
    sync::mpsc,
    task::{AbortHandle, JoinSet},
};

use crate::Caller;

/// A caller that is further behind than this misses notices.
const MAX_UNHEARD: usize = 1024;

pub struct Subscriptions {
    caller: Caller,
    by_uri: HashMap<String, (Arc<Upstream>, AbortHandle)>,
    /// Dropping it ends them all.
    tasks: JoinSet<()>,
    sender: mpsc::Sender<String>,
    updates: mpsc::Receiver<String>,
}

impl Subscriptions {
    pub fn of(caller: Caller) -> Self {
        let (sender, updates) = mpsc::channel(MAX_UNHEARD);
        Self { caller, by_uri: HashMap::new(), tasks: JoinSet::new(), sender, updates }
    }

    /// Keeps to those of `uris` that the caller may read now.
    pub fn set(&mut self, uris: &[String]) {
        let mut before = std::mem::take(&mut self.by_uri);
        for uri in uris {
            let Some(upstream) = self.caller.resource_source(uri) else { continue };
            let watch = match before.get(uri) {
                Some((watched, _)) if Arc::ptr_eq(watched, &upstream) => before.remove(uri),
                _ if self.by_uri.contains_key(uri) => None,
                _ => Some(self.start(upstream, uri.clone())),
            };
            self.by_uri.extend(watch.map(|watch| (uri.clone(), watch)));
        }
        before.into_values().for_each(|(_, task)| task.abort());
        while self.tasks.try_join_next().is_some() {}
    }

    /// The URI of the next resource to change.
    pub async fn next(&mut self) -> Option<String> {
        loop {
            let uri = self.updates.recv().await?;
            if self.by_uri.contains_key(&uri) && self.caller.may_subscribe(&uri) {
                return Some(uri);
            }
        }
    }

    fn start(&mut self, upstream: Arc<Upstream>, uri: String) -> (Arc<Upstream>, AbortHandle) {
        let (source, sender) = (upstream.clone(), self.sender.clone());
        let caller = self.caller.actor().name().to_string();
        let task = self.tasks.spawn(async move {
            source.watch(&caller, &uri, || drop(sender.try_send(uri.clone()))).await;
        });
        (upstream, task)
    }
}

impl Caller {
    pub fn may_subscribe(&self, uri: &str) -> bool {
        self.resource_source(uri).is_some()
    }

    fn resource_source(&self, uri: &str) -> Option<Arc<Upstream>> {
        let snapshot = self.tenant.snapshot().ok()?;
        let upstream = snapshot.policy.resource_upstream(self.actor(), uri)?;
        self.open_upstream(&snapshot, upstream).cloned()
    }
}
