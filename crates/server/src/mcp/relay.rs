//! From a flight to a response: plain JSON if its first step is the answer, and otherwise events.

use std::time::Duration;

use ambit_core::{CallId, Digest, Status, judge::Operation};
use ambit_mcp::{
    Capabilities, Era, ErrorObject, LogLevel, RawObject, code, meta, method, sse, write,
};
use ambit_runtime::{
    Caller, Flight, Notice, Step,
    api::{Answer, Decision},
};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    Request,
    client::Client,
    foreign,
    outcome::{self, Audience},
    questions::{self, Question},
    refusal::{Refusal, Result},
    respond::{self, QUIET, Response},
    tasks,
};

/// Room for the envelope and the decision, so that a result is copied only once.
const ENVELOPE_BYTES: usize = 384;

/// What a request asked for.
pub(super) struct Asked {
    pub operation: Operation,
    pub name: Box<str>,
    pub arguments: Option<Bytes>,
    /// The least severe log wanted, if the request says.
    pub log_level: Option<LogLevel>,
    /// It is for `ambit_wait`.
    pub is_waiting: bool,
}

impl Asked {
    pub fn audience<'a>(&'a self, caller: &'a Caller, client: Client) -> Audience<'a> {
        let Self { operation, is_waiting, .. } = *self;
        Audience { caller, era: client.era(), operation, name: &self.name, is_waiting }
    }

    pub fn digest(&self) -> Digest {
        let arguments = String::from_utf8_lossy(self.arguments.as_deref().unwrap_or(b"{}"));
        questions::request_digest(&self.operation.to_string(), &self.name, &arguments)
    }
}

pub(super) struct Relay {
    caller: Caller,
    client: Client,
    id: Box<RawValue>,
    progress_token: Option<Box<RawValue>>,
    asked: Asked,
    flight: Flight,
    takes_task: bool,
    /// It answers a question, and is owed the outcome as the first request was.
    is_resumed: bool,
    /// Answers that came before any question.
    unasked: Option<Box<RawValue>>,
}

enum Said {
    /// Events that come before the response.
    Aside(Vec<u8>),
    Response(Vec<u8>),
}

impl Relay {
    pub fn new(request: &Request<'_>, asked: Asked, flight: Flight) -> Self {
        let is_resumed = request.params.request_state.is_some();
        let takes_task = request.client.capabilities.tasks
            && asked.operation.is_tool()
            && !(asked.is_waiting || is_resumed);
        Self {
            caller: request.caller.clone(),
            client: request.client,
            id: request.id.to_owned(),
            progress_token: request.params.meta.progress_token.map(ToOwned::to_owned),
            asked,
            flight: if takes_task { flight.without_lingering() } else { flight },
            takes_task,
            is_resumed,
            unasked: request.params.input_responses.filter(|_| !is_resumed).map(ToOwned::to_owned),
        }
    }

    pub async fn respond(mut self) -> Result<Response> {
        loop {
            match self.next().await? {
                Said::Response(message) => return Ok(respond::json(message)),
                Said::Aside(first) if self.client.reads_events => return Ok(self.stream(first)),
                Said::Aside(_) => {}
            }
        }
    }

    fn stream(self, first: Vec<u8>) -> Response {
        let rest = stream::unfold(Some(self), |relay| async {
            let mut relay = relay?;
            let last = match relay.next().await {
                Ok(Said::Aside(events)) => return Some((events, Some(relay))),
                Ok(Said::Response(message)) => message,
                Err(refusal) => refusal.message(Some(&relay.id)),
            };
            Some((respond::event(|out| out.extend_from_slice(&last)), None))
        });
        respond::events(stream::iter([first]).chain(rest))
    }

    async fn next(&mut self) -> Result<Said> {
        let too_quiet = Instant::now() + QUIET;
        while let Ok(step) = timeout_at(too_quiet, self.flight.next()).await {
            let said = match step? {
                Step::Answer(Answer {
                    decision: Decision { call_id: Some(call), status: Status::Running, .. },
                    ..
                }) if self.is_resumed => {
                    self.flight = Box::pin(follow_again(&self.caller, call)).await?;
                    None
                }
                Step::Answer(answer) => {
                    self.check_capabilities(&answer)?;
                    Some(Said::Response(self.response(&answer)))
                }
                Step::Question { id, requests } => {
                    let answers =
                        self.unasked.take().filter(|it| questions::are_answered(&requests, it));
                    match self.flight.call_id().zip(answers) {
                        Some((call, answers)) => {
                            Box::pin(questions::answer(&self.caller, call, id, answers)).await?;
                            None
                        }
                        None => self.question(id, &requests),
                    }
                }
                Step::Notice(Notice::Progress(params)) => self.progress(&params),
                Step::Notice(Notice::Log(params)) => Box::pin(self.log(&params)).await,
            };
            if let Some(said) = said {
                return Ok(said);
            }
        }
        Ok(Said::Aside(sse::KEEP_ALIVE.into()))
    }

    /// An upstream's complaint of a missing capability is passed on if the client can mend it.
    fn check_capabilities(&self, answer: &Answer) -> Result<()> {
        let required = || {
            let error = ErrorObject::parse(answer.error.as_deref()?)?;
            let data = error.data.filter(|_| error.code == code::MISSING_CAPABILITY)?;
            let data = RawObject::parse(data).ok()?;
            serde_json::from_str::<Capabilities>(data.get("requiredCapabilities")?.get()).ok()
        };
        match required() {
            Some(required)
                if self.client.era() == Era::Modern
                    && required.bits() & !self.client.capabilities.bits() != 0 =>
            {
                Err(Refusal::missing_capability(required))
            }
            _ => Ok(()),
        }
    }

    fn response(&self, answer: &Answer) -> Vec<u8> {
        let size = answer.result.as_ref().map_or(0, |result| result.get().len());
        let mut out = Vec::with_capacity(size + ENVELOPE_BYTES);
        if self.takes_task && answer.decision.status.is_pending() {
            write::result(&mut out, &self.id, |result| tasks::write_new(result, answer));
        } else {
            write::response(&mut out, &self.id, |message| {
                self.asked.audience(&self.caller, self.client).write_answer(message, answer);
            });
        }
        out
    }

    fn question(&self, id: u64, requests: &RawValue) -> Option<Said> {
        let call = self.flight.call_id()?;
        let question = Question::new(call, id, requests, self.client.capabilities)?;
        if self.client.era() == Era::Legacy {
            return Some(Said::Aside(question.as_events(&self.caller)));
        }
        let decision = Decision { call_id: Some(call), ..outcome::bare_decision(Status::Running) };
        let mut out = Vec::new();
        write::result(&mut out, &self.id, |result| {
            result.value(respond::RESULT_TYPE, "input_required");
            question.write_with_state(result, &self.caller, self.asked.digest());
            outcome::write_meta(result, &decision, &RawObject::default());
        });
        Some(Said::Response(out))
    }

    fn progress(&self, params: &RawValue) -> Option<Said> {
        let mut params = foreign::object(params);
        params.set(meta::PROGRESS_TOKEN, self.progress_token.as_deref()?);
        Some(notification(method::PROGRESS, &params))
    }

    async fn log(&mut self, params: &RawValue) -> Option<Said> {
        if let (None, Some(session)) = (self.asked.log_level, self.client.session) {
            self.asked.log_level = Some(session.log_level(&self.caller).await);
        }
        let params = foreign::object(params);
        let level = LogLevel::parse(&params.string("level")?)?;
        (level >= self.asked.log_level?).then(|| notification(method::LOG, &params))
    }
}

/// The pause is for a policy whose `holds.wait` is zero.
async fn follow_again(caller: &Caller, call: CallId) -> Result<Flight> {
    sleep(Duration::from_millis(100)).await;
    Ok(caller.follow(call).await?)
}

fn notification(method: &str, params: &RawObject<'_>) -> Said {
    Said::Aside(respond::event(|out| {
        write::notification(out, method, |members| params.write_members(members));
    }))
}
