//! Whether claimed scores are borne out by reviewed outcomes.

use serde::{Deserialize, Serialize};

use crate::Rate;

const BINS: usize = 10;

/// Outcomes counted in ten equal bins of score. A score outside 0 to 1 counts as the nearer end,
/// and NaN as 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    bins: [Bin; BINS],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Bin {
    cases: u64,
    right: u64,
    score_sum: f64,
}

/// One bin of the curve: scores from `from` up to `to`, which only the last bin includes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CurvePoint {
    pub from: f64,
    pub to: f64,
    pub cases: u64,
    pub mean_score: Option<f64>,
    /// The share that was right. `lower` and `upper` are its bounds, as in [`Rate`].
    pub observed: Option<f64>,
    pub lower: f64,
    pub upper: f64,
}

impl Calibration {
    pub fn add(&mut self, score: f64, right: bool) {
        let bin = &mut self.bins[bin_of(score)];
        bin.cases = bin.cases.saturating_add(1);
        bin.right = bin.right.saturating_add(right.into());
        bin.score_sum += in_range(score);
    }

    pub fn cases(&self) -> u64 {
        pooled(&self.bins).of
    }

    /// All ten bins from the lowest, empty ones included.
    pub fn curve(&self) -> Vec<CurvePoint> {
        let point = |(index, bin): (usize, &Bin)| {
            let rate = Rate { hits: bin.right, of: bin.cases };
            CurvePoint {
                from: index as f64 / BINS as f64,
                to: (index + 1) as f64 / BINS as f64,
                cases: bin.cases,
                mean_score: (bin.cases > 0).then(|| bin.score_sum / bin.cases as f64),
                observed: rate.point(),
                lower: rate.lower(),
                upper: rate.upper(),
            }
        };
        self.bins.iter().enumerate().map(point).collect()
    }

    /// The expected calibration error: how far each bin's mean score is from its observed rate,
    /// weighted by its cases.
    pub fn error(&self) -> Option<f64> {
        let cases: f64 = self.bins.iter().map(|bin| bin.cases as f64).sum();
        let off: f64 = self.bins.iter().map(|bin| (bin.score_sum - bin.right as f64).abs()).sum();
        (cases > 0.0).then(|| off / cases)
    }

    /// How often cases were right in the bin that holds `score` and those above it. Bins count
    /// whole, so 0.95 takes in every score from 0.9.
    pub fn at_or_above(&self, score: f64) -> Rate {
        pooled(&self.bins[bin_of(score)..])
    }
}

fn pooled(bins: &[Bin]) -> Rate {
    bins.iter().fold(Rate::default(), |sum, bin| Rate {
        hits: sum.hits.saturating_add(bin.right),
        of: sum.of.saturating_add(bin.cases),
    })
}

fn in_range(score: f64) -> f64 {
    if score.is_nan() { 0.0 } else { score.clamp(0.0, 1.0) }
}

fn bin_of(score: f64) -> usize {
    ((in_range(score) * BINS as f64) as usize).min(BINS - 1)
}
