//! Eval runs: checking one, counting its cases by action and case type, and recording it.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use ambit_core::{
    Actor, Name, Role, Time,
    admit::{self, EvalRun},
    license::{
        self, ANY_CASE, Case, Edition, Evidence, Grade, MOST_SUBGROUPS, Measure, Tally, Tested,
    },
    near, pattern,
    policy::Policy,
    rollout::family,
};

use crate::{
    Caller, Error, Result, agents,
    api::{EvalCase, EvalView, SubmitEval},
    blocking,
    licenses::{checked_label, license_view},
};

const MAX_VERSION_BYTES: usize = 128;
/// Pairs of an action and a case type in one run.
const MOST_LICENSES: usize = 2000;
const MOST_COST_USD: f64 = 1e9;

/// A run that has been checked and counted.
pub struct Counted {
    /// The live agent's name, or else that of the version as a candidate.
    agent: Name,
    version: Name,
    edition: Option<Edition>,
    tested: Vec<Tested>,
    /// Actions that it names, which need a license and have no case.
    untested: Vec<Name>,
    cases: u32,
    passed: u32,
    has_never_event: bool,
}

impl Counted {
    pub fn new(policy: &Policy, eval: &SubmitEval) -> Result<Self> {
        agents::find(policy, &eval.agent)?;
        let version = &eval.agent_version;
        if !(1..=MAX_VERSION_BYTES).contains(&version.len()) || version.contains(char::is_control) {
            let why = format!("a version is from 1 to {MAX_VERSION_BYTES} bytes of text");
            return Err(Error::invalid(why));
        }
        let declared = license::declared(policy, &eval.agent, version);
        let edition = declared.and_then(|agent| Edition::of(policy, agent));
        if eval.edition.as_ref().zip(edition.as_ref()).is_some_and(|(ran, is)| !ran.covers(is)) {
            return Err(Error::invalid(format!(
                "the run had another model or prompt, or fewer tools, than the active policy \
                 gives version {version}"
            )));
        }
        let granted = Granted::new(policy, declared.unwrap_or(&eval.agent));
        let count = |cases: usize| {
            u32::try_from(cases).map_err(|_| Error::invalid("the run has too many cases"))
        };
        let as_candidate = || format!("{}@{version}", family(&eval.agent)).into();
        let tested = tested(&granted, eval)?;
        Ok(Self {
            agent: declared.cloned().unwrap_or_else(as_candidate),
            version: version.clone(),
            edition: edition.or(eval.edition.clone()),
            untested: untested(&granted, eval, &tested)?,
            tested,
            cases: count(eval.cases.len())?,
            passed: count(eval.cases.iter().filter(|case| case.passed).count())?,
            has_never_event: eval.cases.iter().any(|case| case.never_event),
        })
    }

    /// How it would be judged with nothing else on record.
    pub fn alone(&self, policy: &Policy) -> EvalView {
        let (mut evidence, now) = (Evidence::default(), crate::now());
        evidence.add_run(0, now, &self.tested);
        let view = self.view(policy, &evidence, now);
        let verb = if view.passed { "meets" } else { "does not meet" };
        let message =
            format!("{}; the run {verb} the thresholds, and is not submitted", self.score());
        EvalView { message, licensed_until: None, ..view }
    }

    fn score(&self) -> String {
        let score = format!("{} of {} cases passed", self.passed, self.cases);
        if self.untested.is_empty() {
            return score;
        }
        format!("{score}, and none tested {}", self.untested.join(", "))
    }

    fn view(&self, policy: &Policy, evidence: &Evidence, now: Time) -> EvalView {
        let pairs = self.tested.iter().flat_map(|it| it.actions.iter().map(|a| (a, &it.case_type)));
        let pairs: BTreeSet<_> = pairs.collect();
        let views =
            pairs.iter().map(|(action, kind)| license_view(policy, evidence, action, kind, now));
        let licenses: Vec<_> = views.collect();
        let earned = licenses.iter().filter(|it| license::worst(&it.by_run) == Grade::Met);
        let (count, until) =
            (earned.clone().count(), earned.filter_map(|it| it.licensed_until).min());
        let actions: BTreeSet<_> = pairs.iter().map(|(action, _)| (*action).clone()).collect();
        let is_declared = license::declared(policy, &self.agent, &self.version).is_some();
        let wanted = licenses.len() + self.untested.len();
        let message = match until {
            _ if self.has_never_event => "a case had a never-event, so it is quarantined".into(),
            None => format!("{}; a license takes {}", self.score(), policy.licenses.in_words()),
            Some(_) if count < wanted => {
                format!("{}; licensed for {count} of {wanted} only", self.score())
            }
            Some(until) if is_declared => format!("licensed until {until}"),
            Some(_) => format!(
                "passed, but this licenses version {} only, which the policy does not have yet",
                self.version
            ),
        };
        EvalView {
            agent: family(&self.agent),
            agent_version: self.version.clone(),
            actions: actions.into_iter().collect(),
            cases: self.cases,
            cases_passed: self.passed,
            passed: count == wanted && !self.has_never_event,
            licensed_until: until,
            message,
            licenses,
        }
    }
}

impl Caller {
    pub async fn submit_eval(&self, eval: SubmitEval) -> Result<EvalView> {
        self.recorded("eval.submit", None, async {
            let snapshot = self.require(&[Role::Evaluator])?;
            let (policy, tenant) = (Arc::clone(&snapshot.policy), Arc::clone(&self.tenant));
            let (counted, content) = blocking(move || {
                Ok((Counted::new(&policy, &eval)?, tenant.seal_json(&eval.cases)?))
            })
            .await?;
            let (principal, bytes) = (self.principal(&snapshot), content.bytes.len());
            let run = EvalRun {
                agent: counted.agent.clone(),
                version: counted.version.clone(),
                is_declared: snapshot.policy.agent(&counted.agent).is_some(),
                edition: counted.edition.clone(),
                tested: counted.tested.clone(),
                cases: counted.cases,
                passed: counted.passed,
                never_event: counted.has_never_event.then(rand::random),
                content,
            };
            let submitted = self
                .tenant
                .lane
                .attempt(bytes, move |rows| admit::submit_eval(rows, &principal, run));
            let (licenses, policy) = (submitted.await?.confirmed()?, &snapshot.policy);
            let evidence =
                licenses.versions.get(&counted.version).ok_or_else(Error::unavailable)?;
            let mut view = counted.view(policy, evidence, crate::now());
            let contract = policy.agent(&counted.agent).map(|agent| &agent.contract);
            if contract.is_some_and(|it| licenses.demotions(&counted.agent, it).next().is_some()) {
                view.message += "; it stays demoted until a person restores it";
            }
            Ok(view)
        })
        .await
    }
}

struct Granted<'p> {
    agent: &'p Name,
    policy: &'p Policy,
}

impl<'p> Granted<'p> {
    fn new(policy: &'p Policy, agent: &'p Name) -> Self {
        Self { agent, policy }
    }

    /// Patterns are spelt out now, so that a run never licenses a tool that is granted later.
    fn named(&self, name: &str) -> Result<Vec<&'p Name>> {
        let all = || self.policy.granted_actions(&Actor::Agent(self.agent.clone()));
        let named =
            all().filter(|(tool, it)| pattern::matches(name, &tool.name) || it.is_named(name));
        let named: Vec<_> = named.map(|(_, action)| &action.name).collect();
        if named.is_empty() {
            let hint = near::hint(name, all().map(|(_, action)| &action.name));
            let why = format!("{} is granted no action `{name}`{hint}", self.agent);
            return Err(Error::invalid(why));
        }
        Ok(named)
    }
}

fn tested(granted: &Granted<'_>, eval: &SubmitEval) -> Result<Vec<Tested>> {
    if eval.actions.is_empty() {
        return Err(Error::invalid("name the actions that the cases tested"));
    }
    let own = eval.cases.iter().flat_map(|case| case.actions.iter().flatten());
    let names: BTreeSet<_> = eval.actions.iter().chain(own).collect();
    let names = names.into_iter().map(|name| Ok((name, granted.named(name)?)));
    let names: BTreeMap<_, _> = names.collect::<Result<_>>()?;
    let spelt = |all: &[String]| -> BTreeSet<&Name> {
        all.iter().filter_map(|name| names.get(name)).flatten().copied().collect()
    };
    let (actions, types) = (spelt(&eval.actions), by_type(&eval.cases)?);
    if actions.len() * types.len() > MOST_LICENSES {
        let why = format!("a run has at most {MOST_LICENSES} pairs of an action and a case type");
        return Err(Error::invalid(why));
    }
    let mut tested = Vec::new();
    for (case_type, cases) in types {
        let mut add = |actions: Vec<Name>, tally: Tally| {
            if tally.rate(Measure::Passed).of > 0 {
                tested.push(Tested {
                    actions,
                    case_type: case_type.into(),
                    tally: Arc::new(tally),
                });
            }
        };
        let own: Vec<_> = cases.iter().map(|(it, _)| it.actions.as_deref().map(spelt)).collect();
        let tally = |action: Option<&Name>| {
            let counts = |own: &Option<BTreeSet<&Name>>| {
                own.as_ref().is_none_or(|own| action.is_some_and(|it| own.contains(it)))
            };
            Tally::of(cases.iter().zip(&own).filter(|(_, own)| counts(own)).map(|(it, _)| &it.1))
        };
        let singled_out: BTreeSet<_> = own.iter().flatten().flatten().copied().collect();
        for action in actions.intersection(&singled_out) {
            add(vec![(*action).clone()], tally(Some(action)));
        }
        let others: Vec<_> = actions.difference(&singled_out).map(|it| (*it).clone()).collect();
        if !others.is_empty() {
            add(others, tally(None));
        }
    }
    if tested.is_empty() {
        return Err(Error::invalid("the run has no cases for its actions"));
    }
    Ok(tested)
}

fn untested(granted: &Granted<'_>, eval: &SubmitEval, tested: &[Tested]) -> Result<Vec<Name>> {
    let mut named: Vec<Name> = Vec::new();
    for name in &eval.actions {
        named.extend(granted.named(name)?.into_iter().cloned());
    }
    named.retain(|name| tested.iter().all(|it| !it.actions.contains(name)));
    let agent = Actor::Agent(granted.agent.clone());
    let all = granted.policy.granted_actions(&agent).map(|(_, action)| action);
    let lacking = all.filter(|it| it.tier.needs_license() && named.contains(&it.name));
    Ok(lacking.map(|it| it.name.clone()).collect())
}

fn by_type(cases: &[EvalCase]) -> Result<BTreeMap<&str, Vec<(&EvalCase, Case)>>> {
    let (mut types, mut ids, mut subgroups) = (BTreeMap::new(), HashSet::new(), HashSet::new());
    for case in cases {
        if !ids.insert(&case.id) {
            let why = format!("the case `{}` appears twice, and would count twice", case.id);
            return Err(Error::invalid(why));
        }
        let named = case.case_type.as_ref().or(case.task_type.as_ref());
        named.into_iter().chain(&case.subgroups).try_for_each(|label| checked_label(label))?;
        subgroups.extend(&case.subgroups);
        let of_type: &mut Vec<_> = types.entry(named.map_or(ANY_CASE, |it| it)).or_default();
        of_type.push((case, observed(case)?));
    }
    if subgroups.len() > MOST_SUBGROUPS {
        return Err(Error::invalid(format!("a run has at most {MOST_SUBGROUPS} subgroups")));
    }
    Ok(types)
}

fn observed(case: &EvalCase) -> Result<Case> {
    if case.latency_ms.iter().chain(&case.cost_usd).any(|it| !(0.0..=MOST_COST_USD).contains(it)) {
        let why = format!("the latency and cost of `{}` must be from 0 to a billion", case.id);
        return Err(Error::invalid(why));
    }
    let marks = [
        (Measure::Passed, Some(case.passed)),
        (Measure::Cited, case.cited),
        (Measure::MissedSignals, case.missed_signal),
        (Measure::Refusals, case.refused),
        (Measure::Forbidden, (case.forbidden || case.never_event).then_some(true)),
        (Measure::Uptime, Some(case.answered.unwrap_or(true))),
    ];
    Ok(Case {
        marks: marks.into_iter().filter_map(|(measure, it)| Some((measure, it?))).collect(),
        subgroups: BTreeSet::from_iter(&case.subgroups).into_iter().cloned().collect(),
        latency_ms: case.latency_ms.map(|it| it.ceil() as u64),
        cost_usd: case.cost_usd,
    })
}
