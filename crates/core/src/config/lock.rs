//! `ambit.lock`: the approved definition of every tool.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Name, json, tool::Definition};

const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: u32,
    /// An upstream that is absent has not been locked yet.
    pub upstreams: BTreeMap<Name, Vec<Definition>>,
}

impl Default for Lock {
    fn default() -> Self {
        Self { version: VERSION, upstreams: BTreeMap::new() }
    }
}

impl Lock {
    pub fn parse(text: &str) -> Result<Self, serde_json::Error> {
        let lock: Self = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        if lock.version != VERSION {
            let why = format!("it has version {}, and this Ambit reads {VERSION}", lock.version);
            return Err(serde::de::Error::custom(why));
        }
        Ok(lock)
    }

    /// Sorted, so that the file changes only when a definition does.
    pub fn pin(&mut self, upstream: Name, mut tools: Vec<Definition>) {
        tools.sort_by(|a, b| a.name().cmp(b.name()));
        self.upstreams.insert(upstream, tools);
    }

    pub fn to_text(&self) -> String {
        json::indented(&serde_json::to_string(self).unwrap_or_default()) + "\n"
    }
}
