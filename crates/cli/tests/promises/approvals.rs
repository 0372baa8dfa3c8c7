//! Only a person approves, never the one who asked, and only the exact stored call.

use serde_json::json;

use crate::shop::{Shop, id, race, standing};

#[tokio::test]
async fn of_decisions_made_together_one_wins_and_the_call_runs_at_most_once() {
    let shop = Shop::open(&[]).await;
    let pia = shop.token("pia").await;
    let mut completed = 0;
    for amount in 0..6 {
        let held = shop.view(&shop.hold(amount).await).await;
        let (yes, no) = (json!({"digest": held["digest"]}), json!({"reason": "no"}));
        let decisions =
            [(&shop.omar, "approve", &yes), (&pia, "approve", &yes), (&pia, "reject", &no)];
        let decisions = decisions.iter().cycle().take(if amount % 2 == 0 { 2 } else { 9 });
        let replies = race(decisions.map(|(token, verb, body)| {
            shop.request("POST", &format!("/v1/calls/{}/{verb}", id(&held))).token(token).body(body)
        }));
        let (won, lost): (Vec<_>, Vec<_>) =
            replies.await.into_iter().partition(|it| it.status == 200);
        lost.iter().for_each(|reply| drop(reply.refused(409, "wrong_state")));
        assert_eq!(won.len(), 1);
        completed += usize::from(won[0].json()["status"] == "completed");
    }
    assert!(completed >= 3);
    assert_eq!(shop.sent().len(), completed);
}

#[tokio::test]
async fn what_was_approved_is_what_runs_digit_for_digit() {
    let shop = Shop::open(&[]).await;
    let exact = r#"{"amount":20.10,"account":1234567890123456789012345}"#;
    let body = format!(r#"{{"tool":"refund","arguments":{exact}}}"#);
    let small = shop.request("POST", "/v1/calls").token(&shop.agent).body(&body);
    let neighbour = small.clone().body(body.replace("345}", "346}")).send().await.ok();
    let (small, large) = (small.send().await.ok(), shop.hold(2000).await);
    assert_ne!(id(&small), id(&neighbour));

    let other_digest = json!({"digest": shop.view(&small).await["digest"]});
    shop.decide(&shop.omar, &large, "approve", other_digest).await.refused(409, "digest_mismatch");
    assert!(shop.approve(&shop.omar, id(&small)).await.text.contains(exact));
    shop.decide(&shop.omar, &large, "reject", json!({"reason": "no"})).await.ok();
    assert_eq!(shop.sent(), [exact]);
}

#[tokio::test]
async fn an_approver_can_see_all_of_a_call_and_an_operator_none_of_its_content() {
    let shop = Shop::open(&[]).await;
    let arguments = json!({"amount": 1, "about": "é".repeat(50_000), "to": "eve\u{1b}[2K\u{202e}"});
    let path = format!("/v1/calls/{}", id(&shop.ask("refund", arguments.clone()).await));
    assert_eq!(shop.get(&shop.omar, &path).await.ok()["arguments"], arguments);
    assert_eq!(shop.get(&shop.token("ci").await, &path).await.ok().get("arguments"), None);
    shop.get(&shop.token("intern").await, &path).await.refused(404, "not_found");
    let listed = shop.cli(Some(&shop.omar), &["holds"]).await;
    assert!(!listed.success().contains(['\u{1b}', '\u{202e}']));
}

#[tokio::test]
async fn no_agent_service_or_person_without_the_role_approves_and_trying_is_recorded() {
    let shop = Shop::open(&[]).await;
    let held = shop.hold(20).await;
    for token in [&shop.agent, &shop.token("ci").await, &shop.dana] {
        shop.approve(token, id(&held)).await.refused(403, "forbidden");
    }
    let ledger = shop.ledger().await;
    let refused = ledger.iter().filter(|it| it["kind"] == "refused" && it["call"] == id(&held));
    let by: Vec<_> = refused.map(|entry| &entry["by"]).collect();
    assert_eq!(by, ["agent:support", "service:ci", "person:dana"]);
    assert_eq!((shop.view(&held).await["status"].as_str(), shop.sent().len()), (Some("held"), 0));
}

#[tokio::test]
async fn a_person_calls_through_the_same_gate_and_needs_someone_else_to_approve() {
    let shop = Shop::open(&[]).await;
    assert_eq!(standing(&shop.call(&shop.dana, "echo", json!({})).await), "denied not_granted");
    assert_eq!(standing(&shop.call(&shop.omar, "tag", json!({"share": 1})).await), "completed");
    let held = shop.call(&shop.omar, "refund", json!({"amount": 20})).await;
    shop.approve(&shop.omar, id(&held)).await.refused(403, "own_request");
    assert_eq!(
        standing(&shop.approve(&shop.token("pia").await, id(&held)).await.ok()),
        "completed"
    );
    assert_eq!(shop.sent().len(), 2);
}

#[tokio::test]
async fn the_first_of_two_approvals_survives_a_crash_and_runs_nothing() {
    let mut shop = Shop::open(&[]).await;
    let held = shop.ask("publish", json!({})).await;
    assert_eq!(shop.approve(&shop.omar, id(&held)).await.ok()["status"], "held");
    shop.restart().await;
    shop.approve(&shop.omar, id(&held)).await.refused(409, "already_approved");
    assert_eq!(shop.sent().len(), 0);
    assert_eq!(shop.approve(&shop.token("pia").await, id(&held)).await.ok()["status"], "completed");
}

#[tokio::test]
async fn a_token_takes_a_hand_over_only_where_the_tool_says_so() {
    let shop = Shop::open(&[]).await;
    let held = shop.ask("wipe", json!({})).await;
    assert_eq!(standing(&held), "held person_only");
    shop.approve(&shop.omar, id(&held)).await.refused(403, "passkey_required");
    assert_eq!(shop.sent().len(), 0);
    shop.apply(&[("tier: irreversible", "tier: irreversible, proof: token")]).await;
    let taken = shop.approve(&shop.omar, id(&held)).await.ok();
    assert_eq!((standing(&taken), &taken["takenBy"]), ("completed".into(), &json!("omar")));
}

#[tokio::test]
async fn a_call_that_the_policy_has_since_ruled_out_is_denied_when_approved() {
    let shop = Shop::open(&[]).await;
    let held = shop.hold(2000).await;
    shop.apply(&[("<= 5000", "<= 500")]).await;
    assert_eq!(standing(&shop.approve(&shop.omar, id(&held)).await.ok()), "denied rule");
    let told = shop.ask("refund", json!({"amount": 2000})).await;
    assert!(told["message"].as_str().unwrap().contains("That is too much."), "{told}");
    assert_eq!(shop.sent().len(), 0);
}
