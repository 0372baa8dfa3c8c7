//! Grants, tiers, levels and actions.

use ambit_core::{
    Actor, Level,
    Reason::*,
    Tier, Verdict,
    approval::Proof,
    judge::{Attempt, Operation, judge},
};

use crate::shop::*;

const HOLD: Decision = (Verdict::Hold, Some(NeedsApproval));
const HAND_OVER: Decision = (Verdict::HandOver, Some(PersonOnly));
const DENY: Decision = deny(AboveLevel);

#[test]
fn tier_and_level_decide_first() {
    for (tier, row) in [
        ("read", [RUN, RUN, RUN, RUN]),
        ("draft", [DENY, RUN, RUN, RUN]),
        ("reversible", [DENY, DENY, HOLD, RUN]),
        ("external", [DENY, DENY, HOLD, HOLD]),
        ("irreversible", [DENY, DENY, HAND_OVER, HAND_OVER]),
        ("rules", [DENY, DENY, DENY, DENY]),
    ] {
        for (level, want) in ["observe", "draft", "propose", "act"].into_iter().zip(row) {
            let policy = policy(&format!(
                "tools: {{ shop_note: {{ tier: {tier} }} }}\n\
                 agents: {{ bot: {{ level: {level}, tools: [shop_note] }} }}"
            ));
            assert_eq!(decide(&policy, "shop_note", "{}"), want, "{tier} at {level}");
            let by_person = call_as(&policy, &Actor::Person("dana".into()), "shop_note", "{}");
            assert_eq!(decision(&by_person), row[3], "a person is judged at act");
            assert_eq!(policy.shown_tools(&bot()).count(), usize::from(want != DENY));
        }
    }
}

#[test]
fn want_of_a_license_holds_only_what_act_would_have_run() {
    for (tier, want) in [
        ("draft", RUN),
        ("reversible", (Verdict::Hold, Some(NoEvalRun))),
        ("external", HOLD),
        ("irreversible", HAND_OVER),
    ] {
        let policy = policy(&format!("tools: {{ shop_note: {{ tier: {tier} }} }}"));
        let mut judgement = call(&policy, "shop_note", "{}");
        judgement.limit_to(Level::Propose, Some(NoEvalRun));
        judgement.limit_to(Level::Act, None);
        assert_eq!((decision(&judgement), judgement.level), (want, Level::Propose), "{tier}");
    }
}

#[test]
fn one_gate_serves_the_list_and_the_call() {
    let policy = policy(
        "tools: { shop_note: { tier: read }, shop_open: { tier: read } }
rules: [{ name: never, tools: [shop_note], require: args.audience == 'nobody' }]
agents: { bot: { tools: [shop_note, shop_refund] } }
services: { ci: { roles: [operator] } }",
    );
    let shown: Vec<_> = policy.shown_tools(&bot()).map(|tool| &*tool.name).collect();
    assert_eq!(shown, ["shop_note"]);
    for hidden in ["shop_open", "shop_refund", "note", "SHOP_NOTE", "shop_*", ""] {
        assert_eq!(decide(&policy, hidden, "{}"), deny(NotGranted), "{hidden}");
    }
    let strangers =
        ["agent:other", "person:omar", "person:bot", "agent:dana", "service:ci", "host"];
    for by in strangers {
        let judgement = call_as(&policy, &by.parse().unwrap(), "shop_note", "{}");
        assert_eq!(decision(&judgement), deny(NotGranted), "{by}");
    }
}

#[test]
fn the_strictest_matching_action_replaces_the_tier() {
    let policy = policy(
        "tools:
  shop_note:
    tier: external
    actions:
      internal: { when: args.audience.startsWith('staff'), tier: reversible }
      press: { when: args.audience.endsWith('press'), tier: irreversible }",
    );
    for (audience, want, action, proof) in [
        ("customer", HOLD, "shop_note", Proof::Token),
        ("staff", RUN, "shop_note.internal", Proof::Token),
        ("staff and press", HAND_OVER, "shop_note.press", Proof::Passkey),
    ] {
        let judgement = call(&policy, "shop_note", &format!(r#"{{"audience":"{audience}"}}"#));
        assert_eq!(decision(&judgement), want);
        assert_eq!(&**judgement.target.action_name().unwrap(), action);
        assert_eq!(judgement.terms.unwrap().proof, proof);
    }
    assert_eq!(decide(&policy, "shop_note", "{}"), deny(RuleError));
}

#[test]
fn an_exact_name_beats_a_pattern_and_the_strictest_pattern_wins() {
    let policy = policy(
        "tools:
  'shop_*': { tier: draft }
  '*_refund': { tier: external, approvers: [omar], approvals: 1 }
  '*_o*': { tier: irreversible }
  shop_open: { tier: read }",
    );
    let tier = |name| policy.tool(name).unwrap().config.tier;
    let tiers = ["shop_note", "shop_refund", "shop_open"].map(tier);
    assert_eq!(tiers, [Tier::Draft, Tier::External, Tier::Read]);
    let terms = call(&policy, "shop_refund", "{}").terms.unwrap();
    assert_eq!(*terms.approvers, ["omar".into()]);
}

#[test]
fn a_stricter_pattern_cannot_drop_the_guards_of_a_milder_one() {
    for (mild, strict) in [
        ("approvers: [omar]", ""),
        ("approvals: 2", ""),
        ("data: [pii]", ""),
        ("proof: passkey", ""),
        ("once: args.order_id", ""),
        ("actions: { big: { when: args.amount > 9, tier: irreversible } }", ""),
        ("", "actions: { small: { when: args.amount < 9, tier: read } }"),
    ] {
        let problems = refusal(&source(&format!(
            "tools:\n  '*_refund': {{ tier: reversible, {mild} }}\n  \
             'shop_r*': {{ tier: external, {strict} }}"
        )));
        assert!(problems.to_string().contains("list it by name"), "{problems}");
    }
}

#[test]
fn denials_come_in_the_order_grant_arguments_level_rule() {
    let with = |agent: &str| {
        policy(&format!(
            "tools: {{ shop_refund: {{ tier: external }} }}
rules:
  - {{ name: look, tools: [shop_refund], require: 'false', else: hold }}
  - {{ name: cap, tools: [shop_refund], require: args.amount <= 500 }}
agents: {{ bot: {{ {agent} }} }}"
        ))
    };
    let (low, high) = ("level: draft, tools: ['*']", "level: act, tools: ['*']");
    for (agent, arguments, want) in [
        ("level: draft", r#"{"amount":"900"}"#, NotGranted),
        (low, r#"{"amount":"900"}"#, InvalidArguments),
        (low, r#"{"amount":900}"#, AboveLevel),
        (low, "{}", AboveLevel),
        (high, r#"{"amount":900}"#, Rule),
    ] {
        assert_eq!(decide(&with(agent), "shop_refund", arguments), deny(want), "{agent}");
    }
}

#[test]
fn a_changed_definition_is_denied_whatever_the_tier() {
    let policy = policy("tools: { shop_open: { tier: read } }");
    let attempt =
        Attempt { by: &bot(), operation: Operation::Tool, name: "shop_open", arguments: "{}" };
    assert_eq!(decision(&judge(&policy, attempt, |_| false, NOON)), deny(DefinitionChanged));
}

#[test]
fn resources_and_prompts_need_a_grant_and_patterns_cannot_be_climbed_out_of() {
    let policy = policy(
        "agents: { bot: { resources: { shop: ['file:///pub/*'] }, prompts: [shop_greet] } }",
    );
    for (operation, name, want) in [
        (Operation::Resource, "file:///pub/a..b", RUN),
        (Operation::Resource, "file:///public", deny(NotGranted)),
        (Operation::Resource, "file:///pub/../key", deny(NotGranted)),
        (Operation::Resource, "file:///pub/%2E%2e%2Fkey", deny(NotGranted)),
        (Operation::Resource, "file:///pub/%252e%252e/key", deny(NotGranted)),
        (Operation::Prompt, "shop_greet", RUN),
        (Operation::Prompt, "shop_other", deny(NotGranted)),
    ] {
        let attempt = Attempt { by: &bot(), operation, name, arguments: "{}" };
        assert_eq!(decision(&judge(&policy, attempt, |_| true, NOON)), want, "{name}");
    }
}
