use ambit_core::{Actor, CallId, Name, OutputId, SessionId, TaskId, Time};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Erase {
    /// As the task or the tool's `subject` gave it.
    pub subject: String,
    /// It is kept, so it should not name the subject.
    pub reason: String,
    /// Only count what would be erased.
    #[serde(default)]
    pub preview: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Erasure {
    /// The entry that records it. A preview has none.
    pub seq: Option<u64>,
    /// How many entries are about the subject. They stay.
    pub entries: u64,
    /// How many items left the vault.
    pub items: u64,
    /// How many answers that were kept for idempotency keys are gone.
    pub replays: u64,
    pub cancelled_calls: Vec<CallId>,
    pub cancelled_outputs: Vec<OutputId>,
    pub cancelled_tasks: Vec<TaskId>,
    /// Calls that began while this was done. Erase again once they have ended.
    pub running_calls: Vec<CallId>,
    /// The store's files no longer hold it, even encrypted. Never true of PostgreSQL.
    pub files_scrubbed: bool,
}

/// Give one of `subject`, `case` and `tenant`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PlaceLegalHold {
    pub subject: Option<String>,
    /// The id of a task's case.
    pub case: Option<String>,
    /// Cover everything.
    #[serde(default)]
    pub tenant: bool,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LegalHoldView {
    /// The entry that placed it, which is its id.
    pub seq: u64,
    /// `subject`, `case` or `tenant`. Which subject or case is stored only as a keyed hash.
    pub covers: String,
    pub by: Actor,
    pub at: Option<Time>,
    pub reason: Option<String>,
}

/// Everything given applies. With nothing given, it is the whole ledger.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ExportAudit {
    pub from: Option<Time>,
    /// Before this time.
    pub to: Option<Time>,
    pub agent: Option<Name>,
    /// The id of a task's case.
    pub case: Option<String>,
    pub session: Option<SessionId>,
    /// For the report.
    pub title: Option<String>,
    /// Add arguments, results, packets, outputs and people's reasons. Only a person may.
    pub content: bool,
    /// A checkpoint that was kept elsewhere. The package proves that the ledger continues it.
    pub since: Option<String>,
}
