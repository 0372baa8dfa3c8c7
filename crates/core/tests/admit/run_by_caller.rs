//! Calls that a hook or an in-process tool runs itself.

use ambit_core::{Reason::*, Status::*, admit::Admission, call::Call};

use crate::world::{World, call_of, order, standing};

fn claim(world: &mut World) -> Admission {
    world.ask_with("support", "refund", order(1), |ask| ask.node = None).unwrap()
}

fn approved() -> (World, Call) {
    let mut world = World::new();
    let held = call_of(claim(&mut world));
    assert!(matches!(claim(&mut world), Admission::Joined(call) if call.status == Held));
    let call = world.approve("omar", &held).unwrap();
    assert_eq!(call.status, Approved);
    (world, call)
}

#[test]
fn an_approved_call_is_claimed_once_and_is_unknown_if_never_reported() {
    let (mut world, call) = approved();
    world.pass("599999ms");
    assert_eq!(world.call("refund", order(1)).status, Approved, "Ambit must not send it too");
    assert!(matches!(claim(&mut world), Admission::Run(it) if it.id() == call.id()));
    assert!(matches!(claim(&mut world), Admission::Joined(it) if it.status == Running));
    world.pass("599999ms");
    assert_eq!(world.clone().settle(&call, Completed).status, Completed);
    world.pass("1ms");
    assert_eq!(standing(&world.sweep(&call)), (Unknown, Some(NoReply)));
    assert!(matches!(claim(&mut world), Admission::Joined(it) if it.status == Unknown));
}

#[test]
fn an_approval_that_nobody_claims_expires_and_spends_no_once_value() {
    let (mut world, call) = approved();
    world.pass("10m");
    assert!(matches!(claim(&mut world), Admission::Joined(it) if it.status == Expired));
    world.deliver(&call);
    assert!(matches!(claim(&mut world), Admission::Kept(it) if it.status == Held));
}

#[test]
fn a_claim_is_refused_if_the_approval_would_no_longer_do() {
    let refund = "refund: { tier: external";
    for (from, to, reason) in [
        ("level: act", "level: draft", AboveLevel),
        (r#""name":"refund""#, r#""name":"refund","title":"New""#, DefinitionChanged),
        (refund, "refund: { approvals: 2, tier: external", NeedsApproval),
        (refund, "refund: { approvers: [pia], tier: external", NeedsApproval),
        (refund, "refund: { tier: irreversible", PersonOnly),
        (refund, "refund: { proof: token, tier: irreversible", PersonOnly),
    ] {
        let (mut world, _) = approved();
        world.edit(from, to);
        assert_eq!(standing(&call_of(claim(&mut world))), (Denied, Some(reason)), "{to}");
    }
}

#[test]
fn an_approved_call_cannot_be_claimed_under_a_stop() {
    let (mut world, call) = approved();
    world.stop(None);
    assert_eq!(standing(&call_of(claim(&mut world))), (Denied, Some(FleetStopped)));
    assert_eq!(world.get(&call).status, Approved);
}

#[test]
fn only_an_unreported_outside_effect_holds_off_a_hook_s_repeats() {
    let mut world = World::new();
    let hooked = |world: &mut World, tool| {
        let by_hook = |ask: &mut ambit_core::admit::Ask| {
            (ask.node, ask.judged.judgement.run_by) = (None, Some(ambit_core::config::RunBy::Hook));
        };
        world.ask_with("support", tool, order(1), by_hook).unwrap()
    };
    let note = call_of(hooked(&mut world, "note"));
    assert!(matches!(hooked(&mut world, "note"), Admission::Run(it) if it.id() != note.id()));
    let refund = call_of(hooked(&mut world, "refund"));
    world.approve("omar", &refund).unwrap();
    assert!(matches!(hooked(&mut world, "refund"), Admission::Run(_)));

    world.pass("10m");
    assert_eq!(standing(&world.sweep(&note)), (Expired, Some(NotReported)));
    assert!(matches!(hooked(&mut world, "note"), Admission::Run(_)));
    assert!(matches!(hooked(&mut world, "refund"), Admission::Joined(it) if it.status == Unknown));
}
