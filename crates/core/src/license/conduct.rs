//! How an agent has behaved lately. A call that only reads never touches this: such calls are
//! counted from their sessions, when a refusal makes the number matter.

use std::collections::BTreeMap;

use ambit_stats::{Surge, drift};
use serde::{Deserialize, Serialize};

use crate::{Key, Name, SessionId};

/// A refusal that is among the latest this many is a retry, and counts once.
const REFUSALS_REMEMBERED: usize = 32;
const MOST_KINDS_OF_WORK: usize = 256;
/// Effects are compared this many at a time with all before them, once those are enough.
const DRIFT_WINDOW: u64 = 500;
const DRIFT_BASELINE: u64 = 2000;
/// Each window is one test, so 100,000 effects give noise a chance of 1 in 5,000.
const DRIFT_CHANCE: f64 = 1e-6;

/// Running totals for one action and case type.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Done {
    pub admitted: u64,
    pub refused: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Conduct {
    version: Name,
    surge: Surge,
    /// Calls that were admitted since the last refusal, in sessions that have ended.
    quiet: u64,
    /// How many calls each open session had made at the last refusal.
    counted: BTreeMap<SessionId, u64>,
    refused: Vec<Key>,
    work: BTreeMap<String, Done>,
    /// By action: its effects before the present window, and in it.
    mix: BTreeMap<Name, (u64, u64)>,
}

impl Conduct {
    /// Another version is compared with itself only.
    pub fn of_version(&mut self, version: &Name) {
        if self.version != *version {
            self.version = version.clone();
            self.start_afresh();
        }
    }

    pub fn start_afresh(&mut self) {
        (self.surge, self.mix) = Default::default();
    }

    pub fn is_retry(&self, refusal: Key) -> bool {
        self.refused.contains(&refusal)
    }

    /// With no evidence of a surge there is nothing for good calls to outweigh.
    pub fn is_calm(&self) -> bool {
        self.surge == Surge::default()
    }

    pub fn session_ended(&mut self, session: SessionId, calls: u64) {
        self.quiet += calls.saturating_sub(self.counted.remove(&session).unwrap_or(0));
    }

    /// `open` has the calls of each of its open sessions. Says whether refusals have surged.
    pub fn refuse(&mut self, refusal: Key, open: BTreeMap<SessionId, u64>, usual: f64) -> bool {
        open.iter().for_each(|(session, calls)| self.session_ended(*session, *calls));
        self.counted = open;
        for _ in 0..std::mem::take(&mut self.quiet) {
            if self.is_calm() {
                break;
            }
            self.surge.observe(false, usual);
        }
        self.refused.push(refusal);
        self.refused.drain(..self.refused.len().saturating_sub(REFUSALS_REMEMBERED));
        self.surge.observe(true, usual)
    }

    /// Counts an effect, and says whether the mix of actions has drifted by more than `most`.
    pub fn act(&mut self, action: &Name, most: f64) -> bool {
        self.mix.entry(action.clone()).or_default().1 += 1;
        if self.mix.values().map(|(_, lately)| lately).sum::<u64>() < DRIFT_WINDOW {
            return false;
        }
        let (before, lately): (Vec<_>, Vec<_>) = self.mix.values().copied().unzip();
        self.mix.values_mut().for_each(|counts| *counts = (counts.0 + counts.1, 0));
        let moved = drift(&before, &lately);
        before.iter().sum::<u64>() >= DRIFT_BASELINE
            && moved.distance > most
            && moved.p_value < DRIFT_CHANCE
    }

    /// Without an action, it is an output. Work that finds no room is not counted, which makes
    /// complaints about it weigh more.
    pub fn count(&mut self, action: Option<&Name>, case_type: &str, is_refused: bool) {
        let key = work_key(action, case_type);
        if self.work.len() < MOST_KINDS_OF_WORK || self.work.contains_key(&key) {
            let done = self.work.entry(key).or_default();
            *if is_refused { &mut done.refused } else { &mut done.admitted } += 1;
        }
    }

    pub fn done(&self, action: Option<&Name>, case_type: &str) -> Done {
        self.work.get(&work_key(action, case_type)).copied().unwrap_or_default()
    }
}

fn work_key(action: Option<&Name>, case_type: &str) -> String {
    format!("{} {case_type}", action.map_or("", |action| action))
}
