//! The rows that count what sessions and agents have spent.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Spend;
use crate::{Key, Name, SessionId, Span, Time, task::chain_history_name};

const DAYS_KEPT: i64 = 30;
const DAY_MS: i64 = 86_400_000;

/// What one version of an agent was last seen to use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    pub version: Option<Name>,
    pub model: Name,
    pub prompt: Key,
}

/// One session's use of models.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Meter {
    session: Option<SessionId>,
    /// Its own and its children's, with what requests in flight have reserved.
    used: Spend,
    pub latest: Option<Observed>,
    /// Each that it has used itself.
    pub models: Vec<Name>,
}

/// An agent's standing sessions take turns in one row.
pub fn meter_name(agent: &str, on_task: Option<SessionId>) -> Name {
    on_task.map_or_else(|| agent.into(), chain_history_name)
}

impl Meter {
    pub fn used(&self, session: SessionId) -> Spend {
        if self.session == Some(session) { self.used } else { Spend::default() }
    }

    pub fn reserve(&mut self, session: SessionId, spend: Spend) {
        self.used = self.used(session).plus(spend);
        if self.session.replace(session) != Some(session) {
            // What the last answer before a renewal leads to may be said after it.
            self.models = self.latest.iter().map(|latest| latest.model.clone()).collect();
        }
    }

    /// A request is charged to the session that admitted it, and never to the next.
    pub fn settle(&mut self, session: SessionId, reserved: Spend, charged: Spend) {
        if self.session == Some(session) {
            self.used = self.used.minus(reserved).plus(charged);
        }
    }

    pub fn observe(&mut self, seen: Observed) {
        if self.latest.as_ref().is_some_and(|latest| latest.version != seen.version) {
            self.models.clear();
        }
        if !self.models.contains(&seen.model) {
            self.models.push(seen.model.clone());
        }
        self.latest = Some(seen);
    }
}

/// What one agent has been charged, in all its sessions.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spending {
    /// By days since 1970.
    days: BTreeMap<i64, Spend>,
    pub latest: Option<Observed>,
}

impl Spending {
    pub fn add(&mut self, at: Time, spend: Spend) {
        let day = at.0 / DAY_MS;
        let sum = self.days.entry(day).or_default();
        *sum = sum.plus(spend);
        self.days.retain(|kept, _| *kept > day - DAYS_KEPT);
    }

    /// Each of the last thirty days in UTC that had any, by its start, oldest first.
    pub fn days(&self, now: Time) -> impl Iterator<Item = (Time, Spend)> {
        let days = self.days.iter().map(|(day, spend)| (Time(day * DAY_MS), *spend));
        days.filter(move |(start, _)| now < *start + Span::days(DAYS_KEPT))
    }
}
