use serde_json::json;

use crate::clinic::{Clinic, each};

#[tokio::test]
async fn content_expires_by_its_class_unless_it_is_needed_or_under_a_legal_hold() {
    let mut clinic = Clinic::open("retention: { default: 30d, classes: { health: 1s } }\n").await;
    let ada = clinic.story("ada").await;
    let hold = clinic.run("legal-hold place --subject bob --reason Lawsuit --json").await.json();
    let read =
        async |tool, id| clinic.call_id(&clinic.nurse, tool, json!({"id": id}), "completed").await;
    let (unclassed, on_hold, due) =
        (read("hours", "cy").await, read("chart", "bob").await, read("chart", "cy").await);
    let expired = async |path: String| clinic.until(&path, |view| view["erased"] == true).await;

    let view = expired(format!("calls/{due}")).await;
    assert!(view["arguments"].is_null() && view["result"].is_null(), "{view}");
    for kept in [&unclassed, &on_hold, &ada.read, &ada.held, &ada.held_outside] {
        assert_eq!(clinic.read(&format!("calls/{kept}")).await["erased"], false, "{kept}");
    }
    assert_eq!(
        clinic.read(&format!("calls/{}", ada.held_outside)).await["lookups"][0]["result"]["of"],
        "ada"
    );

    clinic.run(&format!("legal-hold release {} --reason Settled", hold["seq"])).await.success();
    expired(format!("calls/{on_hold}")).await;
    for held in [&ada.held, &ada.held_outside] {
        assert_eq!(clinic.approve(&clinic.omar, held).await.ok()["status"], "completed");
    }
    let review = json!({"reviewOutcome": "rejected", "reason": "wording"});
    for id in each(&clinic.read("reviews").await["items"], "item") {
        let kind = if id.starts_with("call") { "calls" } else { "outputs" };
        clinic.post(&clinic.omar, &format!("/v1/{kind}/{id}/review"), review.clone()).await.ok();
    }
    clinic
        .post(
            &ada.token,
            &format!("/v1/sessions/{}/end", ada.session),
            json!({"state": "completed"}),
        )
        .await
        .ok();
    for path in [
        format!("tasks/{}", ada.task),
        format!("outputs/{}", ada.waiting),
        format!("calls/{}", ada.held_outside),
    ] {
        expired(path).await;
    }
    assert!(clinic.search("kind=content.expired").await[0]["entry"]["items"].as_u64() > Some(0));
    clinic.ambit.restart().await;
    assert_eq!(clinic.read(&format!("calls/{unclassed}")).await["arguments"]["id"], "cy");
}

#[tokio::test]
async fn the_policy_and_the_reasons_for_stops_outlast_any_retention() {
    let mut clinic = Clinic::open("retention: { default: 0s }\n").await;
    clinic.run("stop agent:porter --reason Suspicion").await.success();
    let call = clinic.call_id(&clinic.nurse, "hours", json!({}), "completed").await;
    clinic.until(&format!("calls/{call}"), |view| view["erased"] == true).await;
    clinic.ambit.restart().await;
    assert!(clinic.run("stops").await.success().contains("Suspicion"));

    let policy = std::fs::read_to_string(clinic.path("ambit.yaml")).unwrap();
    clinic.write("ambit.yaml", &policy.replace("default: 0s", "classes: { helth: 1d }"));
    clinic.run("check").await.refused("`health`");
    clinic.write("ambit.yaml", &policy.replace("default: 0s", "default: 1d"));
    let preview = clinic.run("diff --json").await.stdout;
    assert!(preview.contains("retention.default") && preview.contains("loosens"), "{preview}");
}

#[tokio::test]
async fn a_legal_hold_keeps_the_lookups_that_were_made_for_its_subject() {
    let clinic = Clinic::open("retention: { classes: { health: 1s } }\n").await;
    clinic.run("legal-hold place --subject bob --reason Lawsuit").await.success();
    let sent = clinic.call_id(&clinic.nurse, "send", json!({"id": "bob"}), "held").await;
    clinic.approve(&clinic.omar, &sent).await.ok();
    let due = clinic.call_id(&clinic.nurse, "chart", json!({"id": "cy"}), "completed").await;
    clinic.until(&format!("calls/{due}"), |view| view["erased"] == true).await;
    assert_eq!(clinic.read(&format!("calls/{sent}")).await["lookups"][0]["result"]["of"], "bob");
}
