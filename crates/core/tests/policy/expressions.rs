//! What loading says about CEL: every true fault, and no false one.

use serde_json::json;

use crate::shop::*;

#[test]
fn valid_cel_loads_and_means_what_it_says() {
    let arguments = json!({
        "order_id": "A-1", "amount": 20, "count": 3, "urgent": false, "method": "card",
        "note": null, "email": "Zoë@shop.test", "tags": ["a", "b"], "x-id": "7",
        "lines": [{ "sku": "tin", "count": 2 }], "first": { "sku": "tin" }, "labels": { "k": "v" },
    });
    let mut faults = Vec::new();
    for require in [
        "args.amount <= 500 && args.amount > 19.5 && args.amount == 20",
        "args.amount * 2.0 == 40.0 && args.count + 1 == 4 && args.count % 2 == 1",
        "double(args.count) * args.amount < 100 && -args.count < 0 && args.count < 3.5",
        "args.count in [1, 2, 3] && args.amount in [20]",
        "!args.urgent && (args.urgent ? args.count : args.amount) > 5",
        "args.method in ['card', 'voucher'] && args.method != 'voucher'",
        "args.note == null || args.note.size() < 10",
        "has(args.email) && args.email != null",
        "args.email.endsWith('@shop.test') && args.email.lowerAscii().startsWith('zo')",
        "args.email.matches('^[^@]+@shop\\\\.test$') && matches(args.email, 'shop')",
        "args.email.matches(args.tags[0] + '|shop')",
        "args.email.split('@')[1] == 'shop.test' && size(args.email.trim()) == 13",
        "args.email.replace('@', '').substring(0, 2) == 'Zo' && args.email.indexOf('@') > 0",
        "args.tags.join(',') == 'a,b' && 'a' in args.tags && args.tags + ['c'] != []",
        "args.tags.all(t, t in ['a', 'b']) && args.tags.exists_one(t, t == 'a')",
        "args.tags.all(args, args.size() == 1)",
        "args.lines.exists(l, l.sku == 'tin' && l.count < 5) && args.lines[0].count == 2",
        "args.lines.filter(l, l.count > 1).map(l, l.sku) == ['tin']",
        "args.lines.map(l, l.count > 1, l.count * 2).all(n, n == 4)",
        "args.first.sku == 'tin' && !has(args.first.count) && !('count' in args.first)",
        "args.labels.k == 'v' && args.labels.all(key, args.labels[key] != '')",
        "args['x-id'] == '7' && int(args['x-id']) == 7 && 'amount' in args && size(args) == 12",
        "args.all(key, key != 'force')",
        "type(args.order_id) == string && string(args.order_id) == 'A-1'",
        "{'card': 50, 'voucher': 5}[args.method] > args.amount",
        "args.?first.?count.orValue(1) == 1 && args.?email.hasValue()",
        "agent.name == 'bot' && agent.version == '1' && agent.owner in ['dana']",
        "now.getHours() == 12 && now.getDayOfWeek() == 6",
        "now - timestamp('2027-01-01T00:00:00Z') < duration('48h') && now + duration('1h') > now",
        "math.abs(args.amount) == 20.0 && math.greatest(args.count, 1) == 3",
        "sets.contains(['a', 'b', 'c'], args.tags) && dyn(args.count) != 'x'",
        "// the cap\nargs.amount <= 500\n",
    ] {
        let judged = ambit_core::policy::Policy::load(&with_rule("shop_refund", require))
            .map(|policy| call(&policy, "shop_refund", &arguments.to_string()).objection);
        if !matches!(judged, Ok(None)) {
            faults.push(format!("{require}: {judged:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_rule_that_cannot_work_fails_loading_at_its_line() {
    let mut faults = Vec::new();
    for (require, want) in [
        ("args.orderid == 'a'", "shop_refund has no `args.orderid`; did you mean `order_id`?"),
        ("!has(args.ammount)", "did you mean `amount`?"),
        ("args['ammount'] > 1", "did you mean `amount`?"),
        ("args.first.skew == 'a'", "has no `args.first.skew`"),
        ("args.lines.all(l, l.cuont < 5)", "`args.lines[].cuont`; did you mean `count`?"),
        ("amount < 5", "did you mean `args.amount`?"),
        ("arg.amount < 5", "did you mean `args`?"),
        ("facts.order.paid", "there is no fact `order`"),
        ("agent.nmae == 'a'", "did you mean `name`?"),
        ("args.amount <= '500'", "`args.amount` (double) cannot be compared with"),
        ("args.email != 100", "`args.email` (string) cannot be compared with"),
        ("args.urgent == 'true'", "cannot be compared"),
        ("args.email + 2 == 'a2'", "cannot be combined"),
        ("args.method != 'crad'", "did you mean `card`?"),
        ("args.method in ['card', 'cash']", "`cash` is not one of card, voucher"),
        ("'x' in args.email", "for text use `contains`"),
        ("args.email.startswith('a')", "did you mean `startsWith`?"),
        ("args.count.startsWith('a')", "cannot be called this way"),
        ("args.email.domain == 'a'", "has no member `domain`"),
        ("args.email.all(c, true)", "is not a list"),
        ("args.email.matches('(')", "not a valid pattern"),
        ("args.amount", "is not true or false"),
        ("args.amount = 5", "not valid CEL"),
        ("", "not valid CEL"),
    ] {
        let problems = refusal(&with_rule("shop_refund", require));
        if !matches!(&problems.0[..], [only] if only.line == Some(5) && only.message.contains(want))
        {
            faults.push(format!("{require}: {problems}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_rule_over_several_tools_may_test_for_what_only_some_have() {
    loaded(&with_rule("'*'", "!has(args.path) || args.path.under('/srv')"));
    loaded(&with_rule("shop_refund, shop_note", "args.method != 'voucher'"));
    for (require, want) in [
        ("args.amount < 5", "shop_note has no `args.amount`"),
        ("!has(args.path)", "has no `args.path`"),
        ("args.method != 'cash'", "is never that"),
    ] {
        let problems = refusal(&with_rule("shop_refund, shop_note", require)).to_string();
        assert!(problems.contains(want), "{problems}");
    }
}

#[test]
fn conditions_and_once_are_checked_like_rules() {
    let problems = refusal(&source(
        "tools:
  shop_refund:
    tier: external
    once: args.order
    actions:
      small: { when: args.amount < 'ten', tier: reversible }",
    ));
    let lines: Vec<_> = problems.0.iter().map(|problem| problem.line.unwrap()).collect();
    assert_eq!(lines, [4, 6], "{problems}");
}

#[test]
fn no_expression_is_deep_enough_to_overflow_the_stack() {
    for require in [
        format!("{}true{}", "(".repeat(2000), ")".repeat(2000)),
        format!("{}1{} != []", "[".repeat(2000), "]".repeat(2000)),
        format!("1{} > 0", "+1".repeat(4000)),
        format!("args{}", ".a".repeat(4000)),
        format!("args.a{}", "[0]".repeat(2000)),
        format!("{}true", "true?true:".repeat(800)),
        "true && ".repeat(2000) + "true",
    ] {
        assert_eq!(refusal(&with_rule("shop_loose", &require)).0[0].line, Some(5));
    }
    for require in [
        vec!["args.count != 5"; 400].join(" && "),
        format!("{}true{}", "[1].all(a, ".repeat(18), ")".repeat(18)),
        format!("1{} > 0", "+1".repeat(18)),
    ] {
        let policy = loaded(&with_rule("shop_refund", &require));
        assert_eq!(decide(&policy, "shop_refund", r#"{"count":1}"#), RUN);
    }
}
