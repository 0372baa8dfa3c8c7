//! The pages about agents and their work.

mod agent;
pub(super) mod agents;
pub(super) mod licenses;
pub(super) mod outputs;
mod plan_controls;
mod plans;
pub(super) mod quality;
pub(super) mod reviews;
mod sessions;
mod spend;
pub(super) mod tasks;
pub(super) mod watches;

use crate::serve::{Screen, screen};

pub(super) fn screens() -> Vec<(&'static str, Screen)> {
    vec![
        ("/agents", screen(agents::show)),
        ("/agents/{id}", screen(agent::show).acting(agent::act)),
        ("/outputs/{id}", screen(outputs::show).acting(reviews::review_output)),
        ("/plans/{id}", screen(plans::show).acting(plan_controls::act)),
        ("/quality", screen(quality::show)),
        ("/sessions/{id}", screen(sessions::show).acting(sessions::act)),
        ("/tasks", screen(tasks::list)),
        ("/tasks/{id}", screen(tasks::show).acting(tasks::act)),
        ("/watches/{id}", screen(watches::show).acting(watches::act)),
    ]
}
