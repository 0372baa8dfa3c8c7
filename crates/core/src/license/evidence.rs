//! What one version of an agent has to show, and what that licenses.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Grade, Graded, Leave, Measure, Tally, Tested, VALID_FOR, grade};
use crate::{
    Actor, Digest, Name, Reason, Time,
    config::LicensesConfig,
    policy::Policy,
    task::{Labels, STANDING},
};

/// The case type of eval cases that name none.
pub const ANY_CASE: &str = "*";

/// What a version was when its evidence was gathered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Edition {
    /// Of its declared model and prompt.
    pub declared: Digest,
    pub tools: BTreeSet<Name>,
}

impl Edition {
    pub fn of(policy: &Policy, agent: &Name) -> Option<Self> {
        let contract = &policy.agent(agent)?.contract;
        let declared = serde_json::json!([contract.model, contract.prompt]).to_string();
        let tools = policy.granted_tools(&Actor::Agent(agent.clone()));
        let tools = tools.map(|tool| tool.name.clone()).collect();
        Some(Self { declared: Digest::of(&[declared.as_bytes()]), tools })
    }

    /// Taking a tool away keeps a license, or tightening would have a price.
    pub fn covers(&self, later: &Self) -> bool {
        self.declared == later.declared && later.tools.is_subset(&self.tools)
    }
}

/// The kind of case that some work is.
#[derive(Clone, Copy, Debug)]
pub struct CaseKind<'a> {
    /// Its case type, or else its task type.
    pub name: &'a str,
    task_type: &'a str,
}

impl<'a> CaseKind<'a> {
    pub fn of(task: Option<&'a Labels>) -> Self {
        let task_type = task.map_or(STANDING, |task| &task.task_type);
        let name = task.and_then(|task| task.case_type.as_deref()).unwrap_or(task_type);
        Self { name, task_type }
    }

    pub fn named(name: &'a str) -> Self {
        Self { name, task_type: name }
    }
}

/// The cases of one type, from an eval run or a supervised record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub seq: u64,
    /// It counts for 14 days from then.
    pub at: Time,
    pub tally: Arc<Tally>,
}

impl Run {
    fn has_failed(&self, bar: &LicensesConfig) -> bool {
        grade::worst(&grade::grade(&self.tally, [None, None], bar)) == Grade::Failed
    }

    fn is_decisive(&self, bar: &LicensesConfig) -> bool {
        grade::passed(&self.tally, bar).grade == Grade::Met || self.has_failed(bar)
    }
}

/// By action, and then by case type.
type Runs = BTreeMap<Name, BTreeMap<Name, Run>>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// None until a run or the policy says what the version is.
    pub edition: Option<Edition>,
    /// The first policy version that both declared it and had this evidence. Work from before
    /// may be another edition's.
    pub since: Option<u64>,
    pub runs: Runs,
    /// Runs that smaller ones have replaced within 14 days, oldest first.
    #[serde(default)]
    pub replaced: BTreeMap<Name, BTreeMap<Name, Vec<Run>>>,
    pub records: Runs,
    /// The supervised record of its outputs, by case type.
    pub outputs: BTreeMap<Name, Run>,
    /// Case types whose latest fairness review approved.
    pub fair: BTreeSet<Name>,
}

#[derive(Clone, Debug)]
pub struct Assessment {
    /// What it rests on and when it lapses, or why there is none.
    pub license: Result<(Leave, Time), Reason>,
    /// Empty where there is no run, or no record.
    pub by_run: Vec<Graded>,
    pub by_record: Vec<Graded>,
}

impl Evidence {
    pub fn add_run(&mut self, seq: u64, at: Time, tested: &[Tested]) {
        for Tested { actions, case_type, tally } in tested {
            for action in actions {
                let run = Run { seq, at, tally: Arc::clone(tally) };
                let runs = self.runs.entry(action.clone()).or_default();
                let Some(old) = runs.insert(case_type.clone(), run) else { continue };
                let replaced = self.replaced.entry(action.clone()).or_default();
                let replaced = replaced.entry(case_type.clone()).or_default();
                replaced.push(old);
                let cases = tally.rate(Measure::Passed).of;
                replaced.retain(|it| {
                    at < it.at + VALID_FOR && it.tally.rate(Measure::Passed).of > cases
                });
            }
        }
    }

    pub fn assess(
        &self,
        action: &str,
        kind: CaseKind<'_>,
        bar: &LicensesConfig,
        now: Time,
    ) -> Assessment {
        let names = [kind.name, kind.task_type, ANY_CASE];
        let is_regulated = |name: &&str| bar.regulated.iter().any(|it| **it == **name);
        let regulated = names.iter().position(is_regulated);
        let run = self.nearest_run(action, names, bar);
        let record = self.records.get(action).and_then(|records| records.get(kind.name));
        let people = [record, self.outputs.get(kind.name)].map(|it| it.map(|it| &*it.tally));
        let is_fair = names.into_iter().filter(is_regulated).all(|name| self.fair.contains(name));
        let graded = |run: &Run| {
            let mut graded = grade::grade(&run.tally, people, bar);
            graded.extend(regulated.map(|_| grade::fairness_review(is_fair)));
            graded
        };
        let mut by_run = run.map(|(_, run)| graded(run)).unwrap_or_default();
        let disproof = record.filter(|_| run.is_some());
        by_run.extend(disproof.and_then(|record| grade::disproof(&record.tally, bar)));
        let by_record = record.map(graded).unwrap_or_default();
        let is_too_broad = run.zip(regulated).is_some_and(|((breadth, _), most)| breadth > most);
        let run = run.map(|(_, run)| (grade::worst(&by_run), run.at + VALID_FOR));
        let record = record.filter(|_| grade::worst(&by_record) == Grade::Met);
        let license = match (run, record.map(|record| record.at + VALID_FOR)) {
            (Some((Grade::Failed, until)), _) if now < until => Err(Reason::EvalFailing),
            (Some((Grade::Met, until)), record) if now < until && !is_too_broad => {
                Ok((Leave::License, record.unwrap_or(until).max(until)))
            }
            (_, Some(until)) if now < until => Ok((Leave::Record, until)),
            (_, Some(_)) => Err(Reason::EvalStale),
            (None, None) => Err(Reason::NoEvalRun),
            (Some(_), None) if is_too_broad => Err(Reason::NoEvalRun),
            (Some((Grade::Met, _)), None) => Err(Reason::EvalStale),
            (Some(_), None) => Err(Reason::EvalFailing),
        };
        Assessment { license, by_run, by_record }
    }

    /// The run for the narrowest of these names, unless a broader one has failed since, or has
    /// failed and this one proves nothing.
    fn nearest_run(
        &self,
        action: &str,
        names: [&str; 3],
        bar: &LicensesConfig,
    ) -> Option<(usize, &Run)> {
        let found = names.into_iter().enumerate();
        let mut found = found
            .filter_map(|(breadth, name)| Some((breadth, self.latest_run(action, name, bar)?)));
        let nearest = found.next()?;
        let outranks = |run: &Run| run.seq > nearest.1.seq || !nearest.1.is_decisive(bar);
        found.find(|(_, run)| outranks(run) && run.has_failed(bar)).or(Some(nearest))
    }

    /// A run that proves nothing does not displace a larger one that failed.
    fn latest_run(&self, action: &str, case_type: &str, bar: &LicensesConfig) -> Option<&Run> {
        let latest = self.runs.get(action)?.get(case_type)?;
        let replaced = self.replaced.get(action).and_then(|runs| runs.get(case_type));
        let Some(replaced) = replaced.filter(|runs| !runs.is_empty()) else { return Some(latest) };
        let decisive = replaced.iter().chain([latest]).rfind(|run| run.is_decisive(bar));
        decisive.filter(|run| run.has_failed(bar)).or(Some(latest))
    }

    pub fn case_types(&self, action: &str) -> impl Iterator<Item = &str> + use<'_> {
        let found = [&self.runs, &self.records].map(|runs| runs.get(action));
        found.into_iter().flatten().flat_map(|runs| runs.keys().map(|name| &**name))
    }

    /// Every action and case type that there are cases for, with those cases.
    pub fn each(&self) -> impl Iterator<Item = (&Name, &Name, &Run)> {
        let actions = self.runs.iter().chain(&self.records);
        actions.flat_map(|(action, runs)| runs.iter().map(move |(kind, run)| (action, kind, run)))
    }

    /// Each action that is licensed for some case type, with when that lapses.
    pub fn licensed<'e>(
        &'e self,
        bar: &'e LicensesConfig,
        now: Time,
    ) -> impl Iterator<Item = (&'e Name, Time)> {
        self.each().filter_map(move |(action, kind, _)| {
            Some((action, self.assess(action, CaseKind::named(kind), bar, now).license.ok()?.1))
        })
    }
}
