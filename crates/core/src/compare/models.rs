//! Providers, models, spend limits, and what contracts say about them.

use std::collections::BTreeMap;

use super::{
    Differences,
    Direction::{Loosens, Tightens},
    paired, tightens_if,
};
use crate::{
    Name,
    config::{AgentConfig, Config, ModelConfig, Prices, SpendLimitConfig},
    model::{Allowance, Usage},
};

pub(super) fn compare(found: &mut Differences, before: &Config, after: &Config) {
    for (name, old, new) in paired(&before.providers, &after.providers) {
        let at = format!("providers.{name}");
        match (old, new) {
            (_, None) => found.add(Tightens, &at, "is removed"),
            (None, _) => found.add(Loosens, &at, "is new"),
            // The values may be credentials.
            _ if old != new => found.add(Loosens, &at, "is reached differently"),
            _ => {}
        }
    }
    for (name, old, new) in paired(&before.models, &after.models) {
        let at = format!("models.{name}");
        match (old, new) {
            (Some(old), Some(new)) => compare_model(found, &at, old, new),
            (None, _) => found.add(Loosens, &at, "is new"),
            (_, None) => found.add(Tightens, &at, "is removed"),
        }
    }
    compare_limits(found, before, after);
}

fn compare_model(found: &mut Differences, model: &str, old: &ModelConfig, new: &ModelConfig) {
    let ModelConfig { provider, id, family, usd_per_million, max_input_tokens, max_output_tokens } =
        new;
    let at = |key: &str| format!("{model}.{key}");
    found.changed(&at("provider"), &old.provider, provider, Loosens);
    found.changed(&at("id"), &old.id, id, Loosens);
    found.changed(&at("family"), &old.family, family, Loosens);
    // A lower one reserves less, and so lets a request fit that did not.
    found.changed(&at("max_input_tokens"), &old.max_input_tokens, max_input_tokens, Loosens);
    found.changed(&at("max_output_tokens"), &old.max_output_tokens, max_output_tokens, Loosens);
    match (old.usd_per_million.map(Prices::by_kind), usd_per_million.map(Prices::by_kind)) {
        (Some(old), Some(new)) => {
            for (((kind, _), old), new) in Usage::default().by_kind().iter().zip(old).zip(new) {
                found.stricter_if_more(&at(&format!("usd_per_million.{kind}")), &old, &new);
            }
        }
        (None, Some(_)) => found.add(Loosens, &at("usd_per_million"), "is new"),
        (Some(_), None) => found.add(Tightens, &at("usd_per_million"), "is removed"),
        (None, None) => {}
    }
}

fn compare_limits(found: &mut Differences, before: &Config, after: &Config) {
    fn by_name(config: &Config) -> BTreeMap<&Name, &SpendLimitConfig> {
        config.spend_limits.iter().map(|limit| (&limit.name, limit)).collect()
    }
    for (name, old, new) in paired(&by_name(before), &by_name(after)) {
        let at = |key: &str| format!("spend_limits.{name}{key}");
        let (Some(old), Some(new)) = (old, new) else {
            let what = if old.is_none() { "is new" } else { "is removed" };
            found.add(tightens_if(old.is_none()), &at(""), what);
            continue;
        };
        let SpendLimitConfig { per, tokens, usd, window, name: _, agents: _ } = new;
        // What was spent so far is counted under the other key.
        found.changed(&at(".per"), &old.per.to_string(), &per.to_string(), Loosens);
        found.ceiling(&at(".tokens"), &old.tokens, tokens);
        found.ceiling(&at(".usd"), &old.usd, usd);
        found.stricter_if_more(&at(".window"), &old.window, window);
        let covered = |limit: &SpendLimitConfig| {
            after.agents.keys().filter(|agent| limit.covers(agent)).cloned().collect::<Vec<_>>()
        };
        found.members(&at(".agents"), &covered(old), &covered(new), Tightens);
    }
}

pub(super) fn compare_contract(
    found: &mut Differences,
    agent: &str,
    old: &AgentConfig,
    new: &AgentConfig,
) {
    let at = |key: &str| format!("{agent}.{key}");
    found.members(&at("models"), &old.models, &new.models, Loosens);
    found.members(&at("provider_tools"), &old.provider_tools, &new.provider_tools, Loosens);
    found.members(&at("local_tools"), &old.local_tools, &new.local_tools, Loosens);
    if old.model == new.model {
        // Stops and confidence go by it.
        let [was, is] = [old, new].map(|contract| contract.declared_model().cloned());
        found.changed(&at("model"), &was, &is, Loosens);
    }
    if new.verifies.is_some() && old.models.iter().any(|model| !new.models.contains(model)) {
        found.add(Loosens, &at("verifies"), "may now differ in family from more authors");
    }
    compare_budget(found, agent, old.budget.into(), new.budget.into());
}

pub(super) fn compare_budget(found: &mut Differences, at: &str, old: Allowance, new: Allowance) {
    found.ceiling(&format!("{at}.budget.tokens"), &old.tokens, &new.tokens);
    found.ceiling(&format!("{at}.budget.usd"), &old.usd, &new.usd);
}
