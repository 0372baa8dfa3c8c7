//! `ambit init --preset coding`

use std::{fs::File, io::Write, path::Path, process::ExitCode};

use ambit_core::{
    config::{Source, SourceFile},
    policy::Policy,
};
use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::{
    access::{data_dir, shell_word, token_server},
    files::init::person,
    output::Output,
    project::DEFAULT_CONFIG,
};

const AGENT: &str = "coder";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Preset {
    /// One developer, and a coding agent named `coder`
    Coding,
}

pub fn run(path: &Path, out: &Output) -> Result<ExitCode> {
    let name = path.display().to_string();
    ensure!(path.symlink_metadata().is_err(), "{name} exists, and `init` never overwrites");
    let config = SourceFile { name: name.clone(), text: text()? };
    let source = Source { config, included: Vec::new(), lock: None };
    Policy::load(&source)?;
    File::create_new(path)
        .and_then(|mut file| file.write_all(source.config.text.as_bytes()))
        .with_context(|| format!("cannot write {name}"))?;
    out.show(&json!({ "config": name, "agent": AGENT }), || {
        let flag =
            if path == DEFAULT_CONFIG { String::new() } else { format!(" -c {}", shell_word(&name)) };
        out.line(format_args!(
            "Wrote {name}. `{AGENT}` reads, edits the project and runs its code; all else waits for you.
Running the project's code is arbitrary execution, and a hook is not a sandbox.

In a terminal of its own:
  ambit serve{flag}

Then here:
  ambit waive {AGENT} --reason 'first days'   # or each edit waits for you too
  ambit connect {AGENT} --client claude-code --write{flag}
  AMBIT_TOKEN_CODER=$(ambit token {AGENT}) claude"
        ))
    })?;
    Ok(ExitCode::SUCCESS)
}

fn text() -> Result<String> {
    let person = Some(person()).filter(|name| name != AGENT).unwrap_or_else(|| "me".into());
    let data = std::path::absolute(data_dir(None)?)?;
    // A CEL string is a JSON one, and a YAML block takes it as it is.
    let quoted = |text: &str| json!(text).to_string();
    let values = [
        ("<PERSON>", quoted(&person)),
        ("<PORT>", token_server()?.port().to_string()),
        ("<DATA>", quoted(&data.to_string_lossy())),
    ];
    let preset = include_str!("preset.yaml").to_owned();
    Ok(values.iter().fold(preset, |text, (mark, value)| text.replace(mark, value)))
}
