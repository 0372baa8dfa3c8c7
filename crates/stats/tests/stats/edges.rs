//! Nothing to count, far too much to count, and numbers out of range.

use ambit_stats::{Calibration, Drift, Interval, Rate, drift, gap, quantile};
use serde_json::json;

use crate::rate;

const COUNTS: [u64; 7] = [0, 1, 2, 1000, (1 << 53) + 1, u64::MAX - 1, u64::MAX];
const NO_DRIFT: Drift = Drift { distance: 0.0, p_value: 1.0 };

fn pairs() -> impl Iterator<Item = (u64, u64)> {
    COUNTS.into_iter().flat_map(|a| COUNTS.map(|b| (a, b)))
}

#[test]
fn no_cases_prove_nothing() {
    let none = Rate::default();
    assert_eq!((none.point(), none.lower(), none.upper()), (None, 0.0, 1.0));
    assert_eq!(gap(none, rate(5, 10)), Interval { lower: -1.0, upper: 1.0 });
    assert_eq!(drift(&[], &[]), NO_DRIFT);
    assert_eq!(drift(&[0, 0], &[3, 4]), NO_DRIFT);
    assert_eq!(quantile(&[], 0.5), None);
    let empty = Calibration::default();
    assert_eq!((empty.cases(), empty.error(), empty.at_or_above(0.0)), (0, None, none));
    assert!(empty.curve().iter().all(|point| point.mean_score.or(point.observed).is_none()));
}

#[test]
fn certainty_cannot_be_proven() {
    for at_least in [1.0, 2.0, f64::INFINITY, f64::NAN] {
        assert_eq!(Rate::cases_needed(at_least), u64::MAX);
    }
    assert_eq!(Rate::cases_needed(-1.0), 0);
}

#[test]
fn results_stay_in_range_at_any_count() {
    for (a, b) in pairs() {
        let one = rate(a, b);
        assert!([0.0, one.lower(), one.point().unwrap_or(0.5), one.upper(), 1.0].is_sorted());
        for (c, d) in pairs() {
            let Interval { lower, upper } = gap(one, rate(c, d));
            assert!([-1.0, lower, upper, 1.0].is_sorted(), "{a} {b} {c} {d}");
            let Drift { distance, p_value } = drift(&[a, b], &[c, d]);
            assert!((0.0..=1.0).contains(&distance), "{a} {b} {c} {d}");
            assert!((0.0..=1.0).contains(&p_value), "{a} {b} {c} {d}");
        }
    }
}

#[test]
fn rounding_is_not_taken_for_drift() {
    let mix = [u64::MAX / 3, u64::MAX / 7, u64::MAX / 11];
    assert!(drift(&mix, &mix.map(|count| count * 3)).p_value > 0.999);
    assert_eq!(drift(&[u64::MAX, 1], &[1, u64::MAX]).p_value, 0.0);
}

#[test]
fn kinds_that_never_occur_change_nothing() {
    assert_eq!(drift(&[90, 0, 10, 0], &[80, 0, 20]), drift(&[90, 10], &[80, 20]));
    assert_eq!(drift(&[90], &[80, 20]), drift(&[90, 0], &[80, 20]));
    assert_eq!(drift(&[7, 0], &[900, 0]), NO_DRIFT);
}

#[test]
fn a_score_on_an_edge_or_out_of_range_has_a_bin() {
    let edges = (0..10).map(|bin| (bin as f64 / 10.0, bin));
    let strays = [(1.0, 9), (f64::INFINITY, 9), (-3.0, 0), (f64::NAN, 0)];
    for (score, bin) in edges.chain(strays) {
        let mut calibration = Calibration::default();
        calibration.add(score, true);
        let point = calibration.curve()[bin];
        assert!((point.from..=point.to).contains(&point.mean_score.unwrap()), "{score}");
        assert_eq!(calibration.at_or_above(score), rate(1, 1), "{score}");
    }
}

#[test]
fn a_stored_calibration_goes_on_counting_even_when_full() {
    let bin = json!({"cases": u64::MAX, "right": u64::MAX, "score_sum": u64::MAX as f64 / 2.0});
    let mut full: Calibration = serde_json::from_value(json!({"bins": vec![bin; 10]})).unwrap();
    full.add(0.5, true);
    assert_eq!((full.cases(), full.error()), (u64::MAX, Some(0.5)));
}

#[test]
fn every_percentile_of_a_hundred_values_is_exact() {
    let values: Vec<u64> = (1..=100).collect();
    for &percent in &values {
        assert_eq!(quantile(&values, percent as f64 / 100.0), Some(percent));
    }
    for q in [-0.1, 1.1, f64::NAN] {
        assert_eq!(quantile(&values, q), None);
    }
}
