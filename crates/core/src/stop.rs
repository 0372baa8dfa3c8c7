//! A scoped halt. The kill switch.

use serde::{Deserialize, Serialize};

use crate::{Actor, Name, Reason, StopId, words::word_list};

word_list! {
    /// From widest to narrowest.
    pub enum ScopeType { Fleet, Tenant, Agent }
}

word_list! {
    /// Who stands behind a stop, and so who may lift it.
    pub enum StopKind {
        /// One of the tenant's operators.
        Tenant,
        /// It is in every tenant's ledger.
        Fleet,
        /// The tenant does not want this agent to work for it.
        Decline,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stop {
    pub stop: StopId,
    pub scope_type: ScopeType,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope_ref: Option<Name>,
    pub stop_kind: StopKind,
}

impl Stop {
    pub fn covers(&self, by: &Actor) -> bool {
        match self.scope_type {
            ScopeType::Fleet | ScopeType::Tenant => true,
            ScopeType::Agent => by.agent().is_some() && by.agent() == self.scope_ref.as_ref(),
        }
    }

    pub fn reason(&self) -> Reason {
        match (self.scope_type, self.stop_kind) {
            (ScopeType::Fleet, _) => Reason::FleetStopped,
            (ScopeType::Tenant, _) => Reason::Stopped,
            (ScopeType::Agent, StopKind::Decline) => Reason::AgentDeclined,
            (ScopeType::Agent, StopKind::Tenant | StopKind::Fleet) => Reason::AgentPaused,
        }
    }
}
