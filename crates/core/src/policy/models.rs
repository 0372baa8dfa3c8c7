//! Providers, models and spend limits, and who may use which.

use std::collections::HashSet;

use super::{Policy, names};
use crate::{
    Actor, Digest, Name, Span,
    config::{AgentConfig, Config, Findings},
    model::{Allowance, PINNED},
    near,
    packet::Packet,
    pattern,
};

const LONGEST_MODEL_NAME: usize = 128;

impl Policy {
    /// Those of its contract that its packet, and every agent that delegated to it, has too.
    pub fn allowed_models(&self, by: &Actor, packet: Option<&Packet>) -> Vec<&Name> {
        let has =
            |actor, model| self.contract_of(actor).is_some_and(|it| it.models.contains(model));
        let own = self.contract_of(by).into_iter().flat_map(|contract| &contract.models);
        let allowed = own.filter(|model| {
            packet.is_none_or(|packet| {
                packet.allowed_models.contains(model) && packet.chain(by).all(|it| has(it, model))
            })
        });
        allowed.collect()
    }

    /// What one session of this agent may spend on models.
    pub fn allowance(&self, agent: &str, task_type: Option<&str>) -> Allowance {
        let own = self.agent(agent).map(|agent| Allowance::from(agent.contract.budget));
        let kind = task_type.and_then(|name| self.config.task_types.get(name));
        own.unwrap_or_default().within(kind.map(|kind| kind.budget.into()).unwrap_or_default())
    }
}

impl Config {
    /// Every family that the agent may be using. Empty unless all are known.
    pub fn families(&self, contract: &AgentConfig) -> Vec<Name> {
        let mut families = self.families_of(contract, &contract.models);
        if contract.models.is_empty() || !families.is_empty() {
            families.extend(contract.model_family.clone().filter(|it| !families.contains(it)));
        }
        families
    }

    /// Empty unless all are known.
    pub fn families_of(&self, contract: &AgentConfig, models: &[Name]) -> Vec<Name> {
        let family = |name: &Name| {
            self.models.get(name)?.family.as_ref().or(contract.model_family.as_ref()).cloned()
        };
        let mut all: Vec<_> = models.iter().map(family).collect::<Option<_>>().unwrap_or_default();
        all.sort();
        all.dedup();
        all
    }
}

pub(super) fn check(config: &Config, findings: &mut Findings) {
    for (name, provider) in &config.providers {
        let path = ["providers", name];
        names::check(name, &path, findings);
        if config.upstreams.contains_key(name) {
            findings.error(&path, format!("`{name}` is taken: a provider is an upstream too"));
        }
        if !["http://", "https://", "${"].iter().any(|start| provider.url.starts_with(start)) {
            findings.error(&["providers", name, "url"], "this starts with http:// or https://");
        }
        if provider.timeout == Span::ZERO {
            findings.error(&["providers", name, "timeout"], "no model could answer in no time");
        }
    }
    check_models(config, findings);
    check_limits(config, findings);
    for (name, contract) in &config.agents {
        check_contract(name, contract, config, findings);
    }
}

fn check_models(config: &Config, findings: &mut Findings) {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-.:/@".contains(c);
    for (name, model) in &config.models {
        if !(1..=LONGEST_MODEL_NAME).contains(&name.len()) || !name.chars().all(is_allowed) {
            let why = format!("use up to {LONGEST_MODEL_NAME} letters, digits or any of `_-.:/@`");
            findings.error(&["models", name], why);
        }
        if !config.providers.contains_key(&model.provider) {
            let hint = near::hint(&model.provider, config.providers.keys());
            let why = format!("there is no provider `{}`{hint}", model.provider);
            findings.error(&["models", name, "provider"], why);
        }
        if [model.max_input_tokens, model.max_output_tokens].contains(&Some(0)) {
            findings.error(&["models", name], "its counts of tokens must be above zero");
        }
    }
}

fn check_limits(config: &Config, findings: &mut Findings) {
    let mut seen = HashSet::new();
    for limit in &config.spend_limits {
        let path = ["spend_limits", &limit.name];
        names::check(&limit.name, &path, findings);
        if !seen.insert(&limit.name) {
            findings.error(&path, format!("two spend limits are named `{}`", limit.name));
        }
        if limit.tokens.is_none() && limit.usd.is_none() || limit.window == Span::ZERO {
            findings.error(&path, "a spend limit has `tokens` or `usd`, and a `window` above zero");
        }
        let is_unknown =
            |it: &&String| !pattern::is_pattern(it) && !config.agents.contains_key(&***it);
        for agent in limit.agents.iter().flatten().filter(is_unknown) {
            let why =
                format!("there is no agent `{agent}`{}", near::hint(agent, config.agents.keys()));
            findings.error(&["spend_limits", &limit.name, "agents", agent], why);
        }
    }
}

fn check_contract(name: &str, contract: &AgentConfig, config: &Config, findings: &mut Findings) {
    let is_hash = |pin: &str| {
        let hex = pin.trim_start_matches(PINNED);
        hex.parse::<Digest>().is_ok_and(|digest| format!("{PINNED}{digest}") == pin)
    };
    if contract.pinned_prompt().is_some_and(|pin| !is_hash(pin)) {
        let why = format!("a pinned prompt is `{PINNED}` and 64 hex digits in lower case");
        findings.error(&["agents", name, "prompt"], why);
    }
    let limits = config.spend_limits.iter().filter(|limit| limit.covers(name));
    let limits = limits.map(|limit| Allowance { tokens: limit.tokens, usd: limit.usd });
    let kinds = contract.task_types.iter().filter_map(|kind| config.task_types.get(kind));
    let bounds = limits.chain(kinds.map(|kind| kind.budget.into()));
    let bounds = bounds.fold(Allowance::from(contract.budget), Allowance::within);
    if !contract.models.is_empty() && bounds == Allowance::UNBOUNDED {
        let why = format!("nothing bounds what {name} spends on models; give it `budget.usd`");
        findings.warning(&["agents", name, "models"], why);
    }
    for granted in &contract.models {
        let path = ["agents", name, "models", granted];
        match config.models.get(granted) {
            None => {
                let hint = near::hint(granted, config.models.keys());
                findings.error(&path, format!("there is no model `{granted}`{hint}"));
            }
            Some(model) if model.usd_per_million.is_none() && bounds.usd.is_some() => {
                let why = format!(
                    "`{granted}` has no `usd_per_million`, so it is refused under a money budget"
                );
                findings.warning(&path, why);
            }
            Some(_) => {}
        }
    }
}
