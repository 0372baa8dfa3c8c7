use ambit_testkit::Ambit;
use serde_json::{Value, json};

use crate::recorder::{Recorder, Seen};

const DOCUMENT: &str = "\u{feff}openapi: 3.0.3\r
paths:\r
  /orders/{id}:\r
    parameters: [{ name: id, in: path, required: true, schema: { type: string } }]\r
    get: { operationId: getOrder, responses: { 200: { description: It } } }\r
    delete: { responses: { 204: { description: Gone } } }\r
    put:\r
      operationId: putOrder\r
      parameters: [{ name: X-Api-Key, in: header }, { name: id, in: query, schema: { type: integer } }]\r
      requestBody: { $ref: '#/components/requestBodies/order' }\r
  /scans:\r
    post: { requestBody: { content: { multipart/form-data: {} } } }\r
components:\r
  securitySchemes: { key: { type: apiKey, in: header, name: X-Api-Key } }\r
  requestBodies:\r
    order: { required: true, content: { application/json: { schema: { $ref: '#/components/schemas/Order' } } } }\r
  schemas:\r
    Order:\r
      type: object\r
      required: [id, total]\r
      properties:\r
        id: { type: string, readOnly: true }\r
        total: { type: number, minimum: 0, exclusiveMinimum: true }\r
        note: { type: string, nullable: true }\r
        parent: { $ref: '#/components/schemas/Order' }\r
";

const POLICY: &str = r#"
people: { dana: { roles: [owner, auditor], tools: ["*"] } }
upstreams:
  shop:
    url: URL/v1/
    openapi: shop.yaml
    headers: { X-Api-Key: "${SHOP_KEY}" }
    endpoints:
      charge: { method: POST, path: "/status/{code}", body: { type: object }, form: true }
    #oauth
tools:
  shop_*: { tier: draft, content: trusted }
  shop_getOrder: { tier: read }
rules: [{ name: small, tools: [shop_putOrder], require: "!has(args.query_id) || args.body.total < 100" }]
"#;

fn shop(seen: &Seen) -> (u16, String) {
    match seen.line.split_once("/status/") {
        Some((_, code)) => (code.parse().unwrap(), format!("{:?}", seen.headers)),
        None if seen.line == "POST /token" => {
            (200, r#"{"access_token":"MINTED-TOKEN","expires_in":3600}"#.into())
        }
        None => (200, "{\n \"total\": 1234567890123456789012345.10\n}".into()),
    }
}

async fn start(oauth: &str) -> (Ambit, Recorder, String) {
    let api = Recorder::start(shop).await;
    let policy = POLICY.replace("#oauth", oauth).replace("URL", &api.url);
    let mut ambit = Ambit::prepare(env!("CARGO_BIN_EXE_ambit"), &policy);
    ambit.write("shop.yaml", DOCUMENT);
    ambit.serve_env.push(("SHOP_KEY".into(), "STATIC-SECRET".into()));
    ambit.restart().await;
    let dana = ambit.token("dana").await;
    (ambit, api, dana)
}

fn standing(call: &Value) -> String {
    ["status", "reason"].iter().filter_map(|key| call[key].as_str()).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn a_call_reaches_the_api_digit_for_digit_by_its_pinned_definition() {
    let (mut ambit, api, dana) = start("").await;
    ambit.write("shop.yaml", &DOCUMENT.replace("/orders/", "/admin/"));
    ambit.restart().await;
    let body = r#"{"total":1234567890123456789012345.10,"note":null,"parent":{"total":1}}"#;
    let put = format!(r#"{{"tool":"shop_putOrder","arguments":{{"id":"a#b?c","body":{body}}}}}"#);
    let mut reply = ambit.request("POST", "/v1/calls").token(&dana).body(&put).send().await;
    assert_eq!(reply.ok()["reason"], "rule_error", "a rule cannot judge such a number");
    let put = put
        .replace("1234567890123456789012345.10", "12.50")
        .replace(r#""id""#, r#""query_id":7,"id""#);
    reply = ambit.request("POST", "/v1/calls").token(&dana).body(put).send().await;
    assert!(
        reply.text.contains(r#""structuredContent":{"total":1234567890123456789012345.10}"#),
        "{}",
        reply.text
    );
    let seen = api.last();
    assert_eq!(seen.line, "PUT /v1/orders/a%23b%3Fc?id=7");
    assert_eq!(seen.body, body.replace("1234567890123456789012345.10", "12.50"));
    assert_eq!(
        [&seen.headers["x-api-key"], &seen.headers["content-type"]],
        ["STATIC-SECRET", "application/json"]
    );
    assert_eq!(seen.headers["idempotency-key"], reply.ok()["callId"]);
    assert!(!seen.headers.contains_key("authorization"));

    for arguments in [
        json!({"id": "..", "body": {"total": 1}}),
        json!({"id": "%2e%2e", "body": {"total": 1}}),
        json!({"id": "1", "body": {"total": 0}}),
        json!({"id": "1", "body": {"total": 1, "parent": {}}}),
        json!({"id": "1", "body": {"total": 1}, "X-Api-Key": "mine"}),
        json!({"id": "1"}),
    ] {
        assert_eq!(
            standing(&ambit.call(&dana, "shop_putOrder", arguments).await),
            "denied invalid_arguments"
        );
    }
    assert_eq!(api.seen().len(), 1);
}

#[tokio::test]
async fn each_status_ends_the_call_as_what_it_proves_and_no_credential_comes_back() {
    let oauth =
        "oauth: { token_url: URL/token, client_id: me, client_secret: 'p:w', scopes: [a, b] }";
    let (ambit, api, dana) = start(oauth).await;
    for (code, want) in [
        (422, "failed tool_error"),
        (307, "failed tool_error"),
        (303, "unknown no_reply"),
        (502, "unknown no_reply"),
        (401, "failed tool_error"),
        (404, "failed tool_error"),
    ] {
        let call = ambit
            .call(&dana, "shop_charge", json!({"code": code, "body": {"a": "1 &", "b": {"c": 2}}}))
            .await;
        assert_eq!(standing(&call), want, "{code}");
        assert!(
            !["STATIC-SECRET", "MINTED-TOKEN"].iter().any(|it| call.to_string().contains(it)),
            "{call}"
        );
    }
    let (tokens, calls): (Vec<_>, Vec<_>) =
        api.seen().into_iter().partition(|it| it.line == "POST /token");
    assert_eq!(
        (tokens.len(), calls.len()),
        (2, 6),
        "a new token after the 401, and nothing sent twice"
    );
    assert_eq!(tokens[0].body, "grant_type=client_credentials&scope=a%20b");
    assert_eq!(tokens[0].headers["authorization"], "Basic bWU6cCUzQXc=");
    assert!(!tokens[0].headers.contains_key("x-api-key"));
    assert_eq!(
        (&*calls[0].headers["authorization"], &*calls[0].body),
        ("Bearer MINTED-TOKEN", "a=1%20%26&b%5Bc%5D=2")
    );
}

#[tokio::test]
async fn init_proposes_tiers_from_the_method_and_says_what_it_leaves_out() {
    let ambit = Ambit::prepare(env!("CARGO_BIN_EXE_ambit"), "");
    ambit.write("shop-api.yaml", DOCUMENT);
    let init = [
        "init",
        "-c",
        "new.yaml",
        "--json",
        "--openapi",
        "shop-api.yaml",
        "--url",
        "http://127.0.0.1:1",
    ];
    ambit.cli(None, &init[..6]).await.refused("--url");
    let ran = ambit.cli(None, &init).await;
    let tiers = json!({"shop_getOrder": "read", "shop_putOrder": "external", "shop_delete_orders_id": "irreversible"});
    assert_eq!(ran.json()["tools"], tiers);
    assert!(
        ran.stderr.contains("POST /scans: its body is neither JSON nor a form"),
        "{}",
        ran.stderr
    );

    ambit.write("shop-api.yaml", "swagger: '2.0'");
    ambit
        .cli(None, &["lock", "-c", "new.yaml"])
        .await
        .refused("not an OpenAPI 3.0 or 3.1 document");
}
