//! Plans: writing them, deciding on them, applying them, and showing them.

mod apply;
mod decide;
mod draft;
mod outline;
mod references;
mod view;

use std::sync::Arc;

use ambit_core::{
    PlanId, Role,
    admit::Refusal,
    plan::{Plan, PlanState},
};
use ambit_store::Unavailable;

use crate::{Caller, Error, Result, api::PlanText, tenant::Records};

impl Records<'_, '_> {
    /// None once it has been erased, or is past its retention.
    fn plan_text(&mut self, plan: &Plan) -> Result<Option<PlanText>, Unavailable> {
        let bytes = match plan.receipt() {
            Some(seq) => self.open(seq, ambit_store::Part::Content, plan.digest)?,
            None => plan.draft().map(|it| self.vault.open(it, Some(plan.digest))).transpose()?,
        };
        Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }
}

impl Caller {
    pub fn may_plan(&self) -> bool {
        self.policy().may_plan(self.actor(), self.packet())
    }

    async fn visible_plan(&self, id: PlanId) -> Result<Arc<Plan>> {
        let plan = self.tenant.read(move |records| records.rows.plan(id)).await?;
        Ok(plan.filter(|it| self.viewer().sees_plan(it)).ok_or(Refusal::NoSuch("plan"))?)
    }

    /// The plan, if the caller is its author or an operator.
    async fn plan_to_run(&self, id: PlanId) -> Result<Arc<Plan>> {
        let plan = self.visible_plan(id).await?;
        if !self.viewer().holds_plan(&plan) {
            self.require(&[Role::Operator])?;
        }
        Ok(plan)
    }

    async fn text_of(&self, plan: &Arc<Plan>) -> Result<PlanText> {
        let plan = Arc::clone(plan);
        let text = self.tenant.read(move |records| records.plan_text(&plan)).await?;
        Ok(text.ok_or(Refusal::NoSuch("text of that plan any more"))?)
    }

    /// Whose calls the plan's are: the caller, if it has taken the plan over, or else the author
    /// as it was then, on this caller's credential.
    async fn author_of(&self, plan: &Plan) -> Result<Caller> {
        let author = match plan.session {
            _ if plan.state != PlanState::Draft && self.viewer().holds_plan(plan) => self.clone(),
            Some(id) => {
                let seat = self.tenant.seat(id).await?.ok_or_else(Error::unavailable)?;
                self.acting_for(plan.author.clone(), Some(seat.packet))
            }
            None => self.acting_for(plan.author.clone(), None),
        };
        author.check_may_plan().map(|()| author)
    }

    fn check_may_plan(&self) -> Result<()> {
        let why = || format!("{} is not granted plans here", self.actor().name());
        if self.may_plan() { Ok(()) } else { Err(Error::forbidden(why())) }
    }
}
