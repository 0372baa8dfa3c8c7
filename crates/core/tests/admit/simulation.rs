//! Seeded days at the office. What must hold is read from the ledger, by code of its own.

use std::collections::{BTreeMap, HashMap, HashSet};

use ambit_core::{
    CallId, SessionId, Span, Status,
    admit::{self, Admission, Rows},
    call::Call,
    event::{Asked, Event},
    stop::ScopeType,
    task::{SessionState, TaskState},
};
use serde_json::json;

use crate::{
    office::{self, NEVER_SENT, Office, Seat, said},
    world::NODE,
};

const SEEDS: u64 = 40;
const STEPS: usize = 400;
const MORE: &str = r#"
rules: [{ name: small, tools: [quote, send], require: 'agent.name != "junior" || args.amount < 4' }]
limits: [{ name: cap, tools: [quote, send], sum: args.amount, max: 12, window: 30m }]"#;
const EDITS: [(&str, &str); 3] = [
    ("job: {", "job: { requires: [quote],"),
    ("expires_in: 1h", "expires_in: 1h, idle_for: 45m, tool_calls: 5"),
    ("clerk: {", "clerk: { budget: { tool_calls: 2 },"),
];

/// The policy once more: whether this agent could make the call alone.
fn may(agent: &str, tool: &str, amount: u64) -> bool {
    match agent {
        "lead" => true,
        "clerk" => ["look", "note", "quote"].contains(&tool),
        _ => tool == "search" || ["quote", "send"].contains(&tool) && amount < 4,
    }
}

fn budget(agent: &str) -> usize {
    if agent == "clerk" { 2 } else { 5 }
}

struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        from[self.below(from.len())]
    }

    fn recent<T: Clone>(&mut self, from: &[T]) -> Option<T> {
        from.iter().rev().nth(self.below(3)).cloned()
    }
}

/// Gives the calls that are known not to have happened.
fn play(office: &mut Office, dice: &mut Dice) -> HashSet<CallId> {
    use SessionState::{Completed, Declined, Failed};
    let (mut tasks, mut seats, mut calls) = (Vec::new(), Vec::<Seat>::new(), Vec::<Call>::new());
    let mut given_back = HashSet::new();
    for _ in 0..STEPS {
        let agent = dice.pick(&["lead", "lead", "clerk", "junior"]);
        let call = dice.recent(&calls).and_then(|call| office.rows.call(call.id().seq).unwrap());
        match (dice.below(100), dice.recent(&tasks), dice.recent(&seats), call) {
            (0..6, ..) => tasks.push(office.task(None)),
            (6..16, Some(task), ..) => seats.extend(office.open(task, agent, None, None)),
            (16..23, _, Some(seat), _) => seats.extend(office.delegate(&seat, agent)),
            // A crash: a session gets no packet, and the calls in flight no outcome.
            (23..25, Some(task), parent, _) => {
                let parent = parent.filter(|parent| parent.labels.task_id == task);
                drop(office.take(task, agent, parent.as_ref()));
                for call in &calls {
                    admit::interrupt(&mut office.rows, call.id().seq, NODE, &|_| None).unwrap();
                }
            }
            (25..62, _, Some(seat), _) => {
                let tool = dice.pick(&["search", "look", "note", "quote", "quote", "send", "send"]);
                let arguments = json!({"who": "ann", "amount": 1 + dice.below(6)});
                if let Admission::Run(call) | Admission::Kept(call) =
                    office.admit(&seat, tool, arguments)
                {
                    calls.extend(Some(call).filter(|call| call.status != Status::Denied));
                }
            }
            (62..84, .., Some(call)) => match (call.status, dice.below(4)) {
                (Status::Held, _) => drop(office.approve(&call)),
                (Status::Running, 0) => {
                    given_back.insert(office.settle(&call, Status::Failed, NEVER_SENT).id());
                }
                (Status::Running, _) => drop(office.settle(&call, Status::Completed, "done")),
                (Status::Unknown, 0) => drop(office.resolve(&call, Status::Completed)),
                (Status::Unknown, _) => {
                    given_back.extend(office.resolve(&call, Status::Failed).map(|call| call.id()))
                }
                _ => admit::deliver(&mut office.rows, &call).unwrap(),
            },
            (84..89, _, Some(seat), _) => {
                drop(office.end(&seat, dice.pick(&[Completed, Completed, Declined, Failed])))
            }
            (89, ..) => office.stop(ScopeType::Agent, agent),
            (90, _, Some(seat), _) => office.stop(ScopeType::Session, &seat.session_id.to_string()),
            (91..96, ..) => office.lift_all(),
            (96.., ..) => office.pass(dice.pick(&["1m", "5m", "20m", "45m"])),
            _ => {}
        }
        crate::follow_ups::check_queue(&office.rows);
    }
    // A last crash, and upkeep once every deadline has passed.
    office.pass("2d");
    for call in &calls {
        admit::interrupt(&mut office.rows, call.id().seq, NODE, &|_| None).unwrap();
        admit::expire(&mut office.rows, call.id().seq).unwrap();
    }
    let mut sessions: Vec<_> = office.rows.task_session.keys().copied().collect();
    sessions.sort_by_key(|session| session.0);
    for session in sessions {
        office.sweep(session);
    }
    given_back
}

/// Each session that the call was made for, with its agent.
fn chain(asked: &Asked) -> Vec<(SessionId, &str)> {
    let above = asked.task.iter().flat_map(|task| &task.delegated_by);
    let above = above.map(|member| (member.session_id, member.agent.name()));
    above.chain([(asked.session.unwrap(), asked.by.name())]).collect()
}

fn check_sessions(office: &Office) {
    let (mut endings, mut spent) = (HashMap::new(), HashMap::<_, usize>::new());
    for entry in &office.rows.entries {
        match &entry.event {
            Event::TaskTaken { member, .. } => drop(endings.insert(member.session_id, 0)),
            Event::SessionEnded { session, .. } => *endings.get_mut(session).unwrap() += 1,
            Event::Asked(asked) if asked.status != Status::Denied => {
                let amount = office.arguments(asked.call)["amount"].as_u64().unwrap();
                for (session, agent) in chain(asked) {
                    let tool = asked.target.tool.as_ref().unwrap();
                    assert!(may(agent, tool, amount), "a chain was wider than {agent}");
                    assert_eq!(
                        endings[&session], 0,
                        "a call was made for a session that had ended"
                    );
                    *spent.entry(session).or_default() += 1;
                    assert!(spent[&session] <= budget(agent), "a budget was exceeded");
                }
            }
            _ => {}
        }
    }
    assert!(endings.values().all(|count| *count == 1), "a session has not exactly one ending");
    assert!(
        office.rows.workload.values().all(Option::is_none),
        "an ended session takes up capacity"
    );
}

fn check_tasks(office: &Office) {
    let (mut at_work, mut quoted, mut completed) = (HashMap::new(), HashSet::new(), HashSet::new());
    for entry in &office.rows.entries {
        match &entry.event {
            Event::TaskTaken { task, member, parent: None, .. } => {
                let is_free = at_work.insert(*task, member.session_id).is_none();
                assert!(is_free && !completed.contains(task), "a task was taken twice");
            }
            Event::Ended(ended) if ended.status == Status::Completed => {
                let asked = &office.rows.calls[&ended.call.seq].asked;
                if asked.target.tool.as_deref() == Some("quote") {
                    quoted.insert(asked.task.as_ref().unwrap().task_id);
                }
            }
            Event::SessionEnded { session, task, state, .. }
                if at_work.get(task) == Some(session) =>
            {
                at_work.remove(task);
                if *state == SessionState::Completed {
                    assert!(quoted.contains(task), "a task was completed without its work");
                    completed.insert(*task);
                }
            }
            _ => {}
        }
    }
    for (id, task) in &office.rows.task {
        let state = task.as_ref().unwrap().state;
        assert_eq!(
            state == TaskState::Completed,
            completed.contains(id),
            "a task was wrongly closed"
        );
        assert!(![TaskState::Running, TaskState::Waiting].contains(&state), "a task was lost");
    }
}

fn check_limit(office: &Office, given_back: &HashSet<CallId>) {
    let mut sent = Vec::new();
    for entry in &office.rows.entries {
        let call = match &entry.event {
            Event::Asked(asked) if asked.status == Status::Running => asked.call,
            Event::Released(released) => released.call,
            _ => continue,
        };
        let tool = office.rows.calls[&call.seq].asked.target.tool.as_deref().unwrap();
        if ["quote", "send"].contains(&tool) && !given_back.contains(&call) {
            sent.push((entry.at, office.arguments(call)["amount"].as_u64().unwrap()));
            let within = sent.iter().filter(|(at, _)| entry.at < *at + Span::minutes(30));
            assert!(within.map(|(_, amount)| amount).sum::<u64>() <= 12, "a limit was exceeded");
        }
    }
}

#[test]
fn every_session_ends_no_task_is_lost_and_no_chain_outdoes_its_members() {
    let (policy, mut seen) = (office::policy(MORE, &EDITS), BTreeMap::<String, usize>::new());
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let mut office = Office::under(policy.clone());
        let given_back = play(&mut office, &mut Dice(seed));
        check_sessions(&office);
        check_tasks(&office);
        crate::follow_ups::check_outbox(&office.rows);
        check_limit(&office, &given_back);
        for entry in &office.rows.entries {
            let what = match &entry.event {
                Event::Asked(asked) => said(&Call::new(asked.clone(), entry.at)),
                Event::Released(_) => "released".into(),
                Event::SessionEnded { ending: Some(ending), .. } => ending.to_string(),
                Event::TaskMoved { state, .. } => state.to_string(),
                _ => continue,
            };
            *seen.entry(what).or_default() += 1;
        }
    }
    let wanted = "budget_exhausted cap small above_level not_granted session_ended released stop \
        expired vanished interrupted parent_ended waiting needs_person completed";
    for met in wanted.split(' ') {
        assert!(seen.get(met).is_some_and(|count| *count >= 5), "{met} is rare: {seen:?}");
    }
}
