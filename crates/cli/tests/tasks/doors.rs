//! The same work over MCP, REST and the command line.

use serde_json::json;

use crate::bank::{Bank, Session, says, standing, text};

#[tokio::test]
async fn a_task_is_claimed_worked_on_and_ended_over_mcp_in_both_eras() {
    let bank = Bank::open(&[("attempts: 2", "requires: [note]")]).await;
    let own = bank.token("collector").await;
    let none = bank.over_mcp(&own, "ambit_claim", json!({})).await;
    says(&none.to_string(), &["No task is waiting."]);
    let task = bank.task(json!({})).await;
    let mut claimed = bank.over_mcp(&own, "ambit_claim", json!({"queue": "late"})).await;
    let Session { token, .. } = claimed["result"]["structuredContent"].take().into();
    let own_tools = "ambit_delegate ambit_end ambit_packet ambit_report ambit_wait";
    assert_eq!(bank.listed(&token).await, format!("{own_tools} get_loan note send tag web"));
    assert_eq!(bank.over_mcp(&token, "ambit_claim", json!({})).await["error"]["code"], -32602);

    let message =
        |method, params| json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let opening = message("initialize", json!({"protocolVersion": "2025-11-25"}));
    let opened = bank.mcp_raw(&token).body(opening).send().await;
    let legacy = async |tool, arguments| {
        let request =
            bank.mcp_raw(&token).header("mcp-session-id", opened.header("mcp-session-id").unwrap());
        let call = message("tools/call", json!({"name": tool, "arguments": arguments}));
        request.body(call).send().await.ok()["result"].take()
    };
    let packet = legacy("ambit_packet", json!({})).await;
    says(text(&packet["content"][0]["text"]), &["Agree on a payment."]);
    let garbled = legacy("ambit_end", json!({"state": "done"})).await;
    assert_eq!(standing(&garbled["_meta"]["ambit/decision"]), "denied invalid_arguments");
    let early = legacy("ambit_end", json!({"state": "completed"})).await;
    assert_eq!(early["isError"], true);
    says(text(&early["content"][0]["text"]), &["`note`", "Do that work first"]);
    legacy("note", json!({})).await;
    legacy("ambit_end", json!({"state": "completed"})).await;
    assert_eq!(bank.state_of(&task).await, "completed");
}

#[tokio::test]
async fn a_task_is_made_worked_on_and_ended_from_the_command_line() {
    let bank = Bank::open(&[("attempts: 2", "attempts: 1")]).await;
    let made = "task new collect --subject L-1 --objective Call. --case C-9 --json";
    let task = text(&bank.run(&bank.dana, made).await.json()["taskId"]).to_owned();
    let opened = bank.run(&bank.dana, &format!("session open {task} collector")).await;
    let token = opened.success().lines().last().unwrap();
    says(bank.run(token, "session packet").await.success(), &["Call.", "****1234"]);
    says(bank.run(token, "session delegate helper --objective Look.").await.success(), &["helper"]);
    bank.run(token, "session end --state failed").await.refused("a reason is required");
    bank.run(token, "session end --state failed --reason Engaged.").await.success();
    says(bank.run(token, "session show").await.success(), &["is failed", "Engaged."]);
    let claimed = bank.run(&bank.token("collector").await, "session claim").await;
    says(claimed.success(), &["No task is waiting."]);
    let done = bank.run(&bank.dana, &format!("task complete {task} --reason Rang.")).await;
    says(done.success(), &["is completed", "C-9", "parent ended"]);
}

#[tokio::test]
async fn a_replay_gives_the_same_session_with_a_new_token_and_kills_the_old_one() {
    let bank = Bank::open(&[]).await;
    let own = bank.token("collector").await;
    let (_, second) = (bank.task(json!({})).await, bank.task(json!({})).await);
    let claim = bank.request("POST", "/v1/sessions/claim").token(&own).body("{}");
    let claim = claim.header("idempotency-key", "k");
    let first = Session::from(claim.clone().send().await.ok());
    assert_eq!(bank.tries(&first.token, "get_loan").await, "completed");
    let again = Session::from(claim.clone().send().await.ok());
    assert_eq!(again.opened["packet"], first.opened["packet"]);
    bank.get(&first.token, "/v1/me").await.refused(401, "unauthenticated");
    assert_eq!(bank.tries(&again.token, "get_loan").await, "completed");
    assert_eq!(bank.state_of(&second).await, "queued");
    bank.end(&again, "completed").await.ok();
    claim.send().await.refused(409, "session_ended");
}

#[tokio::test]
async fn racing_claims_take_each_task_once_and_keep_to_the_agents_capacity() {
    let bank = Bank::open(&[("level: act", "level: act\n    capacity: 3")]).await;
    let own = bank.token("collector").await;
    let mut claims = tokio::task::JoinSet::new();
    for _ in 0..5 {
        bank.task(json!({})).await;
    }
    for _ in 0..12 {
        claims.spawn(bank.request("POST", "/v1/sessions/claim").token(&own).body("{}").send());
    }
    let (taken, refused): (Vec<_>, Vec<_>) =
        claims.join_all().await.into_iter().partition(|reply| reply.status == 200);
    refused.iter().for_each(|reply| drop(reply.refused(409, "at_capacity")));
    let running = bank.read("tasks?state=running").await;
    assert_eq!((taken.len(), running["items"].as_array().unwrap().len()), (3, 3));
}
