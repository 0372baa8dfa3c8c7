use std::collections::BTreeMap;

use ambit_core::{
    Actor, FollowUpId, Name, Time,
    config::{Feed, Way},
    destination::Trouble,
    follow_up::{Kind, Matter},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct FollowUpFilter {
    /// List those that have closed, newest first, instead of the open ones.
    #[serde(default)]
    pub closed: bool,
    /// Only those that are assigned to the caller, or are the caller's to deal with.
    #[serde(default)]
    pub mine: bool,
    #[param(inline)]
    pub kind: Option<Kind>,
    #[param(value_type = Option<String>)]
    pub assignee: Option<Name>,
    pub cursor: Option<String>,
    /// From 1 to 500. Default: 50.
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FollowUpView {
    pub follow_up_id: FollowUpId,
    /// Its kind, in plain words.
    pub title: String,
    #[serde(flatten)]
    pub matter: Matter,
    /// The server's public URL and the path. It carries no authority.
    pub link: String,
    pub assignee: Option<Name>,
    pub opened_at: Time,
    /// When a destination with `after` was first told of it.
    pub escalated_at: Option<Time>,
    pub closed_at: Option<Time>,
    pub dismissed_by: Option<Actor>,
    /// What each work tracker calls it, by destination.
    #[schema(value_type = BTreeMap<String, String>)]
    pub references: BTreeMap<Name, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Assign {
    /// A person, or null for nobody.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required)]
    pub assignee: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DestinationView {
    pub name: Name,
    pub send: Feed,
    pub way: Way,
    /// How many entries or notices are past its cursor.
    pub behind: u64,
    /// When it last took something.
    pub sent_at: Option<Time>,
    pub trouble: Option<Trouble>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Retry {
    /// Give up on the notice that it refuses. Not for a stream.
    #[serde(default)]
    pub skip: bool,
}
