use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{Decision, Outcome};

/// The answer to a caller that would run a tool itself.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Permission {
    #[serde(flatten)]
    pub decision: Decision,
    /// Run the tool if, and only if, this is here. Only one request ever gets a call's permit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permit: Option<String>,
}

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReportOutcome {
    pub permit: String,
    pub outcome: Outcome,
    /// What the tool gave, or why it failed.
    #[schema(value_type = Option<Value>)]
    pub result: Option<Box<RawValue>>,
}
