use ambit_core::{Name, Span, Time};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Split {
    #[default]
    Agent,
    Version,
    /// Outputs count under their type.
    Action,
    Model,
    Prompt,
    Policy,
    /// The case type.
    Cohort,
    /// Work on a task counts under each of its subgroups, and its language.
    Subgroup,
    Reviewer,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct QualityFilter {
    /// Default: `agent`.
    #[param(inline)]
    pub by: Option<Split>,
    /// With its candidates. Default: every agent.
    pub agent: Option<Name>,
    /// Up to `90d`, and back to the start of that UTC day. Default: `30d`.
    pub since: Option<Span>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Quality {
    pub by: Split,
    pub since: Time,
    pub items: Vec<QualityRow>,
    pub reviewers: Vec<ReviewerRow>,
}

/// A rate, with one-sided 95% bounds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Measured {
    pub hits: u64,
    pub of: u64,
    pub rate: Option<f64>,
    pub lower: f64,
    pub upper: f64,
}

impl From<ambit_stats::Rate> for Measured {
    fn from(rate: ambit_stats::Rate) -> Self {
        let (hits, of) = (rate.hits, rate.of);
        Self { hits, of, rate: rate.point(), lower: rate.lower(), upper: rate.upper() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct QualityRow {
    /// None for work that has no such value.
    pub name: Option<String>,
    pub calls: u64,
    pub outputs: u64,
    /// Work that was right, of what people judged or ground truth settled.
    pub accuracy: Measured,
    /// Sessions that the agent declined, of those that ended.
    pub abstention: Measured,
    /// Decisions that rejected or rewrote, of all.
    #[serde(rename = "override")]
    pub overridden: Measured,
    /// Calls that a rule or grant refused, of all.
    pub refusals: Measured,
    /// The share of work that moved to other actions, on the latest day against those before.
    pub drift: Option<f64>,
    /// From sending a call to its outcome, rounded up by at most a fifth.
    pub latency_p50_ms: Option<u64>,
    pub latency_p95_ms: Option<u64>,
    /// The mean for each case whose cost was reported.
    pub cost_usd: Option<f64>,
    /// Complaints, opt-outs, corrections, reversals and missed signals.
    pub feedback: u64,
    /// Demotions and quarantines.
    pub safety_events: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReviewerRow {
    pub name: Name,
    pub acceptance: Measured,
    /// The median since an item came, or since their decision before: the most they can have spent.
    pub ms_per_item: Option<u64>,
    /// Approvals that do not count toward a license.
    pub stamped: u64,
    pub rubber_stamping: bool,
}
