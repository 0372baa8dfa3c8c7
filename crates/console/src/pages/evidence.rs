//! One piece of work, with all that it rests on and led to.

use std::{collections::HashMap, fmt::Display};

use ambit_runtime::{
    Result,
    api::{Contribution, Graph, GraphNode},
};

use super::{ledger, links};
use crate::{
    page::Page,
    roles,
    ui::*,
    visit::Visit,
    words::{counted, label, number},
};

pub(super) fn link_to(visit: &Visit, id: impl Display) -> Option<Html> {
    visit.may(roles::CALLS).then(|| link(format!("/evidence/{id}"), "See the graph"))
}

fn icon(node: &GraphNode) -> Icon {
    match &*node.node_type {
        "task" => Icon::Task,
        "session" => Icon::Agent,
        "packet" => Icon::Key,
        "fact" => Icon::Ledger,
        "call" => Icon::Call,
        "output" => Icon::Output,
        "review" | "draw" => Icon::Eye,
        "plan" => Icon::Plan,
        "policy" => Icon::Change,
        _ => Icon::Dot,
    }
}

fn title(node: &GraphNode) -> String {
    match (&*node.node_type, node.name.as_deref()) {
        ("call" | "output" | "task", Some(name)) => label(name),
        ("session", Some(agent)) => format!("Session of {agent}"),
        ("fact", Some(tool)) => format!("Fact from {}", tool.replace('_', " ")),
        ("policy", Some(version)) => format!("Policy {version}"),
        ("packet", _) => "Packet issued".into(),
        ("draw", _) => "Draw for review".into(),
        (kind, _) => label(kind),
    }
}

fn about(node: &GraphNode) -> Html {
    let is_named = matches!(&*node.node_type, "call" | "output" | "task");
    let verb = if matches!(&*node.node_type, "session" | "task") { "opened " } else { "" };
    let by = node.by.as_ref().map(|by| format!("{verb}by {}", by.name()));
    let parts =
        [is_named.then(|| node.node_type.clone()), node.status.as_deref().map(Into::into), by];
    label(&parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")).into()
}

fn tone(node: &GraphNode) -> Tone {
    ledger::tone_of(node.status.as_deref().filter(|_| node.node_type != "fact"))
}

pub(super) fn timeline_of<'g>(nodes: impl Iterator<Item = &'g GraphNode>) -> Html {
    timeline(nodes.filter(|node| !matches!(&*node.node_type, "policy" | "fact" | "draw")).map(
        |node| {
            row(icon(node), tone(node), title(node))
                .to(links::path(&node.id))
                .meta(about(node))
                .end(when(node.at))
        },
    ))
}

pub(super) fn counts<'g>(nodes: impl Iterator<Item = &'g GraphNode> + Clone) -> Html {
    let count = |kind| number(nodes.clone().filter(|node| node.node_type == kind).count() as u64);
    figures([
        ("Facts", count("fact")),
        ("Calls", count("call")),
        ("Outputs", count("output")),
        ("Reviews", count("review")),
    ])
}

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let Graph { root, nodes, edges, contributions, truncated } =
        visit.caller.graph(visit.id.clone()).await?;
    let places: HashMap<_, _> = nodes.iter().enumerate().map(|(at, node)| (&node.id, at)).collect();
    // Nearly everything names its task and its policy, and those lines would hide the others.
    let is_plain = |from: &str, to: &str| {
        to.starts_with("policy_") || to.starts_with("task_") && !from.starts_with("session_")
    };
    let edges = edges.iter().filter(|it| !is_plain(&it.from, &it.to)).filter_map(|edge| {
        let tone = if edge.relation == "part_of" { Tone::Plain } else { Tone::Info };
        Some(Edge { ends: [*places.get(&edge.from)?, *places.get(&edge.to)?], tone })
    });
    // A standing session has no page.
    let is_on_a_task = nodes.iter().any(|node| node.node_type == "task");
    let drawn = nodes.iter().map(|node| Node {
        icon: icon(node),
        tone: tone(node),
        title: match node.node_type == "session" && !is_on_a_task {
            true => title(node).into(),
            false => links::to(&node.id, title(node)),
        },
        meta: html![" · "; about(node), when(node.at)],
        is_root: node.id == root,
    });
    let back = nodes.iter().find(|node| node.id == root).map(title);
    let cut = truncated.then(|| {
        notice(Tone::Warn, "The oldest entries are left out", "An audit export has them all.")
    });
    let note = "Oldest first. A grey line joins a part to its whole, and a blue one a thing to what it rests on.";
    Ok(Page::under(&ledger::PLACE, "Evidence")
        .back(links::path(&root), back)
        .lead("What this work rests on and led to, and who did which part.")
        .first(cut)
        .first(panel("Graph", graph(drawn.collect(), edges)).note(note))
        .side(panel("In all", counts(nodes.iter())))
        .side(panel("Who contributed", rows(contributions.iter().map(contribution)))))
}

fn contribution(Contribution { by, acts }: &Contribution) -> Row {
    let mut kinds: Vec<(&str, usize)> = Vec::new();
    for act in acts {
        match kinds.iter_mut().find(|(kind, _)| *kind == act.kind) {
            Some((_, count)) => *count += 1,
            None => kinds.push((&act.kind, 1)),
        }
    }
    let said = kinds.iter().map(|(kind, count)| match kind.split_once('.') {
        Some((thing, verb)) => format!("{} {}", counted(*count, thing), verb.replace('_', " ")),
        None => format!("{count} {kind}"),
    });
    let icon = if by.agent().is_some() { Icon::Agent } else { Icon::Person };
    row(icon, Tone::Plain, by.name()).meta(Html::join(said, ", "))
}
