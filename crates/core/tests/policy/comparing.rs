//! Which changes `compare` knows as tightenings.

use ambit_core::{
    compare::{
        Comparison,
        Direction::{self, Loosens, Neutral, Tightens},
        compare,
    },
    policy::Policy,
};
use serde_json::json;

use crate::{choices, shop::loaded};

/// The usual policy, and the same with one piece of text replaced.
fn pair(from: &str, to: &str) -> [Policy; 2] {
    let usual = choices::text(|_| 0);
    assert!(usual.contains(from), "the policy has no `{from}`");
    [&usual, &usual.replacen(from, to, 1)].map(|text| loaded(&choices::source(text)))
}

fn compared(from: &str, to: &str) -> Comparison {
    let [before, after] = pair(from, to);
    compare(&before, &after)
}

#[test]
fn added_rules_lowered_limits_raised_tiers_and_removed_grants_tighten_and_their_opposites_loosen() {
    for (from, to) in [
        ("rules:", "rules:\n  - { name: new, tools: [tag], require: args.urgent, else: hold }"),
        ("tools: [refund], require", "tools: [refund, tag], require"),
        ("else: deny", "else: quarantine"),
        ("tag: { tier: reversible", "tag: { tier: reversible, once: args.amount"),
        ("limits:", "limits:\n  - { name: new, tools: [refund], max: 5, window: 1h }"),
        ("max: 2", "max: 1"),
        ("max: 2, window: 1d", "max: 2, window: 2d"),
        ("tool_calls: 4", "tool_calls: 3"),
        ("expire_after: 24h", "expire_after: 1h"),
        ("escalation: {", "escalation: { answer_within: 1h"),
        ("on_failure: {", "on_failure: { garbled_calls: 3"),
        ("min_cases: 20", "min_cases: 21"),
        ("waivers: true", "waivers: false"),
        ("full_record: false", "full_record: true"),
        ("level: act", "level: propose"),
        ("look: { tier: read", "look: { tier: draft"),
        ("refund: { tier: external", "refund: { tier: irreversible"),
        ("approvals: 1", "approvals: 2"),
        ("approvals: 1", "approvers: [omar]"),
        ("approvals: 1", "proof: passkey"),
        ("[look, tag, refund, note]", "[look, tag, note]"),
        ("prohibited: []", "prohibited: [refund]"),
        ("prohibited: []", "actions: [look, big]"),
        ("data: [] }", "data: [health] }"),
        ("tools: [tag] }", "tools: [] }"),
        ("pia: { roles: [approver] }", ""),
        ("intern: { tools: [look, note] }", ""),
    ] {
        let [lenient, strict] = pair(from, to);
        assert_eq!(compare(&lenient, &strict).direction, Tightens, "{from} -> {to}");
        assert_eq!(compare(&strict, &lenient).direction, Loosens, "{to} -> {from}");
    }
}

#[test]
fn what_cannot_be_shown_to_tighten_loosens_both_ways() {
    for (from, to) in [
        // One owner alone could then loosen anything.
        ("olga: { roles: [owner] }", ""),
        ("[owner, operator]", "[owner]"),
        // Its calls become another action, which a stop or a grant may not name.
        ("actions:\n", "actions:\n      huge: { when: args.amount > 9, tier: irreversible }\n"),
        ("args.amount > 2", "args.amount > 1"),
        ("args.urgent, tier: reversible", "args.urgent, tier: external"),
        ("# pinned", "# repinned"),
        (r#"version: "1""#, r#"version: "2""#),
        ("model: large", "model: small"),
        ("args.amount <= 2", "args.amount <= 1"),
        ("sum: args.amount", "per: args.urgent, sum: args.amount"),
        ("expires_in: 1h", "expires_in: 1m"),
        ("command: shop", "command: other"),
        ("docs: { command: docs }", ""),
    ] {
        let [one, other] = pair(from, to);
        let directions = [compare(&one, &other), compare(&other, &one)].map(|it| it.direction);
        assert_eq!(directions, [Loosens; 2], "{from} -> {to}");
    }
}

#[test]
fn words_for_people_change_no_decision_and_one_loosening_outweighs_any_tightening() {
    let table: [(_, _, Direction); 4] = [
        ("Helps.", "Assists.", Neutral),
        ("people:", "# Who is who.\npeople:", Neutral),
        ("else: deny", "message: Too much.", Neutral),
        ("[look, tag, refund, note]\n", "[look]\n    capacity: 99999\n", Loosens),
    ];
    for (from, to, direction) in table {
        assert_eq!(compared(from, to).direction, direction, "{from} -> {to}");
    }
}

#[test]
fn the_grants_say_who_gains_or_loses_which_action_at_what_tier_and_whose_roles_change() {
    let grants =
        compared("intern: { tools: [look, note]", "intern: { tools: [refund, note]").grants;
    assert_eq!(
        json!(grants),
        json!([
            { "direction": "loosens", "caller": "agent:intern", "action": "refund",
              "before": null, "after": { "tier": "external", "verdict": "hold" } },
            { "direction": "tightens", "caller": "agent:intern", "action": "look",
              "before": { "tier": "read", "verdict": "run" }, "after": null },
        ])
    );
    let roles = compared("[owner, operator]", "[owner, operator, auditor]").differences;
    let gain =
        json!({ "direction": "loosens", "at": "people.dana.roles", "what": "gains auditor" });
    assert_eq!(json!(roles), json!([gain]));
}
