//! The report's chart of outcomes over time, laid out for its SVG.

use std::time::Duration;

use ambit_core::{Span, Time};

const MOST_BARS: i64 = 60;
const STEPS: [Span; 12] = [
    Span::seconds(1),
    Span::seconds(5),
    Span::seconds(15),
    Span::minutes(1),
    Span::minutes(5),
    Span::minutes(15),
    Span::hours(1),
    Span::hours(6),
    Span::days(1),
    Span::days(7),
    Span::days(30),
    Span::days(365),
];
/// The plot's size, as the template's `viewBox` has room for.
const WIDTH: f64 = 860.0;
const HEIGHT: f64 = 180.0;

/// From the bottom of a bar up. Each is also a class in the template.
pub(super) const SERIES: [&str; 5] = ["completed", "held", "refused", "failed", "other"];

pub(super) fn series_of(status: &str) -> usize {
    match status {
        "completed" => 0,
        "held" => 1,
        "denied" | "rejected" | "refused" => 2,
        "failed" | "unknown" => 3,
        _ => 4,
    }
}

pub(super) struct Chart {
    start: Time,
    pub step: Span,
    bars: Vec<[u64; SERIES.len()]>,
}

pub(super) struct Segment {
    pub series: &'static str,
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
    pub label: String,
}

fn milliseconds(span: Span) -> i64 {
    Duration::from(span).as_millis() as i64
}

impl Chart {
    pub fn between(first: Time, last: Time) -> Self {
        let length = milliseconds(last.since(first));
        let fits = |step: &Span| length / milliseconds(*step) < MOST_BARS;
        let step = STEPS.into_iter().find(fits).unwrap_or(Span::days(3650));
        let start = Time(first.0 - first.0.rem_euclid(milliseconds(step)));
        let bars = milliseconds(last.since(start)) / milliseconds(step) + 1;
        Self { start, step, bars: vec![Default::default(); bars.max(12) as usize] }
    }

    /// Nodes' clocks differ, so a time may be a little outside.
    pub fn add(&mut self, at: Time, series: usize) {
        let place = (milliseconds(at.since(self.start)) / milliseconds(self.step)) as usize;
        let last = self.bars.len() - 1;
        self.bars[place.min(last)][series] += 1;
    }

    fn start_of(&self, bar: usize) -> Time {
        Time(self.start.0 + milliseconds(self.step) * bar as i64)
    }

    /// A round number that no bar is taller than, and whose half is whole.
    pub fn top(&self) -> u64 {
        let tallest = self.bars.iter().map(|bar| bar.iter().sum::<u64>()).max().unwrap_or(0).max(2);
        tallest.next_multiple_of(10_u64.pow(tallest.ilog10()).max(2))
    }

    /// The times at the left, the middle and the right.
    pub fn ticks(&self) -> [String; 3] {
        let (start, end) = (self.start, self.start_of(self.bars.len()));
        [start, Time(start.0.midpoint(end.0)), end].map(super::report::moment)
    }

    pub fn segments(&self) -> Vec<Segment> {
        let (room, unit) = (WIDTH / self.bars.len() as f64, HEIGHT / self.top() as f64);
        let mut segments = Vec::new();
        for (place, bar) in self.bars.iter().enumerate() {
            let mut y = HEIGHT;
            for (series, count) in SERIES.into_iter().zip(bar).filter(|(_, count)| **count > 0) {
                // One refusal among thousands of calls must still show.
                let height = (*count as f64 * unit).max(1.5);
                y -= height;
                let (x, width) = (room * (place as f64 + 0.1), room * 0.8);
                let label = format!(
                    "{count} {series} from {}",
                    super::report::moment(self.start_of(place))
                );
                segments.push(Segment { series, x, y, width, height, label });
            }
        }
        segments
    }
}
