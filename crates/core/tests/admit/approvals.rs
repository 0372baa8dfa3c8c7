//! Only a person approves, and only the stored call, as it is judged then.

use ambit_core::{
    Digest,
    Reason::*,
    Status::*,
    admit::{Decided, Refusal},
    approval::{ApprovalError, Consent, Proof},
    event::Event,
};
use serde_json::json;

use crate::world::{World, order, standing};

#[test]
fn a_yes_counts_only_from_an_approver_who_did_not_ask_and_saw_the_call() {
    let mut world = World::new();
    let held = world.ask("omar", "refund", order(1));
    for (person, seen, want) in [
        ("omar", held.asked.digest, ApprovalError::OwnRequest),
        ("dana", held.asked.digest, ApprovalError::NotAnApprover),
        ("pia", Digest([1; 32]), ApprovalError::DigestMismatch),
    ] {
        let consent = Consent { person: person.into(), seen, proof: Proof::Passkey };
        assert_eq!(world.consent(consent, &held).unwrap_err(), want.into());
    }
    assert_eq!(world.reject("dana", &held).unwrap_err(), ApprovalError::NotAnApprover.into());
    assert_eq!(world.count(|event| matches!(event, Event::Approved { .. })), 0);
    assert_eq!(world.approve("pia", &held).unwrap().status, Running);
    assert_eq!(world.approve("pia", &held).unwrap_err(), Refusal::CallIs(Running));
}

#[test]
fn two_approvals_take_two_people_and_one_no_ends_it() {
    let mut world = World::new();
    let [agreed, disputed] = [1, 2].map(|number| world.call("publish", order(number)));
    for call in [&agreed, &disputed] {
        assert_eq!(world.approve("omar", call).unwrap().status, Held);
        assert_eq!(world.approve("omar", call).unwrap_err(), ApprovalError::AlreadyApproved.into());
    }
    assert_eq!(world.approve("pia", &agreed).unwrap().status, Running);
    assert_eq!(world.reject("pia", &disputed).unwrap().status, Rejected);
}

#[test]
fn a_yes_lapses_with_its_givers_role() {
    let mut world = World::new();
    let held = world.call("publish", order(1));
    world.approve("omar", &held).unwrap();
    world.edit("omar: { roles: [approver]", "omar: { roles: []");
    assert_eq!(world.approve("pia", &held).unwrap().status, Held);
}

#[test]
fn a_hand_over_is_the_act_of_whoever_takes_it_with_the_proof_it_needs() {
    let mut world = World::new();
    let [wipe, pay] = ["wipe", "pay"].map(|tool| world.call(tool, order(1)));
    assert_eq!(standing(&wipe), (Held, Some(PersonOnly)));
    assert_eq!(world.approve("omar", &wipe).unwrap_err(), ApprovalError::PasskeyRequired.into());
    assert_eq!(world.clone().reject("omar", &wipe).unwrap().status, Rejected);
    let consent = Consent { person: "pia".into(), seen: wipe.asked.digest, proof: Proof::Passkey };
    let Ok(Decided::Run(taken)) = world.consent(consent, &wipe) else { panic!("it did not run") };
    assert_eq!(taken.taken_by.as_deref(), Some("pia"));
    assert_eq!(world.approve("omar", &pay).unwrap().taken_by.as_deref(), Some("omar"));

    let refund = world.call("refund", order(1));
    assert_eq!(world.approve("omar", &refund).unwrap().taken_by, None);
}

#[test]
fn a_held_call_is_judged_again_when_it_is_approved() {
    let refund = "refund: { tier: external";
    for (from, to, want) in [
        ("<= 500", "<= 100", Ok((Denied, Some(Rule)))),
        (r#"["*"]"#, "[look]", Ok((Denied, Some(NotGranted)))),
        ("support:", "helpdesk:", Ok((Denied, Some(NotGranted)))),
        ("level: act", "level: draft", Ok((Denied, Some(AboveLevel)))),
        (
            r#""name":"refund""#,
            r#""name":"refund","title":"New""#,
            Ok((Denied, Some(DefinitionChanged))),
        ),
        (refund, "refund: { approvals: 2, tier: external", Ok((Held, Some(NeedsApproval)))),
        (refund, "refund: { approvers: [pia], tier: external", Err(ApprovalError::NotAnApprover)),
        (refund, "refund: { tier: irreversible", Err(ApprovalError::PasskeyRequired)),
    ] {
        let mut world = World::new();
        let held = world.call("refund", json!({"order": 1, "amount": 400}));
        world.edit(from, to);
        let got = world.approve("omar", &held).map(|call| standing(&call));
        assert_eq!(got, want.map_err(Refusal::from), "{to}");
    }
}

#[test]
fn under_a_stop_a_hold_waits_and_lifting_it_runs_nothing() {
    let mut world = World::new();
    let held = world.call("refund", order(1));
    let stop = world.stop(Some("support"));
    assert!(matches!(world.approve("omar", &held), Err(Refusal::Stopped(by)) if by.stop == stop));
    world.lift(stop).unwrap();
    let after = world.sweep(&held);
    assert_eq!((after.status, after.approved_by.len()), (Held, 0));
    assert_eq!(world.approve("omar", &held).unwrap().status, Running);
}

#[test]
fn a_deadline_holds_to_the_millisecond_with_no_sweep() {
    let mut world = World::new();
    let held = world.call("refund", order(1));
    world.pass("86399999ms");
    assert_eq!(world.clone().approve("omar", &held).unwrap().status, Running);
    world.pass("1ms");
    assert_eq!(world.clone().call("refund", order(1)).status, Expired);
    assert_eq!(world.approve("omar", &held).unwrap_err(), Refusal::CallIs(Expired));
    assert_eq!(world.get(&held).status, Expired);
}
