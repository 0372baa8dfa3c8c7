//! Tasks and their sessions: opening, delegating and ending. Every session gets an ending.

use std::sync::Arc;

use super::{Principal, Refusal, Rows, Step, check_principal, covering, decide};
use crate::{
    Actor, Digest, Key, Name, OutputId, SessionId, Status, StopReason, TaskId,
    event::{Attached, Event, Sealed},
    output::State,
    policy::Policy,
    rollout::Stage,
    task::{
        Cohort, Ending, Labels, Member, SessionState, Task, TaskSession, TaskState, USUAL_CAPACITY,
        chain_history_name, history_name,
    },
};

/// Sessions above one child.
const MOST_DEPTH: usize = 3;
const MOST_CHILDREN: usize = 16;
/// How often work may come back to an agent that is already in its chain.
const MOST_HAND_BACKS: usize = 1;

/// `labels` gets its id here.
pub fn create_task(
    rows: &mut dyn Rows,
    principal: &Principal,
    (labels, cohort): (Labels, Cohort),
    attempts: u32,
    (subject, case): (Key, Option<Key>),
    content: Sealed,
) -> Step<Task> {
    check_principal(rows, principal)?;
    let labels = Labels { task_id: TaskId(rows.next_seq()), ..labels };
    let (by, via, digest) = (principal.actor.clone(), principal.via, content.digest);
    rows.append(
        &Event::TaskCreated { labels: labels.clone(), subject, case, by, via, content: digest },
        Attached::content(content),
    )?;
    let (sessions, holds, outputs, shadows, shadow_outputs) = Default::default();
    let task = Task {
        labels,
        state: TaskState::Queued,
        created_at: rows.now(),
        content: digest,
        attempts_left: attempts,
        sessions,
        holds,
        outputs,
        shadows,
        shadow_outputs,
        cohort,
    };
    rows.put_task(&task.labels.task_id, Some(task.clone()));
    Ok(task)
}

/// A person takes up a task whose attempts are used up: to try again, or having done it themselves.
pub fn decide_task(
    rows: &mut dyn Rows,
    principal: &Principal,
    id: TaskId,
    more_attempts: Option<u32>,
    reason: Sealed,
) -> Step<Task> {
    check_principal(rows, principal)?;
    let task = rows.task(&id)?.ok_or(Refusal::NoSuch("task"))?;
    if task.state != TaskState::NeedsPerson {
        return Err(Refusal::TaskIs(task.state).into());
    }
    let state = if more_attempts.is_some() { TaskState::Queued } else { TaskState::Completed };
    let moved = Event::TaskMoved {
        task: id,
        state,
        by: Some(principal.actor.clone()),
        note: Some(reason.digest),
    };
    rows.append(&moved, Attached::note(reason))?;
    let task = Task { state, attempts_left: more_attempts.unwrap_or(0), ..task };
    rows.put_task(&id, Some(task.clone()));
    Ok(task)
}

pub struct Opening {
    pub policy: Arc<Policy>,
    pub agent: Name,
    pub task: TaskId,
    pub parent: Option<SessionId>,
    /// The hash of its token's secret.
    pub token: Digest,
}

/// Checks eligibility, stops and capacity, and takes the task. The session then waits for its packet.
pub fn open_session(
    rows: &mut dyn Rows,
    principal: &Principal,
    opening: &Opening,
) -> Step<TaskSession> {
    check_principal(rows, principal)?;
    let Opening { policy, agent, .. } = opening;
    // Sessions that are overdue give their task and their place back first.
    let on_task = rows.task(&opening.task)?.map(|task| task.sessions);
    for id in rows.workload(agent)?.into_iter().chain(on_task).flatten() {
        current_session(rows, id)?;
    }
    let parent = opening.parent.map(|id| running_session(rows, id)).transpose()?;
    let mut task = rows.task(&opening.task)?.ok_or(Refusal::NoSuch("task"))?;
    let contract = &policy.agent(agent).ok_or(Refusal::NoSuch("agent"))?.contract;
    let kind = policy
        .config
        .task_types
        .get(&task.labels.task_type)
        .filter(|_| contract.may_take(&task.labels));
    let budget = kind
        .ok_or(Refusal::NotEligible("its contract does not have this task's type and queue"))?
        .budget;
    if contract.stage == Stage::Replay {
        return Err(Refusal::NotEligible(crate::Reason::NotLive.meaning()).into());
    }
    let shadow =
        contract.stage == Stage::Shadow || parent.as_ref().is_some_and(|it| it.labels.shadow);
    let mut labels = Labels { shadow, ..task.labels.clone() };
    match &parent {
        Some(parent) => labels.delegated_by = chain_for_child(policy, parent, agent)?,
        None if shadow && task.is_shadowed_by(agent) => {
            return Err(Refusal::NotEligible("it has shadowed this task already").into());
        }
        None if !shadow && task.state != TaskState::Queued => {
            return Err(Refusal::TaskIs(task.state).into());
        }
        None => {}
    }
    let (id, now) = (SessionId(rows.next_seq()), rows.now());
    let lasts = budget.expires_in.into_iter().fold(contract.budget.expires_in, Ord::min);
    let parents_spend =
        parent.as_ref().map(|it| super::model::left(rows, policy, it)).transpose()?;
    let spend_allowed = policy.allowance(agent, Some(&labels.task_type));
    let left_to_parent =
        parent.as_ref().map(|parent| parent.calls_allowed.saturating_sub(parent.calls));
    let session = TaskSession {
        member: Member {
            session_id: id,
            agent: Actor::Agent(agent.clone()),
            version: contract.version.clone(),
            model: contract.declared_model().cloned(),
        },
        labels: Arc::new(labels),
        state: SessionState::Waiting,
        token: opening.token,
        opened_at: now,
        expires_at: parent.iter().map(|parent| parent.expires_at).fold(now + lasts, Ord::min),
        idle_for: budget.idle_for,
        active_at: now,
        calls: 0,
        garbled: 0,
        calls_allowed: budget
            .tool_calls
            .into_iter()
            .chain(left_to_parent)
            .fold(contract.budget.tool_calls, Ord::min),
        spend_allowed: spend_allowed.within(parents_spend.unwrap_or_default()),
        children: Vec::new(),
        packet: None,
        ended_seq: None,
    };
    if let Some(stop) = covering(rows.stops(), &session.work()) {
        return Err(Refusal::StoppedWork(stop.clone()).into());
    }
    let mut workload = rows.workload(agent)?.unwrap_or_default();
    if workload.len() >= contract.capacity.unwrap_or(USUAL_CAPACITY) as usize {
        return Err(Refusal::AtCapacity.into());
    }
    let (by, via) = (principal.actor.clone(), principal.via);
    let (member, task_id, expires_at) = (session.member.clone(), opening.task, session.expires_at);
    rows.append(
        &Event::TaskTaken {
            member,
            task: task_id,
            parent: opening.parent,
            expires_at,
            shadow,
            by,
            via,
        },
        Attached::default(),
    )?;
    workload.push(id);
    rows.put_workload(agent, Some(workload));
    if shadow {
        task.shadows.push((agent.clone(), id));
    } else {
        task.sessions.push(id);
        task.state = TaskState::Running;
    }
    rows.put_task(&opening.task, Some(task));
    if let Some(mut parent) = parent {
        parent.children.push(id);
        put(rows, parent);
    }
    put(rows, session.clone());
    Ok(session)
}

fn chain_for_child(
    policy: &Policy,
    parent: &TaskSession,
    agent: &Name,
) -> Result<Vec<Member>, Refusal> {
    let delegator = parent.member.agent.agent().and_then(|name| policy.agent(name));
    if !delegator.is_some_and(|delegator| delegator.contract.delegates.contains(agent)) {
        return Err(Refusal::NotEligible(
            "it is not among the `delegates` of the session's own agent",
        ));
    }
    let chain: Vec<_> =
        parent.labels.delegated_by.iter().chain([&parent.member]).cloned().collect();
    let mut agents: Vec<&str> =
        chain.iter().map(|member| member.agent.name()).chain([&**agent]).collect();
    agents.sort_unstable();
    agents.dedup();
    let hand_backs = chain.len() + 1 - agents.len();
    if hand_backs > MOST_HAND_BACKS
        || chain.len() > MOST_DEPTH
        || parent.children.len() >= MOST_CHILDREN
    {
        return Err(Refusal::Runaway);
    }
    Ok(chain)
}

/// Gives a waiting session its packet, unless it was stopped meanwhile.
pub fn start_session(
    rows: &mut dyn Rows,
    id: SessionId,
    packet: Sealed,
    holds_untrusted_text: bool,
) -> Step<TaskSession> {
    let session = session_at_boundary(rows, id)?;
    if session.state != SessionState::Waiting {
        let stop = covering(rows.stops(), &session.work()).cloned();
        return Err(stop.map_or(Refusal::SessionIs(session.state), Refusal::StoppedWork).into());
    }
    let stored = Some((rows.next_seq(), packet.digest));
    rows.append(
        &Event::PacketIssued { session: id, content: packet.digest },
        Attached::content(packet),
    )?;
    if holds_untrusted_text {
        super::mark_untrusted(
            rows,
            &history_name(&session.member.agent, Some(id), Some(&session.labels)),
        )?;
    }
    let session = TaskSession {
        state: SessionState::Running,
        packet: stored,
        active_at: rows.now(),
        ..session
    };
    put(rows, session.clone());
    Ok(session)
}

pub fn rotate_session_token(
    rows: &mut dyn Rows,
    principal: &Principal,
    id: SessionId,
    token: Digest,
) -> Step<()> {
    check_principal(rows, principal)?;
    let session = running_session(rows, id)?;
    let (by, via) = (principal.actor.clone(), principal.via);
    rows.append(&Event::SessionRotated { session: id, by, via }, Attached::default())?;
    put(rows, TaskSession { token, ..session });
    Ok(())
}

/// For a restore, which cannot know whether the session ended, or lost its token, after the backup.
pub fn revoke_session(rows: &mut dyn Rows, id: SessionId) -> Step<()> {
    let session = session_at_boundary(rows, id)?;
    // No secret has this hash.
    put(rows, TaskSession { token: Digest([0; 32]), ..session });
    Ok(())
}

/// For an erasure: its sessions end and lose their tokens. Says whether it was still owed.
pub(super) fn cancel_task(rows: &mut dyn Rows, id: TaskId) -> Step<bool> {
    let task = rows.task(&id)?.ok_or(Refusal::NoSuch("task"))?;
    for id in task.sessions.iter().chain(task.shadows.iter().map(|(_, id)| id)) {
        let session = current_session(rows, *id)?;
        if session.state.is_open() {
            close(rows, session, SessionState::Stopped, Close::ByAmbit(Ending::Erased))?;
        }
        revoke_session(rows, *id)?;
    }
    if let Some(task) = rows.task(&id)?.filter(|task| task.state.is_owed()) {
        move_task(rows, task, TaskState::Cancelled)?;
    }
    Ok(task.state.is_owed())
}

/// Ends a session whose packet could not be made.
pub fn abandon_session(
    rows: &mut dyn Rows,
    id: SessionId,
    state: SessionState,
    ending: Ending,
) -> Step<()> {
    let session = current_session(rows, id)?;
    if session.state == SessionState::Waiting {
        close(rows, session, state, Close::ByAmbit(ending))?;
    }
    Ok(())
}

/// Ends the whole chain of a session whose prompt is not the pinned one. No further attempt is made.
pub(super) fn hand_to_person(rows: &mut dyn Rows, id: SessionId) -> Step<()> {
    let own = current_session(rows, id)?;
    let first = own.labels.delegated_by.first().map_or(id, |member| member.session_id);
    let first = current_session(rows, first)?;
    if let Some(task) = rows.task(&own.labels.task_id)?.filter(|_| first.state.is_open()) {
        rows.put_task(&own.labels.task_id, Some(Task { attempts_left: 0, ..task }));
        close(rows, first, SessionState::Stopped, Close::ByAmbit(Ending::PromptChanged))?;
    }
    Ok(())
}

/// What a task type asks for before a session can complete.
#[derive(Default)]
pub struct Required {
    /// By name and mark.
    pub work: Vec<(Name, Key)>,
    pub verified_output: bool,
    /// The session opened live, and its agent is no longer.
    pub is_withdrawn: bool,
}

pub fn end_session(
    rows: &mut dyn Rows,
    principal: &Principal,
    id: SessionId,
    (state, why): (SessionState, Option<StopReason>),
    required: &Required,
    reason: Option<Sealed>,
) -> Step<TaskSession> {
    check_principal(rows, principal)?;
    let session = running_session(rows, id)?;
    if state.is_open() {
        return Err(Refusal::SessionIs(session.state).into());
    }
    if state == SessionState::Completed && session.labels.holds_task() {
        if required.is_withdrawn {
            return Err(
                Refusal::NotEligible("its stage has been lowered, so it closes no task").into()
            );
        }
        check_required_work(rows, session.labels.task_id, &required.work)?;
        if required.verified_output {
            check_verified(rows, session.labels.task_id)?;
        }
    }
    close(rows, session, state, Close::By(principal, why, reason))
}

/// What earlier attempts did counts, or a call approved after its session would have to be made twice.
fn check_required_work(rows: &mut dyn Rows, task: TaskId, required: &[(Name, Key)]) -> Step<()> {
    let mut owed = required.to_vec();
    for id in rows.task(&task)?.into_iter().flat_map(|task| task.sessions) {
        if let Some(history) = rows.history(&chain_history_name(id))? {
            owed.retain(|(_, mark)| history.counts(*mark).completed == 0);
        }
    }
    owed.into_iter().next().map_or(Ok(()), |(name, _)| Err(Refusal::WorkOwed(name).into()))
}

/// One output has had both verifiers and still stands, and no other waits for them.
fn check_verified(rows: &mut dyn Rows, task: TaskId) -> Step<()> {
    let (mut has_one, mut waits) = (false, false);
    for id in rows.task(&task)?.into_iter().flat_map(|task| task.outputs) {
        let output = super::current_output(rows, id)?;
        if output.needs_verifiers && (output.state.is_open() || output.state == State::Accepted) {
            *if output.verifiers_owed().next().is_none() { &mut has_one } else { &mut waits } =
                true;
        }
    }
    if has_one && !waits { Ok(()) } else { Err(Refusal::VerificationOwed.into()) }
}

pub(super) fn add_output(
    rows: &mut dyn Rows,
    id: TaskId,
    output: OutputId,
    is_shadow: bool,
) -> Step<()> {
    let mut task = rows.task(&id)?.ok_or(Refusal::NoSuch("task"))?;
    if is_shadow { &mut task.shadow_outputs } else { &mut task.outputs }.push(output);
    rows.put_task(&id, Some(task));
    Ok(())
}

/// The session as it stands now: if its time is up, that is recorded first.
pub fn current_session(rows: &mut dyn Rows, id: SessionId) -> Step<TaskSession> {
    let session = rows.task_session(&id)?.ok_or(Refusal::NoSuch("session"))?;
    match session.due().filter(|(due, ..)| *due <= rows.now()) {
        Some((_, state, ending)) => close(rows, session, state, Close::ByAmbit(ending)),
        None => Ok(session),
    }
}

/// As `current_session`, where the session asks for something, which is when a stop ends it.
pub(super) fn session_at_boundary(rows: &mut dyn Rows, id: SessionId) -> Step<TaskSession> {
    let session = current_session(rows, id)?;
    if !session.state.is_open() || covering(rows.stops(), &session.work()).is_none() {
        return Ok(session);
    }
    let state = if session.state == SessionState::Waiting {
        SessionState::Declined
    } else {
        SessionState::Stopped
    };
    close(rows, session, state, Close::ByAmbit(Ending::Stop))
}

pub(super) fn running_session(rows: &mut dyn Rows, id: SessionId) -> Step<TaskSession> {
    let session = session_at_boundary(rows, id)?;
    if session.state == SessionState::Running {
        Ok(session)
    } else {
        Err(Refusal::SessionIs(session.state).into())
    }
}

pub(super) fn put(rows: &mut dyn Rows, session: TaskSession) {
    rows.put_task_session(&session.id(), Some(session));
}

enum Close<'a> {
    ByAmbit(Ending),
    By(&'a Principal, Option<StopReason>, Option<Sealed>),
}

fn close(
    rows: &mut dyn Rows,
    session: TaskSession,
    state: SessionState,
    how: Close<'_>,
) -> Step<TaskSession> {
    for child in &session.children {
        if let Some(child) = rows.task_session(child)?.filter(|child| child.state.is_open()) {
            let state = if state == SessionState::Failed { state } else { SessionState::Stopped };
            close(rows, child, state, Close::ByAmbit(Ending::ParentEnded))?;
        }
    }
    let (id, task_id) = (session.id(), session.labels.task_id);
    let (ending, by, stated, note) = match how {
        Close::ByAmbit(ending) => (Some(ending), None, Some(ending.into()), None),
        Close::By(principal, why, note) => (None, Some(principal.actor.clone()), why, note),
    };
    let assumed = StopReason::assumed(state, matches!(by, Some(Actor::Person(_))));
    let stop_reason = assumed.map(|assumed| stated.unwrap_or(assumed));
    let session = TaskSession { state, ended_seq: Some(rows.next_seq()), ..session };
    let digest = note.as_ref().map(|note| note.digest);
    let ended = Event::SessionEnded {
        session: id,
        task: task_id,
        state,
        ending,
        stop_reason,
        stop_reason_assumed: stop_reason.is_some() && stated.is_none(),
        calls: session.calls,
        by,
        note: digest,
    };
    rows.append(&ended, Attached { content: None, note })?;
    put(rows, session.clone());
    let agent: Name = session.member.agent.name().into();
    super::conduct::session_ended(rows, &agent, id, session.calls)?;
    let others: Vec<_> =
        rows.workload(&agent)?.into_iter().flatten().filter(|other| *other != id).collect();
    rows.put_workload(&agent, Some(others).filter(|others| !others.is_empty()));
    if let Some(why) = stop_reason.filter(|_| state == SessionState::Failed) {
        super::plan::after_failure(rows, &session, why)?;
        cancel_holds(rows, &session)?;
    }
    if let Some(mut task) = rows.task(&task_id)?.filter(|_| session.labels.holds_task()) {
        // A stop is not the task's fault.
        task.attempts_left =
            task.attempts_left.saturating_sub(u32::from(ending != Some(Ending::Stop)));
        let state =
            if state == SessionState::Completed { TaskState::Completed } else { owed(&task) };
        move_task(rows, task, state)?;
    }
    Ok(session)
}

fn cancel_holds(rows: &mut dyn Rows, session: &TaskSession) -> Step<()> {
    for seq in rows.task(&session.labels.task_id)?.map(|task| task.holds).unwrap_or_default() {
        let is_its = |task: Option<&Labels>, own: Option<SessionId>| {
            let delegators = task.into_iter().flat_map(|task| &task.delegated_by);
            delegators.map(|member| member.session_id).chain(own).any(|id| id == session.id())
        };
        if let Some(output) = rows.output(&OutputId(seq))? {
            if is_its(output.made.task.as_deref(), output.made.session) {
                super::output::move_to(rows, output, State::Cancelled)?;
            }
        } else if let Some(call) = rows.call(seq)?
            && matches!(call.status, Status::Held | Status::Approved)
            && is_its(call.asked.task.as_deref(), call.asked.session)
        {
            decide::cancel_with_session(rows, call)?;
        }
    }
    Ok(())
}

/// Where a task goes that no session has completed.
fn owed(task: &Task) -> TaskState {
    match (task.holds.is_empty(), task.attempts_left) {
        (false, _) => TaskState::Waiting,
        (true, 0) => TaskState::NeedsPerson,
        (true, _) => TaskState::Queued,
    }
}

fn move_task(rows: &mut dyn Rows, task: Task, state: TaskState) -> Step<()> {
    let id = task.labels.task_id;
    if state != task.state {
        rows.append(
            &Event::TaskMoved { task: id, state, by: None, note: None },
            Attached::default(),
        )?;
    }
    rows.put_task(&id, Some(Task { state, ..task }));
    Ok(())
}

/// Notes that a call or output of this task is held, or no longer is. While one is, the task is not requeued.
pub(super) fn track_hold(rows: &mut dyn Rows, task: TaskId, call: u64, is_open: bool) -> Step<()> {
    let Some(mut task) = rows.task(&task)? else { return Ok(()) };
    task.holds.retain(|held| *held != call);
    task.holds.extend(is_open.then_some(call));
    let state = if task.state == TaskState::Waiting { owed(&task) } else { task.state };
    move_task(rows, task, state)
}
