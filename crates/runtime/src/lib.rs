//! What can be done in Ambit, each operation taking its caller.
//!
//! A door turns a credential into a [`Caller`] and calls its methods. Each method authorises
//! itself, so no door can forget to.

// Some of what is shared serves only the parts that `ai` adds.
#![cfg_attr(not(feature = "ai"), allow(dead_code, unused_imports))]

mod agents;
pub mod api;
mod audit;
mod caller;
mod calls;
mod changes;
mod custody;
mod detached;
mod error;
mod evals;
mod evidence;
mod folder;
mod follow_ups;
mod lease;
mod ledger;
mod licenses;
mod lists;
mod memory;
mod memos;
mod monitoring;
mod opening;
mod outputs;
mod past_tasks;
mod people;
#[cfg(feature = "ai")]
mod plans;
mod providers;
mod quality;
mod reach;
mod retention;
mod reviews;
mod runtime;
mod sending;
mod sequencer;
mod sessions;
mod signed;
mod spend;
mod stops;
mod subscriptions;
mod supervision;
mod tasks;
mod tenant;
mod tokens;
mod upkeep;
mod watchers;

pub use ambit_upstream::{ListKind, Listing, Notice};
pub use audit::Package;
pub use caller::Caller;
pub use calls::model::{ModelBody, ModelReply, ModelRequest};
pub use calls::{CallRequest, Flight, Step};
pub use changes::{Previewing, Served};
pub use custody::{LedgerSize, Restored, RestoredTenant};
pub use error::{Code, Error, Result};
pub use evals::Counted;
pub use folder::DataFolder;
pub use ledger::Export;
pub use monitoring::{Trace, TraceSettings};
pub use people::{Departure, SIGN_IN_TRIP_LASTS, SignedIn};
pub use runtime::{Runtime, Settings};
pub use subscriptions::Subscriptions;

/// The one place where the wall clock is read.
fn now() -> ambit_core::Time {
    let since_epoch = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    ambit_core::Time(since_epoch.as_millis().try_into().unwrap_or(i64::MAX))
}

/// Runs blocking work off the async threads.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let ended = |_| Error::new(Code::Busy, "Ambit is shutting down");
    tokio::task::spawn_blocking(work).await.map_err(ended)?
}
