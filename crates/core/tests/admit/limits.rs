//! Limits: exact, sliding, and with calls in flight counted.

use ambit_core::Status;
use serde_json::{Value, json};

use crate::office::{NEVER_SENT, Office, said};

fn office(max: &str) -> Office {
    let limit = "name: cap, tools: [quote, send], per: args.who, sum: args.amount, window: 1d";
    Office::new(&format!("limits: [{{ {limit}, max: {max} }}]"), &[])
}

fn of(amount: f64) -> Value {
    json!({"who": "ann", "amount": amount})
}

/// Each in a session of its own.
fn quote(office: &mut Office, arguments: Value) -> String {
    let seat = office.session("lead");
    said(&office.call(&seat, "quote", arguments))
}

#[test]
fn sums_are_exact_decimals() {
    for (max, fitting, one_too_many) in [
        ("0.3", &[0.1, 0.2][..], 0.000_000_001),
        ("500", &[166.67, 166.67], 166.67),
        ("500", &[166.67, 166.67, 166.66, 0.0], 0.01),
        ("0", &[], 0.01),
    ] {
        let mut office = office(max);
        fitting.iter().for_each(|amount| assert_eq!(quote(&mut office, of(*amount)), "running"));
        assert_eq!(quote(&mut office, of(one_too_many)), "cap", "{fitting:?}");
    }
}

#[test]
fn each_key_has_its_own_limit_and_a_call_that_cannot_be_charged_is_denied() {
    let mut office = office("10");
    for (arguments, want) in [
        (of(10.0), "running"),
        (json!({"who": "bob", "amount": 10}), "running"),
        (of(-5.0), "rule_error"),
        (of(1e-10), "rule_error"),
        (json!({"who": "cy"}), "rule_error"),
        (json!({"amount": 1}), "rule_error"),
        (of(1.0), "cap"),
    ] {
        assert_eq!(quote(&mut office, arguments.clone()), want, "{arguments}");
    }
}

#[test]
fn the_window_slides() {
    let mut office = office("10");
    for (wait, amount, want) in [
        ("0s", 6.0, "running"),
        ("12h", 4.0, "running"),
        ("43199s", 1.0, "cap"),
        ("1s", 7.0, "cap"),
        ("0s", 6.0, "running"),
        ("12h", 4.0, "running"),
    ] {
        office.pass(wait);
        assert_eq!(quote(&mut office, of(amount)), want, "{amount} after {wait}");
    }
}

#[test]
fn a_call_counts_from_dispatch_and_is_given_back_only_if_it_did_not_happen() {
    for (status, text, resolved, want) in [
        (None, "", None, "cap"),
        (Some(Status::Failed), "it may have done some of it", None, "cap"),
        (Some(Status::Failed), NEVER_SENT, None, "running"),
        (Some(Status::Unknown), "", None, "cap"),
        (Some(Status::Unknown), "", Some(Status::Completed), "cap"),
        (Some(Status::Unknown), "", Some(Status::Failed), "running"),
    ] {
        let mut office = office("10");
        let seat = office.session("lead");
        let call = office.ask(&seat, "quote", of(8.0));
        status.map(|status| office.settle(&call, status, text));
        resolved.map(|outcome| office.resolve(&call, outcome).unwrap());
        assert_eq!(quote(&mut office, of(3.0)), want, "{status:?}, {resolved:?}");
    }
}

#[test]
fn a_call_that_is_resolved_late_counts_from_when_it_was_sent() {
    let mut office = office("10");
    let seat = office.session("lead");
    let call = office.ask(&seat, "quote", of(8.0));
    office.settle(&call, Status::Unknown, "");
    office.pass("23h");
    assert_eq!(quote(&mut office, of(2.0)), "running");
    office.resolve(&call, Status::Completed).unwrap();
    office.pass("1h");
    assert_eq!(quote(&mut office, of(8.0)), "running");
}

#[test]
fn held_calls_are_charged_when_they_are_approved() {
    let mut office = office("10");
    let seat = office.session("lead");
    let held = [6.0, 7.0].map(|amount| office.ask(&seat, "send", of(amount)));
    assert_eq!(held.map(|call| said(&office.approve(&call).unwrap())), ["running", "cap"]);
}

#[test]
fn without_a_sum_it_counts_calls_and_a_chain_is_charged_once() {
    let mut office =
        Office::new("limits: [{ name: two, tools: [quote], max: 2, window: 1h }]", &[]);
    let lead = office.session("lead");
    let child = office.delegate(&lead, "clerk").unwrap();
    let calls = [&child, &lead, &child].map(|seat| said(&office.call(seat, "quote", json!({}))));
    assert_eq!(calls, ["running", "running", "two"]);
}
