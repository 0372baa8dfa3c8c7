use serde_json::{Value, json};

use crate::shop::Shop;

#[tokio::test]
async fn a_call_relays_values_digit_for_digit() {
    let shop = Shop::open().await;
    let arguments = r#"{"n":1.10,"big":1234567890123456789012345,"s":"\u00e9"}"#;
    let request = shop.request("POST", "/v1/calls").token(&shop.agent);
    let reply = request.body(format!(r#"{{"tool":"echo","arguments":{arguments}}}"#)).send().await;
    assert_eq!(reply.ok()["status"], "completed");
    assert!(reply.text.contains(&format!(r#""structuredContent":{arguments}"#)), "{}", reply.text);
    assert_eq!(shop.upstream.calls()[0].arguments, arguments);
}

#[tokio::test]
async fn denials_and_upstream_errors_are_answers() {
    let shop = Shop::open().await;
    let unknown = shop.call(&shop.agent, "nothing", json!({})).await;
    assert_eq!((&unknown["status"], &unknown["reason"]), (&json!("denied"), &json!("not_granted")));
    assert_eq!(shop.call(&shop.agent, "echo", json!("{}")).await["reason"], "invalid_arguments");
    let failed = shop.call(&shop.agent, "rpc_error", json!({})).await;
    assert_eq!((&failed["status"], &failed["error"]["code"]), (&json!("failed"), &json!(-32000)));
}

/// The routes come from the document, so a new one cannot be left out.
#[tokio::test]
async fn every_route_refuses_a_stranger() {
    let shop = Shop::open().await;
    let api = shop.request("GET", "/openapi.json").send().await.ok();
    let paths = api["paths"].as_object().unwrap();
    assert!(paths.contains_key("/v1/calls/{id}/approve"));
    for (path, item) in paths.iter().filter(|(path, _)| path.starts_with("/v1/")) {
        for method in item.as_object().unwrap().keys() {
            let path = path.replace("{id}", "x").replace("{name}", "support");
            let request = shop.request(&method.to_uppercase(), &path).body("{}");
            for request in [request.clone(), request.token("wrong")] {
                let reply = request.send().await;
                reply.refused(401, "unauthenticated");
                assert_eq!(reply.header("www-authenticate"), Some("Bearer"));
            }
        }
    }
    for path in ["/healthz", "/readyz"] {
        shop.request("GET", path).send().await.ok();
    }
}

#[tokio::test]
async fn the_openapi_document_defines_all_that_it_refers_to() {
    let shop = Shop::open().await;
    let reply = shop.request("GET", "/openapi.json").send().await;
    let api = reply.ok();
    let references: Vec<_> = reply.text.split(r##""$ref":"#"##).skip(1).collect();
    assert!(!references.is_empty());
    for reference in references {
        let pointer = reference.split('"').next().unwrap();
        assert!(api.pointer(pointer).is_some(), "{pointer} is missing");
    }
}

#[tokio::test]
async fn bad_input_is_named_and_recorded() {
    let shop = Shop::open_with(&["--max-request-size", "1KiB"]).await;
    let cases = [
        ("POST", "/v1/calls", "{", "EOF"),
        ("POST", "/v1/calls", r#"["echo",{}]"#, "JSON object"),
        ("POST", "/v1/calls", r#"{"tool":"echo","tool":"refund"}"#, "duplicate field `tool`"),
        ("POST", "/v1/calls", r#"{"tool":"echo","args":{}}"#, "unknown field `args`"),
        ("POST", "/v1/stops", r#"{"scopeType":"fleet"}"#, "missing field `reason`"),
        ("GET", "/v1/calls?status=hold", "", "`held`"),
        ("GET", "/v1/calls/12", "", "a call id looks like"),
    ];
    for (method, path, body, saying) in cases {
        let reply = shop.request(method, path).token(&shop.dana).body(body).send().await;
        let detail = reply.refused(400, "invalid_request");
        assert!(detail.contains(saying), "{detail}");
    }
    let large = json!({"tool": "echo", "arguments": {"text": "x".repeat(3 << 20)}});
    assert!(
        shop.post(&shop.agent, "/v1/calls", large).await.refused(413, "too_large").contains("1024")
    );

    let codes: Vec<Value> =
        shop.entries_of("refused").await.iter().map(|it| it["code"].clone()).collect();
    assert_eq!(codes, [vec!["invalid_request"; cases.len()], vec!["too_large"]].concat());
    assert_eq!(shop.upstream.call_count(), 0);
}

#[tokio::test]
async fn wrong_routes_and_methods_get_problem_details() {
    let shop = Shop::open().await;
    shop.get(&shop.dana, "/v1/nothing").await.refused(404, "not_found");
    for path in ["/v1/calls", "/v1/stops"] {
        let reply = shop.request("PUT", path).token(&shop.dana).send().await;
        reply.refused(405, "method_not_allowed");
        assert!(reply.header("allow").unwrap().contains("POST"));
    }
}

#[tokio::test]
async fn a_web_page_reaches_neither_door() {
    let shop = Shop::open().await;
    let rest = shop.request("POST", "/v1/calls").token(&shop.agent).body(json!({"tool": "echo"}));
    for request in [rest, shop.mcp(&shop.agent, "tools/call", json!({"name": "echo"}))] {
        for (name, value) in [("host", "page.example"), ("origin", "http://page.example")] {
            request.clone().header(name, value).send().await.refused(403, "forbidden");
        }
        request.header("origin", shop.url()).send().await.ok();
    }
    assert_eq!(shop.upstream.call_count(), 2);
}
