//! Agreement with statsmodels 0.15.0, SciPy 1.17.1, NumPy 2.4.6 and published values.

use ambit_stats::{Calibration, Rate, drift, gap, quantile};

use crate::rate;

#[track_caller]
fn assert_close(got: f64, want: f64) {
    assert!((got - want).abs() <= want.abs() * 1e-8, "got {got}, want {want}");
}

/// statsmodels: `proportion_confint(hits, of, alpha=0.1, method="wilson")`.
#[test]
fn bounds_are_one_sided_wilson_bounds() {
    for (hits, of, lower, upper) in [
        (0, 1, 0.0, 0.730134051216),
        (1, 1, 0.269865948784, 1.0),
        (0, 20, 0.0, 0.119157837361),
        (1, 29, 0.00773080797274, 0.140683095133),
        (6, 10, 0.35163859786, 0.805773008123),
        (15, 148, 0.0674432622469, 0.149572931746),
        (81, 263, 0.263313617188, 0.356566349608),
        (52, 52, 0.950543522955, 1.0),
        (99, 100, 0.956418226466, 0.997765907167),
        (990, 1000, 0.983343007478, 0.994012714147),
        (3, 100000, 1.19895137452e-05, 7.50635655369e-05),
        (500000000, 1000000000, 0.499973992581, 0.500026007419),
    ] {
        assert_close(rate(hits, of).lower(), lower);
        assert_close(rate(hits, of).upper(), upper);
    }
}

/// The least `n` for which the same function's lower bound on `n` of `n` reaches the rate.
#[test]
fn cases_needed_are_the_fewest_that_prove_a_rate() {
    for (at_least, cases) in
        [(0.1, 1), (0.5, 3), (0.8, 11), (0.9, 25), (0.95, 52), (0.99, 268), (0.999, 2703)]
    {
        assert_eq!(Rate::cases_needed(at_least), cases, "{at_least}");
    }
    for cases in 0..2000 {
        assert_eq!(Rate::cases_needed(rate(cases, cases).lower()), cases);
    }
}

/// Newcombe (1998), Statistics in Medicine 17:873-890, table II, method 10, as commonly quoted.
#[test]
fn gaps_match_newcombes_examples() {
    for (a, b, want) in [
        (rate(56, 70), rate(48, 80), "0.0524 0.3339"),
        (rate(9, 10), rate(3, 10), "0.1705 0.8090"),
        (rate(6, 7), rate(2, 7), "0.0582 0.8062"),
        (rate(5, 56), rate(0, 29), "-0.0381 0.1926"),
        (rate(0, 10), rate(0, 20), "-0.1611 0.2775"),
        (rate(0, 10), rate(0, 10), "-0.2775 0.2775"),
        (rate(10, 10), rate(0, 20), "0.6791 1.0000"),
    ] {
        let got = gap(a, b);
        assert_eq!(format!("{:.4} {:.4}", got.lower, got.upper), want);
    }
}

/// statsmodels: `confint_proportions_2indep(..., method="newcomb", compare="diff")`.
#[test]
fn gaps_match_statsmodels() {
    for (a, b, lower, upper) in [
        ((990, 1000), (6, 10), 0.158031452977, 0.67736240067),
        ((7, 34), (1, 34), 0.0189214438858, 0.340368687033),
        ((450, 500), (470, 500), -0.0743107750614, -0.0062746760362),
        ((0, 1), (1, 1), -1.0, 0.122108720682),
        ((12, 100000), (40, 90000), -0.000493112633392, -0.000176173644481),
    ] {
        let got = gap(rate(a.0, a.1), rate(b.0, b.1));
        assert_close(got.lower, lower);
        assert_close(got.upper, upper);
    }
}

/// SciPy: half the `cityblock` distance of the shares, and
/// `chi2_contingency(table, correction=False, lambda_="log-likelihood")`.
#[test]
fn drift_is_total_variation_and_a_g_test() {
    let many_before: Vec<u64> = (0..2000).map(|kind| 100 + kind % 7).collect();
    let many_after: Vec<u64> = (0..2000).map(|kind| 70 + kind % 49).collect();
    let table: &[(&[u64], &[u64], f64, f64)] = &[
        (&[90, 10], &[80, 20], 0.1, 0.0458647277196),
        (&[50, 30, 20], &[45, 35, 20], 0.05, 0.723150760807),
        (&[700, 200, 90, 10], &[60, 20, 10, 10], 0.1, 3.01749382838e-05),
        (&[10, 20, 30, 40, 50], &[12, 18, 33, 37, 55], 0.0451612903226, 0.950906550179),
        (&[500, 300, 200, 0], &[40, 30, 20, 10], 0.1, 8.29460873292e-11),
        (&[100, 0], &[0, 100], 1.0, 2.97129447289e-62),
        (&[9, 8, 7, 6, 5, 4, 3, 2], &[2, 3, 4, 5, 6, 7, 8, 9], 0.363636363636, 0.0234167805674),
        (&[5000000, 5000000], &[5003000, 4997000], 0.0003, 0.179712472298),
        (&many_before, &many_after, 0.063834456429, 0.00107394230803),
    ];
    for &(before, after, distance, p_value) in table {
        let got = drift(before, after);
        assert_close(got.distance, distance);
        assert_close(got.p_value, p_value);
    }
}

/// SciPy: counts and means from `binned_statistic(scores, ..., bins=10, range=(0, 1))`.
#[test]
fn calibration_matches_binned_means() {
    let mut calibration = Calibration::default();
    for case in 0..500 {
        let step = case * 37 % 200;
        calibration.add((f64::from(step) + 0.5) / 200.0, case * 53 % 100 < step * 2 / 5);
    }
    let curve = calibration.curve();
    let cases: Vec<u64> = curve.iter().map(|point| point.cases).collect();
    assert_eq!(cases, [49, 51, 51, 50, 49, 51, 49, 49, 50, 51]);
    assert_eq!(calibration.cases(), 500);
    assert_close(calibration.error().unwrap(), 0.11);
    assert_close(curve[9].mean_score.unwrap(), 0.950539215686);
    assert_close(curve[9].observed.unwrap(), 0.745098039216);
    assert_close(curve[9].lower, 0.634158171216);
    assert_close(curve[9].upper, 0.831343123289);
    assert_eq!(calibration.at_or_above(0.85), rate(71, 101));
}

/// NumPy: `quantile(values, q, method="inverted_cdf")`.
#[test]
fn quantiles_take_the_nearest_rank() {
    for (q, want) in [(0.0, 15), (0.05, 15), (0.3, 20), (0.4, 20), (0.5, 35), (0.95, 50), (1.0, 50)]
    {
        assert_eq!(quantile(&[15, 20, 35, 40, 50], q), Some(want), "{q}");
    }
}
