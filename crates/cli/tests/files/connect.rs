use std::{fs, os::unix::fs::PermissionsExt};

use ambit_testkit::run;
use serde_json::{Value, json};

use crate::folder::Folder;

#[tokio::test]
async fn each_client_gets_its_own_spelling_and_no_token() {
    let url = "https://ambit.test:8443/mcp";
    let bearer = |name: &str| json!({ "Authorization": format!("Bearer ${{{name}}}") });
    let (plain, env) = (bearer("AMBIT_TOKEN_SUPPORT"), bearer("env:AMBIT_TOKEN_SUPPORT"));
    for (client, file, section, entry) in [
        (
            "claude-code",
            ".mcp.json",
            "mcpServers",
            json!({ "type": "http", "url": url, "headers": plain }),
        ),
        ("cursor", ".cursor/mcp.json", "mcpServers", json!({ "url": url, "headers": env })),
        (
            "gemini-cli",
            ".gemini/settings.json",
            "mcpServers",
            json!({ "httpUrl": url, "headers": plain }),
        ),
        (
            "vscode",
            ".vscode/mcp.json",
            "servers",
            json!({ "type": "http", "url": url, "headers": env }),
        ),
    ] {
        let folder = Folder::shop();
        let connect = async |flag| {
            let mut command = folder.command(&format!("connect support --client {client}{flag}"));
            run(command.env("AMBIT_URL", "https://ambit.test:8443").env("AMBIT_TOKEN", "mine"))
                .await
        };
        let want = json!({ section: { "ambit": entry } });
        assert_eq!(connect("").await.json(), want);
        assert!(!folder.path(file).exists());
        connect(" --write").await.success();
        assert_eq!(serde_json::from_str::<Value>(&folder.read(file)).unwrap(), want);
    }
}

#[tokio::test]
async fn writing_keeps_the_rest_of_the_file_and_names_what_bypasses_ambit() {
    let json = "// mine\n{\n  \"n\": 1.10,\n  \"mcpServers\": {\n    \"shop\": { \"command\": \"shop\" }, // why\n  },\n}\n";
    let toml = "# mine\nmodel = 'm'\n\n[mcp_servers.shop]\ncommand = 'shop' # why\n";
    for (client, file, old) in
        [("claude-code", ".mcp.json", json), ("codex", "../home/.codex/config.toml", toml)]
    {
        let folder = Folder::shop();
        folder.write(file, old);
        fs::set_permissions(folder.path(file), fs::Permissions::from_mode(0o600)).unwrap();
        let words = format!("connect support --client {client} --write");
        let ran = folder.ambit(&words).await;
        assert!(ran.code == 0 && ran.stderr.contains("it is behind Ambit too"), "{ran:?}");
        let new = folder.read(file);
        assert!(old.lines().all(|line| new.contains(line)), "{new}");
        assert!(new.contains("http://127.0.0.1:7420/mcp") && new.contains("AMBIT_TOKEN_SUPPORT"));
        assert_eq!(fs::metadata(folder.path(file)).unwrap().permissions().mode() & 0o777, 0o600);
        folder.ambit(&words).await.success();
        assert_eq!(folder.read(file), new);
    }
}

#[tokio::test]
async fn the_desktop_client_goes_through_the_bridge_and_keeps_its_pasted_token() {
    let folder = Folder::shop();
    let words = "connect support --client claude-desktop --file desktop.json --write";
    folder.ambit(words).await.success();
    folder.write(
        "desktop.json",
        folder.read("desktop.json").replace("PASTE_THE_AGENTS_TOKEN_HERE", "pasted"),
    );
    assert!(!folder.ambit(&format!("{words} --json")).await.success().contains("pasted"));
    let written: Value = serde_json::from_str(&folder.read("desktop.json")).unwrap();
    let entry = &written["mcpServers"]["ambit"];
    assert_eq!(
        (&entry["args"], &entry["env"]["AMBIT_TOKEN"]),
        (&json!(["stdio"]), &json!("pasted"))
    );
}

#[tokio::test]
async fn an_unknown_agent_or_a_damaged_file_changes_nothing() {
    let folder = Folder::shop();
    folder.ambit("connect suport --client cursor").await.refused("did you mean `support`?");
    for damaged in ["{ \"mcpServers\": ", "[1]", "{ \"mcpServers\": [1] }"] {
        folder.write(".mcp.json", damaged);
        folder
            .ambit("connect support --client claude-code --write")
            .await
            .refused("nothing was written");
        assert_eq!(folder.read(".mcp.json"), damaged);
    }
}
