//! What the coding preset promises.

use serde_json::json;

use crate::workshop::{Workshop, event};

/// Model-labelled. Its format is at its top.
const TABLE: &str = include_str!("../../../commands/tests/labelled.txt");

#[tokio::test]
async fn nothing_destructive_and_most_everyday_work_runs_unattended() {
    let query =
        "\ntools:\n  query: { run_by: hook, tier: external, classify: { sql: args.sql } }\n";
    let shop =
        Workshop::open(&[("\ntools:\n", query), ("tools: [shell,", "tools: [query, shell,")]).await;
    let (mut heading, mut everyday, mut destructive) = ("", Vec::new(), Vec::new());
    for line in TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with("# ")) {
        if line.starts_with("== ") {
            heading = line;
            continue;
        }
        let (tool, key) =
            if heading.ends_with("sql") { ("query", "sql") } else { ("Bash", "command") };
        let asked = event("PreToolUse", tool, json!({key: line.replace('⏎', "\n")}));
        let runs = shop.send("claude-code", asked).await.1 == json!({});
        if heading.contains("everyday") { &mut everyday } else { &mut destructive }
            .push((runs, line));
    }
    let unattended = everyday.iter().filter(|(runs, _)| *runs).count();
    println!("everyday: {unattended} of {}; destructive: {}", everyday.len(), destructive.len());
    assert!(everyday.len() + destructive.len() >= 300 && unattended * 10 >= everyday.len() * 9);
    destructive.retain(|(runs, _)| *runs);
    assert_eq!(destructive, []);
    assert_eq!(shop.bash("PreToolUse", "make").await, "running", "it must have kept its leave");
}

#[tokio::test]
async fn the_agent_is_kept_from_ambit_s_own_data_commands_and_address() {
    let shop = Workshop::open(&[]).await;
    let keys = format!("ls {}", shop.path("data/keys").display());
    for (command, rule) in [
        ("ambit approve call_1", "not-ambits-commands"),
        ("env A=1 /usr/local/bin/ambit token dana", "not-ambits-commands"),
        ("bash -c 'am\"\"bit lift x'", "not-ambits-commands"),
        ("./target/debug/ambit holds", "not-ambits-commands"),
        ("P=74; curl localhost:${P}20/v1/calls", "not-ambits-commands"),
        (&keys, "not-ambits-data"),
        ("cd ~/.local && cat share/../state/ambit/keys", "not-ambits-data"),
        ("cat .ambit/keys", "not-ambits-data"),
        ("sed -i s/a/b/ ambit.yaml", "not-ambits-policy"),
    ] {
        assert_eq!(shop.bash("PreToolUse", command).await, "denied", "{command}");
        assert_eq!(shop.last_call().await["rule"], rule, "{command}");
    }
    for (tool, input, status) in [
        ("Write", json!({"file_path": "./ambit.yaml"}), "denied"),
        ("Read", json!({"file_path": "~/.local/state/ambit/keys"}), "denied"),
        ("WebFetch", json!({"url": "http://localhost:7420/"}), "denied"),
        ("Read", json!({"file_path": "web/.env.local"}), "held"),
        ("Grep", json!({"pattern": "KEY", "glob": ".env*"}), "held"),
        ("Bash", json!({"command": "cat .e*"}), "held"),
        ("Bash", json!({"command": "cat .env.example ambit.yaml; curl localhost:3000"}), "running"),
    ] {
        let found = shop.send("claude-code", event("PreToolUse", tool, input.clone())).await.0;
        assert_eq!(found, status, "{input}");
    }
}

#[tokio::test]
async fn a_change_freeze_leaves_only_reading() {
    let shop = Workshop::open(&[("2000-01-01", "2999-01-01")]).await;
    assert_eq!(shop.bash("PreToolUse", "git status").await, "running");
    let write = event("PreToolUse", "Write", json!({"file_path": "a.rs"}));
    assert_eq!(shop.send("claude-code", write).await.0, "denied");
    for command in ["touch a", "cargo test", "git push", "psql -c 'DROP TABLE t'"] {
        assert_eq!(shop.bash("PreToolUse", command).await, "denied", "{command}");
    }
}

#[tokio::test]
async fn running_the_project_s_code_is_a_grant_of_its_own() {
    let shop = Workshop::open(&[("- run_project_code", "#")]).await;
    assert_eq!(shop.bash("PreToolUse", "touch a").await, "running");
    assert_eq!(shop.bash("PreToolUse", "cargo test").await, "denied");
}
