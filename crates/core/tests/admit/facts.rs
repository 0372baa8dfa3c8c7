//! Facts that rules read are read in the present, and never guessed.

use ambit_core::judge::result_value;
use serde_json::json;

use crate::office::{Office, ann, said};

fn office(facts: &str, require: &str) -> Office {
    let rule = format!("rules: [{{ name: r, tools: [quote, send], require: '{require}' }}]");
    Office::new(&format!("facts:\n{facts}\n{rule}"), &[])
}

const OWED: &str = "  owed: { tool: account, args: { who: args.who }, value: result.owed,
    as_of: result.at, max_age: 15m }";
const NOW: &str = "2027-01-15T08:00:00Z";

#[test]
fn a_fact_that_is_unavailable_empty_or_stale_denies() {
    for (account, want) in [
        (json!({"ann": {"owed": 5, "at": NOW}}), "running"),
        (json!({"ann": {"owed": 5, "at": "2027-01-15T07:45:00Z"}}), "running"),
        (json!({"ann": {"owed": 0, "at": NOW}}), "r"),
        (json!({"ann": {"owed": 5, "at": "2027-01-15T07:44:59Z"}}), "missing_facts"),
        (json!({"ann": {"owed": 5, "at": "lately"}}), "missing_facts"),
        (json!({"ann": {"owed": null, "at": NOW}}), "missing_facts"),
        (json!({"ann": {"at": NOW}}), "missing_facts"),
        (json!({}), "missing_facts"),
    ] {
        let mut office = office(OWED, "facts.owed > 0");
        office.accounts = account;
        let seat = office.session("lead");
        let call = office.ask(&seat, "quote", ann());
        assert_eq!((&*said(&call), call.asked.evidence.len()), (want, 1), "{}", office.accounts);
    }
}

#[test]
fn a_fact_is_read_again_on_approval_and_not_at_all_for_a_call_that_is_denied_anyway() {
    let mut office = office(OWED, "facts.owed > 0");
    office.accounts = json!({"ann": {"owed": 5, "at": NOW}});
    let (lead, clerk) = (office.session("lead"), office.session("clerk"));
    assert_eq!((&*said(&office.ask(&clerk, "send", ann())), office.lookups), ("above_level", 0));
    let held = office.ask(&lead, "send", ann());
    office.accounts["ann"]["owed"] = json!(0);
    assert_eq!((&*said(&office.approve(&held).unwrap()), office.lookups), ("r", 2));
}

#[test]
fn facts_build_on_each_other_and_each_distinct_lookup_is_made_once() {
    let facts = "  kin: { tool: account, args: { who: args.who }, value: result.kin }
  owed: { each: facts.kin + args.others, tool: account, args: { who: item }, value: result.owed }";
    let mut office = office(facts, "facts.owed.transformList(who, owed, owed).sum() == 0.6");
    office.accounts = json!({
        "ann": {"kin": ["ann", "bob"], "owed": 0.1}, "bob": {"owed": 0.2}, "cy": {"owed": 0.3},
    });
    let seat = office.session("lead");
    let mut quote =
        |others| said(&office.call(&seat, "quote", json!({"who": "ann", "others": others})));
    assert_eq!(quote(vec!["cy", "bob"]), "running");
    assert_eq!(quote(vec!["cy"; 99]), "missing_facts");
    assert_eq!(office.lookups, 3 + 1);
}

#[test]
fn a_result_is_its_structured_content_or_else_its_text_and_no_number_is_rounded() {
    let text = |text: &str| json!({"content": [{"type": "text", "text": text}]}).to_string();
    for (result, want) in [
        (r#"{"content":[{"text":"1"}],"structuredContent":{"a":2}}"#.into(), Some(json!({"a": 2}))),
        (text(r#"{"a":2}"#), Some(json!({"a": 2}))),
        (text("ann"), Some(json!("ann"))),
        (text(r#"{"a":2,"b":500.00000000000000000001}"#), Some(json!({"a": 2}))),
        (text("[500.00000000000000000001]"), None),
    ] {
        assert_eq!(result_value(&result), want, "{result}");
    }
}
