use ambit_core::{
    Actor, CallId, Digest, Name, TaskId, Time,
    review::{FeedbackKind, Item, Need, Outcome, ReviewReason},
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{CallView, OutputView};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct GiveReview {
    pub review_outcome: Outcome,
    /// For `edited`. It may use the packet's variables, and meets the same hard gates.
    #[schema(value_type = Option<Value>)]
    pub final_content: Option<Box<RawValue>>,
    /// One of the review reasons. Other words are kept as the note, and count as `other`.
    pub reason: String,
    pub note: Option<String>,
    /// Evidence of the output's session that the reviewer relied on. An edit cites it too.
    #[serde(default)]
    pub evidence_ids: Vec<CallId>,
    /// As shown on the output. Needed to accept or edit one that has been edited.
    pub digest: Option<Digest>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReviewView {
    /// An output's id, or a call's.
    pub item: Item,
    pub author: Actor,
    /// The output's type, or the call's action.
    pub name: Name,
    pub task_id: Option<TaskId>,
    /// Why it waits for a reviewer, if it does.
    pub need: Option<Need>,
    pub since: Time,
    /// What became of the author's own work, once people have settled that.
    pub outcome: Option<Outcome>,
    /// Oldest first.
    pub opinions: Vec<OpinionView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OpinionView {
    pub by: Actor,
    pub at: Time,
    pub outcome: Outcome,
    pub reason: ReviewReason,
    pub adjudicates: bool,
    /// For those who may see the item.
    pub note: Option<String>,
    pub evidence_ids: Vec<CallId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GiveFeedback {
    /// An output's id, or a call's.
    pub about: Item,
    pub kind: FeedbackKind,
    pub note: Option<String>,
}

/// With it, each of that day's draws can be repeated.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SeedView {
    pub day: String,
    pub seed: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct StartWatch {
    /// A session on a task, or the name of an agent or person who works outside tasks.
    pub target: Name,
    /// True holds its effects and outputs until a supervisor sends false. Default: no change.
    pub step_in: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WatchView {
    pub target: Name,
    pub by: Actor,
    /// Watch again before this, or the session is unwatched.
    pub until: Time,
    pub stepped_in: bool,
    /// The latest that it has done while watched, oldest first. Empty in lists.
    pub calls: Vec<CallView>,
    pub outputs: Vec<OutputView>,
}
