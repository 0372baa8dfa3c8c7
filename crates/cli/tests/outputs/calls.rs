use serde_json::json;

use crate::bureau::{Bureau, text, words};

#[tokio::test]
async fn only_the_reviewed_text_goes_out_and_only_while_its_facts_hold() {
    let bureau = Bureau::open(&[]).await;
    bureau.waive().await;
    let (session, other) = (bureau.session().await, bureau.session().await);
    let output = bureau.write(&session, json!({})).await;
    let refused = "denied output_not_accepted";
    assert_eq!(bureau.send(&session.token, &output["content"]).await, refused);
    let edit =
        bureau.edit("rita", &output, "Kindly pay {{due}}.").await.ok()["finalContent"].take();
    for (token, content) in [
        (&session.token, &output["content"]),
        (&session.token, &json!("Kindly pay 1517.1. ")),
        (&session.token, &output["outputId"]),
        (&other.token, &edit),
    ] {
        assert_eq!(bureau.send(token, content).await, refused, "{content}");
    }
    assert_eq!(
        bureau.call(&session.token, "post", json!({})).await["reason"],
        "output_not_accepted"
    );
    bureau.set("due", json!(1));
    assert_eq!(bureau.send(&session.token, &edit).await, "denied output_outdated");
    bureau.set("due", json!(1517.1));
    let record = format!("outputs/{}/record", text(&output["outputId"]));
    assert!(text(&bureau.read("dana", &record).await["statement"]).contains("nothing changed"));
    assert!(bureau.upstream.calls_to("post").is_empty());

    assert_eq!(bureau.send(&session.token, &edit).await, "completed");
    assert_eq!(bureau.upstream.calls_to("post")[0].arguments, json!({"text": edit}).to_string());
    let record = bureau.read("dana", &record).await;
    assert_eq!(words(&record["effects"][0], "action status"), "post completed");
    assert_eq!(
        words(&record["authority"], "level model prompt"),
        "act secret-model-7 secret-prompt-v3"
    );
    assert_eq!(record["authority"]["packetDigest"], session.packet["digest"]);
    assert!(
        record["confidence"]["score"] == 0.9
            && record["confidence"]["thresholdVersion"].is_string()
    );

    bureau.review("ravi", &output, "rejected").await.ok();
    assert_eq!(bureau.send(&session.token, &edit).await, refused);
}

#[tokio::test]
async fn a_call_on_a_low_band_waits_even_at_act_and_its_facts_are_read_again_when_it_is_approved() {
    let bureau = Bureau::open(&[]).await;
    bureau.waive().await;
    let session = bureau.session().await;
    let output = bureau.write(&session, json!({"confidence": 0.6})).await;
    bureau.review("rita", &output, "accepted").await.ok();
    let call = bureau.call(&session.token, "post", json!({"text": output["content"]})).await;
    assert_eq!(words(&call, "status reason"), "held low_confidence");
    bureau.set("due", json!(1));
    let ended = bureau.approve(bureau.of("dana"), text(&call["callId"])).await.ok();
    assert_eq!(words(&ended, "status reason"), "denied output_outdated");
    assert!(bureau.upstream.calls_to("post").is_empty());
}

#[tokio::test]
async fn the_action_picks_the_mode_for_people_as_for_agents() {
    let tag = "tag: { tier: reversible, review: before, actions: { big: { when: 'has(args.big)', tier: reversible, review: second } },";
    let bureau = Bureau::open(&[("tag: { tier: reversible,", tag)]).await;
    bureau.waive().await;
    let (session, rita) = (bureau.session().await, bureau.of("rita"));
    assert_eq!(bureau.call(&session.token, "tag", json!({})).await["status"], "held");
    assert_eq!(bureau.send(rita, &json!("Hello.")).await, "denied output_not_accepted");
    let call = bureau.call(rita, "tag", json!({"big": true})).await;
    let id = text(&call["callId"]);
    bureau.approve(rita, id).await.refused(403, "own_request");
    assert_eq!(bureau.approve(bureau.of("dana"), id).await.ok()["status"], "held");
    assert_eq!(bureau.approve(bureau.of("ravi"), id).await.ok()["status"], "completed");
}
