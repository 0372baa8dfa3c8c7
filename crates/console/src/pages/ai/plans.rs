//! A plan: its steps with their exact calls, and how far it has got.

use ambit_core::{
    PlanId, json,
    plan::{PlanState, StepState},
};
use ambit_runtime::{
    Result,
    api::{GraphNode, PlanFilter, PlanView, Preflight, StepView},
};
use futures_util::future::try_join_all;

use super::{plan_controls, tasks};
use crate::{
    page::Page,
    pages::{evidence, inbox, ledger, links},
    roles,
    ui::*,
    visit::Visit,
    words::{self, counted, label, listed, sentence, spoken},
};

const MOST_LATEST: u32 = 10;

fn state(plan: &PlanView) -> Html {
    badge(ledger::tone_of(Some(&plan.state.to_string())), spoken(plan.state))
}

pub(super) async fn show(visit: Visit) -> Result<Page> {
    page(&visit, &visit.caller.plan(visit.id()?).await?, None).await
}

pub(super) async fn page(
    visit: &Visit,
    plan: &PlanView,
    preflight: Option<Preflight>,
) -> Result<Page> {
    let stopped = plan.stop_reason.map(|why| {
        notice(Tone::Bad, format!("It stopped: {}", why.meaning()), quoted(plan.reason.as_ref()))
    });
    let untrusted = (plan.untrusted && !plan.state.is_finished()).then(|| {
        let why = "Text that it read could have steered it. Go by the calls, not by its words.";
        notice(Tone::Warn, "Its author had read untrusted content", why)
    });
    let limits = plan.limitations.iter().map(|it| mark(Tone::Plain, quoted(it)));
    let intent = html![
        passage(plan.intent.as_ref()),
        (!plan.limitations.is_empty()).then(|| subheading("What it does not cover")),
        checklist(limits)
    ];
    let order =
        if plan.any_order { "Its calls may run in any order." } else { "They run in this order." };
    let (references, sees_tasks) = (&plan.references, visit.may(roles::TASKS));
    let cited = references
        .evidence
        .iter()
        .zip(1..)
        .map(|(id, number)| links::to(id, format!("Call {number}")));
    let details = fields()
        .with("Task", plan.task_id.filter(|_| sees_tasks).map(|id| links::to(id, Html::text(id))))
        .with("Systems", listed(&references.systems))
        .with("Sources", listed(references.sources.iter().map(|it| label(it))))
        .with("Rests on", Html::join(cited.filter(|_| visit.may(roles::CALLS)), ", "))
        .with("Approved by", listed(plan.approvals.iter().map(|it| &it.person)))
        .with("Policy", format!("Version {}", plan.policy_version))
        .with(
            "Evidence",
            evidence::link_to(visit, plan.plan_id).filter(|_| plan.receipt.is_some()),
        );
    let ids = fields().with("Id", code(plan.plan_id)).with("Digest", code(plan.digest));
    let calls = plan.steps.iter().filter(|step| step.tool.is_some()).count();
    let place = if plan.state == PlanState::InReview || !sees_tasks {
        &inbox::PLACE
    } else {
        &tasks::PLACE
    };
    Ok(Page::under(place, format!("A plan with {}", counted(calls, "call")))
        .badges(state(plan))
        .lead(html![
            "Made by ",
            links::actor(&plan.author),
            " ",
            when(plan.created_at),
            ". ",
            prose(&sentence(&plan.message))
        ])
        .first(preflight.map(|it| preflight_panel(&it)))
        .first(stopped)
        .first(untrusted)
        .first(panel("What it means to do", intent))
        .first(
            panel("Steps", timeline(plan.steps.iter().map(|step| step_row(visit, step, true))))
                .note(order),
        )
        .side(plan_controls::panels(visit, plan).await?)
        .side(panel("Details", html![details, fold("Id and digest", ids)])))
}

fn step_row(visit: &Visit, step: &StepView, is_whole: bool) -> Row {
    let name =
        step.action.as_deref().or(step.tool.as_deref()).map_or_else(|| spoken(step.kind), label);
    let title = format!("{}. {name}", step.step);
    let title =
        step.call_id.map_or_else(|| Html::from(&title), |id| links::if_open(visit, id, &title));
    let arguments = step.arguments.as_ref().map(|it| match is_whole {
        true => inset(html![
            data(it.get()),
            fold("Exactly as listed", verbatim(json::indented(it.get())))
        ]),
        false => paragraph(gist(it.get())),
    });
    let meta = html![" · ";
        step.undoes_step.map(|number| format!("Takes back step {number}")),
        step.until.map(|at| html!["Ends ", when(at)]),
        step.to.as_ref().map(|person| format!("To {person}")),
        Html::join(step.blocked_by.iter().map(|why| prose(&sentence(why))), " "),
        step.reference.as_ref().map(|it| html!["Reference ", quoted(it)]),
        quoted(step.reason.as_ref()),
    ];
    let tone = ledger::tone_of(Some(&step.state.to_string()));
    let state = (step.state != StepState::Pending).then(|| badge(tone, spoken(step.state)));
    mark(tone, title)
        .detail(html![quoted(step.summary.as_ref()), arguments])
        .meta(meta)
        .end(html![step.tier.map(words::tier), state])
}

fn preflight_panel(preflight: &Preflight) -> Panel {
    let steps = preflight.steps.iter().map(|step| {
        let failed: Vec<_> = step.checks.iter().filter(|check| !check.passed).collect();
        let faults = failed.iter().map(|check| {
            paragraph(html![strong(spoken(check.check)), ": ", prose(&check.details.join("; "))])
        });
        let passed = step
            .checks
            .iter()
            .filter(|check| check.passed)
            .map(|it| spoken(it.check).to_lowercase());
        let title =
            format!("{}. {}", step.step, step.tool.as_deref().map(label).unwrap_or_default());
        let end = if step.approved && failed.is_empty() {
            badge(Tone::Good, "Approved")
        } else {
            words::verdict(step.verdict)
        };
        mark(if failed.is_empty() { Tone::Good } else { Tone::Bad }, title)
            .detail(faults.collect::<Html>())
            .meta(format!("Passed: {}.", listed(passed)))
            .end(end)
    });
    let verdict =
        if preflight.passed { badge(Tone::Good, "Passed") } else { badge(Tone::Bad, "Blocked") };
    let steps = checklist(steps).or(|| paragraph("No call is left to make."));
    panel("Preflight", steps).note("Worked out just now from Ambit's own records.").corner(verdict)
}

/// For the page of a task or a session: each of these plans in brief, with the way to run it.
pub(super) async fn briefs(visit: &Visit, nodes: &[GraphNode]) -> Result<Html> {
    let ids: Vec<PlanId> = nodes.iter().filter_map(|node| node.id.parse().ok()).collect();
    let plans = try_join_all(ids.into_iter().map(|id| visit.caller.plan(id))).await?;
    let briefs = plans.iter().map(|plan| {
        let open = button(Weight::Usual, links::path(plan.plan_id), "Open the plan");
        panel(
            "Plan",
            html![
                timeline(plan.steps.iter().map(|step| step_row(visit, step, false))),
                stack(open)
            ],
        )
        .keyed(plan.plan_id)
        .note(quoted(plan.intent.as_ref()))
        .corner(state(plan))
    });
    Ok(briefs.collect())
}

/// Plans are also made outside tasks, so they have a list of their own.
pub(super) async fn latest(visit: &Visit) -> Result<Panel> {
    let plans = visit
        .caller
        .plans(PlanFilter { limit: Some(MOST_LATEST), ..PlanFilter::default() })
        .await?;
    let listed = plans.items.iter().map(|plan| {
        let title = plan.intent.as_deref().map_or("A plan".into(), |it| quoted(clipped(it)));
        row(Icon::Plan, ledger::tone_of(Some(&plan.state.to_string())), title)
            .to(links::path(plan.plan_id))
            .meta(html![" · "; spoken(plan.state), plan.author.name(), when(plan.created_at)])
    });
    Ok(panel("Latest plans", rows(listed)))
}
