use serde_json::json;

use crate::bureau::{Bureau, standing, text, words};

#[tokio::test]
async fn variables_are_filled_from_the_packet_and_cite_it() {
    let bureau = Bureau::open(&[]).await;
    let session = bureau.session().await;
    let draft = "{{loan.name}}: pay ${{ due|money }} at {{loan.rate | percent}} by {{loan.due_date | date}}, card {{card}}.";
    let output = bureau.write(&session, json!({"content": draft})).await;
    assert_eq!(output["content"], "Ann Lee: pay $1,517.10 at 7.5% by 5 May 2027, card ****1234.");
    assert_eq!(words(&output, "state groundingStatus band"), "held grounded C3", "{output}");
    assert_eq!(bureau.review("rita", &output, "accepted").await.ok()["state"], "accepted");

    for (draft, saying) in [
        ("Pay {{deu}}.", "did you mean `due`"),
        ("Pay {{due", "never closed"),
        ("Pay {{loan}}.", "neither text nor a number"),
        ("Pay {{loan.fee}}.", "no such field"),
        ("Pay {{due | roman}}.", "is not one of"),
    ] {
        let output = bureau.write(&session, json!({"content": draft})).await;
        assert_eq!(standing(&output), "denied C0 malformed");
        assert!(text(&output["message"]).contains(saying), "{output}");
    }
}

#[tokio::test]
async fn an_unsupported_figure_is_denied_with_its_span_however_it_is_written() {
    let bureau = Bureau::open(&[]).await;
    let session = bureau.session().await;
    for figure in
        ["$517.14", "USD 517.14", "1.517,14 €", "6 May 2027", "five hundred dollars", "9%"]
    {
        let (content, cited) =
            (format!("Olá, it is {figure} now."), [session.cite("due"), session.cite("loan")]);
        let output = bureau
            .write(&session, json!({"content": content, "citations": cited, "confidence": 1}))
            .await;
        assert_eq!(words(&output, "state groundingStatus"), "denied ungrounded", "{figure}");
        let gates = output["hardGates"].as_array().unwrap();
        let span = &gates.iter().find(|gate| gate["name"] == "figures").unwrap()["spans"][0];
        assert_eq!((&span["text"], &span["start"]), (&json!(figure), &json!(11)));
        bureau.review("rita", &output, "accepted").await.refused(409, "failed_check");
    }
    let nested =
        json!({"content": {"lines": [{"amount": 600.25}]}, "citations": [session.cite("due")]});
    let output = bureau.write(&session, nested).await;
    assert!(text(&output["message"]).contains("/lines/0/amount"), "{output}");
    let glued = bureau.write(&session, json!({"content": "You owe $9{{due}}."})).await;
    assert_eq!(glued["state"], "denied");
}

#[tokio::test]
async fn only_the_packets_facts_and_the_sessions_own_calls_can_be_cited() {
    let bureau = Bureau::open(&[]).await;
    let (session, other) = (bureau.session().await, bureau.session().await);
    let own = bureau.call(&session.token, "loan", json!({})).await["callId"].take();
    let foreign = bureau.call(&other.token, "loan", json!({})).await["callId"].take();
    for (citations, want) in [
        (json!([session.cite("due")]), "held grounded"),
        (json!([{"evidenceId": own, "pointer": "/due"}]), "held grounded"),
        (json!([{"evidenceId": own, "pointer": "/terms"}]), "denied ungrounded"),
        (json!([]), "denied ungrounded"),
        (json!([other.cite("due")]), "denied ungrounded"),
        (json!([{"evidenceId": foreign}]), "denied ungrounded"),
        (json!([{"fact": "due"}]), "denied ungrounded"),
        (json!([session.cite("due"), {"fact": "made_up", "evidenceId": "x"}]), "denied ungrounded"),
    ] {
        let output = bureau
            .write(&session, json!({"content": "You owe $1,517.10.", "citations": citations}))
            .await;
        assert_eq!(words(&output, "state groundingStatus"), want, "{citations}");
    }
}

#[tokio::test]
async fn the_packet_and_the_level_limit_what_can_be_said() {
    let advice = [
        ("#policy", "  advice: { kind: recommendation }\n  memo: {}"),
        ("outputs: [letter] }\nagents", "outputs: [letter, advice] }\nagents"),
    ];
    let bureau = Bureau::open(&advice).await;
    for (level, letter, advice) in
        [("observe", "denied", "denied"), ("draft", "held", "denied"), ("propose", "held", "held")]
    {
        let session = bureau.session_with(json!({}), json!({"level": level})).await;
        assert_eq!(bureau.write(&session, json!({})).await["state"], letter);
        let output = bureau.write(&session, json!({"type": "advice"})).await;
        assert_eq!(output["state"], advice);
        if advice == "denied" {
            bureau.edit("rita", &output, "Pay {{due}}.").await.refused(409, "wrong_state");
        }
        let memo = json!({"type": "memo", "content": "c"});
        bureau.post(&session.token, "/v1/outputs", memo).await.refused(403, "forbidden");
    }
    assert_eq!(bureau.needs().await.len(), 3);
}

#[tokio::test]
async fn a_fact_that_has_changed_or_aged_stops_the_output() {
    let bureau =
        Bureau::open(&[("value: result.terms", "value: result.terms, max_age: 300ms")]).await;
    let session = bureau.session().await;
    let own = bureau.call(&session.token, "loan", json!({})).await["callId"].take();
    let by_call = json!({"content": "It is $1,517.10.", "citations": [{"evidenceId": own, "pointer": "/due"}]});
    let outputs = [bureau.write(&session, json!({})).await, bureau.write(&session, by_call).await];
    bureau.set("due", json!(17.1));
    for output in &outputs {
        let why = bureau.review("rita", output, "accepted").await.refused(409, "failed_check");
        assert!(why.contains("has changed"), "{why}");
        bureau.edit("rita", output, "Please pay.").await.refused(409, "failed_check");
        assert_eq!(bureau.review("rita", output, "rejected").await.ok()["state"], "rejected");
    }
    tokio::time::sleep(std::time::Duration::from_millis(350)).await;
    let aged = bureau.write(&session, json!({"content": "Hello, {{loan.name}}."})).await;
    assert!(aged["state"] == "denied" && text(&aged["message"]).contains("stale"), "{aged}");
}

#[tokio::test]
async fn the_ledger_keeps_an_outputs_origin_and_none_of_its_content() {
    let bureau = Bureau::open(&[]).await;
    let session = bureau.session().await;
    let output = bureau.write(&session, json!({"uncertainty": "MARKER"})).await;
    bureau.review_with("rita", &output, json!({"reviewOutcome": "edited", "finalContent": "MARKER {{due}}", "reason": "MARKER"})).await.ok();
    let entries = bureau.entries(bureau.of("dana")).await;
    let made = entries.iter().find(|entry| entry["kind"] == "output.made").unwrap();
    assert_eq!(words(made, "session version model"), format!("{} 1 secret-model-7", session.id));
    assert!(made["prompt"].is_string() && made["packet"].is_string());
    assert_eq!(made["evidence"][0], session.cite("due")["evidenceId"]);
    let all = json!(entries).to_string();
    assert!(!["MARKER", "1517.1", "1,517", "secret-prompt"].iter().any(|it| all.contains(it)));
}
