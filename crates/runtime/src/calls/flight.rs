//! A request's view of its call, from the decision to the answer.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use ambit_core::{
    CallId, Reason, Status,
    call::Call,
    event::{Entry, Event},
};
use ambit_upstream::Notice;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout_at};

use super::{
    dispatch::{self, Line},
    permit::Permit,
    view,
};
use crate::{
    Caller, Code, Error, Result,
    api::{Answer, Decision},
    detached::Detached,
    watchers::Watch,
};

pub enum Step {
    Notice(Notice),
    /// The upstream wants input: `key -> {method, params}`. `Caller::answer` gives it.
    Question {
        id: u64,
        requests: Box<RawValue>,
    },
    Answer(Answer),
}

pub struct Flight {
    caller: Caller,
    id: Option<CallId>,
    state: State,
}

enum State {
    Running(Running),
    Following(Following),
    /// With the call, if giving this answer delivers its outcome.
    Answered(Option<Box<(Answer, Option<Call>)>>),
}

struct Running {
    work: Detached<(Answer, Option<Call>)>,
    line: Arc<Line>,
    is_spawned: bool,
    cancel_on_drop: bool,
    /// The answer, while notices that came before it are still to be given.
    done: Option<Box<(Answer, Option<Call>)>>,
}

struct Following {
    id: CallId,
    watch: Watch,
    until: Instant,
    joined: bool,
    last_question: Option<u64>,
}

impl Flight {
    pub(super) fn running(caller: Caller, permit: Box<Permit>) -> Self {
        let (id, line) = (permit.call.id(), Arc::new(Line::default()));
        let cancel_on_drop =
            permit.request.disconnect_cancels && !permit.call.asked.target.is_effect();
        let (asker, shared) = (caller.clone(), Arc::clone(&line));
        let work = Detached::new(async move { dispatch::run(&asker, permit, &shared).await });
        let running = Running { work, line, is_spawned: false, cancel_on_drop, done: None };
        Self { caller, id: Some(id), state: State::Running(running) }
    }

    /// A new call that is held or denied, or one for its caller to run. `detail` is that of the judge's objection.
    pub(super) fn kept(caller: Caller, call: Call, detail: Option<String>) -> Self {
        if call.status == Status::Held {
            return Self::following(caller, call.id(), false);
        }
        let note = detail
            .filter(|_| call.asked.cause.note.is_some())
            .or_else(|| view::rule_message(&caller.policy(), &call));
        let answer = view::answer(&call, note, None);
        Self { caller, id: Some(call.id()), state: State::Answered(Some(Box::new((answer, None)))) }
    }

    pub(super) fn following(caller: Caller, id: CallId, joined: bool) -> Self {
        let watch = caller.tenant.lane.watchers.watch(id.seq);
        let until = Instant::now() + caller.policy().holds.wait.into();
        Self {
            caller,
            id: Some(id),
            state: State::Following(Following { id, watch, until, joined, last_question: None }),
        }
    }

    pub(super) fn unrecorded(caller: Caller, reason: Reason) -> Self {
        let decision = Decision {
            call_id: None,
            status: Status::Denied,
            reason: Some(reason),
            tier: None,
            rule: None,
            message: Some(view::sentence(reason.meaning())),
            joined: false,
            deadline: None,
            renews_at: None,
        };
        let now = crate::now();
        let answer = Answer {
            decision,
            result: None,
            error: None,
            content: Default::default(),
            asked_at: now,
            updated_at: now,
        };
        Self { caller, id: None, state: State::Answered(Some(Box::new((answer, None)))) }
    }

    pub fn call_id(&self) -> Option<CallId> {
        self.id
    }

    /// Answers at once with how a held or joined call stands.
    pub fn without_lingering(self) -> Self {
        self.lingering_at_most(std::time::Duration::ZERO)
    }

    pub(super) fn lingering_at_most(mut self, patience: std::time::Duration) -> Self {
        if let State::Following(following) = &mut self.state
            && let Some(until) = Instant::now().checked_add(patience)
        {
            following.until = following.until.min(until);
        }
        self
    }

    /// Whether this request, and no other, must now run the call. One that follows it never does.
    pub(super) fn is_callers_to_run(&self) -> bool {
        matches!(&self.state, State::Answered(Some(it)) if it.0.decision.status == Status::Running)
    }

    /// Can be dropped and called again. The last step is an `Answer`.
    pub async fn next(&mut self) -> Result<Step> {
        let (answer, call) = match &mut self.state {
            State::Running(running) => match running.next().await {
                Ok(done) => done,
                Err(step) => return Ok(step),
            },
            State::Following(following) => match following.next(&self.caller).await? {
                Ok(done) => done,
                Err(step) => return Ok(step),
            },
            State::Answered(answer) => *answer
                .take()
                .ok_or_else(|| Error::new(Code::WrongState, "the call has been answered"))?,
        };
        self.state = State::Answered(None);
        if let Some(call) = call {
            self.caller.deliver(call);
        }
        Ok(Step::Answer(answer))
    }
}

/// The end of a flight, or else a step on the way.
type Progress = std::result::Result<(Answer, Option<Call>), Step>;

impl Running {
    async fn next(&mut self) -> Progress {
        loop {
            if let Some(step) = self.line.take() {
                // A client that stops reading must not keep its call from ending.
                if !std::mem::replace(&mut self.is_spawned, true) {
                    self.work.spawn();
                }
                return Err(step);
            }
            if let Some(done) = self.done.take() {
                return Ok(*done);
            }
            tokio::select! {
                biased;
                done = &mut self.work => self.done = Some(Box::new(done)),
                () = self.line.stepped() => {}
            }
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.cancel_on_drop && !self.line.questioned.load(Relaxed) {
            self.line.hung_up.notify_one();
        }
    }
}

impl Following {
    async fn next(&mut self, caller: &Caller) -> Result<Progress> {
        loop {
            let (id, asked) = (self.id, self.last_question);
            let read = caller.tenant.read(move |records| {
                let Some(call) = records.rows.call(id.seq)? else { return Ok(None) };
                let question = call.open_question().filter(|question| Some(*question) != asked);
                if let Some(Entry { seq, event: Event::Questioned { content, .. }, .. }) =
                    question.map(|seq| records.rows.entry(seq)).transpose()?.flatten()
                {
                    return Ok(Some(Err(Step::Question {
                        id: seq,
                        requests: records.json(seq, content)?,
                    })));
                }
                Ok(Some(Ok((view::stored_answer(records, &call)?, Some(call)))))
            });
            let (mut answer, call) = match read.await?.ok_or_else(Error::unavailable)? {
                Ok(standing) => standing,
                Err(step) => {
                    if let Step::Question { id, .. } = &step {
                        self.last_question = Some(*id);
                    }
                    return Ok(Err(step));
                }
            };
            // An approved call waits for its caller, so the caller must not wait for it.
            let is_over = !matches!(answer.decision.status, Status::Held | Status::Running)
                || caller.runtime.is_draining();
            if is_over
                || Instant::now() >= self.until
                || timeout_at(self.until, self.watch.changed()).await.is_err()
            {
                answer.decision.joined = self.joined;
                return Ok(Ok((answer, call)));
            }
        }
    }
}
