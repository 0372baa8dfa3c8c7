//! Who an ID token makes someone. `tests/identity` runs the flow against a real provider.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

use crate::{
    authenticator::Authenticator,
    issuer::{Issuer, now, sign, with},
    office::{Browser, Office},
};

fn field(query: &str, name: &str) -> String {
    let mut pairs = query.split(['?', '&']).filter_map(|pair| pair.split_once('='));
    pairs.find(|(own, _)| *own == name).unwrap().1.into()
}

async fn open() -> (Office, Issuer) {
    let issuer = Issuer::start().await;
    let identity = format!(
        r#"oidc: {{ issuer: "{}", client_id: ambit }}, accounts: {{ omar: omar@acme.example }},
  groups: {{ risk: [approver], audit: [auditor] }}"#,
        issuer.url
    );
    (Office::open(&identity).await, issuer)
}

/// Gives the URL at the provider.
async fn depart(browser: &mut Browser) -> String {
    let start = browser.node.request("GET", "/auth/oidc/start?tenant=default&next=/inbox");
    let host = browser.node.runtime.public_url().replace("http://", "");
    browser.send(start.header("host", &host)).await.header("location").unwrap().into()
}

/// Gives where the browser is sent next.
async fn come_back(browser: &mut Browser, issuer: &Issuer, trip: &str, changes: Value) -> String {
    let claims = json!({"iss": issuer.url, "aud": "ambit", "exp": now() + 60, "sub": "u1",
        "nonce": field(trip, "nonce"), "email": "ana@acme.example", "email_verified": true});
    issuer.state.lock().unwrap().id_token = sign(0, &with(claims, changes));
    let path = format!("/auth/oidc/callback/default?code=c&state={}", field(trip, "state"));
    let request = browser.node.request("GET", &path);
    browser.send(request).await.header("location").unwrap().into()
}

async fn visit(office: &Office, issuer: &Issuer, changes: Value) -> Browser {
    let mut browser = office.node.browser();
    let trip = depart(&mut browser).await;
    come_back(&mut browser, issuer, &trip, changes).await;
    browser
}

#[tokio::test]
async fn only_the_browser_that_began_finishes_and_only_once() {
    let (office, issuer) = open().await;
    let (mut browser, mut other) = (office.node.browser(), office.node.browser());
    let (trip, risk) = (depart(&mut browser).await, json!({"groups": ["risk"]}));
    depart(&mut other).await;
    let failed = "/sign-in?error=oidc";
    assert_eq!(come_back(&mut other, &issuer, &trip, risk.clone()).await, failed);
    for wrong in [
        json!({"nonce": "other"}),
        json!({"nonce": null}),
        json!({"aud": "other"}),
        json!({"aud": ["ambit", "other"]}),
        json!({"azp": "other"}),
        json!({"iss": "https://other.example"}),
        json!({"exp": now() - 120}),
    ] {
        assert_eq!(come_back(&mut browser, &issuer, &trip, wrong.clone()).await, failed, "{wrong}");
    }

    let (mut browser, mut copy) = (browser.on(&office.other), browser);
    assert_eq!(come_back(&mut browser, &issuer, &trip, risk.clone()).await, "/inbox");
    assert_eq!(browser.who().await, "ana approver");
    let verifier = field(&issuer.state.lock().unwrap().grant, "code_verifier");
    assert_eq!(BASE64.encode(digest(&SHA256, verifier.as_bytes())), field(&trip, "code_challenge"));
    assert_eq!(come_back(&mut copy, &issuer, &trip, risk).await, failed);
}

#[tokio::test]
async fn no_claim_makes_someone_another_person() {
    let (office, issuer) = open().await;
    for (claims, who) in [
        (json!({"sub": "u1", "email": "omar@acme.example", "email_verified": false}), "nobody"),
        (json!({"sub": "u1", "email": "omar@acme.example", "email_verified": null}), "nobody"),
        (json!({"sub": "dana", "email": "dana", "groups": ["audit"]}), "dana auditor"),
        (json!({"sub": "u2", "email": "omar@other.example", "groups": "sales"}), "nobody"),
        (json!({"sub": "u3", "email": "Omar@acme.example", "groups": ["audit"]}), "omar approver"),
        (json!({"sub": "u4", "email": "omar@acme.example", "groups": ["risk"]}), "nobody"),
        (json!({"sub": "dana", "email": "omar@acme.example", "groups": ["audit"]}), "dana auditor"),
        (json!({"sub": "u3", "email": "renamed@acme.example"}), "omar approver"),
    ] {
        assert_eq!(visit(&office, &issuer, claims.clone()).await.who().await, who, "{claims}");
    }

    let forget =
        |token: &str| office.node.request("DELETE", "/v1/people/omar/account").token(token);
    forget(&office.dana).send().await.refused(403, "forbidden");
    let before = visit(&office, &issuer, json!({"sub": "u3"})).await;
    forget(&office.host()).send().await.ok();
    let after = visit(&office, &issuer, json!({"sub": "u4", "email": "omar@acme.example"})).await;
    assert_eq!([before.who().await, after.who().await], ["nobody", "omar approver"]);
}

#[tokio::test]
async fn a_group_that_is_lost_is_lost_in_every_browser() {
    let (office, issuer) = open().await;
    let first = visit(&office, &issuer, json!({"groups": ["risk", "audit"]})).await;
    assert_eq!(first.on(&office.other).who().await, "ana approver auditor");
    let second = visit(&office, &issuer, json!({"groups": ["audit"]})).await;
    assert_eq!([first.who().await, second.who().await], ["nobody", "ana auditor"]);
    let third = visit(&office, &issuer, json!({})).await;
    assert_eq!([second.who().await, third.who().await], ["nobody", "nobody"]);
}

#[tokio::test]
async fn the_provider_enrols_a_first_passkey_only_and_a_passkey_does_not_outlast_it() {
    let (office, issuer) = open().await;
    let mut ana = visit(&office, &issuer, json!({"groups": ["risk"]})).await;
    let mut key = Authenticator::new();
    let id = ana.enrol(&mut key).await.ok()["passkeyId"].take();
    ana.take(&office.hold("wipe", json!({})).await, &mut key).await.unwrap();
    assert_eq!(office.upstream.call_count(), 1);
    office.node.browser().sign_in(&mut key).await.refused(403, "forbidden");

    ana.caller().await.unwrap().remove_passkey(serde_json::from_value(id).unwrap()).await.unwrap();
    assert!(ana.enrol(&mut Authenticator::new()).await.refused(403, "forbidden").contains("first"));
}
