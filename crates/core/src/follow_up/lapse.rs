//! When a warning that a license will lapse has been dealt with. That takes the policy's bar to
//! say, so no entry says it.

use super::FollowUp;
use crate::{
    Name, Time,
    license::{Licenses, VALID_FOR, WARNING},
    policy::Policy,
};

/// The concern that all such warnings share.
pub const LAPSES: &str = "lapses";

/// Each of its actions has been licensed anew, or its version has left the policy.
pub fn is_lapse_over(warning: &FollowUp, licenses: &Licenses, policy: &Policy, now: Time) -> bool {
    let matter = &warning.matter;
    let version = policy.agent(&matter.about).map(|agent| &agent.contract.version);
    let Some(version) = version.filter(|it| matter.agent_version.as_ref() == Some(it)) else {
        return true;
    };
    let Some(evidence) = licenses.versions.get(version) else { return false };
    let licensed: Vec<_> = evidence.licensed(&policy.licenses, now).collect();
    let is_renewed = |action: &Name| {
        let ends = || licensed.iter().filter(|(it, _)| *it == action).map(|(_, until)| *until);
        ends().any(|until| until >= warning.opened_at + VALID_FOR)
            && ends().all(|until| until > warning.opened_at + WARNING)
    };
    matter.actions.iter().all(is_renewed)
}
