//! The rows of plans, and of what sessions rest on.

use std::sync::Arc;

use ambit_core::{
    Name, PlanId, SessionId, Time,
    plan::{Grounds, Plan, PlanState},
};

use crate::{
    Reader, Result,
    cached::{Stored, documents},
    sql::{Row, each, values},
};

documents! {
    Arc<Plan>, in PLANS "plans", by "plan" |id: PlanId| id.0, |plan| [plan.state.to_string(), plan.due(), plan.holder().to_string()];
    Vec<PlanId>, in OPEN_PLANS "open_plans", by "holder" |holder: Name| &**holder, |plans| [];
    Grounds, in GROUNDS "grounds", by "session" |id: SessionId| id.0, |grounds| [];
}

impl Reader<'_> {
    pub fn plan(&mut self, id: PlanId) -> Result<Option<Arc<Plan>>> {
        Arc::load(self.sql, self.tenant, &id)
    }

    /// Newest first, among those before `to`. With a holder, `state` is left to the caller.
    pub fn plans(
        &mut self,
        holder: Option<&str>,
        state: Option<PlanState>,
        to: u64,
        limit: u64,
    ) -> Result<Vec<Plan>> {
        let rows = match (holder, state) {
            (Some(holder), _) => self.sql.query(
                "SELECT body FROM plans WHERE tenant = $1 AND plan < $2 AND holder = $4 ORDER BY plan DESC LIMIT $3",
                &values![self.tenant, to, limit, holder],
            ),
            (None, Some(state)) => self.sql.query(
                "SELECT body FROM plans WHERE tenant = $1 AND plan < $2 AND state = $4 ORDER BY plan DESC LIMIT $3",
                &values![self.tenant, to, limit, state.to_string()],
            ),
            (None, None) => self.sql.query(
                "SELECT body FROM plans WHERE tenant = $1 AND plan < $2 ORDER BY plan DESC LIMIT $3",
                &values![self.tenant, to, limit],
            ),
        };
        each(rows, Row::json)
    }

    /// Drafts too.
    pub fn open_plans(&mut self) -> Result<Vec<PlanId>> {
        let sql = "SELECT body FROM open_plans WHERE tenant = $1";
        Ok(each(self.sql.query(sql, &values![self.tenant]), Row::json::<Vec<PlanId>>)?.concat())
    }

    pub fn plans_due(&mut self, now: Time) -> Result<Vec<PlanId>> {
        let sql = "SELECT plan FROM plans WHERE tenant = $1 AND due <= $2 LIMIT 100";
        each(self.sql.query(sql, &values![self.tenant, now]), |row| row.take().map(PlanId))
    }

    pub fn grounds(&mut self, session: SessionId) -> Result<Grounds> {
        Ok(Grounds::load(self.sql, self.tenant, &session)?.unwrap_or_default())
    }
}
