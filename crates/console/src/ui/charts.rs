//! Charts, as SVG. Each says in words what it shows.

use askama::Template;

use super::{Html, Tone};
use crate::words;

/// Counts over time, stacked.
pub(crate) struct Series {
    pub label: &'static str,
    pub tone: Tone,
    pub counts: Vec<u64>,
}

struct Block {
    tone: Tone,
    x: f64,
    y: f64,
    height: f64,
    title: String,
}

#[derive(Template)]
#[template(path = "columns.html")]
struct Columns {
    totals: Vec<(&'static str, Tone, String)>,
    blocks: Vec<Block>,
    columns: usize,
    most: String,
    first: String,
}

/// `starts` names each column.
pub(crate) fn columns(series: &[Series], starts: &[String]) -> Html {
    let count = |one: &Series, column: usize| one.counts.get(column).copied().unwrap_or(0);
    let sums = (0..starts.len()).map(|column| series.iter().map(|one| count(one, column)).sum());
    let most = round_up(sums.max().unwrap_or(0));
    let mut blocks = Vec::new();
    for (column, start) in starts.iter().enumerate() {
        let mut y = 100.0;
        for one in series.iter().filter(|one| count(one, column) > 0) {
            // One refusal among thousands of calls must still be seen.
            let height = (count(one, column) as f64 * 100.0 / most as f64).max(1.0);
            y -= height;
            let title = format!("{start}: {} {}", count(one, column), one.label.to_lowercase());
            blocks.push(Block { tone: one.tone, x: column as f64 + 0.14, y, height, title });
        }
    }
    let total = |one: &Series| (one.label, one.tone, words::number(one.counts.iter().sum()));
    Html::of(&Columns {
        totals: series.iter().map(total).collect(),
        blocks,
        columns: starts.len(),
        most: words::number(most),
        first: starts.first().cloned().unwrap_or_default(),
    })
}

/// To a number that suits the top of an axis.
fn round_up(count: u64) -> u64 {
    let step = 10u64.pow(count.max(10).ilog10());
    count.max(1).div_ceil(step) * step
}

/// A share from 0 to 1 as a bar, with words beside it.
pub(crate) fn meter(tone: Tone, share: f64, words: impl Into<Html>) -> Html {
    #[derive(Template)]
    #[template(path = "meter.html")]
    struct Meter {
        tone: Tone,
        percent: f64,
        words: Html,
    }
    let percent = if share.is_nan() { 0.0 } else { (share * 100.0).clamp(0.0, 100.0) };
    Html::of(&Meter { tone, percent, words: words.into() })
}

/// What was claimed against what was found, all from 0 to 1.
pub(crate) struct Point {
    pub claimed: f64,
    pub found: f64,
    pub lower: f64,
    pub upper: f64,
    pub cases: u64,
}

#[derive(Template)]
#[template(path = "curve.html")]
struct Curve<'a> {
    points: &'a [Point],
}

impl Curve<'_> {
    fn x(&self, share: &f64) -> String {
        format!("{:.1}", 48.0 + share * 280.0)
    }

    fn y(&self, share: &f64) -> String {
        format!("{:.1}", 210.0 - share * 200.0)
    }
}

pub(crate) fn curve(points: &[Point]) -> Html {
    Html::of(&Curve { points })
}
