//! Plans as they are shown, and who may see how much of them.

use ambit_core::{
    Actor, CallId, Name, PlanId, Role, admit,
    config::SystemMatter,
    event::Event,
    fence,
    plan::{Plan, PlanState, PlanStep, StepKind, StepState, holder},
    task::history_name,
};
use ambit_store::Unavailable;

use crate::{
    Caller, Result,
    api::{DecisionOwed, Page, PlanFilter, PlanView, StepText, StepView},
    calls::Viewer,
    ledger::paging,
    tenant::Records,
};

/// Those who see that a recorded plan exists and how it stands.
const OVERSEERS: &[Role] = &[Role::Owner, Role::Approver, Role::Dispatcher];

impl Viewer {
    fn holder(&self) -> Name {
        holder(&self.actor, self.session, self.task.as_ref())
    }

    pub(super) fn holds_plan(&self, plan: &Plan) -> bool {
        plan.holder() == self.holder()
    }

    fn is_among(&self, people: &[Name]) -> bool {
        matches!(&self.actor, Actor::Person(name) if people.contains(name))
    }

    /// It may approve the step's call, or has a say about one of its systems.
    fn decides_on(&self, plan: &Plan, step: &PlanStep) -> bool {
        let has_say = |system: &&Name| {
            let plans = &self.policy.plans.config;
            SystemMatter::ALL.iter().any(|matter| self.is_among(plans.deciders(system, *matter)))
        };
        plan.state != PlanState::Draft
            && step.listed.is_some()
            && (step.terms(&self.policy).is_some_and(|terms| self.is_among(&terms.approvers))
                || plan.systems_of(step).iter().any(has_say))
    }

    pub(super) fn sees_arguments(&self, plan: &Plan, step: &PlanStep) -> bool {
        self.holds_plan(plan) || self.has(Role::Auditor) || self.decides_on(plan, step)
    }

    pub(super) fn sees_plan_text(&self, plan: &Plan) -> bool {
        let is_asked = || {
            plan.steps
                .iter()
                .any(|step| self.is_among(step.to.as_slice()) || self.decides_on(plan, step))
                || self.has(Role::Approver) && plan.steps.iter().all(|step| step.listed.is_none())
        };
        self.holds_plan(plan)
            || self.has(Role::Auditor)
            || self.has(Role::Operator)
            || plan.state != PlanState::Draft && is_asked()
    }

    pub(super) fn sees_plan(&self, plan: &Plan) -> bool {
        plan.state != PlanState::Draft && OVERSEERS.iter().any(|role| self.has(*role))
            || self.sees_plan_text(plan)
    }

    /// In a list only the intent is opened, and for an agent not even that.
    fn plan_view(
        &self,
        records: &mut Records<'_, '_>,
        plan: &Plan,
        whole: bool,
    ) -> Result<PlanView, Unavailable> {
        let for_agent = self.actor.agent().is_some();
        let entitled = self.sees_plan_text(plan) && (whole || !for_agent);
        let text = if entitled { records.plan_text(plan)? } else { None };
        let mut steps = Vec::new();
        for (at, step) in plan.steps.iter().enumerate() {
            let written = text.as_ref().filter(|_| whole).and_then(|text| text.steps.get(at));
            steps.push(self.step_view(records, plan, step, written)?);
        }
        let systems = plan.systems(&self.policy);
        let owed = systems.iter().filter(|_| !plan.state.is_finished()).flat_map(|standing| {
            let lacking = standing.each().into_iter().filter(|(_, decision)| decision.is_none());
            lacking.map(|(matter, _)| {
                let deciders = self.policy.plans.config.deciders(&standing.system, matter);
                let deciders = deciders.iter().filter(|it| !for_agent && !plan.is_by(it)).cloned();
                DecisionOwed {
                    system: standing.system.clone(),
                    matter,
                    deciders: deciders.collect(),
                }
            })
        });
        let decisions_owed: Vec<_> = owed.collect();
        let note = plan.note.filter(|_| entitled && whole);
        let (intent, limitations) = text.map(|text| (text.intent, text.limitations)).unzip();
        Ok(PlanView {
            plan_id: plan.id,
            state: plan.state,
            stop_reason: plan.stop_reason,
            reason: note
                .map(|(seq, digest)| records.note(seq, Some(digest)))
                .transpose()?
                .flatten(),
            message: message(plan, &decisions_owed),
            author: plan.author.clone(),
            session_id: plan.session,
            task_id: plan.task.as_ref().map(|task| task.task_id),
            digest: plan.digest,
            receipt: plan.receipt(),
            policy_version: plan.policy,
            untrusted: plan.untrusted,
            any_order: plan.any_order,
            created_at: plan.created_at,
            updated_at: plan.updated_at,
            deadline: plan.deadline,
            intent,
            limitations: limitations.unwrap_or_default(),
            references: plan.references.clone(),
            steps,
            systems: if for_agent { Vec::new() } else { systems },
            decisions_owed,
            approvals: if for_agent { Vec::new() } else { plan.approvals.clone() },
        })
    }

    /// Without `written`, nothing of the vault is shown.
    fn step_view(
        &self,
        records: &mut Records<'_, '_>,
        plan: &Plan,
        step: &PlanStep,
        written: Option<&StepText>,
    ) -> Result<StepView, Unavailable> {
        let for_agent = self.actor.agent().is_some();
        let target = step.listed.as_ref().map(|listed| listed.target.clone()).unwrap_or_default();
        let terms = step.terms(&self.policy).filter(|_| !for_agent && step.undoes.is_none());
        let done = step.call.filter(|_| written.is_some() && step.state == StepState::Done);
        let reference = done.map(|call| reference(records, call)).transpose()?.flatten();
        let mut reference = serde_json::Value::from(reference);
        if for_agent {
            fence::free_text(
                &mut reference,
                target.tool.as_deref().unwrap_or_default(),
                rand::random(),
            );
        }
        let note = step.note.filter(|_| written.is_some());
        let shown = written.filter(|it| it.tool.is_some() && step.undoes.is_none());
        Ok(StepView {
            step: step.number,
            kind: step.kind,
            state: step.state,
            stop_reason: step.stop_reason,
            summary: written.map(|it| it.summary.clone()),
            tool: target.tool,
            action: target.action,
            system: target.upstream,
            tier: target.tier,
            arguments: shown
                .filter(|_| self.sees_arguments(plan, step))
                .map(|it| it.arguments().to_owned()),
            undoes_step: step.undoes,
            undoes_call: written.and_then(|it| it.undoes_call),
            until: step.until,
            to: step.to.clone(),
            approved_by: terms
                .as_ref()
                .map(|it| plan.approved_by(step.number, it))
                .unwrap_or_default(),
            terms,
            can_apply: plan.may_apply(step),
            call_id: step.call,
            reference: reference.as_str().map(String::from),
            blocked_by: step.findings.iter().map(ToString::to_string).collect(),
            reason: note
                .map(|(seq, digest)| records.note(seq, Some(digest)))
                .transpose()?
                .flatten(),
        })
    }
}

fn reference(records: &mut Records<'_, '_>, call: CallId) -> Result<Option<String>, Unavailable> {
    let kept = records.rows.thread(call.seq)?.into_iter().find_map(|entry| match entry.event {
        Event::Referenced { note, .. } => Some((entry.seq, note)),
        _ => None,
    });
    Ok(kept.map(|(seq, note)| records.note(seq, Some(note))).transpose()?.flatten())
}

fn message(plan: &Plan, owed: &[DecisionOwed]) -> String {
    let why = plan.stop_reason.map_or("", |why| why.meaning());
    let state = match plan.state {
        PlanState::Draft => "It is a draft, and can be edited.".into(),
        PlanState::Ready => "It is recorded. Each call is held or run as it would be alone.".into(),
        PlanState::InReview => "It waits for approval.".into(),
        PlanState::Approved => "It is approved: each listed call can run once, in its turn.".into(),
        PlanState::Stopping => format!("It is stopping, since {why}."),
        PlanState::Completed => "It is completed.".into(),
        PlanState::Stopped => format!("It stopped, since {why}."),
    };
    let mut open = plan.steps.iter().filter(|step| !step.state.is_settled() && plan.offers(step));
    let next = open.clone().find(|it| !it.kind.is_thought() && plan.ahead_of(it).is_none());
    let next = next.or(open.next()).filter(|it| it.kind != StepKind::RequestApproval);
    let next = next.map(|step| match step.state {
        StepState::Pending => format!(" Step {} is next.", step.number),
        state => format!(" Step {} is {state}.", step.number),
    });
    let owed: Vec<_> =
        owed.iter().map(|it| format!("`{}` for `{}`", it.matter, it.system)).collect();
    let owed = (!owed.is_empty()).then(|| format!(" Decisions are missing: {}.", owed.join(", ")));
    [Some(state), next, owed].into_iter().flatten().collect()
}

impl Caller {
    pub async fn plan(&self, id: PlanId) -> Result<PlanView> {
        let (plan, viewer) = (self.visible_plan(id).await?, self.viewer());
        // An earlier attempt's words may repeat whatever that session had read.
        if self.session_id().is_some_and(|own| Some(own) != plan.session)
            && (plan.untrusted || plan.state == PlanState::Draft)
        {
            let history = history_name(self.actor(), self.session_id(), viewer.task.as_ref());
            self.tenant.lane.commit(move |rows| admit::mark_untrusted(rows, &history)).await?;
        }
        self.tenant.read(move |records| viewer.plan_view(records, &plan, true)).await
    }

    pub async fn plans(&self, filter: PlanFilter) -> Result<Page<PlanView>> {
        if *self.actor() == Actor::Host {
            self.require_to_read("plan.list", Role::ALL).await?;
        }
        let (cursor, limit) = paging(filter.cursor.as_deref(), filter.limit)?;
        let (viewer, state) = (self.viewer(), filter.state);
        let read = self.tenant.read(move |records| {
            let holder = viewer.actor.agent().map(|_| viewer.holder());
            let plans =
                records.rows.plans(holder.as_deref(), state, cursor.unwrap_or(1 << 62), limit)?;
            let next =
                plans.last().filter(|_| plans.len() as u64 == limit).map(|it| it.id.0.to_string());
            let shown = plans
                .iter()
                .filter(|it| viewer.sees_plan(it) && state.is_none_or(|s| s == it.state));
            let items = shown.map(|plan| viewer.plan_view(records, plan, false));
            Ok(Page { items: items.collect::<Result<_, _>>()?, next })
        });
        read.await
    }
}
