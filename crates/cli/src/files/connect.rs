//! `ambit connect`: Ambit's entry in a client's config.

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use ambit_core::{config::Config, near};
use anyhow::{Context, Result, ensure};
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item, Table};

use super::{
    clients::{self, Client, Server},
    coding::{settings, token_variable},
};
use crate::{
    access::token_server,
    output::{Output, note, safe},
    project::{DEFAULT_CONFIG, Project, replace_file},
};

/// The entry's name.
const AMBIT: &str = "ambit";
const PLACEHOLDER: &str = "PASTE_THE_AGENTS_TOKEN_HERE";

#[derive(clap::Args)]
pub struct Args {
    /// The agent that the client will act as
    pub agent: String,
    /// Whose config to make
    #[arg(long, value_name = "NAME", ignore_case = true)]
    pub client: Client,
    /// Merge it into the client's file, keeping everything else there
    #[arg(long)]
    pub write: bool,
    /// The client's file, if it is not in the usual place
    #[arg(long)]
    pub file: Option<PathBuf>,
    /// The policy to look the agent up in [default: ambit.yaml, if there is one]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Add Ambit's hook, for the client's own tools [default: if the agent has tools with `run_by: hook`]
    #[arg(long, conflicts_with = "mcp")]
    hook: bool,
    /// Add Ambit as an MCP server, even so
    #[arg(long)]
    mcp: bool,
    /// Have the hook read the agent's token from this file, and not from a variable
    #[arg(long, value_name = "FILE", conflicts_with = "mcp")]
    pub token_file: Option<PathBuf>,
}

pub fn run(args: &Args, out: &Output) -> Result<ExitCode> {
    let Args { agent, client, .. } = args;
    let config = read_config(args.config.as_deref())?;
    if let Some(Config { agents, .. }) = &config {
        let hint = near::hint(agent, agents.keys());
        ensure!(agents.contains_key(agent.as_str()), "there is no `{agent}` under `agents`{hint}");
    }
    let is_hooked = config.as_ref().is_some_and(|config| settings::has_hooked_tools(config, agent));
    if args.hook || args.token_file.is_some() || is_hooked && !args.mcp {
        return settings::run(args, config.as_ref(), out);
    }
    let files: Vec<_> = args.file.iter().cloned().chain(client.files()).collect();
    let file = files.first().context("this client has no config file")?;
    let variable = token_variable(agent);
    let snippet = merged(args, "", &variable, PLACEHOLDER)?;
    if args.write {
        write(args, file, &variable)?;
    }
    let direct = direct_servers(&files, config.as_ref());
    let data = json!({
        "file": file.display().to_string(),
        "written": args.write,
        "text": snippet,
        "tokenVariable": (*client != Client::ClaudeDesktop).then_some(&variable),
        "direct": direct,
    });
    out.show(&data, || {
        let file = file.display();
        if args.write {
            out.line(format_args!("Added `{AMBIT}` to {file}."))?;
        } else {
            note(format_args!("Add this to {file}, or run this again with --write:\n"));
            out.line(snippet.trim_end())?;
        }
        note(safe_lines(&advice(args, &variable, &direct)));
        Ok(())
    })?;
    Ok(ExitCode::SUCCESS)
}

fn safe_lines(lines: &[String]) -> String {
    lines.iter().map(|line| format!("\n{}", safe(line))).collect()
}

fn advice(args: &Args, variable: &str, direct: &[Direct]) -> Vec<String> {
    let agent = &args.agent;
    let mut lines = match args.client {
        Client::ClaudeDesktop => vec![
            "This client reads no environment variables, so the token goes in its file.".into(),
            format!("Put what `ambit token {agent}` prints in place of {PLACEHOLDER}."),
        ],
        _ => vec![
            "Start the client with the agent's token:".into(),
            format!("  export {variable}=\"$(ambit token {agent})\""),
        ],
    };
    if !direct.is_empty() {
        lines.push(String::new());
        lines.push(
            "warning: the client still reaches these directly, unjudged and unrecorded:".into(),
        );
    }
    lines.extend(direct.iter().map(|Direct { name, file, behind_ambit }| {
        let advice =
            if *behind_ambit { ": it is behind Ambit too, so remove it there" } else { "" };
        format!("  {name} in {file}{advice}")
    }));
    lines
}

fn read_config(given: Option<&Path>) -> Result<Option<Config>> {
    let path = given.or(Some(Path::new(DEFAULT_CONFIG)).filter(|path| path.exists()));
    path.map(|path| Ok(Project::read_unlocked(path)?.source.read_config()?)).transpose()
}

fn write(args: &Args, file: &Path, variable: &str) -> Result<()> {
    let old = if file.exists() { clients::read_file(file)? } else { String::new() };
    let settings = clients::parse(file, &old).context("nothing was written")?;
    let token = settings["mcpServers"][AMBIT]["env"]["AMBIT_TOKEN"].as_str();
    let new = merged(args, &old, variable, token.unwrap_or(PLACEHOLDER));
    let new = new.with_context(|| format!("nothing was written to {}", file.display()))?;
    if let Some(folder) = file.parent() {
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
    }
    replace_file(file, &new)
}

/// `token` is for the client that cannot refer to `variable`.
fn merged(args: &Args, text: &str, variable: &str, token: &str) -> Result<String> {
    let server = token_server()?.to_string();
    let url = format!("{server}/mcp");
    let bearer = |dialect| json!({ "Authorization": format!("Bearer ${{{dialect}{variable}}}") });
    let entry = match args.client {
        Client::Codex => return merged_toml(text, &url, variable),
        Client::ClaudeCode => json!({ "type": "http", "url": url, "headers": bearer("") }),
        Client::Cursor => json!({ "url": url, "headers": bearer("env:") }),
        Client::GeminiCli => json!({ "httpUrl": url, "headers": bearer("") }),
        Client::Vscode => json!({ "type": "http", "url": url, "headers": bearer("env:") }),
        Client::ClaudeDesktop => json!({
            // A desktop app does not have the shell's PATH.
            "command": std::env::current_exe()?.display().to_string(),
            "args": ["stdio"],
            "env": { "AMBIT_URL": server, "AMBIT_TOKEN": token },
        }),
    };
    let section = if args.client == Client::Vscode { "servers" } else { "mcpServers" };
    let root = CstRootNode::parse(text, &Default::default())?;
    let servers = root.object_value_or_create().and_then(|top| top.object_value_or_create(section));
    let servers = servers.with_context(|| format!("`{section}` is not an object"))?;
    match servers.get(AMBIT) {
        Some(old) => old.set_value(input(entry)),
        None => drop(servers.append(AMBIT, input(entry))),
    }
    Ok(root.to_string())
}

pub(super) fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(members) => CstInputValue::Object(
            members.into_iter().map(|(key, value)| (key, input(value))).collect(),
        ),
    }
}

fn merged_toml(text: &str, url: &str, variable: &str) -> Result<String> {
    let mut document: DocumentMut = text.parse().ok().context("it is not TOML")?;
    let mut section = Table::new();
    section.set_implicit(true);
    let servers = document.entry("mcp_servers").or_insert(Item::Table(section));
    let servers = servers.as_table_like_mut().context("`mcp_servers` is not a table")?;
    let entry = Table::from_iter([("url", url), ("bearer_token_env_var", variable)]);
    servers.insert(AMBIT, Item::Table(entry));
    Ok(document.to_string())
}

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Direct {
    name: String,
    file: String,
    behind_ambit: bool,
}

fn direct_servers(files: &[PathBuf], config: Option<&Config>) -> Vec<Direct> {
    let (mut direct, mut seen) = (Vec::new(), Vec::new());
    for file in files {
        let Some(real) = file.canonicalize().ok().filter(|real| !seen.contains(real)) else {
            continue;
        };
        seen.push(real);
        let entries = clients::read_entries(file).unwrap_or_else(|why| {
            note(safe(&format!("warning: cannot tell what else the client reaches: {why:#}")));
            Vec::new()
        });
        for entry in entries {
            let mut upstreams = config.into_iter().flat_map(|config| &config.upstreams);
            let behind_ambit = match &entry.server {
                Server::Ambit | Server::Disabled => continue,
                Server::Unusable(_) => false,
                Server::Usable(own) => upstreams.any(|(name, up)| {
                    **name == entry.name
                        || (&up.command, &up.args, &up.url) == (&own.command, &own.args, &own.url)
                }),
            };
            direct.push(Direct {
                name: entry.name,
                file: file.display().to_string(),
                behind_ambit,
            });
        }
    }
    direct
}
