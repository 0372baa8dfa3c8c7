//! The tenant tables, as the migrations of both databases make them.

use crate::sql::{
    Kind::{Blob, Int, Text},
    Table,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TenantId(pub(crate) i64);

/// Leaves room for eight trillion entries in each of half a million tenants.
const SEQ_BITS: u32 = 43;
const LAST_SEQ: u64 = (1 << SEQ_BITS) - 1;

impl TenantId {
    /// The row id of an entry, or of what belongs to one.
    pub(crate) fn id(self, seq: u64) -> i64 {
        self.0 << SEQ_BITS | seq.min(LAST_SEQ).cast_signed()
    }
}

pub(crate) fn seq_of(id: u64) -> u64 {
    id & LAST_SEQ
}

macro_rules! tables {
    ($($constant:ident = $name:literal by $key:expr, { $($column:ident: $kind:ident),* })*) => {
        $(pub(crate) static $constant: Table = Table {
            name: $name,
            columns: &[("tenant", Int), $((stringify!($column), $kind)),*],
            replaces_by: $key,
        };)*

        pub(crate) static ALL: &[&Table] = &[$(&$constant),*];
    };
}

tables! {
    HEADS = "heads" by Some("tenant"), { revision: Int, origin: Text, tree: Blob, policy_version: Int, policy_seq: Int }
    ENTRIES = "entries" by None, { id: Int, thread: Int, status: Text, body: Text }
    MILESTONES = "milestones" by None, { id: Int, topic: Text }
    VAULT = "vault" by None, { id: Int, sealed: Blob }
    CHECKPOINTS = "checkpoints" by Some("id"), { id: Int, note: Text, link: Text }
    OPEN_CALLS = "open_calls" by Some("id"), { id: Int, status: Text, deadline: Int, node: Int, handle: Blob, effect: Int }
    REPEATS = "repeats" by Some("id"), { id: Int, key: Blob, expires_at: Int }
    CLAIMS = "claims" by Some("tenant, key"), { key: Blob, call: Int, request: Blob, expires_at: Int }
    SESSIONS = "sessions" by Some("tenant, agent"), { agent: Text, session: Int, expires_at: Int, calls: Int, garbled: Int }
    LICENSES = "licenses" by Some("tenant, agent"), { agent: Text, due: Int, body: Text }
    CONDUCTS = "conducts" by Some("tenant, agent"), { agent: Text, body: Text }
    RECORDS = "records" by Some("tenant, key"), { key: Blob, body: Text }
    PACES = "paces" by Some("tenant, person"), { person: Text, body: Text }
    STOPS = "stops" by None, { id: Int, body: Text }
    TOKENS = "tokens" by Some("tenant, token"),
        { token: Int, hash: Blob, holder: Text, form: Text, issued_at: Int, expires_at: Int, revoked: Int }
    TASKS = "tasks" by Some("tenant, task"), { task: Int, state: Text, task_type: Text, body: Text }
    TASK_SESSIONS = "task_sessions" by Some("tenant, session"), { session: Int, due: Int, body: Text }
    WORKLOADS = "workloads" by Some("tenant, agent"), { agent: Text, body: Text }
    HISTORIES = "histories" by Some("tenant, name"), { name: Text, body: Text }
    WINDOWS = "windows" by Some("tenant, key"), { key: Blob, due: Int, body: Text }
    METERS = "meters" by Some("tenant, name"), { name: Text, body: Text }
    SPENDING = "spending" by Some("tenant, agent"), { agent: Text, body: Text }
    OUTPUTS = "outputs" by Some("tenant, output"), { output: Int, state: Text, due: Int, text: Blob, body: Text }
    REVIEWS = "reviews" by Some("tenant, item"), { item: Int, need: Text, body: Text }
    CALIBRATIONS = "calibrations" by Some("tenant, key"), { key: Blob, body: Text }
    TRACKS = "tracks" by Some("tenant, name"), { name: Text, body: Text }
    WATCHES = "watches" by Some("tenant, name"), { name: Text, due: Int, body: Text }
    FOLLOW_UPS = "follow_ups" by Some("tenant, follow_up"), { follow_up: Int, place: Int, due: Int, body: Text }
    CONCERNS = "concerns" by Some("tenant, name"), { name: Text, body: Text }
    NOTICES = "notices" by Some("tenant, number"), { number: Int, follow_up: Int, closes: Int, body: Text }
    OUTBOXES = "outboxes" by Some("tenant, outbox"), { outbox: Int, body: Text }
    DESTINATIONS = "destinations" by Some("tenant, name"), { name: Text, body: Text }
    POSTINGS = "postings" by None, { key: Blob, page: Blob }
    SUBTREES = "subtrees" by None, { id: Int, hash: Blob }
    TALLIES = "tallies" by Some("tenant, slot"), { slot: Int, body: Text }
    LEGAL_HOLDS = "legal_holds" by None, { id: Int, body: Text }
    PASSKEYS = "passkeys" by Some("tenant, person"), { person: Text, body: Text }
    DIRECTORIES = "directories" by Some("tenant, part"), { part: Int, revision: Int, body: Text }
    PLANS = "plans" by Some("tenant, plan"), { plan: Int, state: Text, due: Int, holder: Text, body: Text }
    OPEN_PLANS = "open_plans" by Some("tenant, holder"), { holder: Text, body: Text }
    GROUNDS = "grounds" by Some("tenant, session"), { session: Int, body: Text }
    MEMOS = "memos" by Some("tenant, key"), { key: Blob, sealed: Blob, expires_at: Int }
}

#[cfg(test)]
mod tests;
