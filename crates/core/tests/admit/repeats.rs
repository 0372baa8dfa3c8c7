//! At most once: repeats, `once` and idempotency keys.

use ambit_core::{
    Reason::*,
    Status::*,
    admit::{Admission, Refusal, Replay},
    call::Call,
};
use serde_json::json;

use crate::world::{World, call_of, key, order, standing};

#[test]
fn a_repeat_joins_an_open_call_however_old_and_whoever_has_seen_it() {
    let mut world = World::new();
    let lost = world.call("note", order(1));
    world.settle(&lost, Unknown);
    let open = [
        ("note", 1, lost),
        ("note", 2, world.call("note", order(2))),
        ("refund", 3, world.call("refund", order(3))),
    ];
    world.pass("23h");
    for (tool, number, call) in open {
        world.deliver(&call);
        let repeat = world.ask_with("support", tool, order(number), |_| ()).unwrap();
        assert!(matches!(&repeat, Admission::Joined(it) if it.id() == call.id()), "{repeat:?}");
    }
}

#[test]
fn an_outcome_is_joined_for_ten_minutes_unless_it_was_delivered() {
    for outcome in [Completed, Failed] {
        for (delivered, age, joins) in
            [(false, "599999ms", true), (false, "10m", false), (true, "0s", false)]
        {
            let mut world = World::new();
            let first = world.call("note", order(1));
            world.pass("20m");
            world.settle(&first, outcome);
            if delivered {
                world.deliver(&first);
            }
            world.pass(age);
            assert_eq!(world.call("note", order(1)).id() == first.id(), joins, "{outcome} {age}");
        }
    }
}

#[test]
fn delivering_an_old_outcome_again_does_not_free_the_next_call() {
    let mut world = World::new();
    let first = world.call("note", order(1));
    world.settle(&first, Completed);
    world.deliver(&first);
    let second = world.call("note", order(1));
    world.deliver(&first);
    assert_eq!(world.call("note", order(1)).id(), second.id());
}

#[test]
fn reads_and_denials_are_never_joined() {
    let mut world = World::new();
    for (tool, arguments) in [("look", order(1)), ("charge", json!({"order": 1, "amount": 900}))] {
        assert_ne!(world.call(tool, arguments.clone()).id(), world.call(tool, arguments).id());
    }
}

#[test]
fn a_repeat_joins_after_stops_and_grants_and_before_rules() {
    let mut world = World::new();
    let arguments = json!({"order": 1, "amount": 400});
    let first = world.call("charge", arguments.clone());
    world.edit("<= 500", "<= 100");
    assert_eq!(world.call("charge", arguments.clone()).id(), first.id());
    world.edit(r#"["*"]"#, "[look]");
    assert_eq!(standing(&world.call("charge", arguments.clone())), (Denied, Some(NotGranted)));
    world.edit("[look]", "[charge]");
    world.stop(Some("support"));
    assert_eq!(standing(&world.call("charge", arguments)), (Denied, Some(AgentPaused)));
}

#[test]
fn only_resolving_as_failed_or_never_being_sent_frees_a_once_value() {
    type Fate = fn(&mut World, &Call) -> Call;
    let fates: [(&str, Fate, bool); 9] = [
        ("running", |_, call| call.clone(), false),
        ("completed", |world, call| world.settle(call, Completed), false),
        ("the tool failed", |world, call| world.settle(call, Failed), false),
        ("unknown", |world, call| world.interrupt(call, None), false),
        ("never sent", |world, call| world.never_send(call), true),
        (
            "unknown, then completed",
            |world, call| {
                world.interrupt(call, None);
                world.resolve(call, Completed).unwrap()
            },
            false,
        ),
        (
            "unknown, then failed",
            |world, call| {
                world.interrupt(call, None);
                world.resolve(call, Failed).unwrap()
            },
            true,
        ),
        (
            "the tool failed, and a person agrees",
            |world, call| {
                world.settle(call, Failed);
                world.resolve(call, Failed).unwrap()
            },
            true,
        ),
        (
            "resolved as failed, though it had completed",
            |world, call| {
                world.interrupt(call, None);
                world.resolve(call, Failed).unwrap();
                world.settle(call, Completed)
            },
            false,
        ),
    ];
    for (name, fate, frees) in fates {
        let mut world = World::new();
        let first = world.call("charge", order(1));
        fate(&mut world, &first);
        world.pass("400d");
        let want = if frees { (Running, None) } else { (Denied, Some(Duplicate)) };
        let next = world.ask("intern", "charge", json!({"order": 1, "amount": 5}));
        assert_eq!(standing(&next), want, "{name}");
    }
}

#[test]
fn resolving_again_does_not_free_the_value_of_a_later_call() {
    let mut world = World::new();
    let first = world.call("charge", order(1));
    world.interrupt(&first, None);
    world.resolve(&first, Failed).unwrap();
    let second = world.ask("intern", "charge", order(1));
    world.settle(&second, Failed);
    world.settle(&first, Completed);
    assert_eq!(world.resolve(&first, Failed).unwrap_err(), Refusal::CallIs(Failed));
    assert_eq!(world.call("charge", json!({"order": 1, "amount": 5})).status, Denied);
}

#[test]
fn once_is_spent_on_dispatch_so_of_two_holds_only_one_runs() {
    let mut world = World::new();
    let [rejected, first, second] =
        [1, 2, 3].map(|amount| world.call("refund", json!({"order": 1, "amount": amount})));
    world.reject("omar", &rejected).unwrap();
    assert_eq!(world.approve("omar", &second).unwrap().status, Running);
    assert_eq!(standing(&world.approve("omar", &first).unwrap()), (Denied, Some(Duplicate)));
}

#[test]
fn an_idempotency_key_keeps_its_call_for_a_day_and_refuses_another() {
    let keyed = |world: &mut World, number: u64| {
        let replay = Replay { key: key(&[b"key"]), request: key(&[&number.to_be_bytes()]) };
        world.ask_with("support", "note", order(number), |ask| ask.replay = Some(replay))
    };
    let mut world = World::new();
    let first = call_of(keyed(&mut world, 1).unwrap());
    world.settle(&first, Completed);
    world.deliver(&first);
    world.pass("23h");
    assert!(matches!(keyed(&mut world, 1), Ok(Admission::Replayed(it)) if it.id() == first.id()));
    assert_eq!(keyed(&mut world, 2).unwrap_err(), Refusal::KeyReused);
    world.pass("1h");
    assert!(matches!(keyed(&mut world, 2), Ok(Admission::Run(_))));
}
