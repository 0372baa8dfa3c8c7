use ambit_core::{
    Actor, CallId, Name, Role, Span, StopId, Time, TokenId, Via,
    config::Source,
    stop::{ScopeType, StopKind},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// Who the caller is.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Me {
    pub tenant: Name,
    pub actor: Actor,
    pub via: Via,
    pub roles: Vec<Role>,
    /// Where people reach the console.
    #[serde(rename = "publicUrl")]
    pub public_url: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct MakeStop {
    #[serde(deserialize_with = "scope_or_near_names")]
    pub scope_type: ScopeType,
    pub scope_ref: Option<Name>,
    pub reason: String,
    /// Default: `fleet` for that scope, otherwise `tenant`.
    pub kind: Option<StopKind>,
}

fn scope_or_near_names<'de, D: serde::Deserializer<'de>>(from: D) -> Result<ScopeType, D::Error> {
    String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stopped {
    pub stop_id: StopId,
    /// False if a ledger could not be written. The stop then holds in this node's memory, and is
    /// the first thing recorded when it can be.
    pub durable: bool,
    /// Covered effects that were already sent. They are followed to their outcome, not cancelled.
    pub still_running: Vec<CallId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StopView {
    pub stop_id: StopId,
    pub scope_type: ScopeType,
    pub scope_ref: Option<Name>,
    pub kind: StopKind,
    /// Absent for a quarantine.
    pub by: Option<Actor>,
    pub at: Time,
    pub reason: Option<String>,
    /// The call that earned a quarantine.
    pub call_id: Option<CallId>,
    /// Whether lifting it takes every field of the record.
    pub needs_full_record: bool,
}

/// What is recorded when a stop is lifted. A reason is enough for a stop that a person made,
/// unless the tenant asks for more.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Lift {
    pub reason: String,
    /// What went wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// What was done about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remediation: Option<String>,
    /// What shows that it worked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validation_evidence: Option<String>,
    /// What will be watched from now on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub monitoring_plan: Option<String>,
}

/// A stop that has been lifted.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LiftView {
    pub stop: StopView,
    pub by: Actor,
    pub at: Time,
    pub record: Option<Lift>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Lifted {
    pub stop_id: StopId,
    /// The stops that are still in force.
    pub remaining: Vec<StopView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PolicyView {
    pub version: u64,
    pub by: Actor,
    pub at: Time,
    /// Owners only.
    pub source: Option<Source>,
    /// False if something other than `ambit apply` changed it. Registering an agent does not count.
    pub from_file: bool,
    pub upstreams: Vec<UpstreamView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UpstreamView {
    pub name: Name,
    /// Why this node cannot reach it.
    pub fault: Option<String>,
    /// Listed tools whose live definition is gone or differs from the pinned one.
    pub changed_tools: Vec<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct IssueToken {
    /// A person, service or agent.
    pub name: Name,
    /// Default: `30d` for a person, and no expiry for others.
    pub expires_in: Option<Span>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenView {
    pub token_id: TokenId,
    pub holder: Actor,
    pub form: ambit_core::admit::Form,
    pub issued_at: Time,
    pub expires_at: Option<Time>,
    pub revoked: bool,
    /// Given once, when it is issued.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

/// Entries come in ledger order: those from `cursor` on, or without it the latest.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct EntryFilter {
    /// An entry's `seq`.
    pub cursor: Option<String>,
    /// From 1 to 500. Default: 50.
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LedgerKey {
    pub origin: String,
    /// The key that signs now, as a C2SP verifier key.
    pub key: String,
    /// Keys that signed earlier checkpoints.
    pub earlier: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CheckpointView {
    pub size: u64,
    /// A C2SP signed note.
    pub checkpoint: String,
}
