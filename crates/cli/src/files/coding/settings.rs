//! `ambit connect`, for a coding agent: the hook's place in the client's settings.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use ambit_core::{
    config::{Config, RunBy},
    pattern,
};
use anyhow::{Context, Result};
use jsonc_parser::cst::{CstArray, CstNode, CstRootNode};
use serde_json::{Value, json};

use super::{Dialect, token_variable};
use crate::{
    access::{shell_word, token_server},
    files::{
        clients::{self, Client},
        connect::{Args, input},
    },
    output::{Output, note, safe},
    project::replace_file,
};

/// Longer than the hook's own deadline, since a client runs the tool when its timeout passes.
const TIMEOUT_SECONDS: u64 = 70;

pub fn has_hooked_tools(config: &Config, agent: &str) -> bool {
    let granted = config.agents.get(agent).map_or(&[][..], |contract| &contract.tools);
    let mut hooked = config.tools.iter().filter(|(_, tool)| tool.run_by == Some(RunBy::Hook));
    hooked.any(|(name, _)| granted.iter().any(|granted| pattern::matches(granted, name)))
}

pub fn run(args: &Args, config: Option<&Config>, out: &Output) -> Result<ExitCode> {
    let dialect = Dialect::of(args.client)?;
    let file = args.file.clone().unwrap_or_else(|| PathBuf::from(dialect.file));
    let command = command(args, &dialect)?;
    let snippet = merged(args.client, &dialect, &command, "")?;
    if args.write {
        write(args.client, &dialect, &command, &file)
            .with_context(|| format!("nothing was written to {}", file.display()))?;
    }
    let (file, agent) = (file.display().to_string(), &args.agent);
    let variable = args.token_file.is_none().then(|| token_variable(agent));
    let data =
        json!({ "file": file, "written": args.write, "text": snippet, "tokenVariable": variable });
    out.show(&data, || {
        if args.write {
            out.line(format_args!("Added Ambit's hook to {file}."))?;
        } else {
            note(format_args!("Add this to {file}, or run this again with --write:\n"));
            out.line(snippet.trim_end())?;
        }
        if let Some(variable) = &variable {
            note("\nStart the client with the agent's token:");
            note(safe(&format!("  export {variable}=\"$(ambit token {agent})\"")));
        }
        if let Some(path) = &args.token_file {
            let path = shell_word(&path.to_string_lossy());
            note("\nPut the agent's token in its file:");
            note(safe(&format!("  (umask 077; ambit token {agent} > {path})")));
        }
        if args.client == Client::Codex {
            note("\nCodex runs a new hook only once you have trusted it, under /hooks.");
        }
        if config.is_some_and(|config| !config.upstreams.is_empty()) {
            note("\nFor the policy's upstreams, run this again with --mcp.");
        }
        Ok(())
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Its ending turns a binary that is gone, or that crashes, into a block too.
fn command(args: &Args, dialect: &Dialect) -> Result<String> {
    let word = |path: PathBuf| shell_word(&path.to_string_lossy());
    let token = match &args.token_file {
        Some(file) => format!("--token-file {}", word(std::path::absolute(file)?)),
        None => format!("--agent {}", shell_word(&args.agent)),
    };
    let (binary, url) = (word(env::current_exe()?), shell_word(&token_server()?.to_string()));
    Ok(format!("{binary} hook {} {token} --url {url} || exit 2", dialect.name))
}

fn write(client: Client, dialect: &Dialect, command: &str, file: &Path) -> Result<()> {
    let old = if file.exists() { clients::read_file(file)? } else { String::new() };
    clients::parse(file, &old)?;
    let new = merged(client, dialect, command, &old)?;
    fs::create_dir_all(file.parent().unwrap_or(file))?;
    replace_file(file, &new)
}

fn merged(client: Client, dialect: &Dialect, command: &str, text: &str) -> Result<String> {
    let root = CstRootNode::parse(text, &Default::default())?;
    let top = root.object_value_or_create().context("it does not hold an object")?;
    if client == Client::Cursor && top.get("version").is_none() {
        top.append("version", input(json!(1)));
    }
    let hooks = top.object_value_or_create("hooks").context("`hooks` is not an object")?;
    for event in [&dialect.before].into_iter().chain(dialect.after) {
        let list = hooks.array_value_or_create(event);
        let list = list.with_context(|| format!("`hooks.{event}` is not a list"))?;
        remove_own(&list, dialect);
        list.append(input(entry(client, command, *event == dialect.before)));
    }
    Ok(root.to_string())
}

/// With no matcher, it is for every tool.
fn entry(client: Client, command: &str, blocks: bool) -> Value {
    let mut handler = json!({ "type": "command", "command": command, "timeout": TIMEOUT_SECONDS });
    match client {
        Client::Cursor => {
            return json!({ "command": command, "timeout": TIMEOUT_SECONDS, "failClosed": blocks });
        }
        Client::GeminiCli => handler["timeout"] = (TIMEOUT_SECONDS * 1000).into(),
        Client::ClaudeCode if blocks => handler["onFailure"] = "block".into(),
        _ => {}
    }
    json!({ "hooks": [handler] })
}

/// Takes out what an earlier `connect` wrote, and leaves any handler that was put beside it.
fn remove_own(list: &CstArray, dialect: &Dialect) {
    let is_own = |node: &CstNode| {
        let command = node.as_object().and_then(|it| it.get("command")?.value()?.as_string_lit());
        let command = command.and_then(|text| text.decoded_value().ok()).unwrap_or_default();
        command.contains("ambit") && command.contains(&format!(" hook {} ", dialect.name))
    };
    for entry in list.elements() {
        let handlers = entry.as_object().and_then(|group| group.array_value("hooks"));
        let handlers = handlers.map(|handlers| handlers.elements()).unwrap_or_default();
        if is_own(&entry) || !handlers.is_empty() && handlers.iter().all(is_own) {
            entry.remove();
        } else {
            handlers.into_iter().filter(is_own).for_each(CstNode::remove);
        }
    }
}
