//! The agents, and how each stands.

use ambit_core::{Role, rollout::Stage, stop::ScopeType};
use ambit_runtime::{
    Result,
    api::{AgentState, AgentView},
};

use crate::{
    frame::Place,
    page::Page,
    pages::{links, stops},
    ui::*,
    visit::Visit,
    words::{counted, sentence, spoken},
};

const MOST_AT_HOME: usize = 12;

pub(crate) static PLACE: Place = Place {
    path: "/agents",
    title: "Agents",
    about: "State, level and license of each",
    icon: Icon::Agent,
    roles: Role::ALL,
};

pub(super) fn tone(state: AgentState) -> Tone {
    match state {
        AgentState::Active => Tone::Good,
        AgentState::Degraded => Tone::Warn,
        AgentState::Paused | AgentState::Quarantined => Tone::Bad,
        AgentState::Declined => Tone::Plain,
    }
}

pub(super) fn state(agent: &AgentView) -> Html {
    badge(tone(agent.state), spoken(agent.state))
}

pub(super) fn is_working(agent: &AgentView) -> bool {
    matches!(agent.state, AgentState::Active | AgentState::Degraded)
}

pub(super) fn pause_button(visit: &Visit, agent: &AgentView) -> Option<Html> {
    (visit.is(Role::Operator) && is_working(agent)).then(|| {
        let text = html!["Pause", unseen(format!(" {}", agent.name))];
        button(Weight::Wary, stops::new_path(ScopeType::Agent, &agent.name), text)
    })
}

fn agent_row(visit: &Visit, agent: &AgentView) -> Row {
    row(Icon::Agent, tone(agent.state), &agent.name)
        .to(links::agent_path(&agent.name))
        .control(pause_button(visit, agent))
}

fn none_yet() -> Html {
    let next = "Add one under `agents` in `ambit.yaml`, then run `ambit apply`.";
    empty(Icon::Agent, "No agents yet", prose(next))
}

/// For Home. Where not all fit, those in trouble come first.
pub(crate) async fn fleet(visit: &Visit) -> Result<Panel> {
    let mut agents = visit.caller.agents().await?;
    let (all, working) = (agents.len(), agents.iter().filter(|agent| is_working(agent)).count());
    if all > MOST_AT_HOME {
        agents.sort_by_key(|agent| agent.state == AgentState::Active);
    }
    let listed = agents.iter().take(MOST_AT_HOME).map(|agent| {
        agent_row(visit, agent).meta(format!("{} · level {}", spoken(agent.state), agent.level))
    });
    Ok(panel("Agents", rows(listed).or(none_yet))
        .note((all > 0).then(|| format!("{working} of {all} working")))
        .corner(link(PLACE.path, "See all")))
}

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let agents = visit.caller.agents().await?;
    let listed = agents.iter().map(|agent| {
        let meta = html![" · ";
            format!("Level {}", agent.level),
            format!("version {}", agent.version),
            agent.owner.as_ref().map(|owner| format!("owned by {owner}")),
            agent.waiver.as_ref().map(|_| "on a waiver"),
            (agent.stage != Stage::General).then(|| format!("stage {}", agent.stage)),
            agent.lapses_at.map(|at| html!["license lapses ", when(at)]),
            agent.reason.map(|reason| reason.meaning()),
        ];
        agent_row(&visit, agent)
            .end(state(agent))
            .detail(agent.purpose.as_deref().map(sentence))
            .meta(meta)
    });
    Ok(Page::at(&PLACE)
        .lead(format!("{} under this policy.", counted(agents.len(), "agent")))
        .control(stops::fleet_button(&visit))
        .first(panel("", rows(listed).or(none_yet))))
}
