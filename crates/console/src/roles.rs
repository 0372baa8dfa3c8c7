//! Who is offered what. The runtime decides; these only keep a page from asking for a panel that
//! would be refused, which would put a refusal in the ledger at every look.

use ambit_core::Role::{self, *};

pub(crate) const CALLS: &[Role] = &[Auditor, Operator, Owner, Approver];
pub(crate) const CHANGES: &[Role] = &[Owner, Operator, Auditor];
pub(crate) const FOLLOW_UPS: &[Role] = &[Operator, Owner, Approver, Reviewer, Auditor];
pub(crate) const FOLLOW_UP_WORK: &[Role] = &[Operator, Owner, Approver, Reviewer];
pub(crate) const LEDGER: &[Role] = CALLS;
pub(crate) const LIFTS: &[Role] = &[Operator, FleetOperator, Owner, Auditor];
pub(crate) const SIMULATOR: &[Role] = &[Owner, Operator, Auditor];
pub(crate) const STOPPING: &[Role] = &[Operator, FleetOperator];
pub(crate) const TASKS: &[Role] = &[Dispatcher, Operator, Auditor, Owner, Approver];
pub(crate) const PACKETS: &[Role] = &[Dispatcher, Auditor];
pub(crate) const OUTPUTS: &[Role] = &[Reviewer, Auditor, Operator, Owner, Dispatcher, Approver];
pub(crate) const WATCHES: &[Role] = &[Reviewer, Operator, Auditor];
pub(crate) const QUALITY: &[Role] = &[Owner, Operator, Auditor, Reviewer, Evaluator];
