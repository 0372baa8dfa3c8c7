use ambit_core::{
    Actor, CallId, ChangeId, Digest, Name, Reason, Span, Time, Verdict,
    compare::{Comparison, Direction},
    config::{Problem, Source},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct MakeChange {
    pub source: Source,
    /// The version that this replaces. The change is refused if that is no longer the active one.
    pub base_version: u64,
    /// Set by `ambit apply`, which will not silently replace a version that came from elsewhere.
    #[serde(default)]
    pub from_file: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct RollBack {
    pub to_version: u64,
    pub base_version: u64,
}

/// A contract, with the keys that it has in `ambit.yaml`, in camelCase.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RegisterAgent {
    pub name: Name,
    /// Default: the active version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_version: Option<u64>,
    /// Such as `owner`, `purpose`, `adapter`, `queues`, `taskTypes`, `capacity`, and the grants
    /// `factGroups`, `tools` and `actions`.
    #[serde(flatten)]
    pub contract: std::collections::BTreeMap<String, serde_json::Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Changed {
    /// The active version, now.
    pub version: u64,
    /// False if the source was the active one already, or if the change waits for a second owner.
    pub changed: bool,
    /// Absent if there was nothing to change.
    pub change: Option<ChangeView>,
    pub warnings: Vec<Problem>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeState {
    /// It waits for a second owner.
    Proposed,
    Active,
    /// It was active once.
    Superseded,
    Rejected,
    Expired,
    /// Another change was made first.
    Outdated,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangeView {
    pub change_id: ChangeId,
    pub state: ChangeState,
    /// The version that it became.
    pub version: Option<u64>,
    pub base_version: u64,
    pub direction: Direction,
    pub author: Actor,
    /// Who approved or rejected it.
    pub reviewer: Option<Actor>,
    pub made_at: Time,
    pub decided_at: Option<Time>,
    pub deadline: Option<Time>,
    pub from_file: bool,
    pub rolls_back_to: Option<u64>,
    /// Why it was rejected.
    pub reason: Option<String>,
    /// Of the source. An approval must name it.
    pub digest: Digest,
    /// As it was worked out when the change was made. Not in lists, nor for the first version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<Preview>,
    /// For owners. Not in lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
}

/// A list that comes newest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    pub cursor: Option<String>,
    /// From 1 to 500. Default: 50.
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct AskPreview {
    pub source: Source,
    /// How far back to replay. Default: `30d`.
    pub since: Option<Span>,
    /// Replay only the latest ledger entries, as the preview that is kept with a change does.
    #[serde(default)]
    pub quick: bool,
}

/// A change's blast radius, twice over.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Preview {
    pub base_version: u64,
    pub needs_second_owner: bool,
    /// It waits for an owner's passkey: their own, if they are the only one.
    pub needs_passkey: bool,
    /// Exact, from the two policies.
    pub comparison: Comparison,
    /// From the calls that were really made.
    pub replay: Replay,
    /// Versions that it moves to a later stage, with their evidence.
    pub promotions: Vec<super::Promotion>,
}

/// Recorded calls, judged in order under the active policy and under the new one. Both sides use
/// today's licenses and no stops, so that every flip is the change's doing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Replay {
    /// The time of the first call.
    pub since: Option<Time>,
    pub replayed: u64,
    pub flipped: u64,
    /// At most 100 kinds: those that loosen first, then the commonest.
    pub flips: Vec<Flip>,
    pub not_replayed: Vec<NotReplayed>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Flip {
    pub caller: Actor,
    /// Absent for a resource, a prompt, or a name that neither policy lists.
    pub action: Option<Name>,
    pub before: Verdict,
    pub after: Verdict,
    /// Of the stricter side.
    pub reason: Option<Reason>,
    pub rule: Option<Name>,
    pub count: u64,
    pub examples: Vec<CallId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct NotReplayed {
    pub why: String,
    pub count: u64,
}

/// One line of a preview as it is worked out. The last is the `preview`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum PreviewStep {
    /// In ledger entries.
    Progress {
        done: u64,
        total: u64,
    },
    Preview(Box<Preview>),
}
