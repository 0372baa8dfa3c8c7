//! What agents have spent on models, read from the rows that admit enforces by.

use ambit_core::{Name, SessionId, config::AgentConfig, model::Spend, policy::Policy};
use ambit_store::Unavailable;

use crate::{
    api::{DaySpend, SpendLimitView, SpendView},
    tenant::Records,
};

/// None for an agent that has nothing to do with models.
pub(crate) fn view(
    records: &mut Records<'_, '_>,
    policy: &Policy,
    (name, contract): (&Name, &AgentConfig),
    standing: Option<SessionId>,
    for_agent: bool,
) -> Result<Option<SpendView>, Unavailable> {
    let (spending, now) = (records.rows.spending(name)?, crate::now());
    let days: Vec<_> =
        spending.days(now).map(|(start, spend)| DaySpend { day: start.day(), spend }).collect();
    if contract.models.is_empty() && days.is_empty() {
        return Ok(None);
    }
    let mut limits = Vec::new();
    for limit in policy.config.spend_limits.iter().filter(|_| !for_agent) {
        for (unit, charge) in limit.charges(name) {
            let used = records.rows.spend_window(charge.key)?.used(limit.window, now);
            let (name, per, window, max) = (charge.limit, limit.per, limit.window, charge.max);
            limits.push(SpendLimitView { name, per, window, unit, used, max });
        }
    }
    let meter = records.rows.meter(name)?;
    Ok(Some(SpendView {
        models: contract.models.clone(),
        last_model: spending.latest.as_ref().map(|seen| seen.model.clone()),
        budget: contract.budget.into(),
        session: standing.map(|id| meter.used(id)).unwrap_or_default(),
        today: days.iter().find(|it| it.day == now.day()).map(|it| it.spend).unwrap_or_default(),
        last_30_days: days.iter().map(|it| it.spend).fold(Spend::default(), Spend::plus),
        days,
        limits,
    }))
}
