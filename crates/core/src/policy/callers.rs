//! People, services and agents, with their grants.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::{
    Action, Grant, Tool,
    names::{self, Listed},
};
use crate::{
    Name, Role, Span,
    config::{AgentConfig, Config, Findings},
    near, pattern,
};

pub struct Person {
    pub(super) grant: Grant,
}

pub struct Agent {
    pub contract: AgentConfig,
    pub(super) grant: Grant,
}

impl Agent {
    /// Whether its list of actions, if it has one, has this action of a granted tool.
    pub fn may(&self, action: &Action) -> bool {
        self.contract
            .actions
            .as_ref()
            .is_none_or(|actions| actions.iter().any(|name| action.is_named(name)))
    }

    pub fn is_prohibited(&self, tool: &str) -> bool {
        self.contract.prohibited.iter().flatten().any(|name| pattern::matches(name, tool))
    }

    /// Takes away the tools that are prohibited, or touch data that it may not.
    fn narrow(&mut self, name: &str, tools: &[Tool], listed: &Listed<'_>, findings: &mut Findings) {
        let mut granted = std::mem::take(&mut self.grant.0);
        for (tool, granted) in tools.iter().zip(&mut granted).filter(|(_, granted)| **granted) {
            let lacking = tool
                .config
                .data
                .iter()
                .find(|class| !self.contract.data.iter().flatten().any(|own| own == *class));
            *granted = lacking.is_none() && !self.is_prohibited(&tool.name);
            if let Some(class) = lacking.filter(|_| !self.is_prohibited(&tool.name)) {
                let why = format!(
                    "{name} does not get `{}`, since its `data` lacks `{class}`",
                    tool.name
                );
                findings.warning(&["agents", name, "tools"], why);
            }
        }
        for tool in self.contract.prohibited.iter().flatten() {
            if names::matching(&listed.catalog.tools, tool).next().is_none()
                && let Some(why) = listed.catalog.dangling(tool)
            {
                findings.error(&["agents", name, "prohibited", tool], why);
            }
        }
        let all = || tools.iter().flat_map(Tool::actions);
        for action in self
            .contract
            .actions
            .iter()
            .flatten()
            .filter(|named| !all().any(|action| action.is_named(named)))
        {
            if listed.catalog.dangling(action).is_some() {
                let hint = near::hint(action, all().map(|action| &action.name));
                findings.error(
                    &["agents", name, "actions", action],
                    format!("no listed tool has the action `{action}`{hint}"),
                );
            }
        }
        self.grant.0 = granted;
    }
}

pub(super) fn register(
    config: &Config,
    listed: &Listed<'_>,
    tools: &[Tool],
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
    let people =
        people.map(|(name, p)| (name.clone(), Person { grant: grant("people", name, &p.tools) }));
    let people = people.collect();
    let agents = config.agents.iter().map(|(name, contract)| {
        let grant = grant("agents", name, &contract.tools);
        (name.clone(), Agent { contract: contract.clone(), grant })
    });
    let mut agents: HashMap<_, _> = agents.collect();
    agents.iter_mut().for_each(|(name, agent)| agent.narrow(name, tools, listed, findings));
    (people, agents)
}

fn check_names(config: &Config, findings: &mut Findings) {
    let people = config.people.keys().map(|name| ("people", name));
    let services = config.services.keys().map(|name| ("services", name));
    let agents = config.agents.keys().map(|name| ("agents", name));
    let mut seen = HashSet::new();
    for (section, name) in people.chain(services).chain(agents) {
        names::check(name, &[section, name], findings);
        if !seen.insert(name) {
            let why =
                format!("`{name}` is taken: people, services and agents share one set of names");
            findings.error(&[section, name], why);
        }
    }
}

fn check_contract(name: &str, agent: &AgentConfig, config: &Config, findings: &mut Findings) {
    if let Some(owner) = agent.owner.as_ref().filter(|owner| !config.people.contains_key(*owner)) {
        findings.error(&["agents", name, "owner"], no_such_person(owner, config));
    }
    for question in config.contracts.iter().flat_map(|contracts| &contracts.require) {
        if let Some(keys) = question.unstated(agent) {
            findings.error(
                &["agents", name],
                format!("this tenant requires an answer on `{question}`: give {name} {keys}"),
            );
        }
    }
    if agent.on_failure.garbled_calls == Some(0) {
        findings.error(
            &["agents", name, "on_failure", "garbled_calls"],
            "this is a count of at least 1",
        );
    }
    for class in agent.data.iter().flatten() {
        let classes = || {
            config
                .tools
                .values()
                .flat_map(|tool| &tool.data)
                .chain(config.facts.values().flat_map(|fact| &fact.data))
        };
        if !classes().any(|known| known == class) {
            findings.warning(
                &["agents", name, "data", class],
                format!("no tool has the data class `{class}`{}", near::hint(class, classes())),
            );
        }
    }
    if agent.budget.expires_in == Span::ZERO {
        let why = "a session that expires at once would renew its budget on every call";
        findings.error(&["agents", name, "budget", "expires_in"], why);
    }
    for upstream in agent.resources.keys().filter(|name| !config.upstreams.contains_key(*name)) {
        let why = format!(
            "there is no upstream `{upstream}`{}",
            near::hint(upstream, config.upstreams.keys())
        );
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

/// Whether an identity provider may add to those whom `with_role` finds.
pub(super) fn may_grow(role: Role, named: Option<&[Name]>, config: &Config) -> bool {
    named.is_none() && config.identity.as_ref().is_some_and(|it| it.may_provide(role))
}

/// Those who are named, or else everyone with the role.
pub(super) fn with_role(
    role: Role,
    named: Option<&[Name]>,
    config: &Config,
    path: &[&str],
    findings: &mut Findings,
) -> Arc<[Name]> {
    let has_role = |name: &Name| config.people.get(name).map(|person| person.roles.contains(&role));
    for name in named.unwrap_or_default() {
        let path = [path, &[name]].concat();
        match has_role(name) {
            Some(true) => {}
            Some(false) => findings.error(&path, format!("`{name}` lacks the role `{role}`")),
            None => findings.error(&path, no_such_person(name, config)),
        }
    }
    let everyone = config.people.keys().filter(|name| has_role(name) == Some(true));
    everyone.filter(|name| named.is_none_or(|named| named.contains(name))).cloned().collect()
}

pub(super) fn no_such_person(name: &str, config: &Config) -> String {
    format!("there is no `{name}` under `people`{}", near::hint(name, config.people.keys()))
}
