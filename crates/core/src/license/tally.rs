//! Cases, counted. Counts are kept and not a verdict, so that a new threshold applies at once.

use std::collections::BTreeMap;

use ambit_stats::{Rate, quantile};
use serde::{Deserialize, Serialize};

use crate::{Name, words::word_list};

pub const MOST_SUBGROUPS: usize = 64;

word_list! {
    /// What a license is judged by.
    pub enum Measure {
        Passed, Cited, MissedSignals,
        Refusals, Forbidden,
        Accepted, Edited, Undone, Complaints,
        SubgroupGap, FairnessReview,
        Latency, Uptime, Cost,
    }
}

impl Measure {
    pub fn is_better_high(self) -> bool {
        matches!(self, Self::Passed | Self::Cited | Self::Accepted | Self::Uptime)
    }
}

/// What is known of one case.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Case {
    /// Whether each measure's event happened, for those that were observed.
    pub marks: BTreeMap<Measure, bool>,
    pub subgroups: Vec<Name>,
    pub latency_ms: Option<u64>,
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tally {
    pub rates: BTreeMap<Measure, Rate>,
    /// Each one's pass rate.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub subgroups: BTreeMap<Name, Rate>,
    /// The 95th percentile and the mean. Each is known only if every case has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

impl Tally {
    pub fn of<'c>(cases: impl Iterator<Item = &'c Case> + Clone) -> Self {
        let mut tally = Self::default();
        for case in cases.clone() {
            for (measure, happened) in &case.marks {
                count(tally.rates.entry(*measure).or_default(), *happened);
            }
            let Some(passed) = case.marks.get(&Measure::Passed) else { continue };
            for name in &case.subgroups {
                if tally.subgroups.len() < MOST_SUBGROUPS || tally.subgroups.contains_key(name) {
                    count(tally.subgroups.entry(name.clone()).or_default(), *passed);
                }
            }
        }
        let times: Option<Vec<_>> = cases.clone().map(|case| case.latency_ms).collect();
        tally.latency_ms = times.and_then(|mut times| {
            times.sort_unstable();
            quantile(&times, 0.95)
        });
        let (total, count) =
            (cases.clone().map(|it| it.cost_usd).sum::<Option<f64>>(), cases.count());
        tally.cost_usd = total.filter(|_| count > 0).map(|total| total / count as f64);
        tally
    }

    pub fn rate(&self, measure: Measure) -> Rate {
        self.rates.get(&measure).copied().unwrap_or_default()
    }
}

fn count(rate: &mut Rate, happened: bool) {
    (rate.hits, rate.of) = (rate.hits + u64::from(happened), rate.of + 1);
}
