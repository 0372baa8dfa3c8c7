//! What a policy says of plans: who may make them, each tool's undo, and each system's decisions.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::{
    Policy, Tool, facts,
    names::{self, Listed},
    tools::check_expression,
};
use crate::{
    Actor, Name, Span,
    config::{Config, Findings, PlansConfig, ToolConfig},
    expr::{Expression, Reads, Scope, Variable, Wanted},
    json::Document,
    judge::{self, Situation},
    near,
    packet::Packet,
    pattern,
};

const MAX_REFERENCE_BYTES: usize = 512;

pub struct Plans {
    pub config: PlansConfig,
    /// By tool, for those that have an `undo` or a `reference`.
    sequels: HashMap<Name, Sequel>,
}

/// What is worked out from a call once it has completed.
#[derive(Default)]
struct Sequel {
    undo: Vec<(String, Expression)>,
    reference: Option<Expression>,
    reads: Reads,
}

/// A completed call. Its situation has the lookups that it was judged with.
pub struct Done<'a> {
    pub by: &'a Actor,
    pub tool: &'a Tool,
    pub arguments: &'a str,
    pub result: Option<&'a Value>,
    pub situation: Situation<'a>,
}

impl Policy {
    /// On a task, every agent of the chain needs the grant.
    pub fn may_plan(&self, by: &Actor, packet: Option<&Packet>) -> bool {
        let has_grant = |actor: &Actor| match actor {
            Actor::Person(name) => self.config.people.get(name).is_some_and(|it| it.plans),
            _ => self.contract_of(actor).is_some_and(|contract| contract.plans),
        };
        has_grant(by)
            && self.is_at_work(by, packet)
            && packet.is_none_or(|packet| packet.chain(by).all(has_grant))
    }

    /// The arguments of the call that takes this one back, as JSON.
    pub fn undo_arguments(&self, done: &Done<'_>) -> Result<String, String> {
        let (sequel, scope) = self.sequel(done)?;
        let arguments = sequel.undo.iter().map(|(key, expression)| {
            // The cause could quote a result or a fact.
            let failed = |_| format!("the undo's `{key}` cannot be worked out from that call");
            Ok((key.clone(), scope.json(expression).map_err(failed)?))
        });
        Ok(Value::from(arguments.collect::<Result<Map<_, _>, String>>()?).to_string())
    }

    /// What the system that owns the record calls it.
    pub fn reference(&self, done: &Done<'_>) -> Option<String> {
        let (sequel, scope) = self.sequel(done).ok()?;
        let text = match scope.json(sequel.reference.as_ref()?).ok()? {
            Value::String(text) => text,
            Value::Number(number) => number.to_string(),
            _ => return None,
        };
        (1..=MAX_REFERENCE_BYTES).contains(&text.len()).then_some(text)
    }

    fn sequel(&self, done: &Done<'_>) -> Result<(&Sequel, Scope), String> {
        let sequel = self.plans.sequels.get(&done.tool.name).ok_or("its tool declares no undo")?;
        let arguments = Document::parse(done.arguments).map_err(|why| why.to_string())?;
        let (mut reads, call) = (done.tool.reads.clone(), (&arguments, done.tool.input_schema()));
        reads.merge(&sequel.reads);
        let mut scope = judge::scope(self, &reads, Some(call), done.by, &done.situation)?;
        judge::resolve_facts(self, &sequel.reads.facts, &mut scope, &done.situation);
        scope.set("result", done.result.unwrap_or(&Value::Null));
        Ok((sequel, scope))
    }
}

pub(super) fn load(
    config: &Config,
    listed: &Listed<'_>,
    tools: &[Tool],
    findings: &mut Findings,
) -> Plans {
    let plans = config.plans.clone().unwrap_or_default();
    check_settings(&plans, config, findings);
    let mut sequels = HashMap::new();
    let has_sequel = |tool: &ToolConfig| tool.undo.is_some() || tool.reference.is_some();
    for (key, stated) in config.tools.iter().filter(|(_, tool)| has_sequel(tool)) {
        if let Some(undo) = stated.undo.as_ref().filter(|it| !listed.index.contains_key(&it.tool)) {
            let is_offered = listed.catalog.tools.contains_key(&undo.tool);
            let unlisted =
                is_offered.then(|| format!("`{}` is not listed under `tools`", undo.tool));
            if let Some(why) = unlisted.or_else(|| listed.catalog.dangling(&undo.tool)) {
                findings.error(&["tools", key, "undo", "tool"], why);
            }
        }
        for tool in
            tools.iter().filter(|it| pattern::matches(key, &it.name) && *it.config == *stated)
        {
            sequels.insert(tool.name.clone(), sequel(key, tool, config, findings));
        }
    }
    Plans { config: plans, sequels }
}

fn sequel(key: &str, tool: &Tool, config: &Config, findings: &mut Findings) -> Sequel {
    let mut reads = Reads::default();
    let mut compile = |source: &str, place: &[&str]| {
        let path = [&["tools", key], place].concat();
        let expression = facts::compile(source, &[Variable::Result], config, &path, findings)?;
        check_expression(&expression, &[tool], Wanted::Any, &path, findings);
        for fact in expression.reads().facts.difference(&tool.reads.facts) {
            let why =
                format!("`{fact}` is not looked up before this tool runs; name it as `record`");
            findings.error(&path, why);
        }
        reads.add(&expression);
        Some(expression)
    };
    let reference = tool.config.reference.as_ref().and_then(|it| compile(it, &["reference"]));
    let arguments = tool.config.undo.iter().flat_map(|undo| &undo.args);
    let undo = arguments
        .filter_map(|(name, source)| {
            Some((name.clone(), compile(source, &["undo", "args", name])?))
        })
        .collect();
    Sequel { undo, reference, reads }
}

fn check_settings(plans: &PlansConfig, config: &Config, findings: &mut Findings) {
    for name in &plans.classifications {
        names::check(name, &["plans", "classifications"], findings);
    }
    if [plans.max_age, plans.expire_after].contains(&Span::ZERO) {
        findings.error(&["plans"], "`max_age` and `expire_after` must be above zero");
    }
    for (name, system) in &plans.systems {
        if &**name != "*" && !config.upstreams.contains_key(name) {
            let hint = near::hint(name, config.upstreams.keys());
            findings
                .error(&["plans", "systems", name], format!("there is no upstream `{name}`{hint}"));
        }
        let classes =
            [("classification", &system.classification), ("accepts_up_to", &system.accepts_up_to)];
        for (key, class) in classes {
            if let Some(class) = class.as_ref().filter(|class| plans.rank(class).is_none()) {
                let why = near::not_one_of(class, &plans.classifications);
                findings.error(&["plans", "systems", name, key], why);
            }
        }
        let deciders = system.decided_by.values().flatten();
        for person in deciders.filter(|person| !config.people.contains_key(*person)) {
            let hint = near::hint(person, config.people.keys());
            let why = format!("there is no `{person}` under `people`{hint}");
            findings.error(&["plans", "systems", name, "decided_by"], why);
        }
    }
    let planner = config.agents.iter().find(|(_, agent)| agent.plans);
    if let Some((name, _)) = planner.filter(|_| plans.systems.is_empty()) {
        let why =
            "`plans.systems` decides nothing, so the preflight will block every call of a plan";
        findings.warning(&["agents", name, "plans"], why);
    }
}
