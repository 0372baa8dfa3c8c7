//! What the visitor can do about a call.

use ambit_core::{
    CallId, Role, Status, Tier,
    approval::{Proof, Terms},
};
use ambit_runtime::{
    Result,
    api::{Approve, CallView, Outcome, Resolve},
};

use crate::{
    pages::ai::reviews,
    serve::Then,
    ui::*,
    visit::{Pairs, Visit, invalid, no_such_form},
    words::{listed, pairs},
};

pub(super) async fn panel_of(visit: &Visit, call: &CallView) -> Result<Html> {
    Ok(match (call.status, &call.terms) {
        (Status::Held, Some(terms)) => held(visit, call, terms).await?.into(),
        (Status::Unknown, _) => unknown(visit).into(),
        (status, _) if !status.is_open() => reviews::of_call(visit, call).into(),
        _ => Html::default(),
    })
}

async fn held(visit: &Visit, call: &CallView, terms: &Terms) -> Result<Panel> {
    let is_own = call.by == *visit.caller.actor();
    let is_among = |people: &[ambit_core::Name]| people.iter().any(|name| **name == *visit.name());
    let decides = visit.is(Role::Approver) && is_among(&terms.approvers) && !is_own;
    let progress = (terms.approvals > 1).then(|| {
        let given =
            call.approved_by.iter().map(|name| mark(Tone::Good, format!("{name} approved")));
        let owed = (call.approved_by.len()..terms.approvals.into())
            .map(|at| mark(Tone::Warn, if at == 0 { "A first person" } else { "Another person" }));
        checklist(given.chain(owed))
    });
    let reject = visit.form("reject").reason("Why not?").hint("The agent is told this.");
    let reject = reject.folded("Reject", Weight::Grave, "Reject this call");
    let controls = if is_own {
        let cancel = visit.form("cancel").note("Someone else must approve your own call.");
        cancel.submit(Weight::Usual, "Withdraw it")
    } else if !decides {
        paragraph(format!("It waits for one of: {}.", listed(terms.approvers.iter())))
    } else if is_among(&call.approved_by) && call.approved_by.len() < terms.approvals.into() {
        html![paragraph("You have approved. It needs someone else too."), reject]
    } else {
        let is_last = call.approved_by.len() + 1 >= terms.approvals.into();
        let (verb, note) = match (call.tier == Some(Tier::Irreversible), is_last) {
            (true, true) => ("Take it", "It runs at once as your own act, and cannot be undone."),
            (false, true) => ("Approve", "It is judged again, then runs exactly as shown."),
            (_, false) => ("Approve", "It runs once another person has agreed too."),
        };
        let label = match terms.proof {
            Proof::Passkey => html![Icon::Key.html(), verb, " with a passkey"],
            Proof::Token => verb.into(),
        };
        let approve = visit.approval(call.call_id, call.digest, terms.proof).note(note);
        let approve = approve.meaning(if is_last { "last" } else { "early" });
        html![
            passkey_hint(visit, terms.proof).await?,
            approve.submit(Weight::Primary, label),
            reject
        ]
    };
    let title = if decides { "Your decision" } else { "Decision" };
    let expiry = call.deadline.map(|at| html!["It expires ", when(at), "."]);
    Ok(panel(title, html![progress, stack(controls)]).note(expiry))
}

/// For someone who is asked for a passkey and has none.
pub(crate) async fn passkey_hint(visit: &Visit, proof: Proof) -> Result<Option<Html>> {
    let lacks = proof == Proof::Passkey && visit.caller.passkeys().await?.is_empty();
    Ok(lacks.then(|| notice(Tone::Info, "This takes a passkey", link("/account", "Add one first"))))
}

fn unknown(visit: &Visit) -> Panel {
    let body = match visit.is(Role::Operator) {
        true => (visit.form("resolve"))
            .chips(
                "outcome",
                "What does the system itself show?",
                pairs([("completed", "It happened"), ("failed", "It did not happen")]),
            )
            .required()
            .reason("How do you know?")
            .submit(Weight::Primary, "Record the outcome"),
        false => paragraph("An operator must find out from the system itself."),
    };
    panel("Resolve it", body).note("Until then, repeats of it are held off.")
}

pub(crate) async fn act(visit: Visit, intent: String, form: Pairs) -> Result<Then> {
    let (caller, id): (_, CallId) = (&visit.caller, visit.id()?);
    match &*intent {
        "approve" => {
            let approval = Approve { digest: form.required("digest")? };
            visit.approver(&form)?.approve(id, approval).await?
        }
        "reject" => caller.reject(id, form.because()).await?,
        "cancel" => caller.cancel(id).await?,
        "resolve" => {
            let outcome = match form.text("outcome") {
                "completed" => Outcome::Completed,
                "failed" => Outcome::Failed,
                _ => return Err(invalid("say whether it happened")),
            };
            caller.resolve(id, Resolve { outcome, reason: form.because().reason }).await?
        }
        "review" => return reviews::review_call(&visit, id, &form).await,
        _ => return Err(no_such_form()),
    };
    Ok(Then::Decided)
}
