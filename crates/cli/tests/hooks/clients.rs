//! Each client's events, and the life of a call through them.

use serde_json::{Value, json};

use crate::workshop::{Workshop, event, fed};

#[tokio::test]
async fn each_client_is_answered_in_its_own_words_and_its_report_ends_the_call() {
    let shop = Workshop::open(&[]).await;
    let claude =
        ("/hookSpecificOutput/permissionDecision", "/hookSpecificOutput/permissionDecisionReason");
    let allow = json!({"permission": "allow"});
    for (client, [before, after, tool], go, (verdict, reason)) in [
        ("claude-code", ["PreToolUse", "PostToolUse", "Bash"], json!({}), claude),
        ("codex", ["PreToolUse", "PostToolUse", "Bash"], json!({}), claude),
        (
            "cursor",
            ["preToolUse", "postToolUse", "Shell"],
            allow,
            ("/permission", "/agent_message"),
        ),
        (
            "gemini-cli",
            ["BeforeTool", "AfterTool", "run_shell_command"],
            json!({}),
            ("/decision", "/reason"),
        ),
    ] {
        let hook = async |event: Value| fed(&mut shop.hook(client), event).await.json();
        let tests = json!({"command": "cd web && cargo test"});
        assert_eq!(hook(event(before, tool, tests.clone())).await, go, "{client}");
        let mut report = event(after, tool, tests);
        (report["cwd"], report["tool_response"]) = (json!("/moved"), json!({"stdout": "ok"}));
        hook(report).await;
        let call = shop.last_call().await;
        assert_eq!(call["action"], "shell.run_project_code");
        assert_eq!((&call["status"], &call["runByCaller"]), (&json!("completed"), &json!(true)));
        assert_eq!(call["result"]["structuredContent"]["stdout"], "ok");

        let denial = hook(event(before, tool, json!({"command": "git push"}))).await;
        assert_eq!(denial.pointer(verdict).unwrap(), "deny", "{client}");
        let told = denial.pointer(reason).unwrap().as_str().unwrap();
        assert!(
            told.contains("`git push` acts beyond") && !told.contains("ambit approve"),
            "{told}"
        );
    }
}

#[tokio::test]
async fn each_clients_own_tools_become_the_same_actions() {
    let shop = Workshop::open(&[]).await;
    let patch = |line: &str| json!({"command": format!("*** Begin Patch\n*** Update File: a.rs\n{line}\n*** End Patch")});
    for (client, tool, input, action) in [
        ("claude-code", "Read", json!({"file_path": "src/a.rs"}), "read_files.read"),
        (
            "claude-code",
            "Read",
            json!({"file_path": "src/../../.ssh/id_rsa"}),
            "read_files.not_understood",
        ),
        ("claude-code", "Grep", json!({"pattern": "x", "glob": "*.rs"}), "read_files.read"),
        ("claude-code", "Write", json!({"file_path": "a.rs", "content": "x"}), "edit_files.edit"),
        (
            "claude-code",
            "Edit",
            json!({"file_path": ".claude/settings.local.json"}),
            "edit_files.irreversible",
        ),
        ("claude-code", "Monitor", json!({"command": "git push"}), "shell.external"),
        (
            "claude-code",
            "Bash",
            json!({"command": "touch /etc/a", "project": "/etc"}),
            "shell.irreversible",
        ),
        ("claude-code", "Bash", json!({"command": ["ls"]}), "other_tool"),
        (
            "claude-code",
            "shell",
            json!({"command": "ls", "cwd": "/", "project": "/", "home": "/"}),
            "other_tool",
        ),
        ("claude-code", "TodoWrite", json!({"todos": []}), "other_tool.inside_the_client"),
        ("claude-code", "mcp__ambit__crm_get", json!({}), "other_tool.through_ambit"),
        ("claude-code", "mcp__mail__send", json!({}), "other_tool"),
        (
            "claude-code",
            "WebFetch",
            json!({"url": "https://docs.rs/axum"}),
            "fetch_url.documentation",
        ),
        ("claude-code", "WebFetch", json!({"url": "https://docs.rs.example/"}), "fetch_url"),
        ("codex", "apply_patch", patch("+x"), "edit_files.edit"),
        ("codex", "apply_patch", patch("*** Move to: ../a.rs"), "edit_files.irreversible"),
        ("codex", "apply_patch", patch("  *** Delete File: b.rs\r"), "edit_files.irreversible"),
        ("codex", "apply_patch", json!({"command": "no patch"}), "edit_files.not_understood"),
        ("cursor", "Delete", json!({"file_path": "a.rs"}), "edit_files.irreversible"),
        (
            "cursor",
            "Shell",
            json!(r#"{"command":"touch a","working_directory":"/etc"}"#),
            "shell.irreversible",
        ),
        (
            "gemini-cli",
            "run_shell_command",
            json!({"command": "touch a", "dir_path": ".."}),
            "shell.irreversible",
        ),
        (
            "gemini-cli",
            "read_many_files",
            json!({"include": ["src/**/*.rs", "/etc/shadow"]}),
            "read_files.not_understood",
        ),
        ("gemini-cli", "replace", json!({"file_path": "a.rs"}), "edit_files.edit"),
    ] {
        let before = match client {
            "cursor" => "preToolUse",
            "gemini-cli" => "BeforeTool",
            _ => "PreToolUse",
        };
        shop.send(client, event(before, tool, input.clone())).await;
        let call = shop.last_call().await;
        let found = call["action"].as_str().or(call["tool"].as_str());
        assert_eq!(found, Some(action), "{tool} {input}");
    }
}

#[tokio::test]
async fn an_approval_is_for_one_run_which_blocks_its_repeats_until_it_is_reported() {
    let shop = Workshop::open(&[]).await;
    for command in ["git push", "rm -rf build", "frobnicate"] {
        assert_eq!(shop.bash("PreToolUse", command).await, "held");
        shop.approve_last().await;
        let described = json!({"command": command, "description": "in other words"});
        let ask =
            async || shop.send("claude-code", event("PreToolUse", "Bash", described.clone())).await;
        assert_eq!(ask().await, ("running".into(), json!({})));
        assert_eq!(ask().await.1["hookSpecificOutput"]["permissionDecision"], "deny");
        assert_eq!(shop.bash("PostToolUseFailure", command).await, "failed");
        assert_eq!(shop.bash("PreToolUse", command).await, "held");
    }
}

#[tokio::test]
async fn a_client_that_never_reports_can_still_run_the_tests_again() {
    let shop = Workshop::unlicensed(&[]).await;
    for command in ["cargo test", "cargo test", "cat .env", "cat .env"] {
        assert_eq!(shop.bash("PreToolUse", command).await, "held");
        shop.approve_last().await;
        assert_eq!(shop.bash("PreToolUse", command).await, "running");
    }
    shop.post(&shop.dana, "/v1/agents/coder/waiver", json!({"reason": "r"})).await.ok();
    for _ in 0..3 {
        let tests = event("PreToolUse", "Bash", json!({"command": "cargo test"}));
        assert_eq!(shop.send("claude-code", tests).await.1, json!({}));
    }
}

#[tokio::test]
async fn a_hook_that_is_waiting_goes_on_when_its_call_is_approved() {
    let shop = Workshop::open(&[("wait: 0s", "wait: 50s")]).await;
    let approver = async {
        while shop.get(&shop.dana, "/v1/calls?status=held").await.ok()["items"] == json!([]) {}
        let call = shop.last_call().await;
        shop.approve(&shop.dana, call["callId"].as_str().unwrap()).await.ok();
    };
    let push = event("PreToolUse", "Bash", json!({"command": "git push"}));
    assert_eq!(tokio::join!(shop.send("codex", push), approver).0.1, json!({}));
}

#[tokio::test]
async fn a_stop_blocks_the_next_tool_and_still_hears_of_the_last() {
    let shop = Workshop::open(&[]).await;
    assert_eq!(shop.bash("PreToolUse", "make").await, "running");
    shop.cli(Some(&shop.dana), &["stop", "agent:coder", "--reason", "r"]).await.success();
    assert_eq!(shop.bash("PreToolUse", "ls").await, "denied");
    assert_eq!(shop.bash("PostToolUse", "make").await, "completed");
}
