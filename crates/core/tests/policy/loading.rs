//! Mistakes in `ambit.yaml` fail loading, at their line, and never weaken a guard.

use ambit_core::{
    Reason, Verdict,
    config::{Severity, Source},
    policy::Policy,
};

use crate::shop::*;

fn expect_errors(rows: &[(&str, usize, &str)]) {
    let faults = rows.iter().filter_map(|(yaml, line, want)| {
        let problems =
            Policy::load(&source(yaml)).err().map(|problems| problems.0).unwrap_or_default();
        let found = problems.iter().any(|problem| {
            problem.severity == Severity::Error
                && problem.line == Some(*line)
                && problem.message.contains(want)
        });
        (!found).then(|| format!("{yaml:?}: {problems:?}"))
    });
    let faults: Vec<_> = faults.collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_typo_fails_loading_with_its_line_and_the_near_name() {
    expect_errors(&[
        ("\nrule: []", 2, "did you mean `rules`?"),
        (
            "tools:\n  shop_note:\n    tier: read\n    aprovers: [omar]",
            4,
            "did you mean `approvers`?",
        ),
        ("tools:\n  shop_note:\n    tier: externl", 3, "did you mean `external`?"),
        ("tools:\n  shop_note:\n    tier: read\n    proof: paskey", 4, "did you mean `passkey`?"),
        ("tools:\n  shop_nte: { tier: read }", 2, "did you mean `shop_note`?"),
        ("tools:\n  refund: { tier: read }", 2, "did you mean `shop_refund`?"),
        ("tools:\n  'crm_*': { tier: read }", 2, "no upstream offers `crm_*`"),
        (
            "tools:\n  shop_note:\n    tier: read\n    approvers:\n    - omr",
            5,
            "did you mean `omar`?",
        ),
        ("tools:\n  shop_note: { tier: rules }\n  shop_note: { tier: read }", 3, "shop_note"),
        (
            "rules:\n- name: r\n  tools: [shop_refnd]\n  require: 'true'",
            3,
            "did you mean `shop_refund`?",
        ),
        (
            "rules:\n- name: r\n  tools: ['*']\n  require: 'true'\n  else: allow",
            5,
            "`allow` is not one of",
        ),
        ("rules:\n- name: r\n  tools: []\n  require: 'true'", 3, "covers no tool"),
        ("agents:\n  bot:\n    owner: dan", 3, "did you mean `dana`?"),
        ("agents:\n  bot:\n    level: Act", 3, "did you mean `act`?"),
        ("agents:\n  bot:\n    tools:\n    - shop_opn", 4, "did you mean `shop_open`?"),
        ("agents:\n  bot:\n    resources: { shp: ['*'] }", 3, "did you mean `shop`?"),
        ("agents:\n  dana: {}", 2, "is taken"),
        ("agents:\n  'a b': {}", 2, "is not a name"),
        ("services:\n  ci:\n    roles: [operator, approver]", 3, "only a person"),
    ]);
}

#[test]
fn a_number_that_would_disable_a_guard_fails_loading() {
    expect_errors(&[
        ("agents:\n  bot:\n    budget: { tool_calls: .nan }", 3, ""),
        ("agents:\n  bot:\n    budget: { tool_calls: -1 }", 3, "whole number"),
        ("agents:\n  bot:\n    budget: { tool_calls: 1.5 }", 3, ""),
        ("agents:\n  bot:\n    budget: { expires_in: 0s }", 3, "on every call"),
        ("agents:\n  bot:\n    budget: { expires_in: 60 }", 3, "not a duration"),
        ("tools:\n  shop_note: { tier: external, approvals: 0 }", 2, "at least one"),
        ("tools:\n  shop_note: { tier: external, approvals: 256 }", 2, "up to 255"),
        ("licenses:\n  pass_rate: .nan", 2, ""),
        ("licenses:\n  pass_rate: 95", 2, "0.95"),
        ("licenses:\n  min_cases: 0", 2, "at least one"),
        ("licenses:\n  waivers: nope", 2, ""),
    ]);
}

#[test]
fn a_guard_left_without_a_value_fails_loading() {
    let tool = |key| format!("tools:\n  shop_note:\n    tier: external\n    {key}");
    let agent = |key| format!("agents:\n  bot:\n    owner: dana\n    {key}");
    let rule = |key| format!("rules:\n- name: r\n  tools: ['*']\n  {key}");
    let mut loaded = Vec::new();
    for null in ["", "~", "null"] {
        for start in [
            tool("proof: "),
            tool("once: "),
            tool("approvers: "),
            tool("actions: "),
            agent("budget: "),
            "rules: ".into(),
            "licenses: ".into(),
            tool("approvals: "),
            tool("actions:\n      a:\n        tier: rules\n        when: "),
            agent("level: "),
            agent("prohibited: "),
            agent("actions: "),
            "stops: ".into(),
            agent("budget:\n      tool_calls: "),
            agent("budget:\n      expires_in: "),
            rule("require: "),
            rule("require: 'true'\n  else: "),
            "tools:\n  shop_note: ".into(),
            "tools:\n  shop_note:\n    tier: ".into(),
            "licenses:\n  waivers: ".into(),
            "licenses:\n  min_cases: ".into(),
            "tenant: ".into(),
        ] {
            let yaml = start + null;
            if Policy::load(&source(&yaml)).is_ok() {
                loaded.push(yaml);
            }
        }
    }
    assert!(loaded.is_empty(), "{loaded:#?}");
}

#[test]
fn empty_and_zero_mean_none() {
    let policy = policy(
        "tools: { shop_note: { tier: external, approvers: [] } }
agents: { bot: { budget: { tool_calls: 0 }, tools: [] } }",
    );
    assert_eq!(decide(&policy, "shop_note", "{}"), deny(Reason::NotGranted));
    assert_eq!(policy.agent("bot").unwrap().contract.budget.tool_calls, 0);
    let tool = policy.tool("shop_note").unwrap();
    assert!(tool.terms(tool.config.tier).approvers.is_empty());
    assert!(policy.warnings[0].message.contains("can never run"), "{:?}", policy.warnings);
}

#[test]
fn an_empty_file_allows_nothing_and_says_so() {
    let policy = loaded(&source_with("", &catalog()));
    assert!(policy.tools().is_empty() && policy.warnings[0].message.contains("nobody can use it"));
}

#[test]
fn a_second_document_or_a_damaged_lock_is_never_skipped() {
    let good = source("tools: { shop_note: { tier: read } }");
    let two = file("ambit.yaml", &format!("{}\n---\nrules: []", good.config.text));
    assert_eq!(refusal(&Source { config: two, ..good.clone() }).0.len(), 1);
    for lock in ["", "{\n<<<<<<< ours", r#"{"version":2,"upstreams":{}}"#] {
        let problems = refusal(&Source { lock: Some(lock.into()), ..good.clone() });
        assert!(problems.to_string().starts_with("ambit.lock:"), "{problems}");
    }
}

#[test]
fn an_unlocked_upstream_loads_with_a_warning_and_runs_nothing() {
    let policy = loaded(&Source { lock: None, ..with_rule("shop_note", "args.anything == 1") });
    assert!(policy.warnings[0].message.contains("ambit lock"));
    assert_eq!(decide(&policy, "shop_note", "{}"), deny(Reason::NotGranted));
    refusal(&Source { lock: None, ..with_rule("shop_note", "arg.anything == 1") });
}

#[test]
fn an_error_never_quotes_a_neighbouring_secret() {
    for upstream in [
        "{ url: 'http://a.test', headers: { A: hunter2 }, timeout: x }",
        "{ url: 'http://a.test', headers: 'Bearer hunter2' }",
        "{ command: a, env: [KEY=hunter2] }",
        "{ command: a, args: --key hunter2 }",
        "{ command: a, env: { KEY: 'hunter2 } }",
    ] {
        let source = source_with(&format!("upstreams:\n  a: {upstream}"), &catalog());
        let problems = refusal(&source).to_string();
        assert!(
            problems.starts_with("ambit.yaml:2:") && !problems.contains("hunter2"),
            "{problems}"
        );
    }
}

fn including(main: &str, shared: &str) -> Source {
    let main = source(&format!("include: [shared.yaml]\n{main}"));
    Source { included: vec![file("shared.yaml", shared)], ..main }
}

#[test]
fn an_included_file_adds_entries_and_rules() {
    let policy = loaded(&including(
        "rules: [{ name: floor, tools: [shop_refund], require: args.amount > 0 }]",
        "tools: { shop_refund: { tier: external } }
rules: [{ name: cap, tools: [shop_refund], require: args.amount < 9 }]",
    ));
    let verdict =
        |amount: i32| decide(&policy, "shop_refund", &format!(r#"{{"amount":{amount}}}"#)).0;
    assert_eq!([0, 5, 9].map(verdict), [Verdict::Deny, Verdict::Hold, Verdict::Deny]);
}

#[test]
fn an_included_file_overrides_nothing_and_its_errors_name_it() {
    let rule = "rules: [{ name: r, tools: ['*'], require: 'true' }]";
    let tool = "tools: { shop_note: { tier: read } }";
    for (main, shared, want) in [
        (tool, tool, "is also defined in shared.yaml"),
        (rule, rule, "two rules are named `r`"),
        ("", "licenses: { min_cases: 1 }", "ambit.yaml:1:11: error: an included file cannot set"),
        ("", "include: [ambit.yaml]", "an included file cannot set"),
        (
            tool,
            "\ntools:\n  shop_nte: { tier: read }",
            "shared.yaml:3:3: error: no upstream offers",
        ),
        ("", "\ntols: {}", "shared.yaml:2:1: error: unknown key"),
    ] {
        let problems = refusal(&including(main, shared)).to_string();
        assert!(problems.contains(want), "{problems}");
    }
    assert!(refusal(&source("include: [gone.yaml]")).to_string().contains("was not supplied"));
}
