//! Approving, rejecting and stopping plans, deciding about their systems, and moving their steps.

use ambit_core::{
    Actor, PlanId, Role,
    admit::{self, plan},
    config::{PlansConfig, SystemMatter},
    near,
    plan::Ruling,
};

use crate::{
    Caller, Error, Result,
    api::{Approve, Because, DecideSystem, MoveStep, PlanView, StopPlan},
};

fn ruling(plans: &PlansConfig, decision: DecideSystem) -> Result<Ruling> {
    let DecideSystem { system, matter, allowed, classification, retention, .. } = decision;
    for (of, is_given) in [
        (SystemMatter::Classification, classification.is_some()),
        (SystemMatter::Retention, retention.is_some()),
    ] {
        if is_given != (allowed && matter == of) {
            return Err(Error::invalid(format!(
                "`{of}` goes with a yes on `{of}`, and only with that"
            )));
        }
    }
    match classification.as_ref().filter(|class| plans.rank(class).is_none()) {
        Some(unknown) => Err(Error::invalid(near::not_one_of(unknown, &plans.classifications))),
        None => Ok(Ruling { system, matter, allowed, classification, retention }),
    }
}

impl Caller {
    /// Approves each of its calls that the caller could approve alone. It runs none of them.
    pub async fn approve_plan(&self, id: PlanId, approval: Approve) -> Result<PlanView> {
        self.recorded("plan.approve", None, async {
            let (snapshot, person) = self.require_person(&[Role::Approver])?;
            self.visible_plan(id).await?;
            let principal = self.principal(&snapshot);
            let (consent, backing) =
                self.consent_to(&snapshot.policy, person, id, approval.digest).await?;
            let approved = self.tenant.lane.commit(move |rows| {
                admit::spend_assertion(rows, &principal, backing)?;
                plan::approve(rows, &principal, &snapshot.policy, id, &consent)
            });
            approved.await
        })
        .await?;
        self.plan(id).await
    }

    pub async fn reject_plan(&self, id: PlanId, because: Because) -> Result<PlanView> {
        self.recorded("plan.reject", None, async {
            let (snapshot, _) = self.require_person(&[Role::Approver])?;
            self.visible_plan(id).await?;
            let (principal, reason) =
                (self.principal(&snapshot), self.seal_reason(&because.reason)?);
            let lane = &self.tenant.lane;
            lane.commit(move |rows| plan::reject(rows, &principal, &snapshot.policy, id, reason))
                .await
        })
        .await?;
        self.plan(id).await
    }

    /// Gives the source owner's, the classification or the retention decision for one system.
    pub async fn decide_plan(&self, id: PlanId, decision: DecideSystem) -> Result<PlanView> {
        self.recorded("plan.decide", None, async {
            if !matches!(self.actor(), Actor::Person(_)) {
                return Err(Error::forbidden("only a person can do this"));
            }
            self.visible_plan(id).await?;
            let (snapshot, reason) = (self.tenant.snapshot()?, self.seal_reason(&decision.reason)?);
            let (principal, ruling) =
                (self.principal(&snapshot), ruling(&snapshot.policy.plans.config, decision)?);
            let decided = self.tenant.lane.commit(move |rows| {
                plan::decide(rows, &principal, &snapshot.policy, id, ruling, reason)
            });
            decided.await
        })
        .await?;
        self.plan(id).await
    }

    pub async fn move_step(&self, id: PlanId, to: MoveStep) -> Result<PlanView> {
        self.recorded("plan.move_step", None, async {
            let (plan, snapshot) = (self.visible_plan(id).await?, self.tenant.snapshot()?);
            let is_operator =
                plan.author != *self.actor() && self.require_person(&[Role::Operator]).is_ok();
            let (principal, reason) = (self.principal(&snapshot), self.seal_reason(&to.reason)?);
            let moved = self.tenant.lane.commit(move |rows| {
                let standing = (&*snapshot.policy, is_operator);
                plan::move_step(rows, &principal, standing, (id, to.step), to.state, reason)
            });
            moved.await
        })
        .await?;
        self.plan(id).await
    }

    pub async fn stop_plan(&self, id: PlanId, stop: StopPlan) -> Result<PlanView> {
        self.recorded("plan.stop", None, async {
            self.plan_to_run(id).await?;
            let (principal, reason) =
                (self.principal(&*self.tenant.snapshot()?), self.seal_reason(&stop.reason)?);
            let lane = &self.tenant.lane;
            lane.commit(move |rows| plan::stop(rows, &principal, id, stop.stop_reason, reason))
                .await
        })
        .await?;
        self.plan(id).await
    }
}
