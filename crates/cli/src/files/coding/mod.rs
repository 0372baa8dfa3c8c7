//! Coding agents: their hook, its place in their settings, and a policy to start from.

pub mod hook;
pub mod preset;
pub mod settings;

use anyhow::{Result, bail};

use super::clients::{Client, variable_name};

/// How one client does hooks.
struct Dialect {
    name: &'static str,
    /// Where the hook goes. It names this machine's binary, so the file is a private one if any.
    file: &'static str,
    before: &'static str,
    after: &'static [&'static str],
    /// Names the project, wherever the agent's shell has moved to.
    project_variable: Option<&'static str>,
}

impl Dialect {
    fn of(client: Client) -> Result<Self> {
        Ok(match client {
            Client::ClaudeCode => Self {
                name: "claude-code",
                file: ".claude/settings.local.json",
                before: "PreToolUse",
                after: &["PostToolUse", "PostToolUseFailure"],
                project_variable: Some("CLAUDE_PROJECT_DIR"),
            },
            Client::Codex => Self {
                name: "codex",
                file: ".codex/hooks.json",
                before: "PreToolUse",
                after: &["PostToolUse"],
                project_variable: None,
            },
            Client::Cursor => Self {
                name: "cursor",
                file: ".cursor/hooks.json",
                before: "preToolUse",
                after: &["postToolUse", "postToolUseFailure"],
                project_variable: Some("CURSOR_PROJECT_DIR"),
            },
            Client::GeminiCli => Self {
                name: "gemini-cli",
                file: ".gemini/settings.json",
                before: "BeforeTool",
                after: &["AfterTool"],
                project_variable: Some("GEMINI_PROJECT_DIR"),
            },
            Client::ClaudeDesktop | Client::Vscode => {
                bail!("Ambit has hooks for claude-code, codex, cursor and gemini-cli")
            }
        })
    }
}

/// Not AMBIT_TOKEN itself, which would make the person's own commands the agent's.
pub fn token_variable(agent: &str) -> String {
    variable_name(&format!("AMBIT_TOKEN_{agent}"))
}
