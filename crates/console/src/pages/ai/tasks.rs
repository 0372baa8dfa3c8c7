//! Work that is owed, and each attempt at it.

use ambit_core::{Role, task::TaskState};
use ambit_runtime::{
    Result,
    api::{TaskFilter, TaskView},
};
use futures_util::future::try_join_all;

use super::{plans, sessions};
use crate::{
    frame::Place,
    page::Page,
    pages::{call, evidence, ledger, links},
    roles,
    serve::Then,
    ui::*,
    visit::{Pairs, Visit, no_such_form},
    words::{label, spoken},
};

pub(crate) static PLACE: Place = Place {
    path: "/tasks",
    title: "Tasks",
    about: "Work that is owed, and its sessions",
    icon: Icon::Task,
    roles: roles::TASKS,
};

fn tone(task: &TaskView) -> Tone {
    ledger::tone_of(Some(&task.state.to_string()))
}

fn state(task: &TaskView) -> Html {
    let text = if task.state == TaskState::NeedsPerson {
        "Needs a person".into()
    } else {
        spoken(task.state)
    };
    badge(tone(task), text)
}

fn title(task: &TaskView) -> Html {
    html![" · "; label(&task.labels.task_type), task.matter.as_ref().map(|it| quoted(clipped(&it.subject)))]
}

pub(super) async fn list(visit: Visit) -> Result<Page> {
    let filter = TaskFilter {
        state: visit.query.optional("state")?,
        newest: true,
        cursor: visit.cursor(),
        limit: Some(30),
    };
    let tasks = visit.caller.tasks(filter).await?;
    let listed = tasks.items.iter().map(|task| {
        row(Icon::Task, tone(task), title(task))
            .to(links::path(task.labels.task_id))
            .detail(task.matter.as_ref().map(|it| quoted(clipped(&it.objective))))
            .meta(html!["Queue ", &task.labels.queue, " · ", when(task.created_at)])
            .end(state(task))
    });
    let next = "A dispatcher makes one with `POST /v1/tasks`, and an agent claims it.";
    let listed = rows(listed).or(|| empty(Icon::Task, "No such tasks", prose(next)));
    let states = [
        ("", "All"),
        ("queued", "Queued"),
        ("running", "Running"),
        ("waiting", "Waiting"),
        ("needs_person", "Needs a person"),
        ("completed", "Completed"),
    ];
    Ok(Page::at(&PLACE)
        .lead("A task stays owed until a session, or a person, completes it.")
        .first(visit.tabs("state", states))
        .first(panel("", html![listed, visit.more(tasks.next)]))
        .side(plans::latest(&visit).await?))
}

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let (caller, id) = (&visit.caller, visit.id()?);
    let task = caller.task(id).await?;
    let holds = try_join_all(task.holds.iter().map(|id| caller.call_view(*id)));
    let (graph, holds) = tokio::try_join!(
        visit.ask(roles::CALLS, caller.graph(id.to_string())),
        visit.ask(roles::CALLS, holds)
    )?;
    let nodes = graph.map(|graph| graph.nodes).unwrap_or_default();
    let decision = (task.state == TaskState::NeedsPerson && visit.is(Role::Operator)).then(|| {
        let retry = visit.form("retry").reason("What has changed?").folded(
            "Put it back in its queue",
            Weight::Primary,
            "Requeue it",
        );
        let complete = visit.form("complete").reason("What did you do?").folded(
            "I did it myself",
            Weight::Primary,
            "Complete it",
        );
        panel("Your decision", stack(html![retry, complete])).note("Its attempts are used up.")
    });
    let (labels, case) = (&task.labels, task.matter.as_ref().and_then(|it| it.case.as_ref()));
    let details = fields()
        .with("Subject", task.matter.as_ref().map(|it| quoted(&it.subject)))
        .with("Case", case.map(|it| html![" · "; quoted(it.id.as_ref()), it.case_type.as_ref(), quoted(it.stage.as_ref())]))
        .with("Queue", &labels.queue)
        .with("Channel", labels.channel.as_ref())
        .with("Sensitivity", labels.sensitivity.as_ref())
        .with("Jurisdiction", labels.jurisdiction.as_ref())
        .with("Attempts left", task.attempts_left.to_string())
        .with("Id", code(id));
    let attempts = rows(task.sessions.iter().map(sessions::session_row)).or(|| {
        empty(Icon::Agent, "No agent has taken it yet", "It waits in its queue for one that may.")
    });
    Ok(Page::under(&PLACE, title(&task))
        .badges(state(&task))
        .lead(task.matter.as_ref().map(|it| quoted(&it.objective)))
        .first(panel("Waiting for a person", rows(holds.iter().flatten().map(call::call_row))))
        .first(plans::briefs(&visit, &nodes).await?)
        .first(panel("Sessions", attempts))
        .first(panel(
            "Timeline",
            evidence::timeline_of(nodes.iter().filter(|it| it.node_type != "task")),
        ))
        .side(decision)
        .side(
            evidence::link_to(&visit, id)
                .map(|way| panel("Evidence", evidence::counts(nodes.iter())).corner(way)),
        )
        .side(panel("Details", details)))
}

pub(super) async fn act(visit: Visit, intent: String, form: Pairs) -> Result<Then> {
    match &*intent {
        "retry" => visit.caller.retry_task(visit.id()?, form.because()).await?,
        "complete" => visit.caller.complete_task(visit.id()?, form.because()).await?,
        _ => return Err(no_such_form()),
    };
    Ok(Then::Decided)
}
