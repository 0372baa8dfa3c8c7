//! A graph as an arc diagram: one node a row, so that it reads on a phone and aloud.

use askama::Template;

use super::{Html, Icon, Tone};

/// As in the stylesheet.
const ROW: usize = 56;
const WIDTH: usize = 64;

pub(crate) struct Node {
    pub icon: Icon,
    pub tone: Tone,
    pub title: Html,
    pub meta: Html,
    pub is_root: bool,
}

/// Between two nodes, by their places.
pub(crate) struct Edge {
    pub ends: [usize; 2],
    pub tone: Tone,
}

#[derive(Template)]
#[template(path = "graph.html")]
struct Graph {
    nodes: Vec<Node>,
    arcs: Vec<(Tone, String)>,
}

pub(crate) fn graph(nodes: Vec<Node>, edges: impl IntoIterator<Item = Edge>) -> Html {
    let arc = |Edge { ends, tone }| {
        let [from, to] = ends.map(|place: usize| place * ROW + ROW / 2);
        let reach = 16.0 + 14.0 * (ends[0].abs_diff(ends[1]) as f64).ln_1p().powf(1.3);
        let bend = (WIDTH as f64 - reach).max(-18.0);
        (tone, format!("M{WIDTH} {from}C{bend:.0} {from} {bend:.0} {to} {WIDTH} {to}"))
    };
    Html::of(&Graph { nodes, arcs: edges.into_iter().map(arc).collect() })
}
