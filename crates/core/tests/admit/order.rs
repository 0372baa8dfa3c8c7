//! Which denial wins, and stops, tokens, sessions and budgets.

use ambit_core::{
    Digest,
    Reason::*,
    Span,
    Status::*,
    TokenId, Via,
    admit::{self, Refusal, Token},
    event::Event,
};
use serde_json::json;

use crate::world::{World, order, standing};

#[test]
fn among_denials_the_earliest_layer_wins() {
    let mut world = World::new();
    world.edit("level: draft,", "level: draft, budget: { tool_calls: 1 },");
    world.ask("intern", "charge", order(1));
    // Each row also fails every later layer that can apply to it.
    let rows = [
        ("tag", json!({"order": 1, "amount": "900"}), NotGranted),
        ("refund", json!({"order": 1, "amount": "900"}), InvalidArguments),
        ("refund", json!({"order": 1, "amount": 900}), AboveLevel),
        ("charge", json!({"order": 1, "amount": 900}), Rule),
        ("charge", json!({"order": 1, "amount": 5}), Duplicate),
        ("charge", json!({"order": 2, "amount": 5}), BudgetExhausted),
    ];
    for (stop, wins) in
        [(None, None), (Some(Some("intern")), Some(AgentPaused)), (Some(None), Some(FleetStopped))]
    {
        stop.map(|agent| world.stop(agent));
        for (tool, arguments, reason) in &rows {
            let call = world.ask("intern", tool, arguments.clone());
            assert_eq!(standing(&call), (Denied, wins.or(Some(*reason))), "{tool} {arguments}");
        }
    }
}

#[test]
fn a_denial_beats_a_hold() {
    let mut world = World::new();
    let too_much = world.call("refund", json!({"order": 1, "amount": 900}));
    assert_eq!(standing(&too_much), (Denied, Some(Rule)));
    world.edit("tool_calls: 100", "tool_calls: 0");
    assert_eq!(standing(&world.call("refund", order(1))), (Denied, Some(BudgetExhausted)));
}

#[test]
fn a_stop_covers_its_scope_and_lifting_it_lifts_no_other() {
    let mut world = World::new();
    let runs = |world: &mut World| {
        let calls = [("support", "look"), ("intern", "look"), ("omar", "tag")];
        calls.map(|(who, tool)| world.ask(who, tool, order(1)).status == Running)
    };
    let [first, second] = [(); 2].map(|()| world.stop(Some("support")));
    assert_eq!(runs(&mut world), [false, true, true]);
    let fleet = world.stop(None);
    assert_eq!(runs(&mut world), [false; 3]);
    for (lifted, want) in [(fleet, false), (first, false), (second, true)] {
        world.lift(lifted).unwrap();
        assert_eq!(runs(&mut world), [want, true, true]);
    }
    assert_eq!(world.lift(fleet), Err(Refusal::NoSuch("stop in force")));
}

#[test]
fn the_budget_is_charged_on_asking_and_only_for_new_calls_that_live() {
    let mut world = World::new();
    world.edit("tool_calls: 100", "tool_calls: 2");
    let held = world.call("refund", order(1));
    world.call("refund", order(1));
    world.call("nothing", order(1));
    assert_eq!(world.call("look", order(1)).status, Running);
    assert_eq!(standing(&world.call("look", order(1))), (Denied, Some(BudgetExhausted)));
    assert_eq!(world.call("refund", order(1)).id(), held.id());
    assert_eq!(world.approve("omar", &held).unwrap().status, Running);
}

#[test]
fn a_session_renews_when_its_denial_said_and_its_holds_stand() {
    let mut world = World::new();
    world.edit("tool_calls: 100", "tool_calls: 1");
    let held = world.call("refund", order(1));
    world.pass("3599999ms");
    assert_eq!(
        world.call("look", order(1)).asked.cause.until,
        Some(held.asked_at + Span::hours(1))
    );
    world.pass("1ms");
    let renewed = world.call("look", order(1));
    assert_eq!(renewed.status, Running);
    assert_ne!(renewed.asked.session, held.asked.session);
    assert_eq!(world.count(|event| matches!(event, Event::SessionExpired { calls: 1, .. })), 1);
    assert_eq!(world.approve("omar", &held).unwrap().status, Running);
}

#[test]
fn a_call_judged_under_an_old_policy_is_not_admitted() {
    let mut world = World::new();
    world.edit("tool_calls: 100", "tool_calls: 99");
    let asked = world.ask_with("support", "look", order(1), |ask| ask.principal.policy = 1);
    assert_eq!(asked.unwrap_err(), Refusal::PolicyChanged);
    assert_eq!(world.count(|event| event.call().is_some()), 0);
}

#[test]
fn a_dead_token_admits_nothing() {
    let deaths: [fn(&mut World); 3] = [
        |world| world.pass("1h"),
        |world| {
            let owner = world.principal("dana");
            admit::revoke_token(&mut world.rows, &owner, TokenId(7)).unwrap();
        },
        // Its holder leaves the policy, and a namesake comes.
        |world| {
            world.edit("intern:", "trainee:");
            world.edit("trainee:", "intern:");
        },
    ];
    for die in deaths {
        let mut world = World::new();
        let (owner, now) = (world.principal("dana"), world.rows.now);
        let token = Token {
            id: TokenId(7),
            form: admit::Form::Bearer,
            hash: Digest([0; 32]),
            holder: world.principal("intern").actor,
            issued_at: now,
            expires_at: Some(now + Span::hours(1)),
            revoked: false,
        };
        admit::issue_token(&mut world.rows, &owner, token).unwrap();
        let ask = |world: &mut World| {
            world.ask_with("intern", "look", order(1), |ask| {
                ask.principal.via = Via::Token(TokenId(7))
            })
        };
        ask(&mut world).unwrap();
        die(&mut world);
        assert_eq!(ask(&mut world).unwrap_err(), Refusal::Revoked);
    }
}
