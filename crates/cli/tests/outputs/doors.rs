use serde_json::{Value, json};

use crate::bureau::{Bureau, text};

#[tokio::test]
async fn an_agent_makes_and_follows_outputs_over_mcp() {
    let verifier = "agents:\n  joiner: { verifies: { as: integrating, outputs: [letter] } }";
    let bureau = Bureau::open(&[("agents:", verifier), ("review: before", "verified: true")]).await;
    let session = bureau.session().await;
    let call = async |token: &str, name: &str, arguments: Value| {
        let params = json!({"name": name, "arguments": arguments});
        bureau.mcp(token, "tools/call", params).send().await.ok()["result"].take()
    };
    let draft = |content| json!({"type": "letter", "content": content, "confidence": 0.9});
    let denied = call(&session.token, "ambit_output", draft("Pay {{due}} and a $25 fee.")).await;
    assert!(
        denied["isError"] == true && text(&denied["content"][0]["text"]).contains("$25"),
        "{denied}"
    );
    let id = call(&session.token, "ambit_output", draft("Pay {{due}}.")).await["structuredContent"]
        ["outputId"]
        .take();

    let joiner = bureau.token("joiner").await;
    let listed =
        call(&joiner, "ambit_outputs", json!({})).await["structuredContent"]["items"].take();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["outputId"]), (1, &id));
    let finding = json!({"outputId": id, "approved": false, "findings": "f", "evidenceIds": [session.cite("due")["evidenceId"]]});
    call(&joiner, "ambit_verify", finding).await;
    let now = call(&session.token, "ambit_outputs", json!({"outputId": id})).await;
    assert_eq!(now["structuredContent"]["state"], "rejected");
}

#[tokio::test]
async fn the_command_line_makes_shows_and_reviews_an_output_and_prints_its_text_as_text() {
    let bureau = Bureau::open(&[]).await;
    let (session, rita) = (bureau.session().await, Some(bureau.of("rita")));
    let submit = ["output", "letter", "Pay {{due}}.\u{1b}[2J", "--confidence", "0.9", "--json"];
    let output = bureau.cli(Some(&session.token), &submit).await.json();
    let id = text(&output["outputId"]);
    assert!(bureau.cli(rita, &["reviews"]).await.success().contains(id));
    let shown = bureau.cli(rita, &["outputs", id]).await;
    for piece in ["Hard gates", "due = 1517.1", "Pay 1517.1.\\u{1b}[2J"] {
        assert!(shown.success().contains(piece), "{}", shown.stdout);
    }
    let review =
        ["review", id, "edited", "--reason", "wording", "--content", "Pay {{due}}.", "--yes"];
    assert!(bureau.cli(rita, &review).await.success().contains("accepted as a reviewer edited it"));
    assert!(bureau.cli(rita, &["outputs", "--state", "accepted"]).await.success().contains(id));
    assert!(bureau.cli(rita, &["calibration", "writer"]).await.success().contains("1 of 100"));
    assert!(bureau.cli(rita, &["routing", "act"]).await.success().contains("hand over"));
    let record = bureau.cli(Some(bureau.of("dana")), &["outputs", id, "--record"]).await.json();
    assert_eq!(record["output"]["finalContent"], "Pay 1517.1.");
}
