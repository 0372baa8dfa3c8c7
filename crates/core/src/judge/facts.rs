//! Works facts out from lookups, and says which lookups are still lacking.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Map, Value};

use super::Situation;
use crate::{
    CallId, Name, Time,
    expr::{Expression, Scope},
    json::Document,
    policy::{Fact, Policy},
};

/// How many items one fact may look up.
const MOST_ITEMS: usize = 100;

/// One call of a `read` tool.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lookup {
    pub tool: Name,
    /// JSON.
    pub arguments: String,
}

#[derive(Clone, Debug)]
pub struct Evidence {
    pub call: CallId,
    pub at: Time,
    /// None if the lookup failed or was refused.
    pub result: Option<Value>,
}

/// The lookups that have been made for one judgement or one packet.
pub type Looked = HashMap<Lookup, Option<Evidence>>;

#[derive(Clone, Debug)]
pub struct Found {
    pub value: Value,
    pub as_of: Time,
    pub version: Option<Value>,
    pub evidence: Vec<CallId>,
}

#[derive(Default)]
pub struct Resolved {
    pub found: BTreeMap<Name, Found>,
    /// Make these, and resolve again.
    pub lacking: Vec<Lookup>,
    /// Why each could not be had. It quotes no value.
    pub missing: BTreeMap<Name, &'static str>,
}

/// What `result` means: a tool result's structured content, or else its text, parsed if it is JSON.
/// A number that cannot be judged exactly is left out, so that reading it is an error.
pub fn result_value(mcp_result: &str) -> Option<Value> {
    #[derive(serde::Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct ToolResult<'a> {
        #[serde(borrow)]
        structured_content: Option<&'a serde_json::value::RawValue>,
        #[serde(default)]
        content: Vec<Block>,
    }
    #[derive(serde::Deserialize)]
    struct Block {
        text: Option<String>,
    }
    let result: ToolResult<'_> = serde_json::from_str(mcp_result).ok()?;
    let text: String = result.content.into_iter().filter_map(|block| block.text).collect();
    let Document { mut value, inexact } = match result.structured_content {
        Some(structured) => Document::parse(structured.get()).ok()?,
        None if serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok() => {
            Document::parse(&text).ok()?
        }
        None => return Some(text.into()),
    };
    for number in inexact {
        let (parent, key) = number.pointer.rsplit_once('/')?;
        value
            .pointer_mut(parent)?
            .as_object_mut()?
            .remove(&key.replace("~1", "/").replace("~0", "~"));
    }
    Some(value)
}

/// Leaves `facts` in the scope holding those that were found.
pub(crate) fn resolve<'n>(
    policy: &Policy,
    names: impl IntoIterator<Item = &'n Name>,
    scope: &mut Scope,
    situation: &Situation<'_>,
) -> Resolved {
    let Situation { looked, supposed, now, .. } = *situation;
    let mut resolver = Resolver {
        policy,
        scope,
        looked,
        supposed,
        now,
        resolved: Resolved::default(),
        tried: Vec::new(),
    };
    names.into_iter().for_each(|name| resolver.fact(name));
    resolver.publish();
    resolver.resolved
}

struct Resolver<'a> {
    policy: &'a Policy,
    scope: &'a mut Scope,
    looked: &'a Looked,
    supposed: Option<&'a Map<String, Value>>,
    now: Time,
    resolved: Resolved,
    tried: Vec<Name>,
}

const NO_VALUE: &str = "its source has no value for it";
const UNWORKABLE: &str = "it cannot be worked out for this call";

impl Resolver<'_> {
    fn publish(&mut self) {
        self.scope.set_members(
            "facts",
            self.resolved.found.iter().map(|(name, found)| (&**name, &found.value)),
        );
    }

    fn fact(&mut self, name: &Name) {
        if self.tried.contains(name) {
            return;
        }
        self.tried.push(name.clone());
        let Some(fact) = self.policy.fact(name) else {
            self.resolved.missing.insert(name.clone(), "the policy no longer has it");
            return;
        };
        let outcome = match self.supposed.and_then(|supposed| supposed.get(&**name)) {
            Some(Value::Null) => Err(NO_VALUE),
            Some(value) => Ok(Some(Found {
                value: value.clone(),
                as_of: self.now,
                version: None,
                evidence: Vec::new(),
            })),
            None => self.build(fact),
        };
        match outcome {
            Ok(found) => self.resolved.found.extend(found.map(|found| (name.clone(), found))),
            Err(why) => drop(self.resolved.missing.insert(name.clone(), why)),
        }
    }

    /// Works it out after the facts that it builds on.
    fn build(&mut self, fact: &Fact) -> Result<Option<Found>, &'static str> {
        fact.builds_on.iter().for_each(|earlier| self.fact(earlier));
        if fact.builds_on.iter().any(|earlier| self.resolved.missing.contains_key(earlier)) {
            return Err("a fact that it builds on is missing");
        }
        if !fact.builds_on.iter().all(|earlier| self.resolved.found.contains_key(earlier)) {
            return Ok(None);
        }
        if !fact.builds_on.is_empty() {
            self.publish();
        }
        self.work_out(fact)
    }

    /// None while lookups are lacking.
    fn work_out(&mut self, fact: &Fact) -> Result<Option<Found>, &'static str> {
        let Some(each) = &fact.each else { return self.one(fact) };
        let Ok(Value::Array(items)) = self.scope.json(each) else { return Err(UNWORKABLE) };
        if items.len() > MOST_ITEMS {
            return Err("it would take more than 100 lookups");
        }
        let (mut all, mut values, mut versions) = (Some(Vec::new()), Map::new(), Map::new());
        for item in items {
            self.scope.set("item", &item);
            let key = item.as_str().map_or_else(|| item.to_string(), String::from);
            match (self.one(fact)?, &mut all) {
                (Some(found), Some(all)) => {
                    versions.extend(found.version.map(|version| (key.clone(), version)));
                    values.insert(key, found.value);
                    all.push((found.as_of, found.evidence));
                }
                _ => all = None,
            }
        }
        Ok(all.map(|all| Found {
            value: values.into(),
            as_of: all.iter().map(|(as_of, _)| *as_of).min().unwrap_or(self.now),
            version: fact.version.as_ref().map(|_| versions.into()),
            evidence: all.into_iter().flat_map(|(_, evidence)| evidence).collect(),
        }))
    }

    fn one(&mut self, fact: &Fact) -> Result<Option<Found>, &'static str> {
        let arguments = fact.args.iter().map(|(key, expression)| {
            Ok((key.clone(), self.scope.json(expression).map_err(|_| UNWORKABLE)?))
        });
        let arguments = Value::from(arguments.collect::<Result<Map<_, _>, &str>>()?).to_string();
        let lookup = Lookup { tool: fact.config.tool.clone(), arguments };
        let Some(evidence) = self.looked.get(&lookup) else {
            if !self.resolved.lacking.contains(&lookup) {
                self.resolved.lacking.push(lookup);
            }
            return Ok(None);
        };
        let Some(Evidence { call, at, result: Some(result) }) = evidence else {
            return Err("its lookup failed");
        };
        self.scope.set("result", result);
        let part = |expression: &Option<Expression>| {
            expression
                .as_ref()
                .map(|expression| self.scope.json(expression))
                .transpose()
                .map_err(|_| "its source's answer lacks it")
        };
        let as_of = match part(&fact.as_of)? {
            Some(stated) => stated
                .as_str()
                .and_then(|text| text.parse().ok())
                .ok_or("its `as_of` is not an RFC 3339 time")?,
            None => *at,
        };
        if fact.config.max_age.is_some_and(|most| self.now.since(as_of) > most) {
            return Err("it is stale");
        }
        let value = Some(part(&fact.value)?.unwrap_or_else(|| result.clone()))
            .filter(|value| !value.is_null());
        let value = value.ok_or(NO_VALUE)?;
        Ok(Some(Found { value, as_of, version: part(&fact.version)?, evidence: vec![*call] }))
    }
}
