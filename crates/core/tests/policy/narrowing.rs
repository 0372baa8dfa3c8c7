//! Layers only narrow: random policies and calls, against the reference judge.

use std::{cell::RefCell, collections::BTreeMap};

use ambit_core::{Level, Reason, Verdict, approval::Proof, policy::Policy};
use proptest::{
    collection::{btree_map, vec},
    option,
    prelude::*,
    sample::{Index, select, subsequence},
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Map, Value, json};

use crate::{reference::*, shop};

const SEED: u64 = 2027;

fn condition() -> impl Strategy<Value = Condition> + Clone {
    let leaf = prop_oneof![
        (0..4i64).prop_map(Condition::AtMost),
        Just(Condition::Urgent),
        Just(Condition::HasAmount),
    ];
    leaf.prop_recursive(2, 4, 2, |inner| {
        prop_oneof![
            inner.clone().prop_map(|inner| Condition::Not(inner.into())),
            (inner.clone(), inner)
                .prop_map(|(one, other)| Condition::Both(one.into(), other.into())),
        ]
    })
}

fn entry() -> impl Strategy<Value = Entry> {
    let actions = option::weighted(0.3, vec((condition(), 0..6usize), 1..3));
    let approvers = option::weighted(0.3, subsequence(PEOPLE.to_vec(), 0..=3));
    let approvals = prop_oneof![4 => Just(1), 1 => Just(2)];
    let (passkey, once) = (option::weighted(0.2, any::<bool>()), prop::bool::weighted(0.15));
    (0..6usize, actions, approvers, approvals, passkey, once).prop_map(
        |(tier, actions, approvers, approvals, passkey, once)| Entry {
            tier,
            actions: actions.unwrap_or_default(),
            approvers,
            approvals,
            passkey,
            once,
        },
    )
}

fn rule() -> impl Strategy<Value = Rule> {
    (select(&NAMES[..]), condition(), any::<bool>()).prop_map(|(tools, require, holds)| Rule {
        tools,
        require,
        holds,
    })
}

fn model() -> impl Strategy<Value = Model> {
    let entries = btree_map(select(&NAMES[..]), entry(), 1..5);
    let level = select(&[0, 1, 2, 2, 3, 3, 3][..]);
    (entries, vec(rule(), 0..3), level, subsequence(NAMES.to_vec(), 1..6)).prop_map(
        |(entries, rules, level, grants)| Model {
            entries: Vec::from_iter(entries),
            rules,
            level,
            grants,
        },
    )
}

fn call() -> impl Strategy<Value = Call> {
    let amount = prop_oneof![
        8 => (0..5i64).prop_map(Amount::Number),
        1 => Just(Amount::Absent),
        1 => Just(Amount::Text),
    ];
    (select(&TOOLS[..]), amount, option::weighted(0.9, any::<bool>()), any::<bool>())
        .prop_map(|(tool, amount, urgent, licensed)| Call { tool, amount, urgent, licensed })
}

/// The same policy with one more restriction of each kind.
fn tightened(model: &Model, rule: Rule, at: Index) -> Vec<Model> {
    let mut all = vec![model.clone(); 5];
    all[0].rules.insert(at.index(model.rules.len() + 1), rule);
    let raise = |tier: &mut usize| *tier = (*tier + 1 + at.index(2)).min(TIERS.len() - 1);
    raise(&mut at.get_mut(&mut all[1].entries).1.tier);
    at.get_mut(&mut all[2].entries).1.actions.iter_mut().take(1).for_each(|(_, tier)| raise(tier));
    all[3].level = model.level.saturating_sub(1);
    all[4].grants.remove(at.index(model.grants.len()));
    all
}

fn cel(condition: &Condition) -> String {
    match condition {
        Condition::AtMost(most) => format!("args.amount <= {most}"),
        Condition::Urgent => "args.urgent".into(),
        Condition::HasAmount => "has(args.amount)".into(),
        Condition::Not(inner) => format!("!({})", cel(inner)),
        Condition::Both(one, other) => format!("({}) && ({})", cel(one), cel(other)),
    }
}

fn stated(members: Value) -> Value {
    members.as_object().unwrap().clone().into_iter().filter(|(_, value)| !value.is_null()).collect()
}

/// `None` where two patterns disagree about a tool, which fails loading.
fn load(model: &Model) -> Option<Policy> {
    let tools = model.entries.iter().map(|(name, entry)| {
        let actions = entry.actions.iter().enumerate();
        let actions = actions.map(|(n, (when, tier))| {
            (format!("a{n}"), json!({ "when": cel(when), "tier": TIERS[*tier] }))
        });
        let entry = json!({
            "tier": TIERS[entry.tier],
            "actions": Map::from_iter(actions),
            "approvers": entry.approvers,
            "approvals": entry.approvals,
            "proof": entry.passkey.map(|passkey| if passkey { "passkey" } else { "token" }),
            "once": entry.once.then_some("args.amount"),
        });
        (name.to_string(), stated(entry))
    });
    let rules = model.rules.iter().enumerate().map(|(n, rule)| {
        let otherwise = if rule.holds { "hold" } else { "deny" };
        json!({ "name": format!("r{n}"), "tools": [rule.tools], "require": cel(&rule.require), "else": otherwise })
    });
    let config = json!({
        "people": Map::from_iter(PEOPLE.map(|name| (name.into(), json!({ "roles": ["approver"] })))),
        "upstreams": { "s": { "command": "s", "prefix": "" } },
        "tools": Map::from_iter(tools),
        "rules": Vec::from_iter(rules),
        "agents": { "bot": { "level": LEVELS[model.level], "tools": model.grants } },
    });
    let properties = json!({ "amount": { "type": "number" }, "urgent": { "type": "boolean" } });
    let catalog = json!({ "s": TOOLS.map(|name| shop::tool(name, properties.clone())) });
    let loaded = Policy::load(&shop::source_with(&config.to_string(), &catalog));
    loaded
        .inspect_err(|problems| {
            assert!(problems.to_string().contains("matches both"), "{problems}")
        })
        .ok()
}

fn judged(policy: &Policy, call: &Call) -> Answer {
    let amount = match call.amount {
        Amount::Absent => Value::Null,
        Amount::Number(amount) => amount.into(),
        Amount::Text => "1".into(),
    };
    let arguments = stated(json!({ "amount": amount, "urgent": call.urgent }));
    let mut judgement = shop::call(policy, call.tool, &arguments.to_string());
    if !call.licensed {
        judgement.limit_to(Level::Propose, Some(Reason::NoEvalRun));
    }
    let waits = matches!(judgement.verdict(), Verdict::Hold | Verdict::HandOver);
    let terms = judgement.terms.as_ref().filter(|_| waits).map(|terms| {
        let approvers = terms.approvers.iter().map(ToString::to_string).collect();
        (approvers, terms.approvals, terms.proof == Proof::Passkey)
    });
    let reason = judgement.reason().map(|reason| reason.to_string());
    Answer { verdict: judgement.verdict().to_string(), reason, terms }
}

fn is_no_easier(after: &Answer, before: &Answer) -> bool {
    let rank = |answer: &Answer| VERDICTS.iter().position(|verdict| *verdict == answer.verdict);
    rank(after) <= rank(before)
        && after.terms.as_ref().zip(before.terms.as_ref()).is_none_or(|(after, before)| {
            after.0.iter().all(|name| before.0.contains(name))
                && after.1 >= before.1
                && after.2 >= before.2
        })
}

#[test]
fn the_judge_agrees_with_the_reference_and_layers_only_narrow() {
    let config =
        Config { rng_seed: RngSeed::Fixed(SEED), failure_persistence: None, ..Config::default() };
    let seen = RefCell::new(BTreeMap::<_, u32>::new());
    let inputs = (model(), rule(), any::<Index>(), vec(call(), 24));
    let outcome = TestRunner::new(config).run(&inputs, |(model, rule, at, calls)| {
        let Some(policy) = load(&model) else { return Ok(()) };
        let tighter = tightened(&model, rule, at).into_iter();
        let tighter: Vec<_> = tighter.filter_map(|model| Some((load(&model)?, model))).collect();
        for call in &calls {
            let before = judged(&policy, call);
            prop_assert_eq!(&before, &answer(&model, call), "{:?}", call);
            let unlicensed = judged(&policy, &Call { licensed: false, ..*call });
            prop_assert!(is_no_easier(&unlicensed, &before));
            for (policy, model) in &tighter {
                let after = judged(policy, call);
                prop_assert_eq!(&after, &answer(model, call), "{:?} under {:?}", call, model);
                prop_assert!(is_no_easier(&after, &before), "{call:?} eased under {model:?}");
            }
            *seen.borrow_mut().entry((before.verdict, before.reason)).or_default() += 1;
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("seed {SEED}: {failure}"));
    // Five denials, three holds, the hand-over and the run: the property met every one.
    assert_eq!(seen.borrow().len(), 10, "{seen:?}");
}
