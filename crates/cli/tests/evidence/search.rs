use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::clinic::{Clinic, each, text};

#[tokio::test]
async fn an_entry_is_found_by_what_its_call_session_and_task_say_before_and_after_it_is_indexed() {
    let clinic = Clinic::open("").await;
    let (ada, bob) = (clinic.story("ada").await, clinic.story("bob").await);
    let numbered = clinic.call_id(&clinic.nurse, "chart", json!({"id": 42}), "completed").await;
    let porter = clinic.token("porter").await;
    let calls = async |query: &str| each(&clinic.search(query).await, "callId");
    for round in 0..2 {
        assert_eq!(calls("person=omar&kind=call.approved").await, [&*bob.sent, &ada.sent]);
        assert_eq!(calls("subject=ada&tool=send&status=completed").await, [&*ada.sent]);
        assert_eq!(
            calls("case=case-bob&agent=nurse&tool=chart&status=completed").await,
            [&*bob.read]
        );
        assert_eq!(calls("subject=42&status=completed").await, [&*numbered]);
        assert_eq!(calls(&format!("session={}&status=held&tool=send", ada.session)).await.len(), 3);
        assert_eq!(calls("subject=ada&status=held&tool=send").await[0], ada.held_outside);
        assert!(calls("agent=porter&tool=send").await.is_empty());
        let edits = clinic.search(&format!("task={}&person=omar&status=edited", ada.task)).await;
        assert_eq!(each(&edits, "outputId"), [&*ada.edited]);

        let made = text(&clinic.read(&format!("tasks/{}", bob.task)).await["createdAt"]);
        assert_eq!(calls(&format!("kind=call.approved&to={made}")).await, [&*ada.sent]);
        assert_eq!(calls(&format!("kind=call.approved&from={made}")).await, [&*bob.sent]);

        let size = clinic.read("posture").await["entries"].as_u64().unwrap();
        for n in 0..32 {
            clinic.call(&porter, "hours", json!({"n": n + round * 32})).await;
        }
        clinic.until("posture", |it| it["entriesIndexed"].as_u64() >= Some(size)).await;
    }
    let listed =
        clinic.run("search --agent porter --status completed --from 1h -n 600 --json").await;
    assert_eq!(listed.json()["items"].as_array().unwrap().len(), 64);
    assert!(
        clinic
            .run("search --subject ada --status rejected")
            .await
            .success()
            .contains("person:omar")
    );
}

#[tokio::test]
async fn activity_and_posture_count_what_happened_and_reading_them_records_nothing() {
    let clinic = Clinic::open("").await;
    clinic.story("ada").await;
    clinic.get(&clinic.nurse, "/v1/posture").await.refused(403, "forbidden");
    let posture = clinic.read("posture").await;
    assert_eq!(each(&posture["concerns"], "code"), ["held_calls", "reviews_waiting"]);
    assert_eq!((&posture["heldCalls"], &posture["agents"]), (&json!(2), &json!({"active": 2})));

    let activity = clinic.read("activity?step=5m&steps=12").await;
    let (total, outcomes) = (&activity["total"], &activity["total"]["outcomes"]);
    assert_eq!(["held", "denied", "rejected", "refused"].map(|it| &outcomes[it]), [4, 1, 1, 1]);
    assert_eq!(total["refusals"], json!({"forbidden": 1, "not_granted": 1}));
    assert_eq!(
        (&total["entries"], activity["counts"].as_array().unwrap().len()),
        (&posture["entries"], 12)
    );
    assert_eq!(activity["events"][0]["kind"], "refused");
    let after = format!("activity?after={}", activity["events"][1]["seq"]);
    assert_eq!(each(&clinic.read(&after).await["events"], "kind"), ["refused"]);
    assert!(clinic.run("posture").await.success().contains("Calls that wait for an approver: 2"));
    assert!(clinic.run("activity -n 2").await.success().contains("held"));
    clinic.run("activity --step 90s").await.refused("a step is");
}

#[tokio::test]
async fn the_graph_is_the_same_from_a_task_its_session_its_output_and_its_call() {
    let clinic = Clinic::open("").await;
    let (ada, bob) = (clinic.story("ada").await, clinic.story("bob").await);
    let graph = clinic.read(&format!("graph/{}", ada.task)).await;
    for root in [&ada.session, &ada.edited, &ada.sent] {
        assert_eq!(clinic.read(&format!("graph/{root}")).await["nodes"], graph["nodes"], "{root}");
    }
    let types = BTreeSet::from_iter(each(&graph["nodes"], "type"));
    for wanted in ["task", "session", "packet", "fact", "call", "output", "review", "policy"] {
        assert!(types.contains(wanted), "no {wanted} in {types:?}");
    }
    assert!(
        !graph.to_string().contains(&bob.sent) && !graph.to_string().contains(&ada.held_outside)
    );
    let relations = |graph: &Value, from: &str| {
        let edges = graph["edges"].as_array().unwrap().iter().filter(|edge| edge["from"] == from);
        BTreeSet::from_iter(edges.map(|edge| text(&edge["relation"])))
    };
    assert!(relations(&graph, &ada.sent).iter().eq(["evidence", "part_of", "policy"]));
    let acts = |by: &str| {
        let all = graph["contributions"].as_array().unwrap();
        each(&all.iter().find(|it| it["by"] == by).unwrap()["acts"], "kind")
    };
    assert_eq!(acts("person:omar"), ["call.approved", "call.ended", "review.given"]);
    assert_eq!(acts("agent:nurse").iter().filter(|kind| *kind == "output.made").count(), 2);

    // A standing session's other calls are not part of it.
    let outside = clinic.read(&format!("graph/{}", ada.held_outside)).await;
    assert_eq!(each(&outside["nodes"], "type"), ["policy", "fact", "session", "call"]);
    assert!(clinic.run(&format!("graph {}", ada.edited)).await.success().contains("person:omar"));
    clinic.run("graph task_fffff").await.refused("not_found");
    clinic.run("graph nonsense").await.refused("invalid_request");
}
