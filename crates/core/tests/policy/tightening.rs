//! Whatever `compare` does not call a loosening only narrows: random pairs of policies, through the
//! real judge and admit, in the same state.

use std::{cell::RefCell, collections::BTreeMap, sync::Arc};

use ambit_core::{
    Actor, Digest, Key, NodeId, Reason, Span, Status, StopId, Verdict, Via,
    admit::{self, Admission, Ask, EvalRun, Judged, Order, Principal},
    compare::{Direction, compare},
    event::{Hold, Sealed},
    judge::{Attempt, Operation, judge},
    license::{ANY_CASE, Measure, Tally, Tested},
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
    let own: Vec<_> = every_call().into_iter().filter(|(by, ..)| by.name() == "bot").collect();
    let (earlier, stops) = (vec(select(own), 0..12), subsequence(STOPS.to_vec(), 0..3));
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
        let rate = ambit_stats::Rate { hits: u64::from(passed) * 5, of: u64::from(cases) * 5 };
        let tally = Arc::new(Tally { rates: [(Measure::Passed, rate)].into(), ..Tally::default() });
        let tested = vec![Tested { actions, case_type: ANY_CASE.into(), tally }];
        let run = EvalRun {
            agent,
            version,
            is_declared: false,
            edition: None,
            tested,
            cases,
            passed,
            never_event: None,
            content: sealed(),
        };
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
        lookup: false,
        principal: principal(by.clone()),
        judged: Judged {
            packet: None,
            evidence: Vec::new(),
            policy: Arc::clone(policy),
            judgement,
            note: None,
            once,
        },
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

/// Two policies that differ in a choice or two.
fn texts() -> impl Strategy<Value = [String; 2]> {
    let picks = vec(prop_oneof![3 => Just(0), 1 => 0..12usize], choices::count());
    let pair = (picks, vec((0..choices::count(), 1..6usize), 1..3)).prop_map(|(picks, moves)| {
        let moved = |at| moves.iter().find(|(choice, _)| *choice == at).map_or(0, |it| it.1);
        [choices::text(|at| picks[at]), choices::text(|at| picks[at] + moved(at))]
    });
    pair.prop_filter("they are the same", |[one, other]| one != other)
}

/// `seen` counts what the check has met.
fn check(
    [one, other]: [&Arc<Policy>; 2],
    state: &State,
    seen: &mut BTreeMap<String, u32>,
) -> Result<(), TestCaseError> {
    let directions = [compare(one, other), compare(other, one)].map(|it| it.direction);
    if directions == [Direction::Loosens; 2] {
        return Ok(());
    }
    let mut meet = |what: &dyn ToString| *seen.entry(what.to_string()).or_default() += 1;
    let rows = rows(state, one);
    for call in every_call() {
        let [a, b] = [one, other].map(|policy| ask(&mut rows.clone(), policy, &call));
        a.reason.iter().for_each(|reason| meet(reason));
        for (direction, was, is) in [(directions[0], &a, &b), (directions[1], &b, &a)] {
            match direction {
                Direction::Loosens if !is_no_easier(is, was) => meet(&"an easing"),
                Direction::Loosens => {}
                Direction::Tightens => {
                    prop_assert!(is_no_easier(is, was), "{call:?}: {was:?} became {is:?}");
                }
                Direction::Neutral => prop_assert_eq!(is.verdict, was.verdict, "{:?}", call),
            }
        }
    }
    directions.iter().for_each(|direction| meet(direction));
    Ok(())
}

#[test]
fn whatever_is_called_a_tightening_eases_no_call_in_any_state() {
    let rng_seed = RngSeed::Fixed(SEED);
    // `PROPTEST_CASES` asks for more.
    let config = Config { rng_seed, failure_persistence: None, ..Config::default() };
    let seen = RefCell::default();
    let outcome = TestRunner::new(config).run(&(texts(), state()), |(texts, state)| {
        match texts.map(|text| Policy::load(&choices::source(&text)).map(Arc::new)) {
            [Ok(one), Ok(other)] => check([&one, &other], &state, &mut seen.borrow_mut()),
            // Some choices contradict each other.
            _ => Ok(()),
        }
    });
    outcome.unwrap_or_else(|failure| panic!("seed {SEED}: {failure}"));
    let seen = seen.into_inner();
    let wanted = "tightens, an easing, stopped, no_eval_run, budget_exhausted, limit_reached, duplicate, rule";
    for met in wanted.split(", ") {
        assert!(seen.get(met).is_some_and(|count| *count >= 5), "{met} is rare: {seen:?}");
    }
}
