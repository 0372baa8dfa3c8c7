//! The tools that an upstream offers.

use std::collections::{BTreeSet, HashMap};

use ambit_core::tool::Definition;
use ambit_mcp::{Mirrors, RawObject};
use serde_json::value::RawValue;

#[derive(Debug, Default)]
pub struct Catalog {
    /// In the upstream's order.
    pub tools: Vec<Definition>,
    /// Why each skipped tool was skipped.
    pub unreadable: Vec<String>,
    by_name: HashMap<String, (Definition, Mirrors)>,
}

impl Catalog {
    pub fn tool(&self, name: &str) -> Option<&Definition> {
        self.by_name.get(name).map(|(definition, _)| definition)
    }

    /// `mirrored` says whether calls will carry `Mcp-Param-*` headers.
    pub(crate) fn read(listed: &[Box<RawValue>], mirrored: bool) -> Self {
        let mut catalog = Self::default();
        let mut ambiguous = BTreeSet::new();
        for (position, raw) in listed.iter().enumerate() {
            match read_tool(raw, mirrored) {
                Err(why) => catalog.unreadable.push(format!("{}: {why}", label(raw, position))),
                Ok((tool, mirrors)) => match catalog.tool(tool.name()) {
                    None => {
                        catalog.tools.push(tool.clone());
                        catalog.by_name.insert(tool.name().to_owned(), (tool, mirrors));
                    }
                    Some(first) if first.digest() == tool.digest() => {}
                    Some(_) => drop(ambiguous.insert(tool.name().to_owned())),
                },
            }
        }
        // Which of two definitions a call would run is anyone's guess.
        catalog.tools.retain(|tool| !ambiguous.contains(tool.name()));
        for name in ambiguous {
            catalog.by_name.remove(&name);
            catalog.unreadable.push(format!("{name:?}: it is listed twice, differently"));
        }
        catalog
    }

    /// The headers that a call mirrors, provided that this very definition is listed.
    pub(crate) fn mirrors_if_live(&self, pinned: &Definition) -> Option<&Mirrors> {
        let (live, mirrors) = self.by_name.get(pinned.name())?;
        (live.digest() == pinned.digest()).then_some(mirrors)
    }

    /// Order is ignored: some servers list from a hash map.
    pub(crate) fn same_as(&self, other: &Catalog) -> bool {
        self.tools.len() == other.tools.len()
            && self.tools.iter().all(|tool| other.mirrors_if_live(tool).is_some())
            && BTreeSet::from_iter(&self.unreadable) == BTreeSet::from_iter(&other.unreadable)
    }
}

fn read_tool(raw: &RawValue, mirrored: bool) -> Result<(Definition, Mirrors), String> {
    let tool = Definition::parse(raw)?;
    let mirrors = if mirrored { Mirrors::of_tool(raw)? } else { Mirrors::default() };
    Ok((tool, mirrors))
}

fn label(raw: &RawValue, position: usize) -> String {
    let name = RawObject::parse(raw).ok().and_then(|tool| tool.string("name").map(String::from));
    name.map_or_else(|| format!("tool {}", position + 1), |name| format!("{name:?}"))
}
