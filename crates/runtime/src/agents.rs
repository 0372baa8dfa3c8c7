//! Agents as they stand now, and how they earn or are lent `act`.

use std::{collections::HashSet, sync::Arc};

use ambit_core::{
    Actor, Level, Name, Role, Span, Time,
    admit::{self, ActiveStop, EvalRun},
    contract,
    event::{Entry, Event},
    license::{self, Leave, Licenses},
    near, pattern,
    policy::{Action, Agent, Policy, Tool},
    stop::{Stop, StopKind, Work},
};
use ambit_store::Unavailable;

use crate::{
    Caller, Code, Error, Result,
    api::{
        ActionView, AgentState, AgentView, EvalView, SessionView, SubmitEval, Waive, WaiverView,
    },
    tenant::Records,
};

const MAX_VERSION_BYTES: usize = 128;

pub(crate) fn find<'p>(policy: &'p Policy, name: &str) -> Result<&'p Agent> {
    policy.agent(name).ok_or_else(|| {
        let hint = near::hint(name, policy.config.agents.keys());
        Error::new(Code::NotFound, format!("there is no agent `{name}`{hint}"))
    })
}

impl Caller {
    pub async fn agents(&self) -> Result<Vec<AgentView>> {
        let policy = Arc::clone(&self.require_to_read("agent.list", Role::ALL).await?.policy);
        let names = policy.config.agents.keys().cloned().collect();
        let views = self.agent_views(policy, names).await?;
        Ok(views.into_iter().map(|view| AgentView { reach: Vec::new(), ..view }).collect())
    }

    pub async fn agent(&self, name: &str) -> Result<AgentView> {
        if self.actor().agent().is_none_or(|own| &**own != name) {
            self.require_to_read("agent.read", Role::ALL).await?;
        }
        let (snapshot, name) = (self.tenant.snapshot()?, Name::from(name));
        let agent = find(&snapshot.policy, &name)?;
        let views = self.agent_views(Arc::clone(&snapshot.policy), vec![name.clone()]);
        let mut view = views.await?.pop().ok_or_else(Error::unavailable)?;
        if self.actor().agent().is_none() {
            view.contract =
                contract::answers(&snapshot.policy, snapshot.version, &name, &agent.contract);
        }
        Ok(view)
    }

    async fn agent_views(&self, policy: Arc<Policy>, names: Vec<Name>) -> Result<Vec<AgentView>> {
        let for_agent = self.actor().agent().is_some();
        let latched = self.tenant.latched.read().clone();
        let views = self.tenant.read(move |records| {
            let mut stops = records.rows.stops()?.to_vec();
            // A stop that the ledger could not take yet holds all the same.
            for made in latched {
                if stops.iter().all(|active| active.stop != made.stop) {
                    stops.push(ActiveStop { stop: made.stop, seq: u64::MAX });
                }
            }
            let agents = names.iter().filter_map(|name| Some((name, policy.agent(name)?)));
            agents
                .map(|(name, agent)| view(records, &policy, &stops, name, agent, for_agent))
                .collect()
        });
        views.await
    }

    pub async fn waive(&self, name: &str, request: Waive) -> Result<AgentView> {
        self.recorded("waiver.grant", None, async {
            let (snapshot, _) = self.require_person(&[Role::Owner])?;
            let contract = &find(&snapshot.policy, name)?.contract;
            if !snapshot.policy.licenses.waivers {
                return Err(Error::new(
                    Code::WaiversForbidden,
                    "this tenant's policy forbids waivers",
                ));
            }
            if contract.level != Level::Act {
                return Err(Error::invalid(format!(
                    "`{name}` is at `{}`, and a waiver matters only at `act`",
                    contract.level
                )));
            }
            let lasts = request.expires_in.unwrap_or(license::VALID_FOR);
            if lasts > license::VALID_FOR || lasts == Span::ZERO {
                return Err(Error::invalid(format!(
                    "a waiver lasts for up to {}",
                    license::VALID_FOR
                )));
            }
            let (principal, reason) =
                (self.principal(&snapshot), self.seal_reason(&request.reason)?);
            let (agent, version, until) =
                (name.into(), contract.version.clone(), crate::now() + lasts);
            self.tenant
                .lane
                .commit(move |rows| admit::waive(rows, &principal, agent, version, until, reason))
                .await
        })
        .await?;
        self.agent(name).await
    }

    pub async fn end_waiver(&self, name: &str) -> Result<AgentView> {
        self.recorded("waiver.end", None, async {
            let snapshot = self.require(&[Role::Owner, Role::Operator])?;
            find(&snapshot.policy, name)?;
            let (principal, agent) = (self.principal(&snapshot), name.into());
            self.tenant.lane.commit(move |rows| admit::end_waiver(rows, &principal, agent)).await
        })
        .await?;
        self.agent(name).await
    }

    pub async fn submit_eval(&self, eval: SubmitEval) -> Result<EvalView> {
        self.recorded("eval.submit", None, async {
            let snapshot = self.require(&[Role::Evaluator])?;
            let policy = &snapshot.policy;
            let current_version = &find(policy, &eval.agent)?.contract.version;
            let actions = tested_actions(policy, &eval)?;
            let (cases, passed) = count_cases(&eval)?;
            let content = self.tenant.vault.seal(&[&serde_json::to_vec(&eval.cases).map_err(Error::setup)?])?;
            let SubmitEval { agent, agent_version: version, .. } = eval;
            let (principal, bytes) = (self.principal(&snapshot), content.bytes.len());
            let submitted = EvalRun { agent: agent.clone(), version: version.clone(), actions: actions.clone(), cases, passed, content };
            let run = self.tenant.lane.attempt(bytes, move |rows| admit::submit_eval(rows, &principal, submitted));
            let licensed_until = run.await?.confirmed()?.licenses_until(&policy.licenses);
            let message = match licensed_until {
                None => format!("{passed} of {cases} cases passed; a license takes {}", policy.licenses.in_words()),
                Some(until) if version == *current_version => format!("licensed until {until}"),
                Some(_) => format!("passed, but this licenses version {version} only, and {agent} is at version {current_version}"),
            };
            let is_pass = licensed_until.is_some();
            Ok(EvalView { agent, agent_version: version, actions, cases, cases_passed: passed, passed: is_pass, licensed_until, message })
        })
        .await
    }
}

/// Patterns are spelt out now, so that a run never licenses a tool that is granted later.
fn tested_actions(policy: &Policy, eval: &SubmitEval) -> Result<Vec<Name>> {
    if eval.actions.is_empty() {
        return Err(Error::invalid("name the actions that the cases tested"));
    }
    let granted: Vec<_> = policy.granted_actions(&Actor::Agent(eval.agent.clone())).collect();
    let mut tested = Vec::new();
    for named in eval.actions.iter().collect::<HashSet<_>>() {
        let is_named = |(tool, action): &&(&Tool, &Action)| {
            pattern::matches(named, &tool.name) || action.is_named(named)
        };
        let before = tested.len();
        tested.extend(granted.iter().filter(is_named).map(|(_, action)| action.name.clone()));
        if tested.len() == before {
            let hint = near::hint(named, granted.iter().map(|(_, action)| &action.name));
            return Err(Error::invalid(format!(
                "{} is granted no action `{named}`{hint}",
                eval.agent
            )));
        }
        tested.sort();
        tested.dedup();
    }
    Ok(tested)
}

fn count_cases(eval: &SubmitEval) -> Result<(u32, u32)> {
    if !(1..=MAX_VERSION_BYTES).contains(&eval.agent_version.len()) {
        return Err(Error::invalid(format!(
            "a version is from 1 to {MAX_VERSION_BYTES} bytes long"
        )));
    }
    if eval.cases.is_empty() {
        return Err(Error::invalid("the run has no cases"));
    }
    let mut seen = HashSet::new();
    if let Some(repeated) = eval.cases.iter().find(|case| !seen.insert(&case.id)) {
        return Err(Error::invalid(format!(
            "the case `{}` appears twice, and would count twice",
            repeated.id
        )));
    }
    let count = |cases: usize| {
        u32::try_from(cases).map_err(|_| Error::invalid("the run has too many cases"))
    };
    Ok((count(eval.cases.len())?, count(eval.cases.iter().filter(|case| case.passed).count())?))
}

fn view(
    records: &mut Records<'_, '_>,
    policy: &Policy,
    stops: &[ActiveStop],
    name: &Name,
    agent: &Agent,
    for_agent: bool,
) -> Result<AgentView, Unavailable> {
    let (contract, actor, now) = (&agent.contract, Actor::Agent(name.clone()), crate::now());
    let licenses = records.rows.licenses(name)?;
    let reach: Vec<_> = policy
        .granted_actions(&actor)
        .map(|(tool, action)| action_view(policy, agent, &licenses, tool, action, now))
        .collect();
    let standing = records.rows.session(name)?;
    let work = Work { session: standing.map(|session| session.id), ..Work::of(&actor, policy) };
    let reached = |stop: &Stop| {
        policy
            .granted_actions(&actor)
            .any(|(tool, action)| stop.covers(&work.calling(None, &tool.target(action))))
    };
    let is_quarantined = stops
        .iter()
        .any(|active| active.stop.stop_kind == StopKind::Quarantine && active.stop.covers(&work));
    let (state, reason) =
        match (admit::covering(stops, &work), reach.iter().find_map(|action| action.reason)) {
            (Some(stop), _) if is_quarantined => (AgentState::Quarantined, Some(stop.reason())),
            (Some(stop), _) if stop.stop_kind == StopKind::Decline => {
                (AgentState::Declined, Some(stop.reason()))
            }
            (Some(stop), _) => (AgentState::Paused, Some(stop.reason())),
            (None, Some(lack)) => (AgentState::Degraded, Some(lack)),
            (None, None) => (AgentState::Active, None),
        };
    let mut waiver = None;
    if let Some(standing) = licenses.waiver(&contract.version, &policy.licenses, now) {
        let reason = match records.rows.entry(standing.seq)? {
            Some(Entry { event: Event::WaiverGranted { note, .. }, .. }) if !for_agent => {
                records.note(standing.seq, Some(note))?
            }
            _ => None,
        };
        waiver = Some(WaiverView { by: standing.by.clone(), until: standing.until, reason });
    }
    let session = standing.filter(|session| now < session.expires_at).map(|session| SessionView {
        session_id: session.id,
        expires_at: session.expires_at,
        calls_used: session.calls,
        calls_allowed: contract.budget.tool_calls,
    });
    Ok(AgentView {
        name: name.clone(),
        owner: contract.owner.clone(),
        purpose: contract.purpose.clone(),
        version: contract.version.clone(),
        state,
        reason,
        level: contract.level,
        waiver,
        stops: stops
            .iter()
            .filter(|active| active.stop.covers(&work) || reached(&active.stop))
            .map(|active| active.stop.stop)
            .collect(),
        session,
        reach,
        contract: Vec::new(),
    })
}

pub(crate) fn action_view(
    policy: &Policy,
    agent: &Agent,
    licenses: &Licenses,
    tool: &Tool,
    action: &Action,
    now: Time,
) -> ActionView {
    let (contract, bar) = (&agent.contract, &policy.licenses);
    let needed = contract.level == Level::Act && action.tier.needs_license();
    let leave = needed.then(|| licenses.leave(&contract.version, &action.name, bar, now));
    let reason = leave.and_then(Result::err);
    let level = if reason.is_some() { Level::Propose } else { contract.level };
    ActionView {
        action: action.name.clone(),
        upstream: tool.upstream.clone(),
        tier: action.tier,
        level,
        verdict: action.tier.verdict_at(level),
        reason,
        licensed_until: licenses.license(&contract.version, &action.name, bar, now).ok(),
        waived: leave == Some(Ok(Leave::Waiver)),
    }
}
