//! Plans on tasks, and what sessions carry.

use serde_json::{Value, json};

use crate::shop::{Shop, execute, says, text, words};

struct Session {
    id: String,
    token: String,
    task: String,
    /// That of the packet's fact.
    evidence: Value,
}

impl Shop {
    async fn session(&self, task: Option<&str>) -> Session {
        let new = json!({"taskType": "case", "subject": "A", "objective": "Settle it."});
        let task = match task {
            Some(task) => task.to_owned(),
            None => text(&self.post(&self.dana, "/v1/tasks", new).await.ok()["taskId"]).into(),
        };
        let opened = self
            .post(&self.dana, "/v1/sessions", json!({"taskId": task, "agent": "worker"}))
            .await
            .ok();
        let evidence = opened["packet"]["allowedFacts"][0]["evidenceId"].clone();
        Session {
            id: text(&opened["sessionId"]).into(),
            token: text(&opened["token"]).into(),
            task,
            evidence,
        }
    }

    async fn plan_in(&self, session: &Session) -> String {
        let references = json!({"evidence": [session.evidence], "retrievalPolicies": ["held"]});
        let plan = json!({"intent": "Refund it.", "steps": [execute("refund", "A")], "references": references});
        self.review_of(&session.token, plan).await
    }

    async fn end(&self, session: &Session, ending: Value) -> Value {
        self.post(&session.token, &format!("/v1/sessions/{}/end", session.id), ending).await.ok()
    }

    async fn task_state(&self, session: &Session) -> Value {
        self.get(&self.dana, &format!("/v1/tasks/{}", session.task)).await.ok()["state"].take()
    }
}

fn paused() -> Value {
    json!({"state": "stopped", "reason": "It waits."})
}

#[tokio::test]
async fn a_plan_outlives_its_session_and_the_next_attempt_takes_it_over() {
    let shop = Shop::open(&[]).await;
    let (first, other) = (shop.session(None).await, shop.session(None).await);
    let plan = shop.plan_in(&first).await;
    shop.end(&first, paused()).await;
    assert_eq!(shop.task_state(&first).await, "waiting");
    shop.agree(&shop.omar, &plan).await.ok();
    assert_eq!(shop.task_state(&first).await, "queued");

    assert_eq!(shop.apply(&first.token, &plan).await, "denied session_ended");
    shop.get(&other.token, &format!("/v1/plans/{plan}")).await.refused(404, "not_found");
    let second = shop.session(Some(&first.task)).await;
    assert_eq!(shop.get(&second.token, "/v1/plans").await.ok()["items"][0]["planId"], plan);
    assert_eq!(shop.call(&second.token, "refund", json!({"id": "A"})).await["status"], "completed");
}

#[tokio::test]
async fn a_plans_approval_is_of_no_use_on_another_task() {
    let shop = Shop::open(&[]).await;
    let (first, other) = (shop.session(None).await, shop.session(None).await);
    shop.agree(&shop.omar, &shop.plan_in(&first).await).await.ok();
    assert_eq!(shop.call(&other.token, "refund", json!({"id": "A"})).await["status"], "held");
    let astray = json!({"intent": "i", "steps": [execute("refund", "B")]});
    says(
        &shop.post(&first.token, "/v1/plans", astray).await.refused(400, "invalid_request"),
        &["other than the task's subject"],
    );
}

#[tokio::test]
async fn an_operator_applies_an_ended_sessions_plan_on_its_budget_unless_it_failed() {
    let shop = Shop::open(&[]).await;
    let (ended, failed) = (shop.session(None).await, shop.session(None).await);
    let (kept, lost) = (shop.plan_in(&ended).await, shop.plan_in(&failed).await);
    shop.end(&ended, json!({"state": "completed"})).await;
    shop.end(&failed, json!({"state": "failed", "stopReason": "stale_source", "reason": "r"}))
        .await;
    assert_eq!(shop.standing(&lost).await, "stopped stale_source: skipped stale_source");
    assert_eq!(shop.task_state(&failed).await, "queued");
    shop.agree(&shop.omar, &kept).await.ok();
    assert_eq!(shop.apply(&shop.dana, &kept).await, "completed");
    assert_eq!(
        shop.get(&shop.dana, &format!("/v1/sessions/{}", ended.id)).await.ok()["callsUsed"],
        1
    );
}

#[tokio::test]
async fn a_retrieval_policy_says_how_fresh_its_evidence_must_be() {
    let shop = Shop::open(&[]).await;
    let plan = shop.plan_in(&shop.session(None).await).await;
    assert_eq!(shop.failures(&shop.dana, &plan).await, "");
    shop.change(&[("max_age: 1h", "max_age: 1ms")]).await;
    says(&shop.failures(&shop.dana, &plan).await, &["is stale"]);
}

#[tokio::test]
async fn a_session_carries_checked_references_with_snapshots_of_policy_and_approvals() {
    let shop = Shop::open(&[]).await;
    let session = shop.session(None).await;
    let path = format!("/v1/sessions/{}/references", session.id);
    let read = shop.call(&session.token, "order", json!({"id": "A"})).await["callId"].take();
    shop.post(&session.token, &path, json!({"systems": ["mail"]}))
        .await
        .refused(400, "invalid_request");
    shop.post(&session.token, &path, json!({"evidence": [read]})).await.ok();
    let plan = shop.plan_in(&session).await;
    shop.agree(&shop.omar, &plan).await.ok();
    let held = shop.call(&session.token, "tag", json!({"id": "A"})).await["callId"].take();
    shop.change(&[("tool_calls: 100", "tool_calls: 99")]).await;
    shop.approve(&shop.token("olga").await, text(&held)).await.ok();
    shop.end(&session, paused()).await;
    shop.post(&shop.dana, &path, json!({"systems": ["mail"]})).await.refused(409, "session_ended");

    let grounds = shop.get(&shop.dana, &path).await.ok();
    let references = json!({"sources": ["order"], "systems": ["crm"], "retrievalPolicies": ["held"],
        "evidence": [read, session.evidence], "reviews": []});
    assert_eq!((&grounds["references"], &grounds["plans"]), (&references, &json!([plan])));
    assert_eq!(
        (&grounds["policy"]["version"], &grounds["policy"]["level"]),
        (&json!(1), &json!("propose"))
    );
    let approvals = grounds["approvals"].as_array().unwrap().iter();
    let approvals: Vec<_> =
        approvals.map(|it| json!([it["of"], it["approvedBy"], it["policyVersion"]])).collect();
    assert_eq!(approvals, [json!([plan, ["person:omar"], 1]), json!([held, ["person:olga"], 2])]);
    let shown = shop.cli(Some(&shop.dana), &["plan", "references", &session.id]).await;
    says(shown.success(), &["version 1, level propose", &format!("{plan} by omar")]);
}

#[tokio::test]
async fn a_session_that_stops_short_says_why_and_whether_that_was_assumed() {
    let shop = Shop::open(&[]).await;
    for (ending, wanted, is_assumed) in [
        (json!({"state": "completed"}), "completed", false),
        (
            json!({"state": "declined", "stopReason": "missing_evidence", "reason": "r"}),
            "declined missing_evidence",
            false,
        ),
        (json!({"state": "failed", "reason": "r"}), "failed provider_unavailable", true),
    ] {
        let ended = shop.end(&shop.session(None).await, ending).await;
        assert_eq!(
            (&*words(&ended, &["state", "stopReason"]), &ended["stopReasonAssumed"]),
            (wanted, &json!(is_assumed))
        );
    }
    let session = shop.session(None).await;
    shop.post(
        &shop.dana,
        "/v1/stops",
        json!({"scopeType": "agent", "scopeRef": "worker", "reason": "r"}),
    )
    .await
    .ok();
    shop.call(&session.token, "order", json!({"id": "A"})).await;
    let ended = shop.entries_of("session.ended").await.pop().unwrap();
    assert_eq!(words(&ended, &["state", "ending", "stopReason"]), "stopped stop policy_denied");
}

#[tokio::test]
async fn the_package_of_a_standing_session_says_who_approved_its_plan() {
    let shop = Shop::open(&[]).await;
    let plan = shop.approved(&[execute("refund", "A")]).await;
    assert_eq!(shop.apply(&shop.clerk, &plan).await, "completed");
    let session = shop.entries_of("call.asked").await[0]["session"].clone();
    let package = shop.post(&shop.dana, "/v1/audit/export", json!({"session": session})).await;
    let row = package.text.lines().find(|line| line.contains(",plan.approved,person:omar,"));
    assert!(row.is_some_and(|row| row.contains(&plan)), "{row:?}");
}
