//! Which entries open and close follow-ups. Those of an ordinary call do neither, and read no row.

use std::fmt::Display;

use super::{Kind, LAPSES, Matter, Priority};
use crate::{
    Actor, CallId, Name, Status, TaskId, Tier, Time,
    admit::PROPOSAL_LASTS,
    event::{Asked, Ended, Event},
    plan::{Plan, PlanState, StepKind, StepState},
    review::{Item, Need, Review},
    stop::{Stop, StopKind},
    task::{Ending, SessionState, TaskState},
};

/// Proposals share one concern, since any new version of the policy outdates them all.
const PROPOSALS: &str = "proposals";

/// Each starts with the concern: the name under which open follow-ups are found again.
pub(crate) enum Effect {
    /// Opens the concern's one follow-up, or brings it up to date.
    Raise(Name, Box<Matter>),
    /// Opens another beside those that the concern has.
    Add(Name, Box<Matter>),
    /// Gives an open one a new reason.
    Restate(Name, Name),
    /// This person has had their say.
    Heard(Name, Name),
    Close(Name),
    CloseAll(Vec<Name>),
    /// Closes only the one that is about this.
    CloseOne(Name, Name),
}

fn word(value: impl Display) -> Name {
    value.to_string().into()
}

impl Matter {
    /// `page` is the part of the console that shows such things.
    fn new(kind: Kind, priority: Priority, page: &str, about: impl Display) -> Self {
        Self {
            kind,
            priority,
            path: format!("/{page}/{about}"),
            about: word(about),
            reason: None,
            author: None,
            name: None,
            agent_version: None,
            actions: Vec::new(),
            task_id: None,
            approvers: None,
            deadline: None,
        }
    }

    fn of_agent(kind: Kind, priority: Priority, agent: &Name, reason: impl Display) -> Self {
        let (author, reason) = (Some(Actor::Agent(agent.clone())), Some(word(reason)));
        Self { author, reason, ..Self::new(kind, priority, "agents", agent) }
    }

    fn raise(self, concern: impl Display) -> Effect {
        Effect::Raise(word(concern), Box::new(self))
    }
}

pub(crate) fn of_event(event: &Event, seq: u64, now: Time) -> Option<Effect> {
    let close = |concern: &dyn Display| Some(Effect::Close(word(concern)));
    match event {
        Event::Asked(asked) if asked.status == Status::Held => Some(held(asked)),
        Event::Approved { call, by, .. } => Some(Effect::Heard(word(call), by.name().into())),
        Event::Released(released) => close(&released.call),
        Event::Ended(Ended { call, status: Status::Unknown, cause, .. }) => {
            Some(unknown(*call, cause.reason.map(word)))
        }
        // Only a call that was running ends so with nobody's hand in it.
        Event::Ended(Ended { status: Status::Completed | Status::Failed, by: None, .. }) => None,
        Event::Ended(Ended { call, .. })
        | Event::Late(Ended { call, status: Status::Completed | Status::Failed, .. }) => {
            close(call)
        }

        Event::SessionEnded { session, task, state, ending, .. } => {
            let matter = Matter::new(Kind::Session, Priority::Low, "sessions", session);
            let reason = Some(word(setback(*state, *ending)?));
            Some(Matter { reason, task_id: Some(*task), ..matter }.raise(task))
        }
        Event::TaskTaken { task, parent: None, shadow: false, .. } => close(task),
        Event::TaskMoved { task, state, by, .. } => task_moved(*task, *state, by.is_some()),

        Event::Quarantined { stop, rule, call, .. } => {
            let unruled = if call.is_some() { "garbled_calls" } else { "eval_run" };
            Some(quarantine(stop, Some(rule.clone().unwrap_or_else(|| unruled.into()))))
        }
        Event::StopMade { stop, .. } if stop.stop_kind == StopKind::Quarantine => {
            Some(quarantine(stop, None))
        }
        Event::StopLifted { stop, .. } => close(stop),

        Event::LicenseLost { agent, agent_version, cause, .. } => {
            let matter = Matter::of_agent(Kind::Demotion, Priority::High, agent, cause);
            Some(
                Matter { agent_version: Some(agent_version.clone()), ..matter }
                    .raise(demotion(seq)),
            )
        }
        Event::LicenseRestored { demotions, .. } => {
            Some(Effect::CloseAll(demotions.iter().map(|seq| demotion(*seq)).collect()))
        }
        Event::LicenseLapsing { agent, agent_version, until, actions, .. } => {
            let matter = Matter {
                agent_version: Some(agent_version.clone()),
                actions: actions.clone(),
                deadline: Some(*until),
                ..Matter::of_agent(Kind::License, Priority::Normal, agent, "lapsing")
            };
            Some(Effect::Add(LAPSES.into(), Box::new(matter)))
        }

        Event::ChangeProposed(change) => {
            let matter = Matter::new(Kind::Change, Priority::Normal, "changes", change.change);
            let (author, deadline) = (Some(change.by.clone()), Some(now + PROPOSAL_LASTS));
            Some(Effect::Add(PROPOSALS.into(), Box::new(Matter { author, deadline, ..matter })))
        }
        Event::ChangeRejected { change, .. } => {
            Some(Effect::CloseOne(PROPOSALS.into(), word(change)))
        }
        Event::PolicyChanged { .. } => close(&PROPOSALS),

        Event::DestinationFailing { destination } => {
            let matter = Matter::new(Kind::Destination, Priority::High, "", destination);
            Some(Matter { path: "/".into(), ..matter }.raise(format!("destination:{destination}")))
        }
        Event::DestinationCleared { destination } => {
            close(&format_args!("destination:{destination}"))
        }
        _ => None,
    }
}

/// Whether a review is owed takes more than one entry to say, so this goes by its row.
pub(crate) fn of_review(review: &Review) -> Effect {
    let concern = format!("review:{}", review.item);
    let Some(need) = review.need else { return Effect::Close(concern.into()) };
    let (kind, priority) = match (need, review.item) {
        (Need::Decision, Item::Output(_)) => (Kind::HeldOutput, Priority::Normal),
        (Need::Escalation, Item::Output(_)) => (Kind::HeldOutput, Priority::High),
        (Need::Sample, _) => (Kind::Review, Priority::Low),
        _ => (Kind::Review, Priority::Normal),
    };
    let page = if matches!(review.item, Item::Output(_)) { "outputs" } else { "calls" };
    let matter = Matter {
        reason: Some(word(need)),
        author: Some(review.author.clone()),
        name: Some(review.name.clone()),
        task_id: review.task.as_ref().map(|task| task.task_id),
        ..Matter::new(kind, priority, page, review.item)
    };
    matter.raise(concern)
}

/// By its row too, since any of its steps may be the one that is blocked.
pub(crate) fn of_plan(plan: &Plan) -> Effect {
    let is_blocked = plan.steps.iter().any(|step| step.state == StepState::Blocked);
    let handed = plan.steps.iter().find(|step| step.to.is_some() && plan.is_in_turn(step));
    let handed_to = handed.and_then(|step| step.to.clone());
    let can_roll_back = plan.steps.iter().any(|it| it.undoes.is_some() && plan.may_apply(it));
    let (reason, approvers) = match (plan.state, handed_to) {
        (PlanState::InReview, _) => (word(plan.state), None),
        (state, _) if state.is_under_way() && is_blocked => (word(StepState::Blocked), None),
        (_, Some(person)) => (word(StepKind::HandOff), Some(vec![person])),
        _ if can_roll_back => (word(StepKind::RollBack), None),
        _ => return Effect::Close(word(plan.id)),
    };
    let matter = Matter {
        reason: Some(reason),
        author: Some(plan.author.clone()),
        task_id: plan.task.as_ref().map(|task| task.task_id),
        approvers,
        deadline: plan.deadline,
        ..Matter::new(Kind::Plan, Priority::Normal, "plans", plan.id)
    };
    matter.raise(plan.id)
}

fn demotion(seq: u64) -> Name {
    format!("demotion:{seq}").into()
}

fn held(asked: &Asked) -> Effect {
    let is_grave = asked.target.tier == Some(Tier::Irreversible);
    let priority = if is_grave { Priority::High } else { Priority::Normal };
    let matter = Matter {
        reason: asked.cause.reason.map(word),
        author: Some(asked.by.clone()),
        name: asked.target.action_name().cloned(),
        task_id: asked.task.as_ref().map(|task| task.task_id),
        approvers: asked.hold.as_ref().map(|hold| hold.terms.approvers.to_vec()),
        deadline: asked.hold.as_ref().map(|hold| hold.deadline),
        ..Matter::new(Kind::HeldCall, priority, "calls", asked.call)
    };
    matter.raise(asked.call)
}

fn unknown(call: CallId, reason: Option<Name>) -> Effect {
    let matter = Matter::new(Kind::UnknownOutcome, Priority::Urgent, "calls", call);
    Matter { reason, ..matter }.raise(call)
}

fn quarantine(stop: &Stop, reason: Option<Name>) -> Effect {
    let agent = stop.scope_ref.clone().unwrap_or_default();
    let matter = Matter::of_agent(Kind::Quarantine, Priority::Urgent, &agent, "");
    Matter { about: word(stop.stop), reason, ..matter }.raise(stop.stop)
}

/// How a session fell short. One that only went down with its parent adds nothing to know.
fn setback(state: SessionState, ending: Option<Ending>) -> Option<&'static str> {
    match (state, ending) {
        (_, Some(Ending::ParentEnded)) => None,
        (SessionState::Declined, _) => Some("blocked"),
        (SessionState::Failed, _) => Some("failed"),
        (SessionState::Stopped, _) => Some("stopped"),
        (SessionState::Waiting | SessionState::Running | SessionState::Completed, _) => None,
    }
}

/// A task has one follow-up at a time: its last session's, which becomes its own.
fn task_moved(task: TaskId, state: TaskState, by_person: bool) -> Option<Effect> {
    match state {
        TaskState::NeedsPerson => {
            let matter = Matter::new(Kind::Task, Priority::High, "tasks", task);
            Some(Matter { reason: Some(word(state)), task_id: Some(task), ..matter }.raise(task))
        }
        TaskState::Waiting => Some(Effect::Restate(word(task), word(state))),
        TaskState::Queued if !by_person => None,
        TaskState::Queued | TaskState::Running | TaskState::Completed | TaskState::Cancelled => {
            Some(Effect::Close(word(task)))
        }
    }
}
