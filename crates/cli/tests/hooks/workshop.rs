//! A server under the coding preset, as `init` writes it.

use std::{fs, ops::Deref, process::Stdio};

use ambit_testkit::{Ambit, Ran, run};
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, process::Command};

pub const BINARY: &str = env!("CARGO_BIN_EXE_ambit");
pub const PROJECT: &str = "/home/dev/shop";

pub struct Workshop {
    pub ambit: Ambit,
    pub coder: String,
    pub dana: String,
}

impl Deref for Workshop {
    type Target = Ambit;

    fn deref(&self) -> &Ambit {
        &self.ambit
    }
}

/// A folder with the preset, after these replacements. Nothing is started.
pub async fn preset(edits: &[(&str, &str)]) -> Ambit {
    let ambit = Ambit::prepare(BINARY, "");
    fs::remove_file(ambit.path("ambit.yaml")).unwrap();
    run(ambit.command(None, &["init", "--preset", "coding"]).env("USER", "dana")).await.success();
    let text = fs::read_to_string(ambit.path("ambit.yaml")).unwrap();
    let text = edits.iter().fold(text, |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replacen(old, new, 1)
    });
    ambit.write("ambit.yaml", &text);
    ambit
}

impl Workshop {
    pub async fn unlicensed(edits: &[(&str, &str)]) -> Self {
        let mut ambit = preset(edits).await;
        ambit.restart().await;
        Self { coder: ambit.token("coder").await, dana: ambit.token("dana").await, ambit }
    }

    pub async fn open(edits: &[(&str, &str)]) -> Self {
        let shop = Self::unlicensed(edits).await;
        shop.post(&shop.dana, "/v1/agents/coder/waiver", json!({"reason": "r"})).await.ok();
        shop
    }

    /// How the call stands after this event, and what the hook would print.
    pub async fn send(&self, client: &str, event: Value) -> (String, Value) {
        let path = format!("/v1/hooks/{client}?project={PROJECT}&home=/home/dev");
        let reply = self.post(&self.coder, &path, event).await;
        let printed = reply.ok();
        (reply.header("ambit-status").unwrap().into(), printed)
    }

    pub async fn bash(&self, moment: &str, command: &str) -> String {
        self.send("claude-code", event(moment, "Bash", json!({"command": command}))).await.0
    }

    pub async fn last_call(&self) -> Value {
        let id = self.get(&self.dana, "/v1/calls?limit=1").await.ok()["items"][0]["callId"].take();
        self.get(&self.dana, &format!("/v1/calls/{}", id.as_str().unwrap())).await.ok()
    }

    pub async fn approve_last(&self) {
        let call = self.last_call().await;
        let approved = self.approve(&self.dana, call["callId"].as_str().unwrap()).await.ok();
        assert_eq!(approved["status"], "approved");
    }

    pub fn hook(&self, client: &str) -> Command {
        let mut command = self.command(Some(&self.coder), &["hook", client, "--project", PROJECT]);
        command.env("HOME", "/home/dev");
        command
    }
}

pub fn event(moment: &str, tool: &str, input: Value) -> Value {
    json!({"hook_event_name": moment, "tool_name": tool, "tool_input": input, "cwd": PROJECT})
}

/// Runs a command with this on its standard input.
pub async fn fed(command: &mut Command, input: impl ToString) -> Ran {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // It may have given up before reading.
    child.stdin.take().unwrap().write_all(input.to_string().as_bytes()).await.ok();
    let output = child.wait_with_output().await.unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    Ran { code: output.status.code().unwrap(), stdout, stderr }
}
