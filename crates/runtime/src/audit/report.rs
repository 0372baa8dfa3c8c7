//! The package's report: one HTML page that needs nothing else.

use std::collections::{BTreeMap, BTreeSet};

use ambit_core::{Actor, Name, Reason, Time, contract::Answer, retention::Scope};
use ambit_ledger::Checkpoint;
use askama::Template;

use super::{
    chart::{Chart, SERIES, series_of},
    part::Line,
    policies::Version,
};
use crate::Caller;

/// Of each list. The CSV has them all.
const MOST_ROWS: usize = 500;

type Counts = [u64; SERIES.len()];

pub(super) fn moment(time: Time) -> String {
    format!("{:.19}", time.to_string()).replace('T', " ")
}

struct Row {
    seq: u64,
    at: String,
    who: String,
    what: String,
    series: &'static str,
    outcome: String,
    why: String,
    about: String,
}

struct List {
    heading: &'static str,
    about: &'static str,
    rows: Vec<Row>,
    count: usize,
}

#[derive(Template)]
#[template(path = "audit.html")]
pub(super) struct Report {
    title: String,
    facts: Vec<(&'static str, String)>,
    head: Checkpoint,
    entries: u64,
    calls: u64,
    totals: Counts,
    chart: Chart,
    reasons: BTreeMap<String, u64>,
    by_agent: BTreeMap<Name, Counts>,
    by_tool: BTreeMap<Name, Counts>,
    lists: [List; 4],
    policies: Vec<Version>,
}

impl Report {
    /// `times` are those of the first and the last entry.
    pub fn new(
        caller: &Caller,
        title: String,
        scope: &Scope,
        head: Checkpoint,
        times: &[Time],
        with_content: bool,
    ) -> Self {
        let now = crate::now();
        let from = scope.from.map_or("The beginning".into(), moment);
        let content = if with_content { "Included, as far as it is kept" } else { "Left out" };
        let facts = [
            ("Tenant", Some(caller.tenant.name.to_string())),
            ("Period", Some(format!("{from} to {} UTC", moment(scope.to.unwrap_or(now).min(now))))),
            ("Agent", scope.agent.as_ref().map(ToString::to_string)),
            ("Case, as a keyed hash", scope.case.map(|case| case.to_string())),
            ("Session", scope.about.map(|session| session.to_string())),
            ("Exported", Some(format!("{} UTC, by {}", moment(now), caller.actor().name()))),
            ("Content", Some(content.into())),
        ];
        let [first, last] = [times.first(), times.last()].map(|time| time.copied().unwrap_or(now));
        let lists = [
            ("Refusals", "Every attempt that was denied, rejected or refused."),
            ("People's decisions", "What people approved, rejected, resolved and reviewed."),
            (
                "Outputs",
                "What agents and people said. The folder decisions has the record of each.",
            ),
            (
                "Controls",
                "Stops, licenses, tokens, changes of policy, legal holds, erasures and exports.",
            ),
        ];
        Self {
            title,
            facts: facts.into_iter().filter_map(|(name, fact)| Some((name, fact?))).collect(),
            head,
            entries: 0,
            calls: 0,
            totals: Counts::default(),
            chart: Chart::between(first, last),
            reasons: BTreeMap::new(),
            by_agent: scope.agent.iter().map(|agent| (agent.clone(), Counts::default())).collect(),
            by_tool: BTreeMap::new(),
            lists: lists.map(|(heading, about)| List {
                heading,
                about,
                rows: Vec::new(),
                count: 0,
            }),
            policies: Vec::new(),
        }
    }

    pub fn agents(&self) -> BTreeSet<Name> {
        self.by_agent.keys().cloned().collect()
    }

    pub fn add_policy(&mut self, version: Version) {
        self.policies.push(version);
    }

    pub fn add(&mut self, line: Line) {
        let event = &line.event;
        let outcome = line.outcome.as_deref();
        let series = outcome.map(series_of);
        self.entries += 1;
        self.calls += u64::from(event.kind == "call.asked");
        let agent = event.agent.clone().map(|agent| self.by_agent.entry(agent).or_default());
        if let Some(series) = series {
            let tool = event.tool.clone().map(|tool| self.by_tool.entry(tool).or_default());
            agent.into_iter().chain(tool).chain([&mut self.totals]).for_each(|it| it[series] += 1);
            self.chart.add(event.at, series);
        }
        let is_refusal = series == Some(series_of("refused"));
        if is_refusal {
            let why = event.reason.as_deref().or(outcome).unwrap_or_default();
            *self.reasons.entry(why.replace('_', " ")).or_default() += 1;
        }
        let is_work =
            event.call_id.is_some() || event.output_id.is_some() || event.task_id.is_some();
        let family = event.kind.split('.').next().unwrap_or_default();
        let is_decision = matches!(event.by, Some(Actor::Person(_)))
            && (is_work || family == "plan")
            && !matches!(
                event.kind.as_str(),
                "call.asked" | "output.made" | "refused" | "task.created" | "task.taken"
            );
        let is_control = matches!(family, "agent" | "license" | "stop")
            || !is_work
                && event.session_id.is_none()
                && !matches!(family, "refused" | "plan" | "memory");
        let is_no_to_plan = event.kind == "plan.moved"
            && matches!(event.by, Some(Actor::Person(_)))
            && matches!(event.reason.as_deref(), Some("reviewer_rejected" | "source_owner_denied"));
        let listed = [is_refusal || is_no_to_plan, is_decision, family == "output", is_control];
        for (list, _) in self.lists.iter_mut().zip(listed).filter(|(_, is_listed)| *is_listed) {
            list.count += 1;
            list.rows.extend((list.count <= MOST_ROWS).then(|| Row::of(&line)));
        }
    }

    fn activation(&self, version: &Version) -> String {
        let reviewer = version.reviewer.as_ref().map(|it| format!(", approved by {}", it.name()));
        format!(
            "{} UTC, by {}{}",
            moment(version.at),
            version.by.name(),
            reviewer.unwrap_or_default()
        )
    }

    /// Commonest first, each with its share of the longest bar.
    fn reason_bars(&self) -> Vec<(&String, u64, f64)> {
        let most = self.reasons.values().max().copied().unwrap_or(1) as f64;
        let mut bars: Vec<_> = self
            .reasons
            .iter()
            .map(|(why, count)| (why, *count, *count as f64 * 100.0 / most))
            .collect();
        bars.sort_by_key(|(_, count, _)| std::cmp::Reverse(*count));
        bars
    }

    fn breakdowns(&self) -> [(&'static str, &BTreeMap<Name, Counts>); 2] {
        [("Agent", &self.by_agent), ("Tool", &self.by_tool)]
    }

    /// Each agent's latest, with its version of the policy.
    fn contracts(&self) -> BTreeMap<&Name, (u64, &[Answer])> {
        let each = self.policies.iter().flat_map(|policy| {
            policy.contracts.iter().map(|(agent, answers)| (agent, (policy.version, &answers[..])))
        });
        each.collect()
    }
}

impl Row {
    fn of(line: &Line) -> Self {
        let event = &line.event;
        let approval = event.kind.ends_with(".approved").then_some("approved");
        let outcome =
            line.outcome.as_deref().or(event.status.as_deref()).or(approval).unwrap_or_default();
        let meaning = |why: &String| {
            why.parse::<Reason>().map_or(why.replace('_', " "), |it| it.meaning().into())
        };
        let why = [event.reason.as_ref().map(meaning), line.rule.clone(), line.note.clone()];
        let about = (event.call_id.map(|it| it.to_string()))
            .or(event.output_id.map(|it| it.to_string()))
            .or(event.plan_id.map(|it| it.to_string()))
            .or(event.task_id.map(|it| it.to_string()));
        let subject = line.object.as_deref().or(event.tool.as_deref()).or(event.agent.as_deref());
        let what = match (event.kind.as_str(), subject) {
            ("call.asked", Some(subject)) if line.is_lookup => {
                format!("lookup {subject}")
            }
            ("call.asked" | "call.approved" | "call.ended" | "refused", Some(subject)) => {
                subject.into()
            }
            ("call.asked", None) => "a tool that is not listed".into(),
            (kind, Some(subject)) => format!("{kind} ({subject})"),
            (kind, None) => kind.into(),
        };
        Self {
            seq: event.seq,
            at: moment(event.at),
            who: event.by.as_ref().map_or("Ambit", Actor::name).into(),
            what,
            series: SERIES[series_of(if matches!(outcome, "accepted" | "approved") {
                "completed"
            } else {
                outcome
            })],
            outcome: outcome.into(),
            why: why.into_iter().flatten().collect::<Vec<_>>().join(" · "),
            about: about.unwrap_or_default(),
        }
    }
}
