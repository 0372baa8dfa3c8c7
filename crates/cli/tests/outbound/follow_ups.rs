use serde_json::{Value, json};

use crate::office::{MARKER, Office, policy, text, until};

#[tokio::test]
async fn a_hold_appears_once_survives_a_crash_and_closes_however_it_ends() {
    let mut office = Office::open(&[]).await;
    office.work(2).await;
    let call = office.hold("send", 0).await;
    assert_eq!(office.hold("send", 0).await, call);
    office.ambit.restart().await;
    let [item] = &office.list("follow-ups").await[..] else { panic!("not exactly one") };
    assert_eq!((&item["about"], &item["author"]), (&json!(call), &json!("agent:clerk")));
    assert!(text(&item["link"]).starts_with("http://localhost:"), "{item}");
    assert!(text(&item["link"]).ends_with(&format!("/calls/{call}")), "{item}");
    assert!(!item.to_string().contains(MARKER));

    let (rejected, cancelled) = (office.hold("send", 1).await, office.hold("send", 2).await);
    assert_eq!(office.queue().await.len(), 3);
    office.approve(&office.omar, &call).await.ok();
    office.reject(&rejected).await;
    office.post(&office.clerk, &format!("/v1/calls/{cancelled}/cancel"), json!({})).await.ok();
    assert_eq!(office.queue().await, [""; 0]);
    let closed = office.list("follow-ups?closed=true").await;
    assert_eq!(
        closed.iter().map(|it| text(&it["about"])).collect::<Vec<_>>(),
        [cancelled, rejected, call]
    );
}

#[tokio::test]
async fn a_hold_that_nobody_decides_closes_when_it_expires() {
    let office = Office::open(&[]).await;
    let shorter =
        office.read_file("ambit.yaml").replace("wait: 0s", "wait: 0s, expire_after: 200ms");
    office.write("ambit.yaml", &shorter);
    office.run(&office.dana, "apply --yes").await.success();
    office.hold("send", 0).await;
    until("it closes", async || office.list("follow-ups?closed=true").await.len() == 1).await;
}

#[tokio::test]
async fn the_gravest_comes_first_and_each_closes_with_its_own_cause() {
    let office = Office::open(&[]).await;
    let memo = json!({"type": "memo", "content": MARKER, "confidence": 0.9});
    let output = office.post(&office.clerk, "/v1/outputs", memo).await.ok();
    let output = text(&output["outputId"]);
    office.hold("pay", 0).await;
    let lost = office.call(&office.clerk, "disconnect", json!({})).await;
    office.quarantine().await;
    let all = [
        "urgent unknown_outcome no_reply",
        "urgent quarantine never-forbidden",
        "high held_call person_only",
        "normal held_output decision",
    ];
    assert_eq!(office.queue().await, all);
    let (mut paged, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(onward) = cursor {
        let page = office.get(&office.dana, &format!("/v1/follow-ups?limit=3{onward}")).await.ok();
        paged.extend(page["items"].as_array().unwrap().clone());
        cursor = page["next"].as_str().map(|next| format!("&cursor={next}"));
    }
    assert_eq!(paged, office.list("follow-ups").await);
    assert_eq!(
        (&paged[0]["name"], &paged[1]["path"]),
        (&json!("disconnect"), &json!("/agents/clerk"))
    );

    let resolve = json!({"outcome": "completed", "reason": "It is there."});
    office
        .post(&office.dana, &format!("/v1/calls/{}/resolve", text(&lost["callId"])), resolve)
        .await
        .ok();
    assert_eq!(office.queue().await, all[1..]);
    let record = json!({"reason": "r", "cause": "c", "remediation": "r", "validationEvidence": "v", "monitoringPlan": "m"});
    office
        .post(&office.dana, &format!("/v1/stops/{}/lift", text(&paged[1]["about"])), record)
        .await
        .ok();
    assert_eq!(office.queue().await, all[2..]);
    office
        .run(&office.omar, &format!("review {output} accepted --reason correct --yes"))
        .await
        .success();
    assert_eq!(office.queue().await, all[2..3]);

    office
        .post(&office.dana, "/v1/feedback", json!({"about": output, "kind": "complaint"}))
        .await
        .ok();
    assert_eq!(office.queue().await, [all[2], "normal review feedback"]);
    office
        .run(&office.omar, &format!("review {output} rejected --reason harmful --yes"))
        .await
        .success();
    assert_eq!(office.queue().await, all[2..3]);
}

#[tokio::test]
async fn a_task_has_one_follow_up_at_a_time_until_it_is_done() {
    let office = Office::open(&[]).await;
    let task = office.task().await;
    office.end(&office.attempt(&task).await, "failed").await;
    assert_eq!(office.queue().await, ["low session failed"]);
    assert_eq!(office.list("follow-ups").await[0]["author"], "agent:chaser");

    let second = office.attempt(&task).await;
    assert_eq!(office.queue().await, [""; 0]);
    let call = office.call(&second[1], "send", json!({})).await;
    office.end(&second, "stopped").await;
    assert_eq!(office.queue().await, ["normal held_call needs_approval", "low session waiting"]);
    let id = office.follow_up(&second[0]).await;
    office.reject(text(&call["callId"])).await;
    assert_eq!(office.queue().await, ["high task needs_person"]);
    assert_eq!(office.follow_up(&task).await, id);

    office.run(&office.dana, &format!("dismiss {id} --reason No.")).await.refused("dealt with");
    office
        .post(&office.dana, &format!("/v1/tasks/{task}/retry"), json!({"reason": "r"}))
        .await
        .ok();
    assert_eq!(office.queue().await, [""; 0]);

    let third = office.attempt(&task).await;
    office.end(&third, "declined").await;
    assert_eq!(office.queue().await, ["low session blocked"]);
    let dismiss = format!("dismiss {} --reason Known.", office.follow_up(&third[0]).await);
    office.run(&office.omar, &dismiss).await.refused("operator");
    assert!(office.run(&office.dana, &dismiss).await.success().contains("dismissed by  dana"));
    office.run(&office.dana, &dismiss).await.refused("is closed");
}

#[tokio::test]
async fn proposals_close_when_rejected_or_outdated() {
    let office = Office::open(&[]).await;
    let base = policy(office.upstream.url(), &[]);
    for wider in ["tool_calls: 100001", "tool_calls: 100002", "tool_calls: 100003"] {
        office.write("ambit.yaml", &base.replace("tool_calls: 100000", wider));
        office.run(&office.dana, "apply --yes").await.success();
    }
    let (otto, proposed) =
        (office.token("otto").await, office.list("follow-ups?kind=change").await);
    assert_eq!(proposed.len(), 3);
    assert_eq!(office.list("follow-ups?mine=true").await.len(), 0, "nobody approves their own");
    office
        .run(&otto, &format!("reject {} --reason No.", text(&proposed[1]["about"])))
        .await
        .success();
    assert_eq!(office.list("follow-ups").await, [proposed[0].clone(), proposed[2].clone()]);
    office.run(&otto, &format!("approve {} --yes", text(&proposed[0]["about"]))).await.success();
    assert_eq!(office.queue().await, [""; 0]);
}

#[tokio::test]
async fn each_person_sees_what_is_theirs_and_an_assignment_grants_nothing() {
    let office = Office::open(&[]).await;
    let olga = office.token("olga").await;
    let mine = async |token: &str| {
        let page = office.run(token, "follow-ups --mine --json").await.json();
        page["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["about"].clone())
            .collect::<Vec<Value>>()
    };
    let (payment, letter) = (office.hold("pay", 0).await, office.hold("send", 0).await);
    assert_eq!(mine(&olga).await, [&*payment]);
    office.approve(&office.omar, &payment).await.ok();
    assert_eq!(mine(&office.omar).await, [&*letter], "he has had his say on the payment");

    let id = office.follow_up(&letter).await;
    office.run(&office.omar, &format!("assign {id} olgaa")).await.refused("did you mean `olga`");
    office.run(&office.omar, &format!("assign {id} clerk")).await.refused("is not a person");
    office
        .post(&office.omar, &format!("/v1/follow-ups/{id}/assign"), json!({}))
        .await
        .refused(400, "invalid_request");
    office.run(&office.omar, &format!("assign {id} olga")).await.success();
    assert_eq!(mine(&olga).await, [&*payment, &*letter]);
    assert_eq!(office.list("follow-ups?assignee=olga").await.len(), 1);
    office.approve(&olga, &letter).await.refused(403, "not_an_approver");
    let entries = office.entries(&office.dana).await;
    let assigned = entries.iter().find(|it| it["kind"] == "follow_up.assigned").unwrap();
    assert_eq!((&assigned["assignee"], &assigned["by"]), (&json!("olga"), &json!("person:omar")));
    office.run(&olga, &format!("assign {id} --nobody")).await.success();
    assert_eq!(mine(&olga).await, [&*payment]);
}
