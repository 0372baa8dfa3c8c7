//! The bridge, mostly against a mock in Ambit's place, which counts what reaches it.

use std::{process::Stdio, time::Duration};

use ambit_testkit::{Ambit, Era, Mock, Options, builtin_tools, eventually};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout},
    time::timeout,
};

use crate::folder::{BINARY, Folder};

const PATIENCE: Duration = Duration::from_secs(60);

struct Pipe {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    era: Era,
    _folder: Folder,
}

impl Pipe {
    fn start(url: &str, token: &str, era: Era) -> Self {
        let folder = Folder::new();
        let mut command = folder.command("stdio");
        command.env("AMBIT_URL", url.trim_end_matches("/mcp")).env("AMBIT_TOKEN", token);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, lines, era, _folder: folder }
    }

    async fn open(url: &str, token: &str, era: Era) -> Self {
        let mut pipe = Self::start(url, token, era);
        if era == Era::Legacy {
            let info = json!({ "name": "test", "version": "1" });
            let params = json!({ "protocolVersion": "2025-11-25", "capabilities": { "elicitation": {} }, "clientInfo": info });
            pipe.request(0, "initialize", params).await;
            pipe.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).await;
            assert!(pipe.answer().await["result"].is_object());
        }
        pipe
    }

    async fn send(&mut self, message: impl ToString) {
        let line = message.to_string() + "\r\n";
        self.child.stdin.as_mut().unwrap().write_all(line.as_bytes()).await.unwrap();
    }

    async fn request(&mut self, id: u32, method: &str, mut params: Value) {
        if self.era == Era::Modern {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
        }
        self.send(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })).await;
    }

    async fn call(&mut self, id: u32, name: &str, arguments: Value) {
        let params =
            json!({ "name": name, "arguments": arguments, "_meta": { "progressToken": id } });
        self.request(id, "tools/call", params).await;
    }

    async fn next(&mut self) -> Value {
        let line = timeout(PATIENCE, self.lines.next_line()).await.unwrap().unwrap();
        serde_json::from_str(&line.expect("the bridge has ended")).unwrap()
    }

    async fn answer(&mut self) -> Value {
        loop {
            let message = self.next().await;
            if message.get("id").is_some() {
                return message;
            }
        }
    }
}

async fn bridged(options: Options) -> (Mock, Pipe) {
    let era = options.era;
    let mock = Mock::http(options).await;
    let pipe = Pipe::open(mock.url(), "t0ken", era).await;
    (mock, pipe)
}

#[tokio::test]
async fn requests_run_side_by_side_stream_their_progress_and_can_be_cancelled() {
    for era in [Era::Legacy, Era::Modern] {
        let (mock, mut pipe) = bridged(Options { noisy: true, ..Options::new(era) }).await;
        pipe.call(1, "hang", json!({})).await;
        pipe.call(2, "progress", json!({ "steps": 1, "label": "😀" })).await;
        while pipe.next().await["params"]["message"] != "😀" {}
        assert_eq!(pipe.answer().await["id"], 2);
        eventually("the call arrives", || mock.calls_to("hang").len() == 1).await;
        assert_eq!(mock.calls()[0].header("authorization"), Some("Bearer t0ken"));
        pipe.send(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } })).await;
        eventually("it is cancelled", || mock.cancellations() == 1).await;
    }
}

#[tokio::test]
async fn a_modern_call_mirrors_its_parameters_without_a_listing_by_the_client() {
    let region = json!({ "type": "string", "x-mcp-header": "Region" });
    let mut tools = builtin_tools();
    tools.push(json!({ "name": "där", "inputSchema": { "properties": { "region": region } } }));
    let (mock, mut pipe) =
        bridged(Options { page_size: 4, ..Options::new(Era::Modern).tools(tools) }).await;
    pipe.call(1, "där", json!({ "region": "north" })).await;
    assert_eq!(pipe.next().await["result"]["structuredContent"]["region"], "north");
    assert_eq!(mock.calls()[0].header("mcp-param-region"), Some("north"));
}

#[tokio::test]
async fn a_legacy_client_hears_changes_answers_questions_and_ends_its_session() {
    let (mock, mut pipe) = bridged(Options::new(Era::Legacy)).await;
    eventually("the stream opens", || !mock.requests("GET").is_empty()).await;
    pipe.call(1, "ask", json!({})).await;
    let question = pipe.answer().await;
    pipe.send(json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "action": "decline" } }))
        .await;
    assert!(pipe.answer().await["result"].to_string().contains("decline"));
    mock.announce("tools");
    assert_eq!(pipe.next().await["method"], "notifications/tools/list_changed");

    let arguments = r#"{"ms":50,"n":1.10000000000000000000001}"#;
    pipe.send(format!(r#"{{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{{"name":"slow","arguments":{arguments}}}}}"#)).await;
    drop(pipe.child.stdin.take());
    assert_eq!(pipe.answer().await["id"], 2);
    assert!(timeout(PATIENCE, pipe.child.wait()).await.unwrap().unwrap().success());
    assert_eq!(mock.calls_to("slow")[0].arguments, arguments);
    assert_eq!(mock.calls()[0].header("mcp-protocol-version"), Some("2025-11-25"));
    assert_eq!(mock.requests("DELETE").len(), 1);
}

#[tokio::test]
async fn a_call_is_sent_again_only_once_and_only_after_its_session_was_forgotten() {
    let (mock, mut pipe) = bridged(Options::new(Era::Legacy)).await;
    eventually("the stream opens", || !mock.requests("GET").is_empty()).await;
    mock.forget_sessions();
    for id in 1..=3 {
        pipe.call(id, "echo", json!({})).await;
    }
    for _ in 1..=3 {
        assert!(pipe.answer().await["result"].is_object());
    }
    assert_eq!((mock.call_count(), mock.requests("initialize").len()), (3, 2));
    for (tool, code, sent) in [("disconnect", 0, 1), ("status", 502, 1), ("status", 404, 2)] {
        let before = mock.call_count();
        pipe.call(4, tool, json!({ "code": code })).await;
        let answer = pipe.answer().await;
        assert!(answer["id"] == 4 && answer["error"].is_object(), "{answer}");
        assert_eq!(mock.call_count() - before, sent, "{tool} {code}");
    }
}

#[tokio::test]
async fn a_real_ambit_serves_both_eras_and_its_absence_or_refusal_answers_the_request() {
    let shop = Mock::http(Options::new(Era::Modern)).await;
    let policy = json!({
        "people": { "dana": { "roles": ["owner"] } },
        "upstreams": { "shop": shop.config() },
        "tools": { "shop_echo": { "tier": "read" } },
        "agents": { "support": { "tools": ["shop_echo"] } },
    });
    let mut ambit = Ambit::start(BINARY, &policy.to_string()).await;
    let token = ambit.token("support").await;
    let mut pipes = Vec::new();
    for era in [Era::Legacy, Era::Modern] {
        let mut pipe = Pipe::open(ambit.url(), &token, era).await;
        pipe.send("not json").await;
        assert_eq!(pipe.answer().await["error"]["code"], -32700);
        pipe.call(1, "shop_echo", json!({ "a": 1 })).await;
        assert_eq!(pipe.answer().await["result"]["_meta"]["ambit/decision"]["status"], "completed");
        pipe.call(2, "shop_slow", json!({})).await;
        assert_eq!(pipe.answer().await["error"]["code"], -32602);
        pipes.push(pipe);

        let mut stranger = Pipe::start(ambit.url(), "wrong", era);
        stranger.call(3, "shop_echo", json!({})).await;
        let answer = stranger.answer().await;
        assert!(
            answer["id"] == 3 && answer.to_string().contains("refused AMBIT_TOKEN"),
            "{answer}"
        );
    }
    ambit.kill().await;
    for mut pipe in pipes {
        pipe.call(4, "shop_echo", json!({})).await;
        let answer = pipe.answer().await;
        assert!(answer["id"] == 4 && answer.to_string().contains("nothing listens"), "{answer}");
    }
    assert_eq!(shop.call_count(), 2);
    Folder::new().ambit("stdio").await.refused("set AMBIT_TOKEN");
}
