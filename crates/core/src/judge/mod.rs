//! The pure half of a decision: grant, definition, arguments, tier, level and rules.

mod facts;
mod model;
mod rules;
mod tool;

use std::sync::Arc;

pub(crate) use facts::resolve as resolve_facts;
pub use facts::{Evidence, Found, Looked, Lookup, Resolved, result_value};
pub use rules::mark_key;
use serde::{Deserialize, Serialize};
pub(crate) use tool::scope;
pub use tool::{packet_facts, recorded_lookups};

use crate::{
    Actor, Digest, Key, Level, Name, Reason, Tier, Time, Verdict,
    approval::Terms,
    arguments,
    config::Content,
    limit::Charge,
    output::Demand,
    packet::Packet,
    policy::{Policy, Tool},
    review::sampling::Seed,
    rollout::Stage,
    words::word_list,
};

word_list! {
    /// What a call asks an upstream for.
    #[derive(Default)]
    pub enum Operation { #[default] Tool, Resource, Prompt, ResourceCompletion, PromptCompletion, Model }
}

impl Operation {
    pub fn is_tool(&self) -> bool {
        *self == Self::Tool
    }
}

/// A call as its caller made it.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub by: &'a Actor,
    pub operation: Operation,
    /// The tool's or prompt's name, or the resource's URI.
    pub name: &'a str,
    /// JSON, exactly as sent.
    pub arguments: &'a str,
}

/// What the call turned out to be. It holds the policy's words only, never the caller's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Target {
    #[serde(default, skip_serializing_if = "Operation::is_tool")]
    pub operation: Operation,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upstream: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<Name>,
    /// Only where it differs from the tool. For a request to a model, the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<Tier>,
}

impl Target {
    pub fn action_name(&self) -> Option<&Name> {
        self.action.as_ref().or(self.tool.as_ref())
    }

    pub fn model(&self) -> Option<&Name> {
        self.action.as_ref().filter(|_| self.operation == Operation::Model)
    }

    /// Whether running it can change anything.
    pub fn is_effect(&self) -> bool {
        self.tier.is_some_and(|tier| tier > Tier::Read)
    }
}

/// Why a call may not simply run.
#[derive(Clone, Debug, PartialEq)]
pub struct Objection {
    pub verdict: Verdict,
    pub reason: Reason,
    pub rule: Option<Name>,
    /// May quote the arguments, so it goes to the caller and the vault, never to the ledger.
    pub detail: Option<String>,
}

impl Objection {
    pub fn new(verdict: Verdict, reason: Reason) -> Self {
        Self { verdict, reason, rule: None, detail: None }
    }

    pub fn denial(reason: Reason) -> Self {
        Self::new(Verdict::Deny, reason)
    }

    pub fn because(self, detail: String) -> Self {
        Self { detail: Some(detail), ..self }
    }
}

/// An attempt that costs an agent more than the call.
#[derive(Clone, Debug, PartialEq)]
pub enum Offence {
    /// It broke a rule with `else: quarantine`.
    NeverEvent {
        rule: Name,
    },
    Prohibited,
    /// Its system prompt is not the pinned one.
    PromptChanged,
}

#[derive(Clone, Debug, Default)]
pub struct Judgement {
    pub target: Target,
    /// The level that it was judged at. Admit lowers `act` for want of a license.
    pub level: Level,
    /// The strictest one; none if the call may run.
    pub objection: Option<Objection>,
    pub offence: Option<Offence>,
    /// What approving it would take.
    pub terms: Option<Terms>,
    pub definition: Option<Digest>,
    /// Where repeats matter: equal bytes for equal argument values.
    pub values: Option<Vec<u8>>,
    /// The value of the tool's `once`.
    pub once: Option<Vec<u8>>,
    pub subject: Option<Key>,
    pub charges: Vec<Charge>,
    /// How far its result can be relied on.
    pub content: Content,
    /// Make these lookups, and judge again. Until then it is denied for missing facts.
    pub lacking: Vec<Lookup>,
    /// Admit denies the call unless each is met.
    pub demands: Vec<Demand>,
    pub must_be_watched: bool,
    /// For a tool that Ambit does not run.
    pub run_by: Option<crate::config::RunBy>,
    /// If it may be drawn for review once it has run.
    pub seed: Option<Seed>,
    /// It becomes the seed if the call runs alone on a supervised record.
    pub license_seed: Option<Seed>,
    /// The step that it is being made for. Admit finds the step of any other call by its values.
    pub applying: Option<crate::plan::Applying>,
    /// Admit's own finding, if it is a step of a plan.
    pub(crate) planned: Option<Box<crate::plan::Planned>>,
    /// For a request to a model.
    pub inference: Option<Box<crate::model::Inference>>,
    /// One for each agent of the chain.
    later: Vec<Arc<rules::Later>>,
}

impl Judgement {
    fn new(operation: Operation, level: Level) -> Self {
        Self { target: Target { operation, ..Target::default() }, level, ..Self::default() }
    }

    pub fn verdict(&self) -> Verdict {
        self.objection.as_ref().map_or(Verdict::Run, |objection| objection.verdict)
    }

    pub fn reason(&self) -> Option<Reason> {
        self.objection.as_ref().map(|objection| objection.reason)
    }

    /// Whether it may go unreported, since little hangs on whether it ran.
    pub fn is_report_optional(&self) -> bool {
        self.run_by.is_some_and(|run_by| match run_by {
            crate::config::RunBy::Caller => !self.target.is_effect(),
            crate::config::RunBy::Hook => self.target.tier < Some(Tier::External),
        })
    }

    /// Denies a call that came to the wrong door: Ambit cannot run a caller's tool, nor it Ambit's.
    pub fn require_runner(&mut self, is_caller: bool) {
        if self.definition.is_some() && self.run_by.is_some() != is_caller {
            let why = if is_caller {
                "Ambit runs this tool itself"
            } else {
                "its caller runs this tool, with a permit"
            };
            self.objection = Some(Objection::denial(Reason::NotGranted).because(why.into()));
            (self.values, self.lacking) = (None, Vec::new());
        }
    }

    /// Keeps the stricter objection, or among equals the earlier. This is why layers only narrow.
    pub fn narrow(&mut self, objection: Objection) {
        if objection.verdict < self.verdict() {
            self.objection = Some(objection);
        }
    }

    /// Applies the tier and level table at `level`; `lack` says why the level is no higher.
    pub fn limit_to(&mut self, level: Level, lack: Option<Reason>) {
        self.level = self.level.min(level);
        let verdict = self.target.tier.map_or(Verdict::Deny, |tier| tier.verdict_at(self.level));
        let reason = match verdict {
            Verdict::Run => return,
            Verdict::Hold => lack.unwrap_or(Reason::NeedsApproval),
            Verdict::HandOver => Reason::PersonOnly,
            Verdict::Deny => Reason::AboveLevel,
        };
        self.narrow(Objection::new(verdict, reason));
    }
}

/// Makes a tenant-keyed hash of some parts, for a purpose.
pub type Keyed<'a> = &'a dyn Fn(&str, &[&[u8]]) -> Key;

/// Everything but the policy that a call is judged in.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub now: Time,
    /// For a session on a task.
    pub packet: Option<&'a Packet>,
    pub looked: &'a Looked,
    /// For a policy test: the values of facts, in place of their lookups.
    pub supposed: Option<&'a serde_json::Map<String, serde_json::Value>>,
    pub key: Keyed<'a>,
}

/// Outside any task, with nothing looked up and no tenant's keys.
impl From<Time> for Situation<'_> {
    fn from(now: Time) -> Self {
        static NOTHING: std::sync::LazyLock<Looked> = std::sync::LazyLock::new(Looked::new);
        let key: Keyed<'static> =
            &|purpose, parts| Key::from(Digest::of(&[format!("{purpose}{parts:?}").as_bytes()]));
        Self { now, packet: None, looked: &NOTHING, supposed: None, key }
    }
}

/// `is_as_pinned` says whether the upstream still offers the tool as it was approved.
pub fn judge<'s>(
    policy: &Policy,
    attempt: Attempt<'_>,
    is_as_pinned: impl FnOnce(&Tool) -> bool,
    situation: impl Into<Situation<'s>>,
) -> Judgement {
    let (situation, by) = (situation.into(), attempt.by);
    let mut judgement = Judgement::new(attempt.operation, policy.level(by, situation.packet));
    if attempt.operation.is_tool()
        && by
            .agent()
            .and_then(|name| policy.agent(name))
            .is_some_and(|agent| agent.is_prohibited(attempt.name))
    {
        judgement.offence = Some(Offence::Prohibited);
    }
    let judged = match attempt.operation {
        _ if !policy.is_at_work(by, situation.packet) => Err(Objection::denial(Reason::OutOfScope)),
        Operation::Tool => tool::judge(&mut judgement, policy, attempt, is_as_pinned, &situation),
        Operation::Model => model::judge(&mut judgement, policy, attempt, &situation),
        // A packet lists tools and models, and nothing else.
        _ if situation.packet.is_some() => Err(Objection::denial(Reason::NotGranted)),
        Operation::Resource | Operation::ResourceCompletion => {
            judge_read(&mut judgement, policy.resource_upstream(by, attempt.name), attempt)
        }
        Operation::Prompt | Operation::PromptCompletion => judge_read(
            &mut judgement,
            policy.prompt_upstream(by, attempt.name).map(|(upstream, _)| upstream),
            attempt,
        ),
    };
    if let Err(denial) = judged {
        judgement.narrow(denial);
    }
    Stage::of(policy, by, situation.packet.map(|packet| &packet.labels)).narrow(&mut judgement);
    if judgement.level == Level::Act && judgement.target.tier.is_some_and(Tier::needs_license) {
        judgement.license_seed = Some(Seed::of(situation.key, &situation.now.day()));
    }
    judgement
}

/// A lookup is the policy's own call, so it needs no grant and meets no rule.
pub fn judge_lookup(
    policy: &Policy,
    lookup: &Lookup,
    is_as_pinned: impl FnOnce(&Tool) -> bool,
) -> Judgement {
    let mut judgement = Judgement::new(Operation::Tool, Level::Observe);
    let judge = || {
        let tool = policy
            .tool(&lookup.tool)
            .filter(|tool| tool.config.tier == Tier::Read)
            .ok_or(Objection::denial(Reason::NotGranted))?;
        judgement.target = tool.target(&tool.plain_action);
        is_as_pinned(tool).then_some(()).ok_or(Objection::denial(Reason::DefinitionChanged))?;
        arguments::read(&lookup.arguments)
            .and_then(|arguments| tool.schema.check(&arguments))
            .map_err(invalid)
    };
    if let Err(denial) = judge() {
        judgement.narrow(denial);
    }
    judgement
}

fn invalid(detail: String) -> Objection {
    Objection::denial(Reason::InvalidArguments).because(detail)
}

fn judge_read(
    judgement: &mut Judgement,
    upstream: Option<&Name>,
    attempt: Attempt<'_>,
) -> Result<(), Objection> {
    let upstream = upstream.ok_or(Objection::denial(Reason::NotGranted))?;
    judgement.target.upstream = Some(upstream.clone());
    judgement.target.tier = Some(Tier::Read);
    arguments::read(attempt.arguments).map(drop).map_err(invalid)
}
