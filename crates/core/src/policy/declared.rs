//! Tools that their caller runs. No upstream offers them, so the policy is their definition.

use serde_json::{json, value::to_raw_value};

use super::names::{self, Catalog};
use crate::{
    Name,
    arguments::Schema,
    config::{Config, Content, Findings, ToolConfig},
    tool::Definition,
};

/// Stands where an upstream's name would.
const CALLER: &str = "caller";

pub(super) struct Declared {
    source: Name,
    tools: Vec<Definition>,
}

impl Declared {
    pub fn of(config: &Config, findings: &mut Findings) -> Self {
        let tools = config.tools.iter().filter_map(|(name, tool)| define(name, tool, findings));
        let tools: Vec<_> = tools.collect();
        if !tools.is_empty() && config.upstreams.contains_key(CALLER) {
            let why = "this name stands for the tools with `run_by`; choose another";
            findings.error(&["upstreams", CALLER], why);
        }
        for (name, fact) in &config.facts {
            if config.tools.get(&*fact.tool).is_some_and(|tool| tool.run_by.is_some()) {
                let why = "Ambit looks facts up itself, so it cannot use a tool with `run_by`";
                findings.error(&["facts", name, "tool"], why);
            }
        }
        Self { source: CALLER.into(), tools }
    }

    pub fn added_to<'l>(&'l self, mut catalog: Catalog<'l>) -> Catalog<'l> {
        for tool in &self.tools {
            catalog.tools.entry(tool.name().into()).or_default().push((&self.source, tool));
        }
        catalog
    }
}

fn define(name: &str, tool: &ToolConfig, findings: &mut Findings) -> Option<Definition> {
    if tool.run_by.is_none() {
        if tool.schema.is_some() {
            let why = "an upstream's tool has its pinned schema; this one goes with `run_by`";
            findings.error(&["tools", name, "schema"], why);
        }
        return None;
    }
    names::check(name, &["tools", name], findings);
    if name.contains('.') {
        findings.error(&["tools", name], "a `.` parts a tool from its action; use `_`");
    }
    if tool.content == Content::Fenced {
        let why = "the caller has this tool's result before Ambit does, so it cannot be fenced";
        findings.error(&["tools", name, "content"], why);
    }
    let schema = tool.schema.clone().unwrap_or_else(|| json!({ "type": "object" }));
    let compiled =
        if schema.is_object() { Schema::compile(&schema) } else { Err("it is no map".into()) };
    if let Err(why) = compiled {
        findings.error(&["tools", name, "schema"], format!("this is not a JSON Schema: {why}"));
    }
    Definition::parse(&to_raw_value(&json!({ "name": name, "inputSchema": schema })).ok()?).ok()
}
