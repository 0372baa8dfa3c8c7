//! One node's Prometheus metrics for one tenant.

use std::{fmt::Display, sync::atomic::AtomicU64, time::Duration};

use ambit_core::{Actor, Name, Reason, Role, Status, Tier, call::Call, judge::Operation};
use prometheus_client::{
    encoding::{EncodeLabelSet, EncodeLabelValue, LabelValueEncoder, text},
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::{Caller, Error, Result};

/// A label's value. One that is absent is empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Word<T>(Option<T>);

impl<T: Display> EncodeLabelValue for Word<T> {
    fn encode(&self, to: &mut LabelValueEncoder<'_>) -> std::fmt::Result {
        use std::fmt::Write;
        self.0.iter().try_for_each(|word| write!(to, "{word}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Decision {
    agent: Word<Name>,
    operation: Word<Operation>,
    action: Word<Name>,
    tier: Word<Tier>,
    status: Word<Status>,
    reason: Word<Reason>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Outcome {
    upstream: Word<Name>,
    status: Word<Status>,
    reason: Word<Reason>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Use {
    agent: Word<Name>,
    model: Word<Name>,
    kind: &'static str,
}

pub(crate) struct Metrics {
    decisions: Family<Decision, Counter>,
    decision_seconds: Histogram,
    call_seconds: Family<Outcome, Histogram, fn() -> Histogram>,
    tokens: Family<Use, Counter>,
    usd: Family<Use, Counter<f64, AtomicU64>>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            decisions: Family::default(),
            // From a quarter of a millisecond to two seconds, and from one to four minutes.
            decision_seconds: Histogram::new(exponential_buckets(0.000_25, 2.0, 14)),
            call_seconds: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.001, 4.0, 10))
            }),
            tokens: Family::default(),
            usd: Family::default(),
        }
    }
}

impl Metrics {
    /// People's calls are counted under no name.
    pub(super) fn count_decision(&self, call: &Call, took: Duration) {
        let (asked, target) = (&call.asked, &call.asked.target);
        let labels = Decision {
            agent: Word(asked.by.agent().cloned()),
            operation: Word(Some(target.operation)),
            action: Word(target.action_name().cloned()),
            tier: Word(target.tier),
            status: Word(Some(asked.status)),
            reason: Word(asked.cause.reason),
        };
        self.decisions.get_or_create(&labels).inc();
        self.decision_seconds.observe(took.as_secs_f64());
    }

    pub(super) fn count_outcome(&self, call: &Call, took: Duration) {
        let (asked, Some(ended)) = (&call.asked, &call.ended) else { return };
        let (upstream, status) = (Word(asked.target.upstream.clone()), Word(Some(ended.status)));
        let labels = Outcome { upstream, status, reason: Word(ended.cause.reason) };
        self.call_seconds.get_or_create(&labels).observe(took.as_secs_f64());
        let Some(metered) = &ended.metered else { return };
        let (agent, model) = (Word(asked.by.agent().cloned()), Word(asked.target.model().cloned()));
        let of = |kind| Use { agent: agent.clone(), model: model.clone(), kind };
        let estimated = metered.estimated.then_some(("estimated", metered.spend.tokens));
        let counts = metered.usage.into_iter().flat_map(|usage| usage.by_kind()).chain(estimated);
        for (kind, tokens) in counts.filter(|(_, tokens)| *tokens > 0) {
            self.tokens.get_or_create(&of(kind)).inc_by(tokens);
        }
        let kind = if metered.estimated { "estimated" } else { "measured" };
        self.usd.get_or_create(&of(kind)).inc_by(metered.spend.usd.roughly());
    }

    fn register(&self, registry: &mut Registry) {
        let Self { decisions, decision_seconds, call_seconds, tokens, usd } = self;
        registry.register("calls", "Calls, by how they were first decided", decisions.clone());
        let help = "From receiving a call to having its decision on disk";
        registry.register("decision_seconds", help, decision_seconds.clone());
        let help = "From receiving or releasing a call that ran to its outcome";
        registry.register("call_seconds", help, call_seconds.clone());
        registry.register("model_tokens", "Tokens charged", tokens.clone());
        registry.register("model_usd", "US dollars charged", usd.clone());
    }
}

impl Caller {
    /// The caller's own tenant's, as OpenMetrics text. A service needs no role, so that the token
    /// which a scraper holds can open nothing else.
    pub async fn metrics(&self) -> Result<String> {
        let snapshot = self.tenant.snapshot()?;
        let is_service = matches!(self.actor(), Actor::Service(_));
        if !(is_service && snapshot.policy.knows(self.actor())) {
            self.require_to_read("metrics.read", Role::ALL).await?;
        }
        let mut registry = Registry::with_prefix_and_labels(
            "ambit",
            [("tenant".into(), self.tenant.name.to_string().into())].into_iter(),
        );
        self.tenant.metrics.register(&mut registry);
        let mut gauge = |name: &str, help: &str, value: u64| {
            registry.register(name, help, ConstGauge::new(value));
        };
        let stops = self.tenant.lane.stops.read().len() + self.tenant.latched.read().len();
        gauge("stops", "Stops in force", stops as u64);
        gauge("policy_version", "The version that this node judges by", snapshot.version);
        gauge(
            "ledger_writable",
            "Whether the last commit succeeded",
            (!self.tenant.lane.is_failing()).into(),
        );
        let stored = self.tenant.read(|records| {
            let mut open = Vec::new();
            for status in [Status::Running, Status::Held, Status::Unknown] {
                open.push((status, records.rows.open_calls(status, 0, u32::MAX.into())?.len()));
            }
            Ok((records.rows.head()?.map_or(0, |head| head.tree.size()), open))
        });
        // The rest matters most while the store is down.
        if let Ok((entries, open)) = stored.await {
            gauge("ledger_entries", "The size of the ledger", entries);
            let calls = Family::<[(&str, Word<Status>); 1], Gauge>::default();
            for (status, count) in open {
                calls.get_or_create(&[("status", Word(Some(status)))]).set(count as i64);
            }
            registry.register("open_calls", "Calls without a known outcome, on all nodes", calls);
        }
        let breakers = Family::<[(&str, Word<Name>); 1], Gauge>::default();
        let config = &snapshot.policy.config;
        for name in config.upstreams.keys().chain(config.providers.keys()) {
            let is_open = self.tenant.breakers.is_open(name);
            breakers.get_or_create(&[("upstream", Word(Some(name.clone())))]).set(is_open.into());
        }
        registry.register("breaker_open", "Whether this node is leaving it alone", breakers);
        let mut written = String::new();
        text::encode(&mut written, &registry).map_err(Error::setup)?;
        Ok(written)
    }
}
