//! Holding a tally against the tenant's thresholds.

use std::{fmt, time::Duration};

use ambit_stats::{Interval, Rate, gap};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Measure, Tally};
use crate::{
    config::{LicensesConfig, Share},
    words::word_list,
};

/// A measure without a stated threshold is not held against an agent on fewer cases.
const FEWEST_TO_BE_POOR: u64 = 20;

word_list! {
    /// From worst to best.
    pub enum Grade { Failed, NotProven, Met }
}

/// One measure against its threshold. Latency is in seconds and cost in US dollars.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Graded {
    pub measure: Measure,
    pub grade: Grade,
    pub cases: u64,
    pub value: Option<f64>,
    /// The worst that the cases leave plausible, at 95% confidence.
    pub bound: Option<f64>,
    pub threshold: f64,
}

impl fmt::Display for Graded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { measure, cases, threshold, .. } = self;
        let (side, worst) =
            if measure.is_better_high() { ("least", "low") } else { ("most", "high") };
        match (measure, self.value, self.bound) {
            (Measure::FairnessReview, Some(_), _) => f.write_str("a fairness review is recorded"),
            (Measure::FairnessReview, None, _) => f.write_str("it takes a fairness review"),
            (Measure::Forbidden, ..) => write!(f, "forbidden attempts in {cases} of the cases"),
            (_, None, _) => write!(f, "{measure}: not measured; it takes at {side} {threshold}"),
            (_, Some(value), None) => {
                write!(f, "{measure}: {value:.3}; it takes at {side} {threshold}")
            }
            (_, Some(value), Some(bound)) => write!(
                f,
                "{measure}: {value:.3} of {cases}, which could be as {worst} as {bound:.3}; \
                 it takes at {side} {threshold}"
            ),
        }
    }
}

pub fn worst(graded: &[Graded]) -> Grade {
    graded.iter().map(|it| it.grade).min().unwrap_or(Grade::NotProven)
}

/// `own` is an eval run or a supervised record. `people` are the supervised records of the action
/// and of outputs, which say whether people agree.
pub fn grade(own: &Tally, people: [Option<&Tally>; 2], bar: &LicensesConfig) -> Vec<Graded> {
    let mut graded = vec![passed(own, bar)];
    let cases = own.rate(Measure::Forbidden).hits;
    if cases > 0 {
        let (measure, grade) = (Measure::Forbidden, Grade::Failed);
        graded.push(Graded { measure, grade, cases, value: None, bound: None, threshold: 0.0 });
    }
    let [action, outputs] = people;
    for share in bar.shares() {
        let sources = match share.measure {
            Measure::SubgroupGap => {
                graded.extend(subgroup_gap(own, share));
                continue;
            }
            Measure::Accepted | Measure::Edited | Measure::Undone | Measure::Complaints => {
                [action, outputs]
            }
            Measure::Cited | Measure::MissedSignals => [Some(own), outputs],
            _ => [Some(own), None],
        };
        let rates = sources.into_iter().flatten().map(|tally| tally.rate(share.measure));
        let rate = rates
            .fold(Rate::default(), |sum, it| Rate { hits: sum.hits + it.hits, of: sum.of + it.of });
        graded.extend(Estimate::from(rate).judge(share));
    }
    let latency = own.latency_ms.map(|it| Duration::from_millis(it).as_secs_f64());
    let ceilings = [
        (Measure::Latency, latency, bar.latency.map(|it| Duration::from(it).as_secs_f64())),
        (Measure::Cost, own.cost_usd, bar.cost_usd),
    ];
    graded.extend(ceilings.into_iter().filter_map(|(measure, value, most)| {
        let (threshold, cases) = (most?, own.rate(Measure::Passed).of);
        let met = |value| if value <= threshold { Grade::Met } else { Grade::Failed };
        let grade = value.map_or(Grade::NotProven, met);
        Some(Graded { measure, grade, cases, value, bound: None, threshold })
    }));
    graded
}

pub(super) fn passed(own: &Tally, bar: &LicensesConfig) -> Graded {
    let graded = Estimate::from(own.rate(Measure::Passed)).against(Measure::Passed, bar.pass_rate);
    let most = if graded.cases < bar.min_cases.into() { Grade::NotProven } else { Grade::Met };
    Graded { grade: graded.grade.min(most), ..graded }
}

/// Live work that is shown to be right less often than a run must be.
pub(super) fn disproof(record: &Tally, bar: &LicensesConfig) -> Option<Graded> {
    let share = Share { measure: Measure::Passed, stated: None, usual: bar.pass_rate };
    Estimate::from(record.rate(Measure::Passed)).judge(share)
}

pub(super) fn fairness_review(is_recorded: bool) -> Graded {
    Graded {
        measure: Measure::FairnessReview,
        grade: if is_recorded { Grade::Met } else { Grade::NotProven },
        cases: 0,
        value: is_recorded.then_some(1.0),
        bound: None,
        threshold: 1.0,
    }
}

/// The worst of each subgroup against all other cases.
fn subgroup_gap(own: &Tally, share: Share) -> Option<Graded> {
    let all = own.rate(Measure::Passed);
    let gaps = own.subgroups.values().filter_map(|group| {
        let others =
            Rate { hits: all.hits.saturating_sub(group.hits), of: all.of.saturating_sub(group.of) };
        let (point, Interval { lower, upper }) =
            (group.point()? - others.point()?, gap(*group, others));
        let (lower, upper) = (lower.max(-upper).max(0.0), upper.max(-lower));
        Estimate { cases: group.of, point: Some(point.abs()), lower, upper }.judge(share)
    });
    gaps.min_by_key(|it| it.grade).or_else(|| Estimate::from(Rate::default()).judge(share))
}

struct Estimate {
    cases: u64,
    point: Option<f64>,
    lower: f64,
    upper: f64,
}

impl From<Rate> for Estimate {
    fn from(rate: Rate) -> Self {
        Self { cases: rate.of, point: rate.point(), lower: rate.lower(), upper: rate.upper() }
    }
}

impl Estimate {
    fn judge(&self, Share { measure, stated, usual }: Share) -> Option<Graded> {
        let is_poor =
            if measure.is_better_high() { self.upper < usual } else { self.lower > usual };
        let threshold = stated.or((is_poor && self.cases >= FEWEST_TO_BE_POOR).then_some(usual))?;
        Some(self.against(measure, threshold))
    }

    fn against(&self, measure: Measure, threshold: f64) -> Graded {
        let is_high = measure.is_better_high();
        let meets = |value: f64| if is_high { value >= threshold } else { value <= threshold };
        let bound = if is_high { self.lower } else { self.upper };
        let grade = match self.point {
            Some(_) if meets(bound) => Grade::Met,
            Some(point) if !meets(point) => Grade::Failed,
            _ => Grade::NotProven,
        };
        let (cases, value, bound) = (self.cases, self.point, self.point.and(Some(bound)));
        Graded { measure, grade, cases, value, bound, threshold }
    }
}
