//! MCP clients' own config files: where they are, and which servers they name.

mod entry;
mod references;

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow};
use clap::ValueEnum;
use serde_json::Value;

pub use entry::{Entry, Server};
pub use references::{Piece, pieces, variable_name};

use crate::project::read_at_most;

/// `~/.claude.json` also holds a history of every project.
const MAX_FILE_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Client {
    #[value(alias = "claude")]
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    #[value(alias = "gemini")]
    GeminiCli,
    #[value(alias = "vs-code")]
    Vscode,
}

impl Client {
    /// The files that it reads servers from. Ambit's entry goes in the first.
    pub fn files(self) -> Vec<PathBuf> {
        let home = env::home_dir().unwrap_or_default();
        let macos = cfg!(target_os = "macos");
        let settings = home.join(if macos { "Library/Application Support" } else { ".config" });
        let here_and_home = |file: &str| vec![file.into(), home.join(file)];
        match self {
            Self::ClaudeCode => vec![".mcp.json".into(), home.join(".claude.json")],
            Self::ClaudeDesktop => vec![settings.join("Claude/claude_desktop_config.json")],
            Self::Codex => {
                let folder = env::var_os("CODEX_HOME").map_or(home.join(".codex"), PathBuf::from);
                vec![folder.join("config.toml"), ".codex/config.toml".into()]
            }
            Self::Cursor => here_and_home(".cursor/mcp.json"),
            Self::GeminiCli => here_and_home(".gemini/settings.json"),
            Self::Vscode => {
                let user = settings.join("Code/User/mcp.json");
                vec![".vscode/mcp.json".into(), ".mcp.json".into(), user]
            }
        }
    }
}

pub fn read_file(path: &Path) -> Result<String> {
    read_at_most(path, MAX_FILE_BYTES)
}

/// The servers that the file gives a client started in the current folder.
pub fn read_entries(path: &Path) -> Result<Vec<Entry>> {
    let document = parse(path, &read_file(path)?)?;
    let folder = working_folder(path)?;
    // Claude Code keeps a project's private servers in the user's file.
    let project = &document["projects"][&*folder.to_string_lossy()];
    let tables = [
        &document["mcpServers"],
        &document["servers"],
        &document["mcp_servers"],
        &document["mcp"]["servers"],
        &project["mcpServers"],
    ];
    let entries = BTreeMap::from_iter(tables.into_iter().filter_map(Value::as_object).flatten());
    let off = [&document["mcp"]["excluded"], &project["disabledMcpServers"]];
    let off: Vec<_> = off.into_iter().filter_map(Value::as_array).flatten().collect();
    let entries = entries.into_iter().map(|(name, fields)| {
        Entry::read(name, fields, off.iter().any(|listed| *listed == name), &folder)
    });
    Ok(entries.collect())
}

/// Errors give a line and never quote it, since these files hold secrets.
pub fn parse(path: &Path, text: &str) -> Result<Value> {
    let name = path.display();
    if path.extension().is_some_and(|extension| extension == "toml") {
        return toml_edit::de::from_str(text).map_err(|error| {
            let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
            let line = before.matches('\n').count() + 1;
            anyhow!("{name}:{line}: this is not valid TOML: {}", error.message())
        });
    }
    jsonc_parser::parse_to_serde_value(text, &Default::default()).map_err(|error| {
        anyhow!("{name}:{}: this is not valid JSON: {}", error.line_display(), error.kind())
    })
}

/// Where the client starts its servers: in the project, which a user's own file does not name.
fn working_folder(path: &Path) -> Result<PathBuf> {
    const CLIENT_FOLDERS: [&str; 5] = [".claude", ".codex", ".cursor", ".gemini", ".vscode"];
    let mut folder = std::path::absolute(path)?;
    folder.pop();
    if CLIENT_FOLDERS.iter().any(|name| folder.ends_with(name)) {
        folder.pop();
    }
    let folder = folder.canonicalize()?;
    let is_home =
        env::home_dir().is_some_and(|home| home.canonicalize().is_ok_and(|h| h == folder));
    let is_users_own = is_home || folder.ends_with("Claude") || folder.ends_with("Code/User");
    Ok(if is_users_own { env::current_dir()? } else { folder })
}
