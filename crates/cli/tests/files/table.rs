use ambit_testkit::Ran;

use crate::folder::Folder;

async fn test(rows: &[&str]) -> Ran {
    let folder = Folder::shop();
    let rows: String = rows.iter().map(|row| format!("  - {{ {row} }}\n")).collect();
    folder.write("ambit.test.yaml", format!("tests:  # für später\n{rows}"));
    folder.ambit("test").await
}

#[tokio::test]
async fn rows_are_judged_as_real_calls_are() {
    let ran = test(&[
        "agent: support, tool: shop_refund, arguments: { amount: 20 }, expect: hold, tier: external",
        "person: dana, tool: shop_refund, arguments: { amount: 900 }, expect: deny, rule: cap",
        "agent: support, tool: shop_refund, arguments: { amount: '20' }, expect: deny, reason: invalid_arguments",
        "agent: support, tool: shop_tag, now: 2027-01-02T12:00:00Z, expect: run",
        "agent: support, tool: shop_tag, now: 2027-01-03T12:00:00Z, expect: deny, rule: weekdays",
        "agent: support, tool: shop_tag, arguments: { any_day: [true, null] }, licensed: false, expect: hold, reason: no_eval_run",
        "agent: support, tool: shop_wipe, expect: deny, reason: not_granted",
    ])
    .await;
    assert!(ran.success().ends_with("7 passed, 0 failed.\n"));
}

#[tokio::test]
async fn every_stated_expectation_must_hold() {
    let row = "agent: support, tool: shop_refund, arguments: { amount: 900 }, expect:";
    for expected in
        ["hold", "deny, reason: above_level", "deny, rule: weekdays", "deny, tier: read"]
    {
        let ran = test(&[&format!("{row} deny"), &format!("{row} {expected}")]).await;
        ran.refused("(ambit.test.yaml:3): expected");
        ran.refused("got deny (reason: rule, rule: cap, tier: external)\n1 passed, 1 failed.");
    }
}

#[tokio::test]
async fn a_mistake_in_the_table_never_passes_as_a_denial() {
    for (row, want) in [
        ("agent: suport, tool: shop_refund, expect: deny", "did you mean `support`?"),
        ("person: dan, tool: shop_refund, expect: deny", "did you mean `dana`?"),
        ("agent: support, tool: shop_refnd, expect: deny", "did you mean `shop_refund`?"),
        ("tool: shop_refund, expect: deny", "either an `agent` or a `person`"),
        (
            "agent: support, tool: shop_refund, argumnts: {}, expect: deny",
            "did you mean `arguments`?",
        ),
        ("agent: support, tool: shop_refund, expect: denied", "is not one of deny"),
    ] {
        test(&[row]).await.refused(want);
    }
    test(&[]).await.refused("has no rows");
}

#[tokio::test]
async fn numbers_reach_the_judge_digit_for_digit() {
    let row = |amount, expect| {
        format!(
            "agent: support, tool: shop_refund, arguments: {{ amount: {amount} }}, expect: {expect}"
        )
    };
    let inexact = "deny, reason: rule_error";
    let rows = [
        row("500.000", "hold"),
        row("&n 500.00000000000000000001", inexact),
        row("*n", inexact),
        row("1234567890123456789012345", inexact),
        row("-1234567890123456789012345678901234567890123", inexact),
        row("5e2", "hold"),
    ];
    test(&rows.each_ref().map(String::as_str)).await.success();
    for odd in ["0500", "0x10", "1_000"] {
        test(&[&row(odd, "hold")]).await.refused("write this number as JSON does");
    }
}

#[tokio::test]
async fn a_row_passes_only_with_the_task_facts_and_history_that_its_call_needs() {
    let folder = Folder::shop();
    let policy = "\
upstreams: { shop: { command: shop } }
tools: { shop_refund: { tier: external }, shop_tag: { tier: read } }
facts: { order: { tool: shop_tag, args: { id: task.subject } } }
rules:
  - { name: paid, tools: [shop_refund], require: args.amount <= facts.order.paid }
  - { name: clean, tools: [shop_refund], require: 'history.shop_tag.started == 0 || !session.untrusted' }
limits: [{ name: daily, tools: [shop_refund], sum: args.amount, max: 50, window: 1d }]
ceilings: { channel: { desk: act, chat: draft } }
task_types: { job: { tools: [shop_refund] } }
agents: { support: { tools: [shop_*], task_types: [job] } }";
    folder.write("ambit.yaml", policy);
    let (task, facts) =
        ("task: { type: job, subject: a, channel: desk },", "facts: { order: { paid: 99 } },");
    let history = "history: { shop_tag: { completed: 1 } },";
    let row = format!(
        "agent: support, tool: shop_refund, arguments: {{ amount: 20 }}, {task} {facts} {history} untrusted: false,"
    );
    for (from, to, expect, refusal) in [
        ("", "", "hold", None),
        ("paid: 99", "paid: 19.99", "deny, rule: paid", None),
        ("false", "true", "deny, rule: clean", None),
        ("desk", "chat", "deny, reason: above_level", None),
        ("amount: 20", "amount: 51", "deny, rule: daily", None),
        ("{ paid: 99 }", "null", "deny, reason: missing_facts", None),
        (task, "", "deny", Some("needs a `task`")),
        (facts, "", "deny, reason: missing_facts", Some("does not give `facts.order`")),
        (history, "", "hold", Some("does not give `history.shop_tag`")),
        ("untrusted: false,", "", "hold", Some("does not give `untrusted`")),
        ("paid: 99", "payed: 1", "deny, rule: paid", Some("reason: rule_error")),
        ("order:", "ordr:", "deny", Some("did you mean `order`?")),
        ("shop_tag:", "shop_tags:", "hold", Some("there is no history `shop_tags`")),
        ("desk", "desks", "deny", Some("did you mean `desk`?")),
    ] {
        let row = row.replacen(from, to, 1);
        folder.write("ambit.test.yaml", format!("tests: [{{ {row} expect: {expect} }}]"));
        let ran = folder.ambit("test").await;
        match refusal {
            Some(saying) => ran.refused(saying),
            None => assert!(ran.success().ends_with("1 passed, 0 failed.\n")),
        }
    }
}
