use ambit_core::{
    Actor, CallId, Digest, Level, Name, OutputId, SessionId, Status, TaskId, Tier, Time, Verdict,
    config::Verifier,
    output::{Band, BandReason, Check, GroundingStatus, Kind, State},
    review::Mode,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use utoipa::{IntoParams, ToSchema};

use super::ReviewView;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct MakeOutput {
    #[serde(rename = "type")]
    pub output_type: Name,
    /// Text, or JSON. `{{fact}}` in its text is filled in, and cites that fact.
    #[schema(value_type = Value)]
    pub content: Box<RawValue>,
    #[serde(default)]
    pub citations: Vec<Citation>,
    /// A score from 0 to 1, or `{score}`. Without one, an agent's output is C0.
    #[serde(default)]
    pub confidence: Value,
    /// What its author is unsure of.
    pub uncertainty: Option<String>,
    /// What else was considered.
    #[serde(default)]
    pub alternatives: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Citation {
    /// A fact of the packet.
    pub fact: Option<Name>,
    /// That fact's `evidenceId`, or the id of one of the author's own calls.
    pub evidence_id: Option<String>,
    /// For a call: the part of its result, as a JSON pointer. Default: all of it.
    pub pointer: Option<String>,
}

/// It names no model or prompt. Those are in the decision record.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OutputView {
    pub output_id: OutputId,
    #[serde(rename = "type")]
    pub output_type: Name,
    pub state: State,
    pub grounding_status: GroundingStatus,
    pub band: Band,
    pub band_reason: BandReason,
    /// The claimed score, once reviews have shown that its author's scores mean what they say.
    pub score: Option<f64>,
    /// Why it stands as it does.
    pub message: String,
    pub author: Actor,
    pub session_id: Option<SessionId>,
    pub task_id: Option<TaskId>,
    pub made_at: Time,
    pub deadline: Option<Time>,
    /// How many more people must accept it.
    pub approvals_owed: u8,
    pub verifiers_owed: Vec<Verifier>,
    /// Of the text that stands now. Accepting an edit must name it.
    pub digest: Digest,
    /// For its author, its reviewers and verifiers, and auditors.
    #[serde(flatten)]
    pub body: Option<OutputBody>,
    /// Its content has been erased, or has expired.
    pub erased: bool,
    /// Never given to an agent.
    pub review: Option<ReviewView>,
    pub verifications: Vec<VerificationView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OutputBody {
    /// The author's, with its variables filled in. It never changes.
    pub content: Value,
    /// What goes out: the latest edit, or else the same.
    pub final_content: Value,
    pub edited_by: Option<Actor>,
    pub citations: Vec<CitedView>,
    pub uncertainty: Option<String>,
    pub alternatives: Vec<String>,
    /// Nobody can accept it unless all of these pass.
    pub hard_gates: Vec<Check>,
    /// These only lower the band.
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CitedView {
    pub fact: Option<Name>,
    pub evidence_id: CallId,
    pub pointer: Option<String>,
    /// Never given to an author that is an agent, which has its packet.
    pub value: Option<Value>,
    pub as_of: Time,
    pub age: ambit_core::Span,
    /// It holds free text that the policy does not trust.
    pub untrusted: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct VerificationView {
    pub agent: Name,
    pub verifier: Verifier,
    pub approved: bool,
    pub at: Time,
    pub evidence_ids: Vec<CallId>,
    /// For people who may see the output.
    pub findings: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Verify {
    pub approved: bool,
    /// What was checked, and what was found.
    pub findings: String,
    /// At least one: the output's own evidence, or the verifier's own completed calls.
    pub evidence_ids: Vec<CallId>,
    /// As shown on the output. Needed once it has been edited.
    pub digest: Option<Digest>,
}

/// Newest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct OutputFilter {
    pub state: Option<State>,
    pub task: Option<TaskId>,
    pub cursor: Option<String>,
    /// From 1 to 500. Default: 50.
    pub limit: Option<u32>,
}

/// Everything about one output, for an auditor.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DecisionRecord {
    /// Inputs, output, alternatives, controls and people's decisions.
    pub output: OutputView,
    /// As its author wrote it, with its variables.
    pub written: Option<Value>,
    /// Optional facts that its packet lacked.
    pub missing_facts: Vec<Name>,
    /// Every call and lookup that it cites or was checked with.
    pub evidence: Vec<CallId>,
    pub failed_checks: Vec<Name>,
    pub confidence: ConfidenceRecord,
    pub authority: AuthorityRecord,
    /// The calls that were sent with it.
    pub effects: Vec<Effect>,
    /// What came of it, in words.
    pub statement: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfidenceRecord {
    pub score: Option<f64>,
    pub calibrated: bool,
    pub band: Band,
    pub reason: BandReason,
    pub threshold_version: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AuthorityRecord {
    pub level: Level,
    pub review: Mode,
    pub policy_version: u64,
    pub agent_version: Option<Name>,
    pub model: Option<Name>,
    pub prompt: Option<String>,
    pub packet_digest: Option<Digest>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Effect {
    pub call_id: CallId,
    pub action: Option<Name>,
    pub status: Status,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RoutingFilter {
    /// Default: each.
    pub level: Option<Level>,
    /// Default: each.
    pub band: Option<Band>,
}

/// What a level and a band allow. Review modes, rules and stops can only make it stricter.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Routing {
    pub level: Level,
    pub band: Band,
    pub outputs: std::collections::BTreeMap<Kind, Verdict>,
    /// Calls that rely on such an output.
    pub calls: std::collections::BTreeMap<Tier, Verdict>,
}

/// The active version of one agent, on one task type.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CalibrationView {
    pub task_type: Name,
    pub threshold_version: Name,
    pub cases: u64,
    pub cases_needed: u32,
    /// Expected calibration error: how far scores are from the share that was right, on average.
    pub error: Option<f64>,
    pub max_error: f64,
    pub calibrated: bool,
    pub curve: Vec<CurvePoint>,
}

/// Outputs whose score was in one tenth of the range.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CurvePoint {
    pub from: f64,
    pub to: f64,
    pub cases: u64,
    pub mean_score: Option<f64>,
    /// The share that was accepted unedited, and its 95% bounds.
    pub observed: Option<f64>,
    pub lower: f64,
    pub upper: f64,
}
