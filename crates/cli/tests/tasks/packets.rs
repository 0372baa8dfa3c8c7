//! A session gets its packet, and nothing else.

use serde_json::json;

use crate::bank::{Bank, Session, each, says, standing, text, words};

#[tokio::test]
async fn a_packet_holds_what_both_the_task_type_and_the_contract_allow() {
    let bank = Bank::open(&[]).await;
    let case = json!({"id": "C-9", "type": "arrears", "stage": "first"});
    let task = bank.task(json!({"case": case})).await;
    let session = Session::from(bank.assign(&task, "collector").await.ok());
    let packet = &session.opened["packet"];
    assert_eq!((&packet["subject"], &packet["case"]), (&json!("L-1"), &case));
    assert_eq!(packet["allowedTools"], json!(["get_loan", "note", "send", "tag", "web"]));
    let facts = &packet["allowedFacts"];
    assert_eq!(each(facts, "name"), ["due", "card"]);
    assert_eq!((&facts[0]["value"], &facts[1]["value"]), (&json!(120), &json!("****1234")));
    let evidence = bank.read(&format!("calls/{}", text(&facts[0]["evidenceId"]))).await;
    assert_eq!(evidence["result"]["structuredContent"], json!({"id": "L-1", "due": 120}));

    let again = bank.get(&session.token, &format!("/v1/sessions/{}/packet", session.id)).await.ok();
    assert_eq!(
        (&again["packet"], &again["signedPacket"]),
        (packet, &session.opened["signedPacket"])
    );
    bank.assign(&task, "collector").await.refused(409, "wrong_state");
    bank.assign(&bank.task(json!({})).await, "clerk").await.refused(409, "not_eligible");
}

#[tokio::test]
async fn a_fact_outside_the_packet_appears_nowhere_that_the_agent_can_read() {
    let rules = r#"rules:
  - { name: risky, tools: [note], require: "facts.score == 'low'" }
  - { name: broken, tools: [get_loan], require: "int(facts.score) > int(facts.card)" }
  - { name: scored, tools: [send], require: "facts.score != '' && facts.card != ''" }"#;
    let bank = Bank::open(&[("#policy", rules)]).await;
    let (session, own) = (bank.session().await, bank.token("collector").await);
    let held = bank.hold(&session.token).await;
    let shown = bank.approve(&bank.token("omar").await, &held).await;
    says(&shown.text, &["SECRET-SCORE", "4111111111111234"]);

    let mut heard = session.opened.to_string();
    for (tool, wanted) in [("note", "denied rule"), ("get_loan", "denied rule_error")] {
        let call = bank.call(&session.token, tool, json!({"id": "L-1"})).await;
        assert_eq!(standing(&call), wanted);
        heard += &call.to_string();
    }
    assert_eq!(bank.tries(&session.token, "record").await, "denied not_granted");
    let all = bank.read("calls").await;
    for token in [&session.token, &own] {
        for id in each(&all["items"], "callId") {
            heard += &bank.get(token, &format!("/v1/calls/{id}")).await.text;
            heard += &bank.get(token, &format!("/v1/calls/{id}/why")).await.text;
            heard += &bank.over_mcp(token, "ambit_wait", json!({"callId": id})).await.to_string();
        }
        for path in ["calls", "tasks", "ledger", "policy", &format!("tasks/{}", session.task)] {
            heard += &bank.get(token, &format!("/v1/{path}")).await.text;
        }
    }
    assert!(heard.contains(&held) && !heard.contains("SECRET") && !heard.contains("41111111"));
}

#[tokio::test]
async fn the_level_is_the_lowest_ceiling_and_the_answer_says_which() {
    let ceilings = "ceilings: { channel: { phone: draft, mail: act } }";
    let bank = Bank::open(&[("#policy", ceilings)]).await;
    let open = async |channel, agent, level: Option<&str>| {
        let task = bank.task(json!({"channel": channel})).await;
        let body = json!({"taskId": task, "agent": agent, "level": level});
        let session = Session::from(bank.post(&bank.dana, "/v1/sessions", body).await.ok());
        let level = words(&session.opened, &["effectiveLevel", "cutBy"]);
        format!("{level}: {}", bank.tries(&session.token, "note").await)
    };
    assert_eq!(open("mail", "collector", None).await, "propose license: completed");
    assert_eq!(open("phone", "collector", Some("act")).await, "draft channel: completed");
    assert_eq!(open("mail", "helper", Some("act")).await, "draft contract: completed");
    let lowered = open("mail", "collector", Some("observe")).await;
    assert_eq!(lowered, "observe request: denied above_level");
    bank.run(&bank.dana, "waive collector --reason Trial.").await.success();
    assert_eq!(open("mail", "collector", None).await, "act contract: completed");
}

#[tokio::test]
async fn sensitivity_and_jurisdiction_cut_the_level_too() {
    for label in ["sensitivity", "jurisdiction"] {
        let ceilings = format!("ceilings: {{ {label}: {{ strict: observe, easy: act }} }}");
        let bank = Bank::open(&[("#policy", &ceilings)]).await;
        for (value, level, note) in [
            ("strict", format!("observe {label}"), "denied above_level"),
            ("easy", "propose license".into(), "completed"),
        ] {
            let task = bank.task(json!({label: value})).await;
            let session = Session::from(bank.assign(&task, "collector").await.ok());
            assert_eq!(words(&session.opened, &["effectiveLevel", "cutBy"]), level);
            assert_eq!(bank.tries(&session.token, "note").await, note);
        }
    }
}

#[tokio::test]
async fn an_agent_cannot_step_around_its_packet() {
    let bank = Bank::open(&[]).await;
    let (session, own) = (bank.session().await, bank.token("collector").await);
    assert_eq!(bank.tries(&own, "get_loan").await, "denied out_of_scope");
    assert_eq!(bank.listed(&own).await, "ambit_claim");
    assert_eq!(bank.tries(&session.token, "disconnect").await, "denied not_granted");
    let other = bank.call(&session.token, "get_loan", json!({"id": "L-2"})).await;
    assert_eq!(standing(&other), "denied out_of_scope");
    let stranger = bank.session().await;
    let path = format!("/v1/sessions/{}/packet", session.id);
    bank.get(&stranger.token, &path).await.refused(404, "not_found");
    bank.post(&session.token, "/v1/sessions/claim", json!({})).await.refused(403, "forbidden");

    assert_eq!(bank.tries(&session.token, "get_loan").await, "completed");
    bank.end(&session, "completed").await.ok();
    assert_eq!(bank.tries(&session.token, "get_loan").await, "denied session_ended");
    assert_eq!(bank.upstream.calls_to("get_loan").len(), 1);
}

#[tokio::test]
async fn a_session_cannot_write_once_a_resource_has_moved() {
    let pinned = ("count: { tool: counter }", "count: { tool: counter, version: result }");
    let bank = Bank::open(&[pinned, ("[due, card, score]", "[count]")]).await;
    let session = bank.session().await;
    assert_eq!(session.opened["packet"]["resourceVersions"], json!({"count": 1}));
    assert_eq!(bank.tries(&session.token, "send").await, "denied out_of_scope");
    assert_eq!(bank.tries(&session.token, "get_loan").await, "completed");
}
