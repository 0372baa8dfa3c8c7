//! Where order exists. Each tenant has a lane of steps, and writer threads take the lanes in turn,
//! one batch at a time, so that a busy tenant cannot starve a quiet one.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
};

use ambit_core::{
    Key, Time,
    admit::{ActiveStop, Halt, Refusal, Step},
};
use ambit_store::{Batch, Cache, Changes, Connection, Store, TenantId, Unavailable};
use parking_lot::{Condvar, Mutex, MutexGuard, RwLock};
use tokio::sync::oneshot;

use crate::{Code, Error, Result, watchers::Watchers};

/// A batch is whatever queued up during the last commit, up to this.
const BATCH_BYTES: usize = 4 << 20;
/// With this many steps waiting a batch starts at once, so that the disk works beside the requests.
const WORTH_A_COMMIT: usize = 16;
/// What a step weighs besides its vault items.
const STEP_BYTES: usize = 4 << 10;
/// Past this, a tenant's new work is answered "busy".
const QUEUE_BYTES: usize = 128 << 20;
/// SQLite has one writer; a database server can commit for several tenants at once.
const SHARED_WRITERS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Haste {
    /// Before everything else.
    First,
    InTurn,
    /// With the next commit, or when the upkeep next looks.
    Whenever,
}

/// What came of a step.
pub(crate) enum Receipt<T> {
    Committed(Result<T, Refusal>),
    /// The commit failed or was not acknowledged. If it did land, this was the step's outcome.
    Unclear(Option<T>),
}

impl<T> Receipt<T> {
    pub fn confirmed(self) -> Result<T> {
        match self {
            Self::Committed(outcome) => Ok(outcome?),
            Self::Unclear(_) => Err(Error::unavailable()),
        }
    }
}

trait Job: Send {
    fn run(&mut self, batch: &mut Batch<'_>) -> Result<(), Unavailable>;
    /// Gives the receipt, and says whether the job is to be run again.
    fn finish(&mut self, committed: bool) -> bool;
}

struct Queued<F, T> {
    step: F,
    persistent: bool,
    outcome: Option<Result<T, Refusal>>,
    receipt: Option<oneshot::Sender<Receipt<T>>>,
}

impl<T: Send, F: FnMut(&mut Batch<'_>) -> Step<T> + Send> Job for Queued<F, T> {
    fn run(&mut self, batch: &mut Batch<'_>) -> Result<(), Unavailable> {
        self.outcome = Some(match (self.step)(batch) {
            Ok(outcome) => Ok(outcome),
            Err(Halt::Refused(refusal)) => Err(refusal),
            Err(Halt::Fault(fault)) => return Err(fault),
        });
        Ok(())
    }

    fn finish(&mut self, committed: bool) -> bool {
        let receipt = match self.outcome.take() {
            Some(outcome) if committed => Receipt::Committed(outcome),
            outcome => Receipt::Unclear(outcome.and_then(Result::ok)),
        };
        if let Some(sender) = self.receipt.take() {
            let _ = sender.send(receipt);
        }
        self.persistent && !committed
    }
}

struct Waiting {
    job: Box<dyn Job>,
    bytes: usize,
    haste: Haste,
}

#[derive(Default)]
struct Queue {
    first: VecDeque<Waiting>,
    rest: VecDeque<Waiting>,
    bytes: usize,
    turn: Turn,
    /// How many steps have come in that should not wait for the upkeep.
    pressing: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Turn {
    #[default]
    None,
    Gathering,
    /// A writer has the lane, or is about to.
    Taken,
}

impl Queue {
    fn is_worth_a_commit(&self) -> bool {
        self.pressing >= WORTH_A_COMMIT || !self.first.is_empty()
    }

    /// After a failure stops go alone, since what did not fit on the disk may have been another step.
    fn take_batch(&mut self, is_failing: bool) -> Vec<Waiting> {
        let mut bytes = 0;
        let fitting = self.rest.iter().take_while(|waiting| {
            bytes += waiting.bytes;
            bytes <= BATCH_BYTES
        });
        let stops_alone = is_failing && !self.first.is_empty();
        let count = if stops_alone { 0 } else { fitting.count().max(1).min(self.rest.len()) };
        let batch: Vec<_> = self.first.drain(..).chain(self.rest.drain(..count)).collect();
        self.bytes -= batch.iter().map(|waiting| waiting.bytes).sum::<usize>();
        self.pressing = self.rest.len();
        batch
    }

    fn put_back(&mut self, waiting: Waiting) {
        self.bytes += waiting.bytes;
        if waiting.haste == Haste::First { &mut self.first } else { &mut self.rest }
            .push_front(waiting);
    }
}

/// One tenant's way to its ledger, and what the last commit showed.
pub(crate) struct Lane {
    sequencer: Arc<Sequencer>,
    queue: Mutex<Queue>,
    cache: Mutex<Cache>,
    failing: AtomicBool,
    pub stops: RwLock<Arc<[ActiveStop]>>,
    pub watchers: Arc<Watchers>,
}

impl Lane {
    pub fn new(sequencer: &Arc<Sequencer>, tenant: TenantId) -> Arc<Self> {
        let (queue, failing, stops, watchers) = Default::default();
        let cache = Mutex::new(Cache::new(tenant));
        Arc::new(Self { sequencer: Arc::clone(sequencer), queue, cache, failing, stops, watchers })
    }

    /// Runs the step at most once. `bytes` is the size of what it puts in the vault.
    pub async fn attempt<T: Send + 'static>(
        self: &Arc<Self>,
        bytes: usize,
        step: impl FnOnce(&mut Batch<'_>) -> Step<T> + Send + 'static,
    ) -> Result<Receipt<T>> {
        if self.queue.lock().bytes > QUEUE_BYTES {
            return Err(Error::new(
                Code::Busy,
                "Ambit is busy, and did nothing; try again shortly",
            ));
        }
        let mut step = Some(step);
        let once = move |batch: &mut Batch<'_>| match step.take() {
            Some(step) => step(batch),
            None => Err(Unavailable("a step was run twice".into()).into()),
        };
        Ok(self.submit(Haste::InTurn, bytes, false, once).await)
    }

    pub async fn commit<T: Send + 'static>(
        self: &Arc<Self>,
        step: impl FnOnce(&mut Batch<'_>) -> Step<T> + Send + 'static,
    ) -> Result<T> {
        self.attempt(0, step).await?.confirmed()
    }

    /// Queues the step now, and runs it until it is committed, so it must be harmless to repeat.
    /// The receipt is that of the first try, and need not be awaited.
    pub fn persist<T: Send + 'static, F: FnMut(&mut Batch<'_>) -> Step<T> + Send + 'static>(
        self: &Arc<Self>,
        haste: Haste,
        bytes: usize,
        step: F,
    ) -> impl Future<Output = Receipt<T>> + use<T, F> {
        self.submit(haste, bytes, true, step)
    }

    /// Waits until everything queued before now is on disk.
    pub async fn flush(self: &Arc<Self>) -> Result<()> {
        self.submit(Haste::InTurn, 0, false, |_| Ok(())).await.confirmed()
    }

    fn submit<T: Send + 'static, F: FnMut(&mut Batch<'_>) -> Step<T> + Send + 'static>(
        self: &Arc<Self>,
        haste: Haste,
        bytes: usize,
        persistent: bool,
        step: F,
    ) -> impl Future<Output = Receipt<T>> + use<T, F> {
        let (sender, receipt) = oneshot::channel();
        let job = Box::new(Queued { step, persistent, outcome: None, receipt: Some(sender) });
        let waiting = Waiting { job, bytes: bytes + STEP_BYTES, haste };
        let mut queue = self.queue.lock();
        queue.bytes += waiting.bytes;
        if haste == Haste::First { &mut queue.first } else { &mut queue.rest }.push_back(waiting);
        if haste != Haste::Whenever {
            self.press(queue);
        }
        async { receipt.await.unwrap_or(Receipt::Unclear(None)) }
    }

    /// Commits what has been left waiting. With `regardless`, even nothing, to learn what other
    /// nodes have written or whether the store has recovered.
    pub fn nudge(self: &Arc<Self>, regardless: bool) {
        let queue = self.queue.lock();
        if queue.turn == Turn::None && (regardless || queue.bytes > 0) {
            self.press(queue);
        }
    }

    fn press(self: &Arc<Self>, mut queue: MutexGuard<'_, Queue>) {
        queue.pressing += 1;
        match queue.turn {
            Turn::Taken => {}
            _ if self.should_line_up(&queue) => self.line_up(queue),
            Turn::Gathering => {}
            Turn::None => {
                queue.turn = Turn::Gathering;
                drop(queue);
                self.sequencer.tasks.spawn(Arc::clone(self).gather());
            }
        }
    }

    /// A lane that gathered while others take turns would let a busy one go again and again.
    fn should_line_up(&self, queue: &Queue) -> bool {
        queue.pressing > 0 && (queue.is_worth_a_commit() || self.sequencer.turns.load(Relaxed) > 0)
    }

    fn line_up(self: &Arc<Self>, mut queue: MutexGuard<'_, Queue>) {
        queue.turn = Turn::Taken;
        self.sequencer.turns.fetch_add(1, Relaxed);
        drop(queue);
        self.sequencer.schedule(Arc::clone(self));
    }

    /// Lets the requests that are ready to run queue their steps, since a commit costs far more
    /// than a step. It never waits for more to arrive.
    async fn gather(self: Arc<Self>) {
        tokio::task::yield_now().await;
        let mut queue = self.queue.lock();
        match queue.turn {
            Turn::Gathering if queue.pressing > 0 => self.line_up(queue),
            Turn::Gathering => queue.turn = Turn::None,
            Turn::None | Turn::Taken => {}
        }
    }

    fn end_turn(self: &Arc<Self>, mut jobs: Vec<Waiting>, committed: bool) {
        if !committed {
            // What is to be tried again must be back in its place before the next batch.
            jobs.retain_mut(|waiting| waiting.job.finish(false));
            jobs.drain(..).rev().for_each(|waiting| self.queue.lock().put_back(waiting));
        }
        let mut queue = self.queue.lock();
        self.sequencer.turns.fetch_sub(1, Relaxed);
        if self.should_line_up(&queue) {
            self.line_up(queue);
        } else {
            queue.turn = Turn::Gathering;
            drop(queue);
        }
        // Giving the receipts on an async thread wakes one thread, not one for each.
        let lane = Arc::clone(self);
        self.sequencer.tasks.spawn(async move {
            for mut waiting in jobs {
                waiting.job.finish(true);
            }
            lane.gather().await;
        });
    }

    pub fn is_failing(&self) -> bool {
        self.failing.load(Relaxed)
    }

    fn take_turn(self: Arc<Self>, store: &Store, connection: &mut Connection) {
        let mut jobs = Vec::new();
        let written = store.write(connection, &mut self.cache.lock(), crate::now, |batch| {
            if self.is_failing() {
                // A commit of nothing succeeds on a full disk, and must not pass for recovery.
                batch.put_memo(Key(0), Some((&rand::random::<[u8; 16]>(), Time(0))))?;
            }
            // Taken once the head is locked, so that a stop never waits behind a batch not yet begun.
            jobs = self.queue.lock().take_batch(self.is_failing());
            jobs.iter_mut().try_for_each(|waiting| waiting.job.run(batch))
        });
        let committed = written.is_ok();
        match (written, self.failing.swap(!committed, Relaxed)) {
            (Ok(((), changes)), was_failing) => {
                if was_failing {
                    tracing::warn!("the ledger can be written again");
                }
                self.publish(changes);
            }
            (Err(cause), was_failing) => {
                if !was_failing {
                    tracing::error!("the ledger cannot be written, so calls are refused: {cause}");
                }
                // Everyone who waits is told now, rather than after a failure for each batch.
                let mut queue = self.queue.lock();
                let Queue { first, rest, bytes, pressing, .. } = &mut *queue;
                jobs.extend(first.drain(..).chain(rest.drain(..)));
                (*bytes, *pressing) = (0, 0);
            }
        }
        self.end_turn(jobs, committed);
    }

    fn publish(&self, changes: Changes) {
        let stops_changed = *self.stops.read() != changes.stops;
        if stops_changed {
            *self.stops.write() = changes.stops;
        }
        self.watchers.wake_between(changes.others);
        match changes.calls {
            Some(calls) if !stops_changed => self.watchers.wake(&calls),
            _ => self.watchers.wake_all(),
        }
    }
}

pub(crate) struct Sequencer {
    tasks: tokio::runtime::Handle,
    /// `None` in the line ends a writer.
    line: Mutex<VecDeque<Option<Arc<Lane>>>>,
    joined: Condvar,
    /// How many lanes are in the line or with a writer.
    turns: AtomicUsize,
}

impl Sequencer {
    pub fn start(store: &Arc<Store>) -> std::io::Result<Arc<Self>> {
        let (line, joined, turns) = Default::default();
        let sequencer =
            Arc::new(Self { tasks: tokio::runtime::Handle::current(), line, joined, turns });
        for _ in 0..if store.is_shared() { SHARED_WRITERS } else { 1 } {
            let (sequencer, store) = (Arc::clone(&sequencer), Arc::clone(store));
            std::thread::Builder::new()
                .name("sequencer".into())
                .spawn(move || sequencer.write(&store))?;
        }
        Ok(sequencer)
    }

    pub fn end(&self) {
        self.line.lock().extend(std::iter::repeat_n(None, SHARED_WRITERS));
        self.joined.notify_all();
    }

    fn schedule(&self, lane: Arc<Lane>) {
        self.line.lock().push_back(Some(lane));
        self.joined.notify_one();
    }

    fn write(&self, store: &Store) {
        let mut connection = Connection::default();
        loop {
            let mut line = self.line.lock();
            self.joined.wait_while(&mut line, |line| line.is_empty());
            let Some(Some(lane)) = line.pop_front() else { return };
            drop(line);
            lane.take_turn(store, &mut connection);
        }
    }
}

#[cfg(test)]
mod tests;
