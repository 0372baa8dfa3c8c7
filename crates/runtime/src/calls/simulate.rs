//! The real gate's answer to a call, with nothing run, looked up, used up or recorded.

use std::sync::Arc;

use ambit_core::{
    CallId, Reason, Role, Status, Verdict,
    admit::{self, Ask},
    judge::{self, Looked, Operation, Situation},
};
use serde_json::value::RawValue;

use super::{CallRequest, view, why};
use crate::{
    Caller, Error, Result,
    api::{Simulate, Simulation},
    blocking,
    caller::no_such_caller,
};

/// A call to judge, and whose it is.
struct Supposed {
    asker: Caller,
    request: CallRequest,
    /// None where facts are supposed.
    looked: Option<Looked>,
    /// A refusal's detail may quote arguments.
    shows_detail: bool,
}

impl Caller {
    pub async fn simulate(&self, simulate: Simulate) -> Result<Simulation> {
        let roles = [Role::Owner, Role::Operator, Role::Auditor];
        let snapshot = self.require_to_read("call.simulate", &roles).await?;
        let Simulate { call_id, caller, tool, arguments, facts } = simulate;
        let Supposed { asker, request, looked, shows_detail } = match (call_id, caller, tool) {
            (Some(id), None, None) if arguments.is_none() && facts.is_empty() => {
                self.recorded_call(id).await?
            }
            (None, Some(name), Some(tool)) => {
                let policy = &snapshot.policy;
                let actor = policy.actor(&name).ok_or_else(|| no_such_caller(&name, policy))?;
                let arguments = arguments.map_or_else(|| RawValue::from_string("{}".into()), Ok);
                let request =
                    CallRequest::new(Operation::Tool, tool, arguments.map_err(Error::setup)?);
                Supposed {
                    asker: self.acting_for(actor, None),
                    request,
                    looked: None,
                    shows_detail: true,
                }
            }
            _ => return Err(Error::invalid("give either `callId` alone, or `caller` and `tool`")),
        };
        let policy = Arc::clone(&snapshot.policy);
        let judged = blocking(move || {
            let supposed = looked.is_none().then_some(&facts);
            let judgement = asker.in_situation(&looked.unwrap_or_default(), crate::now(), |it| {
                let (attempt, situation) = (asker.attempt(&request), Situation { supposed, ..it });
                judge::judge(
                    &snapshot.policy,
                    attempt,
                    |tool| snapshot.is_as_pinned(tool),
                    situation,
                )
            });
            let ask = asker.ask_for(&snapshot, &request, judgement)?;
            Ok((asker, ask))
        });
        let (asker, mut ask) = judged.await?;
        asker.suppose_demands(&mut ask.judged).await?;
        let detail = ask.judged.judgement.objection.clone().and_then(|objection| objection.detail);
        // As a new call, so that it does not join the one that it copies.
        let ask = Ask { repeat: None, ..ask };
        let call = self.tenant.lane.commit(move |rows| admit::rehearse(rows, ask)).await?;

        let (asked, cause) = (&call.asked, &call.asked.cause);
        let detail = detail.filter(|_| shows_detail && cause.note.is_some());
        let note = detail.or_else(|| view::rule_message(&policy, &call));
        Ok(Simulation {
            caller: asked.by.clone(),
            action: asked.target.action_name().cloned(),
            tier: asked.target.tier,
            level: asked.level,
            verdict: match (asked.status, cause.reason) {
                (Status::Running, _) => Verdict::Run,
                (Status::Held, Some(Reason::PersonOnly)) => Verdict::HandOver,
                (Status::Held, _) => Verdict::Hold,
                _ => Verdict::Deny,
            },
            reason: cause.reason,
            rule: cause.rule.clone(),
            message: view::answer(&call, note, None).decision.message,
            terms: asked.hold.as_ref().map(|hold| hold.terms.clone()),
            layers: why::layers(asked),
        })
    }

    async fn recorded_call(&self, id: CallId) -> Result<Supposed> {
        self.tenant.settle_down().await;
        let call = self.tenant.call(id).await?;
        if call.asked.lookup {
            return Err(Error::invalid("a lookup is Ambit's own call, and meets no rule"));
        }
        let (asker, request) = self.stored_request(&call.asked).await?;
        let (shows_detail, evidence) = (self.viewer().sees_content(&call), call.evidence);
        let looked = self.tenant.read(move |records| records.looked(&evidence)).await?;
        Ok(Supposed { asker, request, looked: Some(looked), shows_detail })
    }
}
