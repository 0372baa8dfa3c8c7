use serde_json::Value;

use crate::folder::Folder;

#[tokio::test]
async fn problems_come_with_file_and_line_and_only_errors_fail() {
    let folder = Folder::shop();
    assert!(folder.ambit("check").await.success().contains("is valid: 2 tools, 2 rules, 1 agent"));
    let good = folder.read("ambit.yaml");
    folder.write("ambit.yaml", good.replace("[approver]", "[owner]"));
    assert!(folder.ambit("check").await.success().contains("ambit.yaml:4:3: warning:"));
    for (right, wrong, line) in
        [("args.amount", "args.amont", 7), ("tier: external", "teir: external", 4)]
    {
        folder.write("ambit.yaml", good.replace(right, wrong));
        folder.ambit("check").await.refused(&format!("ambit.yaml:{line}:"));
        let ran = folder.ambit("check --json").await;
        let report: Value = serde_json::from_str(&ran.stdout).unwrap();
        assert_eq!((ran.code, &report["problems"][0]["line"]), (1, &line.into()));
    }
}

#[tokio::test]
async fn includes_and_the_lock_are_found_beside_the_policy() {
    let folder = Folder::shop();
    let main = format!("\u{feff}include: [more/rules.yaml]\n{}", folder.read("ambit.yaml"));
    folder.write("sub/acme.yaml", main.replace('\n', "\r\n"));
    folder.write("sub/ambit.lock", folder.read("ambit.lock"));
    folder.ambit("check -c sub/acme.yaml").await.refused("sub/acme.yaml includes more/rules.yaml");
    folder.write("sub/more/rules.yaml", "rules: [{ name: r, tools: ['*'], require: 'true' }]");
    assert!(folder.ambit("check -c sub/acme.yaml").await.success().contains("2 tools, 3 rules"));
}

#[tokio::test]
async fn a_file_that_cannot_be_read_is_named() {
    let folder = Folder::new();
    folder.ambit("check").await.refused("there is no ambit.yaml");
    folder.write("ambit.yaml", b"people:\n  zo\xEB: {}");
    folder.ambit("check").await.refused("ambit.yaml:2: this is not UTF-8");
    folder.write("ambit.yaml", vec![b'#'; 9 << 20]);
    folder.ambit("check").await.refused("limit of 8 MiB");
    assert_eq!(folder.ambit("check --nonsense").await.code, 2);
}

#[tokio::test]
async fn a_closed_pipe_changes_neither_the_status_nor_standard_error() {
    let folder = Folder::new();
    folder.write("ambit.yaml", "tols: {}");
    for (words, status) in [("schema", 0), ("check", 1)] {
        let mut command = folder.command(words);
        command.stdout(std::io::pipe().unwrap().1).stderr(std::process::Stdio::piped());
        let ended = command.spawn().unwrap().wait_with_output().await.unwrap();
        assert_eq!((ended.status.code(), ended.stderr), (Some(status), Vec::new()));
    }
}

#[tokio::test]
async fn the_committed_schema_is_current() {
    let committed = concat!(env!("CARGO_MANIFEST_DIR"), "/../../ambit.schema.json");
    let printed = Folder::new().ambit("schema").await;
    let is_current = std::fs::read_to_string(committed).unwrap() == printed.success();
    assert!(is_current, "run `cargo run -- schema > ambit.schema.json`");
}
