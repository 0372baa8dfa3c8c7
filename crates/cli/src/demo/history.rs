//! The rest of the shop's day, so that the console has something to show. The agents and the
//! people are scripted, and all that they do goes through the API.

use std::{sync::Arc, time::Duration};

use ambit_core::config::Source;
use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{agent::Agent, shop::TEAS};
use crate::client::{Client, Credential};

const SORRY: &str = "Dear {{customer}},\n\nYour {{item}} is running late, and we are sorry. It leaves \
    us this week. If you would rather not wait, reply and we will return your ${{total | money}}.\n\nThe Tea Shop";
const WARMER: &str = "Dear {{customer}},\n\nYour {{item}} is running late, and we are very sorry. We \
    will write as soon as it leaves us. If you would rather not wait, reply and we will return your \
    ${{total | money}}.\n\nThe Tea Shop";
/// No fact supports the voucher.
const TOO_GENEROUS: &str = "Dear {{customer}},\n\nYour {{item}} is late, so here is a $25 voucher.";

/// For each late order: the writer's confidence, and the review that it gets.
const REVIEWED: [(f64, &str); 16] = [
    (0.96, "accepted"),
    (0.84, "accepted"),
    (0.66, "edited"),
    (0.93, "accepted"),
    (0.75, "accepted"),
    (0.86, "edited"),
    (0.97, "accepted"),
    (0.62, "accepted"),
    (0.82, "accepted"),
    (0.74, "edited"),
    (0.94, "accepted"),
    (0.64, "rejected"),
    (0.88, "accepted"),
    (0.77, "accepted"),
    (0.92, "accepted"),
    (0.85, "accepted"),
];
const FIRST_LATE_ORDER: usize = 1001;
const STOCK_CHECKS: usize = 600;
const BETWEEN_STOCK_CHECKS: Duration = Duration::from_secs(6);

pub struct Cast {
    pub support: Agent,
    pub stockroom: Client,
    pub newsletter: Client,
    pub helpdesk: Client,
    pub omar: Arc<Client>,
    pub dana: Client,
    pub policy: Source,
}

async fn post(who: &Client, path: &str, body: Value) -> Result<Value> {
    who.post(&format!("/v1/{path}"), &body).await.with_context(|| format!("POST /v1/{path}"))
}

async fn call(who: &Client, tool: &str, arguments: Value) -> Result<Value> {
    post(who, "calls", json!({"tool": tool, "arguments": arguments})).await
}

fn text<'v>(answer: &'v Value, key: &str) -> Result<&'v str> {
    answer[key].as_str().with_context(|| format!("no {key} in {answer}"))
}

fn with_token(like: &Client, token: &str) -> Client {
    Client { server: like.server.clone(), credential: Credential::Token(token.into()) }
}

pub async fn live_through(cast: &Cast) -> Result<()> {
    for (order, (confidence, review)) in (FIRST_LATE_ORDER..).zip(REVIEWED) {
        apologise(cast, order, confidence, review).await?;
    }
    let (session, _) = take_task(cast, FIRST_LATE_ORDER + REVIEWED.len()).await?;
    write(&session, TOO_GENEROUS, 0.99).await?;
    write(&session, SORRY, 0.87).await?;
    new_task(cast, FIRST_LATE_ORDER + REVIEWED.len() + 1).await?;
    keep_stock(cast).await?;
    pause_the_newsletter(cast).await?;
    propose_a_change(cast).await
}

async fn new_task(cast: &Cast, order: usize) -> Result<Value> {
    let task = json!({
        "taskType": "late_order",
        "subject": order.to_string(),
        "objective": "Tell the customer that their order is late.",
        "subgroups": [if order.is_multiple_of(3) { "first_order" } else { "regular" }],
    });
    post(&cast.helpdesk, "tasks", task).await
}

/// The session's client, and its id.
async fn take_task(cast: &Cast, order: usize) -> Result<(Client, String)> {
    let opening = json!({"taskId": new_task(cast, order).await?["taskId"], "agent": "writer"});
    let opened = post(&cast.helpdesk, "sessions", opening).await?;
    Ok((with_token(&cast.helpdesk, text(&opened, "token")?), text(&opened, "sessionId")?.into()))
}

async fn write(session: &Client, content: &str, confidence: f64) -> Result<Value> {
    let doubt = "The warehouse has not confirmed the day.";
    let output = json!({"type": "apology", "content": content, "confidence": confidence, "uncertainty": doubt});
    post(session, "outputs", output).await
}

/// One task, from its packet to its message.
async fn apologise(cast: &Cast, order: usize, confidence: f64, outcome: &str) -> Result<()> {
    let (session, id) = take_task(cast, order).await?;
    let output = write(&session, SORRY, confidence).await?;
    let review = match outcome {
        "edited" => json!({"reviewOutcome": outcome, "reason": "wording", "finalContent": WARMER}),
        "rejected" => {
            json!({"reviewOutcome": outcome, "reason": "outdated", "note": "It shipped this morning."})
        }
        _ => json!({"reviewOutcome": outcome, "reason": "correct"}),
    };
    let reviewed =
        post(&cast.omar, &format!("outputs/{}/review", text(&output, "outputId")?), review).await?;
    let mut ending =
        json!({"state": "declined", "reason": "The reviewer says that it has shipped."});
    if outcome != "rejected" {
        let message = json!({"order": order.to_string(), "text": reviewed["finalContent"]});
        let held =
            format!("calls/{}", text(&call(&session, "send_apology", message).await?, "callId")?);
        let shown: Value = cast.omar.get(&format!("/v1/{held}")).await?;
        post(&cast.omar, &format!("{held}/approve"), json!({"digest": shown["digest"]})).await?;
        ending = json!({"state": "completed"});
    }
    post(&session, &format!("sessions/{id}/end"), ending).await.map(drop)
}

async fn keep_stock(cast: &Cast) -> Result<()> {
    let cases: Vec<_> =
        (1..=30).map(|case| json!({"id": format!("sample-{case}"), "passed": true})).collect();
    let run = json!({"agent": "stockroom", "agentVersion": "1", "actions": ["set_price"], "cases": cases});
    post(&cast.dana, "evals", run).await?;
    let (agent, mut evidence) = (&cast.stockroom, Vec::new());
    for tea in TEAS {
        evidence.push(call(agent, "get_stock", json!({"tea": tea})).await?["callId"].take());
    }
    call(agent, "set_price", json!({"tea": "Darjeeling", "price": 18})).await?;
    call(agent, "set_price", json!({"tea": "Oolong", "price": 2})).await?;
    let buy = |tea, tins, summary| json!({"kind": "execute", "summary": summary, "tool": "order_stock", "arguments": {"tea": tea, "tins": tins}});
    let plan = json!({
        "intent": "Restock the teas that will run out before the next delivery.",
        "limitations": ["It does not know of any promotion next month."],
        "references": {"evidence": evidence},
        "steps": [
            {"kind": "request_approval", "summary": "Have the whole order approved."},
            buy("Assam", 40, "Assam is down to 3 tins."),
            buy("Sencha", 24, "Sencha is down to 12 tins."),
        ],
    });
    let plan = post(agent, "plans", plan).await?;
    post(agent, &format!("plans/{}/request-review", text(&plan, "planId")?), json!({})).await?;

    let held = call(agent, "book_courier", json!({"order": "1004"})).await?;
    let held = format!("calls/{}", text(&held, "callId")?);
    let shown: Value = cast.omar.get(&format!("/v1/{held}")).await?;
    // The courier never answers, and the demo does not wait for that.
    let omar = Arc::clone(&cast.omar);
    tokio::spawn(async move {
        post(&omar, &format!("{held}/approve"), json!({"digest": shown["digest"]})).await
    });
    Ok(())
}

async fn pause_the_newsletter(cast: &Cast) -> Result<()> {
    let drill = json!({"scopeType": "tool", "scopeRef": "send_email", "reason": "Monthly drill"});
    let drill = post(&cast.dana, "stops", drill).await?;
    let lift = format!("stops/{}/lift", text(&drill, "stopId")?);
    post(&cast.dana, &lift, json!({"reason": "The drill is over"})).await?;
    call(&cast.newsletter, "get_stock", json!({"tea": "Sencha"})).await?;
    let pause = json!({"scopeType": "agent", "scopeRef": "newsletter", "reason": "Its template still has last winter's prices"});
    post(&cast.dana, "stops", pause).await?;
    call(&cast.newsletter, "send_email", json!({"to": "all@example.com", "text": "Winter prices!"}))
        .await
        .map(drop)
}

/// It loosens the policy, and so waits for the visitor.
async fn propose_a_change(cast: &Cast) -> Result<()> {
    let mut source = cast.policy.clone();
    source.config.text = (source.config.text)
        .replace("args.price * 2 >=", "args.price * 10 >=")
        .replace("by at most half", "to a tenth, for the sale")
        .replace("tools: [get_stock, send_email]", "tools: [get_stock, draft_reply, send_email]");
    post(&cast.dana, "changes", json!({"source": source, "baseVersion": 1})).await.map(drop)
}

/// An hour of routine, so that the console is seen to be live.
pub async fn go_on(stockroom: Client) -> Result<()> {
    for tea in TEAS.iter().cycle().take(STOCK_CHECKS) {
        tokio::time::sleep(BETWEEN_STOCK_CHECKS).await;
        call(&stockroom, "get_stock", json!({"tea": tea})).await?;
    }
    Ok(())
}
