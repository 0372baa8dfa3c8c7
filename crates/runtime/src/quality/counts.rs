//! The sums that quality metrics are made from.

use std::{collections::BTreeMap, time::Duration};

use ambit_core::Name;
use ambit_stats::Rate;

/// Everything that work can be split by. Work that shares it all is counted together.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Cell {
    /// Since 1970, in UTC.
    pub day: i64,
    pub agent: Name,
    pub version: Option<Name>,
    pub model: Option<Name>,
    pub policy: Option<u64>,
    pub action: Option<Name>,
    pub case_type: Option<Name>,
    pub subgroups: Vec<Name>,
    pub reviewer: Option<Name>,
}

#[derive(Default)]
pub(super) struct Counts {
    pub calls: u64,
    pub outputs: u64,
    pub refused: u64,
    pub right: Rate,
    pub declined: Rate,
    pub overridden: Rate,
    pub latency: Times,
    pub review_time: Times,
    pub stamped: u64,
    pub usd: f64,
    pub cases_with_cost: u64,
    pub feedback: u64,
    pub safety_events: u64,
}

impl Counts {
    pub fn add(&mut self, other: &Self) {
        self.calls += other.calls;
        self.outputs += other.outputs;
        self.refused += other.refused;
        self.stamped += other.stamped;
        self.usd += other.usd;
        self.cases_with_cost += other.cases_with_cost;
        self.feedback += other.feedback;
        self.safety_events += other.safety_events;
        for (own, more) in [
            (&mut self.right, other.right),
            (&mut self.declined, other.declined),
            (&mut self.overridden, other.overridden),
        ] {
            (own.hits, own.of) = (own.hits + more.hits, own.of + more.of);
        }
        self.latency.add(&other.latency);
        self.review_time.add(&other.review_time);
    }
}

pub(super) fn observe(rate: &mut Rate, happened: bool) {
    (rate.hits, rate.of) = (rate.hits + u64::from(happened), rate.of + 1);
}

/// How many took at most each number of milliseconds, in four steps to each doubling.
#[derive(Default)]
pub(super) struct Times(BTreeMap<u64, u64>);

impl Times {
    pub fn note(&mut self, time: Duration) {
        let step = ((time.as_millis() as f64).log2() * 4.0).ceil() / 4.0;
        *self.0.entry(step.exp2() as u64).or_default() += 1;
    }

    fn add(&mut self, other: &Self) {
        other.0.iter().for_each(|(most, count)| *self.0.entry(*most).or_default() += count);
    }

    pub fn percentile(&self, percent: u64) -> Option<u64> {
        let (all, mut seen) = (self.0.values().sum::<u64>(), 0);
        self.0.iter().find_map(|(most, count)| {
            seen += count;
            (seen * 100 >= all * percent).then_some(*most)
        })
    }
}
