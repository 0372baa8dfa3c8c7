//! Seeded simulations. `--nocapture` prints the delays.

use ambit_stats::{Surge, quantile};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// How many observations at `actual` it takes to raise the alarm, if `most` are enough.
fn first_alarm(seed: u64, usual: f64, actual: f64, most: u64) -> Option<u64> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut surge = Surge::default();
    (1..=most).find(|_| surge.observe(random.random_bool(actual), usual))
}

#[test]
fn a_steady_stream_raises_no_alarm_in_100_000_observations() {
    let streams = [(0.005, 0.005), (0.02, 0.02), (0.05, 0.05), (0.2, 0.1), (0.2, 0.2)];
    for (seed, (usual, actual)) in (0..300).zip(streams.into_iter().cycle()) {
        assert_eq!(first_alarm(seed, usual, actual, 100_000), None, "seed {seed} at {usual}");
    }
}

/// Each run starts without evidence, which is the slowest case.
#[test]
fn a_jump_is_caught_quickly_and_a_lasting_rise_in_the_end() {
    for (usual, actual, median_within, nearly_all_within) in [
        (0.005, 0.6, 12, 24),
        (0.05, 0.6, 24, 48),
        (0.1, 0.6, 36, 72),
        (0.2, 0.6, 60, 120),
        (0.2, 0.9, 26, 40),
        (0.05, 0.15, 400, 800),
    ] {
        let mut delays: Vec<u64> =
            (0..1000).map(|seed| first_alarm(seed, usual, actual, 5000).unwrap()).collect();
        delays.sort_unstable();
        let [median, p99] = [0.5, 0.99].map(|q| quantile(&delays, q).unwrap());
        println!("{usual} to {actual}: median {median}, 99th percentile {p99}");
        assert!(median <= median_within && p99 <= nearly_all_within);
    }
}

#[test]
fn a_long_clean_record_does_not_delay_the_alarm() {
    let mut surge = Surge::default();
    assert!(!(0..100_000).any(|_| surge.observe(false, 0.05)));
    assert_eq!((1..100).find(|_| surge.observe(true, 0.05)), first_alarm(0, 0.05, 1.0, 100));
}

#[test]
fn evidence_survives_storage_and_is_spent_by_an_alarm() {
    let mut surge = Surge::default();
    let mut observe_and_store = || {
        let alarm = surge.observe(true, 0.05);
        surge = serde_json::from_str(&serde_json::to_string(&surge).unwrap()).unwrap();
        alarm
    };
    assert_eq!((1..=20).filter(|_| observe_and_store()).collect::<Vec<_>>(), [9, 18]);
}

#[test]
fn a_usual_rate_out_of_range_counts_as_the_nearest_in_range() {
    for usual in [0.005, 0.0, -1.0, f64::NAN] {
        assert_eq!(first_alarm(0, usual, 1.0, 100), Some(5), "{usual}");
    }
    for usual in [1.0, 7.0, f64::INFINITY] {
        assert_eq!(first_alarm(0, usual, 1.0, 1000), None, "{usual}");
    }
}
