//! The names that agents see, and what the names in a policy refer to.

use std::{collections::BTreeMap, ops::Bound};

use crate::{
    Digest, Name,
    config::{Config, Findings, Lock},
    near, pattern,
    tool::Definition,
};

/// Model APIs allow 64 characters, and clients put `mcp__ambit__` in front.
const LONGEST_TOOL_NAME: usize = 52;
const LONGEST_NAME: usize = 64;

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

pub(super) fn check(name: &str, path: &[&str], findings: &mut Findings) {
    let allowed = |c: char| is_plain(c) || matches!(c, '.' | '@') || c.is_alphanumeric();
    let ascii_only = matches!(path.first(), Some(&("tenant" | "upstreams")));
    let valid = if ascii_only { name.chars().all(is_plain) } else { name.chars().all(allowed) };
    if !valid || name.is_empty() || name.len() > LONGEST_NAME {
        let why =
            format!("`{name}` is not a name: use up to {LONGEST_NAME} letters, digits, `_` or `-`");
        findings.error(path, why);
    }
}

pub(super) fn prefix(config: &Config, upstream: &str) -> String {
    let stated = config.upstreams.get(upstream).and_then(|upstream| upstream.prefix.clone());
    stated.unwrap_or_else(|| format!("{upstream}_"))
}

/// Every locked tool under its public name. More than one under a name is a clash.
pub(super) struct Catalog<'l> {
    pub tools: BTreeMap<Name, Vec<(&'l Name, &'l Definition)>>,
    unlocked_prefixes: Vec<String>,
}

impl<'l> Catalog<'l> {
    pub fn new(config: &Config, lock: &'l Lock) -> Self {
        let mut tools: BTreeMap<Name, Vec<_>> = BTreeMap::new();
        let locked = lock.upstreams.iter().filter(|(name, _)| config.upstreams.contains_key(*name));
        for (upstream, definitions) in locked {
            let prefix = prefix(config, upstream);
            for definition in definitions {
                let name = public_name(&prefix, definition.name(), definitions);
                tools.entry(name.into()).or_default().push((upstream, definition));
            }
        }
        let unlocked = config.upstreams.keys().filter(|name| !lock.upstreams.contains_key(*name));
        Self { tools, unlocked_prefixes: unlocked.map(|name| prefix(config, name)).collect() }
    }

    /// Says why a name or pattern matches no tool, unless it may be an unlocked upstream's.
    pub fn dangling(&self, name: &str) -> Option<String> {
        let stem = name.split('*').next().unwrap_or(name);
        let may_belong = |prefix: &String| {
            stem.starts_with(prefix) || pattern::is_pattern(name) && prefix.starts_with(stem)
        };
        if self.unlocked_prefixes.iter().any(may_belong) {
            return None;
        }
        Some(format!("no upstream offers `{name}`{}", near::hint(name, self.tools.keys())))
    }
}

fn public_name(prefix: &str, own_name: &str, siblings: &[Definition]) -> String {
    let plain = |name: &str| name.replace(|c| !is_plain(c), "_");
    let (own_plain, mut name) = (plain(own_name), plain(&format!("{prefix}{own_name}")));
    let lookalike =
        |other: &Definition| other.name() != own_name && plain(other.name()) == own_plain;
    if name.len() > LONGEST_TOOL_NAME || own_plain != own_name && siblings.iter().any(lookalike) {
        let tag =
            format!("_{:.8}", Digest::of(&[prefix.as_bytes(), own_name.as_bytes()]).to_string());
        name.truncate(LONGEST_TOOL_NAME - tag.len());
        name.push_str(&tag);
    }
    name
}

pub(super) fn matching<'m, V>(
    map: &'m BTreeMap<Name, V>,
    name: &str,
) -> impl Iterator<Item = (&'m Name, &'m V)> {
    let stem = name.split('*').next().unwrap_or(name);
    let most = if pattern::is_pattern(name) { usize::MAX } else { 1 };
    let from_stem = map.range::<str, _>((Bound::Included(stem), Bound::Unbounded)).take(most);
    from_stem
        .take_while(move |(key, _)| key.starts_with(stem))
        .filter(move |(key, _)| pattern::matches(name, key))
}

/// The tools that the policy lists, by position.
pub(super) struct Listed<'a> {
    pub catalog: &'a Catalog<'a>,
    pub index: &'a BTreeMap<Name, usize>,
}

impl Listed<'_> {
    /// The tools that `names` refer to, each once, in order.
    pub fn select(&self, names: &[String], path: &[&str], findings: &mut Findings) -> Vec<usize> {
        let mut selected = Vec::new();
        for name in names {
            let before = selected.len();
            selected.extend(matching(self.index, name).map(|(_, at)| *at));
            if selected.len() > before || findings.is_full() {
                continue;
            }
            let path = [path, &[name]].concat();
            if matching(&self.catalog.tools, name).next().is_some() {
                findings.warning(
                    &path,
                    format!("`{name}` is not listed under `tools`, so it never runs"),
                );
            } else if let Some(why) = self.catalog.dangling(name) {
                findings.error(&path, why);
            }
        }
        selected.sort_unstable();
        selected.dedup();
        selected
    }
}
