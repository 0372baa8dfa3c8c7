//! `run_by`, `schema` and `classify`, as a policy loads.

use ambit_testkit::Ambit;

use crate::workshop::{BINARY, preset};

#[tokio::test]
async fn what_cannot_work_fails_loading() {
    for (tool, rule, why) in [
        ("tier: read, classify: { sql: args.q }", "true", "must wait for a person"),
        ("tier: external, classify: {}", "true", "say what to classify"),
        (
            "tier: external, classify: { sql: args.x }, schema: { properties: {} }",
            "true",
            "has no `args.x`",
        ),
        (
            "tier: external, classify: { sql: args.q }",
            "effect.kind == 'raed'",
            "did you mean `read`",
        ),
        ("tier: external, classify: { sql: args.q }", "effect.path == []", "has no `effect.path`"),
        ("tier: read", "effect.kind == 'read'", "it has no `classify`"),
        ("tier: read, content: fenced", "true", "cannot be fenced"),
        ("tier: read, schema: { type: 3 }", "true", "not a JSON Schema"),
    ] {
        let policy = format!(
            "tools: {{ t: {{ run_by: caller, {tool} }} }}
rules: [{{ name: r, tools: [t], require: \"{rule}\" }}]"
        );
        Ambit::prepare(BINARY, &policy).cli(None, &["check"]).await.refused(why);
    }
}

#[tokio::test]
async fn the_preset_loads_without_a_warning_and_can_vouch_for_a_command() {
    let known = "    proof: token\n    actions:\n      known: { tier: read, when: args.command == 'mytool status' }\n";
    let ambit =
        preset(&[("    proof: token\n", known), ("- read\n", "- read\n      - known\n")]).await;
    assert_eq!(
        ambit.cli(None, &["check", "--json"]).await.json()["problems"],
        serde_json::json!([])
    );
    let row = |command, expect| {
        let arguments = format!("{{ command: {command}, cwd: /p, project: /p, home: /h }}");
        format!("  - {{ agent: coder, tool: shell, arguments: {arguments}, expect: {expect} }}\n")
    };
    let rows =
        [row("mytool status", "run"), row("mytool wipe", "hold"), row("rm -r a", "hand_over")];
    ambit.write("ambit.test.yaml", &format!("tests:\n{}", rows.concat()));
    ambit.cli(None, &["test"]).await.success();
}
