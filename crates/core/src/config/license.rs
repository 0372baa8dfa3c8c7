//! Licenses and rollout, as `ambit.yaml` writes them. The comments here are what editors show.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{AgentConfig, Config, Findings, file::stated};
use crate::{Name, Span, license::Measure, rollout::Stage};

/// What an agent must show to act alone, for each action and case type. A rate must be proven at
/// 95% confidence. One that is not stated ends a license only when it is shown to be poor.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct LicensesConfig {
    /// Default: 25.
    pub min_cases: u32,
    /// The least share of cases that are right. Default: 0.9.
    pub pass_rate: f64,
    /// The least share whose claims are all cited.
    #[serde(deserialize_with = "stated")]
    pub cited: Option<f64>,
    /// The most share of regulated signals that are missed.
    #[serde(deserialize_with = "stated")]
    pub missed_signals: Option<f64>,
    /// The most share that a rule or grant refuses.
    #[serde(deserialize_with = "stated")]
    pub refusals: Option<f64>,
    /// The least share that people accept.
    #[serde(deserialize_with = "stated")]
    pub accepted: Option<f64>,
    /// The most share of outputs that people edit for more than wording.
    #[serde(deserialize_with = "stated")]
    pub edited: Option<f64>,
    /// The most share that is reversed or corrected afterwards.
    #[serde(deserialize_with = "stated")]
    pub undone: Option<f64>,
    /// The most share that draws a complaint or an opt-out.
    #[serde(deserialize_with = "stated")]
    pub complaints: Option<f64>,
    /// The widest gap in pass rate between a subgroup and the other cases.
    #[serde(deserialize_with = "stated")]
    pub subgroup_gap: Option<f64>,
    /// Case types that also take a person's fairness review, and cases of their own.
    pub regulated: Vec<Name>,
    /// The longest that 95% of cases may take.
    #[serde(deserialize_with = "stated")]
    pub latency: Option<Span>,
    /// The least share of cases that the agent answers at all.
    #[serde(deserialize_with = "stated")]
    pub uptime: Option<f64>,
    /// The most that a case may cost on average, in US dollars.
    #[serde(deserialize_with = "stated")]
    pub cost_usd: Option<f64>,
    /// An approval that took less than this does not count. Default: 2s.
    pub least_review: Span,
    /// The highest share of refused calls that is ordinary. A surge over it demotes. Default: 0.2.
    pub usual_refusals: f64,
    /// The share of effects that may move to other actions before that demotes. Default: 0.5.
    pub drift: f64,
    /// Whether an owner may waive the license. Default: true.
    pub waivers: bool,
}

impl Default for LicensesConfig {
    fn default() -> Self {
        Self {
            min_cases: 25,
            pass_rate: 0.9,
            cited: None,
            missed_signals: None,
            refusals: None,
            accepted: None,
            edited: None,
            undone: None,
            complaints: None,
            subgroup_gap: None,
            regulated: Vec::new(),
            latency: None,
            uptime: None,
            cost_usd: None,
            least_review: Span::seconds(2),
            usual_refusals: 0.2,
            drift: 0.5,
            waivers: true,
        }
    }
}

/// A threshold on a share of cases.
#[derive(Clone, Copy)]
pub struct Share {
    pub measure: Measure,
    pub stated: Option<f64>,
    /// What counts as poor where none is stated.
    pub usual: f64,
}

impl LicensesConfig {
    pub fn shares(&self) -> [Share; 9] {
        [
            (Measure::Cited, self.cited, 0.8),
            (Measure::MissedSignals, self.missed_signals, 0.05),
            (Measure::Refusals, self.refusals, 0.2),
            (Measure::Accepted, self.accepted, 0.8),
            (Measure::Edited, self.edited, 0.3),
            (Measure::Undone, self.undone, 0.1),
            (Measure::Complaints, self.complaints, 0.1),
            (Measure::SubgroupGap, self.subgroup_gap, 0.1),
            (Measure::Uptime, self.uptime, 0.9),
        ]
        .map(|(measure, stated, usual)| Share { measure, stated, usual })
    }

    /// What an eval run must show.
    pub fn in_words(&self) -> String {
        let cases = ambit_stats::Rate::cases_needed(self.pass_rate).max(self.min_cases.into());
        let percent = (self.pass_rate * 1e4).round() / 100.0;
        format!("at least {cases} cases of each type, with a pass rate proven over {percent}%")
    }

    pub(crate) fn check(&self, findings: &mut Findings) {
        let stated = self.shares().map(|it| (it.measure.to_string(), it.stated));
        let always = [("pass_rate", self.pass_rate), ("usual_refusals", self.usual_refusals)];
        for (key, share) in stated.into_iter().chain(always.map(|(key, it)| (key.into(), Some(it))))
        {
            if share.is_some_and(|share| !(share > 0.0 && share < 1.0)) {
                let why = "this is a share above 0 and below 1, such as 0.95; \
                           no number of cases proves never or always";
                findings.error(&["licenses", &key], why);
            }
        }
        if !(self.drift > 0.0 && self.drift <= 1.0) {
            findings.error(&["licenses", "drift"], "this is a share above 0; 1 turns it off");
        }
        if self.cost_usd.is_some_and(|cost| !(cost.is_finite() && cost >= 0.0)) {
            findings.error(&["licenses", "cost_usd"], "this is an amount of 0 or more");
        }
        if self.min_cases == 0 {
            findings.error(&["licenses", "min_cases"], "a license needs at least one case");
        }
    }
}

/// The next version, run beside the live one as the agent `NAME@VERSION`. What it does not state
/// is as in the contract.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CandidateConfig {
    pub version: Name,
    pub model: Option<Name>,
    pub model_family: Option<Name>,
    pub prompt: Option<String>,
    #[serde(default, deserialize_with = "stated")]
    pub tools: Option<Vec<String>>,
    /// Default: `shadow`.
    #[serde(default, deserialize_with = "stated")]
    pub stage: Option<Stage>,
    #[serde(default, deserialize_with = "stated")]
    pub canary_share: Option<f64>,
}

impl Config {
    /// Makes each candidate an agent of its own, so that tokens, sessions, budgets and stops need
    /// no notion of versions.
    pub(super) fn add_candidates(&mut self, findings: &mut Findings) {
        let mut candidates = Vec::new();
        for (name, live) in &mut self.agents {
            if name.contains('@') {
                findings.error(&["agents", name], "`@` in an agent's name is kept for candidates");
            }
            let candidate = live.candidate.take();
            let shares = candidate.iter().filter_map(|it| it.canary_share);
            if shares.chain([live.canary_share]).any(|share| !(0.0..=1.0).contains(&share)) {
                findings.error(&["agents", name], "`canary_share` is a share from 0 to 1");
            }
            let Some(next) = candidate else { continue };
            if next.version == live.version {
                let path = ["agents", name, "candidate", "version"];
                findings.error(&path, "a candidate is another version than the live one");
            }
            let live = live.clone();
            let contract = AgentConfig {
                version: next.version,
                model: next.model.or(live.model),
                model_family: next.model_family.or(live.model_family),
                prompt: next.prompt.or(live.prompt),
                tools: next.tools.unwrap_or(live.tools),
                stage: next.stage.unwrap_or(Stage::Shadow),
                canary_share: next.canary_share.unwrap_or(live.canary_share),
                ..live
            };
            candidates.push((format!("{name}@{}", contract.version).into(), contract));
        }
        self.agents.extend(candidates);
    }
}
