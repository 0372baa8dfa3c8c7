//! An immutable policy, with every lookup done when it loads.

mod callers;
mod classified;
mod declared;
mod destinations;
mod facts;
mod identity;
mod models;
mod names;
mod outputs;
mod plans;
mod rules;
mod tasks;
mod tools;
mod upstreams;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    thread,
};

pub use callers::{Agent, Person};
pub use facts::{Fact, Limit, Mark};
pub use identity::is_private_url;
pub(crate) use outputs::Credential;
pub use outputs::OutputType;
pub use plans::{Done, Plans};
pub use rules::Rule;
pub use tools::{Action, Tool};
pub use upstreams::check_upstreams;

use crate::{
    Actor, Level, Name, Role, Span, Verdict,
    config::{AgentConfig, CeilingsConfig, SamplingConfig},
    config::{Config, Findings, HoldsConfig, LicensesConfig, Lock, Problem, Problems, Source},
    directory::Roster,
    expr::COMPILING_STACK_BYTES,
    packet::Packet,
    pattern,
};

/// Most clients give up on a request after a minute.
const LONGEST_WAIT: Span = Span::seconds(55);

pub struct Policy {
    pub tenant: Name,
    pub config: Config,
    pub holds: HoldsConfig,
    pub licenses: LicensesConfig,
    pub identity: crate::config::IdentityConfig,
    /// Of the directory whose people are among `config.people`.
    pub directory_revision: u64,
    pub ceilings: CeilingsConfig,
    pub sampling: SamplingConfig,
    pub plans: Plans,
    pub warnings: Vec<Problem>,
    /// In order of name.
    tools: Vec<Tool>,
    tool_index: HashMap<Name, usize>,
    facts: facts::Facts,
    marks: facts::Marks,
    outputs: BTreeMap<Name, OutputType>,
    /// Each one's tools.
    task_types: BTreeMap<Name, HashSet<Name>>,
    people: HashMap<Name, Person>,
    agents: HashMap<Name, Agent>,
}

/// Which of a policy's tools a caller may ask for, by their position.
pub struct Grant(Vec<bool>);

impl Policy {
    pub fn load(source: &Source) -> Result<Self, Problems> {
        Self::load_as(source, &Roster::new())
    }

    /// Works on a thread of its own, since the caller's stack may be too small to parse rules on.
    fn load_as(source: &Source, roster: &Roster) -> Result<Self, Problems> {
        let failed = |why| Problem::error(&source.config, None, format!("cannot be loaded: {why}"));
        thread::scope(|scope| {
            let roomy = thread::Builder::new().stack_size(COMPILING_STACK_BYTES);
            let loading = roomy.spawn_scoped(scope, || Self::build(source, roster));
            let loaded = loading.map_err(|error| failed(error.to_string()))?.join();
            loaded.map_err(|_| failed("a parser gave up on it".into()))?
        })
    }

    fn build(source: &Source, roster: &Roster) -> Result<Self, Problems> {
        let mut config = source.read_config()?;
        identity::apply(&mut config, roster);
        let lock = source.read_lock()?;
        let mut findings = Findings::default();
        check_settings(&config, &mut findings);
        crate::retention::check(&config, &mut findings);
        identity::check(&config, &mut findings);
        upstreams::check(&config, &mut findings);
        destinations::check(&config, &mut findings);
        models::check(&config, &mut findings);
        upstreams::check_locked(&config, &lock, &mut findings);
        let declared = declared::Declared::of(&config, &mut findings);
        let catalog = declared.added_to(names::Catalog::new(&config, &lock));
        let mut tools = tools::list(&config, &catalog, &mut findings);
        classified::attach(&config, &mut tools, &mut findings);
        let index: BTreeMap<Name, usize> =
            tools.iter().enumerate().map(|(at, tool)| (tool.name.clone(), at)).collect();
        let listed = names::Listed { catalog: &catalog, index: &index };
        rules::attach(&config, &listed, &mut tools, &mut findings);
        let facts = facts::facts(&config, &listed, &tools, &mut findings);
        facts::attach_limits(&config, &listed, &mut tools, &mut findings);
        let marks = facts::attach_marks(&config, &listed, &mut tools, &mut findings);
        facts::close_reads(&facts, &marks, &mut tools, &mut findings);
        classified::check_readers(&tools, &mut findings);
        let task_types = tasks::task_types(&config, &listed, &tools, &facts, &mut findings);
        let (people, agents) = callers::register(&config, &listed, &tools, &mut findings);
        let outputs = outputs::types(&config, &facts, &tools, &mut findings);
        let plans = plans::load(&config, &listed, &tools, &mut findings);
        Ok(Self {
            // With a roster, the source has been checked already without one.
            warnings: if roster.is_empty() { findings.located_in(source)? } else { Vec::new() },
            identity: config.identity.clone().unwrap_or_default(),
            directory_revision: 0,
            tenant: config.tenant(),
            holds: config.holds.unwrap_or_default(),
            licenses: config.licenses.clone().unwrap_or_default(),
            ceilings: config.ceilings.clone().unwrap_or_default(),
            facts,
            marks,
            plans,
            outputs,
            sampling: config.sampling.clone().unwrap_or_default(),
            task_types,
            tool_index: index.into_iter().collect(),
            config,
            tools,
            people,
            agents,
        })
    }

    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.get(*self.tool_index.get(name)?)
    }

    pub fn fact(&self, name: &str) -> Option<&Fact> {
        self.facts.get(name)
    }

    pub fn mark(&self, name: &str) -> Option<&Mark> {
        self.marks.get(name).map(|mark| &**mark)
    }

    pub fn output_type(&self, name: &str) -> Option<&OutputType> {
        self.outputs.get(name)
    }

    /// Those in the session's packet that the active policy would still put there; or outside a
    /// task, those that the caller is granted by name.
    pub fn allowed_outputs<'a>(
        &'a self,
        by: &'a Actor,
        packet: Option<&'a Packet>,
    ) -> Vec<&'a Name> {
        let own = |actor: &Actor| self.contract_of(actor).and_then(|it| it.outputs.as_ref());
        match (packet, by) {
            _ if !self.is_at_work(by, packet) => Vec::new(),
            (Some(packet), _) => {
                let kind = self.config.task_types.get(&packet.labels.task_type);
                let is_allowed = |name: &&Name| {
                    kind.is_some_and(|kind| kind.outputs.contains(name))
                        && packet.chain(by).all(|it| own(it).is_none_or(|own| own.contains(name)))
                };
                packet.allowed_outputs.iter().filter(is_allowed).collect()
            }
            (None, Actor::Person(name)) => {
                self.config.people.get(name).into_iter().flat_map(|it| &it.outputs).collect()
            }
            (None, _) => own(by).into_iter().flatten().collect(),
        }
    }

    pub fn contract_of(&self, actor: &Actor) -> Option<&AgentConfig> {
        self.agent(actor.agent()?).map(|agent| &agent.contract)
    }

    /// The lowest ceiling of the caller's chain, its packet and its task.
    pub fn level(&self, by: &Actor, packet: Option<&Packet>) -> Level {
        let ceilings = packet.iter().flat_map(|packet| {
            let chain = packet.chain(by).map(|member| self.ceiling(member));
            chain.chain([packet.level, packet.labels.ceiling(self).0])
        });
        ceilings.fold(self.ceiling(by), Ord::min)
    }

    /// How long people have to decide on what this caller asks.
    pub fn time_to_answer(&self, by: &Actor) -> Span {
        let own = self.contract_of(by).and_then(|contract| contract.escalation.answer_within);
        own.into_iter().fold(self.holds.expire_after, Ord::min)
    }

    pub fn is_in_task_type(&self, task_type: &str, tool: &str) -> bool {
        self.task_types.get(task_type).is_some_and(|tools| tools.contains(tool))
    }

    /// Whether a tool that is granted is also in the session's packet, and the active policy would
    /// still put it there.
    pub fn is_offered(&self, tool: &Tool, by: &Actor, packet: Option<&Packet>) -> bool {
        packet.is_none_or(|packet| {
            packet.allowed_tools.contains(&tool.name)
                && self.is_in_task_type(&packet.labels.task_type, &tool.name)
                && packet.chain(by).all(|member| self.granted_tool(member, &tool.name).is_some())
        })
    }

    /// Whether the caller may make calls at all: on the packet's task, or else outside any.
    pub fn is_at_work(&self, by: &Actor, packet: Option<&Packet>) -> bool {
        let contract = |actor: &Actor| {
            actor.agent().and_then(|name| self.agent(name)).map(|agent| &agent.contract)
        };
        match packet {
            Some(packet) => packet.chain(by).all(|member| {
                contract(member).is_some_and(|contract| contract.may_take(&packet.labels))
            }),
            None => contract(by).is_none_or(|contract| contract.is_standing()),
        }
    }

    pub fn agent(&self, name: &str) -> Option<&Agent> {
        self.agents.get(name)
    }

    /// Names are unique across people, services and agents.
    pub fn actor(&self, name: &str) -> Option<Actor> {
        let kinds = [Actor::Agent, Actor::Person, Actor::Service];
        kinds.into_iter().map(|kind| kind(name.into())).find(|actor| self.knows(actor))
    }

    pub fn caller_names(&self) -> impl Iterator<Item = &Name> {
        self.config
            .people
            .keys()
            .chain(self.config.services.keys())
            .chain(self.config.agents.keys())
    }

    pub fn knows(&self, actor: &Actor) -> bool {
        match actor {
            Actor::Person(name) => self.people.contains_key(name),
            Actor::Service(name) => self.config.services.contains_key(name),
            Actor::Agent(name) => self.agents.contains_key(name),
            Actor::Host => true,
        }
    }

    pub fn roles(&self, actor: &Actor) -> &[Role] {
        let roles = match actor {
            Actor::Person(name) => self.config.people.get(name).map(|person| &person.roles),
            Actor::Service(name) => self.config.services.get(name).map(|service| &service.roles),
            Actor::Agent(_) | Actor::Host => None,
        };
        roles.map_or(&[], Vec::as_slice)
    }

    /// A caller's grant and the highest level that it is judged at.
    fn standing(&self, actor: &Actor) -> Option<(&Grant, Level)> {
        match actor {
            Actor::Agent(name) => self.agents.get(name).map(|a| (&a.grant, a.contract.level)),
            Actor::Person(name) => self.people.get(name).map(|p| (&p.grant, Level::Act)),
            Actor::Service(_) | Actor::Host => None,
        }
    }

    pub fn ceiling(&self, actor: &Actor) -> Level {
        self.standing(actor).map_or(Level::Observe, |(_, level)| level)
    }

    pub fn granted_tool(&self, actor: &Actor, name: &str) -> Option<&Tool> {
        let (Grant(granted), _) = self.standing(actor)?;
        let at = *self.tool_index.get(name)?;
        self.tools.get(at).filter(|_| granted.get(at) == Some(&true))
    }

    pub fn granted_tools(&self, actor: &Actor) -> impl Iterator<Item = &Tool> + use<'_> {
        let granted = self.standing(actor).map_or(&[][..], |(Grant(granted), _)| granted);
        self.tools.iter().zip(granted).filter_map(|(tool, granted)| granted.then_some(tool))
    }

    /// The granted tools that the caller's level does not rule out whatever the arguments.
    pub fn shown_tools(&self, actor: &Actor) -> impl Iterator<Item = &Tool> + use<'_> {
        let level = self.ceiling(actor);
        let agent = actor.agent().and_then(|name| self.agent(name));
        let usable = move |action: &Action| {
            action.tier.verdict_at(level) != Verdict::Deny
                && agent.is_none_or(|agent| agent.may(action))
        };
        self.granted_tools(actor).filter(move |tool| tool.actions().any(usable))
    }

    /// In order of tool.
    pub fn granted_actions(
        &self,
        actor: &Actor,
    ) -> impl Iterator<Item = (&Tool, &Action)> + use<'_> {
        let agent = actor.agent().and_then(|name| self.agent(name));
        let actions = self
            .granted_tools(actor)
            .flat_map(|tool| tool.actions().map(move |action| (tool, action)));
        actions.filter(move |(_, action)| agent.is_none_or(|agent| agent.may(action)))
    }

    /// The upstream that the caller may read this resource from.
    pub fn resource_upstream(&self, actor: &Actor, uri: &str) -> Option<&Name> {
        let grants = &self.agent(actor.agent()?)?.contract.resources;
        let covers =
            |granted: &String| granted == uri || !may_climb(uri) && pattern::matches(granted, uri);
        grants.iter().find(|(_, uris)| uris.iter().any(covers)).map(|(upstream, _)| upstream)
    }

    /// The upstream that the caller may get this prompt from, and its own name for it.
    pub fn prompt_upstream<'n>(&self, actor: &Actor, name: &'n str) -> Option<(&Name, &'n str)> {
        let grants = &self.agent(actor.agent()?)?.contract.prompts;
        grants.iter().find(|granted| pattern::matches(granted, name))?;
        let candidates = self.config.upstreams.keys();
        let candidates =
            candidates.filter_map(|up| Some((up, name.strip_prefix(&self.prefix(up))?)));
        candidates.min_by_key(|(_, own_name)| own_name.len())
    }

    pub fn prefix(&self, upstream: &str) -> String {
        names::prefix(&self.config, upstream)
    }
}

/// Whether an upstream could read the URI as leaving the place that a pattern names.
fn may_climb(uri: &str) -> bool {
    let uri = uri.to_ascii_lowercase().replace("%2e", ".").replace("%2f", "/").replace("%5c", "/");
    uri.contains(|c: char| c.is_control())
        || uri.contains("%25")
        || uri.split(['/', '\\', '?', '#']).any(|segment| segment.trim() == "..")
}

fn check_settings(config: &Config, findings: &mut Findings) {
    if let Some(tenant) = &config.tenant {
        names::check(tenant, &["tenant"], findings);
    }
    if config.people.is_empty() && config.services.is_empty() && config.agents.is_empty() {
        findings
            .warning(&[], "this policy names no person, service or agent, so nobody can use it");
    }
    let holds = config.holds.unwrap_or_default();
    if holds.wait > LONGEST_WAIT {
        let why = format!("most clients give up after 60s, so keep this at {LONGEST_WAIT} or less");
        findings.warning(&["holds", "wait"], why);
    }
    config.licenses.iter().for_each(|licenses| licenses.check(findings));
}

/// The name under which agents see each locked tool, with its upstream and definition.
pub fn tool_names<'l>(
    config: &Config,
    lock: &'l Lock,
) -> Vec<(Name, &'l Name, &'l crate::tool::Definition)> {
    let tools = names::Catalog::new(config, lock).tools.into_iter();
    tools
        .flat_map(|(name, all)| all.into_iter().map(move |(up, def)| (name.clone(), up, def)))
        .collect()
}
