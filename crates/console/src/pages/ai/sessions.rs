//! One attempt at a task: what it was given, and what it did.

use std::collections::HashSet;

use ambit_core::{
    Role, SessionId,
    config::Content,
    packet::Packet,
    stop::ScopeType,
    task::{Ending, SessionState},
};
use ambit_runtime::{
    Result,
    api::{EndSession, TaskSessionView},
};

use super::{plans, tasks, watches};
use crate::{
    page::Page,
    pages::{evidence, ledger, links, stops},
    roles,
    serve::Then,
    ui::*,
    visit::{Pairs, Visit, no_such_form},
    words::{self, label, listed, spoken},
};

fn tone(session: &TaskSessionView) -> Tone {
    ledger::tone_of(Some(&session.state.to_string()))
}

fn badges(session: &TaskSessionView) -> Html {
    html![
        badge(tone(session), spoken(session.state)),
        session.untrusted.then(|| tag("Read untrusted content"))
    ]
}

fn why_it_ended(session: &TaskSessionView) -> Html {
    let by_ambit = session.ending.map(|ending| match ending {
        Ending::Stop => "A stop covered it.",
        Ending::MissingFacts => "A fact that it needs could not be had.",
        Ending::Expired => "Its time ran out.",
        Ending::Vanished => "Its agent went quiet.",
        Ending::Interrupted => "Ambit stopped while opening it.",
        Ending::ParentEnded => "The session above it ended.",
        Ending::PromptChanged => "Its prompt was not the approved one.",
        Ending::Erased => "Its subject was erased.",
    });
    let stated = session.stop_reason.filter(|_| !session.stop_reason_assumed && by_ambit.is_none());
    html![" "; by_ambit, stated.map(|it| words::sentence(it.meaning())), quoted(session.reason.as_ref())]
}

fn spent(session: &TaskSessionView) -> String {
    format!("{} of {} calls", session.calls_used, session.calls_allowed)
}

pub(super) fn session_row(session: &TaskSessionView) -> Row {
    row(Icon::Agent, tone(session), &session.agent)
        .to(links::path(session.session_id))
        .detail(why_it_ended(session))
        .meta(html![" · "; session.parent.map(|_| "Delegated"), spent(session), when(session.opened_at)])
        .end(badges(session))
}

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let (caller, id): (_, SessionId) = (&visit.caller, visit.id()?);
    let session = caller.session(id).await?;
    let graph = visit.ask(roles::CALLS, caller.graph(id.to_string())).await?;
    let (nodes, edges) = graph.map(|it| (it.nodes, it.edges)).unwrap_or_default();
    let mut own = HashSet::from([id.to_string()]);
    // Edges are in the order of their entries, so a review finds its output here already.
    for edge in
        edges.iter().filter(|edge| edge.relation == "part_of" || edge.from.starts_with("entry_"))
    {
        if own.contains(&edge.to) {
            own.insert(edge.from.clone());
        }
    }
    let own: Vec<_> = nodes.into_iter().filter(|node| own.contains(&node.id)).collect();
    let has_packet = own.iter().any(|node| node.node_type == "packet");
    let packet = match has_packet {
        true if !caller.task(session.task_id).await?.erased => {
            visit.ask(roles::PACKETS, caller.session_packet(id)).await?
        }
        _ => None,
    };
    let briefs = plans::briefs(&visit, &own).await?;
    let ended = why_it_ended(&session);
    let ended = (!ended.is_empty()).then(|| notice(tone(&session), "Why it ended", ended));
    let share = session.calls_used as f64 / session.calls_allowed as f64;
    let details = fields()
        .with("Agent", link(links::agent_path(&session.agent), &session.agent))
        .with("Delegated by", session.parent.map(|id| links::to(id, Html::text(id))))
        .with("Budget", meter(Tone::Info, share, spent(&session)))
        .with("Spend", (session.spend.tokens > 0).then(|| session.spend.to_string()))
        .with("Opened", when(session.opened_at))
        .with("Expires", session.state.is_open().then(|| when(session.expires_at)))
        .with("Ended", session.ended_at.map(when))
        .with("Ended by", session.ended_by.as_ref().map(links::actor))
        .with("Id", code(id));
    Ok(Page::under(&tasks::PLACE, format!("Session of {}", session.agent))
        .back(links::path(session.task_id), "Its task")
        .badges(badges(&session))
        .first(ended)
        .first(briefs)
        .first(panel("Timeline", evidence::timeline_of(own.iter())))
        .first(packet.map(|it| packet_panel(&it.packet)))
        .side(session.state.is_open().then(|| panel("Manage", stack(controls(&visit, id)))))
        .side(
            evidence::link_to(&visit, id)
                .map(|way| panel("Evidence", evidence::counts(own.iter())).corner(way)),
        )
        .side(panel("Details", details)))
}

fn controls(visit: &Visit, id: SessionId) -> Html {
    let operator = visit.is(Role::Operator).then(|| {
        let end = visit.form("end").reason("Why?").note("Its task stays owed.");
        let stop = button(
            Weight::Wary,
            stops::new_path(ScopeType::Session, &id.to_string()),
            "Stop this session",
        );
        html![end.folded("End this attempt", Weight::Primary, "End it"), stop]
    });
    html![watches::button_for(visit, id), operator]
}

fn packet_panel(packet: &Packet) -> Panel {
    let names = |names: &[ambit_core::Name]| listed(names.iter().map(|name| label(name)));
    let bounds = fields()
        .with("Objective", quoted(&packet.matter.objective))
        .with("Subject", quoted(&packet.matter.subject))
        .with("Level", format!("{}: {}", spoken(packet.level), words::level_meaning(packet.level)))
        .with("Tools", names(&packet.allowed_tools))
        .with("Outputs", names(&packet.allowed_outputs))
        .with("Prohibited", listed(&packet.prohibited_actions))
        .with("Facts it lacked", names(&packet.missing_facts))
        .with("Policy", format!("Version {}", packet.policy_version));
    let facts = packet.allowed_facts.iter().map(|fact| {
        let fenced = (fact.content == Content::Fenced).then(|| badge(Tone::Warn, "Untrusted text"));
        [cluster(html![label(&fact.name), fenced]), value(&fact.value), when(fact.as_of)]
    });
    let signed = fold("Its digest", fields().with("Digest", packet.digest.map(code)));
    panel("Packet", html![bounds, table(["Fact", "Value", "As of"], facts), signed])
        .note("All that this session may see and do. It is signed, and never changes.")
}

pub(super) async fn act(visit: Visit, intent: String, form: Pairs) -> Result<Then> {
    if intent != "end" {
        return Err(no_such_form());
    }
    let ending = EndSession {
        state: SessionState::Stopped,
        reason: form.filled("reason"),
        stop_reason: None,
    };
    visit.caller.end_session(visit.id()?, ending).await?;
    Ok(Then::Recorded)
}
