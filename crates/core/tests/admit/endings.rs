//! The state machine, and how calls end when nodes die or outcomes come late.

use ambit_core::{
    CallId, NodeId,
    Reason::*,
    Span, Status,
    Status::*,
    admit::{self, Refusal},
    call::Call,
    event::{Ended, Event},
};

use crate::world::{NODE, World, order, standing};

fn call_that_is(status: Status) -> (World, Call) {
    let mut world = World::new();
    let call = world.call("refund", order(1));
    let call = match status {
        Held => call,
        Approved => unreachable!("only a call that its caller runs"),
        Rejected => world.reject("omar", &call).unwrap(),
        Cancelled => world.cancel("support", &call).unwrap(),
        Denied => world.call("nothing", order(1)),
        Expired => {
            world.pass("1d");
            world.sweep(&call)
        }
        Running => world.approve("omar", &call).unwrap(),
        Completed | Failed | Unknown => {
            world.approve("omar", &call).unwrap();
            world.settle(&call, status)
        }
    };
    assert_eq!(call.status, status);
    (world, call)
}

#[test]
fn each_status_allows_only_its_own_steps() {
    type Step = fn(&mut World, &Call) -> Result<Call, Refusal>;
    let steps: [Step; 5] = [
        |world, call| world.approve("pia", call),
        |world, call| world.reject("pia", call),
        |world, call| world.cancel("support", call),
        |world, call| world.resolve(call, Completed),
        |world, call| world.resolve(call, Failed),
    ];
    for (from, wants) in [
        (Held, [Some(Running), Some(Rejected), Some(Cancelled), None, None]),
        (Running, [None, None, Some(Running), None, None]),
        (Unknown, [None, None, None, Some(Completed), Some(Failed)]),
        (Failed, [None, None, None, None, Some(Failed)]),
        (Completed, [None; 5]),
        (Denied, [None; 5]),
        (Rejected, [None; 5]),
        (Expired, [None; 5]),
        (Cancelled, [None; 5]),
    ] {
        let (world, call) = call_that_is(from);
        for (number, (step, want)) in steps.iter().zip(wants).enumerate() {
            let mut after = world.clone();
            let got = step(&mut after, &call).map(|call| call.status);
            assert_eq!(got, want.ok_or(Refusal::CallIs(from)), "step {number} from {from}");
            assert_eq!(after.rows.entries.len() > world.rows.entries.len(), want.is_some());
        }
    }
}

#[test]
fn a_call_is_cancelled_only_by_its_asker_and_by_its_whole_id() {
    let (mut world, held) = call_that_is(Held);
    assert_eq!(world.cancel("intern", &held).unwrap_err(), Refusal::NoSuch("call"));
    let asker = world.principal("support");
    assert!(admit::cancel(&mut world.rows, &asker, CallId::new(held.id().seq, 0)).is_err());
    assert_eq!(world.get(&held).status, Held);
}

#[test]
fn a_dead_nodes_effects_are_unknown_and_its_reads_have_failed() {
    let mut world = World::new();
    let [read, effect, held] = ["look", "note", "refund"].map(|tool| world.call(tool, order(1)));
    admit::interrupt(&mut world.rows, effect.id().seq, NodeId(2), &|_| None).unwrap();
    assert_eq!(world.get(&effect).status, Running);
    assert_eq!(standing(&world.interrupt(&read, None)), (Failed, Some(Interrupted)));
    assert_eq!(standing(&world.interrupt(&effect, None)), (Unknown, Some(Interrupted)));
    assert_eq!(world.interrupt(&held, None).status, Held);
}

#[test]
fn resolving_waits_until_a_slow_node_can_no_longer_report() {
    let (mut world, call) = call_that_is(Running);
    let from = world.rows.now + Span::minutes(5);
    world.interrupt(&call, Some(Span::minutes(5)));
    assert_eq!(world.resolve(&call, Failed).unwrap_err(), Refusal::TooEarly(from));
    world.pass("5m");
    assert_eq!(world.resolve(&call, Failed).unwrap().status, Failed);
}

#[test]
fn a_late_outcome_is_flagged_and_ends_doubt_but_overrules_no_person() {
    for (resolved, want) in [(None, Completed), (Some(Failed), Failed)] {
        let (mut world, call) = call_that_is(Running);
        world.interrupt(&call, None);
        resolved.map(|outcome| world.resolve(&call, outcome).unwrap());
        assert_eq!(world.settle(&call, Completed).status, want);
        let is_late =
            |event: &Event| matches!(event, Event::Late(late) if late.status == Completed);
        assert_eq!(world.count(is_late), 1);
    }
}

#[test]
fn settling_again_after_an_unclear_commit_changes_nothing() {
    let (mut world, call) = call_that_is(Completed);
    let entries = world.rows.entries.len();
    world.settle(&call, Completed);
    assert_eq!(world.rows.entries.len(), entries);
}

#[test]
fn abandoning_an_unconfirmed_approval_ends_the_call_only_if_that_approval_landed() {
    let (mut lost, held) = call_that_is(Held);
    let mut landed = lost.clone();
    let released = landed.approve("omar", &held).unwrap();
    let abandon = |world: &mut World| {
        let ended = Ended::new(held.id(), Failed, NotSent.into());
        admit::abandon(&mut world.rows, ended, (released.status_seq, released.since, Some(NODE)))
            .unwrap();
        world.get(&held).status
    };
    assert_eq!(abandon(&mut landed), Failed);
    assert_eq!(landed.ask("omar", "refund", order(1)).status, Held, "its once value is free");

    assert_eq!(abandon(&mut lost), Held);
    lost.pass("1ms");
    lost.approve("pia", &held).unwrap();
    assert_eq!(abandon(&mut lost), Running);
}
