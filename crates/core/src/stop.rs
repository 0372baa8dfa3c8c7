//! A scoped halt. The kill switch.

use serde::{Deserialize, Serialize};

use crate::{
    Actor, Name, Reason, SessionId, StopId,
    judge::Target,
    packet::Packet,
    policy::Policy,
    rollout,
    task::{Labels, STANDING},
    words::word_list,
};

word_list! {
    /// From widest to narrowest.
    pub enum ScopeType {
        Fleet,
        Tenant,
        Agent,
        /// Named as `AGENT@VERSION`.
        AgentVersion,
        /// Every request to it, and every agent whose contract declares it.
        Model,
        Queue,
        CaseType,
        /// `default` is that of standing sessions.
        TaskType,
        Channel,
        Upstream,
        Tool,
        Action,
        Session,
    }
}

word_list! {
    /// Who stands behind a stop, and so what it takes to lift it. The gravest comes first.
    pub enum StopKind {
        /// A guardrail made it.
        Quarantine,
        /// It is in every tenant's ledger.
        Fleet,
        /// The tenant does not want this agent to work for it.
        Decline,
        /// One of the tenant's operators made it.
        Tenant,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stop {
    pub stop: StopId,
    pub scope_type: ScopeType,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope_ref: Option<Name>,
    pub stop_kind: StopKind,
}

/// Everything about a piece of work that a stop can name.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub by: &'a Actor,
    pub version: Option<&'a Name>,
    pub model: Option<&'a Name>,
    pub session: Option<SessionId>,
    pub task: Option<&'a Labels>,
    pub target: Option<&'a Target>,
}

impl<'a> Work<'a> {
    /// Whatever this caller does under this policy.
    pub fn of(by: &'a Actor, policy: &'a Policy) -> Self {
        let contract = by.agent().and_then(|name| policy.agent(name)).map(|agent| &agent.contract);
        let (version, model) =
            (contract.map(|c| &c.version), contract.and_then(|c| c.declared_model()));
        Self { by, version, model, session: None, task: None, target: None }
    }

    pub fn on(self, packet: Option<&'a Packet>) -> Self {
        Self {
            session: packet.map(|packet| packet.session_id).or(self.session),
            task: packet.map(|packet| &packet.labels),
            ..self
        }
    }

    pub fn calling(self, session: Option<SessionId>, target: &'a Target) -> Self {
        Self { session, target: Some(target), ..self }
    }
}

impl Stop {
    /// What covers a session covers the sessions that it delegated to.
    pub fn covers(&self, work: &Work<'_>) -> bool {
        let mut delegators = work.task.iter().flat_map(|task| &task.delegated_by);
        self.names(work) || delegators.any(|member| self.names(&member.work(work.task)))
    }

    fn names(&self, work: &Work<'_>) -> bool {
        let named = self.scope_ref.as_deref().unwrap_or_default();
        let is_named = |name: Option<&Name>| name.is_some_and(|name| &**name == named);
        let is_version = || {
            work.by
                .agent()
                .zip(work.version)
                .is_some_and(|(agent, version)| rollout::is_version(named, agent, version))
        };
        // A stop must not tell an agent about a tool that it is not granted.
        let target = work.target.filter(|target| target.upstream.is_some());
        match self.scope_type {
            ScopeType::Fleet | ScopeType::Tenant => true,
            // An agent's stop covers its candidate, and a candidate's follows it when it goes live.
            ScopeType::Agent => {
                work.by.agent().is_some_and(|agent| {
                    &**agent == named
                        || agent.split_once('@').is_some_and(|(live, _)| live == named)
                }) || is_version()
            }
            ScopeType::AgentVersion => is_version(),
            ScopeType::Model => is_named(work.model) || is_named(target.and_then(Target::model)),
            ScopeType::Queue => is_named(work.task.map(|task| &task.queue)),
            ScopeType::CaseType => is_named(work.task.and_then(|task| task.case_type.as_ref())),
            ScopeType::TaskType => {
                work.by.agent().is_some()
                    && work.task.map_or(STANDING, |task| &task.task_type) == named
            }
            ScopeType::Channel => is_named(work.task.and_then(|task| task.channel.as_ref())),
            ScopeType::Upstream => is_named(target.and_then(|target| target.upstream.as_ref())),
            ScopeType::Tool => is_named(target.and_then(|target| target.tool.as_ref())),
            ScopeType::Action => is_named(target.and_then(Target::action_name)),
            ScopeType::Session => work.session.is_some() && work.session == named.parse().ok(),
        }
    }

    pub fn reason(&self) -> Reason {
        match (self.scope_type, self.stop_kind) {
            (ScopeType::Fleet, _) => Reason::FleetStopped,
            (ScopeType::Agent, StopKind::Quarantine) => Reason::AgentQuarantined,
            (ScopeType::Agent, StopKind::Decline) => Reason::AgentDeclined,
            (ScopeType::Agent, StopKind::Tenant | StopKind::Fleet) => Reason::AgentPaused,
            _ => Reason::Stopped,
        }
    }
}
