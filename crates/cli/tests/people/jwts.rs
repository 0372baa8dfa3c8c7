//! Agents and services that present a JWT.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use ring::hmac;
use serde_json::{Value, json};

use crate::{
    issuer::{Issuer, now, public_key, sign, unsigned, with},
    office::{Office, text},
};

fn trusting(issuer: &Issuer, subjects: &str) -> String {
    format!(r#"issuers: {{ cloud: {{ issuer: "{}", subjects: {{ {subjects} }} }} }}"#, issuer.url)
}

async fn open() -> (Office, Issuer, Value) {
    let issuer = Issuer::start().await;
    let office = Office::open(&trusting(&issuer, "pod-7: clerk, runner: ci")).await;
    let audience = format!("{}/mcp", office.node.runtime.public_url());
    let claims = json!({"iss": issuer.url, "sub": "pod-7", "aud": audience, "exp": now() + 600});
    (office, issuer, claims)
}

#[tokio::test]
async fn a_jwt_is_verified_once_named_in_the_ledger_and_can_be_revoked() {
    let (office, issuer, claims) = open().await;
    let (jwt, call) = (sign(0, &claims), json!({"tool": "echo", "arguments": {}}));
    for _ in 0..3 {
        assert_eq!(
            office.node.post(&jwt, "/v1/calls", call.clone()).await.ok()["status"],
            "completed"
        );
    }
    assert_eq!(issuer.state.lock().unwrap().key_fetches, 1);
    let me = office.other.get(&jwt, "/v1/me").await.ok();
    assert_eq!(me["actor"], "agent:clerk");
    assert_eq!(office.export().await.matches(r#""form":"jwt""#).count(), 1);
    let service = sign(0, &with(claims, json!({"sub": "runner"})));
    assert_eq!(office.node.get(&service, "/v1/me").await.ok()["actor"], "service:ci");

    office.files.cli(None, &["revoke", text(&me["via"])]).await.success();
    for node in [&office.node, &office.other] {
        node.post(&jwt, "/v1/calls", call.clone()).await.refused(401, "unauthenticated");
    }
    office.change("", &[]).await.ok();
    office.other.get(&service, "/v1/me").await.refused(401, "unauthenticated");
}

#[tokio::test]
async fn a_jwt_with_anything_wrong_is_refused() {
    let (office, _issuer, claims) = open().await;
    let changed = |changes| sign(0, &with(claims.clone(), changes));
    let shared = unsigned("HS256", 0, &claims);
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &public_key(0)), shared.as_bytes());
    let other_signature = sign(1, &claims).rsplit('.').next().unwrap().to_owned();
    for (jwt, why) in [
        (changed(json!({"aud": "https://other.example"})), "no policy names"),
        (changed(json!({"aud": null})), "no policy names"),
        (changed(json!({"iss": "https://other.example"})), "no policy names"),
        (changed(json!({"sub": "dana"})), "no policy names"),
        (changed(json!({"exp": now() - 5})), "expired"),
        (changed(json!({"exp": null})), "lacks"),
        (changed(json!({"nbf": now() + 3600})), "not valid yet"),
        (changed(json!({"nbf": "later"})), "usual type"),
        (format!("{}.", unsigned("none", 0, &claims)), "cannot be read"),
        (format!("{shared}.{}", BASE64.encode(tag)), "no public key"),
        (format!("{}.{other_signature}", unsigned("EdDSA", 0, &claims)), "no public key"),
        (changed(json!({"padding": "x".repeat(20_000)})), "longer"),
        ("ey.ey".into(), "cannot be read"),
    ] {
        let said = office.node.get(&jwt, "/v1/me").await.refused(401, "unauthenticated");
        assert!(said.contains(why), "{why}: {said}");
    }
}

#[tokio::test]
async fn no_policy_can_make_a_jwt_a_person() {
    let (office, issuer, _) = open().await;
    let refused = office.change(&trusting(&issuer, "pod-7: dana"), &[]).await;
    assert!(refused.refused(422, "invalid_policy").contains("a JWT never is one"));
    let plain = r#"issuers: { a: { issuer: "http://issuer.example", subjects: {} } }"#;
    assert!(office.change(plain, &[]).await.refused(422, "invalid_policy").contains("https://"));
}

#[tokio::test]
async fn a_new_key_is_picked_up_and_the_old_one_dropped() {
    let (office, issuer, claims) = open().await;
    office.node.get(&sign(0, &claims), "/v1/me").await.ok();
    issuer.state.lock().unwrap().key = 1;
    let mut tries = 0..600;
    while office.node.get(&sign(1, &claims), "/v1/me").await.status != 200 {
        tries.next().expect("the new key was never fetched");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    assert_eq!(issuer.state.lock().unwrap().key_fetches, 2);
    let by_old_key = sign(0, &with(claims, json!({"jti": "2"})));
    office.node.get(&by_old_key, "/v1/me").await.refused(401, "unauthenticated");
}

#[tokio::test]
async fn a_stranger_at_mcp_is_told_of_the_issuers_if_there_are_any() {
    let (office, issuer, claims) = open().await;
    let path = "/.well-known/oauth-protected-resource/mcp";
    let knock = || office.node.request("POST", "/mcp").body("{}").send();
    let pointer = format!(r#"resource_metadata="{}{path}""#, office.node.runtime.public_url());
    assert!(knock().await.header("www-authenticate").unwrap().ends_with(&pointer));
    let metadata = office.node.request("GET", path).send().await.ok();
    assert_eq!(metadata["resource"], claims["aud"]);
    assert_eq!(metadata["authorization_servers"], json!([issuer.url]));

    office.change("", &[]).await.ok();
    assert_eq!(knock().await.header("www-authenticate"), Some(r#"Bearer realm="ambit""#));
    office.node.request("GET", path).send().await.refused(404, "not_found");
}
