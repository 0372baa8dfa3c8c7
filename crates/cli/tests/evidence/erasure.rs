use serde_json::{Value, json};

use crate::clinic::{Clinic, Story, each};

async fn erase(clinic: &Clinic, subject: &str) -> ambit_testkit::Reply {
    clinic
        .post(&clinic.dana, "/v1/erasures", json!({"subject": subject, "reason": "Asked to."}))
        .await
}

/// All that an auditor can be shown of a story. None of it may fail.
async fn views(clinic: &Clinic, story: &Story) -> String {
    let mut paths =
        Vec::from(["tasks", "calls?limit=500", "reviews", "memory?limit=500"].map(String::from));
    for call in each(&clinic.search("kind=call.asked").await, "callId") {
        paths.push(format!("calls/{call}/why"));
    }
    paths.extend([&story.edited, &story.waiting].map(|id| format!("outputs/{id}/record")));
    let Story { task, session, .. } = story;
    paths.extend([
        format!("tasks/{task}"),
        format!("outputs?task={task}"),
        format!("graph/{task}"),
        format!("sessions/{session}"),
    ]);
    let mut shown = clinic.get(&clinic.dana, &format!("/v1/sessions/{session}/packet")).await.text;
    for path in paths {
        shown += &clinic.read(&path).await.to_string();
    }
    shown + &clinic.package(&["--content"]).await.into_values().collect::<String>()
}

#[tokio::test]
async fn nothing_of_an_erased_subject_can_be_recovered_and_its_open_work_is_cancelled() {
    let clinic = Clinic::open("").await;
    let (erased, kept) = (clinic.story("Quentin").await, clinic.story("Xavier").await);
    let before = views(&clinic, &erased).await;
    assert!(before.contains("A habit of Quentin") && before.contains("The edit of Quentin"));
    clinic.write("before.txt", clinic.run("ledger checkpoint").await.success());

    let done = clinic.run("erase Quentin --reason Asked --yes --json").await.json();
    let mut calls = [&erased.held, &erased.held_outside].map(|id| json!(id));
    calls.sort_by_key(|id| done["cancelledCalls"][0] != *id);
    assert_eq!(done["cancelledCalls"], json!(calls));
    assert_eq!(
        (&done["cancelledOutputs"], &done["cancelledTasks"]),
        (&json!([erased.waiting]), &json!([erased.task]))
    );
    assert_eq!(
        (&done["replays"], &done["filesScrubbed"]),
        (&json!(5), &json!(clinic.database.is_none()))
    );

    let after = views(&clinic, &erased).await;
    assert!(!after.contains("Quentin"), "{:.300}", &after[after.find("Quentin").unwrap() - 200..]);
    assert_eq!(after.matches("Xavier").count(), before.matches("Xavier").count());
    for path in [
        format!("calls/{}", erased.sent),
        format!("tasks/{}", erased.task),
        format!("outputs/{}", erased.edited),
    ] {
        assert_eq!(clinic.read(&path).await["erased"], true, "{path}");
    }
    assert_eq!(clinic.read(&format!("calls/{}", kept.sent)).await["erased"], false);
    let packet = format!("/v1/sessions/{}/packet", erased.session);
    clinic.get(&clinic.dana, &packet).await.refused(410, "erased");
    clinic.get(&erased.token, &packet).await.refused(401, "unauthenticated");
    let review = json!({"reviewOutcome": "accepted", "reason": "correct"});
    clinic
        .post(&clinic.omar, &format!("/v1/outputs/{}/review", erased.waiting), review)
        .await
        .refused(410, "erased");
    let opening = json!({"taskId": erased.task, "agent": "nurse"});
    clinic.post_once(&clinic.dana, "/v1/sessions", opening).await.refused(409, "wrong_state");
    clinic.approve(&clinic.omar, &erased.held).await.refused(409, "wrong_state");
    assert!(clinic.run(&format!("why {}", erased.held)).await.success().contains("erased"));
    assert!(!clinic.read("follow-ups").await.to_string().contains(&erased.task));

    assert_eq!(clinic.approve(&clinic.omar, &kept.held).await.ok()["status"], "completed");
    assert_eq!(clinic.upstream.calls_to("send").len(), 3);
    assert_eq!(erase(&clinic, "Quentin").await.ok()["items"], 0);
    clinic.run("ledger export ledger.jsonl").await.success();
    clinic.run("ledger verify ledger.jsonl --key key.txt --since before.txt").await.success();
    assert!(!clinic.log().contains("ERROR"), "{}", clinic.log());
}

#[tokio::test]
async fn a_legal_hold_or_a_running_call_keeps_all_of_it() {
    let clinic = Clinic::open("").await;
    let ada = clinic.story("ada").await;
    for covers in ["--subject ada", "--case case-ada", "--all"] {
        let hold =
            clinic.run(&format!("legal-hold place {covers} --reason Lawsuit --json")).await.json();
        erase(&clinic, "ada").await.refused(409, "legal_hold");
        assert_eq!(erase(&clinic, "bob").await.ok()["items"], 0);
        assert!(clinic.run("legal-hold list").await.success().contains("Lawsuit"));
        let release = format!("/v1/legal-holds/{}/release", hold["seq"]);
        clinic.post(&clinic.omar, &release, json!({"reason": "r"})).await.refused(403, "forbidden");
        clinic.run(&format!("legal-hold release {} --reason Settled", hold["seq"])).await.success();
    }
    let hanging = json!({"tool": "hang", "arguments": {"id": "ada"}});
    let _asking = tokio::spawn(
        clinic.request("POST", "/v1/calls").token(&clinic.nurse).body(hanging).try_send(),
    );
    let is_running = |page: &Value| page["items"][0].is_object();
    let running = clinic.until("calls?status=running", is_running).await;
    assert!(erase(&clinic, "ada").await.refused(409, "wrong_state").contains("still running"));
    assert_eq!(clinic.read(&format!("calls/{}", ada.held)).await["arguments"]["id"], "ada");

    let cancel = format!("/v1/calls/{}/cancel", each(&running["items"], "callId")[0]);
    clinic.post(&clinic.nurse, &cancel, json!({})).await.ok();
    clinic.until("calls?status=running", |page| !is_running(page)).await;
    assert!(erase(&clinic, "ada").await.ok()["items"].as_u64() > Some(20));
}

#[tokio::test]
async fn erasure_deletes_drafts_and_stops_plans_whose_text_retention_had_kept() {
    let clinic = Clinic::open("retention: { default: 0s }\n").await;
    let ([draft, recorded], others) = (clinic.plans("Quentin").await, clinic.plans("Xavier").await);
    let call = clinic.call_id(&clinic.nurse, "hours", json!({}), "completed").await;
    clinic.until(&format!("calls/{call}"), |view| view["erased"] == true).await;
    assert!(clinic.read(&format!("plans/{recorded}")).await.to_string().contains("of Quentin"));
    let graph = clinic.read(&format!("graph/{recorded}")).await;
    assert!(each(&graph["nodes"], "type").contains(&"plan".into()));

    assert_eq!(erase(&clinic, "Quentin").await.ok()["items"], 1);
    clinic.get(&clinic.nurse, &format!("/v1/plans/{draft}")).await.refused(404, "not_found");
    let plan = clinic.read(&format!("plans/{recorded}")).await;
    assert_eq!(plan["state"], "stopped");
    assert!(!(plan.to_string() + &clinic.read("plans").await.to_string()).contains("Quentin"));
    for id in others {
        let plan = clinic.get(&clinic.nurse, &format!("/v1/plans/{id}")).await.ok();
        assert!(plan.to_string().contains("of Xavier"));
    }
}

#[tokio::test]
async fn erasure_takes_the_plans_that_cite_the_subject_whoever_they_are_about() {
    let clinic = Clinic::open("").await;
    let read = clinic.call_id(&clinic.nurse, "chart", json!({"id": "Quentin"}), "completed").await;
    let plan = json!({
        "intent": "Tell Xavier about Quentin",
        "subject": "Xavier",
        "references": {"evidence": [read]},
        "steps": [{"kind": "reason", "summary": "Think."}],
    });
    let mut paths = Vec::new();
    for _ in 0..2 {
        let written = clinic.post(&clinic.nurse, "/v1/plans", plan.clone()).await.ok();
        paths.push(format!("/v1/plans/{}", written["planId"].as_str().unwrap()));
    }
    clinic.post(&clinic.nurse, &format!("{}/submit", paths[1]), json!({})).await.ok();
    let kept = clinic.call_id(&clinic.nurse, "chart", json!({"id": "Xavier"}), "completed").await;

    erase(&clinic, "Quentin").await.ok();
    clinic.get(&clinic.nurse, &paths[0]).await.refused(404, "not_found");
    assert_eq!(clinic.get(&clinic.dana, &paths[1]).await.ok()["state"], "stopped");
    assert!(clinic.package(&["--content"]).await.values().all(|it| !it.contains("Quentin")));
    assert_eq!(clinic.read(&format!("calls/{kept}")).await["erased"], false);
}
