//! Promise 8: no confidence value widens what may happen.

use std::sync::Arc;

use ambit_core::{
    Level, OutputId, Tier, Verdict,
    admit::{self, NewOutput, Rows},
    output::{
        Band, BandReason, GroundingStatus, Kind, Observation, Output, Reviewed, State, Use, route,
    },
    review::{Mode, sampling::Seed},
};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use crate::{
    office::{Office, policy},
    world::{key, sealed},
};

#[test]
fn no_band_widens_a_level_and_a_lower_band_never_allows_more() {
    for (level, tier) in
        Level::ALL.iter().flat_map(|level| Tier::ALL.iter().map(move |tier| (*level, *tier)))
    {
        let verdicts: Vec<_> =
            Band::ALL.iter().map(|band| route(level, *band, Use::Call(tier))).collect();
        assert!(verdicts.is_sorted() && verdicts[4] <= tier.verdict_at(level), "{level} {tier}");
        assert!(verdicts[0] == Verdict::Deny && verdicts[2] < Verdict::Run);
    }
}

#[derive(Clone, Debug)]
struct Setting {
    level: Level,
    kind: Kind,
    mode: Mode,
    high_impact: bool,
    opted_in: bool,
    is_proven: bool,
    is_blocked: bool,
    flaw: Option<BandReason>,
}

fn settings() -> impl Strategy<Value = Setting> {
    let flaws = [BandReason::NoEvidence, BandReason::ConflictingSources, BandReason::PoorInput];
    let flags = [0.2, 0.7, 0.7, 0.15].map(proptest::bool::weighted);
    let level = select(vec![Level::Observe, Level::Draft, Level::Propose, Level::Act, Level::Act]);
    (
        level,
        select(Kind::ALL),
        select(Mode::ALL),
        flags,
        proptest::option::weighted(0.3, select(flaws.to_vec())),
    )
        .prop_map(
            |(level, kind, mode, [high_impact, opted_in, is_proven, is_blocked], flaw)| Setting {
                level,
                kind,
                mode,
                high_impact,
                opted_in,
                is_proven,
                is_blocked,
                flaw,
            },
        )
}

fn scores() -> impl Strategy<Value = Option<f64>> {
    let odd = select(vec![f64::NAN, f64::INFINITY, -0.0, -1.0, 1.0, 1.0 + f64::EPSILON, 100.0]);
    proptest::option::weighted(0.95, prop_oneof![0.0..=1.0, 0.9..=1.0, odd, any::<f64>()])
}

fn outputs(setting: &Setting, scores: &[Option<f64>]) -> Vec<Output> {
    let Setting { level, kind, mode, high_impact, .. } = setting;
    let lightened = if setting.opted_in { "memo" } else { "" };
    let policy = policy(
        &format!(
            "  writer: {{ level: {level}, model: m, outputs: [memo], thresholds: {{ default: {{ lighter_review: [{lightened}] }} }} }}
outputs: {{ memo: {{ kind: {kind}, review: {mode}, high_impact: {high_impact} }} }}"
        ),
        &[],
    );
    let mut office = Office::under(Arc::clone(&policy));
    let mut reviewed = Reviewed::default();
    for output in (0..200).filter(|_| setting.is_proven).map(OutputId) {
        let at = office.rows.now;
        reviewed.observe(
            output,
            Some(Observation { output, at, score: 0.99, right: true, case_type: None }),
        );
    }
    let of_writer = Reviewed::key("writer", Some(&"1".into()), Some(&"m".into()), None, "default");
    office.rows.put_reviewed(&of_writer, Some(Arc::new(reviewed)));
    let writer = office.principal("writer");
    let make = |score: &Option<f64>| {
        let new = NewOutput {
            policy: Arc::clone(&policy),
            packet: None,
            output_type: "memo".into(),
            said: sealed(""),
            key: key(&[]),
            subject: None,
            prompt: None,
            evidence: Vec::new(),
            grounding: GroundingStatus::Grounded,
            failed: Vec::new(),
            is_blocked: setting.is_blocked,
            was_rejected: false,
            flaws: setting.flaw.into_iter().collect(),
            score: *score,
            seed: Seed(key(&[])),
        };
        admit::make_output(&mut office.rows, &writer, new).unwrap()
    };
    scores.iter().map(make).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_score_gets_an_output_further_than_the_policy_and_reviews_allow(
        setting in settings(),
        scores in proptest::collection::vec(scores(), 20),
    ) {
        // What the policy allows, written without any notion of a score.
        let least_level = if setting.kind == Kind::Recommendation { Level::Propose } else { Level::Draft };
        let is_ruled_out = setting.is_blocked || setting.level < least_level || setting.flaw == Some(BandReason::NoEvidence);
        let has_earned_less = setting.opted_in && setting.is_proven && !setting.high_impact;
        let fewest_people = match setting.mode {
            Mode::Second => 2,
            _ if setting.flaw.is_some() => 1,
            Mode::Live => 1,
            Mode::Before => u8::from(!has_earned_less),
            Mode::Sampled => 0,
        };
        for (output, score) in outputs(&setting, &scores).iter().zip(&scores) {
            let is_a_score = score.is_some_and(|score| (0.0..=1.0).contains(&score));
            prop_assert_eq!(output.state == State::Denied, is_ruled_out || !is_a_score);
            prop_assert!(output.approvals >= fewest_people);
            prop_assert!(output.state != State::Accepted || output.approvals == 0);
            let is_c4 = setting.is_proven && setting.flaw.is_none() && is_a_score && *score >= Some(0.95);
            prop_assert_eq!(output.made.band == Band::C4, is_c4);
        }
    }
}
