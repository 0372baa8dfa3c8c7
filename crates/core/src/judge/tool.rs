//! Judging a tool call, for its caller and for each agent that delegated to it.

use std::collections::BTreeMap;

use super::{
    Attempt, Found, Judgement, Lookup, Objection, Resolved, Situation, facts, invalid, rules,
};
use crate::{
    Actor, Name, Reason, Tier, Verdict, arguments,
    expr::{Asker, Reads, Scope, Variable},
    json::{Document, pointer_step},
    output::{self, Demand},
    packet::Packet,
    policy::{Policy, Tool},
    review::{Mode, sampling::Seed},
    task::STANDING,
};

pub(super) fn judge(
    judgement: &mut Judgement,
    policy: &Policy,
    attempt: Attempt<'_>,
    is_as_pinned: impl FnOnce(&Tool) -> bool,
    situation: &Situation<'_>,
) -> Result<(), Objection> {
    let delegators = situation.packet.iter().flat_map(|packet| packet.chain(attempt.by).skip(1));
    let mut chain = std::iter::once(attempt.by).chain(delegators);
    let Some(tool) = policy
        .granted_tool(attempt.by, attempt.name)
        .filter(|tool| policy.is_offered(tool, attempt.by, situation.packet))
    else {
        judgement.target.tool = policy.tool(attempt.name).map(|tool| tool.name.clone());
        return Err(Objection::denial(Reason::NotGranted));
    };
    judgement.target = tool.target(&tool.plain_action);
    judgement.definition = Some(tool.definition.digest());
    judgement.content = tool.config.content;
    judgement.run_by = tool.config.run_by;

    let arguments = arguments::read(attempt.arguments);
    // Its caller claims even a held read by repeating it.
    if situation.packet.is_some()
        || judgement.run_by.is_some()
        || tool.actions().any(|action| action.tier > Tier::Read)
    {
        judgement.values = arguments.as_ref().ok().map(Document::canonical);
    }
    if !is_as_pinned(tool) {
        return Err(Objection::denial(Reason::DefinitionChanged));
    }
    let arguments = arguments.map_err(invalid)?;
    tool.schema.check(&arguments).map_err(invalid)?;
    let task = situation.packet.map(|packet| &packet.labels);
    judgement.demands.extend(tool.config.outputs.iter().map(|(argument, output_type)| {
        let content = arguments.canonical_at(&pointer_step(argument));
        let key = output::text_key(situation.key, attempt.by, task, output_type, &content);
        Demand { argument: argument.clone(), output_type: output_type.clone(), key, met: None }
    }));
    // A rule can read `agent`, so a chain is no wider than its members only if each is judged.
    chain
        .try_for_each(|member| judge_as(judgement, policy, tool, member, &arguments, situation))?;
    situation
        .packet
        .filter(|_| judgement.target.is_effect())
        .map_or(Ok(()), |packet| check_versions(judgement, policy, packet, attempt.by, situation))
}

fn judge_as(
    judgement: &mut Judgement,
    policy: &Policy,
    tool: &Tool,
    member: &Actor,
    arguments: &Document,
    situation: &Situation<'_>,
) -> Result<(), Objection> {
    let mut scope = tool.has_expressions().then(|| {
        scope(policy, &tool.reads, Some((arguments, tool.input_schema())), member, situation)
            .map_err(rules::rule_error)
    });
    let why = match (&tool.classifier, &mut scope) {
        (Some(classifier), Some(Ok(scope))) => {
            Some(classifier.apply(scope).map_err(rules::rule_error)?)
        }
        _ => None,
    };
    let action = match &scope {
        Some(scope) if !tool.conditional_actions.is_empty() => {
            rules::action(tool, scope.as_ref().map_err(Objection::clone)?)?
        }
        _ => &tool.plain_action,
    };
    // What a delegator would call another action is judged as the stricter of the two.
    if judgement.terms.is_none() && action.name != tool.name
        || judgement.target.tier < Some(action.tier)
    {
        judgement.target = tool.target(action);
    }
    // Until the grant and the subject are settled, a repeat must not join an earlier call.
    let values = judgement.values.take();
    if member.agent().and_then(|name| policy.agent(name)).is_some_and(|agent| !agent.may(action)) {
        return Err(Objection::denial(Reason::NotGranted));
    }
    judgement.terms = Some(tool.terms(judgement.target.tier.unwrap_or(action.tier)));
    judgement.limit_to(policy.ceiling(member), None);
    if let Some(objection) = judgement.objection.as_mut().filter(|it| it.detail.is_none()) {
        objection.detail = why;
    }
    match action.review {
        Some(Mode::Before | Mode::Second) => {
            judgement.narrow(Objection::new(Verdict::Hold, Reason::NeedsApproval));
        }
        Some(Mode::Live) => judgement.must_be_watched = true,
        Some(Mode::Sampled) => judgement.seed = Some(Seed::of(situation.key, &situation.now.day())),
        None => {}
    }
    let Some(scope) = scope.take() else {
        judgement.values = values;
        return Ok(());
    };
    let mut scope = scope?;
    let needs_facts = !tool.reads.facts.is_empty();
    let facts = needs_facts.then(|| {
        found(judgement, facts::resolve(policy, &tool.reads.facts, &mut scope, situation))
    });
    let facts = facts.transpose().map(drop);
    if tool.subject.as_ref().is_some_and(|subject| !subject.reads().facts.is_empty()) {
        facts.clone()?;
    }
    judgement.subject =
        rules::subject(tool, &scope, situation).inspect_err(|_| judgement.lacking.clear())?;
    judgement.values = values;
    facts?;
    rules::apply(judgement, policy, tool, scope, situation)
}

/// A call that is denied anyway gets no lookups made for it.
fn found(
    judgement: &mut Judgement,
    resolved: Resolved,
) -> Result<BTreeMap<Name, Found>, Objection> {
    let missing = Objection::denial(Reason::MissingFacts);
    if let Some((name, why)) = resolved.missing.first_key_value() {
        return Err(missing.because(format!("`{name}`: {why}")));
    }
    if resolved.lacking.is_empty() {
        return Ok(resolved.found);
    }
    if judgement.verdict() != Verdict::Deny {
        judgement.lacking = resolved.lacking;
    }
    Err(missing)
}

fn check_versions(
    judgement: &mut Judgement,
    policy: &Policy,
    packet: &Packet,
    by: &Actor,
    situation: &Situation<'_>,
) -> Result<(), Objection> {
    if packet.resource_versions.is_empty() {
        return Ok(());
    }
    let now =
        found(judgement, packet_facts(policy, by, packet.resource_versions.keys(), situation))?;
    match packet.resource_versions.iter().find(|(name, pinned)| {
        now.get(*name).and_then(|found| found.version.as_ref()) != Some(pinned)
    }) {
        Some((name, _)) => Err(Objection::denial(Reason::OutOfScope)
            .because(format!("`{name}` has changed since the packet was made"))),
        None => Ok(()),
    }
}

/// Facts that need no call's arguments, for the packet in the situation.
pub fn packet_facts<'n>(
    policy: &Policy,
    by: &Actor,
    names: impl Iterator<Item = &'n Name> + Clone,
    situation: &Situation<'_>,
) -> Resolved {
    let mut reads = Reads::default();
    names.clone().filter_map(|name| policy.fact(name)).for_each(|fact| reads.merge(&fact.reads));
    match scope(policy, &reads, None, by, situation) {
        Ok(mut scope) => facts::resolve(policy, names, &mut scope, situation),
        Err(_) => Resolved {
            missing: names.map(|name| (name.clone(), "it cannot be worked out")).collect(),
            ..Resolved::default()
        },
    }
}

/// The lookups behind the fact that a tool records, to be made again once its call has completed.
pub fn recorded_lookups(
    policy: &Policy,
    attempt: Attempt<'_>,
    situation: &Situation<'_>,
) -> Vec<Lookup> {
    let lookups = || {
        let (tool, arguments) =
            (policy.tool(attempt.name)?, arguments::read(attempt.arguments).ok()?);
        let mut scope = scope(
            policy,
            &tool.reads,
            Some((&arguments, tool.input_schema())),
            attempt.by,
            situation,
        )
        .ok()?;
        Some(facts::resolve(policy, &tool.config.record, &mut scope, situation).lacking)
    };
    lookups().unwrap_or_default()
}

/// `call` is the arguments with their schema.
pub(crate) fn scope(
    policy: &Policy,
    reads: &Reads,
    call: Option<(&Document, &serde_json::Value)>,
    by: &Actor,
    situation: &Situation<'_>,
) -> Result<Scope, String> {
    let contract = policy.contract_of(by);
    let asker = Asker {
        name: by.name(),
        version: contract.map_or("", |contract| &contract.version),
        owner: contract.and_then(|contract| contract.owner.as_ref()),
    };
    let mut scope = Scope::new(reads, call, &asker, situation.now)?;
    if reads.has(Variable::Task) {
        scope.set(
            "task",
            &situation
                .packet
                .map_or_else(|| serde_json::json!({ "type": STANDING }), Packet::task_variable),
        );
    }
    Ok(scope)
}
