//! Rates, judged by their confidence bounds so that too few cases prove nothing.

use serde::{Deserialize, Serialize};

/// The standard normal quantiles of 0.95 and 0.975.
const Z_ONE_SIDED: f64 = 1.644_853_626_951_472_2;
const Z_TWO_SIDED: f64 = 1.959_963_984_540_054;

/// So many hits of so many cases. Hits beyond `of` are not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rate {
    pub hits: u64,
    pub of: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    pub lower: f64,
    pub upper: f64,
}

impl Rate {
    /// The observed rate, if there are any cases.
    pub fn point(&self) -> Option<f64> {
        (self.of > 0).then(|| self.hits.min(self.of) as f64 / self.of as f64)
    }

    /// The one-sided 95% Wilson score bound from below; 0 without cases.
    pub fn lower(&self) -> f64 {
        self.wilson(Z_ONE_SIDED).lower
    }

    /// The one-sided 95% Wilson score bound from above; 1 without cases.
    pub fn upper(&self) -> f64 {
        self.wilson(Z_ONE_SIDED).upper
    }

    /// The fewest cases, all hits, whose [`lower`](Self::lower) bound reaches `at_least`.
    /// No number of cases proves a rate of 1, which gives `u64::MAX`.
    pub fn cases_needed(at_least: f64) -> u64 {
        if at_least >= 1.0 || at_least.is_nan() {
            return u64::MAX;
        }
        // A search over `lower` itself, since a closed form can round to the other side of it.
        let (mut fewest, mut enough) = (0, u64::MAX);
        while fewest < enough {
            let cases = fewest.midpoint(enough);
            if (Self { hits: cases, of: cases }).lower() >= at_least {
                enough = cases;
            } else {
                fewest = cases + 1;
            }
        }
        enough
    }

    fn wilson(&self, z: f64) -> Interval {
        let Some(point) = self.point() else {
            return Interval { lower: 0.0, upper: 1.0 };
        };
        let cases = self.of as f64;
        let hits = point * cases;
        let reach = hits + z * z / 2.0 + z * (z * z / 4.0 + hits * (1.0 - point)).sqrt();
        // The lower root comes from the product of the two, so nothing cancels near 0.
        Interval {
            lower: (hits * point / reach).min(point),
            upper: (reach / (cases + z * z)).clamp(point, 1.0),
        }
    }
}

/// Newcombe's hybrid score interval for `a` minus `b`, two-sided at 95% because a gap matters in
/// either direction. If either has no cases, it is -1 to 1.
pub fn gap(a: Rate, b: Rate) -> Interval {
    let (Some(point_a), Some(point_b)) = (a.point(), b.point()) else {
        return Interval { lower: -1.0, upper: 1.0 };
    };
    let (a, b) = (a.wilson(Z_TWO_SIDED), b.wilson(Z_TWO_SIDED));
    let difference = point_a - point_b;
    Interval {
        lower: (difference - (point_a - a.lower).hypot(b.upper - point_b)).max(-1.0),
        upper: (difference + (a.upper - point_a).hypot(point_b - b.lower)).min(1.0),
    }
}
