//! The requests that a child has yet to answer, and which of them a message belongs to.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::time::Instant;

use crate::Fault;
use crate::connector::Settings;
use crate::incoming::Incoming;
use crate::wire::Failure;

const MAX_PENDING: usize = 1024;
const INBOX_SIZE: usize = 128;

type Delivery = Result<Incoming, Failure>;

pub(super) struct Pending {
    table: Mutex<Table>,
    /// How long an abandoned call may go on talking, where that could reach another caller.
    afterlife: Duration,
}

#[derive(Default)]
struct Table {
    waiting: HashMap<u64, Waiter>,
    abandoned_until: Option<Instant>,
    ended: Option<Fault>,
}

struct Waiter {
    inbox: mpsc::Sender<Delivery>,
    /// A caller's request that has been written, as opposed to one of Ambit's own.
    is_call: bool,
}

pub(crate) struct Inbox<'a> {
    pending: &'a Pending,
    id: u64,
    deliveries: mpsc::Receiver<Delivery>,
}

impl Pending {
    pub fn new(settings: &Settings) -> Self {
        let afterlife = if settings.shared { settings.patience } else { Duration::ZERO };
        Self { table: Mutex::default(), afterlife }
    }

    pub fn expect(&self, id: u64) -> Result<Inbox<'_>, Fault> {
        let mut table = self.table.lock();
        if let Some(fault) = &table.ended {
            return Err(fault.clone());
        }
        if table.waiting.len() >= MAX_PENDING {
            return Err(Fault::new(format!("it is busy with {MAX_PENDING} other requests")));
        }
        let (inbox, deliveries) = mpsc::channel(INBOX_SIZE);
        table.waiting.insert(id, Waiter { inbox, is_call: false });
        Ok(Inbox { pending: self, id, deliveries })
    }

    pub fn mark_call(&self, id: u64, is_call: bool) {
        if let Some(waiter) = self.table.lock().waiting.get_mut(&id) {
            waiter.is_call = is_call;
        }
    }

    pub fn has_calls(&self) -> bool {
        self.table.lock().waiting.values().any(|waiter| waiter.is_call)
    }

    pub fn finish(&self, id: u64, last: Delivery) {
        if let Some(waiter) = self.table.lock().waiting.remove(&id) {
            waiter.inbox.try_send(last).ok();
        }
    }

    /// Delivers a message that is not an answer, or gives it back. One that names no request goes
    /// to a call only if no other could have caused it.
    pub fn deliver(&self, to: Option<u64>, incoming: Incoming) -> Result<(), Incoming> {
        let table = self.table.lock();
        let waiter = to.map_or_else(|| table.only_call(), |id| table.waiting.get(&id));
        // The last place is kept for the answer.
        match waiter.filter(|waiter| waiter.inbox.capacity() > 1) {
            Some(waiter) => {
                waiter.inbox.try_send(Ok(incoming)).ok();
                Ok(())
            }
            None => Err(incoming),
        }
    }

    /// Fails every request, now and from now on.
    pub fn end(&self, fault: Fault) {
        let mut table = self.table.lock();
        for (_, waiter) in table.waiting.drain() {
            waiter.inbox.try_send(Err(Failure::Lost(fault.clone()))).ok();
        }
        table.ended = Some(fault);
    }
}

impl Table {
    fn only_call(&self) -> Option<&Waiter> {
        if self.abandoned_until.is_some_and(|until| Instant::now() < until) {
            return None;
        }
        let mut calls = self.waiting.values().filter(|waiter| waiter.is_call);
        calls.next().filter(|_| calls.next().is_none())
    }
}

impl Inbox<'_> {
    pub async fn next(&mut self) -> Delivery {
        self.deliveries.recv().await.unwrap_or_else(|| Err(Failure::Lost(Fault::shut_down())))
    }
}

impl Drop for Inbox<'_> {
    fn drop(&mut self) {
        let mut table = self.pending.table.lock();
        if table.waiting.remove(&self.id).is_some_and(|waiter| waiter.is_call) {
            table.abandoned_until = Some(Instant::now() + self.pending.afterlife);
        }
    }
}
