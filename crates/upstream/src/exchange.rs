//! One request and everything that arrives until its answer.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};

use ambit_mcp::{method, write};
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep_until};

use crate::incoming::{Answer, Incoming, Question};
use crate::link::Link;
use crate::wire::{Failure, Outgoing};
use crate::{BoxFuture, Fault, Notice, Request};

/// Each one stops the clock, so a call may not ask for ever.
const MAX_QUESTIONS: usize = 32;

/// `call` is `None` for Ambit's own requests. Waiting for the client moves `deadline` back.
pub(crate) async fn exchange(
    link: &Link,
    outgoing: Outgoing<'_>,
    call: Option<&Request<'_>>,
    deadline: &mut Instant,
) -> Result<Answer, Failure> {
    let id = outgoing.id;
    let cancels = call.is_some() || outgoing.method == ambit_mcp::method::LISTEN;
    let flight = Flight { link, id, cancels, sent: AtomicBool::new(false) };
    let gate = || {
        let open = call.is_none_or(|call| (call.may_send)());
        flight.sent.store(open, Ordering::Relaxed);
        open
    };
    let mut timer = std::pin::pin!(sleep_until(*deadline));
    let mut inbox = tokio::select! {
        biased;
        sent = link.wire.send(outgoing, &gate) => sent.map_err(|failure| flight.fail(failure))?,
        () = &mut timer => return Err(flight.time_out()),
    };
    let mut questions = Questions { link, call, waiting: VecDeque::new(), asking: None, total: 0 };
    loop {
        let incoming = tokio::select! {
            biased;
            waited = questions.answered(), if questions.asking.is_some() => {
                *deadline += waited;
                timer.as_mut().reset(*deadline);
                continue;
            }
            incoming = inbox.next() => incoming?,
            () = &mut timer, if questions.asking.is_none() => return Err(flight.time_out()),
        };
        match (incoming, call) {
            (Incoming::Answer { id: answered, answer }, _)
                if answered == Some(id)
                    || matches!((answered, &answer), (None, Answer::Error(_))) =>
            {
                flight.land();
                return Ok(answer);
            }
            (Incoming::Progress { token, params }, Some(call))
                if call.progress && token == Some(id) =>
            {
                call.listener.notify(Notice::Progress(params));
            }
            (Incoming::Log(params), Some(call)) => call.listener.notify(Notice::Log(params)),
            (Incoming::Question(question), _) => questions.add(question),
            (Incoming::Changed(kind), _) => link.state().changed(kind),
            (Incoming::Updated(uri), _) => link.state().updated(uri),
            _ => {}
        }
        // An upstream that never stops talking would otherwise starve the timer.
        if questions.asking.is_none() && Instant::now() >= *deadline {
            return Err(flight.time_out());
        }
        tokio::task::consume_budget().await;
    }
}

/// Cancels the request upstream if it is dropped between being sent and being answered.
struct Flight<'a> {
    link: &'a Link,
    id: u64,
    cancels: bool,
    sent: AtomicBool,
}

impl Flight<'_> {
    fn land(&self) {
        self.sent.store(false, Ordering::Relaxed);
    }

    fn fail(&self, failure: Failure) -> Failure {
        if matches!(failure, Failure::Unsent(_) | Failure::SessionExpired) {
            self.land();
        }
        failure
    }

    fn time_out(&self) -> Failure {
        if self.sent.load(Ordering::Relaxed) {
            Failure::TimedOut
        } else {
            Failure::Unsent(Fault::new("it did not take the request in time"))
        }
    }
}

impl Drop for Flight<'_> {
    fn drop(&mut self) {
        if self.cancels && *self.sent.get_mut() && !self.link.is_modern_http() {
            let mut cancelled = Vec::new();
            write::notification(&mut cancelled, method::CANCELLED, |params| {
                params.value("requestId", &self.id);
            });
            self.link.wire.tell_later(cancelled);
        }
    }
}

/// A legacy server's questions, put to the client one at a time.
struct Questions<'a> {
    link: &'a Link,
    call: Option<&'a Request<'a>>,
    /// The one in front is being asked.
    waiting: VecDeque<Question>,
    asking: Option<(BoxFuture<'a, Option<Box<RawValue>>>, Instant)>,
    total: usize,
}

impl Questions<'_> {
    fn add(&mut self, question: Question) {
        let allowed = self.call.is_some_and(|call| {
            let client = self.link.settings().disclose(call.capabilities);
            client.allows(&question.method, question.params.as_deref())
        });
        if allowed && self.total < MAX_QUESTIONS {
            self.total += 1;
            self.waiting.push_back(question);
            self.ask_next();
        } else {
            self.link.wire.tell_later(question.response(None));
        }
    }

    fn ask_next(&mut self) {
        if let (None, Some(question), Some(call)) = (&self.asking, self.waiting.front(), self.call)
        {
            self.asking = Some((call.listener.ask(question.as_input_requests()), Instant::now()));
        }
    }

    /// Passes on the client's answer, and says how long it took.
    async fn answered(&mut self) -> std::time::Duration {
        let Some((asking, since)) = &mut self.asking else { return std::future::pending().await };
        let responses = asking.await;
        let waited = since.elapsed();
        self.asking = None;
        if let Some(question) = self.waiting.pop_front() {
            self.link.wire.tell_later(question.response(responses.as_deref()));
        }
        self.ask_next();
        waited
    }
}

/// Otherwise the upstream would wait for answers that will never come.
impl Drop for Questions<'_> {
    fn drop(&mut self) {
        for question in &self.waiting {
            self.link.wire.tell_later(question.response(None));
        }
    }
}
