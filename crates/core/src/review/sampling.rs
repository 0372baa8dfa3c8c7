//! Which work is drawn for review afterwards. The draw is a hash of a secret seed and the item's
//! id, so an agent cannot predict it and an auditor who is given the seed can repeat it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{FeedbackKind, Item};
use crate::{
    Digest, Key, Name, Span, Time, config::SamplingConfig, judge::Keyed, task::Cohort,
    words::word_list,
};

pub const MILLION: u32 = 1_000_000;
/// For this many items after a change, an author counts as newly changed.
const NEW_FOR: u32 = 50;
/// An action, subgroup or language is rare until it has been seen this often, and while it is
/// less than one in this many.
const RARE_BELOW: u32 = 20;
const MOST_STRATA: usize = 1000;
const FEEDBACK_COUNTS_FOR: Span = Span::days(30);

word_list! {
    pub enum Risk {
        Severe, RareAction, Sensitive, Subgroup, Language,
        NewlyChanged, ShakyConfidence, MissingFacts,
        Complaint, OptOut, Correction, Reversal,
    }
}

/// One UTC day's secret.
#[derive(Clone, Copy, Debug)]
pub struct Seed(pub Key);

impl Seed {
    /// `day` is as `Time::day` writes it.
    pub fn of(key: Keyed<'_>, day: &str) -> Self {
        Self(key("sampling", &[day.as_bytes()]))
    }

    pub fn commitment(self) -> Digest {
        Digest::of(&[self.0.to_string().as_bytes()])
    }

    /// From 0 to below a million.
    pub fn roll(self, item: Item) -> u32 {
        let hash = Digest::of(&[format!("{} {item}", self.0).as_bytes()]);
        ((Key::from(hash).0 >> 64) % u128::from(MILLION)) as u32
    }
}

/// A draw, as the ledger keeps it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Draw {
    pub item: Item,
    pub risks: Vec<Risk>,
    /// In a million. It is drawn if its roll is below this.
    pub rate: u32,
    /// The SHA-256 of the day's seed.
    pub seed: Digest,
    pub drawn: bool,
}

impl Draw {
    pub fn new(item: Item, mut risks: Vec<Risk>, seed: Seed, config: &SamplingConfig) -> Self {
        risks.sort();
        risks.dedup();
        let share = (config.floor + config.step * risks.len() as f64).min(1.0);
        let rate = (share * f64::from(MILLION)).round() as u32;
        Self { item, risks, rate, seed: seed.commitment(), drawn: seed.roll(item) < rate }
    }
}

/// What sampling remembers of one author.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Track {
    /// Every change of its model, prompt, tools or rules is a new version of the policy.
    policy: u64,
    since_change: u32,
    total: u32,
    seen: BTreeMap<String, u32>,
    pub feedback_at: BTreeMap<FeedbackKind, Time>,
}

impl Track {
    /// Counts one more item, and gives the signs of risk that the author's past shows in it.
    pub fn note(&mut self, action: &Name, cohort: &Cohort, policy: u64, now: Time) -> Vec<Risk> {
        if std::mem::replace(&mut self.policy, policy) != policy {
            self.since_change = 0;
        }
        let mut risks = Vec::from_iter((self.since_change < NEW_FOR).then_some(Risk::NewlyChanged));
        (self.since_change, self.total) =
            (self.since_change.saturating_add(1), self.total.saturating_add(1));
        let strata = (cohort.subgroups.iter().map(|name| (Risk::Subgroup, name)))
            .chain(cohort.language.iter().map(|name| (Risk::Language, name)))
            .chain([(Risk::RareAction, action)]);
        for (risk, name) in strata {
            let stratum = format!("{risk}:{name}");
            let count = self.seen.get(&stratum).copied().unwrap_or_default();
            risks.extend((count < RARE_BELOW.max(self.total / RARE_BELOW)).then_some(risk));
            // One that finds no room stays rare.
            if count > 0 || self.seen.len() < MOST_STRATA {
                self.seen.insert(stratum, count.saturating_add(1));
            }
        }
        let recent = self.feedback_at.iter().filter(|(_, at)| now < **at + FEEDBACK_COUNTS_FOR);
        risks.extend(recent.filter_map(|(kind, _)| match kind {
            FeedbackKind::Complaint => Some(Risk::Complaint),
            FeedbackKind::OptOut => Some(Risk::OptOut),
            FeedbackKind::Correction | FeedbackKind::Incorrect | FeedbackKind::MissedSignal => {
                Some(Risk::Correction)
            }
            FeedbackKind::Reversal => Some(Risk::Reversal),
            FeedbackKind::Correct => None,
        }));
        risks
    }
}
