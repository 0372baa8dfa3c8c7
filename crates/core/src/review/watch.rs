//! A supervisor's attention to one session, or to a caller that works outside tasks.

use serde::{Deserialize, Serialize};

use super::Item;
use crate::{Actor, Role, Span, Time, policy::Policy};

/// A supervisor who does not look again within this has left.
pub const WATCH_LASTS: Span = Span::seconds(60);
const MOST_RECENT: usize = 50;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Watch {
    /// A session's id, or a caller's name.
    pub target: crate::Name,
    pub by: Actor,
    pub until: Time,
    /// Its effects and outputs are held. This stands until a supervisor undoes it.
    pub stepped_in: bool,
    /// What it has done while watched, oldest first.
    pub recent: Vec<Item>,
}

impl Watch {
    pub fn is_live(&self, policy: &Policy, now: Time) -> bool {
        now < self.until && policy.roles(&self.by).contains(&Role::Reviewer)
    }

    pub fn note(&mut self, item: Item) {
        self.recent.push(item);
        self.recent.drain(..self.recent.len().saturating_sub(MOST_RECENT));
    }
}
