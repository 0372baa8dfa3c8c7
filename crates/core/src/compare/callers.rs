//! People's and services' roles, and agents' contracts.

use super::{
    Differences,
    Direction::{Loosens, Neutral, Tightens},
    paired, tightens_if,
};
use crate::{
    Role,
    config::{AgentConfig, Budget, Escalation, OnFailure, PersonConfig, ServiceConfig},
    policy::Policy,
    task::USUAL_CAPACITY,
};

pub(super) fn compare(found: &mut Differences, before: &Policy, after: &Policy) {
    for (name, old, new) in paired(&before.config.people, &after.config.people) {
        fn roles(PersonConfig { roles, plans: _, tools: _, outputs: _ }: &PersonConfig) -> &[Role] {
            roles
        }
        compare_roles(found, &format!("people.{name}"), old.map(roles), new.map(roles));
        let [was, is] = [old, new].map(|person| person.map_or(&[][..], |it| &it.outputs));
        found.members(&format!("people.{name}.outputs"), was, is, Loosens);
    }
    for (name, old, new) in paired(&before.config.services, &after.config.services) {
        fn roles(ServiceConfig { roles }: &ServiceConfig) -> &[Role] {
            roles
        }
        compare_roles(found, &format!("services.{name}"), old.map(roles), new.map(roles));
    }
    for (name, old, new) in paired(&before.config.agents, &after.config.agents) {
        let at = format!("agents.{name}");
        match (old, new) {
            (Some(old), Some(new)) => compare_contracts(found, &at, old, new),
            (None, _) => found.add(Loosens, &at, "is new"),
            (_, None) => found.add(Tightens, &at, "is removed"),
        }
    }
}

pub(super) fn compare_roles(
    found: &mut Differences,
    at: &str,
    old: Option<&[Role]>,
    new: Option<&[Role]>,
) {
    match (old, new) {
        (None, _) => found.add(Loosens, at, "is new"),
        (_, None) => found.add(Tightens, at, "is removed"),
        _ => {}
    }
    let (old, new, at) = (old.unwrap_or_default(), new.unwrap_or_default(), format!("{at}.roles"));
    for role in new.iter().filter(|role| !old.contains(role)) {
        found.add(Loosens, &at, format!("gains {role}"));
    }
    for role in old.iter().filter(|role| !new.contains(role)) {
        // With one overseer fewer, there is less to check a change, stop an agent or see the record.
        let oversees = matches!(
            role,
            Role::Owner | Role::Operator | Role::FleetOperator | Role::Auditor | Role::Provisioner
        );
        found.add(tightens_if(!oversees), &at, format!("loses {role}"));
    }
}

fn compare_contracts(found: &mut Differences, agent: &str, old: &AgentConfig, new: &AgentConfig) {
    if old == new {
        return;
    }
    let AgentConfig {
        // These show in the grants.
        tools: _,
        actions: _,
        model_family: _,
        models: _,
        provider_tools: _,
        local_tools: _,
        thresholds: _,
        verifies: _,
        stage,
        canary_share,
        // It is an agent of its own by now.
        candidate: _,
        plans: _,
        owner,
        purpose,
        adapter,
        version,
        model,
        prompt,
        level,
        resources,
        prompts,
        prohibited,
        data,
        fact_groups,
        task_types,
        queues,
        capacity,
        standing: _,
        delegates,
        memory: crate::config::MemoryGrant { read, write },
        outputs,
        budget: Budget { tool_calls, expires_in, tokens: _, usd: _ },
        shapes,
        citations,
        confidence,
        escalation: Escalation { when, answer_within },
        on_failure: OnFailure { garbled_calls, fallback },
        monitoring,
        data_handling,
    } = new;
    let at = |key: &str| format!("{agent}.{key}");
    super::models::compare_contract(found, agent, old, new);
    super::outputs::compare_contract(found, agent, old, new);
    // Rules, licenses and stops go by these, so another value may escape them.
    found.changed(&at("owner"), &old.owner, owner, Loosens);
    found.changed(&at("version"), &old.version, version, Loosens);
    found.changed(&at("model"), &old.model, model, Loosens);
    found.changed(&at("prompt"), &old.prompt, prompt, Loosens);
    found.stricter_if_less(&at("level"), &old.level, level);
    found.stricter_if_less(&at("stage"), &old.stage, stage);
    found.stricter_if_less(&at("canary_share"), &old.canary_share, canary_share);
    for (upstream, was, is) in paired(&old.resources, resources) {
        let [was, is] = [was, is].map(|uris| uris.map_or(&[][..], Vec::as_slice));
        // Losing one of several may send a read to another upstream, past a stop on this one.
        if was != is && resources.keys().any(|other| other != upstream) {
            found.add(Loosens, &at("resources"), "may now be read from another upstream");
        }
        found.members(&at(&format!("resources.{upstream}")), was, is, Loosens);
    }
    found.members(&at("prompts"), &old.prompts, prompts, Loosens);
    found.members(&at("prohibited"), or_none(&old.prohibited), or_none(prohibited), Tightens);
    found.members(&at("data"), or_none(&old.data), or_none(data), Loosens);
    found.members(&at("fact_groups"), &old.fact_groups, fact_groups, Loosens);
    found.members(&at("task_types"), &old.task_types, task_types, Loosens);
    if *queues != old.queues {
        let narrower = !queues.is_empty()
            && (old.queues.is_empty() || queues.iter().all(|queue| old.queues.contains(queue)));
        found.add(tightens_if(narrower), &at("queues"), "are different");
    }
    found.stricter_if_less(
        &at("capacity"),
        &old.capacity.unwrap_or(USUAL_CAPACITY),
        &capacity.unwrap_or(USUAL_CAPACITY),
    );
    found.members(&at("delegates"), &old.delegates, delegates, Loosens);
    found.members(&at("memory.read"), &old.memory.read, read, Loosens);
    found.members(&at("memory.write"), &old.memory.write, write, Loosens);
    found.stricter_if_less(&at("standing"), &old.is_standing(), &new.is_standing());
    found.members(&at("outputs"), or_none(&old.outputs), or_none(outputs), Loosens);
    if old.outputs.is_some() && outputs.is_none() {
        found.add(Loosens, &at("outputs"), "are now all those of its task types");
    }
    found.stricter_if_less(&at("budget.tool_calls"), &old.budget.tool_calls, tool_calls);
    // A shorter session renews the budget sooner, and a longer one moves when it renews.
    found.changed(&at("budget.expires_in"), &old.budget.expires_in, expires_in, Loosens);
    found.ceiling(&at("escalation.answer_within"), &old.escalation.answer_within, answer_within);
    found.ceiling(&at("on_failure.garbled_calls"), &old.on_failure.garbled_calls, garbled_calls);
    for (key, was, is) in [
        ("purpose", &old.purpose, purpose),
        ("adapter", &old.adapter, adapter),
        ("shapes", &old.shapes, shapes),
        ("citations", &old.citations, citations),
        ("confidence", &old.confidence, confidence),
        ("escalation.when", &old.escalation.when, when),
        ("on_failure.fallback", &old.on_failure.fallback, fallback),
        ("monitoring", &old.monitoring, monitoring),
        ("data_handling", &old.data_handling, data_handling),
    ] {
        found.changed(&at(key), was, is, Neutral);
    }
}

fn or_none<T>(list: &Option<Vec<T>>) -> &[T] {
    list.as_deref().unwrap_or_default()
}
