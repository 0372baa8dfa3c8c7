//! How sessions end, and where that leaves their task.

use ambit_core::{
    Status,
    admit::{Refusal, Rows},
    stop::ScopeType,
    task::{
        SessionState::{Completed, Declined, Failed, Running, Stopped},
        TaskState,
    },
};
use serde_json::json;

use crate::office::{Office, ann, said};

#[test]
fn a_task_goes_back_to_its_queue_and_then_to_a_person_but_a_stop_costs_no_attempt() {
    let mut office = Office::new("", &[]);
    let seat = office.session("lead");
    let task = seat.labels.task_id;
    assert_eq!(office.take(task, "clerk", None).err(), Some(Refusal::TaskIs(TaskState::Running)));
    office.stop(ScopeType::Queue, "job");
    assert_eq!(said(&office.call(&seat, "look", ann())), "stopped");
    assert!(matches!(office.take(task, "clerk", None), Err(Refusal::StoppedWork(_))));
    office.lift_all();
    office.open(task, "lead", None, None).unwrap();
    office.pass("1h");
    // Another agent gets it without waiting for upkeep.
    let last = office.open(task, "clerk", None, None).unwrap();
    assert_eq!(office.end(&last, Running), Err(Refusal::SessionIs(Running)));
    office.end(&last, Declined).unwrap();
    assert_eq!(office.state_of(task), TaskState::NeedsPerson);
}

#[test]
fn expiry_silence_and_a_crash_each_end_a_session() {
    let mut office = Office::new("", &[("expires_in: 1h", "expires_in: 1h, idle_for: 40m")]);
    let (busy, silent, task) = (office.session("lead"), office.session("lead"), office.task(None));
    let ids = [busy.session_id, silent.session_id, office.take(task, "lead", None).unwrap().id()];
    office.pass("30m");
    office.call(&busy, "look", ann());
    office.pass("10m");
    assert_eq!(ids.map(|id| office.sweep(id)), [Running, Stopped, Failed]);
    office.pass("20m");
    assert_eq!(office.sweep(busy.session_id), Stopped);
}

#[test]
fn a_hold_outlives_its_session_and_its_work_counts_for_the_next() {
    let mut office = Office::new("", &[("job: {", "job: { requires: [send],")]);
    let seat = office.session("lead");
    let (task, held) = (seat.labels.task_id, office.ask(&seat, "send", ann()));
    assert_eq!(office.end(&seat, Completed), Err(Refusal::WorkOwed("send".into())));
    office.pass("1h");
    assert_eq!(office.take(task, "lead", None).err(), Some(Refusal::TaskIs(TaskState::Waiting)));
    let sent = office.approve(&held).unwrap();
    office.settle(&sent, Status::Completed, "sent");
    let next = office.open(task, "lead", None, None).unwrap();
    office.end(&next, Completed).unwrap();
    assert_eq!(office.state_of(task), TaskState::Completed);
}

#[test]
fn a_failed_session_takes_its_children_and_their_holds_with_it() {
    let mut office = Office::new("", &[]);
    let lead = office.session("lead");
    let child = office.delegate(&lead, "junior").unwrap();
    let held = office.ask(&child, "send", ann());
    office.end(&lead, Failed).unwrap();
    assert_eq!(office.sweep(child.session_id), Failed);
    assert_eq!(office.rows.call(held.id().seq).unwrap().unwrap().status, Status::Cancelled);
    assert_eq!(office.state_of(lead.labels.task_id), TaskState::Queued);
}

#[test]
fn children_spend_their_parents_budget_and_cannot_close_its_task() {
    let mut office = Office::new("", &[("expires_in: 1h", "tool_calls: 3")]);
    let lead = office.session("lead");
    let [one, two] = ["clerk", "junior"].map(|agent| office.delegate(&lead, agent).unwrap());
    let calls =
        [&one, &two, &one, &two, &lead].map(|seat| said(&office.call(seat, "quote", json!({}))));
    assert_eq!(calls, ["running", "running", "running", "budget_exhausted", "budget_exhausted"]);
    office.end(&one, Completed).unwrap();
    assert_eq!(office.state_of(lead.labels.task_id), TaskState::Running);
}

#[test]
fn depth_hand_backs_and_capacity_are_bounded() {
    for (agents, refusal) in [
        (&["clerk", "lead", "clerk"][..], Refusal::Runaway),
        (&["clerk", "junior", "lead", "clerk"], Refusal::Runaway),
        (&["junior", "junior"], Refusal::AtCapacity),
    ] {
        let mut office = Office::new("", &[("junior: {", "junior: { capacity: 1,")]);
        let (lead, (last, earlier)) = (office.session("lead"), agents.split_last().unwrap());
        let parent =
            earlier.iter().fold(lead, |seat, agent| office.delegate(&seat, agent).unwrap());
        assert_eq!(office.delegate(&parent, last).err(), Some(refusal), "{agents:?}");
    }
}
