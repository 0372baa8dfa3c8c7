//! The tools that a request offers the model, and taking some of them out.

use std::collections::BTreeSet;

use ambit_mcp::RawObject;
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::{Invalid, read, stated};

/// The members that list tools. `functions` is the older form.
pub(crate) const LISTS: [&str; 2] = ["tools", "functions"];
/// Members that turn on a tool of the provider's, and the type that it is granted by.
const SWITCHES: &[(&str, &str)] = &[
    ("web_search_options", "web_search"),
    ("mcp_servers", "mcp"),
    ("container", "container"),
    // A stored prompt can bring tools of its own.
    ("prompt", "prompt"),
];
/// Types that the provider defines and the caller runs. Any other that is not a function is taken
/// for one that the provider runs.
const BUILT_IN: &[&str] =
    &["bash_", "text_editor_", "memory_", "computer", "local_shell", "apply_patch"];
/// What a provider tells the model about using tools at all, and again about each built-in one.
const INSTRUCTION_TOKENS: u64 = 800;

#[derive(Deserialize)]
struct Tool<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    name: Option<String>,
    function: Option<Named>,
    custom: Option<Named>,
    /// Of a namespace.
    #[serde(borrow)]
    tools: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

enum Entry<'a> {
    /// Each name that a provider might read it by.
    Function(Vec<String>),
    BuiltIn(String),
    ByProvider(String),
    Namespace(&'a RawValue),
}

fn entry(tool: &RawValue) -> Result<Entry<'_>, Invalid> {
    let Tool { kind, name, function, custom, tools } = read("tools", tool)?;
    let kind = kind.unwrap_or_else(|| "function".into());
    match kind.as_str() {
        "function" | "custom" => {
            let inner = function.into_iter().chain(custom).map(|it| it.name);
            let names: Vec<_> = name.into_iter().chain(inner).collect();
            if names.is_empty() {
                Err("a tool has no name".into())
            } else {
                Ok(Entry::Function(names))
            }
        }
        "namespace" => tools.map(Entry::Namespace).ok_or("a namespace has no `tools`".into()),
        _ if BUILT_IN.iter().any(|it| kind.starts_with(it)) => {
            Ok(Entry::BuiltIn(name.unwrap_or(kind)))
        }
        _ => Ok(Entry::ByProvider(kind)),
    }
}

#[derive(Default)]
pub(crate) struct Offered {
    pub by_caller: BTreeSet<String>,
    pub by_provider: BTreeSet<String>,
    built_in: u64,
}

impl Offered {
    pub fn of(request: &RawObject<'_>) -> Result<Self, Invalid> {
        let mut offered = Self::default();
        for list in LISTS.iter().filter_map(|key| stated(request, key)) {
            offered.add(list)?;
        }
        let is_on = |key| stated(request, key).is_some_and(|value| value.get() != "[]");
        let switched = SWITCHES.iter().filter(|(key, _)| is_on(key));
        offered.by_provider.extend(switched.map(|(_, kind)| (*kind).to_owned()));
        Ok(offered)
    }

    pub fn add(&mut self, list: &RawValue) -> Result<(), Invalid> {
        self.add_within(list, false)
    }

    fn add_within(&mut self, list: &RawValue, in_namespace: bool) -> Result<(), Invalid> {
        for tool in read::<Vec<&RawValue>>("tools", list)? {
            match entry(tool)? {
                Entry::Function(names) => self.by_caller.extend(names),
                Entry::BuiltIn(name) => {
                    self.by_caller.insert(name);
                    self.built_in += 1;
                }
                Entry::ByProvider(kind) => drop(self.by_provider.insert(kind)),
                Entry::Namespace(_) if in_namespace => return Err("namespaces do not nest".into()),
                Entry::Namespace(tools) => self.add_within(tools, true)?,
            }
        }
        Ok(())
    }

    /// Input that the tools add beyond their own text.
    pub fn hidden_tokens(&self) -> u64 {
        INSTRUCTION_TOKENS * (self.built_in + u64::from(!self.by_caller.is_empty()))
    }
}

/// None if no tool is left.
pub(crate) fn without(
    list: &RawValue,
    removed: &BTreeSet<String>,
) -> Result<Option<Box<RawValue>>, Invalid> {
    let mut kept = Vec::new();
    for tool in read::<Vec<&RawValue>>("tools", list)? {
        match entry(tool)? {
            Entry::Function(names) if names.iter().any(|name| removed.contains(name)) => {}
            Entry::BuiltIn(name) if removed.contains(&name) => {}
            Entry::Namespace(_) => kept.extend(holder_without(tool, removed)?),
            _ => kept.push(tool.to_owned()),
        }
    }
    Ok(to_raw_value(&kept).ok().filter(|_| !kept.is_empty()))
}

/// For an object with `tools` of its own. None if no tool is left.
pub(crate) fn holder_without(
    holder: &RawValue,
    removed: &BTreeSet<String>,
) -> Result<Option<Box<RawValue>>, Invalid> {
    let mut holder: RawObject<'_> = read("tools", holder)?;
    let left = stated(&holder, "tools").map(|list| without(list, removed)).transpose()?.flatten();
    Ok(left.map(|left| {
        holder.set_owned("tools", left);
        holder.to_raw()
    }))
}
