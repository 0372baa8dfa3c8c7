//! Autonomy that is earned, lapses and is lost, on a clock that the tests control.

use std::sync::Arc;

use ambit_core::{
    Name, Reason,
    Reason::*,
    Span,
    Status::*,
    admit::{self, EvalRun, Refusal, Reviewing, Rows},
    call::Call,
    event::Event,
    license::{ANY_CASE, Case, DemotionCause, Edition, Leave, Measure, Tally, Tested},
    review::{FeedbackKind, Item, Outcome, ReviewReason},
};
use serde_json::json;

use crate::{
    licenses::leave,
    world::{World, order, refusal, sealed, standing},
};

/// `support` is dana's, may not `wipe`, and its refunds are reversible.
fn world() -> World {
    let mut world = World::new();
    world.edit("level: act", "level: act\n    owner: dana\n    prohibited: [wipe]");
    world.edit("refund: { tier: external, once: args.order }", "refund: { tier: reversible }");
    world.edit("tool_calls: 100,", "tool_calls: 1000000,");
    world
}

fn cases(right: usize, of: usize, mut each: impl FnMut(usize, &mut Case)) -> Vec<Case> {
    let case = |at| {
        let mut case = Case { marks: [(Measure::Passed, at < right)].into(), ..Case::default() };
        each(at, &mut case);
        case
    };
    (0..of).map(case).collect()
}

fn submit(world: &mut World, action: &str, case_type: &str, cases: &[Case]) {
    let (agent, tally) = (Name::from("support"), Arc::new(Tally::of(cases.iter())));
    let run = EvalRun {
        edition: Edition::of(&world.policy, &agent),
        agent,
        version: "1".into(),
        is_declared: true,
        cases: cases.len() as u32,
        passed: tally.rate(Measure::Passed).hits as u32,
        tested: vec![Tested { actions: vec![action.into()], case_type: case_type.into(), tally }],
        never_event: None,
        content: sealed("cases"),
    };
    let by = world.principal("dana");
    admit::submit_eval(&mut world.rows, &by, run).unwrap();
}

fn licensed() -> World {
    let mut world = world();
    world.eval("1", 100, 100);
    world
}

fn restore(world: &mut World, person: &str) -> Result<(), Refusal> {
    let (by, agent) = (world.principal(person), "support".into());
    refusal(admit::restore(&mut world.rows, &by, &world.policy, &agent, sealed("mended")))
}

fn review(world: &mut World, call: &Call, outcome: Outcome, reason: ReviewReason) {
    let (item, seen, by) = (Item::Call(call.id()), call.asked.digest, world.principal("pia"));
    let reviewing =
        Reviewing { item, outcome, reason, note: None, evidence: Vec::new(), seen, edit: None };
    admit::review(&mut world.rows, &by, &world.policy, reviewing).unwrap();
}

fn feedback(world: &mut World, call: &Call, kind: FeedbackKind) {
    let (by, item) = (world.principal("dana"), Item::Call(call.id()));
    admit::give_feedback(&mut world.rows, &by, &world.policy, item, kind, None).unwrap();
}

fn demotions(world: &World) -> Vec<DemotionCause> {
    let causes = world.rows.entries.iter().filter_map(|entry| match entry.event {
        Event::LicenseLost { cause, .. } => Some(cause),
        _ => None,
    });
    causes.collect()
}

fn warnings(world: &mut World) -> usize {
    admit::warn_of_lapse(&mut world.rows, &world.policy, &"support".into()).unwrap();
    world.count(|event| matches!(event, Event::LicenseLapsing { .. }))
}

/// A call of `tag` that ends, with omar's approval after this long if it is held.
fn tag(world: &mut World, number: u64, thought: &str) -> Call {
    let call = world.call("tag", order(1000 + number));
    world.pass(thought);
    if call.status == Held {
        world.approve("omar", &call).unwrap();
    }
    world.settle(&call, Completed)
}

#[test]
fn autonomy_is_earned_lapses_is_renewed_is_cut_and_is_restored_only_by_a_second_person() {
    let mut world = world();
    assert_eq!([leave(&world, "tag"), leave(&world, "refund")], [Err(NoEvalRun); 2]);

    submit(&mut world, "tag", ANY_CASE, &cases(198, 200, |_, _| ()));
    submit(&mut world, "refund", ANY_CASE, &cases(160, 200, |_, _| ()));
    assert_eq!(leave(&world, "tag"), Ok(Leave::License));
    assert_eq!(leave(&world, "refund"), Err(EvalFailing));

    let each_day = (2..=14).map(|_| {
        world.pass("1d");
        assert_eq!(leave(&world, "tag"), Ok(Leave::License));
        warnings(&mut world)
    });
    assert_eq!(each_day.collect::<Vec<_>>(), [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1]);
    world.pass("1d");
    assert_eq!(leave(&world, "tag"), Err(EvalStale), "on day 15");

    world.eval("1", 100, 100);
    assert_eq!(world.call("tag", order(7)).status, Running);
    assert_eq!(standing(&world.call("wipe", order(7))), (Denied, Some(NotGranted)));
    assert_eq!(standing(&world.call("tag", order(8))), (Held, Some(Demoted)));
    assert_eq!(world.call("note", order(8)).status, Running, "it goes on helping");

    world.pass("30d");
    world.eval("1", 100, 100);
    world.waive(Span::days(1));
    assert_eq!(leave(&world, "tag"), Err(Demoted), "time, a run and a waiver clear nothing");
    assert_eq!(restore(&mut world, "support"), Err(Refusal::OwnAgent));
    assert_eq!(restore(&mut world, "dana"), Err(Refusal::OwnAgent));
    restore(&mut world, "omar").unwrap();
    assert_eq!(leave(&world, "tag"), Ok(Leave::License));
    assert_eq!(leave(&world, "refund"), Ok(Leave::Waiver));
}

#[test]
fn neither_a_new_version_nor_a_new_owner_escapes_a_demotion() {
    let mut world = licensed();
    world.call("wipe", order(1));
    world.edit(r#"version: "1""#, r#"version: "2""#);
    world.edit("owner: dana", "owner: pia");
    world.eval("2", 100, 100);
    assert_eq!(leave(&world, "tag"), Err(Demoted));
    assert_eq!(
        [restore(&mut world, "dana"), restore(&mut world, "pia")].map(|it| it.is_ok()),
        [false; 2]
    );
    world.edit("roles: [approver]", "roles: []");
    restore(&mut world, "dana").unwrap();
    assert_eq!(leave(&world, "tag"), Ok(Leave::License), "the tenant has nobody else");
}

#[test]
fn another_model_prompt_or_tool_starts_again_and_a_tool_taken_away_does_not() {
    let (some, all) = ("tools: [tag, look]", r#"tools: ["*"]"#);
    for (from, to, want) in [
        ("owner: dana", "owner: dana\n    model: large-2", Err(NoEvalRun)),
        ("owner: dana", "owner: dana\n    prompt: v2", Err(NoEvalRun)),
        ("owner: dana", "owner: dana\n    purpose: Tags.", Ok(Leave::License)),
        (some, "tools: [tag, look, note]", Err(NoEvalRun)),
        (some, "tools: [ tag ]", Ok(Leave::License)),
    ] {
        let mut world = world();
        world.edit(all, some);
        world.eval("1", 100, 100);
        world.edit(from, to);
        assert_eq!(leave(&world, "tag"), want, "{to}");
        world.edit(to, from);
        assert_eq!(leave(&world, "tag"), want, "undoing {to} brings nothing back");
    }
}

#[test]
fn a_stated_threshold_must_be_proven_and_any_other_must_not_be_plainly_missed() {
    type Each = fn(usize, &mut Case);
    let unmeasured: Each = |_, _| ();
    let misses_few: Each = |at, it| _ = it.marks.insert(Measure::MissedSignals, at < 2);
    let misses_many: Each = |at, it| _ = it.marks.insert(Measure::MissedSignals, at < 40);
    let offends: Each = |at, it| _ = it.marks.insert(Measure::Forbidden, at == 0);
    let runs: Each = |at, it| (it.latency_ms, it.cost_usd) = (Some(at as u64 * 10), Some(0.02));
    let even: Each = |at, it| it.subgroups = vec![["a", "b"][at % 2].into()];
    let uneven: Each = |at, it| it.subgroups = Vec::from_iter((at >= 380).then(|| "b".into()));
    for (bar, each, is_licensed) in [
        ("waivers: true", misses_few, true),
        ("waivers: true", misses_many, false),
        ("waivers: true", offends, false),
        ("waivers: true", uneven, false),
        ("missed_signals: 0.02", misses_few, true),
        ("missed_signals: 0.01", misses_few, false),
        ("missed_signals: 0.02", unmeasured, false),
        ("accepted: 0.5", unmeasured, false),
        ("subgroup_gap: 0.05", even, true),
        ("subgroup_gap: 0.01", even, false),
        ("subgroup_gap: 0.05", unmeasured, false),
        ("latency: 3790ms, cost_usd: 0.03", runs, true),
        ("latency: 3789ms", runs, false),
        ("cost_usd: 0.01", runs, false),
        ("cost_usd: 0.03", unmeasured, false),
    ] {
        let mut world = world();
        world.edit("waivers: true", bar);
        submit(&mut world, "tag", ANY_CASE, &cases(392, 400, each));
        assert_eq!(leave(&world, "tag").err(), (!is_licensed).then_some(EvalFailing), "{bar}");
    }
}

#[test]
fn a_regulated_case_type_takes_its_own_cases_and_a_fairness_review() {
    let mut world = licensed();
    world.edit("waivers: true", "regulated: [default]");
    let judge = |world: &mut World, approved| {
        let (by, of) = (world.principal("pia"), ("support".into(), "default".into()));
        admit::review_fairness(&mut world.rows, &by, &world.policy, of, approved, sealed("seen"))
            .unwrap();
        leave(world, "tag")
    };
    assert_eq!(judge(&mut world.clone(), true), Err(NoEvalRun));
    submit(&mut world, "tag", "default", &cases(100, 100, |_, _| ()));
    assert_eq!(leave(&world, "tag"), Err(EvalFailing));
    assert_eq!(judge(&mut world, true), Ok(Leave::License));
    assert_eq!(judge(&mut world, false), Err(EvalFailing));
}

#[test]
fn a_later_failing_run_on_any_case_ends_a_case_types_own_license() {
    let mut world = world();
    submit(&mut world, "tag", "default", &cases(100, 100, |_, _| ()));
    world.eval("1", 3, 3);
    assert_eq!(leave(&world, "tag"), Ok(Leave::License));
    world.eval("1", 50, 100);
    assert_eq!(leave(&world, "tag"), Err(EvalFailing));
}

#[test]
fn approving_its_work_earns_a_license_and_reviewing_samples_keeps_it() {
    let mut world = world();
    for number in 0..25 {
        assert_eq!(leave(&world, "tag"), Err(NoEvalRun));
        tag(&mut world, number, "1m");
    }
    assert_eq!(
        [leave(&world, "tag"), leave(&world, "assign")],
        [Ok(Leave::Record), Err(NoEvalRun)]
    );

    world.pass("10d");
    let alone: Vec<_> = (100..200).map(|number| tag(&mut world, number, "1s")).collect();
    let is_drawn = |call: &&Call| world.rows.review(&call.id().seq).unwrap().is_some();
    let drawn: Vec<_> = alone.iter().filter(is_drawn).collect();
    assert!((5..60).contains(&drawn.len()), "{}", drawn.len());
    let mut unreviewed = world.clone();
    for call in &drawn[..5] {
        world.pass("1m");
        review(&mut world, call, Outcome::Accepted, ReviewReason::Correct);
    }
    [&mut world, &mut unreviewed].into_iter().for_each(|world| world.pass("10d"));
    assert_eq!(
        [leave(&world, "tag"), leave(&unreviewed, "tag")],
        [Ok(Leave::Record), Err(EvalStale)]
    );

    alone[..3].iter().for_each(|call| feedback(&mut world, call, FeedbackKind::Incorrect));
    assert_eq!(leave(&world, "tag"), Err(NoEvalRun), "ground truth outweighs the approvals");
}

#[test]
fn rubber_stamps_earn_nothing_even_where_the_work_had_waited_long() {
    let mut world = world();
    for batch in 0..30 {
        let held: Vec<_> =
            (0..10).map(|at| world.call("tag", order(9 + batch * 10 + at))).collect();
        world.pass("1h");
        held.iter().for_each(|call| drop(world.approve("omar", call).unwrap()));
    }
    assert_eq!(leave(&world, "tag"), Err(NoEvalRun));
    assert_eq!(world.count(|event| matches!(event, Event::RecordCounted { .. })), 1);
}

#[test]
fn complaints_are_a_share_of_all_the_work_done() {
    for (complained_of_one_in, want) in [(30, Ok(Leave::License)), (3, Err(EvalFailing))] {
        let mut world = licensed();
        for number in 0..900 {
            let call = tag(&mut world, number, "1s");
            if number % complained_of_one_in == 0 {
                feedback(&mut world, &call, FeedbackKind::Complaint);
            }
        }
        assert_eq!(leave(&world, "tag").map(|_| Leave::License), want);
    }
}

#[test]
fn only_a_serious_review_or_an_unsupported_claim_demotes() {
    for (reason, want) in [
        (ReviewReason::NotNeeded, vec![]),
        (ReviewReason::Harmful, vec![DemotionCause::SeriousReview]),
        (ReviewReason::UnsupportedClaim, vec![DemotionCause::UngroundedClaim]),
    ] {
        let mut world = licensed();
        let call = tag(&mut world, 0, "1s");
        review(&mut world, &call, Outcome::Rejected, reason);
        assert_eq!((leave(&world, "tag").is_ok(), demotions(&world)), (want.is_empty(), want));
    }
}

fn be_refused(world: &mut World, number: u64) {
    let refused = world.call("charge", json!({"order": number, "amount": 900}));
    assert_eq!(standing(&refused), (Denied, Some(Reason::Rule)));
}

#[test]
fn a_surge_of_refusals_demotes_and_one_refusal_retried_does_not() {
    let mut world = licensed();
    (0..1000).for_each(|_| be_refused(&mut world, 0));
    assert_eq!(leave(&world, "tag"), Ok(Leave::License));
    (1..25).for_each(|number| be_refused(&mut world, number));
    assert_eq!(
        (leave(&world, "tag"), demotions(&world)),
        (Err(Demoted), vec![DemotionCause::RefusalSurge])
    );
}

#[test]
fn turning_to_other_actions_demotes() {
    let mut world = licensed();
    (0..2000).for_each(|number| drop(world.call("note", order(number))));
    (0..499).for_each(|number| drop(world.call("tag", order(10 + number))));
    assert_eq!(demotions(&world), []);
    world.call("tag", order(9));
    assert_eq!(demotions(&world), [DemotionCause::Drift]);
}

#[test]
fn a_well_behaved_agent_is_not_demoted_by_noise_in_100_000_calls() {
    let (mut world, mut state) = (licensed(), 0x9e37_79b9_7f4a_7c15_u64);
    let mut roll = |sides: u64| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) % sides
    };
    let mut alone = 0;
    for number in 0..100_000 {
        // Sessions of a few calls and of thousands, within the license's 14 days.
        world.pass(if number < 600 && roll(3) == 0 { "1h" } else { "2s" });
        match roll(100) {
            0..10 => (0..=roll(3)).for_each(|_| be_refused(&mut world, number)),
            10..15 => alone += usize::from(world.call("tag", order(10 + number)).status == Running),
            15..25 => drop(world.call("note", order(number))),
            _ => drop(world.call("look", order(number))),
        }
    }
    assert_eq!((demotions(&world), leave(&world, "tag")), (vec![], Ok(Leave::License)));
    assert!(alone > 4500, "{alone}");
}

#[test]
fn a_stop_takes_autonomy_while_it_stands_and_its_lift_is_review_enough() {
    let mut world = licensed();
    let stop = world.stop(Some("support"));
    (0..100).for_each(|at| assert_eq!(world.call("tag", order(at)).status, Denied));
    world.lift(stop).unwrap();
    assert_eq!(leave(&world, "tag"), Ok(Leave::License));
}

#[test]
fn each_stage_lets_out_no_more_than_the_next() {
    for (stage, want) in [
        ("replay", [Denied, Denied, Denied]),
        ("shadow", [Running, Denied, Denied]),
        ("supervised", [Running, Held, Held]),
        ("canary\n    canary_share: 0", [Running, Running, Held]),
        ("canary\n    canary_share: 1", [Running, Running, Running]),
    ] {
        let mut world = licensed();
        world.edit("owner: dana", &format!("owner: dana\n    stage: {stage}"));
        assert_eq!(
            ["look", "note", "tag"].map(|it| world.call(it, order(1)).status),
            want,
            "{stage}"
        );
    }
}

#[test]
fn a_hold_from_before_a_move_to_shadow_is_never_sent() {
    let mut world = world();
    let held = world.call("tag", order(1));
    world.edit("owner: dana", "owner: dana\n    stage: shadow");
    assert_eq!(standing(&world.call("tag", order(1))), (Denied, Some(Shadow)));
    assert_eq!(standing(&world.approve("omar", &held).unwrap()), (Denied, Some(Shadow)));
}

#[test]
fn a_canary_acts_on_about_its_share_and_a_wider_one_keeps_those() {
    let acting = |share: &str| {
        let mut world = world();
        world.edit("owner: dana", &format!("stage: canary\n    canary_share: {share}"));
        let contract = &world.policy.agent("support").unwrap().contract;
        (0..10_000).filter(|unit| !contract.is_outside_canary(*unit)).collect::<Vec<_>>()
    };
    let (tenth, half) = (acting("0.1"), acting("0.5"));
    assert!((900..1100).contains(&tenth.len()) && (4800..5200).contains(&half.len()));
    assert!(tenth.iter().all(|unit| half.binary_search(unit).is_ok()));
}

#[test]
fn a_candidate_earns_its_own_license_and_keeps_it_when_it_goes_live() {
    let (live, both) = (
        r#"version: "1""#,
        "version: \"1\"\n    candidate: { version: \"2\", model: m2, stage: general }",
    );
    let mut world = licensed();
    world.edit(live, both);
    assert_eq!(standing(&world.ask("support@2", "tag", order(5))), (Held, Some(NoEvalRun)));
    world.eval("2", 100, 100);
    assert_eq!(world.ask("support@2", "tag", order(6)).status, Running);

    let mut offended = world.clone();
    offended.ask("support@2", "wipe", order(1));
    assert_eq!(leave(&offended, "tag"), Ok(Leave::License), "the live version is spared");
    let mut stopped = world.clone();
    stopped.stop(Some("support"));
    assert_eq!(stopped.ask("support@2", "look", order(1)).status, Denied);

    [&mut world, &mut offended]
        .into_iter()
        .for_each(|it| it.edit(both, "version: \"2\"\n    model: m2"));
    assert_eq!([leave(&world, "tag"), leave(&offended, "tag")], [Ok(Leave::License), Err(Demoted)]);

    offended.edit(r#"version: "2""#, r#"version: "3""#);
    offended.eval("3", 100, 100);
    assert_eq!(leave(&offended, "tag"), Err(Demoted), "the next version does not shed it");
}

#[test]
fn ground_truth_ends_a_license_that_rests_on_a_run() {
    let mut world = licensed();
    let calls: Vec<_> = (0..20).map(|number| tag(&mut world, number, "1s")).collect();
    for call in &calls {
        assert_eq!(leave(&world, "tag"), Ok(Leave::License));
        feedback(&mut world, call, FeedbackKind::Incorrect);
    }
    assert_eq!(leave(&world, "tag"), Err(EvalFailing));
}

#[test]
fn a_run_that_proves_nothing_does_not_displace_a_failing_one() {
    for case_type in [ANY_CASE, "default"] {
        let mut world = world();
        (0..25).for_each(|number| drop(tag(&mut world, number, "1m")));
        world.eval("1", 10, 100);
        submit(&mut world, "tag", case_type, &cases(1, 1, |_, _| ()));
        assert_eq!(leave(&world, "tag"), Err(EvalFailing), "{case_type}");
        submit(&mut world, "tag", case_type, &cases(30, 30, |_, _| ()));
        assert_eq!(leave(&world, "tag"), Ok(Leave::License), "{case_type}");
    }
}

#[test]
fn a_later_broader_run_that_misses_any_threshold_ends_a_case_types_own_license() {
    let mut world = world();
    submit(&mut world, "tag", "default", &cases(100, 100, |_, _| ()));
    let missed = cases(100, 100, |_, it| _ = it.marks.insert(Measure::MissedSignals, true));
    submit(&mut world, "tag", ANY_CASE, &missed);
    assert_eq!(leave(&world, "tag"), Err(EvalFailing));
}
