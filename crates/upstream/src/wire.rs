//! The two transports behind one interface.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use ambit_mcp::Mirrors;
use serde_json::value::RawValue;
use tokio::sync::{Notify, Semaphore, broadcast, oneshot, watch};

use crate::connector::Settings;
use crate::incoming::Incoming;
use crate::{Fault, ListKind, http, stdio};

/// Messages that nobody waits for, such as cancellations, still on their way over one link.
const MAX_BACKGROUND_MESSAGES: usize = 256;

/// Asked just before the first byte is written.
pub(crate) type Gate<'a> = &'a (dyn Fn() -> bool + Sync);

#[derive(Clone)]
pub(crate) enum Wire {
    Stdio(Arc<stdio::Child>),
    Http(http::Session),
}

pub(crate) struct Outgoing<'a> {
    pub id: u64,
    pub method: &'static str,
    pub body: Vec<u8>,
    /// The name or URI that a caller's request is about. Ambit's own requests have none.
    pub subject: Option<&'a str>,
    pub mirrored: Option<(&'a Mirrors, &'a RawValue)>,
}

pub(crate) enum Failure {
    /// It certainly did not run.
    Unsent(Fault),
    Withdrawn,
    /// The upstream has forgotten the session, so it did not run.
    SessionExpired,
    TooLarge,
    TimedOut,
    Lost(Fault),
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Fault {
        match failure {
            Failure::Unsent(fault) | Failure::Lost(fault) => fault,
            Failure::Withdrawn => Fault::new("the request was withdrawn"),
            Failure::SessionExpired => Fault::new("it does not know the session that it opened"),
            Failure::TooLarge => Fault::new("its reply is too large"),
            Failure::TimedOut => Fault::timed_out(),
        }
    }
}

/// What arrives for one request.
pub(crate) enum Inbox<'a> {
    Stdio(stdio::Inbox<'a>),
    Http(http::Inbox<'a>),
}

impl Wire {
    pub async fn send(&self, outgoing: Outgoing<'_>, gate: Gate<'_>) -> Result<Inbox<'_>, Failure> {
        match self {
            Wire::Stdio(child) => child.send(outgoing, gate).await.map(Inbox::Stdio),
            Wire::Http(session) => session.send(outgoing, gate).await.map(Inbox::Http),
        }
    }

    /// Sends a message that has no answer.
    pub async fn tell(&self, message: Vec<u8>) -> Result<(), Failure> {
        match self {
            Wire::Stdio(child) => child.write(message, &|| true).await,
            Wire::Http(session) => session.tell(message).await,
        }
    }

    /// Like `tell`, for those who cannot wait. An upstream that is far behind misses the message.
    pub fn tell_later(&self, message: Vec<u8>) {
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let Ok(place) = self.state().background.clone().try_acquire_owned() else { return };
        let wire = self.clone();
        runtime.spawn(async move {
            let _place = place;
            tokio::time::timeout(wire.state().settings.patience, wire.tell(message)).await.ok();
        });
    }

    pub fn state(&self) -> &LinkState {
        match self {
            Wire::Stdio(child) => &child.state,
            Wire::Http(session) => &session.state,
        }
    }
}

impl Inbox<'_> {
    /// Nothing is lost if this is dropped while it waits.
    pub async fn next(&mut self) -> Result<Incoming, Failure> {
        match self {
            Inbox::Stdio(inbox) => inbox.next().await,
            Inbox::Http(inbox) => inbox.next().await,
        }
    }
}

/// What a link shares with its transport and its background task.
pub(crate) struct LinkState {
    pub settings: Arc<Settings>,
    /// The URIs of resources that have changed.
    pub updates: broadcast::Sender<String>,
    /// Only the primary link has one.
    monitor: Option<Arc<Notify>>,
    /// Goes up whenever the last listing of tools can no longer be trusted.
    doubts: AtomicU64,
    retired: AtomicBool,
    background: Arc<Semaphore>,
}

impl LinkState {
    pub fn new(settings: Arc<Settings>, monitor: Option<Arc<Notify>>) -> Arc<Self> {
        let background = Arc::new(Semaphore::new(MAX_BACKGROUND_MESSAGES));
        let updates = broadcast::Sender::new(64);
        Arc::new(Self {
            settings,
            updates,
            monitor,
            doubts: 0.into(),
            retired: false.into(),
            background,
        })
    }

    pub fn changed(&self, kind: ListKind) {
        match kind {
            ListKind::Tools => self.doubt_tools(),
            ListKind::Resources | ListKind::Prompts => (self.settings.on_change)(kind),
        }
    }

    pub fn updated(&self, uri: String) {
        self.updates.send(uri).ok();
    }

    /// Makes the next call list the tools first.
    pub fn doubt_tools(&self) {
        self.doubts.fetch_add(1, Ordering::SeqCst);
        if let Some(monitor) = &self.monitor {
            monitor.notify_one();
        }
    }

    pub fn doubts(&self) -> u64 {
        self.doubts.load(Ordering::SeqCst)
    }

    /// Makes the next request open a new link. Those under way carry on.
    pub fn retire(&self) {
        self.retired.store(true, Ordering::SeqCst);
        self.doubt_tools();
    }

    pub fn is_retired(&self) -> bool {
        self.retired.load(Ordering::SeqCst)
    }
}

/// Tells a link's background task to clean up. Shutdown waits until each of these is dropped.
pub(crate) struct Closing {
    pub link_dropped: oneshot::Receiver<()>,
    pub shutting_down: watch::Receiver<bool>,
}

impl Closing {
    pub async fn wait(&mut self) {
        tokio::select! {
            _ = &mut self.link_dropped => {}
            _ = self.shutting_down.wait_for(|down| *down) => {}
        }
    }
}
