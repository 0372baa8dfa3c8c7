use ambit_core::{
    Amount, Name, Span,
    config::Per,
    model::{Allowance, Spend, Unit},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What an agent may use of models, and what it has.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SpendView {
    pub models: Vec<Name>,
    /// The one that it was last charged for.
    pub last_model: Option<Name>,
    /// For each of its sessions.
    pub budget: Allowance,
    /// Of that, in its standing session. Requests in flight count at their worst case.
    pub session: Spend,
    /// What it has been charged in all its sessions, by day in UTC.
    pub today: Spend,
    pub last_30_days: Spend,
    /// Those of the thirty that had any, oldest first.
    pub days: Vec<DaySpend>,
    /// The spend limits that cover it. Never given to an agent.
    pub limits: Vec<SpendLimitView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DaySpend {
    /// As `2027-05-05`.
    pub day: String,
    #[serde(flatten)]
    pub spend: Spend,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SpendLimitView {
    pub name: Name,
    pub per: Per,
    pub window: Span,
    pub unit: Unit,
    /// Exact decimals. Requests in flight count at their worst case.
    #[schema(value_type = String)]
    pub used: Amount,
    #[schema(value_type = String)]
    pub max: Amount,
}
