//! Each listed tool: its definition, tiers, rules and approvers.

use std::collections::BTreeMap;

use super::{
    DefinitionChange, Differences,
    Direction::{Loosens, Neutral, Tightens},
    paired, tightens_if,
};
use crate::{
    Name, Tier,
    config::{ActionConfig, Content, RuleConfig, ToolConfig},
    json,
    policy::{Policy, Tool},
};

pub(super) fn compare(
    found: &mut Differences,
    before: &Policy,
    after: &Policy,
) -> Vec<DefinitionChange> {
    fn by_name(policy: &Policy) -> BTreeMap<&Name, &Tool> {
        policy.tools().iter().map(|tool| (&tool.name, tool)).collect()
    }
    let (before, after, mut definitions) = (by_name(before), by_name(after), Vec::new());
    let mut rules = RuleChanges::new();
    for (name, old, new) in paired(&before, &after) {
        let at = format!("tools.{name}");
        match (old, new) {
            (Some(old), Some(new)) => {
                compare_tool(found, &at, old, new);
                compare_rules(&mut rules, old, new);
            }
            // Whether anyone may use it shows in the grants.
            (None, _) => found.add(Neutral, &at, "is listed"),
            (_, None) => found.add(Tightens, &at, "is no longer listed"),
        }
        let [old, new] = [old, new].map(|tool| tool.map(|tool| &tool.definition));
        if old.map(|old| old.digest()) != new.map(|new| new.digest()) {
            let [before, after] =
                [old, new].map(|pinned| pinned.map(|pinned| json::indented(pinned.raw().get())));
            definitions.push(DefinitionChange { tool: (*name).clone(), before, after });
        }
    }
    for ((rule, direction, what), tools) in rules {
        let more = Some(tools.len().saturating_sub(NAMED_TOOLS)).filter(|more| *more > 0);
        let named: Vec<&str> = tools.iter().take(NAMED_TOOLS).map(|tool| &**tool).collect();
        let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
        found.add(
            direction,
            &format!("rules.{rule}"),
            format!("{what} {}{more}", named.join(", ")),
        );
    }
    definitions
}

fn compare_tool(found: &mut Differences, tool: &str, old: &Tool, new: &Tool) {
    let at = |key: &str| format!("{tool}.{key}");
    // Approvers and proof are compared as they come out, defaults and roles included.
    let ToolConfig {
        tier,
        run_by,
        classify,
        // It is part of the definition.
        schema: _,
        actions,
        approvals,
        once,
        keep_result,
        data,
        content,
        subject,
        record,
        review,
        outputs,
        approvers: _,
        proof: _,
        // With the rest of what plans rest on.
        undo: _,
        reference: _,
    } = &*new.config;
    found.changed(&at("upstream"), &old.upstream, &new.upstream, Loosens);
    if old.definition.digest() != new.definition.digest() {
        found.add(Loosens, tool, "has another pinned definition");
    }
    for (key, is_same) in
        [("run_by", old.config.run_by == *run_by), ("classify", old.config.classify == *classify)]
    {
        if !is_same {
            found.add(Loosens, &at(key), "is different");
        }
    }
    found.stricter_if_more(&at("tier"), &old.config.tier, tier);
    compare_actions(found, &at("actions"), &old.config.actions, actions);
    let [was, is] = [old, new].map(|tool| tool.terms(Tier::External));
    found.members(&at("approvers"), &was.approvers, &is.approvers, Loosens);
    found.stricter_if_more(&at("approvals"), &old.config.approvals, approvals);
    for (tier, key) in [(Tier::External, "proof"), (Tier::Irreversible, "proof for a hand-over")] {
        found.stricter_if_more(&at(key), &old.terms(tier).proof, &new.terms(tier).proof);
    }
    found.changed(&at("once"), &old.config.once, once, tightens_if(old.config.once.is_none()));
    found.stricter_if_less(&at("keep_result"), &old.config.keep_result, keep_result);
    // A rule can read the untrusted mark either way round.
    let only_adds_fence = (old.config.content, *content) == (Content::Untrusted, Content::Fenced);
    found.changed(&at("content"), &old.config.content, content, tightens_if(only_adds_fence));
    found.changed(
        &at("subject"),
        &old.config.subject,
        subject,
        tightens_if(old.config.subject.is_none()),
    );
    found.changed(
        &at("record"),
        &old.config.record,
        record,
        tightens_if(old.config.record.is_none()),
    );
    found.members(&at("data"), &old.config.data, data, Tightens);
    // Among actions of one tier, the heavier review says which a call is.
    let is_heavier = actions.is_empty() && super::outputs::is_heavier(old.config.review, *review);
    found.changed(&at("review"), &old.config.review, review, tightens_if(is_heavier));
    for (argument, was, is) in paired(&old.config.outputs, outputs) {
        let at = at(&format!("outputs.{argument}"));
        found.changed(&at, &was.cloned(), &is.cloned(), tightens_if(was.is_none()));
    }
}

/// Licenses, grants and stops name actions, so a call that becomes another action may escape them.
fn compare_actions(
    found: &mut Differences,
    at: &str,
    old: &BTreeMap<Name, ActionConfig>,
    new: &BTreeMap<Name, ActionConfig>,
) {
    let order = |actions: &BTreeMap<Name, ActionConfig>| {
        actions
            .values()
            .flat_map(|a| actions.values().map(|b| a.tier.cmp(&b.tier)))
            .collect::<Vec<_>>()
    };
    let same_winner = order(old) == order(new);
    for (name, old, new) in paired(old, new) {
        let at = format!("{at}.{name}");
        match (old, new) {
            (Some(old), Some(ActionConfig { when, tier, review })) => {
                found.changed(&format!("{at}.review"), &old.review, review, Loosens);
                found.changed(&format!("{at}.when"), &old.when, when, Loosens);
                found.changed(
                    &format!("{at}.tier"),
                    &old.tier,
                    tier,
                    tightens_if(*tier > old.tier && same_winner),
                );
            }
            (None, _) => found.add(Loosens, &at, "is new"),
            (_, None) => found.add(Loosens, &at, "is removed"),
        }
    }
}

const NAMED_TOOLS: usize = 5;

/// The tools that each thing happens to, since one rule may cover hundreds.
type RuleChanges = BTreeMap<(Name, super::Direction, &'static str), Vec<Name>>;

/// Conditions are compared as text: that one implies another is not proved.
fn compare_rules(changes: &mut RuleChanges, old: &Tool, new: &Tool) {
    fn by_name(tool: &Tool) -> BTreeMap<&Name, &RuleConfig> {
        tool.rules.iter().map(|rule| (&rule.config.name, &rule.config)).collect()
    }
    let is_kept = |old: &RuleConfig| {
        new.rules.iter().any(|rule| {
            rule.config.require == old.require && rule.config.otherwise <= old.otherwise
        })
    };
    for (name, was, is) in paired(&by_name(old), &by_name(new)) {
        let (direction, what) = match (was, is) {
            (None, _) => (Tightens, "now covers"),
            (Some(was), Some(RuleConfig { require, otherwise, message, name: _, tools: _ })) => {
                match (was.require == *require, otherwise.cmp(&was.otherwise)) {
                    (true, std::cmp::Ordering::Equal) if was.message == *message => continue,
                    (true, std::cmp::Ordering::Equal) => (Neutral, "has another message for"),
                    (true, _) => (tightens_if(is_kept(was)), "has another `else` for"),
                    (false, _) => (tightens_if(is_kept(was)), "requires something else of"),
                }
            }
            (Some(was), None) if is_kept(was) => (Neutral, "goes by another name for"),
            (Some(_), None) => (Loosens, "no longer covers"),
        };
        changes.entry(((*name).clone(), direction, what)).or_default().push(new.name.clone());
    }
}
