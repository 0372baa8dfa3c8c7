//! What tenants share, and what they cannot do to each other.

use std::fs;

use ambit_testkit::{Ambit, Database};
use serde_json::json;
use tokio::task::JoinSet;

use crate::{
    fleet::{Fleet, add},
    site::{BINARY, copy_keys, id, lifting, of_kind, standing, verified},
};

#[tokio::test]
async fn a_fleet_operator_stops_one_agent_or_all_in_every_tenant_and_only_they_lift_it() {
    let fleet = Fleet::open().await;
    let dana = fleet.token_in("a", "dana").await;
    for words in [&["stop", "fleet"][..], &["stop", "agent:support", "--all-tenants"]] {
        let refused = fleet.cli(Some(&dana), &[words, &["--reason", "r"]].concat()).await;
        refused.refused("fleet_operator");
    }
    let one = fleet.run(&fleet.fay, "stop agent:support --all-tenants").await;
    assert_eq!(fleet.outcome("b", "halted").await, "completed");
    let all = fleet.run(&fleet.fay, "stop fleet").await;
    assert_eq!(fleet.outcome("b", "halted").await, "denied fleet_stopped");
    lifting(&fleet, &dana, &all).send().await.refused(403, "forbidden");
    lifting(&fleet, &fleet.fay, &all).send().await.ok();
    for tenant in ["a", "b"] {
        assert_eq!(fleet.outcome(tenant, "support").await, "denied agent_paused");
        assert_eq!(fleet.outcome(tenant, "halted").await, "completed");
    }
    let ledger = verified(&fleet, &dana, &[]).await;
    let made = of_kind(&ledger, "stop.made")[0];
    assert_eq!((&made["stop"], &made["from"]), (&one["stopId"], &json!("hq")));
}

#[tokio::test]
async fn a_fleet_operator_sees_no_content_even_of_their_own_tenant() {
    let fleet = Fleet::open().await;
    for tenant in ["a", "hq"] {
        let agent = fleet.token_in(tenant, "support").await;
        let call = fleet.call(&agent, "refund", json!({"order": "secret"})).await;
        let path = format!("/v1/calls/{}", id(&call));
        fleet.get(&fleet.fay, &path).await.refused(404, "not_found");
        fleet.get(&fleet.fay, &(path + "/why")).await.refused(403, "forbidden");
    }
    assert_eq!(fleet.get(&fleet.fay, "/v1/calls").await.ok()["items"], json!([]));
    for path in ["/v1/ledger", "/v1/ledger/export", "/v1/policy"] {
        fleet.get(&fleet.fay, path).await.refused(403, "forbidden");
    }
}

#[tokio::test]
async fn a_new_tenant_inherits_a_fleet_stop_and_not_one_that_was_lifted() {
    let mut fleet = Fleet::open().await;
    let lifted = fleet.run(&fleet.fay, "stop fleet").await;
    lifting(&fleet, &fleet.fay, &lifted).send().await.ok();
    let stop = fleet.run(&fleet.fay, "stop agent:support --all-tenants").await;
    add(&mut fleet.ambit, "new", "");
    fleet.ambit.restart().await;
    assert_eq!(fleet.outcome("new", "support").await, "denied agent_paused");
    lifting(&fleet, &fleet.fay, &stop).send().await.ok();
    assert_eq!(fleet.outcome("new", "support").await, "completed");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn a_fleet_stop_reaches_a_tenant_that_only_another_node_serves() {
    let database = Database::fresh();
    let node = || Ambit::prepare_on(BINARY, "", Some(database.url()));
    let (fleet, mut other) = (Fleet::on(node()).await, node());
    copy_keys(&fleet, &other);
    fs::copy(fleet.path("shared.yaml"), other.path("shared.yaml")).unwrap();
    add(&mut other, "far", "");
    other.restart().await;
    let agent = other.token("support").await;
    let stop = fleet.run(&fleet.fay, "stop fleet").await;
    assert_eq!(standing(&other.call(&agent, "echo", json!({})).await), "denied fleet_stopped");
    lifting(&fleet, &fleet.fay, &stop).send().await.ok();
    assert_eq!(standing(&other.call(&agent, "echo", json!({})).await), "completed");
}

#[tokio::test]
async fn a_tenant_declines_an_agent_and_no_other_notices() {
    let fleet = Fleet::open().await;
    let (decliner, other) = (fleet.token_in("a", "dana").await, fleet.token_in("b", "dana").await);
    let before = fleet.entries(&other).await;
    let declined = fleet.run(&decliner, "decline support").await;
    assert_eq!(fleet.outcome("a", "support").await, "denied agent_declined");
    assert_eq!(fleet.entries(&other).await, before);
    for token in [&other, &fleet.fay] {
        assert_eq!(fleet.get(token, "/v1/stops").await.ok()["items"], json!([]));
        assert_eq!(fleet.get(token, "/v1/agents/support").await.ok()["state"], "active");
        lifting(&fleet, token, &declined).send().await.refused(404, "not_found");
    }
    assert_eq!(fleet.outcome("b", "support").await, "completed");
}

#[tokio::test]
async fn an_owners_token_changes_neither_upstreams_nor_who_operates_the_fleet() {
    let fleet = Fleet::open().await;
    let dana = fleet.token_in("hq", "dana").await;
    let apply = async |file, from: &str, to: &str| {
        let text = fs::read_to_string(fleet.path(file)).unwrap();
        assert!(text.contains(from));
        fleet.write(file, &text.replace(from, to));
        let applied = fleet.cli(Some(&dana), &["apply", "-c", "hq.yaml", "--yes"]).await;
        fleet.write(file, &text);
        applied
    };
    for (file, from, to) in [
        ("shared.yaml", "/mcp", "/elsewhere"),
        ("shared.yaml", "timeout: 5m", r#"headers: { X-Path: "${PATH}" }"#),
        ("shared.yaml", "[owner,", "[fleet_operator, owner,"),
        ("hq.yaml", "holds:", "services: { bot: { roles: [fleet_operator] } }\nholds:"),
    ] {
        apply(file, from, to).await.refused("only on the server's host");
    }
    fleet.post(&dana, "/v1/tokens", json!({"name": "fay"})).await.refused(403, "forbidden");
    apply("shared.yaml", r#"["*"]"#, "[note]").await.success();
    assert_eq!(fleet.outcome("hq", "support").await, "denied not_granted");
    assert_eq!(fleet.outcome("a", "support").await, "completed");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn a_tenant_whose_work_piles_up_does_not_hold_up_another() {
    let database = Database::fresh();
    let fleet = Fleet::on(Ambit::prepare_on(BINARY, "", Some(database.url()))).await;
    let (busy, quiet) =
        (fleet.token_in("a", "support").await, fleet.token_in("b", "support").await);
    let _head = database.begin(
        "DO $$ BEGIN PERFORM FROM heads JOIN tenants ON tenant = number WHERE name = 'a' FOR UPDATE OF heads; END $$",
    );
    let call = fleet.request("POST", "/v1/calls").token(&busy).body(json!({"tool": "echo"}));
    let mut waiting: JoinSet<_> = (0..200).map(|_| call.clone().try_send()).collect();
    for _ in 0..10 {
        let call = fleet.call(&quiet, "note", json!({})).await;
        fleet.get(&quiet, &format!("/v1/calls/{}", id(&call))).await.ok();
    }
    assert!(waiting.try_join_next().is_none(), "the quiet tenant waited for the busy one");
    assert_eq!(fleet.upstream.call_count(), 10);
}
