//! Bringing one destination up to date: in order, at least once, and from one node at a time.

use std::{sync::Arc, time::Duration};

use ambit_core::{
    Digest, Key, Name, Span, Time, admit, config::DestinationConfig, destination::Progress,
    policy::Policy,
};
use ambit_upstream::{Message, Outlet, Undelivered};
use serde_json::{Value, json};

use super::{Backlog, Parcel, notices, stream};
use crate::{Error, Result, Runtime, blocking, tenant::Tenant};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_mins(5);
/// The most that a destination's own `Retry-After` can ask for.
const LONGEST_ASKED: Duration = Duration::from_hours(1);

#[derive(Clone)]
pub(super) struct Courier {
    pub runtime: Arc<Runtime>,
    pub tenant: Arc<Tenant>,
    pub policy: Arc<Policy>,
    pub name: Name,
    pub config: DestinationConfig,
    pub origin: String,
    course: Key,
}

impl Courier {
    pub fn new(
        runtime: &Arc<Runtime>,
        tenant: &Arc<Tenant>,
        policy: &Arc<Policy>,
        name: &Name,
        config: &DestinationConfig,
        backlog: &Backlog,
    ) -> Self {
        Self {
            runtime: Arc::clone(runtime),
            tenant: Arc::clone(tenant),
            policy: Arc::clone(policy),
            name: name.clone(),
            config: config.clone(),
            origin: backlog.origin.clone(),
            course: backlog.course(config),
        }
    }

    /// A failure of the store has been logged, and the next look starts again from the cursor.
    pub async fn run(self, known: Option<Progress>) {
        let _ = Arc::new(self).deliver(known).await;
    }

    async fn deliver(self: Arc<Self>, known: Option<Progress>) -> Result<()> {
        let Some(mut progress) = self.take(known).await? else { return Ok(()) };
        // Signed first, so that whatever a stream is sent ends on a checkpoint.
        let head = match self.config.send.is_stream() {
            true => Some(Arc::new(self.tenant.checkpoint().await?)),
            false => None,
        };
        let mut outlet = None;
        while self.may_send(&progress) {
            let (courier, head, from) = (Arc::clone(&self), head.clone(), progress.cursor);
            let next = self.tenant.read(move |records| match head {
                Some(head) => stream::next(&courier, records, from, &head),
                None => notices::next(&courier, records, from),
            });
            let Some(Parcel { cursor, message, told }) = next.await? else { break };
            let (was_sent, mut learnt) = (message.is_some(), None);
            if let Some(message) = message {
                let outlet = match &outlet {
                    Some(outlet) => outlet,
                    None => match self.outlet().await? {
                        Ok(opened) => outlet.insert(opened),
                        Err(failure) => return self.fail(progress, failure).await,
                    },
                };
                match outlet.send(message).await {
                    Ok(answer) => learnt = told(&answer),
                    Err(failure) => return self.fail(progress, failure).await,
                }
            }
            let advanced = self.tenant.lane.commit(move |rows| {
                admit::advance_destination(rows, &progress, cursor, was_sent, learnt)
            });
            let Some(advanced) = advanced.await? else { break };
            progress = advanced;
        }
        Ok(())
    }

    /// None while another node has it.
    async fn take(&self, known: Option<Progress>) -> Result<Option<Progress>> {
        let Some(node) = self.runtime.lease.node() else { return Ok(None) };
        if known.as_ref().is_some_and(|it| it.node == node && it.course == self.course) {
            return Ok(known);
        }
        // Leases are read after the row, so a node that has just joined is never taken for dead.
        let other = known.map(|it| it.node).filter(|holder| *holder != node);
        if let Some(other) = other {
            let runtime = Arc::clone(&self.runtime);
            let live = blocking(move || Ok(runtime.lease.live_nodes(&runtime.store)?)).await?;
            if live.contains(&other) {
                return Ok(None);
            }
        }
        let (name, course) = (self.name.clone(), self.course);
        self.tenant
            .lane
            .commit(move |rows| admit::take_destination(rows, name, course, node, other))
            .await
    }

    fn may_send(&self, progress: &Progress) -> bool {
        self.runtime.lease.node() == Some(progress.node)
            && !self.runtime.is_draining()
            && self.tenant.snapshot().is_ok_and(|now| Arc::ptr_eq(&now.policy, &self.policy))
    }

    /// Setting up TLS reads the host's certificates.
    async fn outlet(self: &Arc<Self>) -> Result<Result<Outlet, Undelivered>> {
        let courier = Arc::clone(self);
        blocking(move || {
            let hosting = courier.tenant.hosting.get().ok_or_else(Error::unavailable)?;
            Ok(Outlet::new(&courier.config, &hosting.base_dir).map_err(Undelivered::new))
        })
        .await
    }

    async fn fail(&self, progress: Progress, failure: Undelivered) -> Result<()> {
        let Undelivered { error, retry_after, is_gone } = failure;
        if progress.trouble.as_ref().is_none_or(|before| before.error != error) {
            tracing::warn!("{}: the destination `{}` failed: {error}", self.tenant.name, self.name);
        }
        let failures = progress.trouble.as_ref().map_or(0, |it| it.failures);
        let backoff = FIRST_WAIT.saturating_mul(2u32.saturating_pow(failures)).min(LONGEST_WAIT);
        let wait = backoff.mul_f64(rand::random_range(0.8..1.0));
        let wait = wait.max(retry_after.unwrap_or_default().min(LONGEST_ASKED));
        let wait = (!is_gone).then_some(Span::milliseconds(wait.as_millis() as i64));
        self.tenant
            .lane
            .commit(move |rows| admit::fail_destination(rows, &progress, error, wait))
            .await
    }

    /// A message in the envelope of Standard Webhooks. `place` tells it from the feed's others.
    pub fn message(&self, kind: &str, place: &str, at: Time, mut data: Value) -> Message {
        let named = json!([self.origin, self.name, self.course, place]).to_string();
        data["tenant"] = json!(self.tenant.name);
        Message {
            id: format!("msg_{}", Key::from(Digest::of(&[named.as_bytes()]))),
            json: json!({"type": kind, "timestamp": at, "data": data}).to_string(),
            ..Message::default()
        }
    }
}
