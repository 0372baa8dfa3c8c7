//! `ambit lock`

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    process::ExitCode,
};

use ambit_core::{
    Name,
    config::{Config, Lock},
    policy::{self, Policy},
    tool::Definition,
};
use ambit_upstream::Survey;
use anyhow::Result;
use serde::Serialize;

use crate::{
    neighbours,
    output::{Output, exit_code, note, safe},
    project::Project,
    remote::words::counted,
};

#[derive(Default, Serialize)]
struct Report {
    added: Vec<Pin>,
    changed: Vec<Pin>,
    removed: Vec<Pin>,
    unreachable: BTreeMap<Name, String>,
}

#[derive(Serialize)]
struct Pin {
    upstream: Name,
    /// As agents see it; for an upstream that has left the config, its own name.
    tool: Name,
    /// The members of the definition that differ.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    members: Vec<String>,
    /// For a new tool: the tier that what it says of itself suggests.
    #[serde(skip_serializing_if = "Option::is_none")]
    proposed: Option<ambit_core::Tier>,
}

pub async fn run(config_path: &Path, out: &Output) -> Result<ExitCode> {
    let mut project = Project::read_unlocked(config_path)?;
    let config = project.source.read_config()?;
    policy::check_upstreams(&project.source)?;
    let mut files = neighbours::beside(config_path, &config)?;
    let named_by_others: BTreeSet<_> =
        files.iter().flat_map(|(_, other)| other.upstreams.keys().cloned()).collect();
    files.push((config_path.into(), config.clone()));
    neighbours::check_names(&files)?;
    let old = old_lock(&project);
    let mut new = old.clone();
    let unreachable = survey(&config, &project.base_dir).await.pin(&config, &mut new);
    for (name, pins) in old.upstreams.iter().filter(|(name, _)| named_by_others.contains(*name)) {
        new.upstreams.entry(name.clone()).or_insert_with(|| pins.clone());
    }
    project.write_lock(&new)?;

    let mut report = compare(&config, &old, &new);
    report.unreachable.extend(unreachable);
    out.show(&report, || print(&report, &new, &project.lock_path, out))?;
    for (upstream, why) in &report.unreachable {
        let kept = if new.upstreams.contains_key(upstream) { ", so its old pins stay" } else { "" };
        note(safe(&format!("error: `{upstream}` is unreachable{kept}: {why}")));
    }
    if Policy::load(&project.source).is_err() {
        note("warning: the policy has errors; `ambit check` shows them");
    }
    Ok(exit_code(report.unreachable.is_empty()))
}

/// Asks every upstream for its tools, and says which of those cannot be used.
pub async fn survey(config: &Config, base_dir: &Path) -> Survey {
    let survey = Survey::of(config, base_dir, |_| true).await;
    for (upstream, catalog) in &survey.0 {
        for why in catalog.iter().flat_map(|catalog| &catalog.unreadable) {
            note(safe(&format!("warning: `{upstream}` lists a tool that is left out: {why}")));
        }
    }
    survey
}

fn old_lock(project: &Project) -> Lock {
    let read = || anyhow::Ok(project.read_lock_text()?.as_deref().map(Lock::parse).transpose()?);
    let lock = read().unwrap_or_else(|why| {
        let path = project.lock_path.display();
        note(safe(&format!("warning: {path} cannot be read ({why:#}), so every pin is new")));
        None
    });
    lock.unwrap_or_default()
}

/// Each definition with its public name, by upstream and own name.
fn pins<'l>(
    config: &Config,
    lock: &'l Lock,
) -> BTreeMap<(&'l Name, &'l str), (Name, &'l Definition)> {
    let own = lock.upstreams.iter().flat_map(|(upstream, tools)| {
        tools.iter().map(move |tool| (Name::from(tool.name()), upstream, tool))
    });
    let mut pins = BTreeMap::new();
    for (name, upstream, tool) in own.chain(policy::tool_names(config, lock)) {
        pins.insert((upstream, tool.name()), (name, tool));
    }
    pins
}

fn compare(config: &Config, old: &Lock, new: &Lock) -> Report {
    let (mut old, mut report) = (pins(config, old), Report::default());
    let pin = |upstream: &Name, tool, members| Pin {
        upstream: upstream.clone(),
        tool,
        members,
        proposed: None,
    };
    for (key, (name, after)) in pins(config, new) {
        match old.remove(&key) {
            None => {
                let proposed = Some(super::init::tiers::propose(after).tier);
                report.added.push(Pin { proposed, ..pin(key.0, name, Vec::new()) });
            }
            Some((_, before)) if before.digest() == after.digest() => {}
            Some((_, before)) => report.changed.push(pin(key.0, name, differing(before, after))),
        }
    }
    report.removed.extend(old.into_iter().map(|(key, (name, _))| pin(key.0, name, Vec::new())));
    report
}

fn differing(before: &Definition, after: &Definition) -> Vec<String> {
    let (before, after) = (before.value(), after.value());
    let members = [before, after].into_iter().filter_map(|tool| tool.as_object()).flatten();
    let names: BTreeSet<_> = members.map(|(name, _)| name).collect();
    names.into_iter().filter(|name| before.get(name) != after.get(name)).cloned().collect()
}

fn print(report: &Report, lock: &Lock, path: &Path, out: &Output) -> Result<()> {
    let Report { added, changed, removed, .. } = report;
    for (what, pins) in [("added", added), ("changed", changed), ("removed", removed)] {
        for Pin { upstream, tool, members, proposed } in pins {
            let more = proposed
                .map_or_else(|| members.join(", "), |tier| format!("proposed tier: {tier}"));
            let line = format!("{what:8}{tool} ({upstream}) {more}");
            out.line(safe(line.trim_end()))?;
        }
    }
    out.line(format_args!(
        "{} pins {}: {} added, {} changed, {} removed.",
        path.display(),
        counted(lock.upstreams.values().map(Vec::len).sum(), "tool"),
        added.len(),
        changed.len(),
        removed.len(),
    ))?;
    if !changed.is_empty() {
        out.line("Read what changed in it; a running server takes it with `ambit apply`.")?;
    }
    Ok(())
}
