//! Facts, history, limits, task types and ceilings.

use std::collections::BTreeMap;

use super::{
    Differences,
    Direction::{Loosens, Neutral, Tightens},
    paired, tightens_if,
};
use crate::{
    Name,
    config::{CeilingsConfig, LimitConfig, TaskBudget, TaskTypeConfig},
    policy::Policy,
};

pub(super) fn compare(found: &mut Differences, before: &Policy, after: &Policy) {
    // Rules are compared as text, so what the text refers to must stay the same.
    definitions(found, "facts", &before.config.facts, &after.config.facts);
    definitions(found, "history", &before.config.history, &after.config.history);
    for name in
        after.config.history.keys().filter(|name| {
            !before.config.history.contains_key(*name) && before.mark(name).is_some()
        })
    {
        found.add(
            Loosens,
            &format!("history.{name}"),
            "now stands for something other than the tool",
        );
    }
    compare_limits(found, before, after);
    for (name, old, new) in paired(&before.config.task_types, &after.config.task_types) {
        let at = format!("task_types.{name}");
        match (old, new) {
            (Some(old), Some(new)) => {
                let tools = |policy: &Policy| {
                    policy
                        .tools()
                        .iter()
                        .map(|tool| tool.name.clone())
                        .filter(|tool| policy.is_in_task_type(name, tool))
                        .collect::<Vec<_>>()
                };
                found.members(&format!("{at}.tools"), &tools(before), &tools(after), Loosens);
                compare_task_type(found, &at, old, new);
            }
            (None, _) => found.add(Loosens, &at, "is new"),
            (_, None) => found.add(Tightens, &at, "is removed"),
        }
    }
    let (CeilingsConfig { channel, sensitivity, jurisdiction }, old) =
        (&after.ceilings, &before.ceilings);
    for (key, old, new) in [
        ("channel", &old.channel, channel),
        ("sensitivity", &old.sensitivity, sensitivity),
        ("jurisdiction", &old.jurisdiction, jurisdiction),
    ] {
        // A value that is not listed gets the lowest.
        let level = |levels: &BTreeMap<Name, crate::Level>, value| {
            levels.get(value).or(levels.values().min()).copied()
        };
        for (value, ..) in paired(old, new) {
            found.ceiling(
                &format!("ceilings.{key}.{value}"),
                &level(old, value),
                &level(new, value),
            );
        }
    }
}

fn definitions<T: PartialEq>(
    found: &mut Differences,
    section: &str,
    old: &BTreeMap<Name, T>,
    new: &BTreeMap<Name, T>,
) {
    for (name, old, new) in paired(old, new).filter(|(_, old, new)| old != new) {
        let (direction, what) = if old.is_none() {
            (Neutral, "is new")
        } else if new.is_none() {
            (Loosens, "is removed")
        } else {
            (Loosens, "is defined differently")
        };
        found.add(direction, &format!("{section}.{name}"), what);
    }
}

fn compare_limits(found: &mut Differences, before: &Policy, after: &Policy) {
    fn by_name(policy: &Policy) -> BTreeMap<&Name, &LimitConfig> {
        policy.config.limits.iter().map(|limit| (&limit.name, limit)).collect()
    }
    for (name, old, new) in paired(&by_name(before), &by_name(after)) {
        let at = |key: &str| format!("limits.{name}{key}");
        let (Some(old), Some(LimitConfig { per, sum, max, window, name: _, tools: _ })) =
            (old, new)
        else {
            found.add(
                tightens_if(old.is_none()),
                &at(""),
                if old.is_none() { "is new" } else { "is removed" },
            );
            continue;
        };
        found.changed(&at(".per"), &old.per, per, Loosens);
        found.changed(&at(".sum"), &old.sum, sum, Loosens);
        found.stricter_if_less(&at(".max"), &old.max, max);
        found.stricter_if_more(&at(".window"), &old.window, window);
        let covered = |policy: &Policy| {
            let still_listed =
                policy.tools().iter().filter(|tool| after.tool(&tool.name).is_some());
            still_listed
                .filter(|tool| tool.limits.iter().any(|limit| limit.config.name == **name))
                .map(|tool| tool.name.clone())
                .collect::<Vec<_>>()
        };
        found.members(&at(".tools"), &covered(before), &covered(after), Tightens);
    }
}

fn compare_task_type(
    found: &mut Differences,
    kind: &str,
    old: &TaskTypeConfig,
    new: &TaskTypeConfig,
) {
    let at = |key: &str| format!("{kind}.{key}");
    let TaskTypeConfig {
        queue,
        level,
        facts,
        outputs,
        requires,
        budget: TaskBudget { tool_calls, expires_in, idle_for, tokens: _, usd: _ },
        attempts,
        verified,
        tools: _,
    } = new;
    found.changed(&at("queue"), &old.queue, queue, Loosens);
    found.stricter_if_less(&at("level"), &old.level, level);
    // One more shows an agent more, and one fewer may no longer be required or pinned.
    if *facts != old.facts {
        found.add(Loosens, &at("facts"), "are different");
    }
    found.members(&at("outputs"), &old.outputs, outputs, Loosens);
    found.members(&at("requires"), &old.requires, requires, Tightens);
    super::models::compare_budget(found, kind, old.budget.into(), new.budget.into());
    found.ceiling(&at("budget.tool_calls"), &old.budget.tool_calls, tool_calls);
    found.ceiling(&at("budget.expires_in"), &old.budget.expires_in, expires_in);
    found.ceiling(&at("budget.idle_for"), &old.budget.idle_for, idle_for);
    found.stricter_if_less(&at("attempts"), &old.attempts, attempts);
    found.stricter_if_more(&at("verified"), &old.verified, verified);
}
