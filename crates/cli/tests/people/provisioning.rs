//! SCIM, as Okta and Microsoft Entra speak it. `tests/identity` runs an outside client.

use ambit_core::Status;
use ambit_testkit::Reply;
use serde_json::{Value, json};

use crate::office::{Office, text};

const IDENTITY: &str = "scim: true, groups: { risk: [approver], audit: [auditor] }, accounts: { omar: omar@acme.example }";

struct Provider {
    office: Office,
    token: String,
}

impl Provider {
    async fn open() -> Self {
        let office = Office::open(IDENTITY).await;
        Self { token: office.files.token("okta").await, office }
    }

    async fn send(&self, method: &str, path: &str, body: Value) -> Reply {
        let request = self.office.node.request(method, &format!("/scim/v2/{path}"));
        request.token(&self.token).body(body).send().await
    }

    /// Gives its path.
    async fn make(&self, kind: &str, body: Value) -> String {
        let made = self.send("POST", kind, body).await;
        assert_eq!(made.status, 201, "{}", made.text);
        format!("{kind}/{}", text(&made.json()["id"]))
    }

    async fn patch(&self, path: &str, operation: Value) -> Reply {
        self.send("PATCH", path, json!({"Operations": [operation]})).await
    }

    /// A new user in the group `risk`: their path, the group's, and their name in Ambit.
    async fn approver(&self) -> (String, String, String) {
        let user =
            self.make("Users", json!({"userName": "ana@acme.example", "active": true})).await;
        let group = json!({"displayName": "risk", "members": [{"value": id(&user)}]});
        let group = self.make("Groups", group).await;
        let name = text(&self.office.read("people").await["items"][0]["name"]).to_owned();
        (user, group, name)
    }
}

fn id(path: &str) -> &str {
    path.split_once('/').unwrap().1
}

#[tokio::test]
async fn every_way_of_removing_someone_ends_their_access_at_once() {
    let provider = Provider::open().await;
    let office = &provider.office;
    let patch = |operation| json!({"Operations": [operation]});
    for (method, of_user, body) in [
        ("PATCH", true, patch(json!({"op": "replace", "value": {"active": false}}))),
        ("PATCH", true, patch(json!({"op": "Replace", "path": "active", "value": "False"}))),
        ("PUT", true, json!({"userName": "ana@acme.example", "active": false})),
        ("DELETE", true, json!({})),
        ("PATCH", false, patch(json!({"op": "remove", "path": "members[value eq \"ID\"]"}))),
        (
            "PATCH",
            false,
            patch(json!({"op": "Remove", "path": "members", "value": [{"value": "ID"}]})),
        ),
        ("PATCH", false, patch(json!({"op": "replace", "path": "members", "value": []}))),
        ("PATCH", false, patch(json!({"op": "replace", "value": {"displayName": "sales"}}))),
        ("DELETE", false, json!({})),
    ] {
        let (user, group, name) = provider.approver().await;
        let (browser, mut key) = office.with_passkey(&name).await;
        let token =
            office.node.post(&office.host(), "/v1/tokens", json!({"name": name})).await.ok();
        let mut browser = browser.on(&office.other);
        assert_eq!(browser.who().await, "ana approver");

        let body: Value = body.to_string().replace("ID", id(&user)).parse().unwrap();
        let removed =
            provider.send(method, if of_user { &user } else { &group }, body.clone()).await;
        assert!(removed.status < 300, "{body}: {}", removed.text);
        assert_eq!(browser.who().await, "nobody", "{method} {body}");
        office.other.get(text(&token["token"]), "/v1/me").await.refused(401, "unauthenticated");
        browser.sign_in(&mut key).await.refused(403, "passkey_refused");
        for path in [user, group] {
            provider.send("DELETE", &path, json!({})).await;
        }
    }
}

#[tokio::test]
async fn the_yes_of_someone_who_has_been_removed_no_longer_counts() {
    let provider = Provider::open().await;
    let (office, call) = (&provider.office, provider.office.hold("wire", json!({})).await);
    let (user, _, name) = provider.approver().await;
    let (mut ana, mut anas) = office.with_passkey(&name).await;
    let (olga, mut olgas) = office.with_passkey("olga").await;
    assert_eq!(ana.take(&call, &mut anas).await.unwrap().status, Status::Held);
    provider.send("DELETE", &user, json!({})).await;
    assert_eq!(olga.on(&office.other).take(&call, &mut olgas).await.unwrap().status, Status::Held);
    assert_eq!(office.upstream.call_count(), 0);
}

#[tokio::test]
async fn a_named_person_follows_their_own_account_and_no_namesake() {
    let provider = Provider::open().await;
    let office = &provider.office;
    let (mut omar, mut key) = office.with_passkey("omar").await;
    let user = provider.make("Users", json!({"userName": "Omar@acme.example"})).await;
    let set = |path: &str, value: Value| json!({"op": "replace", "path": path, "value": value});
    provider.patch(&user, set("userName", json!("o.k@acme.example"))).await.ok();
    provider.patch(&user, set("active", json!(false))).await.ok();
    provider.send("PUT", &user, json!({"userName": "o.k@acme.example"})).await.ok();
    assert_eq!(omar.who().await, "nobody");
    omar.sign_in(&mut key).await.refused(403, "passkey_refused");

    // A change, and so a rollback too, does not bring him back.
    office.change(IDENTITY, &[("wait: 0s", "wait: 1ms")]).await.ok();
    provider.make("Users", json!({"userName": "omar@acme.example", "active": true})).await;
    let terms = office.hold("send", json!({})).await["terms"].take();
    assert_eq!(terms["approvers"], json!(["olga"]));

    provider.patch(&user, set("active", json!(true))).await.ok();
    omar.sign_in(&mut key).await.ok();
    assert_eq!(omar.who().await, "omar approver");
}

#[tokio::test]
async fn a_newly_named_account_is_the_one_that_has_the_user_name_now() {
    let provider = Provider::open().await;
    let office = &provider.office;
    let former = provider.make("Users", json!({"userName": "olga@acme.example"})).await;
    provider.send("PUT", &former, json!({"userName": "o.berg@acme.example"})).await.ok();
    let user = provider.make("Users", json!({"userName": "olga@acme.example"})).await;
    let both = IDENTITY.replace("accounts: {", "accounts: { olga: olga@acme.example,");
    office.change(&both, &[]).await.ok();
    let olga = office.sign_in("olga").await;
    provider.send("DELETE", &former, json!({})).await;
    assert_eq!(olga.who().await, "olga approver");
    provider.send("DELETE", &user, json!({})).await;
    assert_eq!(olga.who().await, "nobody");
}

#[tokio::test]
async fn what_a_group_gives_is_policy_and_an_owner_cannot_provision() {
    let provider = Provider::open().await;
    let (office, (.., name)) = (&provider.office, provider.approver().await);
    let more =
        office.change(&IDENTITY.replace("[approver]", "[approver, reviewer]"), &[]).await.ok();
    let comparison = &more["change"]["preview"]["comparison"];
    assert_eq!(comparison["direction"], "loosens");
    assert!(comparison.to_string().contains(&format!("people.{name}.roles")), "{comparison}");
    let too_much = office.change(&IDENTITY.replace("[approver]", "[fleet_operator]"), &[]).await;
    too_much.refused(422, "invalid_policy");

    for name in ["okta", &name] {
        let issued = office.node.post(&office.dana, "/v1/tokens", json!({"name": name})).await;
        issued.refused(403, "forbidden");
    }
    for (token, status) in [(&*office.dana, 403), (&office.clerk, 403), ("none", 401)] {
        assert_eq!(
            office.node.post(token, "/scim/v2/Users", json!({"userName": "x"})).await.status,
            status
        );
    }
    office.node.get(&provider.token, "/v1/agents").await.refused(403, "forbidden");
}

#[tokio::test]
async fn a_bad_request_says_what_is_wrong_and_changes_nothing() {
    let provider = Provider::open().await;
    let (user, ..) = provider.approver().await;
    let before = provider.send("GET", &user, json!({})).await.ok();
    let rename = json!({"op": "replace", "path": "displayName", "value": "Ana"});
    let then = |operation| json!({"Operations": [rename, operation]});
    for (method, path, body, want) in [
        ("POST", "Users", json!({"userName": "ANA@acme.example"}), "uniqueness"),
        ("POST", "Users", json!({"userName": "a\nb"}), "invalidValue"),
        ("POST", "Users", json!([]), "invalidSyntax"),
        ("GET", "Users?filter=userName%20co%20%22a%22", json!({}), "invalidFilter"),
        (
            "PATCH",
            &user,
            then(json!({"op": "add", "path": "active", "value": "no"})),
            "invalidValue",
        ),
        ("PATCH", &user, then(json!({"op": "remove", "path": "userName"})), "mutability"),
        ("PATCH", &user, then(json!({"op": "remove", "path": "emails[type"})), "invalidPath"),
        ("PATCH", &user, then(json!({"op": "remove"})), "noTarget"),
    ] {
        assert_eq!(
            provider.send(method, path, body.clone()).await.json()["scimType"],
            want,
            "{body}"
        );
    }
    let found =
        provider.send("GET", "Users?filter=userName+eq+%22ANA@acme.example%22", json!({})).await;
    assert_eq!(found.ok()["Resources"], json!([before]));

    let email =
        json!({"op": "Add", "path": "emails[type eq \"work\"].value", "value": "a@b.example"});
    let emails = provider.patch(&user, email).await.ok()["emails"].take();
    assert_eq!(emails, json!([{"type": "work", "value": "a@b.example"}]));
    let unkept = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User:department";
    provider.patch(&user, json!({"op": "Add", "path": unkept, "value": "Risk"})).await.ok();
}
