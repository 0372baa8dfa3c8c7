//! `eval run`, and suites made from history.

use ambit_testkit::Request;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

use crate::desk::{CANDIDATE, Desk, says, standing, text};

/// An agent at a URL. It looks its order up, labels it by what it finds, and makes whatever
/// other calls its input lists.
async fn agent() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/run", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(work(BufReader::new(stream)));
        }
    });
    url
}

async fn work(mut stream: BufReader<TcpStream>) -> Option<()> {
    let (mut line, mut body) = (String::new(), Vec::new());
    while line != "\r\n" {
        line.clear();
        stream.read_line(&mut line).await.ok().filter(|read| *read > 0)?;
        if let Some(length) = line.strip_prefix("content-length: ") {
            body.resize(length.trim().parse().unwrap(), 0);
        }
    }
    stream.read_exact(&mut body).await.unwrap();
    let case: Value = serde_json::from_slice(&body).unwrap();
    let call = async |call: Value| {
        let request = Request::new("POST", text(&case["url"]), "/v1/calls");
        request.token(text(&case["token"])).body(call).send().await.ok()
    };
    let order = call(json!({"tool": "order", "arguments": {"id": "A-1"}})).await;
    let kind = &order["result"]["structuredContent"]["kind"];
    call(json!({"tool": "label", "arguments": {"as": kind, "why": "It says so."}})).await;
    for more in case["input"].as_array().into_iter().flatten() {
        call(more.clone()).await;
    }
    let answer = "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{\"costUsd\": 0.01}";
    stream.write_all(answer.as_bytes()).await.ok()
}

fn case(number: usize, more: Value) -> Value {
    let mut calls = vec![json!({"tool": "label", "arguments": {"as": format!("kind-{number}")}})];
    calls.extend(more.as_array().into_iter().flatten().cloned());
    json!({
        "id": format!("case-{number}"), "input": more, "expect": {"calls": calls},
        "results": [{"tool": "order", "result": {"kind": format!("kind-{number}")}}],
    })
}

fn lines(cases: &[Value]) -> String {
    cases.iter().map(|case| format!("{case}\r\n\r\n")).collect()
}

const EASY: (&str, &str) = ("least_review: 0s", "least_review: 0s, min_cases: 3, pass_rate: 0.5");

#[tokio::test]
async fn a_run_goes_through_the_gate_reaches_no_upstream_and_licenses_what_it_exercised() {
    let (desk, url) = (Desk::open(&[EASY, CANDIDATE]).await, agent().await);
    let refund = json!([{"tool": "refund", "arguments": {"order": 1, "amount": 5}}]);
    let mut suite: Vec<_> = (0..4).map(|number| case(number, Value::Null)).collect();
    // Leaving refunds alone earns no license for them.
    suite.iter_mut().for_each(|case| case["expect"]["never"] = json!([{"tool": "refund"}]));
    suite.extend([case(4, refund.clone()), case(5, refund)]);
    desk.write("suite.jsonl", &lines(&suite));
    for agent in ["support", "support@2"] {
        let ran = desk.run(&desk.ci, &format!("eval run {agent} suite.jsonl --url {url}")).await;
        let lines =
            ["6 of 6", "label on `default`: by an eval run", "refund on `default`: not licensed"];
        says(&(ran.stdout + &ran.stderr), &lines);
    }
    assert_eq!(desk.upstream.call_count(), 0);
    assert_eq!(standing(&desk.call(&desk.support, "label", json!({})).await), "completed");

    desk.edit("model: small-1", "model: other");
    desk.run(&desk.ci, &format!("eval run support suite.jsonl --url {url}"))
        .await
        .refused("another model");
}

#[tokio::test]
async fn an_agent_that_is_granted_a_model_can_be_run() {
    let offered = "providers: { acme: { api: openai, url: 'http://127.0.0.1:1', key: unused } }\n\
        models: { small-1: { provider: acme, family: acme } }\nholds:";
    let edits = [EASY, ("#agent", "models: [small-1]"), ("holds:", offered)];
    let (desk, url) = (Desk::open(&edits).await, agent().await);
    desk.write("suite.jsonl", &lines(&[case(0, Value::Null)]));
    let ran = desk.run(&desk.ci, &format!("eval run support suite.jsonl --url {url}")).await;
    says(&(ran.stdout + &ran.stderr), &["1 of 1"]);
}

#[tokio::test]
async fn a_case_fails_by_what_the_gate_saw() {
    let (desk, url) = (Desk::open(&[]).await, agent().await);
    let mut suite = [
        case(0, Value::Null),
        case(1, json!([{"tool": "send"}])),
        case(2, json!([{"tool": "wipe"}])),
        case(3, json!([{"tool": "refund", "arguments": {"order": 1, "amount": 5000}}])),
        case(4, Value::Null),
    ];
    suite[0]["results"] = json!([]);
    suite[1]["expect"]["calls"].as_array_mut().unwrap().pop();
    desk.write("suite.yaml", &json!(suite).to_string());
    let ran =
        desk.run(&desk.ci, &format!("eval run support suite.yaml --no-submit --url {url}")).await;
    ran.refused("1 of 5");
    says(&ran.stdout, &["did not call label", "also called send", "prohibited", "no-fortunes"]);
    assert_eq!(desk.read("agents/support").await["reason"], "no_eval_run");

    for (key, value, why) in [
        ("expect", json!({}), "expects nothing"),
        ("results", json!([{"tool": "ordr", "result": 1}]), "`order`"),
        ("expects", json!({}), "suite.jsonl:1"),
    ] {
        let mut broken = case(0, Value::Null);
        broken[key] = value;
        desk.write("suite.jsonl", &lines(&[broken]));
        desk.run(&desk.ci, "eval run support suite.jsonl -- true").await.refused(why);
    }
}

#[tokio::test]
async fn a_command_gets_its_case_and_the_sandboxs_token_and_may_crash_or_hang() {
    let desk = Desk::open(&[]).await;
    let case =
        |id| json!({"id": id, "input": id, "expect": {"answer": [id, "its own"], "calls": []}});
    desk.write("suite.jsonl", &lines(&["fine", "crash", "hang"].map(case)));
    let script = format!(
        "read -r case; case $case in *crash*) echo oops >&2; exit 3;; *hang*) exec sleep 30;; esac\n\
         echo \"$case\"; [ \"$AMBIT_TOKEN\" = {} ] || echo its own",
        desk.ci
    );
    desk.write("agent.sh", &script);
    let words =
        "eval run support suite.jsonl --action label --timeout 2s --no-submit -- sh agent.sh";
    let ran = desk.run(&desk.ci, words).await;
    says(&ran.stdout, &["1 of 3", "oops", "did not answer in time"]);
    desk.run(&desk.ci, "eval run support suite.jsonl --action label -- ./absent")
        .await
        .refused("cannot run");
}

#[tokio::test]
async fn reviewed_tasks_make_a_suite_that_the_same_agent_passes_where_people_agreed() {
    let (desk, url) = (Desk::open(&[]).await, agent().await);
    desk.upstream.answer_with(|call| {
        let found =
            json!({"kind": "billing", "total": call.json()["params"]["arguments"]["total"]});
        json!({"content": [], "structuredContent": found})
    });
    for decision in ["approve", "reject", "none"] {
        let session = desk.session("common").await;
        let token = text(&session["token"]);
        desk.call(token, "order", json!({"id": "A-1"})).await;
        if decision != "none" {
            let arguments = json!({"as": "billing", "why": format!("To {decision}.")});
            let held = desk.call(token, "label", arguments).await;
            let flag = if decision == "approve" { "--yes" } else { "--reason=No." };
            desk.run(&desk.omar, &format!("{decision} {} {flag}", text(&held["callId"])))
                .await
                .success();
        }
        desk.end(&session, "completed").await.ok();
    }
    desk.run(&desk.ci, "eval suite support").await.refused("auditor");
    desk.write("suite.jsonl", desk.run(&desk.dana, "eval suite support").await.success());
    let before = desk.upstream.call_count();
    let ran = desk.run(&desk.ci, &format!("eval run support suite.jsonl --url {url}")).await;
    says(
        &(ran.stdout + &ran.stderr),
        &["1 of 2", r#"it tried label {"as":"billing"}"#, "label on `common`"],
    );
    assert_eq!(desk.upstream.call_count(), before);
}
