//! Long-lived streams that say when a list or a resource has changed.

use std::{collections::HashMap, sync::Arc};

use ambit_core::{Actor, Name};
use ambit_mcp::{
    Era, RawObject, meta, method, sse,
    write::{self, Members},
};
use ambit_runtime::{Caller, Code, Error, ListKind, Subscriptions};
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::sync::broadcast::{Receiver, Sender, error::RecvError};

use super::{
    McpDoor, Request,
    refusal::{Refusal, Result},
    respond::{self, QUIET, Response},
    session::Session,
    subscriptions::{self, MAX_SUBSCRIPTIONS},
};

const MAX_STREAMS: usize = 4096;
/// So that one agent cannot take them all.
const MAX_STREAMS_EACH: usize = 256;
const RESOURCES_FILTER: &str = "resourceSubscriptions";

#[derive(Clone, Copy)]
struct List {
    kind: ListKind,
    filter: &'static str,
    notification: &'static str,
}

const LISTS: [List; 3] = [
    List { kind: ListKind::Tools, filter: "toolsListChanged", notification: method::TOOLS_CHANGED },
    List {
        kind: ListKind::Resources,
        filter: "resourcesListChanged",
        notification: method::RESOURCES_CHANGED,
    },
    List {
        kind: ListKind::Prompts,
        filter: "promptsListChanged",
        notification: method::PROMPTS_CHANGED,
    },
];

/// `subscriptions/listen`
pub(super) fn listen(door: &Arc<McpDoor>, request: &Request<'_>) -> Result<Response> {
    let filter = request.params.notifications.and_then(|filter| RawObject::parse(filter).ok());
    let filter =
        filter.ok_or_else(|| Refusal::invalid_params("`notifications` must be an object"))?;
    let wanted = |list: &List| filter.get(list.filter).is_some_and(|flag| flag.get() == "true");
    let lists = LISTS.into_iter().filter(wanted).collect();
    let uris =
        filter.get(RESOURCES_FILTER).map_or(Ok(None), |uris| serde_json::from_str(uris.get()));
    let uris: Option<Vec<String>> = uris.map_err(|_| {
        Refusal::invalid_params(format!("`{RESOURCES_FILTER}` must be a list of URIs"))
    })?;
    let mut uris = uris.unwrap_or_default();
    if uris.len() > MAX_SUBSCRIPTIONS {
        return Err(subscriptions::too_many());
    }
    uris.retain(|uri| request.caller.may_subscribe(uri));
    let mut watch =
        Watch::open(door, request.caller, Listener::Subscription(request.id.to_owned()), lists)?;
    watch.subscribe(uris);
    let acknowledged = respond::event(|out| {
        write::notification(out, method::LISTEN_ACKNOWLEDGED, |params| {
            watch.tag(params);
            params.object("notifications", |accepted| {
                for list in &watch.lists {
                    accepted.value(list.filter, &true);
                }
                if !watch.uris.is_empty() {
                    accepted.value(RESOURCES_FILTER, &watch.uris);
                }
            });
        });
    });
    Ok(watch.into_response(acknowledged))
}

/// A legacy session's GET.
pub(super) async fn of_session(
    door: &Arc<McpDoor>,
    caller: &Caller,
    session: Session,
) -> Result<Response> {
    let mut watch = Watch::open(door, caller, Listener::Session(session), LISTS.into())?;
    watch.subscribe(subscriptions::of(caller, session).await?);
    Ok(watch.into_response(sse::KEEP_ALIVE.into()))
}

pub(super) struct Streams {
    /// How many each agent of each tenant has.
    open: Mutex<HashMap<(Name, Actor), usize>>,
    woken: Sender<u64>,
}

impl Default for Streams {
    fn default() -> Self {
        Self { open: Mutex::default(), woken: Sender::new(64) }
    }
}

impl Streams {
    /// Makes the session's streams on this node read its subscriptions now.
    pub fn wake(&self, session: Session) {
        self.woken.send(session.nonce).ok();
    }

    fn enter(&self, caller: &Caller) -> Result<()> {
        let (mut open, owner) = (self.open.lock(), owner(caller));
        let own = open.get(&owner).copied().unwrap_or(0);
        if own >= MAX_STREAMS_EACH || open.values().sum::<usize>() >= MAX_STREAMS {
            let limits = format!("{MAX_STREAMS_EACH} for one agent and {MAX_STREAMS} in all");
            let why = format!("too many streams are open: the limit is {limits}");
            return Err(Error::new(Code::Busy, why).into());
        }
        open.insert(owner, own + 1);
        Ok(())
    }

    fn leave(&self, caller: &Caller) {
        let (mut open, owner) = (self.open.lock(), owner(caller));
        if let Some(own) = open.remove(&owner).filter(|own| *own > 1) {
            open.insert(owner, own - 1);
        }
    }
}

fn owner(caller: &Caller) -> (Name, Actor) {
    (caller.tenant_name().clone(), caller.actor().clone())
}

enum Listener {
    /// The id of the request that opened it.
    Subscription(Box<RawValue>),
    Session(Session),
}

struct Watch {
    door: Arc<McpDoor>,
    caller: Caller,
    listener: Listener,
    lists: Vec<List>,
    changes: Receiver<ListKind>,
    uris: Vec<String>,
    subscriptions: Subscriptions,
    woken: Receiver<u64>,
}

impl Watch {
    fn open(
        door: &Arc<McpDoor>,
        caller: &Caller,
        listener: Listener,
        lists: Vec<List>,
    ) -> Result<Self> {
        door.streams.enter(caller)?;
        let changes = caller.list_changes();
        Ok(Self {
            door: Arc::clone(door),
            caller: caller.clone(),
            listener,
            lists,
            changes,
            uris: Vec::new(),
            subscriptions: Subscriptions::of(caller.clone()),
            woken: door.streams.woken.subscribe(),
        })
    }

    fn subscribe(&mut self, uris: Vec<String>) {
        self.subscriptions.set(&uris);
        self.uris = uris;
    }

    fn into_response(self, first: Vec<u8>) -> Response {
        let rest = stream::unfold(Some(self), |watch| async {
            let mut watch = watch?;
            Some(match watch.next().await {
                Some(events) => (events, Some(watch)),
                None => (watch.farewell()?, None),
            })
        });
        respond::events(stream::iter([first]).chain(rest))
    }

    /// `None` once the stream must end.
    async fn next(&mut self) -> Option<Vec<u8>> {
        let session = match self.listener {
            Listener::Session(session) => Some(session),
            Listener::Subscription(_) => None,
        };
        let woken = async {
            let is_for_another = |nonce| session.is_none_or(|session| session.nonce != nonce);
            while self.woken.recv().await.is_ok_and(is_for_another) {}
        };
        let (mut change, mut updated) = (None, None);
        tokio::select! {
            () = self.door.runtime.draining() => return None,
            () = tokio::time::sleep(QUIET) => {}
            () = woken => {}
            heard = self.changes.recv() => change = Some(heard),
            uri = self.subscriptions.next() => updated = uri,
        };
        self.caller.confirm().await.ok()?;
        let uris = match session {
            Some(session) if session.has_ended(&self.caller).await => return None,
            Some(session) => subscriptions::of(&self.caller, session).await.ok(),
            None => None,
        };
        self.subscribe(uris.unwrap_or_else(|| self.uris.clone()));
        let has_changed = |list: &&List| match change {
            Some(Ok(kind)) => kind == list.kind,
            Some(Err(RecvError::Lagged(_))) => true,
            Some(Err(RecvError::Closed)) | None => false,
        };
        let mut out = sse::KEEP_ALIVE.to_vec();
        for list in self.lists.iter().filter(has_changed) {
            sse::event(&mut out, |out| {
                write::notification(out, list.notification, |p| self.tag(p))
            });
        }
        if let Some(uri) = updated.filter(|uri| self.uris.contains(uri)) {
            sse::event(&mut out, |out| {
                write::notification(out, method::RESOURCE_UPDATED, |p| {
                    self.tag(p.value("uri", &uri))
                })
            });
        }
        (!matches!(change, Some(Err(RecvError::Closed)))).then_some(out)
    }

    /// A subscription's result tells its client that the stream ended, and did not break.
    fn farewell(&self) -> Option<Vec<u8>> {
        let Listener::Subscription(id) = &self.listener else { return None };
        Some(respond::event(|out| {
            write::result(out, id, |result| {
                respond::mark_complete(result, Era::Modern);
                self.tag(result);
            });
        }))
    }

    fn tag(&self, members: &mut Members) {
        if let Listener::Subscription(id) = &self.listener {
            members.object("_meta", |members| {
                members.raw(meta::SUBSCRIPTION_ID, id);
            });
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.door.streams.leave(&self.caller);
    }
}
