use ambit_testkit::{Era, Mock, Options, example_path, run, tool};
use serde_json::{Value, json};

use crate::folder::Folder;

fn annotated(name: &str, annotations: Value) -> Value {
    let mut tool = tool(name);
    tool["annotations"] = annotations;
    tool
}

async fn crm() -> Mock {
    let tools = vec![
        annotated("get_order", json!({ "readOnlyHint": true })),
        annotated("tag", json!({ "destructiveHint": false, "openWorldHint": false })),
        annotated("refund", json!({ "readOnlyHint": true })),
        annotated("erase", json!({ "destructiveHint": true })),
        tool("odd: name\n#"),
    ];
    Mock::http(Options::new(Era::Legacy).tools(tools)).await
}

#[tokio::test]
async fn the_starter_is_valid_and_nothing_is_ever_overwritten() {
    let folder = Folder::new();
    assert!(folder.ambit("init").await.success().contains("ambit check"));
    assert_eq!(folder.ambit("check").await.success().lines().count(), 1);
    let roles =
        "dana: { roles: [owner, operator, approver, reviewer, auditor, dispatcher, evaluator] }";
    assert!(folder.read("ambit.yaml").contains(roles));
    folder.write("ambit.yaml", "mine");
    folder.ambit("init").await.refused("never overwrites");
    folder.ambit("init -c other.yaml").await.refused("ambit.lock exists");
    assert_eq!(folder.read("ambit.yaml"), "mine");
}

#[tokio::test]
async fn every_clients_spelling_gives_the_same_working_policy() {
    let crm = crm().await;
    let url = crm.url();
    let entry = |key, token| {
        format!(r#"{{ "{key}": "{url}", "headers": {{ "Authorization": "Bearer {token}" }}, }}"#)
    };
    for (file, text) in [
        (
            ".mcp.json",
            format!(
                r#"{{ "mcpServers": {{ "crm": {}, "gate": {{ "command": "/bin/ambit" }} }} }}"#,
                entry("url", "${T}")
            ),
        ),
        (
            ".vscode/mcp.json",
            format!(
                "\u{feff}// mine\r\n{{ \"servers\": {{ \"crm\": {}, }} }}",
                entry("url", "${env:T}")
            ),
        ),
        (
            ".gemini/settings.json",
            format!(
                r#"{{ "mcpServers": {{ "crm": {}, "off": {{ "command": "x", "disabled": true }} }} }}"#,
                entry("httpUrl", "$T")
            ),
        ),
        (
            "config.toml",
            format!(
                "[mcp_servers.crm]\nurl = '{url}'\nbearer_token_env_var = 'T'\n[mcp_servers.off]\ncommand = 'x'\nenabled = false"
            ),
        ),
    ] {
        let folder = Folder::new();
        folder.write(file, text);
        let report = run(folder.command(&format!("init --json --from {file}")).env("T", "t0ken"))
            .await
            .json();
        let tiers = json!({
            "crm_get_order": "read", "crm_tag": "reversible", "crm_refund": "external",
            "crm_erase": "irreversible", "crm_odd__name__": "external",
        });
        assert_eq!((&report["tools"], &report["unreachable"]), (&tiers, &json!({})), "{file}");
        assert_eq!(
            crm.requests("tools/list").last().unwrap().header("authorization"),
            Some("Bearer t0ken")
        );
        let written = folder.read("ambit.yaml");
        // Only `crm_tag` says that it is closed-world.
        assert!(written.contains("{ tier: read, content: fenced }"), "{written}");
        assert!(written.contains("{ tier: reversible }"), "{written}");
        assert!(
            written.contains("\"Bearer ${T}\"") && written.contains("proof: token"),
            "{written}"
        );
        let checked = folder.ambit("check").await;
        let (warning, verdict) = checked.success().split_once('\n').unwrap();
        assert!(warning.contains("`crm_tag` is reversible and names no fact"), "{warning}");
        assert_eq!(verdict, "ambit.yaml is valid: 5 tools, 0 rules, 1 agent.\n");
        folder
            .write("ambit.test.yaml", "tests: [{ agent: assistant, tool: crm_tag, expect: run }]");
        folder.ambit("test").await.success();
    }
    assert_eq!(crm.call_count(), 0);
}

#[tokio::test]
async fn no_literal_secret_is_written_or_printed_and_the_rest_is_kept() {
    let (folder, crm) = (Folder::new(), crm().await);
    let secret = [
        "--api-key",
        "hush1",
        "--token=hush2",
        "-e",
        "DB_LOGIN=hush3",
        "postgres://me:hush4@db.test/app",
        "--header",
        "X-Api-Key: hush5",
        r#"{"apiKey":"hush6"}"#,
        "sk-hush7hushhush",
        "hush8A9b8C7d6E5f4G3h2",
        "Server=db;Password=hush9",
        "--db=mysql://me:hush/10@db.test/app",
        "-p",
        "hush11",
    ];
    let plain = [
        "-y",
        "@scope/server-auth0@2026.8.31",
        "./docs",
        "8080",
        "true",
        "a b, \"c\" #d",
        "--mode=fast",
    ];
    let config = json!({ "mcpServers": {
        "local": {
            "command": example_path("stdio_mock"),
            "args": ([&plain[..], &secret[..]].concat()),
            "env": { "API_KEY": "hush12", "ANYTHING": "hush13", "OTHER": "${UNSET:-hush14}", "DEBUG": true },
        },
        "second": { "command": example_path("stdio_mock"), "env": { "API_KEY": "hush15" } },
        "crm": {
            "url": crm.url().replace("//", "//me:hush16@") + "/hush17A9b8C7d6E5f4?key=hush18",
            "headers": { "Authorization": "Bearer hush19", "X-Team": "hush20" },
        },
    }});
    folder.write(".mcp.json", config.to_string());
    let ran = folder.ambit("init --from .mcp.json").await;
    let written = folder.read("ambit.yaml");
    for text in [ran.success(), &ran.stderr, &written, &folder.read("ambit.lock")] {
        assert!(!text.contains("hush"), "{text}");
    }
    assert_eq!(crm.requests("tools/list")[0].header("x-team"), Some("hush20"));
    for name in ["API_KEY", "API_KEY_2", "LOCAL_API_KEY", "CRM_TOKEN", "CRM_CREDENTIALS", "UNSET"] {
        assert!(written.contains(&format!("${{{name}}}")), "{name}: {written}");
        assert!(ran.stdout.contains(&format!("export {name}=")), "{name}: {ran:?}");
    }
    let source = ambit_core::config::SourceFile { name: String::new(), text: written };
    let written: ambit_core::config::Config = ambit_core::config::read_yaml(&source).unwrap();
    assert_eq!(written.upstreams["local"].args[..plain.len()], plain);
    assert_eq!(written.upstreams["local"].env["DEBUG"], "true");
}

#[tokio::test]
async fn relative_paths_keep_working_from_another_folder() {
    let folder = Folder::new();
    folder.write("app/tools.json", json!([tool("found")]).to_string());
    std::os::unix::fs::symlink(example_path("stdio_mock"), folder.path("app/server")).unwrap();
    let entry = json!({ "command": "./server", "args": ["--tools", "tools.json"] });
    folder.write("app/.cursor/mcp.json", json!({ "mcpServers": { "my app": entry } }).to_string());
    let report = folder.ambit("init --json --from app/.cursor/mcp.json").await.json();
    assert_eq!(report["tools"], json!({ "my_app_found": "external" }));
    let relocked =
        run(folder.command("lock -c ../ambit.yaml").current_dir(folder.path("app"))).await;
    assert!(relocked.success().contains("1 tool: 0 added, 0 changed, 0 removed"));
}

#[tokio::test]
async fn hidden_tools_stay_hidden_and_an_unreachable_server_is_named() {
    let (folder, crm) = (Folder::new(), crm().await);
    let servers = json!({
        "crm": { "httpUrl": crm.url(), "includeTools": ["tag", "erase"], "excludeTools": ["erase"] },
        "gone": { "command": "./no-such-server" },
    });
    folder.write("mcp.json", json!({ "mcpServers": servers }).to_string());
    let ran = folder.ambit("init --json --from mcp.json").await;
    assert_eq!(ran.json()["tools"], json!({ "crm_tag": "reversible" }));
    assert!(ran.stderr.contains("`gone` is unreachable"));
    folder.ambit("check").await.success();
}

#[tokio::test]
async fn a_config_that_cannot_be_used_writes_nothing_and_is_not_quoted() {
    let folder = Folder::new();
    for (file, text, want) in [
        ("a.json", "{\n\"mcpServers\": { \"a\": \"hush }", "a.json:2: this is not valid JSON"),
        ("a.toml", "[mcp_servers.a]\nkey = hush", "a.toml:2: this is not valid TOML"),
        ("a.json", "[]", "no usable server"),
        ("a.json", &"[".repeat(100_000), "not valid JSON"),
        ("a.json", r#"{"servers":{"a":{"command":"a","env":"hush"}}}"#, "`env` is not an object"),
        ("a.json", r#"{"servers":{"a":{"command":"./no-such-server"}}}"#, "nothing was written"),
    ] {
        folder.write(file, text);
        let ran = folder.ambit(&format!("init --from {file}")).await;
        ran.refused(want);
        assert!(!ran.stderr.contains("hush") && !folder.path("ambit.yaml").exists(), "{ran:?}");
    }
}
