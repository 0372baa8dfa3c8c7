//! The pure half of a decision: grant, definition, arguments, tier, level and rules.

use serde::{Deserialize, Serialize};

use crate::{
    Actor, Digest, Level, Name, Reason, Tier, Time, Verdict,
    approval::Terms,
    arguments,
    config::{Otherwise, RuleConfig},
    expr::{Asker, Scope},
    json::Document,
    policy::{Action, Policy, Tool},
    words::word_list,
};

word_list! {
    /// What a call asks an upstream for.
    #[derive(Default)]
    pub enum Operation { #[default] Tool, Resource, Prompt }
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
    /// Only where it differs from the tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<Tier>,
}

impl Target {
    pub fn action_name(&self) -> Option<&Name> {
        self.action.as_ref().or(self.tool.as_ref())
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

    fn because(self, detail: String) -> Self {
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
}

#[derive(Clone, Debug)]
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
    /// For a tool that can have an effect: equal bytes for equal argument values.
    pub values: Option<Vec<u8>>,
    /// The value of the tool's `once`.
    pub once: Option<Vec<u8>>,
}

impl Judgement {
    pub fn verdict(&self) -> Verdict {
        self.objection.as_ref().map_or(Verdict::Run, |objection| objection.verdict)
    }

    pub fn reason(&self) -> Option<Reason> {
        self.objection.as_ref().map(|objection| objection.reason)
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

/// `is_as_pinned` says whether the upstream still offers the tool as it was approved.
pub fn judge(
    policy: &Policy,
    attempt: Attempt<'_>,
    is_as_pinned: impl FnOnce(&Tool) -> bool,
    now: Time,
) -> Judgement {
    let mut judgement = Judgement {
        target: Target { operation: attempt.operation, ..Target::default() },
        level: policy.ceiling(attempt.by),
        objection: None,
        offence: None,
        terms: None,
        definition: None,
        values: None,
        once: None,
    };
    let agent = attempt.by.agent().and_then(|name| policy.agent(name));
    if attempt.operation.is_tool() && agent.is_some_and(|agent| agent.is_prohibited(attempt.name)) {
        judgement.offence = Some(Offence::Prohibited);
    }
    let judged = match attempt.operation {
        _ if agent.is_some_and(|agent| !agent.contract.is_standing()) => {
            Err(Objection::denial(Reason::OutOfScope))
        }
        Operation::Tool => judge_tool(&mut judgement, policy, attempt, is_as_pinned, now),
        Operation::Resource => {
            judge_read(&mut judgement, policy.resource_upstream(attempt.by, attempt.name), attempt)
        }
        Operation::Prompt => {
            let upstream = policy.prompt_upstream(attempt.by, attempt.name);
            judge_read(&mut judgement, upstream.map(|(upstream, _)| upstream), attempt)
        }
    };
    if let Err(denial) = judged {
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

fn judge_tool(
    judgement: &mut Judgement,
    policy: &Policy,
    attempt: Attempt<'_>,
    is_as_pinned: impl FnOnce(&Tool) -> bool,
    now: Time,
) -> Result<(), Objection> {
    let Some(tool) = policy.granted_tool(attempt.by, attempt.name) else {
        judgement.target.tool = policy.tool(attempt.name).map(|tool| tool.name.clone());
        return Err(Objection::denial(Reason::NotGranted));
    };
    judgement.target = tool.target(&tool.plain_action);
    judgement.definition = Some(tool.definition.digest());

    let arguments = arguments::read(attempt.arguments);
    if tool.actions().any(|action| action.tier > Tier::Read) {
        judgement.values = arguments.as_ref().ok().map(Document::canonical);
    }
    if !is_as_pinned(tool) {
        return Err(Objection::denial(Reason::DefinitionChanged));
    }
    let arguments = arguments.map_err(invalid)?;
    tool.schema.check(&arguments).map_err(invalid)?;

    let has_expressions =
        !tool.rules.is_empty() || !tool.conditional_actions.is_empty() || tool.once.is_some();
    let scope = has_expressions.then(|| scope(policy, tool, attempt.by, &arguments, now));
    let action = match &scope {
        Some(scope) if !tool.conditional_actions.is_empty() => action(tool, usable(scope)?)?,
        _ => &tool.plain_action,
    };
    if action.name != tool.name {
        judgement.target = tool.target(action);
    }
    if attempt
        .by
        .agent()
        .and_then(|name| policy.agent(name))
        .is_some_and(|agent| !agent.may(action))
    {
        judgement.values = None;
        return Err(Objection::denial(Reason::NotGranted));
    }
    judgement.terms = Some(tool.terms(action.tier));
    judgement.limit_to(judgement.level, None);
    scope.map_or(Ok(()), |scope| apply_rules(judgement, tool, usable(&scope)?))
}

fn scope(
    policy: &Policy,
    tool: &Tool,
    by: &Actor,
    arguments: &Document,
    now: Time,
) -> Result<Scope, String> {
    let contract = by.agent().and_then(|name| policy.agent(name)).map(|agent| &agent.contract);
    let asker = Asker {
        name: by.name(),
        version: contract.map_or("", |contract| &contract.version),
        owner: contract.and_then(|contract| contract.owner.as_ref()),
    };
    Scope::new(&tool.reads, arguments, tool.input_schema(), &asker, now)
}

fn usable(scope: &Result<Scope, String>) -> Result<&Scope, Objection> {
    scope.as_ref().map_err(|why| rule_error(why.clone()))
}

fn rule_error(detail: String) -> Objection {
    Objection::denial(Reason::RuleError).because(detail)
}

fn action<'t>(tool: &'t Tool, scope: &Scope) -> Result<&'t Action, Objection> {
    let mut strictest: Option<&Action> = None;
    for (when, action) in &tool.conditional_actions {
        let failed = |why| rule_error(format!("the condition of `{}`: {why}", action.name));
        if scope.is_true(when).map_err(failed)? && strictest.is_none_or(|s| action.tier > s.tier) {
            strictest = Some(action);
        }
    }
    Ok(strictest.unwrap_or(&tool.plain_action))
}

fn apply_rules(judgement: &mut Judgement, tool: &Tool, scope: &Scope) -> Result<(), Objection> {
    for rule in &tool.rules {
        let RuleConfig { name, otherwise, message, .. } = &rule.config;
        // An earlier denial must not hide a never-event.
        if judgement.verdict() == Verdict::Deny && *otherwise != Otherwise::Quarantine {
            continue;
        }
        let named = |objection| Objection { rule: Some(name.clone()), ..objection };
        let unmet = |verdict| {
            named(Objection { detail: message.clone(), ..Objection::new(verdict, Reason::Rule) })
        };
        match (scope.is_true(&rule.require), otherwise) {
            (Ok(true), _) => {}
            (Err(why), _) => judgement.narrow(named(rule_error(why))),
            (Ok(false), Otherwise::Quarantine) => {
                judgement.offence.get_or_insert(Offence::NeverEvent { rule: name.clone() });
                judgement.narrow(unmet(Verdict::Deny));
            }
            (Ok(false), Otherwise::Deny) => judgement.narrow(unmet(Verdict::Deny)),
            // An approver should see the rule even where the tier would have held the call anyway.
            (Ok(false), Otherwise::Hold) if judgement.reason() == Some(Reason::NeedsApproval) => {
                judgement.objection = Some(unmet(Verdict::Hold));
            }
            (Ok(false), Otherwise::Hold) => judgement.narrow(unmet(Verdict::Hold)),
        }
    }
    let once = tool.once.as_ref().map(|once| scope.key(once)).transpose();
    judgement.once = once.map_err(|why| rule_error(format!("the tool's `once`: {why}")))?;
    Ok(())
}
