//! Long-lived streams that say when a list has changed.

use std::{collections::HashMap, sync::Arc};

use ambit_core::{Actor, Name};
use ambit_mcp::{
    Era, RawObject, meta, method, sse,
    write::{self, Members},
};
use ambit_runtime::{Caller, Code, Error, ListKind};
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::sync::broadcast::{Receiver, error::RecvError};

use super::{
    McpDoor, Request,
    refusal::{Refusal, Result},
    respond::{self, QUIET, Response},
    session::Session,
};

const MAX_STREAMS: usize = 4096;
/// So that one agent cannot take them all.
const MAX_STREAMS_EACH: usize = 256;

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
    let watch =
        Watch::open(door, request.caller, Listener::Subscription(request.id.to_owned()), lists)?;
    let acknowledged = respond::event(|out| {
        write::notification(out, method::LISTEN_ACKNOWLEDGED, |params| {
            watch.tag(params);
            params.object("notifications", |accepted| {
                for list in &watch.lists {
                    accepted.value(list.filter, &true);
                }
            });
        });
    });
    Ok(watch.into_response(acknowledged))
}

/// A legacy session's GET.
pub(super) fn of_session(
    door: &Arc<McpDoor>,
    caller: &Caller,
    session: Session,
) -> Result<Response> {
    let watch = Watch::open(door, caller, Listener::Session(session), LISTS.into())?;
    Ok(watch.into_response(sse::KEEP_ALIVE.into()))
}

/// How many streams each agent of each tenant has open.
#[derive(Default)]
pub(super) struct Streams(Mutex<HashMap<(Name, Actor), usize>>);

impl Streams {
    fn enter(&self, caller: &Caller) -> Result<()> {
        let (mut open, owner) = (self.0.lock(), owner(caller));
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
        let (mut open, owner) = (self.0.lock(), owner(caller));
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
        Ok(Self { door: Arc::clone(door), caller: caller.clone(), listener, lists, changes })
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
        let change = tokio::select! {
            () = self.door.runtime.draining() => return None,
            change = tokio::time::timeout(QUIET, self.changes.recv()) => change,
        };
        self.caller.confirm().await.ok()?;
        if let Listener::Session(session) = self.listener
            && session.has_ended(&self.caller).await
        {
            return None;
        }
        let has_changed = |list: &&List| match change {
            Ok(Ok(kind)) => kind == list.kind,
            Ok(Err(RecvError::Lagged(_))) => true,
            Ok(Err(RecvError::Closed)) | Err(_) => false,
        };
        let mut out = sse::KEEP_ALIVE.to_vec();
        for list in self.lists.iter().filter(has_changed) {
            sse::event(&mut out, |out| {
                write::notification(out, list.notification, |p| self.tag(p))
            });
        }
        (!matches!(change, Ok(Err(RecvError::Closed)))).then_some(out)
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
