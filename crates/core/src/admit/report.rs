//! What the caller of a tool that it runs itself says came of it.

use super::{
    Principal, Refusal, Rows, Step, check_token, count_completed, current, deliver, settle,
};
use crate::{
    Key, Status,
    call::Call,
    event::{Attached, Ended},
};

/// Takes one report for each call that was let run. `marks` are those that it has completed.
pub fn report_outcome(
    rows: &mut dyn Rows,
    principal: &Principal,
    ended: Ended,
    attached: Attached,
    marks: &[Key],
) -> Step<Call> {
    check_token(rows, principal.via)?;
    let call = current(rows, ended.call)?;
    if call.asked.by != principal.actor || !call.asked.run_by_caller {
        return Err(Refusal::NoSuch("call").into());
    }
    if !matches!(call.status, Status::Running | Status::Unknown) {
        return Err(Refusal::CallIs(call.status).into());
    }
    if !marks.is_empty() {
        count_completed(rows, ended.call, marks)?;
    }
    let call = settle(rows, ended, attached, true)?;
    // The caller had the outcome first, so the same request from now on is a new call.
    deliver(rows, &call)?;
    Ok(call)
}
