//! One agent: how it stands and why, what it may do, and what it has done.

use ambit_core::{Level, Reason, Role, Span, contract::Answer};
use ambit_runtime::{
    Result,
    api::{ActionView, AgentState, AgentView, Reach, ReachFilter, Search, Ungated, Waive},
};

use super::{agents, licenses, spend, watches};
use crate::{
    page::Page,
    pages::{call, ledger, stops},
    roles,
    serve::Then,
    ui::*,
    visit::{Pairs, Visit, address, no_such_form},
    words::{self, label, listed, number, sentence, spoken},
};

const MOST_RECENT: u32 = 12;
const LAPSES_SOON: Span = Span::days(3);

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let (caller, name) = (&visit.caller, &*visit.id);
    let agent = caller.agent(name).await?;
    let recent = Search { agent: Some(name.into()), limit: Some(MOST_RECENT), ..Search::default() };
    let (in_force, reach, recent) = tokio::try_join!(
        caller.stops(),
        caller.reach(ReachFilter { agent: Some(name.into()), at: None }),
        ledger::calls(&visit, recent),
    )?;
    let covering = in_force.iter().filter(|stop| agent.stops.contains(&stop.stop_id));
    let degraded = agent
        .reason
        .filter(|_| agent.state == AgentState::Degraded && agent.demotions.is_empty())
        .map(|reason| {
            let why = format!(
                "{} It goes on helping, and a person approves those actions.",
                sentence(reason.meaning())
            );
            notice(Tone::Warn, "It is below its level for some actions", why)
        });
    let actions = Html::from(table(
        ["Action", "Tier", "Now", "License"],
        agent.reach.iter().map(|it| action_cells(it, agent.level)),
    ))
    .or(|| {
        empty(
            Icon::Call,
            "It is granted nothing",
            prose("List tools under its `tools` in `ambit.yaml`."),
        )
    });
    let all_work =
        visit.may(roles::LEDGER).then(|| link(address("/ledger", [("agent", name)]), "See all"));
    let recent = visit.may(roles::CALLS).then(|| {
        let next = format!("Connect it with `ambit connect {name} --client NAME`.");
        rows(recent.iter().map(call::call_row))
            .or(|| empty(Icon::Call, "No calls lately", prose(&next)))
    });
    Ok(Page::under(&agents::PLACE, &agent.name)
        .badges(agents::state(&agent))
        .lead(agent.purpose.as_deref().map(sentence))
        .control(agents::pause_button(&visit, &agent))
        .first(covering.map(|stop| stops::card(&visit, stop)).collect::<Html>())
        .first(degraded)
        .first(licenses::demotions(&visit, &agent))
        .first(panel("What it may do", actions).note(format!(
            "At level {}. Rules, limits and stops can only be stricter.",
            agent.level
        )))
        .side(details(&agent))
        .side(agent.spend.as_ref().map(spend::panel_of))
        .side(reach.first().map(reach_panel))
        .side(panel("Manage", stack(controls(&visit, &agent))))
        .rest(panel("Recent work", recent).corner(all_work))
        .rest(panel("Evidence for its licenses", licenses::evidence(&agent.licenses)))
        .rest(contract(&agent.contract)))
}

fn action_cells(action: &ActionView, ceiling: Level) -> [Html; 4] {
    let license = match (action.licensed_until, action.reason) {
        _ if action.waived => badge(Tone::Warn, "Waived"),
        (Some(until), _) => {
            let is_soon = until.since(words::now()) < LAPSES_SOON;
            badge(
                if is_soon { Tone::Warn } else { Tone::Good },
                format!("Lapses {}", words::relative(until)),
            )
        }
        (None, Some(Reason::NoEvalRun)) => badge(Tone::Plain, "Not evaluated"),
        (None, Some(Reason::EvalFailing)) => badge(Tone::Bad, "Did not pass"),
        (None, Some(Reason::EvalStale)) => badge(Tone::Warn, "Lapsed"),
        (None, Some(other)) => badge(Tone::Warn, spoken(other)),
        (None, None) => Html::default(),
    };
    let now = cluster(html![
        words::verdict(action.verdict),
        (action.level != ceiling).then(|| faint(format!("at {}", action.level)))
    ]);
    [label(&action.action).into(), spoken(action.tier).into(), now, license]
}

fn details(agent: &AgentView) -> Panel {
    let budget = agent.session.as_ref().map(|it| {
        let used = format!("{} of {} calls", number(it.calls_used), number(it.calls_allowed));
        meter(Tone::Info, it.calls_used as f64 / it.calls_allowed as f64, used)
    });
    let waiver = agent.waiver.as_ref().map(|it| {
        html!["By ", it.by.name(), ", ends ", when(it.until), ". ", quoted(it.reason.as_ref())]
    });
    let about = fields()
        .with(
            "Level",
            html![spoken(agent.level), faint(format!(": {}", words::level_meaning(agent.level)))],
        )
        .with("Stage", licenses::stage(agent))
        .with("Owner", agent.owner.as_ref())
        .with("Version", &agent.version)
        .with("Waiver", waiver)
        .with("Budget", budget)
        .with("Renews", agent.session.as_ref().map(|it| when(it.expires_at)));
    panel("Details", about)
}

fn reach_panel(reach: &Reach) -> Panel {
    let or_nothing = |text: String| Html::from(text).or(|| faint("Nothing"));
    let ungated = reach.ungated_writes.iter().map(|it| match it.why {
        Ungated::Waiver => format!("{} (on a waiver)", label(&it.action)),
        Ungated::TieredRead => format!("{} (tiered as a read)", label(&it.action)),
    });
    let about = fields()
        .with("Tools", format!("{}, of which {} wait for a person", reach.tools, reach.gated_tools))
        .with("Reads", or_nothing(listed(&reach.systems_read)))
        .with("Writes to", or_nothing(listed(&reach.systems_written)))
        .with("Data", listed(&reach.data_read))
        .with(
            "Sends out",
            or_nothing(listed(reach.sends_outside.iter().map(|it| label(&it.action)))),
        )
        .with("Unchecked", listed(ungated));
    panel("Reach", about)
}

fn controls(visit: &Visit, agent: &AgentView) -> Html {
    let may_waive = visit.is(Role::Owner)
        && agent.level == Level::Act
        && visit.caller.policy().licenses.waivers;
    let waiver = match &agent.waiver {
        Some(_) if visit.may(&[Role::Owner, Role::Operator]) => {
            visit.form("end-waiver").submit(Weight::Usual, "End the waiver")
        }
        None if may_waive => (visit.form("waive").reason("Why may it act without a license?"))
            .menu(
                "lasts",
                "For",
                "1d",
                words::pairs([("1d", "1 day"), ("7d", "7 days"), ("14d", "14 days")]),
            )
            .folded("Waive its license", Weight::Primary, "Waive it"),
        _ => Html::default(),
    };
    let operates = visit.is(Role::Operator);
    let reset = (operates && agent.session.is_some()).then(|| {
        let form = visit
            .form("reset")
            .reason("Why?")
            .note("It clears what rules remember, and the untrusted mark.");
        form.folded("Reset its history", Weight::Primary, "Reset it")
    });
    let decline = (operates && agent.state != AgentState::Declined).then(|| {
        let to =
            address(stops::NEW, [("scope", "agent"), ("name", &*agent.name), ("kind", "decline")]);
        button(Weight::Wary, to, "Decline this agent")
    });
    let is_standing =
        visit.caller.policy().agent(&agent.name).is_some_and(|it| it.contract.is_standing());
    html![
        watches::button_for(visit, &agent.name).filter(|_| is_standing),
        waiver,
        reset,
        licenses::demote_form(visit, agent),
        decline
    ]
}

fn contract(answers: &[Answer]) -> Panel {
    let groups = answers.chunk_by(|one, next| one.heading == next.heading).map(|group| {
        let answers = group.iter().map(|answer| {
            let parts = answer.parts.iter().fold(fields(), |all, part| {
                let stated = (!part.enforced).then(|| faint(" (stated, not checked)"));
                all.with(label(&part.key.replace('.', " ")), html![prose(&part.answer), stated])
            });
            html![subheading(&answer.asks), parts]
        });
        fold(&group[0].heading, answers.collect::<Html>())
    });
    panel("Contract", groups.collect::<Html>())
}

pub(super) async fn act(visit: Visit, intent: String, form: Pairs) -> Result<Then> {
    let (caller, name) = (&visit.caller, &*visit.id);
    match &*intent {
        "lift" => return stops::lift(&visit, &form).await,
        "waive" => {
            let waiver =
                Waive { reason: form.because().reason, expires_in: form.optional("lasts")? };
            caller.waive(name, waiver).await?
        }
        "demote" => caller.demote(name, form.because()).await?,
        "restore" => caller.restore_license(name, form.because()).await?,
        "end-waiver" => caller.end_waiver(name).await?,
        "reset" => caller.reset_history(name, form.because()).await?,
        _ => return Err(no_such_form()),
    };
    Ok(Then::Recorded)
}
