//! Who gets in, and what a request must look like.

use ambit_testkit::{Era, Reply};
use serde_json::json;

use crate::{
    client::{MODERN, initialize},
    rig::{ERAS, Rig, options},
};

#[track_caller]
fn assert_error(reply: &Reply, status: u16, code: i64) {
    let got = (reply.status, reply.json()["error"]["code"].as_i64());
    assert_eq!(got, (status, Some(code)), "{}", reply.text);
}

#[tokio::test]
async fn only_an_agents_token_gets_in() {
    let rig = Rig::new(Era::Modern).await;
    let call = json!({"name": "up_echo"});
    for request in [
        rig.ambit.request("POST", "/mcp").body(initialize("2025-11-25", &json!({}))),
        rig.ambit.mcp("not-a-token", "tools/call", call.clone()),
        rig.ambit.mcp(&rig.dana, "tools/call", call.clone()),
        rig.ambit.mcp(&rig.dana, "tools/list", json!({})),
    ] {
        let reply = request.send().await;
        assert_eq!(reply.status, 401, "{}", reply.text);
        assert!(reply.header("www-authenticate").unwrap().starts_with("Bearer"));
    }
    assert_eq!(rig.mock.call_count(), 0);
    assert_eq!(rig.entries("refused").await[0]["by"], "person:dana");
}

#[tokio::test]
async fn a_revoked_token_learns_nothing_more() {
    for era in ERAS {
        let rig = Rig::new(Era::Modern).await;
        let client = rig.client(era).await;
        client.call("up_echo", json!({})).await;
        rig.revoke_worker().await;
        for request in [
            client.call_request("up_echo", json!({})),
            client.call_request("ambit_wait", json!({})),
            client.request("tools/list", json!({})),
            client.http("POST").body("{"),
        ] {
            assert_eq!(request.send().await.status, 401);
        }
        assert_eq!(rig.mock.call_count(), 1);
    }
}

#[tokio::test]
async fn discovery_and_lists_are_complete_and_never_shared() {
    let rig = Rig::new(Era::Legacy).await;
    let client = rig.client(Era::Modern).await;
    let found = client.result("server/discover", json!({})).await;
    assert_eq!(found["supportedVersions"][0], MODERN);
    assert_eq!(found["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "ambit");
    assert!(found["capabilities"]["extensions"]["io.modelcontextprotocol/tasks"].is_object());
    for method in [
        "server/discover",
        "tools/list",
        "resources/list",
        "resources/templates/list",
        "prompts/list",
    ] {
        let result = client.result(method, json!({})).await;
        let marks = json!([result["resultType"], result["ttlMs"], result["cacheScope"]]);
        assert_eq!(marks, json!(["complete", 0, "private"]), "{method}");
    }
}

#[tokio::test]
async fn a_malformed_request_is_named_recorded_and_never_forwarded() {
    let rig = Rig::new(Era::Modern).await;
    let client = rig.client(Era::Modern).await;
    let call = || client.call_request("up_echo", json!({}));
    let edited = |from: &str, to: &str| {
        let (request, message) = client.parts("tools/call", json!({"name": "up_echo"}));
        request.body(message.to_string().replace(from, to))
    };
    let cases = [
        (call().body("{"), 400, -32700),
        (call().body("[]"), 400, -32600),
        (call().header("mcp-name", "up_refund"), 400, -32020),
        (call().header("mcp-method", "tools/list"), 400, -32020),
        (call().header("mcp-protocol-version", "2025-11-25"), 400, -32020),
        (edited(MODERN, "2099-01-01").header("mcp-protocol-version", "2099-01-01"), 400, -32022),
        (edited("clientCapabilities", "other"), 400, -32602),
        (edited("_meta", "other"), 400, -32602),
        (edited(r#""name":"#, r#""name":"up_refund","name":"#), 400, -32602),
        (client.request("tools/call", json!({})), 200, -32602),
        (client.request("ping", json!({})), 404, -32601),
        (client.http("GET"), 405, -32600),
        (client.http("DELETE"), 405, -32600),
    ];
    let count = cases.len();
    for (request, status, code) in cases {
        let reply = request.send().await;
        assert_error(&reply, status, code);
        if code == -32022 {
            let data = &reply.json()["error"]["data"];
            assert_eq!(
                json!([data["requested"], data["supported"][0]]),
                json!(["2099-01-01", MODERN])
            );
        }
    }
    assert_eq!(rig.entries("refused").await.len(), count);
    assert_eq!(rig.mock.call_count(), 0);
}

#[tokio::test]
async fn a_mirrored_argument_must_agree_with_its_header() {
    let mut options = options(Era::Modern);
    let region = json!({"type": "string", "x-mcp-header": "Region"});
    options.tools.push(json!({"name": "routed", "inputSchema": {"type": "object", "properties": {"region": region}}}));
    let rig = Rig::with(options, |_| {}).await;
    let call = rig.client(Era::Modern).await.call_request("up_routed", json!({"region": "é"}));
    assert_error(&call.clone().send().await, 400, -32020);
    assert_error(&call.clone().header("mcp-param-region", "eu").send().await, 400, -32020);
    assert_eq!(rig.mock.call_count(), 0);

    call.header("mcp-param-region", "=?base64?w6k=?=").send().await.ok();
    // A legacy client sends no such header, and the upstream gets one all the same.
    rig.client(Era::Legacy).await.call("up_routed", json!({"region": "eu"})).await;
    let calls = rig.mock.calls();
    let sent: Vec<_> = calls.iter().map(|call| call.header("mcp-param-region").unwrap()).collect();
    assert_eq!(sent, ["=?base64?w6k=?=", "eu"]);

    // The check must not show that an ungranted tool exists.
    let reader = rig.reader(Era::Modern, json!({})).await;
    let hidden = reader.call_request("up_routed", json!({"region": "eu"})).send().await;
    assert_error(&hidden, 200, -32602);
}

/// W6
#[tokio::test]
async fn each_side_settles_its_own_dialect() {
    let mut options = options(Era::Legacy);
    (options.noisy, options.sse, options.legacy_version) = (true, true, "2025-03-26".into());
    let rig = Rig::with(options, |_| {}).await;
    for (asked, settled) in
        [("2024-11-05", "2024-11-05"), ("2025-06-18", "2025-06-18"), ("1999-01-01", "2025-11-25")]
    {
        // A trailing slash, and neither `Accept` nor a version header.
        let post = || rig.ambit.request("POST", "/mcp/").token(&rig.worker);
        let opened = post().body(initialize(asked, &json!({}))).send().await;
        assert_eq!(opened.ok()["result"]["protocolVersion"], settled);
        let post = || post().header("mcp-session-id", opened.header("mcp-session-id").unwrap());
        let unknown = json!({"jsonrpc": "2.0", "method": "notifications/never_heard_of"});
        assert_eq!(post().body(unknown).send().await.status, 202);

        let params = json!({"name": "up_progress", "arguments": {"label": "😀"}, "_meta": {"progressToken": 1}});
        let call = json!({"jsonrpc": "2.0", "id": "a", "method": "tools/call", "params": params});
        let reply = post().body(format!("\r\n{call:#}\r\n")).send().await;
        assert_eq!(reply.header("content-type"), Some("application/json"));
        assert_eq!(reply.ok()["result"]["structuredContent"]["label"], "😀");
    }
}
