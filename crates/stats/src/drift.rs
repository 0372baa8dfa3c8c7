//! A shift in the mix of actions or outcomes between two periods.

use serde::{Deserialize, Serialize};

/// Judge by both: many cases make a trifling distance significant, and few make a large one chance.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Drift {
    /// Total variation: the share of cases that would have to change kind, from 0 to 1.
    pub distance: f64,
    /// From a G-test that both periods have one mix. It is rough where many kinds have under five
    /// cases, and it holds for one comparison: asking after every call will find a small one.
    pub p_value: f64,
}

/// Compares counts by kind, each kind at the same position in both; a shorter list ends in zeros.
/// A period without cases shows no drift.
pub fn drift(before: &[u64], after: &[u64]) -> Drift {
    let total = |counts: &[u64]| counts.iter().map(|&n| u128::from(n)).sum::<u128>() as f64;
    let (total_before, total_after) = (total(before), total(after));
    if total_before == 0.0 || total_after == 0.0 {
        return Drift { distance: 0.0, p_value: 1.0 };
    }
    let (mut distance, mut g, mut kinds_seen) = (0.0, 0.0, 0);
    for kind in 0..before.len().max(after.len()) {
        let count = |counts: &[u64]| counts.get(kind).map_or(0.0, |&n| n as f64);
        let (was, is) = (count(before), count(after));
        if was + is == 0.0 {
            continue;
        }
        let share = (was + is) / (total_before + total_after);
        distance += (was / total_before - is / total_after).abs() / 2.0;
        g += deviance(was, share * total_before) + deviance(is, share * total_after);
        kinds_seen += 1;
    }
    Drift { distance: distance.min(1.0), p_value: chi_squared_tail(g, kinds_seen - 1) }
}

/// One cell's part of G. The excesses sum to zero over the table; taking each out here keeps
/// rounding from growing with the counts.
fn deviance(observed: f64, expected: f64) -> f64 {
    let excess = observed - expected;
    // The logarithm is infinite for a cell that is empty, or that rounds to empty.
    let log_ratio = (excess / expected).ln_1p();
    let weighted = if log_ratio.is_finite() { observed * log_ratio } else { 0.0 };
    2.0 * (weighted - excess)
}

/// The chance that a chi-squared variable exceeds `statistic`: for whole degrees of freedom, a
/// finite sum. Terms go through logarithms so that none overflows.
fn chi_squared_tail(statistic: f64, freedom: usize) -> f64 {
    if freedom == 0 || statistic <= 0.0 {
        return 1.0;
    }
    let x = statistic / 2.0;
    let (first_power, base) =
        if freedom.is_multiple_of(2) { (0.0, 0.0) } else { (0.5, libm::erfc(x.sqrt())) };
    let terms = (0..freedom / 2).map(|step| {
        let power = first_power + step as f64;
        (power * x.ln() - x - libm::lgamma(power + 1.0)).exp()
    });
    (base + terms.sum::<f64>()).min(1.0)
}
