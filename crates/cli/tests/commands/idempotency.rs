use ambit_testkit::{Request, eventually};
use serde_json::{Value, json};

use crate::shop::Shop;

fn keyed(shop: &Shop, token: &str, key: &str, path: &str, body: Value) -> Request {
    shop.request("POST", path).token(token).header("idempotency-key", key).body(body)
}

#[tokio::test]
async fn a_repeat_is_replayed_even_after_a_crash() {
    let mut shop = Shop::open().await;
    let stop = |reason| json!({"scopeType": "agent", "scopeRef": "support", "reason": reason});
    let first = keyed(&shop, &shop.dana, "k", "/v1/stops", stop("drill")).send().await.ok();
    shop.restart().await;
    let again = keyed(&shop, &shop.dana, "\"k\"", "/v1/stops", stop("drill")).send().await.ok();
    assert_eq!(first, again);
    let other = keyed(&shop, &shop.dana, "k", "/v1/stops", stop("fire")).send().await;
    other.refused(422, "key_reused");
    assert_eq!(shop.entries_of("stop.made").await.len(), 1);

    // Keys are each caller's own.
    keyed(&shop, &shop.omar, "k", "/v1/stops", stop("drill"))
        .send()
        .await
        .refused(403, "forbidden");
}

#[tokio::test]
async fn a_keyed_call_is_sent_once() {
    let shop = Shop::open().await;
    let call = |ms| {
        let body = json!({"tool": "slow", "arguments": {"ms": ms}});
        keyed(&shop, &shop.agent, "k", "/v1/calls", body).send()
    };
    let (first, again) = (call(1).await.ok(), call(1).await.ok());
    assert_eq!((&first["callId"], &first["result"]), (&again["callId"], &again["result"]));
    call(2).await.refused(422, "key_reused");
    assert_eq!(shop.upstream.call_count(), 1);
}

#[tokio::test]
async fn a_replayed_token_is_rotated() {
    let shop = Shop::open().await;
    let issue = async || {
        let request = keyed(&shop, &shop.dana, "k", "/v1/tokens", json!({"name": "ci"}));
        request.send().await.ok()["token"].as_str().unwrap().to_owned()
    };
    let tokens = [issue().await, issue().await, issue().await];
    for earlier in &tokens[..2] {
        shop.get(earlier, "/v1/me").await.refused(401, "unauthenticated");
    }
    assert_eq!(shop.get(&tokens[2], "/v1/me").await.ok()["actor"], "service:ci");
}

#[tokio::test]
async fn an_approval_outlives_its_client_and_keeps_its_key() {
    let shop = Shop::open().await;
    let policy = crate::shop::policy(&shop.upstream);
    shop.write("ambit.yaml", &policy.replace("slow: { tier: draft", "slow: { tier: external"));
    shop.cli(Some(&shop.dana), &["apply", "--yes"]).await.success();
    let id = shop.hold("slow", json!({"ms": 3000})).await;
    let digest = shop.get(&shop.omar, &format!("/v1/calls/{id}")).await.ok()["digest"].take();
    let path = format!("/v1/calls/{id}/approve");
    let approve = keyed(&shop, &shop.omar, "k", &path, json!({"digest": digest}));

    let client = tokio::spawn(approve.clone().send());
    eventually("the call is sent", || shop.upstream.call_count() == 1).await;
    client.abort();
    let mut reply = approve.clone().send().await;
    while reply.status != 200 {
        reply.refused(409, "in_flight");
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        reply = approve.clone().send().await;
    }
    assert_eq!(reply.json()["status"], "completed");
    assert_eq!(shop.upstream.call_count(), 1);
}
