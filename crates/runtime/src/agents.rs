//! Agents as they stand now.

use std::sync::Arc;

use ambit_core::{
    Actor, Level, Name, Reason, Role, Time,
    admit::{self, ActiveStop},
    contract,
    event::{Entry, Event},
    license::{self, CaseKind, Leave, Licenses, Wanted},
    near,
    policy::{Action, Agent, Policy, Tool},
    rollout::{Stage, family},
    stop::{Stop, StopKind, Work},
    task::STANDING,
};
use ambit_store::Unavailable;

use crate::{
    Caller, Code, Error, Result,
    api::{ActionView, AgentState, AgentView, LicenseView, SessionView, WaiverView},
    licenses::{demotion_view, license_views},
    tenant::Records,
};

pub(crate) fn find<'p>(policy: &'p Policy, name: &str) -> Result<&'p Agent> {
    policy.agent(name).ok_or_else(|| {
        let hint = near::hint(name, policy.config.agents.keys());
        Error::new(Code::NotFound, format!("there is no agent `{name}`{hint}"))
    })
}

impl Caller {
    /// Whether this is a reviewer with no role that needs to know an agent's model or prompt.
    pub fn only_reviews(&self) -> bool {
        let policy = self.policy();
        let roles = policy.roles(self.actor());
        roles.contains(&Role::Reviewer)
            && roles.iter().all(|role| matches!(role, Role::Reviewer | Role::Approver))
    }

    pub async fn agents(&self) -> Result<Vec<AgentView>> {
        let policy = Arc::clone(&self.require_to_read("agent.list", Role::ALL).await?.policy);
        let names = policy.config.agents.keys().cloned().collect();
        let views = self.agent_views(policy, names).await?;
        Ok(views
            .into_iter()
            .map(|view| AgentView { reach: Vec::new(), licenses: Vec::new(), ..view })
            .collect())
    }

    pub async fn agent(&self, name: &str) -> Result<AgentView> {
        if self.actor().agent().is_none_or(|own| &**own != name) {
            self.require_to_read("agent.read", Role::ALL).await?;
        }
        let (snapshot, name) = (self.tenant.snapshot()?, Name::from(name));
        let agent = find(&snapshot.policy, &name)?;
        let views = self.agent_views(Arc::clone(&snapshot.policy), vec![name.clone()]);
        let mut view = views.await?.pop().ok_or_else(Error::unavailable)?;
        // A contract names the model, the prompt and the upstreams, which reviewers are not shown.
        if self.actor().agent().is_none() && !self.only_reviews() {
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
        let mut views: Vec<AgentView> = views.await?;
        if self.only_reviews() {
            for spend in views.iter_mut().filter_map(|view| view.spend.as_mut()) {
                (spend.models, spend.last_model) = (Vec::new(), None);
            }
        }
        Ok(views)
    }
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
    let licenses = records.rows.licenses(&family(name))?;
    let evidence = license_views(policy, &licenses, &contract.version, now);
    let lapses_at = evidence.iter().filter_map(|it| it.licensed_until).min();
    let demotions = licenses.demotions(name, contract).filter(|_| !for_agent);
    let demotions: Vec<_> =
        demotions.map(|it| demotion_view(records, it)).collect::<Result<_, _>>()?;
    let reach: Vec<_> = policy
        .granted_actions(&actor)
        .map(|(tool, action)| action_view(policy, (name, agent), &licenses, tool, action, now))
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
    // It may be licensed for an action on one case type, and failing on another.
    let is_failing = |it: &&LicenseView| {
        it.reason == Some(Reason::EvalFailing)
            && reach.iter().any(|action| {
                action.action == it.action
                    && action.level == Level::Act
                    && action.tier.needs_license()
            })
            && licenses.waiver(policy, name, now).is_none()
    };
    let lack = reach
        .iter()
        .find_map(|action| action.reason)
        .or_else(|| evidence.iter().find(is_failing)?.reason);
    let (state, reason) = match (admit::covering(stops, &work), lack) {
        (Some(stop), _) if is_quarantined => (AgentState::Quarantined, Some(stop.reason())),
        (Some(stop), _) if stop.stop_kind == StopKind::Decline => {
            (AgentState::Declined, Some(stop.reason()))
        }
        (Some(stop), _) => (AgentState::Paused, Some(stop.reason())),
        (None, Some(lack)) => (AgentState::Degraded, Some(lack)),
        (None, None) => (AgentState::Active, None),
    };
    let mut waiver = None;
    if let Some(standing) = licenses.waiver(policy, name, now) {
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
    let open = session.as_ref().map(|session| session.session_id);
    Ok(AgentView {
        spend: crate::spend::view(records, policy, (name, contract), open, for_agent)?,
        name: name.clone(),
        owner: contract.owner.clone(),
        purpose: contract.purpose.clone(),
        version: contract.version.clone(),
        state,
        reason,
        level: contract.level,
        waiver,
        stage: contract.stage,
        canary_share: (contract.stage == Stage::Canary).then_some(contract.canary_share),
        lapses_at,
        lapsing: lapses_at.is_some_and(|lapse| lapse <= now + license::WARNING),
        restorers: if demotions.is_empty() {
            Vec::new()
        } else {
            admit::restorers(policy, &licenses, name)
        },
        demotions,
        licenses: if for_agent { Vec::new() } else { evidence },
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
    (name, agent): (&Name, &Agent),
    licenses: &Licenses,
    tool: &Tool,
    action: &Action,
    now: Time,
) -> ActionView {
    let contract = &agent.contract;
    let evidence = licenses.versions.get(&contract.version);
    let evidenced = evidence.iter().flat_map(|it| it.case_types(&action.name));
    let declared = contract.task_types.iter().map(|it| &**it).chain([STANDING]);
    let kinds: Vec<_> = evidenced.chain(declared).map(CaseKind::named).collect();
    let needed = contract.level == Level::Act && action.tier.needs_license();
    let wanted = |kind: &CaseKind<'_>| {
        licenses.leave(
            policy,
            Wanted { agent: name, action: &action.name, kind: *kind, unit: None },
            now,
        )
    };
    let leaves: Vec<_> = kinds.iter().filter(|_| needed).map(wanted).collect();
    let reason =
        leaves.first().and_then(|it| it.err()).filter(|_| leaves.iter().all(Result::is_err));
    let level = if reason.is_some() { Level::Propose } else { contract.level };
    let until = |kind: &CaseKind<'_>| {
        Some(evidence?.assess(&action.name, *kind, &policy.licenses, now).license.ok()?.1)
    };
    ActionView {
        action: action.name.clone(),
        upstream: tool.upstream.clone(),
        tier: action.tier,
        level,
        verdict: action.tier.verdict_at(level).min(contract.stage.verdict(action.tier)),
        reason,
        licensed_until: kinds.iter().filter_map(until).min(),
        waived: leaves.contains(&Ok(Leave::Waiver)),
    }
}
