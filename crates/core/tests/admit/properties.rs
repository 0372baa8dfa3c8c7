//! What holds after any history.

use std::collections::HashMap;

use ambit_core::{
    Reason, Span, Status, Verdict,
    admit::{Admission, Rows},
    call::{self, Call},
    event::Event,
};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use serde_json::json;

use crate::world::World;

const BUDGET: usize = 6;

#[derive(Clone, Copy, Debug)]
struct Request {
    who: &'static str,
    tool: &'static str,
    order: u8,
    amount: u16,
    by_caller: bool,
}

#[derive(Clone, Debug)]
enum Step {
    Ask(Request),
    /// Something done to one of the latest calls.
    Touch(usize, Touch),
    Pass(&'static str),
    Stop(Option<&'static str>),
    LiftAll,
    Eval(u32),
    Waive,
}

#[derive(Clone, Copy, Debug)]
enum Touch {
    Approve(&'static str),
    Reject,
    Cancel,
    Settle(Status),
    NeverSend,
    Interrupt,
    Resolve(Status),
    Deliver,
    Sweep,
}

fn request() -> impl Strategy<Value = Request> {
    let who = select(&["support", "support", "support", "intern", "omar"]);
    let tool = select(&["look", "charge", "tag", "tag", "refund", "refund", "publish", "pay"]);
    (who, tool, 0..2u8, select(&[1, 1, 2, 900]), prop::bool::weighted(0.3)).prop_map(
        |(who, tool, order, amount, by_caller)| Request { who, tool, order, amount, by_caller },
    )
}

fn history() -> impl Strategy<Value = Vec<Step>> {
    use {Status::*, Touch::*};
    let touch = select(&[
        Approve("omar"),
        Approve("pia"),
        Approve("pia"),
        Reject,
        Cancel,
        Settle(Completed),
        Settle(Failed),
        Settle(Unknown),
        NeverSend,
        Interrupt,
        Resolve(Completed),
        Resolve(Failed),
        Deliver,
        Sweep,
    ]);
    let step = prop_oneof![
        14 => request().prop_map(Step::Ask),
        24 => (0..3usize, touch).prop_map(|(back, touch)| Step::Touch(back, touch)),
        3 => select(&["1m", "11m", "1h", "13d"]).prop_map(Step::Pass),
        1 => select(&[None, Some("support")]).prop_map(Step::Stop),
        4 => Just(Step::LiftAll),
        2 => (18..=20u32).prop_map(Step::Eval),
        1 => Just(Step::Waive),
    ];
    prop::collection::vec(step, 0..80)
}

fn ask(world: &mut World, request: Request) -> Admission {
    let Request { who, tool, order, amount, by_caller } = request;
    let arguments = json!({"order": order, "amount": amount});
    world.ask_with(who, tool, arguments, |ask| ask.node = ask.node.filter(|_| !by_caller)).unwrap()
}

/// Also gives a call for each time that admit said to run it.
fn live(history: &[Step]) -> (World, Vec<Call>) {
    let mut world = World::new();
    world.edit("tool_calls: 100", &format!("tool_calls: {BUDGET}"));
    let (mut calls, mut run) = (Vec::<Call>::new(), Vec::new());
    for step in history {
        match *step {
            Step::Ask(request) => match ask(&mut world, request) {
                Admission::Run(call) => {
                    run.push(call.clone());
                    calls.push(call);
                }
                Admission::Kept(call) if call.status == Status::Held => calls.push(call),
                _ => {}
            },
            Step::Touch(back, touch) => {
                let Some(call) = calls.iter().rev().nth(back) else { continue };
                let was_run = run.iter().any(|run| run.id() == call.id());
                match touch {
                    Touch::Approve(person) => run.extend(
                        world
                            .approve(person, call)
                            .ok()
                            .filter(|call| call.status == Status::Running),
                    ),
                    Touch::Reject => drop(world.reject("pia", call)),
                    Touch::Cancel => drop(world.cancel(call.asked.by.name(), call)),
                    Touch::Settle(status) if was_run => drop(world.settle(call, status)),
                    Touch::NeverSend if was_run => drop(world.never_send(call)),
                    Touch::Settle(_) | Touch::NeverSend => {}
                    Touch::Interrupt => drop(world.interrupt(call, None)),
                    Touch::Resolve(outcome) => drop(world.resolve(call, outcome)),
                    Touch::Deliver => world.deliver(call),
                    Touch::Sweep => drop(world.sweep(call)),
                }
            }
            Step::Pass(time) => world.pass(time),
            Step::Stop(agent) => drop(world.stop(agent)),
            Step::LiftAll => {
                world.rows.stops().clone().iter().for_each(|it| world.lift(it.stop.stop).unwrap());
            }
            Step::Eval(passed) => world.eval("1", passed * 5, 100),
            Step::Waive => world.waive(Span::days(1)),
        }
    }
    (world, run)
}

/// A join gives its asker nothing new, so it ranks with a denial.
fn verdict(mut world: World, request: Request) -> Verdict {
    match ask(&mut world, request) {
        Admission::Run(_) => Verdict::Run,
        Admission::Kept(call) if call.status == Status::Held => match call.asked.cause.reason {
            Some(Reason::PersonOnly) => Verdict::HandOver,
            _ => Verdict::Hold,
        },
        _ => Verdict::Deny,
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(20_270_102),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_stop_a_smaller_budget_or_a_lapsed_license_never_moves_a_verdict_up(
        history in history(),
        requests in prop::collection::vec(request(), 6),
        budget in 0..BUDGET,
    ) {
        let (world, _) = live(&history);
        let mut narrowed = [(); 5].map(|()| world.clone());
        narrowed[0].stop(None);
        narrowed[1].stop(Some("support"));
        narrowed[2].edit(&format!("tool_calls: {BUDGET}"), &format!("tool_calls: {budget}"));
        narrowed[3].edit("waivers: true", "waivers: false");
        // Only the runs grow old, since moving the clock would renew the budget too.
        let mut licenses = (*narrowed[4].rows.licenses(&"support".into()).unwrap()).clone();
        let runs = licenses.versions.values_mut().flat_map(|it| it.runs.values_mut());
let runs = runs.flat_map(|runs| runs.values_mut());
        runs.for_each(|run| run.at.0 -= 14 * 86_400_000);
        narrowed[4].rows.put_licenses(&"support".into(), licenses);
        for request in requests {
            let before = verdict(world.clone(), request);
            let after = narrowed.clone().map(|world| verdict(world, request));
            prop_assert!(after.iter().all(|after| *after <= before), "{before} became {after:?}");
            prop_assert_eq!(after[0], Verdict::Deny);
        }
    }

    #[test]
    fn folding_a_calls_entries_gives_the_state_that_admit_held(history in history()) {
        let (world, _) = live(&history);
        for (seq, held) in &world.rows.calls {
            let folded = Call::from_entries(world.rows.entries_of(*seq)).unwrap();
            prop_assert_eq!(format!("{folded:?}"), format!("{held:?}"));
            let statuses: Vec<_> = world.rows.entries_of(*seq).filter_map(|it| it.event.status()).collect();
            prop_assert!(statuses.is_sorted_by(|from, to| call::may_become(*from, *to)), "{statuses:?}");
        }
    }

    #[test]
    fn nothing_runs_twice_under_a_stop_or_past_a_budget(history in history()) {
        let (world, run) = live(&history);
        for (at, call) in run.iter().enumerate() {
            for earlier in &run[..at] {
                prop_assert_ne!(earlier.id(), call.id());
                let entries = world.rows.entries_of(earlier.id().seq).filter(|it| it.seq < call.status_seq);
                let then = Call::from_entries(entries).unwrap();
                let same_once = call.once.is_some() && call.once == earlier.once;
                let same_call = call.asked.repeat.is_some() && call.asked.repeat == earlier.asked.repeat;
                prop_assert!(!same_once || then.status == Status::Failed, "{then:?}");
                prop_assert!(!same_call || !then.status.is_open(), "{then:?}");
            }
        }
        let (mut stops, mut spent) = (HashMap::new(), HashMap::new());
        for entry in &world.rows.entries {
            match &entry.event {
                Event::StopMade { stop, .. } => drop(stops.insert(stop.stop, stop)),
                Event::StopLifted { stop, .. } => drop(stops.remove(stop)),
                Event::Asked(asked) if asked.status != Status::Denied && asked.by.name() == "support" => {
                    *spent.entry(asked.session).or_insert(0) += 1;
                }
                _ => {}
            }
            if let Some(id) = entry.event.call().filter(|_| entry.event.status().is_some_and(Status::is_pending)) {
                prop_assert!(!stops.values().any(|stop| stop.covers(&world.rows.calls[&id.seq].asked.work())));
            }
        }
        prop_assert!(spent.values().all(|calls| *calls <= BUDGET), "{spent:?}");
    }
}
