//! The text that a policy is made from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_saphyr::Error as YamlError;
use utoipa::ToSchema;

use super::{Config, Findings, Lock, Problem, Problems};
use crate::near;

pub const MAX_CONFIG_BYTES: usize = 8 << 20;
/// An included file whose name starts so holds an agent that was registered through the API, and
/// needs no `include`.
pub const REGISTERED: &str = "registered:";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SourceFile {
    /// For an included file, exactly as `include` names it.
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// `ambit.yaml`.
    pub config: SourceFile,
    #[serde(default)]
    pub included: Vec<SourceFile>,
    /// The text of `ambit.lock`.
    pub lock: Option<String>,
}

impl SourceFile {
    /// The agent that it holds, if that was registered through the API.
    pub fn registered(&self) -> Option<&str> {
        self.name.strip_prefix(REGISTERED)
    }
}

impl Source {
    pub fn files(&self) -> impl Iterator<Item = &SourceFile> {
        std::iter::once(&self.config).chain(&self.included)
    }

    /// The main file may be named by any path.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (&self.config.text, &self.included, &self.lock)
            == (&other.config.text, &other.included, &other.lock)
    }

    /// This, with the agents that were registered in `active` and that it does not define itself.
    pub fn keeping_registered(&self, active: &Self) -> Result<Self, Problems> {
        let own = self.read_config()?.agents;
        let mut source = self.clone();
        let is_kept =
            |file: &&SourceFile| file.registered().is_some_and(|agent| !own.contains_key(agent));
        source.included.extend(active.included.iter().filter(is_kept).cloned());
        Ok(source)
    }

    pub fn read_lock(&self) -> Result<Lock, Problem> {
        let Some(text) = &self.lock else { return Ok(Lock::default()) };
        let file = || SourceFile { name: "ambit.lock".into(), text: text.clone() };
        Lock::parse(text).map_err(|error| {
            let message = format!("cannot be read ({error}); `ambit lock` writes it anew");
            Problem::error(&file(), Some((error.line(), error.column())), message)
        })
    }

    /// The main file, with the entries of the included ones added.
    pub fn read_config(&self) -> Result<Config, Problems> {
        let mut config: Config = read_yaml(&self.config)?;
        let mut findings = Findings::default();
        let registered = self.included.iter().filter(|file| file.registered().is_some());
        let registered = registered.map(|file| file.name.clone());
        for name in config.include.clone().into_iter().chain(registered) {
            match self.included.iter().find(|file| file.name == name) {
                Some(file) => include(&mut config, read_yaml(file)?, &name, &mut findings),
                None => findings.error(&["include", &name], "this file was not supplied"),
            }
        }
        config.add_candidates(&mut findings);
        findings.located_in(self).map(|_| config)
    }
}

fn include(config: &mut Config, shared: Config, name: &str, findings: &mut Findings) {
    let Config {
        tenant,
        include,
        people,
        services,
        upstreams,
        destinations,
        tools,
        rules,
        agents,
        holds,
        licenses,
        stops,
        contracts,
        identity,
        facts,
        history,
        limits,
        task_types,
        ceilings,
        outputs,
        sampling,
        plans,
        retention,
        providers,
        models,
        spend_limits,
    } = shared;
    if tenant.is_some()
        || !include.is_empty()
        || holds.is_some()
        || licenses.is_some()
        || stops.is_some()
        || contracts.is_some()
        || identity.is_some()
        || ceilings.is_some()
        || sampling.is_some()
        || plans.is_some()
        || retention.is_some()
    {
        let why = "an included file cannot set `tenant`, `include`, or settings for the whole tenant such as `holds`";
        findings.error(&["include", name], why);
    }
    add(&mut config.people, people, "people", name, findings);
    add(&mut config.services, services, "services", name, findings);
    add(&mut config.upstreams, upstreams, "upstreams", name, findings);
    add(&mut config.destinations, destinations, "destinations", name, findings);
    add(&mut config.tools, tools, "tools", name, findings);
    add(&mut config.agents, agents, "agents", name, findings);
    add(&mut config.facts, facts, "facts", name, findings);
    add(&mut config.history, history, "history", name, findings);
    add(&mut config.task_types, task_types, "task_types", name, findings);
    add(&mut config.outputs, outputs, "outputs", name, findings);
    add(&mut config.providers, providers, "providers", name, findings);
    add(&mut config.models, models, "models", name, findings);
    config.spend_limits.extend(spend_limits);
    config.rules.extend(rules);
    config.limits.extend(limits);
}

fn add<K: Ord + AsRef<str>, V>(
    own: &mut BTreeMap<K, V>,
    shared: BTreeMap<K, V>,
    section: &str,
    file: &str,
    findings: &mut Findings,
) {
    for (key, value) in shared {
        if own.contains_key(&key) {
            let key = key.as_ref();
            findings.error(&[section, key], format!("`{key}` is also defined in {file}"));
        }
        own.insert(key, value);
    }
}

pub fn read_yaml<T: DeserializeOwned>(file: &SourceFile) -> Result<T, Problem> {
    if file.text.len() > MAX_CONFIG_BYTES {
        let message = format!("is larger than the limit of {} MiB", MAX_CONFIG_BYTES >> 20);
        return Err(Problem::error(file, None, message));
    }
    // The library's own budget suits small files; ours is the size limit above.
    let options = serde_saphyr::options! {
        with_snippet: false,
        strict_booleans: true,
        // Whoever reads a number refuses these, and can then say on which line.
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::PassThrough,
        budget: serde_saphyr::budget! {
            max_nodes: MAX_CONFIG_BYTES / 2,
            max_events: MAX_CONFIG_BYTES,
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_with_options(&file.text, options).map_err(|error| {
        let place = error.location().map(|at| (at.line() as usize, at.column() as usize));
        Problem::error(file, place, describe(&error))
    })
}

fn describe(error: &YamlError) -> String {
    match error.original_error() {
        YamlError::SerdeUnknownField { field, expected, .. } => {
            format!("unknown key: {}", near::not_one_of(field, expected))
        }
        YamlError::SerdeUnknownVariant { variant, expected, .. } => {
            near::not_one_of(variant, expected)
        }
        YamlError::Unexpected { expected: "mapping start", .. } => {
            "expected keys with values here; write `{}` for none".into()
        }
        YamlError::Unexpected { expected: "sequence start", .. } => {
            "expected a list here, such as `[a, b]`; write `[]` for none".into()
        }
        YamlError::InvalidScalar { ty: "u8", .. } => {
            "expected a whole number up to 255, without quotes".into()
        }
        YamlError::InvalidScalar { ty: "u32" | "u64", .. } => {
            "expected a whole number from 0 up, without quotes".into()
        }
        other => {
            use serde_saphyr::MessageFormatter;
            serde_saphyr::UserMessageFormatter.format_message(other).into_owned()
        }
    }
}
