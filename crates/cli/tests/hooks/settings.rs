//! `connect`, and the hook as the client would start it.

use std::fs;

use ambit_testkit::run;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::workshop::{PROJECT, Workshop, event, fed, preset};

#[tokio::test]
async fn what_is_written_for_each_client_judges_its_tools_and_blocks_without_the_binary() {
    let shop = Workshop::open(&[]).await;
    for (client, file, [before, tool], timeout) in [
        ("claude-code", ".claude/settings.local.json", ["PreToolUse", "Bash"], 70),
        ("codex", ".codex/hooks.json", ["PreToolUse", "Bash"], 70),
        ("cursor", ".cursor/hooks.json", ["preToolUse", "Shell"], 70),
        ("gemini-cli", ".gemini/settings.json", ["BeforeTool", "run_shell_command"], 70_000),
    ] {
        let mut connect = shop.command(None, &["connect", "coder", "--client", client, "--write"]);
        run(connect.env("AMBIT_URL", shop.url())).await.success();
        let written: Value = serde_json::from_slice(&fs::read(shop.path(file)).unwrap()).unwrap();
        let entry = &written["hooks"][before][0];
        let handler = if client == "cursor" { entry } else { &entry["hooks"][0] };
        assert_eq!(handler["timeout"], timeout);

        let line = handler["command"].as_str().unwrap();
        let start = async |line: &str| {
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", line]).env_clear().current_dir(shop.path(""));
            shell.env("HOME", "/home/dev").env("AMBIT_TOKEN_CODER", &shop.coder);
            shell.envs(
                ["CLAUDE", "CURSOR", "GEMINI"].map(|it| (format!("{it}_PROJECT_DIR"), PROJECT)),
            );
            fed(&mut shell, event(before, tool, json!({"command": format!("ls {client}")}))).await
        };
        start(line).await.success();
        let arguments = shop.last_call().await["arguments"].take();
        assert_eq!(arguments["command"], format!("ls {client}"));
        assert_eq!(arguments["project"] == PROJECT, client != "codex");
        assert_eq!(start(&line.replacen(" hook ", "-gone hook ", 1)).await.code, 2);
    }
}

#[tokio::test]
async fn writing_keeps_the_rest_of_the_file_and_replaces_only_its_own_hook() {
    let ambit = preset(&[]).await;
    let old = r#"// mine
{
  "permissions": { "allow": ["Bash(ls)"] }, // why
  "hooks": {
    "PreToolUse": [
      { "matcher": "Edit", "hooks": [
        { "type": "command", "command": "./lint.sh" },
        { "type": "command", "command": "/old/ambit hook claude-code --agent coder" }
      ] }
    ],
    "Stop": []
  }
}
"#;
    let words = ["connect", "coder", "--client", "claude", "--write", "--file", "s.json"];
    let read = || fs::read_to_string(ambit.path("s.json")).unwrap();
    ambit.write("s.json", old);
    ambit.cli(None, &words).await.success();
    let new = read();
    for kept in ["// mine", r#"["Bash(ls)"] }, // why"#, "./lint.sh", r#""Stop": []"#] {
        assert!(new.contains(kept), "{new}");
    }
    assert!(!new.contains("/old/") && new.matches(" hook claude-code ").count() == 3, "{new}");
    ambit.cli(None, &words).await.success();
    assert_eq!(read(), new);

    for damaged in ["{ \"hooks\": ", "[1]", r#"{"hooks":[]}"#, r#"{"hooks":{"PostToolUse":{}}}"#] {
        ambit.write("s.json", damaged);
        ambit.cli(None, &words).await.refused("nothing was written");
        assert_eq!(read(), damaged);
    }
    ambit.cli(None, &["init", "--preset", "coding"]).await.refused("never overwrites");
}
