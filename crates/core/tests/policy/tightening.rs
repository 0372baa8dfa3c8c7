//! Whatever `compare` does not call a loosening only narrows: random pairs of policies, through the
//! real judge and admit, in the same state.

use std::{cell::RefCell, collections::BTreeMap, sync::Arc};

use ambit_core::{
    Actor, Digest, Key, NodeId, Reason, Span, Status, StopId, Verdict, Via,
    admit::{self, Admission, Ask, EvalRun, Judged, Order, Principal},
    compare::{Direction, compare},
    event::{Hold, Sealed},
    judge::{Attempt, Operation, judge},
    policy::Policy,
    stop::{Stop, StopKind},
};
use proptest::{
    collection::vec,
    prelude::*,
    sample::{select, subsequence},
    test_runner::{Config, RngSeed, TestRunner},
};

use crate::{choices, memory::Memory, shop::NOON};

const SEED: u64 = 11;
const STOPS: [&str; 10] = [
    "agent:intern",
    "agent_version:bot@1",
    "model:large",
    "upstream:docs",
    "upstream:shop",
    "tool:tag",
    "action:note",
    "action:note.big",
    "action:note.rush",
    "session:session_0",
];
const ARGUMENTS: [&str; 6] = [
    r#"{"amount":1,"urgent":false}"#,
    r#"{"amount":1,"urgent":true}"#,
    r#"{"amount":2,"urgent":false}"#,
    r#"{"amount":3,"urgent":false}"#,
    r#"{"amount":3,"urgent":true}"#,
    r#"{"amount":"1"}"#,
];

type Call = (Actor, Operation, &'static str, &'static str);

fn every_call() -> Vec<Call> {
    let bot = Actor::Agent("bot".into());
    let mut calls = vec![
        (bot.clone(), Operation::Prompt, "docs_greet", "{}"),
        (bot.clone(), Operation::Resource, "doc://a", "{}"),
    ];
    for by in [bot, Actor::Agent("intern".into()), Actor::Person("dana".into())] {
        for tool in choices::TOOLS {
            calls.extend(ARGUMENTS.map(|arguments| (by.clone(), Operation::Tool, tool, arguments)));
        }
    }
    calls
}

#[derive(Clone, Debug)]
struct State {
    /// They use up budget and `once` values, and may earn a quarantine.
    earlier: Vec<Call>,
    stops: Vec<&'static str>,
    /// An agent version, its licensed actions, and how many cases passed of how many.
    evals: Vec<(&'static str, Vec<&'static str>, (u32, u32))>,
    waived: bool,
}

fn state() -> impl Strategy<Value = State> {
    let actions = vec!["look", "tag", "refund", "note", "note.big", "note.rush"];
    let counts = select(vec![(5, 5), (12, 20), (19, 20), (50, 50)]);
    let evals = vec((select(vec!["1", "2"]), subsequence(actions, 1..5), counts), 0..3);
    let (earlier, stops) = (vec(select(every_call()), 0..6), subsequence(STOPS.to_vec(), 0..3));
    (earlier, stops, evals, prop::bool::weighted(0.2))
        .prop_map(|(earlier, stops, evals, waived)| State { earlier, stops, evals, waived })
}

fn sealed() -> Sealed {
    Sealed { digest: Digest::of(&[]), bytes: Arc::default() }
}

fn principal(actor: Actor) -> Principal {
    Principal { actor, via: Via::Host, policy: 0 }
}

fn rows(state: &State, policy: &Arc<Policy>) -> Memory {
    let (mut rows, host) = (Memory::default(), principal(Actor::Host));
    rows.now = NOON;
    state.earlier.iter().for_each(|call| drop(ask(&mut rows, policy, call)));
    for (version, actions, (passed, cases)) in state.evals.clone() {
        let (agent, version) = ("bot".into(), version.into());
        let actions = actions.into_iter().map(Into::into).collect();
        let run = EvalRun { agent, version, actions, cases, passed, content: sealed() };
        admit::submit_eval(&mut rows, &host, run).unwrap();
    }
    if state.waived {
        let until = NOON + Span::days(1);
        admit::waive(&mut rows, &host, "bot".into(), "1".into(), until, sealed()).unwrap();
    }
    for (id, stop) in (1..).zip(&state.stops) {
        let (scope, named) = stop.split_once(':').unwrap();
        let (scope_type, scope_ref) = (scope.parse().unwrap(), Some(named.into()));
        let stop = Stop { stop: StopId(id), scope_type, scope_ref, stop_kind: StopKind::Tenant };
        let order = Order { principal: host.clone(), from: None, reason: sealed() };
        admit::stop(&mut rows, stop, order).unwrap();
    }
    rows
}

#[derive(Debug)]
struct Answer {
    verdict: Verdict,
    reason: Option<Reason>,
    hold: Option<Hold>,
}

fn ask(rows: &mut Memory, policy: &Arc<Policy>, (by, operation, name, arguments): &Call) -> Answer {
    let attempt = Attempt { by, operation: *operation, name, arguments };
    let judgement = judge(policy, attempt, |_| true, NOON);
    let key = |value: &Vec<u8>| Digest::of(&[name.as_bytes(), value]).0;
    let once = judgement.once.as_ref().map(key);
    let once = once.map(|hash| Key(u128::from_be_bytes(*hash.first_chunk().unwrap())));
    let ask = Ask {
        principal: principal(by.clone()),
        judged: Judged { policy: Arc::clone(policy), judgement, note: None, once },
        content: sealed(),
        random: 0,
        node: Some(NodeId(1)),
        repeat: None,
        replay: None,
        handle: None,
    };
    let (Admission::Run(call) | Admission::Kept(call)) = admit::ask(rows, ask).unwrap() else {
        panic!("nothing here repeats a call")
    };
    let reason = call.asked.cause.reason;
    let verdict = match call.status {
        Status::Running => Verdict::Run,
        Status::Held if reason == Some(Reason::PersonOnly) => Verdict::HandOver,
        Status::Held => Verdict::Hold,
        _ => Verdict::Deny,
    };
    Answer { verdict, reason, hold: call.asked.hold.clone() }
}

fn is_no_easier(after: &Answer, before: &Answer) -> bool {
    after.verdict <= before.verdict
        && after.hold.as_ref().zip(before.hold.as_ref()).is_none_or(|(after, before)| {
            after.terms.approvers.iter().all(|name| before.terms.approvers.contains(name))
                && after.terms.approvals >= before.terms.approvals
                && after.terms.proof >= before.terms.proof
                && after.deadline <= before.deadline
        })
}

#[test]
fn whatever_is_called_a_tightening_eases_no_call_in_any_state() {
    let (rng_seed, calls) = (RngSeed::Fixed(SEED), every_call());
    let config = Config { cases: 1500, rng_seed, failure_persistence: None, ..Config::default() };
    let picks = vec(prop_oneof![3 => Just(0), 1 => 0..12usize], choices::count());
    let mutations = vec((0..choices::count(), 1..6usize), 1..3);
    let seen = RefCell::new(BTreeMap::<String, u32>::new());
    let outcome =
        TestRunner::new(config).run(&(picks, mutations, state()), |(picks, mutations, state)| {
            let moved =
                |at| mutations.iter().find(|(choice, _)| *choice == at).map_or(0, |it| it.1);
            let texts = [choices::text(|at| picks[at]), choices::text(|at| picks[at] + moved(at))];
            let load = |text: &String| Policy::load(&choices::source(text)).map(Arc::new);
            // Some choices contradict each other.
            let [Ok(one), Ok(other)] = texts.each_ref().map(load) else { return Ok(()) };
            for (before, after) in [(&one, &other), (&other, &one)] {
                let comparison = compare(before, after);
                *seen.borrow_mut().entry(comparison.direction.to_string()).or_default() += 1;
                if comparison.direction == Direction::Loosens {
                    continue;
                }
                let rows = rows(&state, before);
                for call in &calls {
                    let [was, is] =
                        [before, after].map(|policy| ask(&mut rows.clone(), policy, call));
                    prop_assert!(
                        is_no_easier(&is, &was),
                        "{call:?}: {was:?} became {is:?} by {comparison:?}"
                    );
                    let is_same = is.verdict == was.verdict;
                    prop_assert!(
                        is_same || comparison.direction == Direction::Tightens,
                        "{comparison:?}"
                    );
                    let reasons = was.reason.into_iter().chain(is.reason.filter(|_| !is_same));
                    reasons.for_each(|reason| {
                        *seen.borrow_mut().entry(reason.to_string()).or_default() += 1
                    });
                }
            }
            Ok(())
        });
    outcome.unwrap_or_else(|failure| panic!("seed {SEED}: {failure}"));
    let seen = seen.into_inner();
    for met in [
        "tightens",
        "loosens",
        "stopped",
        "no_eval_run",
        "eval_failing",
        "budget_exhausted",
        "duplicate",
        "rule",
    ] {
        assert!(seen.get(met).is_some_and(|count| *count >= 10), "{met} is rare: {seen:?}");
    }
}
