use ambit_core::{Span, Time};
use serde_json::{Value, json};

use crate::firm::{Firm, LOOSER, SECOND_OWNER, says, standing, text};

#[tokio::test]
async fn one_command_shows_the_person_on_call_the_contract_the_history_and_the_way_to_stop() {
    let firm = Firm::open(&[]).await;
    let own = firm.refund(5).await;
    let other = firm.call(&firm.intern, "echo", json!({})).await;
    let (own, other) = (text(&own["callId"]), text(&other["callId"]));
    firm.stop("tool:tag").await;
    let shown = firm.run(&firm.otto, "agents support").await;
    says(
        shown.success(),
        &[
            "Identity\n",
            "purpose Answers order questions. [stated, not enforced]",
            "version 7\n",
            "Scope\n",
            "data pii\n",
            "Quality\n",
            "Operation\n",
            "escalation.answer_within 1d [default]",
            "degraded (no_eval_run)",
            "refund external act hold",
            own,
            "tool:tag",
            "ambit stop agent:support",
        ],
    );
    assert_eq!(shown.stdout.matches("?\n").count(), 14);
    let calls = firm.run(&firm.otto, "calls --agent support").await;
    assert!(calls.success().contains(own) && !(calls.stdout + &shown.stdout).contains(other));
}

#[tokio::test]
async fn trying_a_prohibited_tool_costs_the_license() {
    let firm = Firm::open(&[("level: act", "level: act\n    prohibited: [refund]")]).await;
    let cases: Vec<_> = (0..30).map(|n| json!({"id": n.to_string(), "passed": true})).collect();
    let run = json!({"agent": "support", "agentVersion": "7", "actions": ["tag"], "cases": cases});
    firm.post(&firm.token("ci").await, "/v1/evals", run).await.ok();
    assert_eq!(firm.tries(&firm.support, "tag").await, "completed");
    for _ in 0..2 {
        assert_eq!(standing(&firm.refund(5).await), "denied not_granted");
    }
    assert_eq!(firm.tries(&firm.support, "tag").await, "held demoted");
    assert_eq!(firm.entries_of("license.lost").await.len(), 1);
    firm.post(&firm.otto, "/v1/agents/support/restore", json!({"reason": "The prompt is mended."}))
        .await
        .ok();
    assert_eq!(standing(&firm.call(&firm.support, "tag", json!({"n": 2})).await), "completed");
}

#[tokio::test]
async fn data_classes_actions_and_deadlines_are_enforced() {
    let contract = "tools: [lookup, note, refund], actions: [lookup, note, refund], \
                    escalation: { answer_within: 10m }";
    let firm = Firm::open(&[("tools: [echo, note]", contract)]).await;
    assert_eq!(firm.tries(&firm.support, "lookup").await, "completed");
    assert_eq!(firm.tries(&firm.intern, "lookup").await, "denied not_granted");
    assert_eq!(firm.tries(&firm.intern, "note").await, "completed");
    let loud = firm.call(&firm.intern, "note", json!({"loud": true})).await;
    assert_eq!(standing(&loud), "denied not_granted");

    for (token, allowed) in [(&firm.intern, Span::minutes(10)), (&firm.support, Span::hours(24))] {
        let held = firm.call(token, "refund", json!({"amount": 5})).await;
        let held = firm.read(&format!("/v1/calls/{}", text(&held["callId"]))).await;
        let time = |key: &str| text(&held[key]).parse::<Time>().unwrap();
        assert_eq!(time("deadline").since(time("askedAt")), allowed);
    }
}

#[tokio::test]
async fn a_tenant_can_require_stated_answers() {
    let firm = Firm::open(&[]).await;
    firm.edit(&[("holds:", "contracts: { require: [identity] }\nholds:")]);
    firm.run(&firm.dana, "apply --yes").await.refused("give intern `owner` and `purpose`");
    firm.apply(&[("model: small", "owner: dana, purpose: Learns.")]).await;
    let unstated = firm.post(&firm.dana, "/v1/agents", json!({"name": "clerk"})).await;
    says(&unstated.refused(422, "invalid_policy"), &["give clerk `owner`"]);
}

/// What the clerk's contract names.
const BILLING: (&str, &str) = (
    "holds:",
    "facts: { balance: { tool: echo, group: balances } }\n\
     task_types: { invoice: { queue: billing, tools: [echo] } }\nholds:",
);

fn clerk() -> Value {
    json!({
        "name": "clerk", "owner": "dana", "adapter": "langgraph", "queues": ["billing"],
        "taskTypes": ["invoice"], "standing": true, "capacity": 3, "factGroups": ["balances"],
        "tools": ["echo", "note"], "actions": ["echo"], "budget": {"toolCalls": 9},
    })
}

#[tokio::test]
async fn a_registered_agent_works_and_outlives_apply_until_the_file_defines_it() {
    let mut firm = Firm::open(&[BILLING]).await;
    for token in [&firm.support, &firm.otto] {
        firm.post(token, "/v1/agents", clerk()).await.refused(403, "forbidden");
    }
    for (body, why) in [
        (json!({"name": "clerk", "tols": []}), "mean `tools`"),
        (json!({"name": "clerk", "tools": ["ecko"]}), "mean `echo`"),
        (json!({"name": "intern"}), "also defined"),
    ] {
        says(
            &firm.post(&firm.dana, "/v1/agents", body).await.refused(422, "invalid_policy"),
            &[why],
        );
    }
    assert_eq!(firm.post(&firm.dana, "/v1/agents", clerk()).await.ok()["version"], 2);
    assert_eq!(firm.post(&firm.dana, "/v1/agents", clerk()).await.ok()["changed"], false);
    let shown = firm.run(&firm.otto, "agents clerk").await;
    says(
        shown.success(),
        &["langgraph", "invoice", "billing", "capacity 3", "balances", "9 calls"],
    );

    firm.ambit.restart().await;
    assert!(!firm.log().contains("DIFFERS"), "{}", firm.log());
    let token = firm.token("clerk").await;
    assert_eq!(firm.apply(&[]).await["changed"], false);
    assert_eq!(firm.apply(&[LOOSER]).await["version"], 3);
    assert_eq!(firm.tries(&token, "echo").await, "completed");
    assert_eq!(firm.tries(&token, "note").await, "denied not_granted");

    firm.edit(&[("agents:", "agents:\n  clerk: { tools: [note] }")]);
    says(&firm.run(&firm.dana, "apply --yes").await.stderr, &["replaces its registration"]);
    assert_eq!(firm.tries(&token, "note").await, "completed");
}

#[tokio::test]
async fn registering_waits_for_a_second_owner_like_any_loosening() {
    let firm = Firm::open(&[SECOND_OWNER, BILLING]).await;
    let proposed = firm.post(&firm.dana, "/v1/agents", clerk()).await.ok();
    firm.get(&firm.dana, "/v1/agents/clerk").await.refused(404, "not_found");
    let approve = format!("approve {} --yes", text(&proposed["change"]["changeId"]));
    let approved = firm.run(&firm.token("olga").await, &approve).await;
    says(approved.success(), &["registered:clerk", "langgraph", "clerk gains echo"]);
    assert_eq!(firm.read("/v1/agents/clerk").await["state"], "active");
}
