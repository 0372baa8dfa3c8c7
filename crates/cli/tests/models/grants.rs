//! Only granted models, and only the tools that the policy allows.

use serde_json::{Value, json};

use crate::lab::{CHAT, Lab, asking};

fn functions(names: &[&str]) -> Value {
    names.iter().map(|name| json!({"type": "function", "function": {"name": name}})).collect()
}

#[tokio::test]
async fn only_a_granted_model_is_reached_and_an_unknown_one_looks_the_same() {
    let lab = Lab::open(&[]).await;
    let mut said = Vec::new();
    for model in ["secret", "no-such-model"] {
        said.push(lab.ask(&lab.bot, CHAT, asking(model, json!({}))).send().await.text);
    }
    assert!(said[0] == said[1] && said[0].contains("not_granted"), "{said:?}");
    let big = asking("big", json!({}));
    assert_eq!(lab.denied(&lab.dana, CHAT, &big).await, (403, "not_granted".into()));
    assert_eq!(lab.denied("sk-other", CHAT, &big).await, (401, "unauthenticated".into()));
    assert_eq!(lab.denied(&lab.bot, "messages", &big).await, (400, "invalid_arguments".into()));
    for garbled in ["", "[]", r#"{"model":"big","model":"secret"}"#] {
        assert_eq!(lab.denied(&lab.bot, CHAT, garbled).await, (400, "invalid_request".into()));
    }
    let listed = lab.get(&lab.token("aide").await, "/models/v1/models").await.ok();
    assert_eq!([&listed["data"][0]["id"], &listed["data"][1]["id"]], ["big", "secret"]);
    assert!(!json!(lab.entries(&lab.dana).await).to_string().contains("no-such-model"));
}

#[tokio::test]
async fn tools_that_the_policy_does_not_allow_never_reach_the_model() {
    let lab = Lab::open(&[("#bot", "local_tools: [final_*, crm_*]")]).await;
    let kept = ["crm_get", "mcp__ambit__crm_get", "ambit_wait", "final_answer"];
    let offered =
        functions(&[&kept[..], &["crm_refund", "mcp__ambit__crm_refund", "shell"]].concat());
    let request = lab.ask(&lab.bot, CHAT, asking("big", json!({"tools": offered})));
    let (reply, sent) = lab.relay(request, 200, json!({})).await;
    assert_eq!(
        (&sent.json()["tools"], reply.header("ambit-tools-removed")),
        (&functions(&kept), Some("3"))
    );

    let forced = json!({"tools": offered, "tool_choice": functions(&["crm_refund"])[0]});
    assert_eq!(
        lab.denied(&lab.bot, CHAT, asking("big", forced)).await,
        (403, "not_granted".into())
    );
}

#[tokio::test]
async fn a_tool_that_the_provider_runs_needs_a_grant() {
    let lab = Lab::open(&[("aide: {", "aide: { provider_tools: [web_search*],")]).await;
    let aide = lab.token("aide").await;
    for (path, model, more) in [
        (CHAT, "big", json!({"web_search_options": {}})),
        ("responses", "big", json!({"tools": [{"type": "something_new"}]})),
        ("messages", "wise", json!({"tools": [{"type": "web_fetch_2026", "name": "crm_get"}]})),
        ("messages", "wise", json!({"mcp_servers": [{"name": "n"}]})),
    ] {
        assert_eq!(
            lab.denied(&lab.bot, path, asking(model, more)).await,
            (403, "not_granted".into())
        );
    }
    let sent = lab.chat(&aide, asking("big", json!({"web_search_options": {}})), (1, 1)).await;
    assert_eq!(sent.json()["web_search_options"], json!({}));
}

#[tokio::test]
async fn a_change_to_models_is_previewed_as_tightening_or_loosening_and_mistakes_fail_loading() {
    let lab = Lab::open(&[]).await;
    let file = std::fs::read_to_string(lab.path("ambit.yaml")).unwrap();
    for (from, to, want) in [
        ("usd: 1,", "usd: 0.5,", "tightens"),
        ("usd: 1,", "", "loosens"),
        ("tokens: 8000", "tokens: 9000", "loosens"),
        ("output: 15", "output: 14", "loosens"),
        ("unpriced, free]", "unpriced]", "tightens"),
        ("free]", "free, secret]", "loosens"),
        ("#bot", "provider_tools: [mcp]", "loosens"),
        ("#policy", "spend_limits: [{ name: n, usd: 1, window: 1d }]", "tightens"),
    ] {
        lab.write("ambit.yaml", &file.replacen(from, to, 1));
        let shown = lab.cli(Some(&lab.dana), &["diff", "--json"]).await.stdout;
        let other = if want == "loosens" { "tightens" } else { "loosens" };
        assert!(shown.contains(want) && !shown.contains(other), "{to}: {shown}");
    }
    for (from, to, want) in [
        ("free]", "fre]", "did you mean `free`?"),
        ("provider: anth", "provider: ant", "there is no provider `ant`"),
        ("usd: 1,", "usd: -1,", "a decimal of 0 or more"),
        ("#bot", "prompt: sha256:abc", "64 hex digits"),
        ("#policy", "spend_limits: [{ name: n, window: 1d }]", "has `tokens` or `usd`"),
    ] {
        lab.write("ambit.yaml", &file.replacen(from, to, 1));
        lab.cli(None, &["check"]).await.refused(want);
    }
}
