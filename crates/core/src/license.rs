//! What lets an agent act alone: a passing, recent eval run, or an owner's short waiver.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Actor, Name, Reason, Span, Time, config::LicensesConfig, event::Event, words::word_list,
};

/// How long a passing run counts, and the longest waiver.
pub const VALID_FOR: Span = Span::days(14);

word_list! {
    pub enum Leave { License, Waiver }
}

/// Everything that one agent has to show.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Licenses {
    /// The latest run, by agent version and then by action.
    pub runs: BTreeMap<Name, BTreeMap<Name, Run>>,
    pub waiver: Option<Waiver>,
}

/// Counts are kept rather than a verdict, so that raising a threshold applies at once.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Run {
    pub at: Time,
    pub cases: u32,
    pub passed: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Waiver {
    pub version: Name,
    pub until: Time,
    pub by: Actor,
    /// The entry that granted it.
    pub seq: u64,
}

impl Run {
    /// Until when it licenses, if it passed.
    pub fn licenses_until(&self, bar: &LicensesConfig) -> Option<Time> {
        let rate = f64::from(self.passed) / f64::from(self.cases);
        (self.cases >= bar.min_cases && rate >= bar.pass_rate).then(|| self.at + VALID_FOR)
    }
}

impl Licenses {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty() && self.waiver.is_none()
    }

    /// Licenses are nothing but the entries about them, applied in order.
    pub fn apply(&mut self, seq: u64, at: Time, event: &Event) {
        match event {
            Event::EvalSubmitted { agent_version, actions, cases, cases_passed, .. } => {
                // CI submits a version for every build, so those that can no longer license are dropped.
                self.runs.retain(|version, runs| {
                    version == agent_version || runs.values().any(|old| at < old.at + VALID_FOR)
                });
                let run = Run { at, cases: *cases, passed: *cases_passed };
                self.runs
                    .entry(agent_version.clone())
                    .or_default()
                    .extend(actions.iter().map(|action| (action.clone(), run)));
            }
            Event::WaiverGranted { agent_version, until, by, .. } => {
                self.waiver = Some(Waiver {
                    version: agent_version.clone(),
                    until: *until,
                    by: by.clone(),
                    seq,
                });
            }
            Event::WaiverEnded { .. } => self.waiver = None,
            Event::LicenseLost { .. } => *self = Self::default(),
            _ => {}
        }
    }

    /// Until when the action is licensed, or why it is not.
    pub fn license(
        &self,
        version: &str,
        action: &str,
        bar: &LicensesConfig,
        now: Time,
    ) -> Result<Time, Reason> {
        let run = self.runs.get(version).and_then(|runs| runs.get(action));
        let until = run.ok_or(Reason::NoEvalRun)?.licenses_until(bar).ok_or(Reason::EvalFailing)?;
        if now < until { Ok(until) } else { Err(Reason::EvalStale) }
    }

    pub fn waiver(&self, version: &str, bar: &LicensesConfig, now: Time) -> Option<&Waiver> {
        let stands =
            |waiver: &&Waiver| bar.waivers && &*waiver.version == version && now < waiver.until;
        self.waiver.as_ref().filter(stands)
    }

    pub fn leave(
        &self,
        version: &str,
        action: &str,
        bar: &LicensesConfig,
        now: Time,
    ) -> Result<Leave, Reason> {
        match self.license(version, action, bar, now) {
            Ok(_) => Ok(Leave::License),
            Err(lack) => self.waiver(version, bar, now).map(|_| Leave::Waiver).ok_or(lack),
        }
    }
}
