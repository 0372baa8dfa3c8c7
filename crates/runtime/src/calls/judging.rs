//! Judging a request, with the lookups that the judge asks for. Each lookup is a call of its own.

use std::sync::Arc;

use ambit_core::{
    CallId, Key, Status, Time,
    admit::{self, Admission, Ask, Judged, Refusal, Replay, Rows},
    event::{Attached, Event},
    json::Document,
    judge::{self, Attempt, Evidence, Judgement, Looked, Lookup, Operation, Situation},
    policy::Policy,
};
use ambit_store::{Unavailable, Vault};
use futures_util::future::try_join_all;
use serde_json::value::RawValue;

use super::{
    CallRequest, OpenedCall, StoredCall,
    dispatch::{self, Line},
    permit::Permit,
    view,
};
use crate::{
    Caller, Error, Result, blocking,
    runtime::InFlight,
    sequencer::Receipt,
    tenant::{Records, Snapshot},
};

/// Larger arguments are judged and sealed off the async threads.
const INLINE_BYTES: usize = 64 << 10;
/// How deeply facts may build on each other.
pub(crate) const MOST_LOOKUP_ROUNDS: usize = 16;

/// By the upstream's own name for the tool, so that a new prefix does not free the value.
pub(crate) fn once_key(vault: &Vault, policy: &Policy, judgement: &Judgement) -> Option<Key> {
    let (value, tool) = (judgement.once.as_ref()?, policy.tool(judgement.target.tool.as_ref()?)?);
    Some(vault.key("once", &[tool.upstream.as_bytes(), tool.definition.name().as_bytes(), value]))
}

impl Caller {
    /// The request as admit takes it, judged with facts that are read now.
    pub(crate) async fn judge(
        &self,
        snapshot: &Arc<Snapshot>,
        request: &Arc<CallRequest>,
    ) -> Result<Ask> {
        let (mut looked, now, mut rounds) = (Looked::new(), crate::now(), 0);
        loop {
            let mut ask = if request.arguments.get().len() > INLINE_BYTES {
                let (caller, snapshot, request, looked) =
                    (self.clone(), Arc::clone(snapshot), Arc::clone(request), looked.clone());
                blocking(move || caller.prepare(&snapshot, &request, &looked, now)).await?
            } else {
                self.prepare(snapshot, request, &looked, now)?
            };
            let lacking = std::mem::take(&mut ask.judged.judgement.lacking);
            // With lookups still lacking, the judgement is `missing_facts`.
            if lacking.is_empty() || rounds == MOST_LOOKUP_ROUNDS {
                if !ask.judged.judgement.demands.is_empty() {
                    Box::pin(self.meet_demands(snapshot, &mut ask.judged)).await?;
                }
                return Ok(ask);
            }
            // Boxed, so that calls with no facts do not carry its size.
            Box::pin(self.look_up(snapshot, lacking, &mut looked)).await?;
            rounds += 1;
        }
    }

    pub(crate) fn in_situation<T>(
        &self,
        looked: &Looked,
        now: Time,
        work: impl FnOnce(Situation<'_>) -> T,
    ) -> T {
        work(Situation {
            now,
            packet: self.packet(),
            looked,
            supposed: None,
            key: &|purpose, parts| self.tenant.vault.key(purpose, parts),
        })
    }

    fn prepare(
        &self,
        snapshot: &Snapshot,
        request: &CallRequest,
        looked: &Looked,
        now: Time,
    ) -> Result<Ask> {
        let is_as_pinned = |tool: &_| snapshot.is_as_pinned(tool);
        let mut judgement = self.in_situation(looked, now, |situation| {
            judge::judge(&snapshot.policy, self.attempt(request), is_as_pinned, situation)
        });
        judgement.require_runner(request.run_by_caller);
        let mut ask = self.ask_for(snapshot, request, judgement)?;
        ask.judged.evidence = looked.values().flatten().map(|evidence| evidence.call).collect();
        ask.judged.evidence.sort_by_key(|call| call.seq);
        Ok(ask)
    }

    pub(super) fn attempt<'a>(&'a self, request: &'a CallRequest) -> Attempt<'a> {
        Attempt {
            by: self.actor(),
            operation: request.operation,
            name: &request.name,
            arguments: request.arguments.get(),
        }
    }

    /// Equal for this caller's calls of one tool with the same canonical arguments.
    pub(crate) fn repeat_key(&self, tool: &str, values: &[u8]) -> Key {
        self.tenant.vault.key("repeat", &[self.actor().name().as_bytes(), tool.as_bytes(), values])
    }

    /// Does the hashing and sealing that admit needs.
    pub(super) fn ask_for(
        &self,
        snapshot: &Snapshot,
        request: &CallRequest,
        mut judgement: Judgement,
    ) -> Result<Ask> {
        let (vault, by, name, arguments) =
            (&self.tenant.vault, self.actor().name(), request.name.as_str(), &*request.arguments);
        let stored = serde_json::to_vec(&StoredCall {
            by,
            upstream: judgement.target.upstream.as_deref(),
            name,
            arguments,
        });
        let same_call = |values: &[u8]| self.repeat_key(name, values);
        judgement.applying = request.applying.clone();
        let replay = request.idempotency_key.as_ref().map(|key| {
            let values = Document::parse(arguments.get()).map(|document| document.canonical());
            let request = same_call(values.as_deref().unwrap_or(arguments.get().as_bytes()));
            Replay { key: self.own_key("idempotency", &[key.as_bytes()]), request }
        });
        let detail = judgement.objection.as_ref().and_then(|objection| objection.detail.as_ref());
        let note = detail.map(|detail| vault.seal(&[detail.as_bytes()])).transpose()?;
        let (policy, once) =
            (Arc::clone(&snapshot.policy), once_key(vault, &snapshot.policy, &judgement));
        Ok(Ask {
            principal: self.principal(snapshot),
            content: vault.seal(&[&stored.map_err(Error::setup)?])?,
            random: rand::random(),
            node: self.runtime.lease.node().filter(|_| !request.run_by_caller),
            repeat: judgement.values.take().map(|values| same_call(&values)),
            replay,
            handle: request.handle.as_deref().map(|handle| self.handle_key(handle)),
            lookup: false,
            judged: Judged {
                policy,
                judgement,
                note,
                once,
                packet: self.shared_packet(),
                evidence: Vec::new(),
            },
        })
    }

    pub(crate) async fn look_up(
        &self,
        snapshot: &Arc<Snapshot>,
        lookups: Vec<Lookup>,
        looked: &mut Looked,
    ) -> Result<()> {
        let evidence =
            try_join_all(lookups.iter().map(|lookup| self.look_up_one(snapshot, lookup))).await?;
        looked.extend(lookups.into_iter().zip(evidence));
        Ok(())
    }

    /// None if it could not even be recorded.
    async fn look_up_one(
        &self,
        snapshot: &Arc<Snapshot>,
        lookup: &Lookup,
    ) -> Result<Option<Evidence>> {
        let arguments = RawValue::from_string(lookup.arguments.clone()).map_err(Error::setup)?;
        let (request, in_flight) = (
            CallRequest::new(Operation::Tool, lookup.tool.to_string(), arguments),
            InFlight::begin(&self.runtime)?,
        );
        let judgement =
            judge::judge_lookup(&snapshot.policy, lookup, |tool| snapshot.is_as_pinned(tool));
        let (ask, kept) = (
            Ask { lookup: true, ..self.ask_for(snapshot, &request, judgement.clone())? },
            judgement,
        );
        if ask.node.is_none() {
            return Ok(None);
        }
        let (tenant, snapshot) = (Arc::clone(&self.tenant), Arc::clone(snapshot));
        // Once it may be admitted it needs an ending, even if a lookup beside it fails.
        let looked_up = crate::detached::Detached::new(async move {
            let call = match tenant
                .lane
                .attempt(ask.content.bytes.len(), move |rows| admit::ask(rows, ask))
                .await?
            {
                Receipt::Committed(Ok(Admission::Run(call))) => call,
                Receipt::Committed(Ok(Admission::Kept(call))) => {
                    return Ok(Some(Evidence { call: call.id(), at: call.asked_at, result: None }));
                }
                Receipt::Committed(Err(refusal @ Refusal::Revoked)) => return Err(refusal.into()),
                Receipt::Unclear(Some(Admission::Run(call))) => {
                    tenant.abandon(&call);
                    return Ok(None);
                }
                // The policy changed, and so the call that wanted this will be judged again.
                Receipt::Committed(_) | Receipt::Unclear(_) => return Ok(None),
            };
            let (id, at) = (call.id(), call.asked_at);
            let permit = Permit::new(tenant, snapshot, call, Arc::new(request), kept, in_flight);
            let (answer, _) = dispatch::execute(permit, &Line::default()).await;
            let result = answer.result.filter(|_| answer.decision.status == Status::Completed);
            Ok(Some(Evidence {
                call: id,
                at,
                result: result.and_then(|result| judge::result_value(result.get())),
            }))
        });
        looked_up.await
    }

    /// Reads the fact that a tool records once more, now that its call has completed.
    pub(super) async fn record_after(
        &self,
        snapshot: &Arc<Snapshot>,
        request: &CallRequest,
        call: CallId,
    ) -> Result<()> {
        let (mut looked, now) = (Looked::new(), crate::now());
        for _ in 0..MOST_LOOKUP_ROUNDS {
            let lacking = self.in_situation(&looked, now, |situation| {
                judge::recorded_lookups(&snapshot.policy, self.attempt(request), &situation)
            });
            if lacking.is_empty() {
                break;
            }
            self.look_up(snapshot, lacking, &mut looked).await?;
        }
        let event = Event::LookedAfter {
            call,
            evidence: looked.values().flatten().map(|evidence| evidence.call).collect(),
        };
        self.tenant.lane.commit(move |rows| Ok(rows.append(&event, Attached::default())?)).await
    }
}

impl Records<'_, '_> {
    /// Recorded lookups, as the judge was given them.
    pub fn looked(&mut self, evidence: &[CallId]) -> Result<Looked, Unavailable> {
        let mut looked = Looked::new();
        for id in evidence {
            let Some(call) = self.rows.call(id.seq)? else { continue };
            let stored: OpenedCall = self.json(id.seq, call.asked.digest)?;
            let result = view::stored_answer(self, &call)?
                .result
                .filter(|_| call.status == Status::Completed);
            let evidence = Evidence {
                call: *id,
                at: call.asked_at,
                result: result.and_then(|result| judge::result_value(result.get())),
            };
            looked.insert(
                Lookup { tool: stored.name.into(), arguments: stored.arguments.get().into() },
                Some(evidence),
            );
        }
        Ok(looked)
    }
}
