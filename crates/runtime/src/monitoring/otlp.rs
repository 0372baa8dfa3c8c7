//! Spans, sent in batches to a collector in OTLP's JSON encoding.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use ambit_core::{Name, Status, call::Call, judge::Operation};
use ambit_upstream::Collector;
use serde_json::{Value, json};
use tokio::{
    sync::{mpsc, oneshot},
    time::{sleep, timeout},
};

use super::Trace;
use crate::{Caller, Error, Result, Runtime};

/// Past this many, spans are dropped, so that a slow collector never slows a call.
const MOST_WAITING: usize = 16_384;
const SPANS_A_BATCH: usize = 1024;
const GATHER_FOR: Duration = Duration::from_millis(500);
const FLUSH_PATIENCE: Duration = Duration::from_secs(3);
/// OTLP's numbers for a server's span, and for one that failed.
const SERVER: u8 = 2;
const ERROR: u8 = 2;

pub struct TraceSettings {
    /// The collector's base URL.
    pub endpoint: String,
    /// As `name=value,name=value`.
    pub headers: String,
    pub service: String,
    /// The share of calls that are traced, among those whose caller has not decided.
    pub share: f64,
}

pub(crate) struct Tracer {
    queue: mpsc::Sender<Queued>,
    share: f64,
}

enum Queued {
    Span(Box<Span>),
    /// Dropped once everything before it has been sent.
    Marker(#[expect(dead_code)] oneshot::Sender<()>),
}

struct Span {
    trace: Trace,
    tenant: Name,
    call: Call,
    ended: SystemTime,
    took: Duration,
}

impl Runtime {
    pub fn export_traces(&self, settings: TraceSettings) -> Result<()> {
        let collector = Collector::new(&settings.endpoint, &settings.headers)
            .map_err(|why| Error::invalid(format!("traces cannot be exported: {why}")))?;
        let (queue, queued) = mpsc::channel(MOST_WAITING);
        tokio::spawn(export(collector, settings.service, queued));
        self.tracer.get_or_init(|| Tracer { queue, share: settings.share });
        Ok(())
    }

    /// Waits a little for the spans so far to be sent.
    pub async fn flush_traces(&self) {
        let (Some(tracer), (marker, dropped)) = (self.tracer.get(), oneshot::channel()) else {
            return;
        };
        if tracer.queue.try_send(Queued::Marker(marker)).is_ok() {
            let _ = timeout(FLUSH_PATIENCE, dropped).await;
        }
    }
}

impl Caller {
    /// A span for a new call, if this node exports traces. Only then is `traceparent` looked for.
    pub fn span<T: AsRef<str>>(&self, traceparent: impl FnOnce() -> Option<T>) -> Option<Trace> {
        let share = self.runtime.tracer.get()?.share;
        Some(Trace::under(traceparent().as_ref().map(T::as_ref), share))
    }
}

impl Tracer {
    pub(super) fn record(&self, trace: Trace, tenant: &Name, call: &Call, took: Duration) {
        if trace.is_sampled {
            let (tenant, call, ended) = (tenant.clone(), call.clone(), SystemTime::now());
            let _ = self.queue.try_send(Queued::Span(Box::new(Span {
                trace,
                tenant,
                call,
                ended,
                took,
            })));
        }
    }
}

async fn export(collector: Collector, service: String, mut queued: mpsc::Receiver<Queued>) {
    let (mut batch, mut is_failing) = (Vec::new(), false);
    while queued.recv_many(&mut batch, SPANS_A_BATCH).await > 0 {
        let spans = batch.iter().filter_map(|queued| match queued {
            Queued::Span(span) => Some(span.json()),
            Queued::Marker(_) => None,
        });
        let spans: Vec<_> = spans.collect();
        if !spans.is_empty() {
            let version = env!("CARGO_PKG_VERSION");
            let resource =
                attributes([("service.name", json!(service)), ("service.version", json!(version))]);
            let scope = json!({"scope": {"name": "ambit"}, "spans": spans});
            let body = json!({"resourceSpans": [{"resource": {"attributes": resource}, "scopeSpans": [scope]}]});
            let sent = collector.export(body.to_string()).await;
            if let (Err(fault), false) = (&sent, is_failing) {
                tracing::warn!("spans are dropped until the collector takes them again: {fault}");
            }
            is_failing = sent.is_err();
        }
        batch.clear();
        if queued.len() < SPANS_A_BATCH {
            sleep(GATHER_FOR).await;
        }
    }
}

/// Those that are null are left out.
fn attributes(all: impl IntoIterator<Item = (&'static str, Value)>) -> Vec<Value> {
    let typed = all.into_iter().filter_map(|(key, value)| {
        let value = match value {
            Value::Null => return None,
            Value::Bool(flag) => json!({"boolValue": flag}),
            Value::Number(count) => json!({"intValue": count.to_string()}),
            text => json!({"stringValue": text}),
        };
        Some(json!({"key": key, "value": value}))
    });
    typed.collect()
}

impl Span {
    /// Named as OpenTelemetry's conventions for MCP and generative AI have it.
    fn json(&self) -> Value {
        let (call, asked, target) = (&self.call, &self.call.asked, &self.call.asked.target);
        let (method, operation) = match target.operation {
            Operation::Tool => (Some("tools/call"), Some("execute_tool")),
            Operation::Resource => (Some("resources/read"), None),
            Operation::Prompt => (Some("prompts/get"), None),
            Operation::ResourceCompletion | Operation::PromptCompletion => {
                (Some("completion/complete"), None)
            }
            Operation::Model => (None, Some("chat")),
        };
        let subject = target.tool.as_ref().or(target.model()).map(|name| &**name);
        let name: Vec<_> = method.or(operation).into_iter().chain(subject).collect();
        let reason = call.cause().and_then(|cause| cause.reason);
        let has_failed = matches!(call.status, Status::Failed | Status::Denied | Status::Unknown);
        let metered = call.ended.as_ref().and_then(|ended| ended.metered.as_deref());
        let usage = metered.and_then(|metered| metered.usage);
        let input =
            metered.zip(usage).map(|(all, usage)| all.spend.tokens.saturating_sub(usage.output));
        let attributes = attributes([
            ("mcp.method.name", json!(method)),
            ("gen_ai.operation.name", json!(operation)),
            ("gen_ai.agent.name", json!(asked.by.agent())),
            ("gen_ai.tool.name", json!(target.tool)),
            ("gen_ai.request.model", json!(target.model())),
            ("gen_ai.provider.name", json!(target.model().and(target.upstream.as_ref()))),
            ("gen_ai.usage.input_tokens", json!(input)),
            ("gen_ai.usage.output_tokens", json!(usage.map(|usage| usage.output))),
            ("error.type", json!(reason.filter(|_| has_failed))),
            ("ambit.tenant", json!(self.tenant)),
            ("ambit.call_id", json!(call.id())),
            ("ambit.session_id", json!(asked.session)),
            ("ambit.upstream", json!(target.upstream)),
            ("ambit.tier", json!(target.tier)),
            ("ambit.status", json!(call.status)),
            ("ambit.reason", json!(reason)),
            ("ambit.usd", json!(metered.map(|metered| metered.spend.usd))),
        ]);
        let ended = self.ended.duration_since(UNIX_EPOCH).unwrap_or_default();
        json!({
            "traceId": self.trace.id(),
            "spanId": format!("{:016x}", self.trace.span),
            "parentSpanId": self.trace.parent.map(|id| format!("{id:016x}")).unwrap_or_default(),
            "name": name.join(" "),
            "kind": SERVER,
            "startTimeUnixNano": ended.saturating_sub(self.took).as_nanos().to_string(),
            "endTimeUnixNano": ended.as_nanos().to_string(),
            "attributes": attributes,
            "status": if has_failed { json!({"code": ERROR}) } else { json!({}) },
        })
    }
}
