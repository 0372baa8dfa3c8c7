//! Links, cookies, and enrolling and signing in with a passkey.

use ambit_runtime::Code;
use ambit_server::browser_caller;
use http::{HeaderMap, HeaderName, Method};
use serde_json::json;

use crate::{
    authenticator::{Authenticator, PRESENT},
    office::{Office, text},
};

#[tokio::test]
async fn a_link_survives_being_looked_at_and_signs_in_once() {
    let office = Office::open("").await;
    let link = office.link("omar").await;
    for path in ["/sign-in", "/auth/link"] {
        let preview = office.node.request("GET", &format!("{path}?link={link}")).send().await;
        assert_eq!(preview.header("set-cookie"), None);
    }
    assert_eq!(&*office.node.runtime.link_holder(&link).await.unwrap(), "omar");

    let (mut one, mut two) = (office.node.browser(), office.other.browser());
    let form = format!("link={link}&next=/calls");
    let replies = tokio::join!(one.post("/auth/link", &form), two.post("/auth/link", &form));
    let mut replies = [replies.0, replies.1];
    replies.sort_by_key(|reply| reply.header("location").map(String::from));
    let [won, lost] = replies;
    assert_eq!(won.header("location"), Some("/calls"));
    assert!(won.header("set-cookie").unwrap().ends_with("Max-Age=43200; HttpOnly; SameSite=Lax"));
    assert_eq!(
        (lost.header("location"), lost.header("set-cookie")),
        (Some("/sign-in?error=link"), None)
    );
}

#[tokio::test]
async fn signing_in_never_leads_to_another_site() {
    let office = Office::open("").await;
    for next in
        ["//other.example", "/%5Cother.example", "https://other.example", "/%09/other.example"]
    {
        let form = format!("link={}&next={next}", office.link("omar").await);
        let reply = office.node.browser().post("/auth/link", form).await;
        assert_eq!(reply.header("location"), Some("/"), "{next}");
    }
}

#[tokio::test]
async fn only_the_host_makes_links_and_only_for_people() {
    let office = Office::open("").await;
    let ask = async |token: &str, name: &str| {
        office.node.post(token, "/v1/sign-in-links", json!({"name": name})).await
    };
    ask(&office.dana, "omar").await.refused(403, "forbidden");
    ask(&office.dana, "dana").await.refused(403, "forbidden");
    ask(&office.host(), "clerk").await.refused(400, "invalid_request");
    office.files.cli(None, &["sign-in", "dana"]).await.refused("only at a terminal");
}

#[tokio::test]
async fn no_credential_works_in_the_place_of_another() {
    let office = Office::open("").await;
    let (mut browser, link) = (office.sign_in("dana").await, office.link("dana").await);
    let cookie = browser.cookie.clone();
    let (name, secret) = cookie.rsplit_once('=').unwrap();
    for bearer in [secret, &link, &secret.replace("ambit-browser_", "ambit_")] {
        office.node.get(bearer, "/v1/me").await.refused(401, "unauthenticated");
    }
    browser.send(office.node.request("GET", "/v1/me")).await.refused(401, "unauthenticated");
    for value in
        [&office.dana, &link, &office.dana.replace("ambit_", "ambit-browser_"), &office.host()]
    {
        browser.cookie = format!("{name}={value}");
        assert_eq!(browser.who().await, "nobody");
        browser.enrol(&mut Authenticator::new()).await.refused(401, "unauthenticated");
    }
    let by_token = office.node.runtime.identify(&office.dana).await.unwrap();
    assert_eq!(by_token.may_enrol().await.unwrap_err().code, Code::Forbidden);
}

#[tokio::test]
async fn a_post_from_another_site_is_refused() {
    let office = Office::open("").await;
    let (browser, own) = (office.sign_in("omar").await, office.node.runtime.public_url());
    for (method, origin, site, passes) in [
        (Method::POST, Some(own), Some("same-origin"), true),
        (Method::GET, None, Some("cross-site"), true),
        (Method::POST, None, None, false),
        (Method::POST, Some("null"), None, false),
        (Method::POST, Some("http://localhost:3000"), None, false),
        (Method::POST, Some(own), Some("same-site"), false),
    ] {
        let given =
            [("cookie", Some(&*browser.cookie)), ("origin", origin), ("sec-fetch-site", site)];
        let given =
            given.map(|(name, it)| Some((HeaderName::from_static(name), it?.parse().unwrap())));
        let headers = HeaderMap::from_iter(given.into_iter().flatten());
        let caller = browser_caller(&office.node.runtime, &method, &headers).await;
        assert_eq!(caller.is_ok(), passes, "{method} {origin:?} {site:?}");
    }
    let form = format!("link={}", office.link("omar").await);
    office.node.request("POST", "/auth/link").body(form).send().await.refused(403, "forbidden");
}

#[tokio::test]
async fn signing_out_or_revoking_ends_the_cookie_on_every_node() {
    let office = Office::open("").await;
    let (mut first, second) = (office.sign_in("omar").await, office.sign_in("omar").await);
    let copy = first.on(&office.other);
    assert_eq!(copy.who().await, "omar approver");
    first.post("/auth/sign-out", "").await;
    assert_eq!([copy.who().await, second.who().await], ["nobody", "omar approver"]);

    let id = second.caller().await.unwrap().me().via.to_string();
    office.files.cli(None, &["revoke", &id]).await.success();
    assert_eq!(second.who().await, "nobody");
}

#[tokio::test]
async fn a_passkey_signs_its_person_in_until_it_is_removed() {
    let office = Office::open("").await;
    let (mut first, mut key) = office.with_passkey("omar").await;
    assert!(first.enrol(&mut key).await.refused(403, "passkey_refused").contains("already"));

    let mut phone = office.other.browser();
    let asked = phone.challenge(json!({"purpose": "sign_in"})).await.ok();
    let answer = json!({"assertion": key.get(&asked)});
    phone.post("/auth/passkeys/sign-in", &answer).await.ok();
    assert_eq!(phone.who().await, "omar approver");
    let replayed = office.node.browser().post("/auth/passkeys/sign-in", &answer).await;
    assert!(replayed.refused(403, "passkey_refused").contains("has been used"));

    let listed = office.files.cli(None, &["people", "--json"]).await.json();
    let id = text(&listed["items"][2]["passkeys"][0]["passkeyId"]);
    let olga = office.files.token("olga").await;
    let path = format!("/v1/passkeys/{id}");
    office.node.request("DELETE", &path).token(&olga).send().await.refused(404, "not_found");
    office.files.cli(None, &["people", "remove-passkey", id]).await.success();
    assert_eq!(phone.who().await, "nobody");
    phone.sign_in(&mut key).await.refused(403, "passkey_refused");
}

#[tokio::test]
async fn a_passkey_that_cannot_verify_its_user_is_not_enrolled() {
    let office = Office::open("").await;
    let (mut browser, mut key) = (office.sign_in("omar").await, Authenticator::new());
    key.flags = PRESENT;
    assert!(browser.enrol(&mut key).await.refused(403, "passkey_refused").contains("verify"));

    let asked = office.sign_in("olga").await.challenge(json!({"purpose": "enrol"})).await.ok();
    let for_olga = Authenticator::new().create(&asked);
    browser.post("/auth/passkeys/enrol", for_olga).await.refused(403, "passkey_refused");
    assert!(browser.caller().await.unwrap().passkeys().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_later_namesake_inherits_no_passkey() {
    let office = Office::open("").await;
    let (mut browser, mut key) = office.with_passkey("omar").await;
    office.change("", &[("omar:", "oscar:")]).await.ok();
    office.change("", &[]).await.ok();
    browser.sign_in(&mut key).await.refused(403, "passkey_refused");
    assert_eq!(browser.who().await, "nobody");
}
