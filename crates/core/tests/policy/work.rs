//! Arithmetic, and what `check` and `compare` make of facts, history, limits and task types.

use ambit_core::{
    Reason,
    compare::{
        Direction::{Loosens, Tightens},
        compare,
    },
};

use crate::shop::*;

const WORK: &str = "\
tools:
  shop_open: { tier: read, content: untrusted }
  shop_note: { tier: reversible, record: file }
  shop_refund: { tier: external, subject: args.email }
facts:
  file: { tool: shop_open, args: { path: task.subject }, value: result.size, group: files }
  order: { tool: shop_open, args: { path: args.email }, max_age: 1h }
history:
  opened: { tools: [shop_open], when: result.ok }
rules:
  - { name: r, tools: [shop_refund], require: facts.order.paid && history.opened.completed > 0 }
limits:
  - { name: daily, tools: [shop_refund], per: args.email, sum: args.amount, max: 500, window: 1d }
ceilings: { channel: { desk: act, chat: propose } }
task_types:
  job: { level: act, facts: [file], tools: [shop_*], requires: [], attempts: 3, budget: { tool_calls: 9 } }
agents:
  bot: { tools: ['*'], task_types: [job], fact_groups: [files], delegates: [bot], memory: { read: [tips] } }
";

fn edited(from: &str, to: &str) -> ambit_core::config::Source {
    assert!(WORK.contains(from), "the policy has no `{from}`");
    source(&WORK.replacen(from, to, 1))
}

#[test]
fn arithmetic_is_exact_on_the_decimals_that_were_written() {
    let arguments = r#"{"amount": 166.67, "count": 3, "tags": ["a", "b"]}"#;
    let error = deny(Reason::RuleError);
    for (require, want) in [
        ("0.1 + 0.2 == 0.3 && 0.3 - 0.1 == 0.2 && 1.1 * 1.1 == 1.21", RUN),
        ("args.amount * args.count == 500.01 && args.amount * 3 > 500", RUN),
        ("[0.1, 0.2, 3].sum() == 3.3 && [].sum() == 0", RUN),
        ("1.0 / 3 == 0.333333333 && 7 / 2 == 3 && 7.0 / 2 == 3.5", RUN),
        ("1000000000.0 / args.count == 333333333.333333", RUN),
        ("args.tags.transformList(i, tag, i * 0.1).sum() == 0.1", RUN),
        ("args.tags.all(i, tag, args.tags[i] == tag) && {'a': 1}.exists(k, v, v == 1)", RUN),
        ("args.tags.transformMap(i, tag, tag + '!')[1] == 'b!'", RUN),
        ("args.amount / 0.0 > 0", error),
        ("args.amount * 1e30 > 0", error),
        ("args.amount + 1e15 > 0", error),
        ("args.tags.sum() > 0", error),
    ] {
        let policy = loaded(&with_rule("shop_refund", require));
        assert_eq!(decide(&policy, "shop_refund", arguments), want, "{require}");
    }
}

#[test]
fn a_mistake_fails_loading_at_its_line() {
    let mut faults = Vec::new();
    for (from, to, line, want) in [
        ("record: file", "record: fil", 3, "did you mean `file`?"),
        ("file: { tool: shop_open", "file: { tool: shop_note", 6, "of the tier `read`"),
        ("{ path: task.subject }", "{ pth: task.subject }", 6, "did you mean `path`?"),
        ("task.subject", "task.subjct", 6, "did you mean `subject`?"),
        ("task.subject", "result.path", 6, "`result` cannot be read here"),
        ("task.subject", "item", 6, "`item` cannot be read here"),
        ("task.subject", "facts.file", 6, "worked out from itself"),
        ("path: args.email", "path: args.emial", 7, "did you mean `email`?"),
        ("result.ok", "session.untrusted", 9, "`session` cannot be read here"),
        ("facts.order.paid", "facts.ordr.paid", 11, "did you mean `order`?"),
        ("facts.order.paid", "size(facts) > 0", 11, "as `facts.NAME`"),
        ("history.opened", "history.opend", 11, "did you mean `opened`?"),
        (".completed", ".complete", 11, "did you mean `completed`?"),
        ("sum: args.amount", "sum: args.urgent", 13, "is not an amount"),
        ("max: 500", "max: -1", 13, "a decimal of 0 or more"),
        ("window: 1d", "window: 0s", 13, "longer than 0s"),
        ("facts: [file]", "facts: [order]", 16, "reads `args`"),
        ("requires: []", "requires: [shop_nte]", 16, "did you mean `shop_note`?"),
        ("attempts: 3", "attempts: 0", 16, "above zero"),
        ("task_types: [job]", "task_types: [jobs]", 18, "did you mean `job`?"),
        ("fact_groups: [files]", "fact_groups: [file]", 18, "did you mean `files`?"),
        ("delegates: [bot]", "delegates: [bott]", 18, "did you mean `bot`?"),
    ] {
        let problems = refusal(&edited(from, to)).0;
        if !problems.iter().any(|found| found.line == Some(line) && found.message.contains(want)) {
            faults.push(format!("{to}: {problems:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn check_warns_of_a_reversible_tool_that_records_nothing_and_of_history_that_nothing_reads() {
    assert!(policy(WORK).warnings.is_empty());
    for (from, want) in [
        (", record: file", "names no fact to `record`"),
        (" && history.opened.completed > 0", "nothing reads `history.opened`"),
    ] {
        let warnings = loaded(&edited(from, "")).warnings;
        assert!(warnings.iter().any(|warning| warning.message.contains(want)), "{warnings:?}");
    }
}

#[test]
fn compare_knows_which_way_each_key_goes() {
    for (from, to, direction) in [
        ("content: untrusted", "content: fenced", Tightens),
        ("max: 500", "max: 499.99", Tightens),
        ("window: 1d", "window: 2d", Tightens),
        ("chat: propose", "chat: draft", Tightens),
        ("ceilings: {", "ceilings: { sensitivity: { high: draft },", Tightens),
        ("level: act", "level: draft", Tightens),
        ("tools: [shop_*]", "tools: [shop_open]", Tightens),
        ("requires: []", "requires: [shop_note]", Tightens),
        ("attempts: 3", "attempts: 2", Tightens),
        ("tool_calls: 9", "tool_calls: 8", Tightens),
        ("tool_calls: 9", "tool_calls: 9, idle_for: 1m", Tightens),
        ("delegates: [bot]", "delegates: []", Tightens),
        ("read: [tips]", "read: []", Tightens),
        ("record: file", "record: file, subject: args.audience", Tightens),
        ("subject: args.email", "subject: args.order_id", Loosens),
        ("result.size", "result.length", Loosens),
        ("max_age: 1h", "max_age: 2h", Loosens),
        ("result.ok", "result.fine", Loosens),
        ("per: args.email", "per: args.order_id", Loosens),
        ("name: daily", "name: afresh", Loosens),
        ("facts: [file]", "facts: []", Loosens),
    ] {
        let (before, after) = (policy(WORK), loaded(&edited(from, to)));
        assert_eq!(compare(&before, &after).direction, direction, "{from} -> {to}");
        assert_eq!(compare(&after, &before).direction, Loosens, "{to} -> {from}");
    }
}
