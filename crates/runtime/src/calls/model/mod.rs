//! A request to a model is a call like any other. This makes it one, and gives back the reply.

mod relay;

use std::{sync::Arc, time::Duration};

use ambit_core::{Name, Reason, Status, judge::Operation, model::Format};
use ambit_models::Complaint;
use bytes::Bytes;
use http::{HeaderMap, StatusCode};
pub use relay::Relay;
use tokio::{sync::mpsc, time::timeout};

use super::{CallRequest, Flight, Step};
use crate::{Caller, Code, Error, Result, api::Decision, blocking, monitoring::Trace};

/// Larger requests are read off the async threads.
const INLINE_BYTES: usize = 64 << 10;
/// How many reads from the provider may wait for a slow client.
const READS_AHEAD: usize = 8;
const LAST_EVENT_PATIENCE: Duration = Duration::from_secs(60);

pub struct ModelRequest {
    pub format: Format,
    pub is_beta: bool,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub trace: Option<Trace>,
}

pub struct ModelReply {
    pub status: StatusCode,
    /// The provider's, and Ambit's own that name the call.
    pub headers: HeaderMap,
    pub body: ModelBody,
}

pub enum ModelBody {
    Whole(Bytes),
    /// Dropping it cuts the stream.
    Events(mpsc::Receiver<Bytes>),
    /// The provider's answer is not to be had.
    Refused(Complaint),
}

impl Caller {
    /// The models that this caller may use, each with its provider.
    pub fn models(&self) -> Vec<(Name, Name)> {
        let policy = self.policy();
        let at_work = policy.is_at_work(self.actor(), self.packet());
        let allowed = policy.allowed_models(self.actor(), self.packet()).into_iter();
        let with_provider =
            |name: &Name| Some((name.clone(), policy.config.models.get(name)?.provider.clone()));
        allowed.filter(|_| at_work).filter_map(with_provider).collect()
    }

    pub async fn infer(&self, asked: ModelRequest) -> Result<ModelReply> {
        let (format, body, trace) = (asked.format, asked.body.clone(), asked.trace);
        let inspect = move || ambit_models::inspect(format, &body).map_err(Error::invalid);
        let inspected =
            if asked.body.len() > INLINE_BYTES { blocking(inspect).await } else { inspect() };
        let inspected = match inspected {
            Ok(inspected) => inspected,
            Err(error) => {
                self.confirm().await?;
                return self.recorded("model", None, async { Err(error) }).await;
            }
        };
        let arguments =
            serde_json::value::to_raw_value(&inspected.inquiry).map_err(Error::setup)?;
        let (events, to_client) = mpsc::channel(READS_AHEAD);
        let relay = Arc::new(Relay::new(asked, inspected.is_streamed, events));
        let mut request = CallRequest::new(Operation::Model, inspected.model, arguments);
        (request.relay, request.trace) = (Some(Arc::clone(&relay)), trace);
        let flight = self.call(request).await?;
        let id = flight.call_id();

        let mut deciding = Box::pin(decision(flight));
        let decided = tokio::select! {
            biased;
            decided = &mut deciding => Some(decided),
            () = relay.streaming.notified() => None,
        };
        let mut reply = match (relay.take_stream_head(), decided) {
            (None, Some(decided)) => whole(&relay, &decided?),
            (head, decided) => {
                // A client that stops reading must not keep a stop from cutting the stream.
                tokio::spawn(async move {
                    let decided = match decided {
                        Some(decided) => decided,
                        None => deciding.await,
                    };
                    let last = decided.map(|decision| last_event(&relay, format, &decision));
                    let _ =
                        timeout(LAST_EVENT_PATIENCE, relay.events.send(last.unwrap_or_default()))
                            .await;
                });
                let (status, headers) = (StatusCode::OK, head.unwrap_or_default());
                ModelReply { status, headers, body: ModelBody::Events(to_client) }
            }
        };
        if let Some(id) = id.and_then(|id| id.to_string().try_into().ok()) {
            reply.headers.insert("ambit-call-id", id);
        }
        Ok(reply)
    }
}

async fn decision(mut flight: Flight) -> Result<Decision> {
    loop {
        if let Step::Answer(answer) = flight.next().await? {
            return Ok(answer.decision);
        }
    }
}

/// Whether the call ended with what the provider said, and was not given up or cut.
fn is_answered(decision: &Decision) -> bool {
    decision.status == Status::Completed || decision.reason == Some(Reason::ProviderError)
}

fn whole(relay: &Relay, decision: &Decision) -> ModelReply {
    relay.take_whole().filter(|_| is_answered(decision)).unwrap_or_else(|| {
        let complaint = complaint(decision);
        let status = StatusCode::from_u16(complaint.status).unwrap_or(StatusCode::BAD_GATEWAY);
        ModelReply { status, headers: HeaderMap::new(), body: ModelBody::Refused(complaint) }
    })
}

/// It is kept back until the call is settled, so that the client's next request finds the room.
fn last_event(relay: &Relay, format: Format, decision: &Decision) -> Bytes {
    let own = relay.take_last_event().filter(|_| is_answered(decision));
    own.unwrap_or_else(|| complaint(decision).event(format).into())
}

/// The SDKs retry a 409, a 429 and any 5xx, so no denial is given one.
fn complaint(decision: &Decision) -> Complaint {
    use Reason::*;
    let status = match decision.reason {
        Some(InvalidArguments) => 400,
        Some(BudgetExhausted | LimitReached | UnboundedCost) => 402,
        Some(NotSent | LedgerUnavailable | Interrupted) => Code::Busy.http_status(),
        Some(NoReply | ProviderError | ResultTooLarge) => 502,
        _ => 403,
    };
    let renewal = decision.renews_at.map(|at| format!(" The budget renews at {at}."));
    let why = decision.message.as_deref().unwrap_or_default();
    Complaint {
        status,
        code: decision.reason.map_or_else(|| decision.status.to_string(), |it| it.to_string()),
        message: format!("Ambit: {why}{}", renewal.unwrap_or_default()),
    }
}
