//! A node's right to send calls. Others end its calls only after it has surely lost that right.
//!
//! Nodes never compare clocks: each measures, on its own, how long a count has stood still.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use ambit_core::NodeId;
use ambit_store::{Store, Unavailable};
use parking_lot::{Mutex, RwLock};

pub(crate) struct Lease {
    /// None for the only node of a SQLite store, which its folder's lock vouches for.
    length: Option<Duration>,
    held: RwLock<(NodeId, Instant)>,
    /// Each other node's count of renewals, and since when it has been that.
    observed: Mutex<HashMap<NodeId, (u64, Instant)>>,
}

impl Lease {
    pub fn new(length: Option<Duration>) -> Self {
        Self { length, held: RwLock::new((new_id(), Instant::now())), observed: Mutex::default() }
    }

    /// None while the lease has lapsed.
    pub fn node(&self) -> Option<NodeId> {
        let (node, until) = *self.held.read();
        (self.length.is_none() || Instant::now() < until).then_some(node)
    }

    pub fn renewal_period(&self) -> Option<Duration> {
        self.length.map(|length| length / 5)
    }

    /// Renews this node's lease, under a new id if it was given up for dead, and ends others' that
    /// have run out.
    pub fn renew(&self, store: &Store) -> Result<(), Unavailable> {
        let Some(length) = self.length else { return Ok(()) };
        let (started, (old, _)) = (Instant::now(), *self.held.read());
        let (node, nodes) = store.fleet(|fleet| {
            let node = if fleet.renew_node(old)? { old } else { new_id() };
            if node != old {
                fleet.add_node(node)?;
            }
            Ok((node, fleet.nodes()?))
        })?;
        // The margin covers the moment between checking a permit and writing to the socket.
        *self.held.write() = (node, started + length * 9 / 10);

        let mut observed = self.observed.lock();
        let since = |(node, beat)| {
            let unchanged = observed.get(&node).filter(|(seen, _)| *seen == beat);
            (node, unchanged.copied().unwrap_or((beat, Instant::now())))
        };
        *observed = nodes.into_iter().map(since).collect();
        let mut lapsed =
            observed.iter().filter(|(_, (_, since))| started.duration_since(*since) > length);
        lapsed
            .try_for_each(|(node, (beat, _))| store.fleet(|fleet| fleet.remove_node(*node, *beat)))
    }

    /// The nodes whose calls in flight must be left alone.
    pub fn live_nodes(&self, store: &Store) -> Result<Vec<NodeId>, Unavailable> {
        match self.length {
            Some(_) => {
                Ok(store.fleet(|fleet| fleet.nodes())?.into_iter().map(|(node, _)| node).collect())
            }
            None => Ok(vec![self.held.read().0]),
        }
    }

    pub fn give_up(&self, store: &Store) -> Result<(), Unavailable> {
        let mut held = self.held.write();
        held.1 = Instant::now();
        let node = held.0;
        drop(held);
        self.length.map_or(Ok(()), |_| store.fleet(|fleet| fleet.remove_node(node, u64::MAX >> 1)))
    }
}

fn new_id() -> NodeId {
    NodeId(rand::random::<u64>() >> 16)
}
