//! How far a destination has been sent its part of the ledger or the outbox.

use serde::{Deserialize, Serialize};

use crate::{Key, Name, NodeId, Time};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Progress {
    pub destination: Name,
    /// Of what is sent and where to. When that changes, it starts again from the beginning.
    pub course: Key,
    /// The first entry or notice that it has not acknowledged.
    pub cursor: u64,
    /// The only node that may send to it, for as long as that node's lease lasts.
    pub node: NodeId,
    pub sent_at: Option<Time>,
    pub trouble: Option<Trouble>,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Trouble {
    pub since: Time,
    /// Tries in a row that have failed.
    pub failures: u32,
    /// In Ambit's own words, never the destination's.
    pub error: String,
    /// None once it has said that it is gone for good.
    pub retry_at: Option<Time>,
    /// The ledger says that it is failing, and so a follow-up is open.
    pub recorded: bool,
}
