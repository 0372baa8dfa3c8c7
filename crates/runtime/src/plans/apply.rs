//! Applying a plan, and running its preflight beforehand. Each call takes the one path of a call.

use std::{sync::Arc, time::Duration};

use ambit_core::{
    PlanId, Status, Verdict,
    admit::{
        Refusal, Rows,
        plan::{self, Forecast, PlanRefusal},
    },
    call::Call,
    config::SystemMatter,
    event::{Attached, Event},
    judge::{self, Operation},
    plan::{
        Applying, Flaw, Plan, PlanState, PlanStep, PreflightCheck, PreflightFinding, StepState,
    },
    policy::{Done, Policy},
};
use serde_json::value::RawValue;
use tokio::time::Instant;

use crate::{
    CallRequest, Caller, Code, Error, Result, Step,
    api::{
        ApplyPlan, Decision, PlanApplied, PlanText, Preflight, PreflightResult, StepCall,
        StepPreflight,
    },
    calls::OpenedCall,
};

/// No further call is started after this, so that the answer reaches a client that waits a minute.
const APPLIES_FOR: Duration = Duration::from_secs(45);

impl Caller {
    pub async fn apply_plan(&self, id: PlanId, only: ApplyPlan) -> Result<PlanApplied> {
        let (mut plan, author, text) = self
            .recorded("plan.apply", None, async {
                let plan = self.plan_to_run(id).await?;
                check_first(&plan, only.step).map_err(Refusal::Plan)?;
                let (author, text) = (self.author_of(&plan).await?, self.text_of(&plan).await?);
                Ok((plan, author, text))
            })
            .await?;
        // A call that fails must not set off the roll-backs in the same breath.
        let (is_rolling_back, started) = (plan.state == PlanState::Stopping, Instant::now());
        let mut calls: Vec<StepCall> = Vec::new();
        while let Some(step) = plan.steps.iter().find(|step| {
            plan.may_apply(step)
                && step.undoes.is_some() == is_rolling_back
                && only.step.is_none_or(|only| only == step.number)
                && calls.iter().all(|call| call.step != step.number)
                && started.elapsed() < APPLIES_FOR
        }) {
            let applying = Applying { plan: id, step: step.number, by: self.actor().clone() };
            let made = async {
                let request = author.request_for(&plan, &text, step).await?;
                author.make(CallRequest { applying: Some(applying), ..request }).await
            };
            match made.await {
                Ok(decision) => calls.push(StepCall { step: step.number, decision }),
                // What has been done must still be told, and applying again gives the refusal.
                Err(_) if !calls.is_empty() => break,
                Err(error) => return Err(error),
            }
            plan = self.visible_plan(id).await?;
        }
        Ok(PlanApplied { calls, plan: self.plan(id).await? })
    }

    async fn make(&self, request: CallRequest) -> Result<Decision> {
        let mut flight = self.call(request).await?.without_lingering();
        loop {
            if let Step::Answer(answer) = flight.next().await? {
                return Ok(answer.decision);
            }
        }
    }

    async fn request_for(
        &self,
        plan: &Plan,
        text: &PlanText,
        step: &PlanStep,
    ) -> Result<CallRequest> {
        let tool = step.listed.as_ref().and_then(|listed| listed.target.tool.as_ref());
        let (tool, written) =
            tool.zip(text.steps.get(step.number - 1)).ok_or(Refusal::NoSuch("step"))?;
        let arguments = match step.undoes.and_then(|undone| plan.step(undone)?.call) {
            Some(undone) => {
                let (policy, call) = (self.policy(), self.tenant.call(undone).await?);
                let declared = call.asked.target.tool.as_ref().and_then(|it| policy.tool(it));
                if declared.and_then(|it| it.config.undo.as_ref()).is_none_or(|it| it.tool != *tool)
                {
                    return Err(Error::new(
                        Code::WrongState,
                        "the policy no longer declares that undo",
                    ));
                }
                self.undo_arguments(&policy, &call).await?
            }
            None => written.arguments().to_owned(),
        };
        Ok(CallRequest::new(Operation::Tool, tool.to_string(), arguments))
    }

    /// Runs `work` on a completed call, with its result and the facts that were read before it.
    async fn with_done<T>(
        &self,
        policy: &Policy,
        call: &Call,
        work: impl FnOnce(&Done<'_>) -> T,
    ) -> Result<T> {
        let (id, digest, evidence) = (call.id(), call.asked.digest, call.evidence.clone());
        let result = call.ended.as_ref().filter(|ended| ended.kept).and_then(|ended| ended.result);
        let result = result.map(|digest| (call.status_seq, digest));
        let read = self.tenant.read(move |records| {
            let stored: OpenedCall = records.json(id.seq, digest)?;
            let result = result.map(|(seq, digest)| records.json::<Box<RawValue>>(seq, digest));
            let result = result.transpose()?.and_then(|result| judge::result_value(result.get()));
            Ok((stored, result, records.looked(&evidence)?))
        });
        let (stored, result, looked) = read.await?;
        let tool = policy.tool(&stored.name).ok_or(Refusal::NoSuch("tool"))?;
        let (by, arguments, result) = (&call.asked.by, stored.arguments.get(), result.as_ref());
        Ok(self.in_situation(&looked, call.asked_at, |situation| {
            work(&Done { by, tool, arguments, result, situation })
        }))
    }

    pub(super) async fn undo_arguments(
        &self,
        policy: &Policy,
        call: &Call,
    ) -> Result<Box<RawValue>> {
        let arguments = self.with_done(policy, call, |done| policy.undo_arguments(done)).await?;
        let arguments = arguments.map_err(|why| Error::new(Code::MissingFacts, why))?;
        RawValue::from_string(arguments).map_err(Error::setup)
    }

    /// Keeps what the system that owns the record calls it, for a step's call that has completed.
    pub(crate) async fn keep_reference(&self, call: &Call) -> Result<()> {
        let policy = self.policy();
        let tool = call.asked.target.tool.as_ref().and_then(|name| policy.tool(name));
        if call.status != Status::Completed || tool.is_none_or(|it| it.config.reference.is_none()) {
            return Ok(());
        }
        let Some(reference) = self.with_done(&policy, call, |done| policy.reference(done)).await?
        else {
            return Ok(());
        };
        let note = self.tenant.vault.seal(&[reference.as_bytes()])?;
        let event = Event::Referenced { call: call.id(), note: note.digest };
        self.tenant.lane.commit(move |rows| Ok(rows.append(&event, Attached::note(note))?)).await
    }

    /// It reads the facts that the calls' rules need, and makes none of the calls.
    pub async fn preflight_plan(&self, id: PlanId) -> Result<Preflight> {
        self.recorded("plan.preflight", None, async {
            let (plan, snapshot) = (self.visible_plan(id).await?, self.tenant.snapshot()?);
            if !self.viewer().sees_plan_text(&plan) {
                return Err(Error::forbidden(
                    "this is for a plan's author, operators and deciders",
                ));
            }
            if plan.state.is_finished() {
                return Err(Refusal::Plan(PlanRefusal::Is(plan.state)).into());
            }
            let (author, text) = (self.author_of(&plan).await?, self.text_of(&plan).await?);
            let mut calls = Vec::new();
            let to_come: Vec<_> = plan.steps.iter().filter(|it| is_to_come(&plan, it)).collect();
            for step in to_come {
                let request = Arc::new(author.request_for(&plan, &text, step).await?);
                calls.push((step.number, author.judge(&snapshot, &request).await?.judged));
            }
            let details = calls.iter().map(|(_, judged)| {
                let objection = judged.judgement.objection.as_ref();
                objection.filter(|it| it.verdict == Verdict::Deny).and_then(|it| it.detail.clone())
            });
            let details: Vec<_> = details.collect();
            let (principal, policy) = (self.principal(&snapshot), Arc::clone(&snapshot.policy));
            let forecasts = self
                .tenant
                .lane
                .commit(move |rows| plan::preflight(rows, &principal, &policy, id, calls));
            let steps = forecasts.await?.into_iter().zip(details);
            let steps: Vec<_> = steps.map(|(it, detail)| self.shown(&plan, it, detail)).collect();
            let passed = steps.iter().all(|step| step.verdict != Verdict::Deny);
            Ok(Preflight { plan_id: id, passed, steps })
        })
        .await
    }

    /// `detail` is the judge's, and may quote the arguments.
    fn shown(&self, plan: &Plan, forecast: Forecast, detail: Option<String>) -> StepPreflight {
        let step = plan.step(forecast.step);
        let detail =
            detail.filter(|_| step.is_some_and(|it| self.viewer().sees_arguments(plan, it)));
        let explained = |finding: &PreflightFinding| {
            let more = match finding.flaw {
                Flaw::Denied if finding.reason == forecast.cause.reason => detail.clone(),
                Flaw::Undecided => self.how_to_decide(finding),
                _ => None,
            };
            more.map_or_else(|| finding.to_string(), |more| format!("{finding}: {more}"))
        };
        let checks = PreflightCheck::ALL.iter().map(|check| {
            let found = forecast.findings.iter().filter(|finding| finding.check == *check);
            let details: Vec<_> = found.map(explained).collect();
            PreflightResult { check: *check, passed: details.is_empty(), details }
        });
        StepPreflight {
            step: forecast.step,
            tool: step.and_then(|step| step.listed.as_ref()?.target.tool.clone()),
            verdict: forecast.verdict,
            reason: forecast.cause.reason,
            rule: forecast.cause.rule.clone(),
            approved: !forecast.approved_by.is_empty(),
            checks: checks.collect(),
        }
    }

    /// An agent is never told how a policy is loosened.
    fn how_to_decide(&self, finding: &PreflightFinding) -> Option<String> {
        let system = finding.about.as_ref().filter(|_| self.actor().agent().is_none())?;
        let matter =
            SystemMatter::ALL.iter().find(|it| PreflightCheck::from(**it) == finding.check)?;
        let policy = self.policy();
        let deciders: Vec<&str> =
            policy.plans.config.deciders(system, *matter).iter().map(|name| &**name).collect();
        Some(match deciders.as_slice() {
            [] => format!(
                "set `plans.systems.{system}.{matter}`, or name people under its `decided_by`"
            ),
            names => format!("{} can make it, with `ambit plan decide`", names.join(" or ")),
        })
    }
}

/// The undo of a step can be checked only once that step has run.
fn is_to_come(plan: &Plan, step: &PlanStep) -> bool {
    let undone = step.undoes.and_then(|number| plan.step(number));
    step.listed.is_some()
        && step.state.is_startable()
        && undone.is_none_or(|it| it.state == StepState::Done && plan.offers(step))
}

/// Says why, if applying would make no call at all.
fn check_first(plan: &Plan, only: Option<usize>) -> Result<(), PlanRefusal> {
    let calls = || plan.steps.iter().filter(|it| it.listed.is_some() && plan.offers(it));
    let first = match only {
        Some(number) => Some(plan.step(number).ok_or(PlanRefusal::Cannot("it has no such step"))?),
        None => calls().find(|it| plan.may_apply(it)).or(calls().find(|it| !it.state.is_settled())),
    };
    match first {
        Some(step) => plan::check_applicable(plan, step),
        None if plan.state.is_under_way() => {
            Err(PlanRefusal::Cannot("it has no call left to make"))
        }
        None => Err(PlanRefusal::Is(plan.state)),
    }
}
