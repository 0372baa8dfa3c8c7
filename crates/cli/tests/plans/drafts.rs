//! Drafts are editable and leave no trace; what is recorded never changes.

use serde_json::{Value, json};

use crate::shop::{Shop, each, execute, says, step, text};

fn files(folder: &std::path::Path) -> Vec<Vec<u8>> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|it| if it.is_dir() { files(&it) } else { Vec::from_iter(std::fs::read(it)) })
        .collect()
}

#[tokio::test]
async fn a_draft_is_editable_and_makes_no_entry_and_submitting_writes_a_receipt() {
    let shop = Shop::open(&[]).await;
    let mut written = shop.text(&shop.clerk, &[execute("refund", "A")]).await;
    let before =
        shop.entries(&shop.dana).await.iter().filter(|it| it["kind"] != "ledger.exported").count();
    let (plan, spare) = (
        shop.draft_of(&shop.clerk, written.clone()).await,
        shop.draft_of(&shop.clerk, written.clone()).await,
    );
    written["intent"] = "Think again.".into();
    assert_eq!(
        shop.act(&shop.clerk, &plan, "edit", written.clone()).await.ok()["intent"],
        "Think again."
    );
    shop.request("DELETE", &format!("/v1/plans/{spare}")).token(&shop.clerk).send().await.ok();
    assert_eq!(shop.failures(&shop.clerk, &plan).await, "");
    assert_eq!(
        shop.entries(&shop.dana).await.iter().filter(|it| it["kind"] != "ledger.exported").count(),
        before
    );
    assert_eq!(each(&shop.get(&shop.clerk, "/v1/plans").await.ok()["items"], &["planId"]), plan);
    shop.get(&shop.omar, &format!("/v1/plans/{plan}")).await.refused(404, "not_found");
    shop.act(&shop.dana, &plan, "edit", written.clone()).await.refused(403, "forbidden");
    shop.act(&shop.clerk, &plan, "apply", json!({})).await.refused(409, "wrong_state");

    let ready = shop.act(&shop.clerk, &plan, "submit", json!({})).await.ok();
    let receipt = &shop.entries_of("plan.recorded").await[0];
    assert_eq!((&receipt["seq"], &receipt["content"]), (&ready["receipt"], &ready["digest"]));
    assert_eq!(
        (&receipt["references"]["sources"], &receipt["references"]["systems"]),
        (&json!(["order"]), &json!(["crm"]))
    );
    shop.act(&shop.clerk, &plan, "edit", written).await.refused(409, "wrong_state");
    assert_eq!(shop.apply(&shop.clerk, &plan).await, "held needs_approval", "nobody approved it");
}

#[tokio::test]
async fn a_finished_plan_is_read_only() {
    let shop = Shop::open(&[]).await;
    let plan = shop.approved(&[execute("refund", "A")]).await;
    shop.apply(&shop.clerk, &plan).await;
    let finished = shop.plan(&plan).await;
    for (token, verb, body) in [
        (&shop.clerk, "edit", shop.text(&shop.clerk, &[execute("tag", "A")]).await),
        (&shop.clerk, "submit", json!({})),
        (&shop.dana, "request-review", json!({})),
        (&shop.dana, "apply", json!({})),
        (&shop.dana, "move", json!({"step": 1, "state": "skipped", "reason": "r"})),
        (&shop.dana, "stop", json!({"stopReason": "policy_denied", "reason": "r"})),
        (&shop.omar, "approve", json!({"digest": finished["digest"]})),
        (&shop.omar, "reject", json!({"reason": "r"})),
        (
            &shop.omar,
            "decide",
            json!({"system": "crm", "matter": "source_owner", "allowed": false, "reason": "r"}),
        ),
    ] {
        says(&shop.act(token, &plan, verb, body).await.refused(409, "wrong_state"), &["completed"]);
    }
    assert_eq!(shop.plan(&plan).await, finished);
}

#[tokio::test]
async fn a_plan_that_could_not_work_is_refused_with_what_is_wrong() {
    let shop = Shop::open(&[]).await;
    let good = shop.text(&shop.clerk, &[execute("tag", "A")]).await;
    let others =
        shop.call(&shop.token("plain").await, "order", json!({"id": "A"})).await["callId"].take();
    let held = shop.call(&shop.clerk, "refund", json!({"id": "A"})).await["callId"].take();
    let refer = |key: &str, value: Value| ("references", json!({key: [value]}));
    let steps = |steps: &[Value]| ("steps", json!(steps));
    let undo = |more| step("roll_back", more);
    for ((key, value), saying) in [
        (refer("evidence", others), "is no completed call"),
        (refer("evidence", held.clone()), "is no completed call"),
        (refer("evidence", json!("call_1_000000000000")), "is no completed call"),
        (refer("reviews", json!("output_1")), "is no output or reviewed call"),
        (refer("sources", json!("refund")), "is not a source"),
        (refer("sources", json!("counter")), "is not a source"),
        (refer("systems", json!("erp")), "is not a system"),
        (refer("retrievalPolicies", json!("count")), "is not a retrieval policy"),
        (("state", json!("approved")), "unknown field `state`"),
        (("preflight", json!({"passed": true})), "unknown field `preflight`"),
        (("intent", json!(" ")), "the intent"),
        (steps(&[]), "from 1 to 200 steps"),
        (steps(&vec![step("reason", json!({})); 201]), "from 1 to 200 steps"),
        (steps(&[execute("secret", "A")]), "step 1: there is no such tool"),
        (steps(&[execute("refnud", "A")]), "did you mean `refund`"),
        (steps(&[execute("order", "A")]), "cite it as evidence"),
        (
            steps(&[step("execute", json!({"tool": "tag", "arguments": [1]}))]),
            "must be a JSON object",
        ),
        (steps(&[step("reason", json!({"tool": "tag"}))]), "`reason` takes no `tool`"),
        (steps(&[step("stop", json!({}))]), "`stop` needs `stopReason`"),
        (steps(&[step("stop", json!({"stopReason": "bored"}))]), "unknown variant `bored`"),
        (steps(&[step("hand_off", json!({"to": "nobody"}))]), "not one of the tenant's people"),
        (steps(&[step("wait", json!({"until": "2999-01-01T00:00:00Z"}))]), "has 1d to run"),
        (steps(&[undo(json!({"undoesStep": 1}))]), "must be an earlier `execute` step"),
        (steps(&[undo(json!({"undoesCall": held}))]), "is no completed call"),
        (steps(&[execute("refund", "A"), undo(json!({"undoesStep": 1}))]), "declares no `undo`"),
        (
            steps(&[execute("tag", "A"), undo(json!({"undoesStep": 1, "tool": "wipe"}))]),
            "the policy declares",
        ),
    ] {
        let mut plan = good.clone();
        plan[key] = value;
        says(
            &shop.post(&shop.clerk, "/v1/plans", plan).await.refused(400, "invalid_request"),
            &[saying],
        );
    }
    let mut large = good.clone();
    large["limitations"] = json!(vec!["x".repeat(8000); 40]);
    shop.post(&shop.clerk, "/v1/plans", large).await.refused(413, "too_large");
    shop.post(&shop.token("plain").await, "/v1/plans", good.clone())
        .await
        .refused(403, "forbidden");
    assert_eq!(shop.get(&shop.dana, "/v1/plans").await.ok()["items"], json!([]));

    for _ in 0..50 {
        shop.draft_of(&shop.clerk, good.clone()).await;
    }
    shop.post(&shop.clerk, "/v1/plans", good).await.refused(409, "limit_reached");
    let first = shop.get(&shop.dana, "/v1/plans?limit=30").await.ok();
    let rest =
        shop.get(&shop.dana, &format!("/v1/plans?cursor={}", text(&first["next"]))).await.ok();
    assert_eq!(rest["items"].as_array().unwrap().len(), 20);
}

#[tokio::test]
async fn a_plans_words_are_in_no_file_as_plain_text_and_outlast_a_crash() {
    let mut shop = Shop::open(&[]).await;
    let mut marked = shop.text(&shop.clerk, &[]).await;
    marked["steps"] = json!([{"kind": "execute", "summary": "MARKER", "tool": "refund", "arguments": {"id": "A", "x": "MARKER"}}]);
    (marked["intent"], marked["subject"], marked["limitations"]) =
        (json!("MARKER"), json!("MARKER"), json!(["MARKER"]));
    let (draft, plan) = (
        shop.draft_of(&shop.clerk, marked.clone()).await,
        shop.review_of(&shop.clerk, marked).await,
    );
    shop.agree(&shop.omar, &plan).await.ok();
    shop.ambit.kill().await;
    shop.ambit.restart().await;
    assert_eq!(shop.plan(&draft).await["intent"], "MARKER");
    assert_eq!(shop.apply(&shop.clerk, &plan).await, "completed");
    assert_eq!(shop.plan(&plan).await["steps"][0]["reference"], "RF-A");

    let ledger = json!(shop.entries(&shop.dana).await).to_string().into_bytes();
    let hex = "4d41524b4552";
    for bytes in files(&shop.path("")).into_iter().chain([ledger, shop.log().into_bytes()]) {
        let bytes = String::from_utf8_lossy(&bytes);
        assert!(["MARKER", hex, "RF-A"].iter().all(|marker| !bytes.contains(marker)));
    }
}

#[tokio::test]
async fn a_policy_that_could_not_work_is_refused_and_one_that_loosens_says_so() {
    let shop = Shop::open(&[]).await;
    let original = std::fs::read_to_string(shop.path("ambit.yaml")).unwrap();
    for (from, to, saying) in [
        ("tool: untag", "tool: untga", "did you mean `untag`"),
        (
            "before: facts.count",
            "before: facts.held",
            "`held` is not looked up before this tool runs",
        ),
        ("'RF-' + result.id", "'RF-' +", "not valid CEL"),
        ("    mail: { source", "    male: { source", "there is no upstream `male`"),
        ("classification: internal", "classification: intern", "did you mean `internal`"),
        ("retention: 30d", "decided_by: { retention: [sarah] }", "did you mean `sara`"),
    ] {
        shop.edit(&[(from, to)]);
        shop.cli(None, &["check"]).await.refused(saying);
        shop.write("ambit.yaml", &original);
    }
    for (from, to, direction) in [
        ("plain: {", "plain: { plans: true,", "loosens"),
        ("clerk: { plans: true,", "clerk: {", "tightens"),
        ("source_owner: allow", "source_owner: deny", "tightens"),
        ("retention: 30d", "retention: 30d, decided_by: { retention: [sara] }", "loosens"),
        ("plans:\n", "plans:\n  max_age: 9d\n", "loosens"),
        ("tool: untag", "tool: wipe", "loosens"),
    ] {
        shop.edit(&[(from, to)]);
        let diff = shop.cli(Some(&shop.dana), &["diff", "--json"]).await;
        assert!(diff.success().contains(&format!(r#""direction": "{direction}""#)), "{to}");
        assert_eq!(diff.success().contains("loosens"), direction == "loosens", "{to}");
        shop.write("ambit.yaml", &original);
    }
}

#[tokio::test]
async fn an_operator_cannot_set_off_a_call_of_a_draft_that_its_author_never_submitted() {
    let shop = Shop::open(&[]).await;
    let steps = [execute("tag", "A"), step("request_approval", json!({}))];
    let draft = shop.draft_of(&shop.clerk, shop.text(&shop.clerk, &steps).await).await;
    shop.act(&shop.dana, &draft, "request-review", json!({})).await.refused(403, "forbidden");
    shop.act(&shop.clerk, &draft, "request-review", json!({})).await.ok();
}
