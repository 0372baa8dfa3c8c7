//! `ambit init`

mod api;
mod secrets;
pub(super) mod tiers;
mod words;
mod yaml;

use std::{collections::BTreeMap, env, fs::File, io::Write, path::Path, process::ExitCode};

use ambit_core::{
    Name,
    config::{Config, Lock, Source, SourceFile},
    policy::{Policy, tool_names},
};
use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{
    clients::{self, Server},
    lock::survey,
};
use crate::{
    output::{Output, note, safe},
    project::{DEFAULT_CONFIG, lock_path, replace_file},
    remote::words::counted,
};
pub use api::Api;
use secrets::Exports;
use yaml::AGENT;

/// Leaves room for the tool's own name after it.
const LONGEST_UPSTREAM_NAME: usize = 24;

#[derive(Default)]
struct Import {
    upstreams: Vec<yaml::Upstream>,
    lock: Lock,
    exports: Exports,
}

pub async fn run(path: &Path, from: Option<&Path>, api: &Api, out: &Output) -> Result<ExitCode> {
    let lock_path = lock_path(path);
    for taken in [path, &lock_path] {
        let name = taken.display();
        ensure!(taken.symlink_metadata().is_err(), "{name} exists, and `init` never overwrites");
    }
    let mut base_dir = std::path::absolute(path)?;
    base_dir.pop();
    let base_dir =
        base_dir.canonicalize().with_context(|| format!("cannot write {}", path.display()))?;
    let import = match (from, &api.openapi) {
        (Some(from), _) => import(from, &base_dir).await?,
        (None, Some(document)) => api.import(document, &base_dir).await?,
        (None, None) => Import::default(),
    };
    let text = yaml::render(&person(), &import.upstreams);
    let config = SourceFile { name: path.display().to_string(), text };
    let source = Source { config, included: Vec::new(), lock: Some(import.lock.to_text()) };
    let policy = Policy::load(&source)?;

    let written =
        File::create_new(path).and_then(|mut file| file.write_all(source.config.text.as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display()))?;
    replace_file(&lock_path, &import.lock.to_text())?;
    policy.warnings.iter().for_each(|warning| note(safe(&warning.to_string())));
    report(path, &policy, &import, out).map(|()| ExitCode::SUCCESS)
}

async fn import(from: &Path, base_dir: &Path) -> Result<Import> {
    let (mut config, mut entries) = (Config::default(), BTreeMap::new());
    for entry in clients::read_entries(from)? {
        let skip = |why: &str| note(safe(&format!("Skipping `{}`: {why}.", entry.name)));
        match &entry.server {
            Server::Ambit => skip("it is Ambit itself"),
            Server::Disabled => skip("it is disabled"),
            Server::Unusable(why) => skip(why),
            Server::Usable(upstream) => {
                let name = upstream_name(&entry.name, &config);
                for key in &entry.left_behind {
                    note(format_args!("warning: `{key}` of `{name}` is not carried over"));
                }
                config.upstreams.insert(name.clone(), (**upstream).clone());
                entries.insert(name, entry);
            }
        }
    }
    let (from, places) = (from.display(), "`mcpServers`, `servers` or `mcp_servers`");
    ensure!(!entries.is_empty(), "{from} has no usable server under {places}");

    note(format_args!("Asking {} for their tools…", counted(entries.len(), "server")));
    let mut import = Import::default();
    let faults = survey(&config, base_dir).await.pin(&config, &mut import.lock);
    let mut faults: BTreeMap<_, _> = faults.into_iter().collect();
    for (name, why) in &faults {
        note(safe(&format!("warning: `{name}` is unreachable: {why}")));
    }
    ensure!(faults.len() < entries.len(), "no server could be reached, so nothing was written");

    let mut tools = propose(&config, &import.lock, |upstream, tool| {
        entries.get(upstream).is_some_and(|entry| entry.offers(tool))
    });
    for (name, upstream) in &config.upstreams {
        let mut config = import.exports.lift(name, upstream);
        config.cwd = config.cwd.and_then(|cwd| relative(cwd, base_dir));
        let (fault, tools) = (faults.remove(name), tools.remove(name).unwrap_or_default());
        import.upstreams.push(yaml::Upstream { name: name.clone(), config, fault, tools });
    }
    Ok(import)
}

fn propose(
    config: &Config,
    lock: &Lock,
    is_offered: impl Fn(&Name, &str) -> bool,
) -> BTreeMap<Name, Vec<yaml::Tool>> {
    let mut tools: BTreeMap<Name, Vec<_>> = BTreeMap::new();
    for namesakes in tool_names(config, lock).chunk_by(|one, next| one.0 == next.0) {
        for (name, upstream, definition) in namesakes {
            let proposal = if namesakes.len() > 1 {
                Err("two upstreams give this name; set a `prefix`")
            } else if is_offered(upstream, definition.name()) {
                Ok(tiers::propose(definition))
            } else {
                Err("your client's config hides it")
            };
            tools
                .entry((*upstream).clone())
                .or_default()
                .push(yaml::Tool { name: name.clone(), proposal });
        }
    }
    tools
}

fn upstream_name(given: &str, config: &Config) -> Name {
    let last = given.rsplit('/').next().unwrap_or(given);
    let parts =
        last.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').filter(|p| !p.is_empty());
    let mut name = parts.collect::<Vec<_>>().join("_");
    name.truncate(LONGEST_UPSTREAM_NAME);
    // Tool names that start with `ambit_` are Ambit's own.
    if name.is_empty() || format!("{name}_").starts_with("ambit_") {
        name.insert_str(0, "server-");
    }
    let mut names = std::iter::once(name.clone()).chain((2..).map(|n| format!("{name}-{n}")));
    names.find(|name| !config.upstreams.contains_key(name.as_str())).unwrap_or_default().into()
}

/// `None` for the config's own folder, which is the default.
fn relative(cwd: String, base_dir: &Path) -> Option<String> {
    match Path::new(&cwd).strip_prefix(base_dir) {
        Ok(inside) if inside.as_os_str().is_empty() => None,
        Ok(inside) => Some(format!("./{}", inside.display())),
        Err(_) => Some(cwd),
    }
}

pub(super) fn person() -> String {
    let user = env::var("USER").or_else(|_| env::var("LOGNAME")).unwrap_or_default();
    let name = user.replace(|c: char| !c.is_alphanumeric() && !"-.@".contains(c), "_");
    if name.is_empty() || name == AGENT { "me".into() } else { name }
}

fn report(path: &Path, policy: &Policy, import: &Import, out: &Output) -> Result<()> {
    let tools: BTreeMap<_, _> =
        policy.tools().iter().map(|tool| (&tool.name, tool.config.tier)).collect();
    let faults = import.upstreams.iter().filter_map(|up| Some((&up.name, up.fault.as_ref()?)));
    let mut exports = import.exports.places.clone();
    exports.retain(|name, _| env::var_os(name).is_none());
    let data = json!({
        "config": path.display().to_string(),
        "tools": tools,
        "unreachable": faults.collect::<BTreeMap<_, _>>(),
        "export": exports,
    });
    out.show(&data, || {
        let (file, lock) = (path.display(), lock_path(path));
        let mut tiers = BTreeMap::<_, usize>::new();
        tools.values().for_each(|tier| *tiers.entry(tier).or_default() += 1);
        let tiers: String = tiers.iter().map(|(tier, count)| format!(", {count} {tier}")).collect();
        out.line(format_args!(
            "Wrote {file} and {}: {}{tiers}.",
            lock.display(),
            counted(tools.len(), "tool")
        ))?;
        if !exports.is_empty() {
            out.line("\nNo secret was copied. Set these where Ambit runs:")?;
        }
        for (name, place) in &exports {
            out.line(safe(&format!("  export {name}=...  # {place}")))?;
        }
        let flag = if path == DEFAULT_CONFIG { String::new() } else { format!(" -c {file}") };
        if import.upstreams.is_empty() {
            out.line(format_args!(
                "\nAdd an upstream and its tools to {file}. Then:\n  ambit lock{flag}"
            ))?;
        } else {
            out.line(format_args!("\nReview the proposed tiers in {file}. Then:"))?;
        }
        out.line(format_args!("  ambit check{flag}\n  ambit serve{flag}"))?;
        out.line(format_args!("  ambit connect {AGENT} --client claude-code{flag}"))
    })
}
