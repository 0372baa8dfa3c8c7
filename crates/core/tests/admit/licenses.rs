//! What lets an agent act alone.

use ambit_core::{Level, Reason, Reason::*, Span, Status::*, admit, license::Leave};

use crate::world::{World, order};

/// What lets `support` run this tool now, or why it is held.
pub fn leave(world: &World, tool: &str) -> Result<Leave, Reason> {
    let call = world.clone().call(tool, order(1));
    let (asked, runs) = (&call.asked, call.status == Running);
    assert_eq!(
        (call.status, asked.level),
        if runs { (Running, Level::Act) } else { (Held, Level::Propose) }
    );
    asked.leave.ok_or_else(|| asked.cause.reason.unwrap())
}

#[test]
fn a_license_takes_a_pass_rate_proven_over_ninety_percent() {
    assert_eq!(leave(&World::new(), "tag"), Err(NoEvalRun));
    for (passed, cases, want) in [
        (5, 5, Err(EvalFailing)),
        (24, 24, Err(EvalFailing)),
        (25, 25, Ok(Leave::License)),
        (29, 30, Err(EvalFailing)),
        (94, 100, Err(EvalFailing)),
        (95, 100, Ok(Leave::License)),
        (920, 1000, Ok(Leave::License)),
        (0, 0, Err(EvalFailing)),
    ] {
        let mut world = World::new();
        world.eval("1", passed, cases);
        assert_eq!(leave(&world, "tag"), want, "{passed} of {cases}");
    }
}

#[test]
fn a_license_is_for_one_action_and_version_and_lapses_on_day_fourteen() {
    let mut world = World::new();
    world.eval("1", 30, 30);
    world.eval("2", 0, 20);
    assert_eq!(leave(&world, "assign"), Err(NoEvalRun));
    let mut next_version = world.clone();
    next_version.edit(r#"version: "1""#, r#"version: "3""#);
    assert_eq!(leave(&next_version, "tag"), Err(NoEvalRun));
    world.pass("1209599999ms");
    assert_eq!(leave(&world, "tag"), Ok(Leave::License));
    world.pass("1ms");
    assert_eq!(leave(&world, "tag"), Err(EvalStale));
    assert_eq!(world.call("note", order(1)).status, Running, "it goes on helping");
}

#[test]
fn a_failing_run_or_a_higher_bar_ends_a_license_at_once() {
    let mut world = World::new();
    world.eval("1", 95, 100);
    let mut stricter = world.clone();
    stricter.edit("waivers: true", "pass_rate: 0.99");
    world.eval("1", 10, 20);
    assert_eq!([&world, &stricter].map(|world| leave(world, "tag")), [Err(EvalFailing); 2]);
}

#[test]
fn a_waiver_stands_until_it_runs_out_is_ended_or_forbidden_or_the_version_changes() {
    let ends: [fn(&mut World); 4] = [
        |world| world.pass("2d"),
        |world| world.edit("waivers: true", "waivers: false"),
        |world| world.edit(r#"version: "1""#, r#"version: "2""#),
        |world| {
            let owner = world.principal("dana");
            admit::end_waiver(&mut world.rows, &owner, "support".into()).unwrap();
        },
    ];
    for end in ends {
        let mut world = World::new();
        world.waive(Span::days(2));
        assert_eq!(leave(&world, "assign"), Ok(Leave::Waiver));
        end(&mut world);
        assert_eq!(leave(&world, "assign"), Err(NoEvalRun));
    }
}

#[test]
fn neither_lifts_an_agent_above_its_ceiling_or_a_tier_above_its_row() {
    let mut world = World::new();
    world.eval("1", 30, 30);
    world.waive(Span::days(2));
    assert_eq!(world.call("refund", order(1)).status, Held);
    world.edit("level: act", "level: propose");
    assert_eq!(leave(&world, "tag"), Err(NeedsApproval));
}

#[test]
fn a_person_needs_no_license() {
    assert_eq!(World::new().ask("omar", "tag", order(1)).status, Running);
}
