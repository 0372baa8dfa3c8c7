//! What a node tells its operators: metrics, traces, and a log line for each call. All of it is
//! made from ledger entries, so it holds the policy's words and never a caller's.

mod metrics;
mod otlp;
mod trace;

use ambit_core::{Status, call::Call};
pub(crate) use metrics::Metrics;
pub use otlp::TraceSettings;
pub(crate) use otlp::Tracer;
pub use trace::Trace;

use crate::{CallRequest, Runtime, tenant::Tenant};

/// For a call that has just been admitted, held or denied.
pub(crate) fn decided(runtime: &Runtime, tenant: &Tenant, call: &Call, request: &CallRequest) {
    tenant.metrics.count_decision(call, request.received.elapsed());
    if call.status != Status::Running {
        report(runtime, tenant, call, request);
    }
}

/// For a call that was let run, and has ended.
pub(crate) fn ended(runtime: &Runtime, tenant: &Tenant, call: &Call, request: &CallRequest) {
    tenant.metrics.count_outcome(call, request.received.elapsed());
    report(runtime, tenant, call, request);
}

fn report(runtime: &Runtime, tenant: &Tenant, call: &Call, request: &CallRequest) {
    let asked = &call.asked;
    tracing::debug!(
        tenant = &*tenant.name,
        call = %call.id(),
        by = %asked.by,
        operation = %asked.target.operation,
        action = asked.target.action_name().map(|name| &**name),
        status = %call.status,
        reason = call.cause().and_then(|cause| cause.reason).map(tracing::field::display),
        ms = u64::try_from(request.received.elapsed().as_millis()).ok(),
        trace_id = request.trace.map(|trace| trace.id()),
        "call"
    );
    if let Some((tracer, trace)) = runtime.tracer.get().zip(request.trace) {
        tracer.record(trace, &tenant.name, call, request.received.elapsed());
    }
}
