use std::sync::mpsc;

use ambit_core::{
    admit::Rows,
    event::{Attached, Event},
};
use ambit_store::Location;
use futures_util::{FutureExt, future::join_all};

use super::*;

struct Rig {
    store: Arc<Store>,
    sequencer: Arc<Sequencer>,
    _folder: tempfile::TempDir,
}

impl Rig {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Arc::new(Store::open(&Location::Sqlite(folder.path().join("db"))).unwrap());
        Self { sequencer: Sequencer::start(&store).unwrap(), store, _folder: folder }
    }

    /// A second lane for one tenant is as another node's.
    fn lane(&self, tenant: &str) -> Arc<Lane> {
        let tenant = self.store.fleet(|fleet| fleet.tenant(tenant, tenant.into())).unwrap();
        Lane::new(&self.sequencer, tenant)
    }
}

#[tokio::test]
async fn a_quiet_tenant_waits_for_one_batch_of_a_busy_ones_backlog() {
    let rig = Rig::new();
    let (busy, quiet, order) =
        (rig.lane("busy"), rig.lane("quiet"), Arc::new(Mutex::new(Vec::new())));
    let (open, gate) = mpsc::channel::<()>();
    drop(busy.persist(Haste::InTurn, 0, move |_| Ok(gate.recv().ok())));
    let step = |lane: &Arc<Lane>, name: &'static str| {
        let order = Arc::clone(&order);
        lane.persist(Haste::InTurn, 0, move |_| {
            order.lock().push(name);
            Ok(())
        })
    };
    let batch = BATCH_BYTES / STEP_BYTES;
    let mut receipts: Vec<_> = (0..10 * batch).map(|_| step(&busy, "busy")).collect();
    receipts.push(step(&quiet, "quiet"));
    drop(open);
    join_all(receipts).await;
    assert!(order.lock().iter().position(|name| *name == "quiet").unwrap() <= batch);
}

#[tokio::test]
async fn a_caller_is_woken_for_a_call_that_this_node_had_not_heard_of() {
    let rig = Rig::new();
    let (here, there) = (rig.lane("acme"), rig.lane("acme"));
    here.flush().await.unwrap();
    there
        .commit(|batch| Ok(batch.append(&Event::BackedUp {}, Attached::default())?))
        .await
        .unwrap();
    let (concerned, other) = (here.watchers.watch(0), here.watchers.watch(1));
    here.flush().await.unwrap();
    assert!(concerned.changed().now_or_never().is_some());
    assert!(other.changed().now_or_never().is_none());
}
