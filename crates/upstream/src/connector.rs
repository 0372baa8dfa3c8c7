//! Opening links to one upstream.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ambit_mcp::{Capabilities, Era};
use tokio::sync::{Notify, oneshot, watch};

use crate::link::Link;
use crate::secrets::Secrets;
use crate::wire::{Closing, LinkState, Wire};
use crate::{Fault, OnChange, SetupError, Spec, Transport, handshake, http, stdio};

/// Keeps deadlines within what a clock can hold.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const LEAST_PATIENCE: Duration = Duration::from_secs(10);
/// A low limit on results must not stop the tools from being listed.
const LEAST_MESSAGE_LIMIT: usize = 8 << 20;
const ENVELOPE_BYTES: usize = 1024;

/// A spec as links use it.
pub(crate) struct Settings {
    pub timeout: Duration,
    /// How long Ambit's own requests may take. A short `timeout` is meant for calls.
    pub patience: Duration,
    pub shared: bool,
    pub roots: bool,
    pub max_result_bytes: usize,
    pub max_message_bytes: usize,
    pub secrets: Secrets,
    pub on_change: OnChange,
}

impl Settings {
    /// The part of what a client can answer that the upstream may know about.
    pub fn disclose(&self, client: Capabilities) -> Capabilities {
        Capabilities { roots: client.roots && self.roots, tasks: false, ..client }
    }
}

pub(crate) enum Target {
    Stdio(stdio::Launch),
    Http(Arc<http::Client>),
}

pub(crate) struct Connector {
    pub settings: Arc<Settings>,
    pub target: Target,
    pub shutting_down: watch::Sender<bool>,
    /// Spares further links the probe, which some legacy servers are slow to refuse.
    known_legacy: AtomicBool,
}

impl Connector {
    pub fn new(spec: &Spec, on_change: OnChange) -> Result<Self, SetupError> {
        let mut secrets = Secrets::default();
        let target = match &spec.transport {
            Transport::Stdio { command, args, env, cwd } => {
                Target::Stdio(stdio::Launch::resolve(command, args, env, cwd, &mut secrets)?)
            }
            Transport::Http { url, headers } => {
                let endpoint = http::Endpoint::resolve(url, headers, &mut secrets)?;
                Target::Http(Arc::new(http::Client::new(endpoint)))
            }
        };
        let largest_reply = spec.max_result_bytes.saturating_add(ENVELOPE_BYTES);
        let settings = Arc::new(Settings {
            timeout: spec.timeout.min(LONGEST_TIMEOUT),
            patience: spec.timeout.clamp(LEAST_PATIENCE, LONGEST_TIMEOUT),
            shared: spec.shared,
            roots: spec.roots,
            max_result_bytes: spec.max_result_bytes,
            max_message_bytes: largest_reply.max(LEAST_MESSAGE_LIMIT),
            secrets,
            on_change,
        });
        let shutting_down = watch::Sender::new(false);
        Ok(Self { settings, target, shutting_down, known_legacy: false.into() })
    }

    pub fn is_stdio(&self) -> bool {
        matches!(self.target, Target::Stdio(_))
    }

    pub async fn open(&self, monitor: Option<&Arc<Notify>>) -> Result<Link, Fault> {
        let probe = !self.known_legacy.load(Ordering::Relaxed);
        let mut opened = self.attempt(probe, monitor).await;
        // The server may have changed era, and some legacy children die of being probed.
        if opened.is_err() && (!probe || self.is_stdio()) {
            opened = self.attempt(!probe, monitor).await;
        }
        let legacy = opened.as_ref().is_ok_and(|link| link.era == Era::Legacy);
        self.known_legacy.store(legacy, Ordering::Relaxed);
        opened
    }

    async fn attempt(&self, probe: bool, monitor: Option<&Arc<Notify>>) -> Result<Link, Fault> {
        let (alive, link_dropped) = oneshot::channel();
        let mut closing = Closing { link_dropped, shutting_down: self.shutting_down.subscribe() };
        if *closing.shutting_down.borrow() {
            return Err(Fault::shut_down());
        }
        let state = LinkState::new(self.settings.clone(), monitor.cloned());
        match &self.target {
            Target::Stdio(launch) => {
                let child = stdio::Child::start(launch, state, closing)?;
                let link = handshake::open(Link::new(Wire::Stdio(child), alive), probe).await?;
                if let Some(subscription) = link.subscription() {
                    link.wire.tell(subscription).await?;
                }
                Ok(link)
            }
            Target::Http(client) => {
                let wire = Wire::Http(http::Session::new(client.clone(), state));
                let link = tokio::select! {
                    link = handshake::open(Link::new(wire, alive), probe) => link?,
                    _ = closing.shutting_down.wait_for(|down| *down) => Err(Fault::shut_down())?,
                };
                if let Wire::Http(session) = &link.wire {
                    tokio::spawn(http::attend(session.clone(), link.subscription(), closing));
                }
                Ok(link)
            }
        }
    }
}
