//! People, services and agents, with their grants.

use std::collections::{HashMap, HashSet};

use super::{
    Grant,
    names::{self, Listed},
};
use crate::{
    Name, Span,
    config::{AgentConfig, Config, Findings},
    near,
};

pub struct Person {
    pub(super) grant: Grant,
}

pub struct Agent {
    pub contract: AgentConfig,
    pub(super) grant: Grant,
}

pub(super) fn register(
    config: &Config,
    listed: &Listed<'_>,
    findings: &mut Findings,
) -> (HashMap<Name, Person>, HashMap<Name, Agent>) {
    check_names(config, findings);
    for (name, service) in &config.services {
        for role in service.roles.iter().filter(|role| role.is_for_people_only()) {
            let why = format!("only a person can have the role `{role}`");
            findings.error(&["services", name, "roles", &role.to_string()], why);
        }
    }
    for (name, agent) in &config.agents {
        check_contract(name, agent, config, findings);
    }
    let mut grant = |section, name: &str, tools| {
        let mut granted = vec![false; listed.index.len()];
        let selected = listed.select(tools, &[section, name, "tools"], findings);
        selected.into_iter().for_each(|at| granted.get_mut(at).into_iter().for_each(|g| *g = true));
        Grant(granted)
    };
    let people = config.people.iter();
    let people = people.map(|(name, p)| (name.clone(), Person { grant: grant("people", name, &p.tools) }));
    let people = people.collect();
    let agents = config.agents.iter().map(|(name, contract)| {
        let grant = grant("agents", name, &contract.tools);
        (name.clone(), Agent { contract: contract.clone(), grant })
    });
    (people, agents.collect())
}

fn check_names(config: &Config, findings: &mut Findings) {
    let people = config.people.keys().map(|name| ("people", name));
    let services = config.services.keys().map(|name| ("services", name));
    let agents = config.agents.keys().map(|name| ("agents", name));
    let mut seen = HashSet::new();
    for (section, name) in people.chain(services).chain(agents) {
        names::check(name, &[section, name], findings);
        if !seen.insert(name) {
            let why = format!("`{name}` is taken: people, services and agents share one set of names");
            findings.error(&[section, name], why);
        }
    }
}

fn check_contract(name: &str, agent: &AgentConfig, config: &Config, findings: &mut Findings) {
    if let Some(owner) = agent.owner.as_ref().filter(|owner| !config.people.contains_key(*owner)) {
        findings.error(&["agents", name, "owner"], no_such_person(owner, config));
    }
    if agent.budget.expires_in == Span::ZERO {
        let why = "a session that expires at once would renew its budget on every call";
        findings.error(&["agents", name, "budget", "expires_in"], why);
    }
    for upstream in agent.resources.keys().filter(|name| !config.upstreams.contains_key(*name)) {
        let why = format!("there is no upstream `{upstream}`{}", near::hint(upstream, config.upstreams.keys()));
        findings.error(&["agents", name, "resources", upstream], why);
    }
    for prompt in &agent.prompts {
        let stem = prompt.split('*').next().unwrap_or(prompt);
        let mut prefixes = config.upstreams.keys().map(|upstream| names::prefix(config, upstream));
        if !prefixes.any(|prefix| stem.starts_with(&prefix) || prefix.starts_with(stem)) {
            let why = format!("`{prompt}` starts with no upstream's prefix");
            findings.error(&["agents", name, "prompts", prompt], why);
        }
    }
}

pub(super) fn no_such_person(name: &str, config: &Config) -> String {
    format!("there is no `{name}` under `people`{}", near::hint(name, config.people.keys()))
}
