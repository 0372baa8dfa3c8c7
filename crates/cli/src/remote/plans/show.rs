//! Plans, as people read them. Other people's text is made safe.

use ambit_core::{
    Verdict, json,
    plan::{References, StepState, SystemStanding},
};
use ambit_runtime::api::{PlanApplied, PlanView, Preflight, SessionGrounds, StepView};
use anyhow::Result;

use crate::{
    output::{Output, safe},
    remote::words::{fields, listed, or_dash, preview, relative, spoken},
};

pub fn table(out: &Output, plans: &[PlanView]) -> Result<()> {
    if plans.is_empty() {
        return out.line("There are no such plans.");
    }
    let rows = plans.iter().map(|plan| {
        let settled = plan.steps.iter().filter(|step| step.state.is_settled()).count();
        [
            plan.plan_id.to_string(),
            plan.author.name().into(),
            plan.state.to_string(),
            format!("{settled} of {}", plan.steps.len()),
            relative(plan.updated_at),
            or_dash(plan.intent.as_ref().map(|intent| preview(intent, 48))),
        ]
    });
    out.table(["plan", "author", "state", "steps", "updated", "intent"], rows)
}

pub fn plan(out: &Output, plan: &PlanView) -> Result<()> {
    out.show(plan, || out.line(describe(plan)))
}

fn any(list: String) -> Option<String> {
    Some(list).filter(|list| !list.is_empty())
}

fn section(heading: &str, lines: impl IntoIterator<Item = String>) -> String {
    let lines: String = lines.into_iter().map(|line| format!("\n  {}", safe(&line))).collect();
    if lines.is_empty() { lines } else { format!("\n\n{heading}{lines}") }
}

/// What an approver is shown before deciding.
pub fn describe(plan: &PlanView) -> String {
    let head = fields([
        ("Intent", plan.intent.clone()),
        ("State", Some(format!("{}. {}", plan.state, plan.message))),
        ("Reason", plan.reason.clone()),
        ("Task", plan.task_id.map(|task| task.to_string())),
        ("Order", plan.any_order.then(|| "its calls may run in any order".into())),
        ("Untrusted", plan.untrusted.then(|| "its author had read untrusted content".into())),
        ("Expires", plan.deadline.map(relative)),
    ]);
    let sections = [
        section("Steps", plan.steps.iter().flat_map(step)),
        section("Limitations", plan.limitations.clone()),
        section("References", references(&plan.references)),
        section("Systems", plan.systems.iter().map(|it| system(plan, it))),
    ];
    format!("{}: a plan by {}\n{head}{}", plan.plan_id, plan.author.name(), sections.concat())
}

fn step(step: &StepView) -> Vec<String> {
    let why = step.stop_reason.map(|why| format!(", {}", spoken(why))).unwrap_or_default();
    let summary = step.summary.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
    let arguments = step.arguments.as_ref().map(|it| json::compact(it.get())).unwrap_or_default();
    let terms = step.terms.as_ref().filter(|_| step.state.is_startable()).map(|terms| {
        let given = any(listed(&step.approved_by)).map(|it| format!("; approved by {it}"));
        let (count, people, proof) = (terms.approvals, listed(&*terms.approvers), terms.proof);
        format!("takes {count} of {people}, with a {proof}{}", given.unwrap_or_default())
    });
    let details = [
        step.tool.as_ref().map(|tool| format!("{tool} ({}) {arguments}", or_dash(step.tier))),
        step.undoes_step.map(|undone| format!("takes back step {undone}, if the plan stops")),
        step.undoes_call.map(|undone| format!("takes back {undone}")),
        step.until.map(|until| format!("until {until}")),
        step.to.as_ref().map(|to| format!("to {to}")),
        terms,
        step.call_id.map(|call| call.to_string()),
        step.reference
            .as_ref()
            .map(|it| format!("{} knows it as {it}", or_dash(step.system.as_ref()))),
        step.reason.clone(),
    ];
    let blocks = step.blocked_by.iter().filter(|_| step.state == StepState::Blocked).cloned();
    let details =
        details.into_iter().flatten().chain(blocks).map(|line| format!("    {}", line.trim_end()));
    let head = format!("{:>2}. {} [{}{why}]{summary}", step.step, spoken(step.kind), step.state);
    std::iter::once(head).chain(details).collect()
}

fn references(references: &References) -> Vec<String> {
    let lists = [
        ("sources", listed(&references.sources)),
        ("systems", listed(&references.systems)),
        ("retrieval policies", listed(&references.retrieval_policies)),
        ("evidence", listed(&references.evidence)),
        ("reviews", listed(&references.reviews)),
    ];
    lists.into_iter().filter_map(|(kind, list)| Some(format!("{kind}: {}", any(list)?))).collect()
}

fn system(plan: &PlanView, standing: &SystemStanding) -> String {
    let decisions = standing.each().map(|(matter, decision)| {
        let Some(decision) = decision else {
            let mut owed = plan.decisions_owed.iter();
            let owed = owed.find(|it| (&it.system, it.matter) == (&standing.system, matter));
            let by = owed.and_then(|it| any(listed(&it.deciders))).map(|it| format!(" (ask {it})"));
            return format!("{} MISSING{}", spoken(matter), by.unwrap_or_default());
        };
        let answer =
            decision.value.as_deref().unwrap_or(if decision.allowed { "allow" } else { "deny" });
        format!("{} {answer} ({})", spoken(matter), decision.by.as_deref().unwrap_or("policy"))
    });
    format!("{}: {}", standing.system, decisions.join(", "))
}

/// The calls that still lack approval.
pub fn owed(plan: &PlanView) -> String {
    let lacks = |step: &&StepView| {
        step.state.is_startable()
            && step
                .terms
                .as_ref()
                .is_some_and(|it| step.approved_by.len() < usize::from(it.approvals))
    };
    let steps = plan.steps.iter().filter(lacks).map(|step| step.step);
    format!("These steps need someone else's too, or a passkey: {}.", listed(steps))
}

pub fn preflight(preflight: &Preflight) -> String {
    let steps = preflight.steps.iter().map(|step| {
        let outcome = match step.verdict {
            Verdict::Deny => "is blocked",
            Verdict::HandOver => "passes, and would be handed over",
            Verdict::Hold => "passes, and would be held",
            Verdict::Run => "passes, and would run",
        };
        let rule = step.rule.as_ref().filter(|_| step.verdict != Verdict::Deny);
        let rule = rule.map(|rule| format!(" (the rule {rule} is not met)")).unwrap_or_default();
        let failed =
            step.checks.iter().flat_map(|it| it.details.iter().map(|detail| (it.check, detail)));
        let failed: String =
            failed.map(|(check, it)| format!("\n  {check}: {}", safe(it))).collect();
        format!("Step {}, {}, {outcome}{rule}{failed}", step.step, or_dash(step.tool.as_ref()))
    });
    any(steps.collect::<Vec<_>>().join("\n")).unwrap_or("It has no call left to make.".into())
}

pub fn applied(out: &Output, applied: &PlanApplied) -> Result<()> {
    for call in &applied.calls {
        let step = applied.plan.steps.iter().find(|step| step.step == call.step);
        let reference = step.and_then(|it| it.reference.as_ref()).map(|it| format!(", as {it}"));
        let joined = call.decision.joined.then(|| ". That is an earlier, identical call.".into());
        let why = joined.or(call.decision.message.as_ref().map(|message| format!(". {message}")));
        let (id, more) = (or_dash(call.decision.call_id), reference.or(why).unwrap_or_default());
        out.line(format_args!(
            "Step {}: {id} is {}{}",
            call.step,
            call.decision.status,
            safe(&more)
        ))?;
    }
    out.line(&applied.plan.message)
}

pub fn grounds(grounds: &SessionGrounds) -> String {
    let policy = grounds.policy.iter().map(|it| {
        format!("version {}, level {}, tools {}", it.version, it.level, listed(&it.tools))
    });
    let approvals = grounds.approvals.iter().map(|it| {
        let people = listed(it.approved_by.iter().map(|person| person.name()));
        format!("{} by {people} at {}, under version {}", it.of, it.at, it.policy_version)
    });
    let sections = [
        section("Policy", policy),
        section("References", references(&grounds.references)),
        section("Plans", grounds.plans.iter().map(ToString::to_string)),
        section("Approvals", approvals),
    ];
    format!("{}{}", grounds.session_id, sections.concat())
}
