//! Rules and `once`, on the values that a call really has.

use ambit_core::{Reason::*, Verdict};
use serde_json::json;

use crate::shop::*;

#[test]
fn a_rule_that_errors_denies_and_says_why() {
    let many = json!({ "tags": vec!["a"; 400] }).to_string();
    for (require, arguments, why) in [
        ("args.amount <= 500", "{}", "`amount` is missing"),
        ("10 / args.count > 1", r#"{"count":0}"#, "zero"),
        ("args.count + 1 > 0", r#"{"count":9223372036854775807}"#, "verflow"),
        ("args.tags[3] == 'a'", r#"{"tags":[]}"#, "ndex"),
        ("args.tags.all(a, args.tags.all(b, a == b))", &many, "teration"),
    ] {
        for otherwise in ["deny", "hold"] {
            let policy = policy(&format!(
                "tools: {{ shop_refund: {{ tier: read }} }}
rules:
  - {{ name: broad, tools: ['*'], require: 'true' }}
  - {{ name: r, tools: [shop_refund], require: \"{require}\", else: {otherwise} }}"
            ));
            let objection = call(&policy, "shop_refund", arguments).objection.unwrap();
            assert_eq!((objection.verdict, objection.reason), (Verdict::Deny, RuleError));
            assert_eq!(objection.rule.as_deref(), Some("r"));
            assert!(objection.detail.as_ref().unwrap().contains(why), "{objection:?}");
        }
    }
}

#[test]
fn what_cannot_be_judged_is_refused() {
    let policy = loaded(&with_rule("shop_refund, shop_loose", "args.amount <= 500"));
    for (arguments, typed, untyped) in [
        (r#"{"amount":500}"#, RUN, RUN),
        (r#"{"amount":4.9999e2}"#, RUN, RUN),
        (r#"{"amount":500.01}"#, deny(Rule), deny(Rule)),
        (r#"{"amount":"900"}"#, deny(InvalidArguments), deny(RuleError)),
        (r#"{"amount":null}"#, deny(InvalidArguments), deny(RuleError)),
        (r#"{"amount":[1]}"#, deny(InvalidArguments), deny(RuleError)),
        (r#"{"amount":1,"Amount":900}"#, deny(InvalidArguments), deny(RuleError)),
        (r#"{"amount":500.00000000000000000001}"#, deny(RuleError), deny(RuleError)),
        (r#"{"amount":18446744073709551615}"#, deny(RuleError), deny(RuleError)),
        (r#"{"amount":1,"id":1234567890123456789012345}"#, RUN, RUN),
    ] {
        assert_eq!(decide(&policy, "shop_refund", arguments), typed, "{arguments}");
        assert_eq!(decide(&policy, "shop_loose", arguments), untyped, "{arguments}");
    }
    let deep = format!(r#"{{"amount":1,"x":{}{}}}"#, "[".repeat(200), "]".repeat(200));
    for arguments in [
        r#""{\"amount\":1}""#,
        r#"{"amount":900,"amount":1}"#,
        r#"{"amount":1e999}"#,
        r#"{"amount":1} x"#,
        r#"{"amount":1,"x":"\ud800"}"#,
        "null",
        "[]",
        "",
        &deep,
    ] {
        assert_eq!(decide(&policy, "shop_loose", arguments), deny(InvalidArguments), "{arguments}");
    }
}

#[test]
fn a_nested_key_in_another_case_cannot_slip_past_a_rule() {
    let policy =
        loaded(&with_rule("shop_refund", "args.lines.all(l, !has(l.sku) || l.sku != 'gold')"));
    assert_eq!(decide(&policy, "shop_refund", r#"{"lines":[{"sku":"tin"}]}"#), RUN);
    for key in ["SKU", "s\u{212a}u"] {
        let arguments = json!({ "lines": [{ key: "gold" }] }).to_string();
        assert_eq!(decide(&policy, "shop_refund", &arguments), deny(RuleError), "{key}");
    }
}

#[test]
fn paths_are_matched_by_whole_segments_after_normalising() {
    let policy = loaded(&with_rule("shop_open", "!args.path.under('/data/private')"));
    for (path, want) in [
        ("/data/private", deny(Rule)),
        ("/data/private/a", deny(Rule)),
        ("/data/pub/../private/a", deny(Rule)),
        ("//data/./private//", deny(Rule)),
        ("/../../data/private/a", deny(Rule)),
        ("/data/private2", RUN),
        ("/data/private/../pub", RUN),
        ("private/a", deny(RuleError)),
        ("~/a", deny(RuleError)),
        ("/data/pub\\..\\private", deny(RuleError)),
        ("/data/private\0/../pub", deny(RuleError)),
    ] {
        let arguments = json!({ "path": path }).to_string();
        assert_eq!(decide(&policy, "shop_open", &arguments), want, "{path}");
    }
    let policy = loaded(&with_rule("shop_open", "args.path.under('./docs/')"));
    for (path, want) in [("docs/a", RUN), ("docs/../a", deny(Rule)), ("../docs/a", deny(RuleError))]
    {
        assert_eq!(decide(&policy, "shop_open", &json!({ "path": path }).to_string()), want);
    }
}

#[test]
fn a_hold_rule_holds_with_its_message_and_never_eases_a_hand_over() {
    for (tier, want) in [
        ("read", (Verdict::Hold, Some(Rule))),
        ("external", (Verdict::Hold, Some(Rule))),
        ("irreversible", (Verdict::HandOver, Some(PersonOnly))),
    ] {
        let policy = policy(&format!(
            "tools: {{ shop_refund: {{ tier: {tier} }} }}
rules: [{{ name: big, tools: ['*'], require: args.amount < 9, else: hold, message: Large. }}]"
        ));
        let judgement = call(&policy, "shop_refund", r#"{"amount":10}"#);
        assert_eq!(decision(&judgement), want);
        assert_eq!(judgement.terms.unwrap().approvers.len(), 2);
        let detail = judgement.objection.unwrap().detail;
        assert_eq!(detail.as_deref(), (want.1 == Some(Rule)).then_some("Large."));
    }
}

#[test]
fn once_has_one_key_for_one_value_and_denies_without_one() {
    let policy = policy("tools: { shop_loose: { tier: external, once: args.id } }");
    let key = |id: &str| call(&policy, "shop_loose", &format!(r#"{{"id":{id}}}"#)).once.unwrap();
    for same in ["7.0", "\"7\"", "70e-1", "\"\\u0037\""] {
        assert_eq!(key(same), key("7"), "{same}");
    }
    assert_ne!(key("9007199254740993"), key("9007199254740992"));
    assert_ne!(key(r#"["a","b"]"#), key(r#"["a,b"]"#));
    for arguments in ["{}", r#"{"id":null}"#, r#"{"id":{}}"#, r#"{"id":1234567890123456789012345}"#]
    {
        assert_eq!(decide(&policy, "shop_loose", arguments), deny(RuleError), "{arguments}");
    }
}

#[test]
fn repeats_are_told_by_value_digit_for_digit() {
    let policy = policy("tools: { shop_loose: { tier: external }, shop_open: { tier: read } }");
    let values = |arguments| call(&policy, "shop_loose", arguments).values.unwrap();
    assert_eq!(values(r#"{"a":1.50,"b":"😀"}"#), values(r#"{"b":"\ud83d\ude00", "a":15e-1}"#));
    assert_ne!(values(r#"{"a":0.1000000000000000000000001}"#), values(r#"{"a":0.1}"#));
    assert_eq!(call(&policy, "shop_open", "{}").values, None);
}
