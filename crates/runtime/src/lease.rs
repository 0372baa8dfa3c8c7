//! A node's right to send calls. Others end its calls only after it has surely lost that right.
//!
//! Nodes never compare clocks: each measures, on its own, how long a count has stood still.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use ambit_core::NodeId;
use ambit_store::{Connection, Node, Store, Unavailable};
use parking_lot::{Mutex, RwLock};

const RENEW_EVERY: Duration = Duration::from_secs(1);
/// A node that has not heard from the database for this many renewals is out of touch.
const MOST_MISSED: u32 = 3;

pub(crate) struct Lease {
    /// None for the only node of a SQLite store, which its folder's lock vouches for.
    length: Option<Duration>,
    /// With when its last renewal began. None until the first, and once it is given up.
    held: RwLock<(NodeId, Option<Instant>)>,
    /// Its own, so that no tenant's queries can keep a renewal waiting.
    connection: Mutex<Connection>,
    observed: Mutex<Observed>,
}

#[derive(Default)]
struct Observed {
    at: Option<Instant>,
    /// Each node's count of renewals, and since when it has been that.
    beats: HashMap<NodeId, (u64, Instant)>,
}

impl Lease {
    pub fn new(length: Option<Duration>) -> Self {
        let (connection, observed) = Default::default();
        Self { length, held: RwLock::new((new_id(), None)), connection, observed }
    }

    /// None while the lease has lapsed.
    pub fn node(&self) -> Option<NodeId> {
        let (node, renewed) = *self.held.read();
        // The margin covers the moment between checking a permit and writing to the socket.
        let lasts = |length| renewed.is_some_and(|at| at.elapsed() < length * 9 / 10);
        self.length.is_none_or(lasts).then_some(node)
    }

    /// False well before the lease lapses, so that traffic can be sent elsewhere first.
    pub fn is_in_touch(&self) -> bool {
        self.is_recent(self.held.read().1)
    }

    fn is_recent(&self, moment: Option<Instant>) -> bool {
        let within = |period| moment.is_some_and(|at| at.elapsed() < period * MOST_MISSED);
        self.renewal_period().is_none_or(within)
    }

    pub fn renewal_period(&self) -> Option<Duration> {
        self.length.map(|length| RENEW_EVERY.min(length / 5))
    }

    /// Renews this node's lease, under a new id if it was given up for dead.
    pub fn renew(&self, store: &Store) -> Result<(), Unavailable> {
        let Some(length) = self.length else { return Ok(()) };
        let (started, (old, _)) = (Instant::now(), *self.held.read());
        let node = store.fleet_on(&mut self.connection.lock(), |fleet| {
            let node = if fleet.renew_node(old)? { old } else { new_id() };
            if node != old {
                fleet.add_node(node, length)?;
            }
            Ok(node)
        })?;
        *self.held.write() = (node, Some(started));
        Ok(())
    }

    /// Gives up for dead each node that has not renewed for the length of its own lease.
    pub fn end_lapsed(&self, store: &Store) -> Result<(), Unavailable> {
        let (started, mut observed) = (Instant::now(), self.observed.lock());
        let nodes = store.fleet(|fleet| fleet.nodes())?;
        // What kept this node from the database may have kept the others too.
        let was_watching = self.is_recent(observed.at.replace(started));
        let before = std::mem::take(&mut observed.beats);
        for Node { id, beat, lease } in nodes {
            let unchanged = before.get(&id).filter(|(seen, _)| was_watching && *seen == beat);
            let since = unchanged.map_or_else(Instant::now, |(_, since)| *since);
            observed.beats.insert(id, (beat, since));
            if started.duration_since(since) > lease {
                tracing::warn!("{id} has not renewed its lease, and is given up for dead");
                store.fleet(|fleet| fleet.remove_node(id, beat))?;
            }
        }
        Ok(())
    }

    /// The nodes whose calls in flight must be left alone.
    pub fn live_nodes(&self, store: &Store) -> Result<Vec<NodeId>, Unavailable> {
        match self.length {
            Some(_) => Ok(store.fleet(|fleet| fleet.nodes())?.iter().map(|node| node.id).collect()),
            None => Ok(vec![self.held.read().0]),
        }
    }

    pub fn give_up(&self, store: &Store) -> Result<(), Unavailable> {
        let mut held = self.held.write();
        held.1 = None;
        let node = held.0;
        drop(held);
        self.length.map_or(Ok(()), |_| store.fleet(|fleet| fleet.remove_node(node, u64::MAX >> 1)))
    }
}

fn new_id() -> NodeId {
    NodeId(rand::random::<u64>() >> 16)
}
