//! What a call's entries hold, from its asking to its ending.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::is_false;
use crate::{
    Actor, CallId, Digest, Key, Level, Name, NodeId, OutputId, Reason, SessionId, Status, StopId,
    Time, Via,
    approval::Terms,
    config::Content,
    judge::Target,
    license::Leave,
    plan::Planned,
    stop::{Stop, Work},
    task::Labels,
};

fn is_untrusted(content: &Content) -> bool {
    *content == Content::Untrusted
}

/// A call and what was decided about it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Asked {
    pub call: CallId,
    pub by: Actor,
    pub via: Via,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Arc<Labels>>,
    /// Ambit made it, to read a fact. Its caller never sees it.
    #[serde(default, skip_serializing_if = "is_false")]
    pub lookup: bool,
    /// The lookups that it was judged with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<CallId>,
    /// The accepted outputs that its arguments are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<OutputId>,
    /// If it is a step of a plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub planned: Option<Box<Planned>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<Key>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<Key>,
    /// How far its result can be relied on.
    #[serde(default, skip_serializing_if = "is_untrusted")]
    pub content: Content,
    #[serde(flatten)]
    pub target: Target,
    pub level: Level,
    /// What let it act alone, where that took a license.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leave: Option<Leave>,
    pub policy: u64,
    pub status: Status,
    #[serde(flatten)]
    pub cause: Cause,
    /// Of the caller, upstream, name and exact arguments.
    pub digest: Digest,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hold: Option<Hold>,
    /// The node that sends it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<NodeId>,
    /// The caller runs it and reports back, instead of Ambit sending it.
    #[serde(default, skip_serializing_if = "is_false")]
    pub run_by_caller: bool,
    /// Once it runs, a repeat is a new call; and unreported it ends `expired`, not `unknown`.
    #[serde(default, skip_serializing_if = "is_false")]
    pub report_optional: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeat: Option<Key>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub once: Option<Key>,
    /// For a request to a model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reservation: Option<Box<crate::model::Reservation>>,
    /// How its client names the request, should it cancel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handle: Option<Key>,
}

impl Asked {
    pub fn work(&self) -> Work<'_> {
        let Self { by, version, model, session, target, .. } = self;
        Work {
            by,
            version: version.as_ref(),
            model: model.as_ref(),
            session: *session,
            task: self.task.as_deref(),
            target: Some(target),
        }
    }
}

/// Why a call has its status.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<StopId>,
    /// When an exhausted budget renews, or from when an unknown outcome can be resolved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<Digest>,
}

impl From<Reason> for Cause {
    fn from(reason: Reason) -> Self {
        Self { reason: Some(reason), ..Self::default() }
    }
}

impl From<&Stop> for Cause {
    fn from(stop: &Stop) -> Self {
        Self { stop: Some(stop.stop), ..stop.reason().into() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hold {
    #[serde(flatten)]
    pub terms: Terms,
    pub deadline: Time,
    /// Its session had been given untrusted content before it asked.
    #[serde(default, skip_serializing_if = "is_false")]
    pub untrusted: bool,
    /// The definition that the approver's yes is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<Digest>,
}

/// A held call may now run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Released {
    pub call: CallId,
    /// `running`, or `approved` until its caller claims it.
    pub status: Status,
    pub policy: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<NodeId>,
    /// For a hand-over: the person whose act it now is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub taken_by: Option<Name>,
    /// The lookups that it was judged again with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<CallId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<Key>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub once: Option<Key>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ended {
    pub call: CallId,
    pub status: Status,
    #[serde(flatten)]
    pub cause: Cause,
    /// Who rejected, cancelled or resolved it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Actor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<Via>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Digest>,
    /// The result is in the vault.
    #[serde(default, skip_serializing_if = "is_false")]
    pub kept: bool,
    /// The result is a JSON-RPC error.
    #[serde(default, skip_serializing_if = "is_false")]
    pub rpc_error: bool,
    /// What a request to a model was charged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metered: Option<Box<crate::model::Metered>>,
    /// The lookups that denied it when it was approved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<CallId>,
}

impl Ended {
    pub fn new(call: CallId, status: Status, cause: Cause) -> Self {
        Self {
            call,
            status,
            cause,
            by: None,
            via: None,
            result: None,
            kept: false,
            rpc_error: false,
            metered: None,
            evidence: Vec::new(),
        }
    }
}
