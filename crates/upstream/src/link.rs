//! One child process or HTTP session, and what is known about it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use ambit_mcp::write::{self, Members};
use ambit_mcp::{Capabilities, Era, ErrorObject, meta, method, version};
use arc_swap::ArcSwapOption;
use serde_json::value::RawValue;
use tokio::sync::{Mutex, oneshot};
use tokio::time::Instant;

use crate::connector::Settings;
use crate::exchange::exchange;
use crate::handshake::{self, Offers};
use crate::incoming::Answer;
use crate::listing::{self, Listed};
use crate::wire::{Failure, LinkState, Outgoing, Wire};
use crate::{Fault, ListKind};

pub(crate) struct Link {
    pub wire: Wire,
    pub era: Era,
    pub offers: Offers,
    next_id: AtomicU64,
    tools: ArcSwapOption<Listed>,
    /// Held while listing, so that waiting calls share one listing.
    listing: Mutex<()>,
    /// Dropping it ends the child or session.
    _alive: oneshot::Sender<()>,
}

impl Link {
    pub fn new(wire: Wire, alive: oneshot::Sender<()>) -> Self {
        Self {
            wire,
            era: Era::Legacy,
            offers: Offers::default(),
            next_id: AtomicU64::new(1),
            tools: ArcSwapOption::empty(),
            listing: Mutex::new(()),
            _alive: alive,
        }
    }

    /// `version` is `None` until `initialize` has settled it.
    pub fn speak(&mut self, era: Era, version: Option<&'static str>) {
        self.era = era;
        if let Wire::Http(session) = &mut self.wire {
            session.speak(era, version);
        }
    }

    pub fn state(&self) -> &LinkState {
        self.wire.state()
    }

    pub fn settings(&self) -> &Settings {
        &self.state().settings
    }

    /// Whether the upstream can tell this link from another, and so keep state for it.
    pub fn is_stateful(&self) -> bool {
        match &self.wire {
            Wire::Stdio(_) => true,
            Wire::Http(session) => session.has_id(),
        }
    }

    /// Whether MCP's request headers are sent, and disconnecting is how to cancel.
    pub fn is_modern_http(&self) -> bool {
        self.era == Era::Modern && matches!(self.wire, Wire::Http(_))
    }

    pub fn next_id(&self) -> u64 {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }

    /// The last listing, unless there is reason to doubt it.
    pub fn trusted_tools(&self) -> Option<Arc<Listed>> {
        self.tools.load_full().filter(|listed| listed.doubts == self.state().doubts())
    }

    /// Lists the tools first if there is no listing to trust.
    pub async fn tools(&self) -> Result<Arc<Listed>, Failure> {
        let _turn = self.listing.lock().await;
        match self.trusted_tools() {
            Some(listed) => Ok(listed),
            None => self.list_tools().await,
        }
    }

    /// Lists the tools again. Meanwhile, and if it fails, calls go by the last listing.
    pub async fn refresh_tools(&self) -> Result<Arc<Listed>, Failure> {
        let _turn = self.listing.lock().await;
        self.list_tools().await
    }

    async fn list_tools(&self) -> Result<Arc<Listed>, Failure> {
        let listed = listing::tools(self).await.map(Arc::new);
        match (&listed, &self.wire) {
            (Ok(listed), _) => self.tools.store(Some(listed.clone())),
            // A child that has nothing else to do and still does not answer has hung.
            (Err(Failure::TimedOut), Wire::Stdio(child)) if child.is_idle() => child.state.retire(),
            (Err(_), _) => {}
        }
        listed
    }

    /// Makes a request of Ambit's own.
    pub async fn request(
        &self,
        method: &'static str,
        timeout: Duration,
        params: impl FnOnce(&mut Members),
    ) -> Result<Answer, Failure> {
        let id = self.next_id();
        let body = self.own_request(id, method, params);
        let outgoing = Outgoing { id, method, body, subject: None, mirrored: None };
        exchange(self, outgoing, None, &mut (Instant::now() + timeout)).await
    }

    /// The request that subscribes to changes, where the upstream needs one.
    pub fn subscription(&self) -> Option<Vec<u8>> {
        let kinds = ListKind::ALL.into_iter().filter(|kind| self.offers.announces_changes(*kind));
        if self.era == Era::Legacy || kinds.clone().next().is_none() {
            return None;
        }
        Some(self.own_request(self.next_id(), method::LISTEN, |params| {
            params.object("notifications", |filter| {
                for kind in kinds {
                    filter.value(&format!("{}ListChanged", kind.capability()), &true);
                }
            });
        }))
    }

    pub fn refusal(&self, method: &str, error: &RawValue) -> Fault {
        let message = ErrorObject::parse(error).map(|error| error.message).unwrap_or_default();
        self.settings().secrets.fault(format!("it refused {method}"), message)
    }

    fn own_request(&self, id: u64, method: &str, fill: impl FnOnce(&mut Members)) -> Vec<u8> {
        let mut body = Vec::new();
        write::request(&mut body, &id, method, |params| {
            fill(params);
            if self.era == Era::Modern {
                params.object("_meta", |members| {
                    modern_meta(members, Capabilities::NONE);
                    members.object(meta::CLIENT_INFO, handshake::client_info);
                });
            }
        });
        body
    }
}

/// The members of `_meta` that every modern request needs.
pub(crate) fn modern_meta(members: &mut Members, capabilities: Capabilities) {
    members
        .value(meta::PROTOCOL_VERSION, version::MODERN)
        .object(meta::CLIENT_CAPABILITIES, |declared| capabilities.write(declared));
}
