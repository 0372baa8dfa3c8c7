//! What the visitor can do about a plan: approve it, rule on its systems, or run it.

use ambit_core::{
    PlanId, Role, StopReason, approval::Proof, config::SystemMatter, plan::PlanState,
};
use ambit_runtime::{
    Result,
    api::{ApplyPlan, Approve, DecideSystem, DecisionOwed, MoveStep, PlanView, StopPlan},
};

use super::plans;
use crate::{
    pages::call::passkey_hint,
    serve::Then,
    ui::*,
    visit::{Pairs, Visit, no_such_form},
    words::{counted, label, listed, pairs, spoken},
};

pub(super) async fn panels(visit: &Visit, plan: &PlanView) -> Result<Html> {
    if plan.state.is_finished() {
        return Ok(Html::default());
    }
    let approval = approval(visit, plan).await?;
    let rulings = plan.decisions_owed.iter().map(|owed| ruling(visit, owed));
    Ok(html![approval, rulings.collect::<Html>(), handed(visit, plan), running(visit, plan)])
}

/// Whoever a step is handed to can say that it is done, whatever their roles.
fn handed(visit: &Visit, plan: &PlanView) -> Html {
    let own = plan.steps.iter().filter(|step| {
        plan.state != PlanState::Draft
            && step.state.is_startable()
            && step.to.as_deref() == Some(visit.name())
    });
    let panels = own.map(|step| {
        let form = (visit.form_for("move", step.step).hidden("step", step.step))
            .chips("state", "Mark it as", pairs([("done", "Done"), ("skipped", "Skipped")]))
            .required()
            .reason("What did you do?");
        let title = format!("Step {} is handed to you", step.step);
        panel(&title, form.submit(Weight::Primary, "Record it"))
    });
    panels.collect()
}

async fn approval(visit: &Visit, plan: &PlanView) -> Result<Option<Panel>> {
    if plan.state != PlanState::InReview
        || !visit.is(Role::Approver)
        || plan.author == *visit.caller.actor()
    {
        return Ok(None);
    }
    let all: Vec<_> = plan.steps.iter().filter_map(|step| step.terms.as_ref()).collect();
    let own: Vec<_> =
        all.iter().filter(|it| it.approvers.iter().any(|name| **name == *visit.name())).collect();
    if own.is_empty() && !all.is_empty() {
        return Ok(None);
    }
    let proof = own.iter().map(|terms| terms.proof).max().unwrap_or(Proof::Token);
    let title = match (own.len(), proof) {
        (0, _) => "Approve".into(),
        (calls, Proof::Token) => format!("Approve {}", counted(calls, "call")),
        (calls, Proof::Passkey) => format!("Approve {} with a passkey", counted(calls, "call")),
    };
    let note = "Only these exact calls. Each must still pass its preflight, and anything else is held as usual.";
    let controls = html![
        passkey_hint(visit, proof).await?,
        visit.approval(plan.plan_id, plan.digest, proof).note(note).submit(Weight::Primary, title),
        visit.form("reject").reason("Why not?").folded("Reject", Weight::Grave, "Reject this plan"),
    ];
    let expiry = plan.deadline.map(|at| html!["It expires ", when(at), "."]);
    Ok(Some(panel("Your decision", stack(controls)).note(expiry)))
}

fn ruling(visit: &Visit, DecisionOwed { system, matter, deciders }: &DecisionOwed) -> Panel {
    let title = format!("{} of {system}", spoken(matter));
    if !deciders.iter().any(|name| **name == *visit.name()) {
        let who = if deciders.is_empty() { "a change of policy".into() } else { listed(deciders) };
        return panel(&title, paragraph(format!("This decision waits for {who}.")));
    }
    let form = (visit.form_for("rule", format!("{system} {matter}")).hidden("system", system))
        .hidden("matter", matter)
        .chips(
            "answer",
            "May this plan use it?",
            pairs([("yes", "Yes"), ("no", "No, and stop the plan")]),
        )
        .required();
    let form = match matter {
        SystemMatter::SourceOwner => form,
        SystemMatter::Classification => {
            let classes = visit.caller.policy().plans.config.classifications.clone();
            form.menu(
                "classification",
                "What it holds is",
                "",
                classes.iter().map(|it| (it.to_string(), label(it))),
            )
        }
        SystemMatter::Retention => {
            form.line("retention", "It keeps what is written for", "").hint("Such as 90d.")
        }
    };
    panel(&title, form.reason("Why?").submit(Weight::Primary, "Record it"))
}

fn running(visit: &Visit, plan: &PlanView) -> Option<Panel> {
    if !visit.is(Role::Operator) && plan.author != *visit.caller.actor() {
        return None;
    }
    let apply = plan.steps.iter().any(|step| step.can_apply).then(|| {
        let title = if plan.state == PlanState::Stopping { "Roll back" } else { "Apply" };
        visit
            .form("apply")
            .meaning(title)
            .note("Each call goes through the gate in its turn.")
            .submit(Weight::Primary, title)
    });
    let review = matches!(plan.state, PlanState::Draft | PlanState::Ready)
        .then(|| visit.form("request-review").submit(Weight::Usual, "Request review"));
    let open = plan.steps.iter().filter(|step| step.state.is_startable());
    let open: Vec<_> = open
        .map(|step| {
            (
                step.step.to_string(),
                format!(
                    "{}. {}",
                    step.step,
                    step.tool.as_deref().map_or_else(|| spoken(step.kind), label)
                ),
            )
        })
        .collect();
    let move_on = (!open.is_empty()).then(|| {
        (visit.form("move").menu("step", "Step", "", open))
            .chips("state", "Mark it as", pairs([("done", "Done"), ("skipped", "Skipped")]))
            .required()
            .reason("Why?")
            .folded("Move a step on", Weight::Primary, "Move it on")
    });
    let causes = StopReason::ALL.iter().map(|it| (it.to_string(), label(it.meaning())));
    let stop = visit.form("stop").menu("cause", "Because", "", causes).reason("In your own words");
    let controls = html![
        apply,
        visit.form("preflight").submit(Weight::Usual, "Run the preflight"),
        review,
        move_on,
        stop.folded("Stop the plan", Weight::Grave, "Stop it"),
    ];
    Some(panel("Run it", stack(controls)))
}

pub(super) async fn act(visit: Visit, intent: String, form: Pairs) -> Result<Then> {
    let (caller, id, reason): (_, PlanId, _) = (&visit.caller, visit.id()?, form.because().reason);
    match &*intent {
        "approve" => {
            let approval = Approve { digest: form.required("digest")? };
            return visit.approver(&form)?.approve_plan(id, approval).await.map(|_| Then::Decided);
        }
        "reject" => return caller.reject_plan(id, form.because()).await.map(|_| Then::Decided),
        "preflight" => {
            let (preflight, plan) = (caller.preflight_plan(id).await?, caller.plan(id).await?);
            return Ok(Then::Show(plans::page(&visit, &plan, Some(preflight)).await?.into()));
        }
        // What came of each call is on its step, and may be a refusal.
        "apply" => {
            return caller
                .apply_plan(id, ApplyPlan::default())
                .await
                .map(|_| Then::Go(visit.path.clone()));
        }
        "request-review" => caller.request_plan_review(id).await?,
        "move" => {
            caller
                .move_step(
                    id,
                    MoveStep {
                        step: form.required("step")?,
                        state: form.required("state")?,
                        reason,
                    },
                )
                .await?
        }
        "stop" => {
            caller.stop_plan(id, StopPlan { stop_reason: form.required("cause")?, reason }).await?
        }
        "rule" => {
            let allowed = form.text("answer") == "yes";
            let decision = DecideSystem {
                system: form.required("system")?,
                matter: form.required("matter")?,
                allowed,
                classification: form.optional("classification")?.filter(|_| allowed),
                retention: form.optional("retention")?.filter(|_| allowed),
                reason,
            };
            caller.decide_plan(id, decision).await?
        }
        _ => return Err(no_such_form()),
    };
    Ok(Then::Recorded)
}
