//! The graph of one piece of work. Its nodes and edges come from the ids in its entries.

use std::collections::{BTreeMap, HashMap, HashSet};

use ambit_core::{Actor, TaskId, admit::Refusal};
use ambit_store::{Describer, Facet, Facets, Fields, Mention, Query, Reader, Unavailable};

use super::READERS;
use crate::{
    Caller, Error, Result,
    api::{Act, Contribution, Graph, GraphEdge, GraphNode},
};

const MOST_ENTRIES: usize = 2000;
/// Things that are worth following from an entry that names them.
const FOLLOWED: [&str; 3] = ["call", "output", "plan"];

type Lines = BTreeMap<u64, String>;

impl Caller {
    pub async fn graph(&self, id: String) -> Result<Graph> {
        self.require_to_read("graph.read", READERS).await?;
        if !Mention::of("item", &id).is_some_and(|root| root.is_owner) {
            return Err(Error::invalid("give the id of a task, session, call, output or plan"));
        }
        self.tenant.settle_down().await;
        let read = self.tenant.read(move |records| {
            let (lines, truncated) = gather(records.rows, &id)?;
            draw(records.rows, id, &lines, truncated)
        });
        let graph = read.await?;
        let has_root = graph.nodes.iter().any(|node| node.id == graph.root);
        Ok(has_root
            .then_some(graph)
            .ok_or(Refusal::NoSuch("task, session, call, output or plan"))?)
    }
}

/// Starts from the root and its task, and follows calls, outputs and plans in both directions. A
/// standing session is shown, and followed only if it is the root.
fn gather(rows: &mut Reader<'_>, root: &str) -> Result<(Lines, bool), Unavailable> {
    let (mut lines, mut describer) = (Lines::new(), Describer::default());
    let (mut seen, mut waiting) = (HashSet::from([root.to_owned()]), vec![root.to_owned()]);
    let mut truncated = false;
    while let Some(id) = waiting.pop() {
        let Some(thing) = Mention::of("item", &id) else { continue };
        let mut entries = Vec::new();
        let start = rows.line(thing.position)?.unwrap_or_default();
        if Fields::of(&start).mentions().any(|it| it.id == id) {
            entries = rows.thread_positions(thing.position)?;
        }
        if id == root || thing.word != "session" {
            let most = MOST_ENTRIES + 1;
            entries.extend(rows.find_all(&Query::mentioning(&id), 0..u64::MAX, most)?.iter().rev());
        }
        for seq in entries {
            if lines.contains_key(&seq) {
                continue;
            }
            if lines.len() >= MOST_ENTRIES && seq != thing.position {
                truncated = true;
                continue;
            }
            let line = rows.line(seq)?.unwrap_or_default();
            let fields = Fields::of(&line);
            let task = describer.facets(rows, seq, &fields)?.owner::<TaskId>();
            let named = fields.mentions().filter(|it| it.is_owner || FOLLOWED.contains(&it.word));
            let named = named.map(|it| it.id.to_owned()).chain(task.map(|it| it.to_string()));
            waiting.extend(named.filter(|id| !truncated && seen.insert(id.clone())));
            drop(fields);
            lines.insert(seq, line);
        }
    }
    Ok((lines, truncated))
}

/// What the entry starts, or else the thing that its kind is named after, or else itself.
fn node_of(seq: u64, fields: &Fields<'_>) -> (String, String) {
    let family = fields.kind().split('.').next().unwrap_or_default();
    let owners = || fields.mentions().filter(|it| it.is_owner);
    let own =
        owners().find(|it| it.position == seq).or_else(|| owners().find(|it| it.word == family));
    match own {
        Some(own) if fields.is_lookup => (own.id.into(), "fact".into()),
        Some(own) => (own.id.into(), own.word.into()),
        None if fields.kind() == "review.drawn" => (format!("entry_{seq}"), "draw".into()),
        None => (format!("entry_{seq}"), family.into()),
    }
}

#[derive(Default)]
struct Drawing {
    nodes: Vec<GraphNode>,
    places: HashMap<String, usize>,
    edges: Vec<GraphEdge>,
    contributions: Vec<Contribution>,
    /// By session: its lookups so far, which become the facts of its packet.
    lookups: HashMap<String, Vec<String>>,
}

impl Drawing {
    fn add(&mut self, seq: u64, fields: &Fields<'_>, facets: &Facets) {
        let (id, node_type) = node_of(seq, fields);
        let at = fields.get("at").and_then(|at| at.parse().ok()).unwrap_or_default();
        let by = fields.get("by").and_then(|by| by.parse::<Actor>().ok());
        let (status, session) = (facets.first(Facet::Status), fields.get("session"));
        let place = *self.places.entry(id.clone()).or_insert(self.nodes.len());
        if place == self.nodes.len() {
            let names = ["action", "tool", "outputType", "agent", "taskType"];
            let name = names.iter().find_map(|member| fields.get(member));
            self.nodes.push(GraphNode {
                id: id.clone(),
                node_type,
                name: name.map(|name| name.trim_start_matches("agent:").into()),
                status: None,
                by: by.clone().filter(|_| !fields.is_lookup),
                at,
                entries: Vec::new(),
            });
        }
        let node = &mut self.nodes[place];
        node.entries.push(seq);
        node.status = status.clone().or(node.status.take());

        let mut link = |to: &str, relation: &str| {
            self.edges.push(GraphEdge {
                from: id.clone(),
                to: to.into(),
                relation: relation.into(),
            });
        };
        for it in fields.mentions() {
            link(it.id, if it.is_owner { "part_of" } else { it.member });
        }
        fields.policy.iter().for_each(|version| link(&format!("policy_{version}"), "policy"));
        if let Some(session) = session {
            let lookups = self.lookups.entry(session.into()).or_default();
            lookups.extend(fields.is_lookup.then(|| id.clone()));
            if fields.kind() == "packet.issued" {
                lookups.iter().for_each(|fact| link(fact, "evidence"));
            }
        }
        // A lookup is Ambit's doing, in the agent's name.
        if let Some(by) = by.filter(|_| !fields.is_lookup) {
            let act = Act { seq, at, kind: fields.kind().into(), node: id, status };
            match self.contributions.iter_mut().find(|known| known.by == by) {
                Some(known) => known.acts.push(act),
                None => self.contributions.push(Contribution { by, acts: vec![act] }),
            }
        }
    }
}

fn draw(
    rows: &mut Reader<'_>,
    root: String,
    lines: &Lines,
    truncated: bool,
) -> Result<Graph, Unavailable> {
    let (mut drawing, mut describer) = (Drawing::default(), Describer::default());
    let mut versions = HashSet::new();
    for (seq, line) in lines {
        let fields = Fields::of(line);
        drawing.add(*seq, &fields, &*describer.facets(rows, *seq, &fields)?);
        versions.extend(fields.policy);
    }
    let Drawing { mut nodes, mut edges, contributions, .. } = drawing;
    let within = lines.keys().next().zip(lines.keys().next_back());
    let within = within.map_or(0..0, |(first, last)| *first..last + 1);
    for (entry, version, change) in rows.policies_in_force(within)? {
        nodes.extend(versions.contains(&version).then(|| GraphNode {
            id: format!("policy_{version}"),
            node_type: "policy".into(),
            name: Some(format!("version {version}")),
            status: None,
            by: Some(change.by),
            at: entry.at,
            entries: vec![entry.seq],
        }));
    }
    nodes.sort_by_key(|node| node.entries.first().copied());
    let (ids, mut drawn): (HashSet<_>, _) =
        (nodes.iter().map(|it| &it.id).collect(), HashSet::new());
    edges.retain(|edge| {
        edge.from != edge.to && ids.contains(&edge.to) && drawn.insert(edge.clone())
    });
    Ok(Graph { root, nodes, edges, contributions, truncated })
}
