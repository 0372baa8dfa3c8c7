//! Task types, and what contracts say about them.

use std::collections::{BTreeMap, HashSet};

use super::{
    Tool,
    facts::Facts,
    names::{self, Listed},
};
use crate::{
    Name, Span, Tier,
    config::{Config, Findings},
    expr::Variable,
    near,
    task::STANDING,
};

/// Each task type's tools.
pub(super) fn task_types(
    config: &Config,
    listed: &Listed<'_>,
    tools: &[Tool],
    facts: &Facts,
    findings: &mut Findings,
) -> BTreeMap<Name, HashSet<Name>> {
    check_contracts(config, findings);
    check_records(config, findings);
    let types = config.task_types.iter().map(|(name, kind)| {
        let path = ["task_types", name];
        kind.queue.iter().chain([name]).for_each(|name| names::check(name, &path, findings));
        if &**name == STANDING {
            findings.error(&path, format!("`{STANDING}` is the task type of standing sessions"));
        }
        if kind.attempts == 0
            || [kind.budget.expires_in, kind.budget.idle_for].contains(&Some(Span::ZERO))
        {
            findings.error(&path, "`attempts` and the budget's times must be above zero");
        }
        for fact in &kind.facts {
            let path = ["task_types", name, "facts", fact];
            match facts.get(fact) {
                None => findings.error(
                    &path,
                    format!("there is no fact `{fact}`{}", near::hint(fact, facts.keys())),
                ),
                Some(fact) if fact.reads.has(Variable::Args) => findings
                    .error(&path, "this fact reads `args`, and a packet is made before any call"),
                Some(_) => {}
            }
        }
        let selected = listed.select(&kind.tools, &["task_types", name, "tools"], findings);
        (
            name.clone(),
            selected.iter().filter_map(|at| tools.get(*at)).map(|tool| tool.name.clone()).collect(),
        )
    });
    types.collect()
}

fn check_contracts(config: &Config, findings: &mut Findings) {
    let types: Vec<_> = config.task_types.keys().collect();
    let queues: Vec<_> =
        config.task_types.iter().map(|(name, kind)| kind.queue.as_ref().unwrap_or(name)).collect();
    let groups: Vec<_> = config.facts.values().filter_map(|fact| fact.group.as_ref()).collect();
    let agents: Vec<_> = config.agents.keys().collect();
    for (name, agent) in &config.agents {
        for (key, what, named, known) in [
            ("task_types", "task type", &agent.task_types, &types),
            ("queues", "queue", &agent.queues, &queues),
            ("fact_groups", "fact group", &agent.fact_groups, &groups),
            ("delegates", "agent", &agent.delegates, &agents),
        ] {
            for unknown in named.iter().filter(|named| !known.contains(named)) {
                findings.error(
                    &["agents", name, key, unknown],
                    format!("there is no {what} `{unknown}`{}", near::hint(unknown, known)),
                );
            }
        }
        for space in agent.memory.read.iter().chain(&agent.memory.write) {
            names::check(space, &["agents", name, "memory"], findings);
        }
    }
}

fn check_records(config: &Config, findings: &mut Findings) {
    for (key, tool) in &config.tools {
        match &tool.record {
            Some(fact) if !config.facts.contains_key(fact) => {
                findings.error(
                    &["tools", key, "record"],
                    format!("there is no fact `{fact}`{}", near::hint(fact, config.facts.keys())),
                );
            }
            _ => {}
        }
    }
    let unrecorded = config
        .tools
        .iter()
        .filter(|(_, tool)| tool.tier == Tier::Reversible && tool.record.is_none());
    let unrecorded: Vec<_> = unrecorded.map(|(key, _)| key.as_str()).collect();
    if let Some((first, others)) = unrecorded.split_first() {
        let others = if others.is_empty() {
            String::new()
        } else {
            format!(", nor do {} more", others.len())
        };
        let why = format!(
            "`{first}` is reversible and names no fact to `record`{others}, so nothing will show what to change back to"
        );
        findings.warning(&["tools", first], why);
    }
}
