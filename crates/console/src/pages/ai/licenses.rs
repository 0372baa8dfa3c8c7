//! What an agent's licenses rest on, and taking them away or giving them back.

use ambit_core::{
    admit::RESTORERS,
    license::{Grade, Graded, Leave, Measure},
    rollout::Stage,
};
use ambit_runtime::api::{AgentView, LicenseView};

use crate::{
    pages::links,
    ui::*,
    visit::Visit,
    words::{self, counted, label, listed, sentence, spoken},
};

pub(super) fn stage(agent: &AgentView) -> Html {
    let meaning = match agent.stage {
        Stage::Replay => "only against recorded cases".into(),
        Stage::Shadow => "what it would do is only recorded".into(),
        Stage::Supervised => "every effect and output is held".into(),
        Stage::Canary => {
            format!("alone on {} of tasks", words::percent(agent.canary_share.unwrap_or(0.0)))
        }
        Stage::General => return spoken(agent.stage).into(),
    };
    html![spoken(agent.stage), faint(format!(": {meaning}"))]
}

pub(super) fn demotions(visit: &Visit, agent: &AgentView) -> Option<Panel> {
    let demotions = agent.demotions.iter().map(|it| {
        let cause = it
            .call_id
            .map(|id| links::if_open(visit, id, "the call"))
            .or(it.output_id.map(|id| links::if_open(visit, id, "the output")));
        row(Icon::Alert, Tone::Warn, format!("Demoted: {}", it.cause.meaning()))
            .detail(quoted(it.reason.as_ref()))
            .meta(html![" · "; it.by.as_ref().map(|by| by.name()), when(it.at), cause])
    });
    let restore = match agent.restorers.iter().any(|name| **name == *visit.name()) {
        true => (visit.form("restore").reason("What happened, and why will it not happen again?"))
            .folded("Restore its license", Weight::Primary, "Restore it"),
        false => paragraph(format!("It can be restored by one of: {}.", listed(&agent.restorers))),
    };
    (!agent.demotions.is_empty())
        .then(|| panel("", html![rows(demotions), stack(restore)]).keyed("demotions"))
}

pub(super) fn demote_form(visit: &Visit, agent: &AgentView) -> Option<Html> {
    let acts_alone = agent.lapses_at.is_some() || agent.waiver.is_some();
    (acts_alone && agent.demotions.is_empty() && visit.may(RESTORERS)).then(|| {
        let form = visit
            .form("demote")
            .reason("Why?")
            .note("It goes on working, and a person approves each change.");
        form.folded("Demote it", Weight::Grave, "Demote it now")
    })
}

pub(crate) fn evidence(licenses: &[LicenseView]) -> Html {
    let folds =
        licenses.iter().filter(|it| !it.by_run.is_empty() || !it.by_record.is_empty()).map(|it| {
            let cases =
                if &*it.case_type == "*" { String::new() } else { format!(" on {}", it.case_type) };
            let standing = match it.rests_on {
                Some(Leave::License) => "licensed by an evaluation",
                Some(Leave::Record) => "licensed by its supervised record",
                Some(Leave::Waiver) => "waived",
                None => "not licensed",
            };
            let part = |title, grades: &[Graded]| {
                (!grades.is_empty())
                    .then(|| html![subheading(title), checklist(grades.iter().map(grade))])
            };
            let body =
                html![part("Evaluation", &it.by_run), part("Supervised record", &it.by_record)];
            fold(&format!("{}{cases}: {standing}", label(&it.action)), body)
        });
    folds.collect()
}

fn grade(it: &Graded) -> Row {
    let tone = match it.grade {
        Grade::Met => Tone::Good,
        Grade::NotProven => Tone::Warn,
        Grade::Failed => Tone::Bad,
    };
    let figure = |value: f64| match it.measure {
        Measure::Latency => format!("{value:.1} s"),
        Measure::Cost => format!("${value:.3}"),
        _ => format!("{:.1}%", value * 100.0),
    };
    let side = if it.measure.is_better_high() { "least" } else { "most" };
    let detail = match (it.measure, it.value) {
        (Measure::FairnessReview | Measure::Forbidden, _) => sentence(&it.to_string()),
        (_, None) => format!("Not measured. It takes at {side} {}.", figure(it.threshold)),
        (_, Some(value)) => {
            let worst =
                it.bound.map(|bound| format!(", at worst {}", figure(bound))).unwrap_or_default();
            format!(
                "{} of {}{worst}. It takes at {side} {}.",
                figure(value),
                counted(it.cases, "case"),
                figure(it.threshold)
            )
        }
    };
    mark(tone, spoken(it.measure)).meta(detail).end(spoken(it.grade))
}
