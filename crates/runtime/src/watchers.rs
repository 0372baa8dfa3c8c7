//! Wakes whoever waits on a call when that call changes.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::Notify;

/// By call, then by address, so that one call can have many.
#[derive(Default)]
pub(crate) struct Watchers(Mutex<BTreeMap<(u64, usize), Arc<Notify>>>);

/// A change is remembered until it is waited for, so none can slip between a read and the wait.
pub(crate) struct Watch {
    watchers: Arc<Watchers>,
    seq: u64,
    notify: Arc<Notify>,
}

impl Watchers {
    pub fn watch(self: &Arc<Self>, seq: u64) -> Watch {
        let watch = Watch { watchers: Arc::clone(self), seq, notify: Arc::default() };
        self.0.lock().insert(watch.key(), Arc::clone(&watch.notify));
        watch
    }

    pub fn wake(&self, calls: &[u64]) {
        let watchers = self.0.lock();
        let concerned = calls.iter().flat_map(|seq| watchers.range((*seq, 0)..=(*seq, usize::MAX)));
        concerned.for_each(|(_, notify)| notify.notify_one());
    }

    pub fn wake_between(&self, calls: Range<u64>) {
        let watchers = self.0.lock();
        let concerned = watchers.range((calls.start, 0)..).take_while(|(key, _)| key.0 < calls.end);
        concerned.for_each(|(_, notify)| notify.notify_one());
    }

    pub fn wake_all(&self) {
        self.0.lock().values().for_each(|notify| notify.notify_one());
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }
}

impl Watch {
    pub async fn changed(&self) {
        self.notify.notified().await;
    }

    fn key(&self) -> (u64, usize) {
        (self.seq, Arc::as_ptr(&self.notify).addr())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.watchers.0.lock().remove(&self.key());
    }
}
