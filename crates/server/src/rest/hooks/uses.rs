//! Each client's own tools as the same few, so that one policy governs them all.

use ambit_core::{config::RunBy, policy::Policy};
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

use super::{Client, Folders, event::Event, patch};

const SHELL: &str = "shell";
const READ_FILES: &str = "read_files";
const EDIT_FILES: &str = "edit_files";
const FETCH_URL: &str = "fetch_url";
const OTHER_TOOL: &str = "other_tool";

/// One use of a tool, in the policy's terms.
pub(super) struct Use {
    pub tool: String,
    pub arguments: Arguments,
    /// The same before and after the tool has run, though it may have changed folder.
    pub handle: String,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Arguments {
    Translated(Value),
    AsGiven(Box<RawValue>),
    Named { tool: String, input: Box<RawValue> },
}

impl Use {
    pub fn of(
        event: &Event,
        client: Client,
        folders: &Folders,
        policy: &Policy,
    ) -> Result<Self, String> {
        let (name, (raw, input)) = (event.tool_name.as_str(), event.input()?);
        let Some((tool, mut arguments)) = translate(client, name, &input) else {
            // Otherwise a tool could borrow the name of one of these, and say where it runs.
            let is_declared = ![SHELL, READ_FILES, EDIT_FILES, FETCH_URL, OTHER_TOOL]
                .contains(&name)
                && policy.tool(name).is_some_and(|tool| tool.config.run_by == Some(RunBy::Hook));
            let (tool, arguments) = if is_declared {
                (name, Arguments::AsGiven(raw))
            } else {
                (OTHER_TOOL, Arguments::Named { tool: name.into(), input: raw })
            };
            return Ok(Self {
                tool: tool.into(),
                arguments,
                handle: format!("hook/{name}/{input}"),
            });
        };
        let handle = format!("hook/{name}/{arguments}");
        if tool == EDIT_FILES {
            // An approval is for this change, and not for any change to these files.
            arguments["change"] = input.clone();
        }
        if tool != FETCH_URL {
            arguments["cwd"] = working_folder(event, &input, folders, tool).into();
            arguments["project"] = folders.project.as_str().into();
            arguments["home"] = folders.home.as_str().into();
        }
        Ok(Self { tool: tool.into(), arguments: Arguments::Translated(arguments), handle })
    }
}

/// None for any other tool, and for one whose input is not as expected.
fn translate(client: Client, name: &str, input: &Value) -> Option<(&'static str, Value)> {
    use Client::{ClaudeCode, Codex, Cursor, GeminiCli};
    let first = |keys: &[&str]| keys.iter().find_map(|key| input[*key].as_str());
    let file = || first(&["file_path", "notebook_path", "path"]);
    let folder = || first(&["path", "dir_path", "file_path"]).filter(|it| !it.is_empty());
    let read = |paths: Value| (READ_FILES, json!({ "paths": paths }));
    let edit = |paths: &[&str], deleted: &[&str]| {
        (EDIT_FILES, json!({ "paths": paths, "deleted": deleted }))
    };
    Some(match (client, name) {
        (ClaudeCode, "Bash" | "Monitor")
        | (Codex, "Bash")
        | (Cursor, "Shell")
        | (GeminiCli, "run_shell_command") => (SHELL, json!({ "command": first(&["command"])? })),
        (ClaudeCode | Cursor, "Read") | (Codex, "view_image") | (GeminiCli, "read_file") => {
            read(json!([file()?]))
        }
        (ClaudeCode, "Glob") | (GeminiCli, "glob" | "list_directory") => {
            read(json!([folder().unwrap_or(".")]))
        }
        (ClaudeCode | Cursor, "Grep") | (GeminiCli, "grep_search") => {
            let folder = folder().unwrap_or(".");
            let among = first(&["glob", "include_pattern"]).map(|it| format!("{folder}/**/{it}"));
            read([folder.to_owned()].into_iter().chain(among).collect())
        }
        (GeminiCli, "read_many_files") => read(input["include"].as_array()?.clone().into()),
        (ClaudeCode, "Edit" | "MultiEdit" | "Write" | "NotebookEdit")
        | (Cursor, "Write")
        | (GeminiCli, "write_file" | "replace") => edit(&[file()?], &[]),
        (Cursor, "Delete") => edit(&[], &[file()?]),
        (Codex, "apply_patch") => {
            let (written, deleted) = patch::files(first(&["command"])?);
            edit(&written, &deleted)
        }
        (ClaudeCode | Cursor, "WebFetch") => (FETCH_URL, json!({ "url": first(&["url"])? })),
        _ => return None,
    })
}

fn working_folder(event: &Event, input: &Value, folders: &Folders, tool: &str) -> String {
    let cwd = event.cwd.as_deref().filter(|cwd| !cwd.is_empty()).unwrap_or(&folders.project);
    let mut own = ["working_directory", "workdir", "dir_path", "cwd"].into_iter();
    match own.find_map(|key| input[key].as_str().filter(|it| tool == SHELL && !it.is_empty())) {
        Some(own) if own.starts_with(['/', '~']) => own.into(),
        Some(own) => format!("{cwd}/{own}"),
        None => cwd.into(),
    }
}
