//! A version of the policy as an auditor gets it: without anything that could be a credential.

use std::collections::{BTreeMap, BTreeSet};

use ambit_core::{
    Actor, Digest, Name, Time,
    config::{Source, SourceFile, read_yaml},
    contract::{self, Answer},
    event::{Entry, Event},
};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::{Caller, Error, Result, changes};

/// The sections that say what is allowed. The others say how systems are reached, and so does any
/// section that is not listed here yet.
const SHOWN: &[&str] = &[
    "tenant",
    "include",
    "people",
    "services",
    "tools",
    "facts",
    "history",
    "rules",
    "limits",
    "task_types",
    "ceilings",
    "outputs",
    "sampling",
    "agents",
    "holds",
    "licenses",
    "stops",
    "contracts",
    "retention",
    "plans",
];
const WITHHELD: &str = "withheld";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Version {
    pub version: u64,
    /// The entry that made it active.
    seq: u64,
    pub at: Time,
    pub by: Actor,
    pub reviewer: Option<Actor>,
    pub direction: String,
    /// Of the whole source, salted, as that entry has it.
    digest: Digest,
    /// The main file first. Comments are left out.
    files: Vec<Value>,
    /// Of the agents that the package's entries are about.
    pub contracts: BTreeMap<Name, Vec<Answer>>,
}

fn shown(file: &SourceFile) -> Value {
    let sections: Map<String, Value> = read_yaml(file).unwrap_or_default();
    let names_only = |section: Value| match section {
        Value::Object(all) => all.into_iter().map(|(name, _)| (name, WITHHELD)).collect(),
        _ => Value::from(WITHHELD),
    };
    let sections = sections.into_iter().map(|(name, section)| {
        let section = if SHOWN.contains(&name.as_str()) { section } else { names_only(section) };
        (name, section)
    });
    sections.collect()
}

pub(super) async fn read(caller: &Caller, seq: u64, agents: BTreeSet<Name>) -> Result<Version> {
    let entry = caller.tenant.read(move |records| records.rows.entry(seq)).await?;
    let Some(Entry { at, event: Event::PolicyChanged { version, change, reviewer, .. }, .. }) =
        entry
    else {
        return Err(Error::unavailable());
    };
    let (first, digest) = (change.change.0, change.content);
    let source: Source = caller.tenant.read(move |records| records.json(first, digest)).await?;
    let policy = changes::load(&source).await?;
    let contracts = agents.into_iter().filter_map(|name| {
        let answers = contract::answers(&policy, version, &name, &policy.agent(&name)?.contract);
        Some((name, answers))
    });
    Ok(Version {
        version,
        seq,
        at,
        by: change.by,
        reviewer,
        direction: change.direction.to_string(),
        digest,
        files: source.files().map(shown).collect(),
        contracts: contracts.collect(),
    })
}
