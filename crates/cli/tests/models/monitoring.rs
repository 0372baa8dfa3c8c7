//! Metrics, traces, logs and completions.

use serde_json::{Value, json};

use crate::{
    lab::{CHAT, Lab, asking, used},
    peer::Peer,
};

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const PARENT: &str = "00f067aa0ba902b7";

fn traceparent(flags: &str) -> String {
    format!("00-{TRACE}-{PARENT}-{flags}")
}

/// The trace context that the upstream was last given.
fn carried(lab: &Lab) -> Value {
    lab.upstream.calls().pop().unwrap().json()["params"]["_meta"]["traceparent"].take()
}

#[tokio::test]
async fn metrics_count_calls_and_spend_in_the_policys_words_for_those_entitled() {
    let lab = Lab::open(&[]).await;
    lab.call(&lab.bot, "crm_get", json!({"id": "confidential"})).await;
    lab.call(&lab.bot, "confidential", json!({})).await;
    lab.denied(&lab.bot, CHAT, asking("confidential", json!({}))).await;
    lab.chat(&lab.bot, asking("big", json!({})), (7, 1000)).await;
    let scraper = lab.token("scraper").await;
    let text = lab.get(&scraper, "/metrics").await.text;
    for line in [
        r#"ambit_calls_total{tenant="default",agent="bot",operation="tool",action="crm_get",tier="read",status="running",reason=""} 1"#,
        r#"operation="model",action="",tier="",status="denied",reason="not_granted"} 1"#,
        r#"ambit_call_seconds_count{tenant="default",upstream="open",status="completed",reason=""} 1"#,
        r#"ambit_model_tokens_total{tenant="default",agent="bot",model="big",kind="output"} 1000"#,
        r#"model="big",kind="measured"} 0.015021"#,
        r#"ambit_decision_seconds_count{tenant="default"} 4"#,
        r#"ambit_ledger_writable{tenant="default"} 1"#,
    ] {
        assert!(text.contains(line), "no `{line}` in:\n{text}");
    }
    assert!(!text.contains("confidential") && !text.contains("dana"), "{text}");

    lab.request("GET", "/metrics").send().await.refused(401, "unauthenticated");
    for token in [lab.bot.clone(), lab.token("nora").await] {
        lab.get(&token, "/metrics").await.refused(403, "forbidden");
    }
    assert_eq!(lab.get(&lab.dana, "/metrics").await.status, 200);
    lab.get(&scraper, "/v1/agents").await.refused(403, "forbidden");
}

#[tokio::test]
async fn a_callers_trace_goes_through_ambits_span_to_upstreams_and_providers() {
    let collector = Peer::start().await;
    let lab =
        Lab::serving(&[("tool_calls: 2", "tool_calls: 9")], &["--otlp-endpoint", &collector.url])
            .await;
    let over_mcp = async |traceparent: String| {
        let params = json!({"name": "crm_get", "arguments": {"id": "confidential"}, "_meta": {"traceparent": traceparent}});
        lab.mcp(&lab.bot, "tools/call", params).send().await.ok();
        carried(&lab)
    };
    assert!(over_mcp(traceparent("00")).await.as_str().unwrap().ends_with("-00"));
    let to_upstream = over_mcp(traceparent("01")).await;
    let request =
        lab.ask(&lab.bot, CHAT, asking("big", json!({}))).header("traceparent", &traceparent("01"));
    let to_provider = json!(lab.relay(request, 200, used(3, 4)).await.1.headers["traceparent"]);
    let denied =
        lab.request("POST", "/v1/calls").token(&lab.bot).body(json!({"tool": "confidential"}));
    denied.header("traceparent", "00-garbled").send().await.ok();

    let mut spans = Vec::new();
    while spans.len() < 3 {
        let mut export = collector.next().await;
        assert!(export.target == "/v1/traces" && !export.body.contains("confidential"));
        spans.extend(
            export.json()["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap().clone(),
        );
        export.answer(200, "{}").await;
    }
    for (span, name, carried) in
        [(&spans[0], "tools/call crm_get", to_upstream), (&spans[1], "chat big", to_provider)]
    {
        assert_eq!([&span["name"], &span["traceId"], &span["parentSpanId"]], [name, TRACE, PARENT]);
        assert_eq!(carried, format!("00-{TRACE}-{}-01", span["spanId"].as_str().unwrap()));
    }
    let output = json!({"key": "gen_ai.usage.output_tokens", "value": {"intValue": "4"}});
    assert!(spans[1]["attributes"].as_array().unwrap().contains(&output));
    assert_eq!((&spans[2]["parentSpanId"], &spans[2]["status"]["code"]), (&json!(""), &json!(2)));
}

#[tokio::test]
async fn nothing_is_traced_unless_asked_and_a_json_log_has_a_line_for_each_call() {
    let lab = Lab::serving(&[], &["--log", "debug", "--log-format", "json"]).await;
    let call = json!({"tool": "crm_get", "arguments": {"id": "confidential"}});
    let request = lab.request("POST", "/v1/calls").token(&lab.bot).body(call);
    let call = request.header("traceparent", &traceparent("01")).send().await.ok();
    assert_eq!(carried(&lab), Value::Null);
    let log = lab.log();
    let lines: Vec<Value> =
        log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    let line = lines.iter().find(|line| line["call"] == call["callId"]).unwrap();
    assert_eq!(
        [&line["level"], &line["by"], &line["action"], &line["status"]],
        ["debug", "agent:bot", "crm_get", "completed"]
    );
    assert!(!log.contains("confidential"));

    for shell in ["bash", "zsh", "fish"] {
        let script = lab.cli(None, &["completions", shell]).await;
        assert!(script.success().contains("otlp-endpoint"), "{shell}");
    }
}
