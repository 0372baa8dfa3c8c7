//! How good each agent's work has been, and whether its confidence means what it says.

use ambit_core::{Level, Name, output::Band};
use ambit_runtime::{
    Result,
    api::{
        CalibrationView, Measured, QualityFilter, QualityRow, ReviewerRow, RoutingFilter, Split,
    },
};

use super::outputs::band_meaning;
use crate::{
    frame::Place,
    page::Page,
    roles,
    ui::*,
    visit::Visit,
    words::{self, counted, label, number, pairs, spoken},
};

pub(crate) static PLACE: Place = Place {
    path: "/quality",
    title: "Quality",
    about: "Reviews by segment, and calibration",
    icon: Icon::Chart,
    roles: roles::QUALITY,
};

const SPLITS: [(&str, Split, &str); 9] = [
    ("agent", Split::Agent, "Agent"),
    ("action", Split::Action, "Action"),
    ("version", Split::Version, "Version"),
    ("model", Split::Model, "Model"),
    ("prompt", Split::Prompt, "Prompt"),
    ("policy", Split::Policy, "Policy version"),
    ("cohort", Split::Cohort, "Case type"),
    ("subgroup", Split::Subgroup, "Subgroup"),
    ("reviewer", Split::Reviewer, "Reviewer"),
];
const MOST_SEGMENTS: usize = 100;
/// Without an agent picked, only so many are looked at for a curve.
const MOST_CURVES: usize = 8;

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let (query, policy) = (&visit.query, visit.caller.policy());
    let mut splits = SPLITS.to_vec();
    if visit.caller.only_reviews() {
        splits.retain(|it| !matches!(it.1, Split::Model | Split::Prompt));
    }
    let (_, by, segment) =
        splits.iter().copied().find(|it| it.0 == query.text("by")).unwrap_or(SPLITS[0]);
    let only: Option<Name> = query.optional("agent")?;
    let filter =
        QualityFilter { by: Some(by), agent: only.clone(), since: query.optional("since")? };
    let curves = curves(&visit, only.as_ref()).await?;
    let mut quality = visit.caller.quality(filter).await?;
    quality.items.sort_by_key(|it| std::cmp::Reverse(it.calls + it.outputs));
    let left_out = quality.items.len().checked_sub(MOST_SEGMENTS).filter(|more| *more > 0);
    quality.items.truncate(MOST_SEGMENTS);

    let agents = policy.config.agents.keys().map(|name| (&**name, &**name));
    let form = Form::search(query)
        .menu("by", "Split by", "agent", pairs(splits.iter().map(|it| (it.0, it.2))))
        .menu("agent", "Agent", "", pairs([("", "All")].into_iter().chain(agents)))
        .menu(
            "since",
            "Time",
            "30d",
            pairs([("7d", "7 days"), ("30d", "30 days"), ("90d", "90 days")]),
        )
        .submit(Weight::Primary, "Show");
    let name = |it: &QualityRow| match (it.name.as_deref(), by) {
        (None, _) => faint("None"),
        (Some(name), Split::Action | Split::Cohort | Split::Subgroup) => label(name).into(),
        (Some(name), _) => quoted(clipped(name)),
    };
    let rates = quality.items.iter().map(|it| {
        [
            name(it),
            rate(Tone::Good, it.accuracy),
            rate(Tone::Warn, it.overridden),
            rate(Tone::Bad, it.refusals),
            rate(Tone::Plain, it.abstention),
        ]
    });
    let rates =
        Html::from(table([segment, "Judged right", "Overridden", "Refused", "Declined"], rates))
            .or(|| {
                empty(
                    Icon::Chart,
                    "No work in this time",
                    "Calls, outputs and people's decisions on them are counted here.",
                )
            });
    let volumes = quality.items.iter().map(|it| {
        let time = it
            .latency_p50_ms
            .zip(it.latency_p95_ms)
            .map(|(usual, slow)| format!("{usual} ms, {slow} ms"));
        let (cost, drift) =
            (it.cost_usd.map(|usd| format!("${usd:.3}")), it.drift.map(words::percent));
        let [calls, outputs, feedback, events] =
            [it.calls, it.outputs, it.feedback, it.safety_events].map(|count| number(count).into());
        [name(it), calls, outputs, time.into(), cost.into(), drift.into(), feedback, events]
    });
    let head = [
        segment,
        "Calls",
        "Outputs",
        "Median, 95th",
        "Cost a case",
        "Drift",
        "Feedback",
        "Safety events",
    ];
    let more = left_out
        .map(|more| paragraph(format!("And {more} with less work. Pick an agent to see fewer.")));

    Ok(Page::at(&PLACE)
        .lead("What people made of the agents' work. Few cases prove little, so each rate shows its count.")
        .first(panel("", form).keyed("filter"))
        .first(panel("Outcomes", html![rates, more, fold("Volume, speed and cost", table(head, volumes))]))
        .first(halves(html![curves, reviewers(&quality.reviewers)])))
}

async fn curves(visit: &Visit, only: Option<&Name>) -> Result<Html> {
    let (policy, mut curves) = (visit.caller.policy(), Html::default());
    let writers = policy.config.agents.iter().filter(|(name, it)| {
        (!it.task_types.is_empty() || it.outputs.is_some()) && only.is_none_or(|only| only == *name)
    });
    for agent in writers.take(MOST_CURVES).map(|(name, _)| name).collect::<Vec<_>>() {
        for view in visit.caller.calibration(agent).await? {
            curves.push(calibration(agent, &view));
        }
    }
    Ok(curves)
}

fn rate(tone: Tone, it: Measured) -> Html {
    let count = || faint(format!(" {} of {}", number(it.hits), number(it.of)));
    it.rate.map(|rate| meter(tone, rate, html![words::percent(rate), count()])).into()
}

fn reviewers(all: &[ReviewerRow]) -> Panel {
    let listed = all.iter().map(|it| {
        let pace = it.ms_per_item.map(|ms| format!("At most {:.1} s an item", ms as f64 / 1000.0));
        let stamped = (it.stamped > 0).then(|| {
            format!("{} too quick to count toward a license", counted(it.stamped, "approval"))
        });
        row(Icon::Person, Tone::Plain, &it.name)
            .detail(html!["Accepts ", rate(Tone::Info, it.acceptance)])
            .meta(html![" · "; pace, stamped])
            .end(it.rubber_stamping.then(|| badge(Tone::Warn, "Rubber-stamping")))
    });
    panel("Reviewers and approvers", rows(listed))
}

fn calibration(agent: &str, view: &CalibrationView) -> Panel {
    let points = view.curve.iter().filter_map(|it| {
        let (claimed, found) = it.mean_score.zip(it.observed)?;
        Some(Point { claimed, found, lower: it.lower, upper: it.upper, cases: it.cases })
    });
    let points: Vec<_> = points.collect();
    let body = match view.error {
        Some(error) => html![
            figures([
                ("Reviews", number(view.cases)),
                ("Needed", number(view.cases_needed.into())),
                ("Error", words::percent(error)),
                ("Allowed", words::percent(view.max_error)),
            ]),
            curve(&points)
        ],
        None => empty(
            Icon::Chart,
            "No reviewed outputs yet",
            "Each review of an output adds to this curve.",
        ),
    };
    let state = if view.calibrated {
        badge(Tone::Good, "Calibrated")
    } else {
        badge(Tone::Plain, "Not yet")
    };
    let title = match &*view.task_type {
        ambit_core::task::STANDING => format!("Calibration of {agent}"),
        name => format!("Calibration of {agent} on {}", label(name).to_lowercase()),
    };
    panel(&title, body).note("On the dashed line, a score means what it says.").corner(state)
}

/// The simulator's part about levels and bands.
pub(crate) async fn routing(visit: &Visit, page: Page) -> Result<Page> {
    let level = visit.query.optional("level")?.unwrap_or(Level::Act);
    let band = Band::ALL
        .iter()
        .copied()
        .find(|it| it.to_string() == visit.query.text("band"))
        .unwrap_or(Band::C3);
    let bands = Band::ALL.iter().map(|it| (it.to_string(), format!("{it}: {}", band_meaning(*it))));
    let form = Form::search(&visit.query)
        .hidden("by", "band")
        .menu("level", "Level", "act", words::choices(Level::ALL))
        .menu("band", "Band", "C3", bands)
        .submit(Weight::Primary, "Simulate");
    let routed =
        visit.caller.routing(RoutingFilter { level: Some(level), band: Some(band) }).await?;
    let line =
        |name, verdict| mark(words::verdict_parts(verdict).0, name).end(words::verdict(verdict));
    let calls = routed
        .iter()
        .flat_map(|it| &it.calls)
        .map(|(tier, verdict)| line(spoken(tier), *verdict).meta(words::tier_meaning(*tier)));
    let outputs = routed
        .iter()
        .flat_map(|it| &it.outputs)
        .map(|(kind, verdict)| line(spoken(kind), *verdict));
    Ok(page
        .first(panel("", form))
        .first(
            panel("A call that relies on such an output", checklist(calls))
                .note("No band unlocks what is reserved to people."),
        )
        .first(
            panel("The output itself", checklist(outputs))
                .note("Its type's review can only be stricter."),
        ))
}
