use std::collections::BTreeSet;

use ambit_core::{
    Actor, Level, Name, Reason, SessionId, Span, StopId, Tier, Time, Verdict, contract,
    rollout::Stage,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{DemotionView, LicenseView};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AgentState {
    Active,
    /// Below its configured level for some action.
    Degraded,
    /// A stop covers it.
    Paused,
    /// A guardrail stopped it.
    Quarantined,
    Declined,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentView {
    pub name: Name,
    pub owner: Option<Name>,
    pub purpose: Option<String>,
    pub version: Name,
    pub state: AgentState,
    /// Why it is not active.
    pub reason: Option<Reason>,
    /// The ceiling in its contract.
    pub level: Level,
    pub stage: Stage,
    /// For `canary`: the share of tasks on which it acts.
    pub canary_share: Option<f64>,
    /// When the first of its licenses lapses, and whether that is within three days.
    pub lapses_at: Option<Time>,
    pub lapsing: bool,
    /// Those that stand, and who may restore it. Never given to an agent.
    pub demotions: Vec<DemotionView>,
    pub restorers: Vec<Name>,
    /// Its evidence, by action and case type. Empty in lists, and for the agent itself.
    pub licenses: Vec<LicenseView>,
    pub waiver: Option<WaiverView>,
    pub stops: Vec<StopId>,
    pub session: Option<SessionView>,
    /// If it is granted models, or has lately used any.
    pub spend: Option<super::SpendView>,
    /// Every action that it is granted. Empty in lists.
    pub reach: Vec<ActionView>,
    /// The fourteen answers. Empty in lists, and for the agent itself.
    pub contract: Vec<contract::Answer>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActionView {
    pub action: Name,
    pub upstream: Name,
    pub tier: Tier,
    /// The level for this action now, on the case types where it is highest.
    pub level: Level,
    /// What tier, level and stage alone decide.
    pub verdict: Verdict,
    pub reason: Option<Reason>,
    pub licensed_until: Option<Time>,
    /// It runs alone only thanks to a waiver.
    pub waived: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionView {
    pub session_id: SessionId,
    pub expires_at: Time,
    pub calls_used: u64,
    pub calls_allowed: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WaiverView {
    pub by: Actor,
    pub until: Time,
    /// Never given to an agent.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Waive {
    pub reason: String,
    /// At most, and by default, `14d`.
    pub expires_in: Option<Span>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ReachFilter {
    /// Default: every agent.
    pub agent: Option<Name>,
    /// Default: now.
    pub at: Option<Time>,
}

/// What an agent could touch at one time, alone or with approval.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reach {
    pub agent: Name,
    pub at: Time,
    pub policy_version: u64,
    /// Those that covered it or any of its actions then. What they cover is still counted.
    pub stops: BTreeSet<StopId>,
    /// Data classes.
    pub data_read: BTreeSet<Name>,
    pub systems_read: BTreeSet<Name>,
    pub systems_written: BTreeSet<Name>,
    /// Actions from `external` up, and those that their upstream marks as reaching the open world.
    pub sends_outside: Vec<ActionView>,
    pub tools: usize,
    /// How many of them have an action that waits for a person.
    pub gated_tools: usize,
    /// Writes that can run with no approval and no earned license.
    pub ungated_writes: Vec<UngatedWrite>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct UngatedWrite {
    pub action: Name,
    pub why: Ungated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ungated {
    Waiver,
    /// It is tiered `read`, and its upstream marks it as writing.
    TieredRead,
}
