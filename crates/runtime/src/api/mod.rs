//! What operations take and give back. The REST API and the CLI use these as they are.

mod agents;
mod calls;
mod changes;
mod evidence;
mod follow_ups;
mod govern;
mod licenses;
mod outputs;
mod people;
mod permits;
mod plans;
mod quality;
mod retention;
mod reviews;
mod simulation;
mod spend;
mod tasks;

pub use agents::*;
pub use calls::*;
pub use changes::*;
pub use evidence::*;
pub use follow_ups::*;
pub use govern::*;
pub use licenses::*;
pub use outputs::*;
pub use people::*;
pub use permits::*;
pub use plans::*;
pub use quality::*;
pub use retention::*;
pub use reviews::*;
use serde::{Deserialize, Serialize};
pub use simulation::*;
pub use spend::*;
pub use tasks::*;
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Pass it as `cursor` for the next page. A page can be short and still have one.
    pub next: Option<String>,
}

impl<T> From<Vec<T>> for Page<T> {
    fn from(items: Vec<T>) -> Self {
        Self { items, next: None }
    }
}

/// The body of whatever needs only a reason.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Because {
    pub reason: String,
}
