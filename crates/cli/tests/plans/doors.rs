//! Plans over MCP and at the command line.

use serde_json::{Value, json};

use crate::shop::{Shop, each, execute, says, step, text};

impl Shop {
    async fn over_mcp(&self, tool: &str, arguments: Value) -> Value {
        let params = json!({"name": tool, "arguments": arguments});
        self.mcp(&self.clerk, "tools/call", params).send().await.ok()["result"].take()
    }

    async fn tools_of(&self, token: &str) -> String {
        each(
            &self.mcp(token, "tools/list", json!({})).send().await.ok()["result"]["tools"],
            &["name"],
        )
    }
}

#[tokio::test]
async fn an_agent_plans_and_then_makes_the_listed_calls_over_mcp() {
    let shop = Shop::open(&[]).await;
    says(
        &shop.tools_of(&shop.clerk).await,
        &["ambit_plan,", "ambit_plans", "ambit_preflight", "ambit_apply"],
    );
    assert!(!shop.tools_of(&shop.clerk).await.contains("ambit_refer"), "that is for sessions");
    assert!(!shop.tools_of(&shop.token("plain").await).await.contains("plan"));

    let read =
        shop.over_mcp("order", json!({"id": "A"})).await["_meta"]["ambit/decision"]["callId"]
            .take();
    let steps = [
        step("reason", json!({})),
        execute("refund", "A"),
        execute("tag", "A"),
        execute("untag", "A"),
    ];
    let written =
        json!({"intent": "Refund it.", "steps": steps, "references": {"evidence": [read]}});
    let sent =
        shop.over_mcp("ambit_plan", json!({"plan": written, "then": "request_review"})).await;
    let plan = text(&sent["structuredContent"]["planId"]);
    assert_eq!(
        shop.over_mcp("ambit_preflight", json!({"planId": plan})).await["structuredContent"]["passed"],
        true
    );
    shop.over_mcp("ambit_step", json!({"planId": plan, "step": 1, "state": "done", "reason": "r"}))
        .await;
    shop.agree(&shop.omar, plan).await.ok();
    let shown = shop.over_mcp("ambit_plans", json!({"planId": plan})).await.to_string();
    assert!(shown.contains("It is approved") && !shown.contains("omar"), "{shown}");

    let refund = shop.over_mcp("refund", json!({"id": "A"})).await;
    assert_eq!(refund["_meta"]["ambit/decision"]["status"], "completed");
    shop.over_mcp("ambit_apply", json!({"planId": plan, "step": 3})).await;
    let stop = json!({"planId": plan, "stopReason": "missing_evidence", "reason": "r"});
    shop.over_mcp("ambit_stop_plan", stop).await;
    assert_eq!(
        shop.standing(plan).await,
        "stopped missing_evidence: done, done, done, skipped missing_evidence"
    );
    assert_eq!(shop.over_mcp("ambit_apply", json!({"planId": plan})).await["isError"], true);
}

#[tokio::test]
async fn people_write_check_decide_approve_and_apply_a_plan_at_the_command_line() {
    let shop = Shop::open(&[("retention: 365d", "decided_by: { retention: [sara] }")]).await;
    let run = async |token: &str, words: &str| {
        shop.cli(Some(token), &words.split(' ').collect::<Vec<_>>()).await
    };
    let mut written = shop.text(&shop.clerk, &[execute("refund", "A")]).await;
    written["intent"] = "Refund \u{1b}[2Jit.".into();
    shop.write("plan.json", &format!("\u{feff}{written:#}").replace('\n', "\r\n"));
    let draft = run(&shop.clerk, "plan write plan.json --json").await.json();
    let plan = text(&draft["planId"]);
    run(&shop.dana, &format!("plan request-review {plan}")).await.success();
    says(run(&shop.omar, "plans --state in_review").await.success(), &[plan, "clerk", "0 of 1"]);

    let approved = run(&shop.omar, &format!("approve {plan} --yes")).await;
    says(
        approved.success(),
        &[
            r"Refund \u{1b}[2Jit.",
            r#"refund (external) {"id":"A"}"#,
            "retention MISSING (ask sara)",
            "It is approved",
        ],
    );
    let blocked = run(&shop.dana, &format!("plan preflight {plan}")).await;
    assert_eq!(blocked.code, 1);
    says(&blocked.stdout, &["Step 1, refund, is blocked", "sara can make it"]);
    assert_eq!(run(&shop.dana, &format!("plan apply {plan}")).await.code, 1);
    run(&shop.token("sara").await, &format!("plan decide {plan} crm retention 90d --reason r"))
        .await
        .success();
    says(
        run(&shop.dana, &format!("plan preflight {plan}")).await.success(),
        &["passes, and would run"],
    );
    says(
        run(&shop.dana, &format!("plan apply {plan}")).await.success(),
        &["is completed, as RF-A", "It is completed."],
    );
    says(
        run(&shop.dana, &format!("plans {plan}")).await.success(),
        &["crm knows it as RF-A", "retention 90d (sara)"],
    );

    let other = shop.in_review(&[execute("tag", "A")]).await;
    says(
        run(&shop.omar, &format!("reject {other} --reason No.")).await.success(),
        &["a reviewer said no"],
    );
}
