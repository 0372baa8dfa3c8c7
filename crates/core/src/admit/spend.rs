//! What a call uses up and leaves behind: budget, limits and history.

use std::sync::Arc;

use super::{Judged, Rows, Session, Step, govern, output, sample, task};
use crate::{
    Key, Name, Reason, SessionId, Status, Tier,
    call::Call,
    config::{Budget, Content},
    event::{Asked, Attached, Cause, Event},
    history::{History, MOST_MARKS},
    review::{Item, sampling::Risk},
    task::{SessionState, TaskSession, history_name},
};

/// The session that a call is charged to.
pub(super) enum Seat {
    /// A person's own call, or a lookup.
    Free,
    Standing(Name, Session, Budget),
    /// With those that delegated to it after it.
    Task(Vec<TaskSession>),
}

impl Seat {
    pub fn standing(rows: &mut dyn Rows, agent: &Name, budget: Budget) -> Step<Self> {
        govern::expire_session(rows, agent)?;
        if let Some(session) = rows.session(agent)? {
            return Ok(Self::Standing(agent.clone(), session, budget));
        }
        let session = Session {
            id: SessionId(rows.next_seq()),
            expires_at: rows.now() + budget.expires_in,
            calls: 0,
            garbled: 0,
        };
        let opened = Event::SessionOpened {
            session: session.id,
            agent: agent.clone(),
            expires_at: session.expires_at,
        };
        rows.append(&opened, Attached::default())?;
        rows.put_session(agent, Some(session));
        Ok(Self::Standing(agent.clone(), session, budget))
    }

    /// None if the session, or one above it, has ended.
    pub fn task(rows: &mut dyn Rows, id: SessionId) -> Step<Option<Self>> {
        let own = task::current_session(rows, id)?;
        let delegators = own
            .labels
            .delegated_by
            .iter()
            .map(|member| task::current_session(rows, member.session_id));
        let mut chain = delegators.collect::<Step<Vec<_>>>()?;
        chain.insert(0, own);
        Ok(chain
            .iter()
            .all(|session| session.state == SessionState::Running)
            .then_some(Self::Task(chain)))
    }

    pub fn id(&self) -> Option<SessionId> {
        match self {
            Self::Free => None,
            Self::Standing(_, session, _) => Some(session.id),
            Self::Task(chain) => chain.first().map(TaskSession::id),
        }
    }

    /// A task session's budget is the lower of its packet's and the active policy's.
    pub fn exhaustion(&self, judged: &Judged) -> Option<Cause> {
        if let Some(inference) = &judged.judgement.inference {
            return inference.exhaustion.clone();
        }
        let is_spent = |session: &TaskSession| {
            let contract = judged
                .policy
                .agent(session.member.agent.name())
                .map(|agent| agent.contract.budget.tool_calls);
            let kind = judged
                .policy
                .config
                .task_types
                .get(&session.labels.task_type)
                .and_then(|kind| kind.budget.tool_calls);
            session.calls >= contract.into_iter().chain(kind).fold(session.calls_allowed, Ord::min)
        };
        match self {
            Self::Free => None,
            Self::Standing(_, session, budget) => (session.calls >= budget.tool_calls).then(|| {
                Cause { until: Some(session.expires_at), ..Reason::BudgetExhausted.into() }
            }),
            Self::Task(chain) => chain.iter().any(is_spent).then(|| Reason::BudgetExhausted.into()),
        }
    }

    pub fn charge(self, rows: &mut dyn Rows) {
        match self {
            Self::Free => {}
            Self::Standing(agent, session, _) => rows.put_session(
                &agent,
                Some(Session { calls: session.calls + 1, garbled: 0, ..session }),
            ),
            Self::Task(chain) => {
                let active_at = rows.now();
                chain.into_iter().for_each(|session| {
                    task::put(
                        rows,
                        TaskSession { calls: session.calls + 1, garbled: 0, active_at, ..session },
                    )
                });
            }
        }
    }
}

pub(super) fn history_of(asked: &Asked) -> Name {
    history_name(&asked.by, asked.session, asked.task.as_deref())
}

pub(super) fn change_history<T>(
    rows: &mut dyn Rows,
    name: &Name,
    change: impl FnOnce(&mut History) -> T,
) -> Step<T> {
    let mut history = Arc::unwrap_or_clone(rows.history(name)?.unwrap_or_default());
    let outcome = change(&mut history);
    rows.put_history(name, Some(Arc::new(history)));
    Ok(outcome)
}

pub fn mark_untrusted(rows: &mut dyn Rows, history: &Name) -> Step<()> {
    if !rows.history(history)?.is_some_and(|history| history.untrusted) {
        change_history(rows, history, |history| history.untrusted = true)?;
    }
    Ok(())
}

/// The limit that the call does not fit in, or a history that has no room for it.
pub(super) fn shortage(
    rows: &mut dyn Rows,
    judged: &Judged,
    history: &History,
) -> Step<Option<Cause>> {
    for charge in &judged.judgement.charges {
        if !rows.window(&charge.key)?.unwrap_or_default().fits(charge, rows.now()) {
            return Ok(Some(Cause {
                rule: Some(charge.limit.clone()),
                ..Reason::LimitReached.into()
            }));
        }
    }
    // Forgetting would let through what "never after" forbids.
    let is_full = history.marks.len() >= MOST_MARKS
        && judged.judgement.marks().any(|mark| !history.marks.contains_key(&mark));
    Ok(is_full.then(|| Cause { rule: Some("history".into()), ..Reason::LimitReached.into() }))
}

/// For a call that is about to be sent.
pub(super) fn on_dispatch(rows: &mut dyn Rows, asked: &Asked, judged: &Judged) -> Step<()> {
    for charge in &judged.judgement.charges {
        let mut window = rows.window(&charge.key)?.unwrap_or_default();
        window.reserve(asked.call.seq, charge, rows.now());
        rows.put_window(&charge.key, Some(window));
    }
    if asked.lookup {
        return Ok(());
    }
    super::model::on_dispatch(rows, asked)?;
    output::note_use(rows, &judged.judgement.demands, asked.call)?;
    if let Some((seed, name)) = judged.judgement.seed.zip(asked.target.action_name()) {
        let work = sample::Sampled { by: &asked.by, name, packet: judged.packet.as_deref(), seed };
        let signs = [(asked.target.tier >= Some(Tier::External), Risk::Severe)];
        sample::draw(rows, &judged.policy, Item::Call(asked.call), work, &signs)?;
    }
    let name = history_of(asked);
    if judged.judgement.marks().next().is_some() {
        change_history(rows, &name, |history| {
            judged
                .judgement
                .marks()
                .for_each(|mark| history.marks.entry(mark).or_default().started += 1);
        })?;
    }
    // Marked now and not on return, so that no call slips in between the result and the mark.
    if judged.judgement.content != Content::Trusted {
        mark_untrusted(rows, &name)?;
    }
    Ok(())
}

/// For a call that has ended. Its amounts stay reserved while nobody knows whether it happened.
pub(super) fn on_end(rows: &mut dyn Rows, call: &Call) -> Step<()> {
    if call.status != Status::Unknown {
        settle_limits(rows, call, true)?;
    }
    match (&call.asked.task, &call.asked.hold) {
        (Some(labels), Some(_)) => task::track_hold(rows, labels.task_id, call.id().seq, false),
        _ => Ok(()),
    }
}

pub(super) fn settle_limits(rows: &mut dyn Rows, call: &Call, happened: bool) -> Step<()> {
    for key in &call.limits {
        if let Some(mut window) = rows.window(key)? {
            window.settle(call.id().seq, happened);
            rows.put_window(key, Some(window));
        }
    }
    Ok(())
}

/// Counts a call that is being settled as completed. Do it first, so that it is done once.
pub fn count_completed(rows: &mut dyn Rows, call: crate::CallId, marks: &[Key]) -> Step<()> {
    let Some(call) = rows.call(call.seq)?.filter(|call| call.status.is_open()) else {
        return Ok(());
    };
    change_history(rows, &history_of(&call.asked), |history| {
        marks.iter().for_each(|mark| history.marks.entry(*mark).or_default().completed += 1)
    })
}

pub fn expire_window(rows: &mut dyn Rows, key: Key) -> Step<()> {
    if rows
        .window(&key)?
        .and_then(|window| window.empty_at())
        .is_some_and(|empty| empty <= rows.now())
    {
        rows.put_window(&key, None);
    }
    Ok(())
}
