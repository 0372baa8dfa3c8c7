//! Drafts, and sending a plan on its way.

use std::sync::Arc;

use ambit_core::{
    PlanId,
    admit::{
        Refusal,
        plan::{self, PlanRefusal, Writing},
    },
    plan::{Plan, PlanState, StepKind},
};

use crate::{
    Caller, Error, Result,
    api::{PlanText, PlanView},
};

/// Such a call can be applied while the plan is in review.
fn calls_before_asking(plan: &Plan) -> bool {
    let asks = plan.steps.iter().rposition(|step| step.kind == StepKind::RequestApproval);
    plan.steps.iter().take(asks.unwrap_or(0)).any(|step| step.listed.is_some())
}

impl Caller {
    /// Makes a draft, or replaces the text of one.
    pub async fn write_plan(&self, id: Option<PlanId>, text: PlanText) -> Result<PlanView> {
        let written = self.recorded("plan.write", None, async {
            let writing = match id {
                Some(id) => Writing::Edit(self.own_draft(id).await?.id),
                None => Writing::New { random: rand::random() },
            };
            self.check_may_plan()?;
            let snapshot = self.tenant.snapshot()?;
            let outline = self.outline(&snapshot, text).await?;
            let (principal, packet) = (self.principal(&snapshot), self.shared_packet());
            let saved = self.tenant.lane.attempt(outline.text.bytes.len(), move |rows| {
                plan::save(
                    rows,
                    &principal,
                    (&snapshot.policy, packet.as_deref()),
                    writing,
                    outline,
                )
            });
            saved.await?.confirmed()
        });
        self.plan(written.await?).await
    }

    async fn own_draft(&self, id: PlanId) -> Result<Arc<Plan>> {
        let plan = self.visible_plan(id).await?;
        match plan.state {
            _ if !self.viewer().holds_plan(&plan) => {
                Err(Error::forbidden("only its author changes a draft"))
            }
            PlanState::Draft => Ok(plan),
            state => Err(Refusal::Plan(PlanRefusal::Is(state)).into()),
        }
    }

    /// Gives the draft as it was.
    pub async fn discard_plan(&self, id: PlanId) -> Result<PlanView> {
        self.recorded("plan.discard", None, async {
            self.own_draft(id).await?;
            let (view, principal) =
                (self.plan(id).await?, self.principal(&*self.tenant.snapshot()?));
            self.tenant.lane.commit(move |rows| plan::discard(rows, &principal, id)).await?;
            Ok(view)
        })
        .await
    }

    /// Makes a draft actionable. It goes to review if one of its steps asks for approval.
    pub async fn submit_plan(&self, id: PlanId) -> Result<PlanView> {
        let submitted = async { self.submit(&self.own_draft(id).await?, false).await };
        self.recorded("plan.submit", None, submitted).await?;
        self.plan(id).await
    }

    /// Sends a draft, or a plan that is ready, for approval as a whole.
    pub async fn request_plan_review(&self, id: PlanId) -> Result<PlanView> {
        self.recorded("plan.request_review", None, async {
            let plan = self.plan_to_run(id).await?;
            if plan.state == PlanState::Draft {
                if calls_before_asking(&plan) && !self.viewer().holds_plan(&plan) {
                    let why = "only its author submits a draft with a call before its approval";
                    return Err(Error::forbidden(why));
                }
                return self.submit(&plan, true).await;
            }
            let snapshot = self.tenant.snapshot()?;
            let principal = self.principal(&snapshot);
            let lane = &self.tenant.lane;
            lane.commit(move |rows| plan::request_review(rows, &principal, &snapshot.policy, id))
                .await
        })
        .await?;
        self.plan(id).await
    }

    /// The draft is checked again, since the policy may have changed since it was written.
    async fn submit(&self, draft: &Arc<Plan>, for_review: bool) -> Result<()> {
        let (snapshot, text) = (self.tenant.snapshot()?, self.text_of(draft).await?);
        let outline = self.author_of(draft).await?.outline(&snapshot, text).await?;
        let (principal, seen) = (self.principal(&snapshot), (draft.id, draft.digest));
        let submitted = self.tenant.lane.attempt(outline.text.bytes.len(), move |rows| {
            plan::submit(rows, &principal, &snapshot.policy, seen, outline, for_review)
        });
        submitted.await?.confirmed()
    }
}
