//! How long content is kept, and what keeps it longer.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Actor, Digest, Key, Name, SessionId, Span, Time, Via,
    config::{Config, Findings},
    near,
    policy::Policy,
};

/// How long the vault keeps the content of calls, tasks, outputs and notes. Entries are kept for good.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct RetentionConfig {
    /// For content of no class that is listed below. Default: for good.
    pub default: Option<Span>,
    /// By class of data. Content of several listed classes gets the shortest.
    pub classes: BTreeMap<Name, Span>,
}

impl RetentionConfig {
    /// Every period that it names, shortest first.
    pub fn periods(&self) -> Vec<Span> {
        let all = self.classes.values().chain(&self.default).copied();
        all.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// None is for good.
    pub fn period<'c>(&self, classes: impl IntoIterator<Item = &'c Name>) -> Option<Span> {
        classes.into_iter().filter_map(|it| self.classes.get(it)).min().copied().or(self.default)
    }
}

/// A misspelt class would keep its content for longer than was meant.
pub(crate) fn check(config: &Config, findings: &mut Findings) {
    let of_facts = config.facts.values().flat_map(|fact| &fact.data);
    let of_agents = config.agents.values().flat_map(|agent| agent.data.iter().flatten());
    let known: Vec<_> = config
        .tools
        .values()
        .flat_map(|tool| &tool.data)
        .chain(of_facts)
        .chain(of_agents)
        .collect();
    for class in config.retention.iter().flat_map(|retention| retention.classes.keys()) {
        if !known.contains(&class) {
            let why = format!(
                "nothing has `{class}` under `data`{}",
                near::hint(class, known.iter().copied())
            );
            findings.error(&["retention", "classes", class], why);
        }
    }
}

impl Policy {
    /// The classes of data that this tool's arguments and results hold, as a call or as a fact.
    pub fn classes_of_tool<'p>(&'p self, tool: &'p str) -> impl Iterator<Item = &'p Name> {
        let facts = self.config.facts.values().filter(move |fact| *fact.tool == *tool);
        let own = self.tool(tool).into_iter().flat_map(|tool| &tool.config.data);
        own.chain(facts.flat_map(|fact| &fact.data))
    }

    /// The classes that work on such a task can touch.
    pub fn classes_of_task_type<'p>(&'p self, name: &'p str) -> impl Iterator<Item = &'p Name> {
        let facts = self.config.task_types.get(name).into_iter().flat_map(|it| &it.facts);
        let sources = facts.filter_map(|fact| self.config.facts.get(fact)).map(|fact| &fact.tool);
        let tools = self.tools().iter().map(|tool| &tool.name);
        let tools = tools.filter(move |tool| self.is_in_task_type(name, tool));
        sources.chain(tools).flat_map(|tool| self.classes_of_tool(tool))
    }
}

/// It keeps content from expiring and from being erased. With no subject or case it covers the tenant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LegalHold {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub subjects: Vec<Key>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case: Option<Key>,
    pub by: Actor,
    pub via: Via,
    pub note: Digest,
}

impl LegalHold {
    pub fn is_on_tenant(&self) -> bool {
        self.subjects.is_empty() && self.case.is_none()
    }
}

/// What an export holds, as the ledger records it. Everything given applies.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case: Option<Key>,
    /// A session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub about: Option<SessionId>,
}
