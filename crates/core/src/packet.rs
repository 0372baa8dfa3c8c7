//! The statement of what one session may see and do. It never changes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::{
    Actor, CallId, Digest, Level, Name, SessionId, Time,
    config::{AgentConfig, Content, FactConfig, Mask, TaskTypeConfig},
    fence,
    judge::Found,
    policy::Policy,
    task::{Labels, TaskSession},
    words::word_list,
};

/// What a task is about. This part of it is content, and is kept in the vault.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Matter {
    pub subject: String,
    pub objective: String,
    pub case: Option<Case>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub id: Option<String>,
    #[serde(rename = "type")]
    pub case_type: Option<Name>,
    pub stage: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Packet {
    pub version: u32,
    pub session_id: SessionId,
    pub agent: Name,
    #[serde(flatten)]
    pub labels: Labels,
    #[serde(flatten)]
    pub matter: Matter,
    /// The ceiling. A license may lower it for an action.
    pub level: Level,
    pub allowed_facts: Vec<PacketFact>,
    /// Optional facts that could not be had.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_facts: Vec<Name>,
    pub allowed_outputs: Vec<Name>,
    pub allowed_tools: Vec<Name>,
    pub allowed_models: Vec<Name>,
    pub prohibited_actions: Vec<String>,
    pub budget: PacketBudget,
    /// By fact.
    #[schema(value_type = Object)]
    pub resource_versions: BTreeMap<Name, Value>,
    pub policy_version: u64,
    /// SHA-256 of this packet as compact JSON with sorted keys, with `digest` null.
    pub digest: Option<Digest>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PacketFact {
    pub name: Name,
    pub value: Value,
    /// The tool that it was read with.
    pub source: Name,
    pub as_of: Time,
    /// The lookup. Absent only if there was nothing to look up.
    pub evidence_id: Option<CallId>,
    /// `fenced` if it holds free text that the policy does not trust.
    pub content: Content,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PacketBudget {
    pub tool_calls: u64,
    #[serde(flatten)]
    pub models: crate::model::Allowance,
    pub expires_at: Time,
}

word_list! {
    /// What set a session's level.
    pub enum Ceiling { Contract, TaskType, Channel, Sensitivity, Jurisdiction, Parent, Request, License }
}

impl Labels {
    /// The lowest of the ceilings that the policy puts on this task.
    pub fn ceiling(&self, policy: &Policy) -> (Level, Ceiling) {
        let ceilings = &policy.ceilings;
        let by_value = [
            (&ceilings.channel, &self.channel, Ceiling::Channel),
            (&ceilings.sensitivity, &self.sensitivity, Ceiling::Sensitivity),
            (&ceilings.jurisdiction, &self.jurisdiction, Ceiling::Jurisdiction),
        ];
        let by_value = by_value.into_iter().filter_map(|(levels, value, ceiling)| {
            Some((
                *value.as_ref().and_then(|value| levels.get(value)).or(levels.values().min())?,
                ceiling,
            ))
        });
        let by_type =
            policy.config.task_types.get(&self.task_type).map_or(Level::Observe, |kind| kind.level);
        by_value.fold((by_type, Ceiling::TaskType), Ord::min)
    }
}

/// A packet before its facts are known.
pub struct Outline<'p> {
    pub packet: Packet,
    pub ceiling: Ceiling,
    /// The facts to look up for it.
    pub facts: Vec<(&'p Name, &'p FactConfig)>,
}

impl<'p> Outline<'p> {
    /// What the task type, the contract and any parent all allow. None if either of the first two is gone.
    pub fn new(
        (policy, policy_version): (&'p Policy, u64),
        session: &TaskSession,
        matter: Matter,
        requested: Option<Level>,
        parent: Option<&Packet>,
    ) -> Option<Self> {
        let (actor, labels) = (&session.member.agent, &*session.labels);
        let (contract, kind) = (
            &policy.agent(actor.agent()?)?.contract,
            policy.config.task_types.get(&labels.task_type)?,
        );
        let others = [
            parent.map(|parent| (parent.level, Ceiling::Parent)),
            requested.map(|level| (level, Ceiling::Request)),
        ];
        let (level, ceiling) = others
            .into_iter()
            .flatten()
            .fold(labels.ceiling(policy).min((contract.level, Ceiling::Contract)), Ord::min);
        let tools = policy.granted_tools(actor).map(|tool| &tool.name).filter(|tool| {
            policy.is_in_task_type(&labels.task_type, tool)
                && parent.is_none_or(|parent| parent.allowed_tools.contains(tool))
        });
        let outputs = kind.outputs.iter().filter(|output| {
            contract.outputs.as_ref().is_none_or(|own| own.contains(output))
                && parent.is_none_or(|parent| parent.allowed_outputs.contains(output))
        });
        let models = contract.models.iter();
        let models =
            models.filter(|it| parent.is_none_or(|parent| parent.allowed_models.contains(it)));
        let prohibited = contract
            .prohibited
            .iter()
            .flatten()
            .chain(parent.iter().flat_map(|parent| &parent.prohibited_actions));
        let packet = Packet {
            version: 1,
            session_id: session.id(),
            agent: actor.agent()?.clone(),
            labels: labels.clone(),
            matter,
            level,
            allowed_facts: Vec::new(),
            missing_facts: Vec::new(),
            allowed_outputs: outputs.cloned().collect(),
            allowed_tools: tools.cloned().collect(),
            allowed_models: models.cloned().collect(),
            prohibited_actions: prohibited.cloned().collect(),
            budget: PacketBudget {
                tool_calls: session.calls_allowed,
                models: session.spend_allowed,
                expires_at: session.expires_at,
            },
            // A child is bound by what its parent pinned, whether or not it may see the fact.
            resource_versions: parent
                .map(|parent| parent.resource_versions.clone())
                .unwrap_or_default(),
            policy_version,
            digest: None,
        };
        Some(Self { packet, ceiling, facts: allowed_facts(policy, kind, contract, parent) })
    }

    /// `nonce` must be one that no fact's source could have known.
    pub fn finish(self, policy: &Policy, mut found: BTreeMap<Name, Found>, nonce: u128) -> Packet {
        let mut packet = self.packet;
        for (name, config) in self.facts {
            let Some(Found { mut value, as_of, version, evidence }) = found.remove(name) else {
                packet.missing_facts.push(name.clone());
                continue;
            };
            if let Some(version) = version {
                packet.resource_versions.entry(name.clone()).or_insert(version);
            }
            if let Some(mask) = config.mask {
                value = masked(&value, mask).into();
            }
            let stated = config
                .content
                .or(policy.tool(&config.tool).map(|tool| tool.config.content))
                .unwrap_or_default();
            let is_fenced =
                stated != Content::Trusted && fence::free_text(&mut value, &config.tool, nonce);
            let content = if is_fenced { Content::Fenced } else { stated.max(Content::Untrusted) };
            let (name, source, evidence_id) =
                (name.clone(), config.tool.clone(), evidence.first().copied());
            packet.allowed_facts.push(PacketFact {
                name,
                value,
                source,
                as_of,
                evidence_id,
                content,
            });
        }
        let mut whole = json!(packet);
        whole.sort_all_objects();
        Packet { digest: Some(Digest::of(&[whole.to_string().as_bytes()])), ..packet }
    }
}

fn allowed_facts<'p>(
    policy: &'p Policy,
    kind: &'p TaskTypeConfig,
    contract: &AgentConfig,
    parent: Option<&Packet>,
) -> Vec<(&'p Name, &'p FactConfig)> {
    let facts = kind.facts.iter().filter_map(|name| Some((name, policy.config.facts.get(name)?)));
    let allowed = facts.filter(|(name, fact)| {
        let mut classes = fact
            .data
            .iter()
            .chain(policy.tool(&fact.tool).into_iter().flat_map(|tool| &tool.config.data));
        fact.group.as_ref().is_none_or(|group| contract.fact_groups.contains(group))
            && classes.all(|class| contract.data.iter().flatten().any(|own| own == class))
            && parent
                .is_none_or(|parent| parent.allowed_facts.iter().any(|fact| fact.name == **name))
    });
    allowed.collect()
}

pub(crate) fn masked(value: &Value, mask: Mask) -> String {
    let letters: Vec<char> = match (value, mask) {
        (Value::String(text), Mask::LastFour) => text.chars().collect(),
        (Value::Number(number), Mask::LastFour) => number.to_string().chars().collect(),
        _ => Vec::new(),
    };
    // Four of fewer than eight would give away too much.
    let shown = letters.iter().skip(letters.len().saturating_sub(4)).filter(|_| letters.len() >= 8);
    "****".chars().chain(shown.copied()).collect()
}

impl Packet {
    /// The agents whose controls all apply to this session, its own first.
    pub fn chain<'a>(&'a self, own: &'a Actor) -> impl Iterator<Item = &'a Actor> {
        std::iter::once(own).chain(self.labels.delegated_by.iter().map(|member| &member.agent))
    }

    pub fn holds_untrusted_text(&self) -> bool {
        self.allowed_facts.iter().any(|fact| fact.content == Content::Fenced)
    }

    /// What `task` means in an expression.
    pub(crate) fn task_variable(&self) -> Value {
        let (Labels { task_id, task_type, queue, channel, sensitivity, jurisdiction, .. }, matter) =
            (&self.labels, &self.matter);
        let (text, case) =
            (|name: &Option<Name>| name.clone().unwrap_or_default(), matter.case.as_ref());
        let of_case = |part: fn(&Case) -> Option<&str>| case.and_then(part).unwrap_or_default();
        json!({
            "id": task_id, "type": task_type, "subject": matter.subject, "queue": queue,
            "channel": text(channel), "sensitivity": text(sensitivity), "jurisdiction": text(jurisdiction),
            "case_id": of_case(|case| case.id.as_deref()),
            "case_type": of_case(|case| case.case_type.as_deref()),
            "case_stage": of_case(|case| case.stage.as_deref()),
        })
    }
}
