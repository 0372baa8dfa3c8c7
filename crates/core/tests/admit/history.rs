//! What a session remembers: marks, untrusted content and repeats.

use ambit_core::{Status, admit::Admission};
use serde_json::json;

use crate::office::{Office, ann, said};

fn office(mark: &str, require: &str) -> Office {
    let rule = format!("rules: [{{ name: order, tools: [quote, send], require: '{require}' }}]");
    Office::new(&format!("history: {{ {mark} }}\n{rule}"), &[])
}

#[test]
fn only_after_needs_a_completed_call_whose_result_fits_in_the_same_session() {
    let mark = "known: { tools: [look], when: result == task.subject }";
    let mut office = office(mark, "history.known.completed > 0");
    let seat = office.session("lead");
    for (status, text, want) in [
        (Status::Failed, "ann", "order"),
        (Status::Completed, "bob", "order"),
        (Status::Completed, "ann", "running"),
    ] {
        let look = office.ask(&seat, "look", json!({}));
        assert_eq!(said(&office.call(&seat, "quote", ann())), "order");
        office.settle(&look, status, text);
        assert_eq!(said(&office.call(&seat, "quote", ann())), want);
    }
    let other = office.session("lead");
    assert_eq!(said(&office.call(&other, "quote", ann())), "order");
}

#[test]
fn never_after_counts_calls_in_flight_by_key_across_a_chain_and_again_on_approval() {
    let mut office =
        office("noted: { tools: [note], per: args.who }", "history.noted.started == 0");
    let lead = office.session("lead");
    let held = office.ask(&lead, "send", ann());
    let child = office.delegate(&lead, "clerk").unwrap();
    office.ask(&child, "note", ann());
    assert_eq!(said(&office.call(&lead, "quote", json!({"who": "bob"}))), "running");
    assert_eq!(said(&office.call(&lead, "quote", ann())), "order");
    assert_eq!(said(&office.approve(&held).unwrap()), "order");
}

#[test]
fn untrusted_content_marks_the_whole_chain_and_approvers_see_it() {
    let rule = "rules: [{ name: clean, tools: [quote], require: '!session.untrusted' }]";
    let mut office = Office::new(rule, &[]);
    let lead = office.session("lead");
    office.call(&lead, "look", json!({}));
    assert_eq!(said(&office.call(&lead, "quote", ann())), "running");
    let junior = office.delegate(&lead, "junior").unwrap();
    office.ask(&junior, "search", json!({}));
    let clerk = office.delegate(&lead, "clerk").unwrap();
    for seat in [&lead, &junior, &clerk] {
        assert_eq!(said(&office.call(seat, "quote", ann())), "clean");
    }
    assert!(office.ask(&lead, "send", ann()).asked.hold.as_ref().unwrap().untrusted);
}

#[test]
fn joining_another_sessions_untrusted_call_marks_a_session_too() {
    let rule = "rules: [{ name: clean, tools: [quote], require: '!session.untrusted' }]";
    let mut office = Office::new(rule, &[]);
    let (first, second) = (office.session("lead"), office.session("lead"));
    office.ask(&first, "send", ann());
    assert!(matches!(office.admit(&second, "send", ann()), Admission::Joined(_)));
    assert_eq!(said(&office.call(&second, "quote", ann())), "clean");
}

#[test]
fn a_runaway_trips_and_polling_does_not() {
    for (tools, pause, admitted) in [
        (&["look"][..], "1s", 300),
        (&["look"], "10ms", 120),
        (&["quote"], "1s", 25),
        (&["quote", "note"], "1s", 50),
    ] {
        let mut office = Office::new("", &[]);
        let seat = office.session("lead");
        let calls = tools.iter().cycle().take(300).map(|tool| {
            office.pass(pause);
            said(&office.call(&seat, tool, ann()))
        });
        let want = (0..300).map(|at| if at < admitted { "running" } else { "loop_detected" });
        assert_eq!(calls.collect::<Vec<_>>(), want.collect::<Vec<_>>(), "{tools:?} every {pause}");
    }
}
