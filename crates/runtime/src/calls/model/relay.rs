//! Sending an admitted request to its provider, and metering the reply as it passes.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ambit_core::{
    Reason, Status, admit,
    event::{Cause, Ended},
    model::{Metered, Usage},
};
use ambit_models::{Edits, StreamMeter};
use ambit_upstream::{Answering, Fault, NotSent, Provider, ProviderRequest, Unanswered};
use bytes::Bytes;
use http::{HeaderMap, StatusCode, header::CONTENT_TYPE};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, mpsc},
    time::timeout,
};

use super::{ModelBody, ModelReply, ModelRequest};
use crate::calls::permit::{Permit, not_sent};

/// A gateway that answers so gave up on a model that may have gone on working.
const GAVE_UP: [u16; 2] = [504, 524];

/// What passes between a request to a model and its call.
pub struct Relay {
    asked: ModelRequest,
    is_streamed: bool,
    pub(super) events: mpsc::Sender<Bytes>,
    pub(super) streaming: Notify,
    /// Kept here, since a stop drops the sending at any point.
    heard: Mutex<Heard>,
}

#[derive(Default)]
struct Heard {
    usage: Option<Usage>,
    /// The provider turned the request down, and so charges nothing.
    is_declined: bool,
    whole: Option<(StatusCode, HeaderMap, Bytes)>,
    stream_head: Option<HeaderMap>,
    last_event: Option<Bytes>,
}

/// How the call ends, and Ambit's own words on why.
type Outcome = (Ended, Option<String>);

impl Relay {
    pub(super) fn new(asked: ModelRequest, is_streamed: bool, events: mpsc::Sender<Bytes>) -> Self {
        Self { asked, is_streamed, events, streaming: Notify::new(), heard: Mutex::default() }
    }

    pub(super) fn take_whole(&self) -> Option<ModelReply> {
        let (status, headers, body) = self.heard.lock().whole.take()?;
        Some(ModelReply { status, headers, body: ModelBody::Whole(body) })
    }

    pub(super) fn take_stream_head(&self) -> Option<HeaderMap> {
        self.heard.lock().stream_head.take()
    }

    pub(super) fn take_last_event(&self) -> Option<Bytes> {
        self.heard.lock().last_event.take()
    }

    /// `sent` is set once a first byte may have been written.
    pub(in crate::calls) async fn send(&self, permit: &Permit, sent: &AtomicBool) -> Outcome {
        // A whole reply is waited for, to learn its usage. A stream can be told to stop generating.
        tokio::select! {
            biased;
            outcome = self.exchange(permit, sent) => outcome,
            () = self.events.closed(), if self.is_streamed => abandoned(permit),
        }
    }

    /// Puts the charge, and a whole reply's digest, on the call's ending.
    pub(in crate::calls) fn conclude(&self, permit: &Permit, ended: &mut Ended, was_sent: bool) {
        let (heard, asked) = (self.heard.lock(), &permit.call.asked);
        let reserved = asked.reservation.as_ref().map(|it| it.spend).unwrap_or_default();
        let prices = permit.judgement.inference.as_ref().and_then(|it| it.worst_case.prices);
        ended.metered = Some(Box::new(match heard.usage {
            Some(usage) => Metered::measured(usage, prices, reserved),
            None if heard.is_declined || !was_sent => Metered::default(),
            None => Metered::estimated(reserved),
        }));
        let digest =
            |body| permit.tenant.vault.digest("result", &[&asked.call.seq.to_be_bytes(), body]);
        ended.result = heard.whole.as_ref().map(|(.., body)| digest(body));
    }

    async fn exchange(&self, permit: &Permit, sent: &AtomicBool) -> Outcome {
        let Permit { tenant, snapshot, call, request, judgement, .. } = permit;
        let unsent = |why: &str| (not_sent(call.id()), Some(why.to_owned()));
        let (Some(model), Some(inference), Some(reservation)) = (
            snapshot.policy.config.models.get(request.name.as_str()),
            &judgement.inference,
            &call.asked.reservation,
        ) else {
            return unsent("it was not judged as a request to a model");
        };
        let Some(provider) = snapshot.providers.get(&model.provider) else {
            return unsent("the provider is not set up on this node");
        };
        let (model_id, removed_tools) = (model.id.as_deref(), &inference.removed_tools);
        let edits = Edits { model: model_id, cap: reservation.cap, removed_tools };
        let rewritten = match ambit_models::rewrite(self.asked.format, &self.asked.body, &edits) {
            Ok(rewritten) => rewritten,
            Err(why) => return unsent(&why),
        };
        if !tenant.breaker_lets_through(&model.provider) {
            return unsent(
                "the provider has stopped answering, and is being left alone for a moment",
            );
        }
        let may_send = || {
            let may = permit.withdrawal().is_none();
            sent.fetch_or(may, Relaxed);
            may
        };
        let answering = provider.send(ProviderRequest {
            format: self.asked.format,
            is_beta: self.asked.is_beta,
            headers: &self.asked.headers,
            traceparent: request.trace.map(|trace| trace.traceparent()),
            body: rewritten.body,
            may_send: &may_send,
        });
        let (outcome, is_well) = match answering.await {
            Ok(mut answering) => {
                if reservation.tools_removed > 0 {
                    answering
                        .headers
                        .insert("ambit-tools-removed", reservation.tools_removed.into());
                }
                let status = answering.status;
                let outcome = if status.is_success() && is_stream(&answering.headers) {
                    self.stream(permit, provider, answering, rewritten.added_usage).await
                } else {
                    self.whole(permit, provider, answering).await
                };
                let is_well =
                    !status.is_server_error() && outcome.0.cause.reason != Some(Reason::NoReply);
                (outcome, is_well)
            }
            Err(Unanswered::Lost(fault)) => (lost(permit, &fault), false),
            Err(Unanswered::NotSent(why)) => {
                sent.store(false, Relaxed);
                let NotSent::Unreachable(fault) = why else {
                    return (permit.withdrawal().unwrap_or(not_sent(call.id())), None);
                };
                (unsent(fault.summary()), false)
            }
        };
        tenant.tell_breaker(&model.provider, is_well);
        outcome
    }

    async fn whole(
        &self,
        permit: &Permit,
        provider: &Provider,
        mut answering: Answering<'_>,
    ) -> Outcome {
        let (status, mut body) = (answering.status, Vec::new());
        self.heard.lock().is_declined = !status.is_success() && !GAVE_UP.contains(&status.as_u16());
        loop {
            match answering.chunk().await {
                Ok(Some(chunk)) if body.len() + chunk.len() > result_limit(permit) => {
                    return too_large(permit);
                }
                Ok(Some(chunk)) => body.extend_from_slice(&chunk),
                Ok(None) => break,
                Err(fault) => return lost(permit, &fault),
            }
        }
        answering.finish();
        if status.is_success() {
            let mut heard = self.heard.lock();
            heard.usage = ambit_models::usage(self.asked.format, &body);
            heard.whole = Some((status, answering.headers, body.into()));
            return answered(permit, None);
        }
        // A 401 is about Ambit's key, and may quote part of it. The client would take it for its own.
        let is_for_client = status.as_u16() >= 400 && status != StatusCode::UNAUTHORIZED;
        let error = provider.scrubbed(&body).filter(|_| is_for_client);
        self.heard.lock().whole = error.map(|error| {
            (status, answering.headers, Bytes::copy_from_slice(error.get().as_bytes()))
        });
        answered(permit, Some(format!("it answered {status}")))
    }

    async fn stream(
        &self,
        permit: &Permit,
        provider: &Provider,
        mut answering: Answering<'_>,
        hides_usage: bool,
    ) -> Outcome {
        let mut meter = StreamMeter::new(self.asked.format, hides_usage, result_limit(permit));
        self.heard.lock().stream_head = Some(std::mem::take(&mut answering.headers));
        self.streaming.notify_one();
        loop {
            let chunk = match answering.chunk().await {
                Ok(Some(chunk)) => chunk,
                // Some servers end with the usage, and no last event.
                Ok(None) if meter.usage().is_some() => {
                    self.heard.lock().last_event = Some(Bytes::new());
                    return answered(permit, None);
                }
                Ok(None) => {
                    let ended = admit::lost(&permit.call, Reason::NoReply.into());
                    return (ended, Some("the stream broke off".into()));
                }
                Err(fault) => return lost(permit, &fault),
            };
            let mut events = Vec::with_capacity(chunk.len());
            let Ok(ending) = meter.feed(&chunk, &mut events) else { return too_large(permit) };
            self.heard.lock().usage = meter.usage();
            if !events.is_empty() {
                let passed =
                    timeout(provider.config().timeout.into(), self.events.send(events.into()));
                if !passed.await.is_ok_and(|passed| passed.is_ok()) {
                    return abandoned(permit);
                }
            }
            if let Some(ending) = ending {
                answering.finish();
                let event = match ending.is_error {
                    true => provider.scrubbed_event(&ending.event),
                    false => ending.event,
                };
                self.heard.lock().last_event = Some(event.into());
                return answered(
                    permit,
                    ending.is_error.then(|| "its stream ended in an error".into()),
                );
            }
        }
    }
}

fn is_stream(headers: &HeaderMap) -> bool {
    let kind = headers.get(CONTENT_TYPE).map(|kind| kind.as_bytes()).unwrap_or_default();
    kind.starts_with(ambit_mcp::sse::CONTENT_TYPE.as_bytes())
}

fn result_limit(permit: &Permit) -> usize {
    permit.in_flight.runtime().max_result_bytes
}

fn answered(permit: &Permit, error: Option<String>) -> Outcome {
    let (status, cause) = match error {
        Some(_) => (Status::Failed, Reason::ProviderError.into()),
        None => (Status::Completed, Cause::default()),
    };
    (Ended::new(permit.call.id(), status, cause), error)
}

fn abandoned(permit: &Permit) -> Outcome {
    (Ended::new(permit.call.id(), Status::Cancelled, Cause::default()), None)
}

fn lost(permit: &Permit, fault: &Fault) -> Outcome {
    (admit::lost(&permit.call, Reason::NoReply.into()), Some(fault.summary().into()))
}

fn too_large(permit: &Permit) -> Outcome {
    let why = format!("the limit is {} bytes (--max-result-size)", result_limit(permit));
    (admit::lost(&permit.call, Reason::ResultTooLarge.into()), Some(why))
}
