use ambit_testkit::eventually;
use serde_json::json;

use crate::firm::{Firm, says, standing, text};

#[tokio::test]
async fn each_scope_stops_what_it_names_and_nothing_else() {
    let firm = Firm::open(&[]).await;
    let calls = [
        ('a', &firm.support, "echo", json!({})),
        ('b', &firm.support, "docs_echo", json!({})),
        ('c', &firm.support, "note", json!({})),
        ('d', &firm.support, "note", json!({"loud": true})),
        ('e', &firm.intern, "echo", json!({})),
        ('f', &firm.intern, "note", json!({"loud": true})),
        ('g', &firm.omar, "echo", json!({})),
    ];
    firm.tries(&firm.intern, "echo").await;
    let session = firm.read("/v1/agents/intern").await["session"]["sessionId"].take();
    for (scope, covered, reason) in [
        ("fleet", "abcdefg", "fleet_stopped"),
        ("tenant", "abcdefg", "stopped"),
        ("agent:support", "abcd", "agent_paused"),
        ("agent_version:support@7", "abcd", "stopped"),
        ("model:small", "ef", "stopped"),
        ("upstream:docs", "b", "stopped"),
        ("tool:note", "cdf", "stopped"),
        ("action:note.loud", "df", "stopped"),
        (&format!("session:{}", text(&session)), "ef", "stopped"),
    ] {
        let (stop, sent) = (firm.stop(scope).await, firm.upstream.call_count());
        for (name, token, tool, arguments) in &calls {
            let wanted =
                if covered.contains(*name) { &format!("denied {reason}") } else { "completed" };
            let call = firm.call(token, tool, arguments.clone()).await;
            assert_eq!(standing(&call), wanted, "{name} under {scope}");
        }
        assert_eq!(firm.upstream.call_count() - sent, calls.len() - covered.len(), "{scope}");
        firm.lift(&stop).await.ok();
    }
    assert_eq!(firm.tries(&firm.intern, "echo").await, "completed");
}

#[tokio::test]
async fn a_new_version_escapes_the_stop_on_the_old_and_its_old_holds_do_not() {
    let firm = Firm::open(&[]).await;
    let held = firm.refund(5).await;
    firm.stop("agent_version:support@7").await;
    firm.apply(&[(r#""7""#, r#""8""#)]).await;
    assert_eq!(firm.tries(&firm.support, "echo").await, "completed");
    firm.approve(&firm.omar, text(&held["callId"])).await.refused(409, "stopped");
}

#[tokio::test]
async fn a_stop_that_names_nothing_is_refused_with_the_near_names() {
    let firm = Firm::open(&[]).await;
    for (scope, near) in [
        ("agent:suport", "`support`"),
        ("agent_version:support@6", "`support@7`"),
        ("model:larg", "`large`"),
        ("upstream:shoop", "`shop`"),
        ("tool:refnd", "`refund`"),
        ("action:note.lout", "`note.loud`"),
        ("session:session_ff", "no session"),
        ("tenant:other", "`default`"),
    ] {
        firm.run(&firm.otto, &format!("stop {scope} --reason Odd.")).await.refused(near);
    }
    for (scope, hint) in
        [("agnet:a", "mean `agent`"), ("agent_version:a", "NAME@"), ("tool", "tool:")]
    {
        let ran = firm.run(&firm.otto, &format!("stop {scope} --reason Odd.")).await;
        assert!(ran.code == 2 && ran.stderr.contains(hint), "{ran:?}");
    }
    for (body, hint) in [
        (json!({"scopeType": "upstraem", "scopeRef": "shop", "reason": "Odd."}), "mean `upstream`"),
        (json!({"scopeType": "fleet", "reason": " "}), "reason is required"),
    ] {
        says(
            &firm.post(&firm.otto, "/v1/stops", body).await.refused(400, "invalid_request"),
            &[hint],
        );
    }
    assert_eq!(firm.read("/v1/stops").await["items"], json!([]));
}

#[tokio::test]
async fn only_an_operator_stops_and_lifts_and_that_gives_no_other_power() {
    let firm = Firm::open(&[]).await;
    let (held, stop) = (firm.refund(5).await, firm.stop("agent:intern").await);
    for token in [&firm.dana, &firm.omar, &firm.support, &firm.token("ci").await] {
        firm.run(token, "stop agent:support --reason Odd.").await.refused("forbidden");
        firm.run(token, &format!("lift {stop} --reason Fine.")).await.refused("forbidden");
    }
    firm.approve(&firm.otto, text(&held["callId"])).await.refused(403, "forbidden");
    assert_eq!(firm.tries(&firm.support, "echo").await, "completed");
    assert_eq!(firm.tries(&firm.intern, "echo").await, "denied agent_paused");
}

#[tokio::test]
async fn a_covered_hold_waits_and_does_not_run_by_itself_after_the_lift() {
    let mut firm = Firm::open(&[]).await;
    let held = firm.refund(5).await;
    let (id, stop) = (text(&held["callId"]), firm.stop("tool:refund").await);
    firm.ambit.restart().await;
    firm.approve(&firm.omar, id).await.refused(409, "stopped");
    firm.lift(&stop).await.ok();
    assert_eq!(firm.read(&format!("/v1/calls/{id}")).await["status"], "held");
    assert_eq!(firm.upstream.call_count(), 0);
    assert_eq!(firm.approve(&firm.omar, id).await.ok()["status"], "completed");
    assert_eq!(firm.upstream.call_count(), 1);
}

#[tokio::test]
async fn an_effect_already_sent_is_followed_to_its_outcome_and_not_sent_again() {
    let firm = Firm::open(&[]).await;
    let slow = || firm.call(&firm.support, "slow", json!({"ms": 3000}));
    let stop = async {
        eventually("it was sent", || firm.upstream.call_count() == 1).await;
        let body = json!({"scopeType": "upstream", "scopeRef": "shop", "reason": "Odd."});
        (firm.post(&firm.otto, "/v1/stops", body).await.ok(), slow().await)
    };
    let (call, (stopped, repeat)) = tokio::join!(slow(), stop);
    assert_eq!(stopped["stillRunning"], json!([call["callId"]]));
    assert_eq!([standing(&call), standing(&repeat)], ["completed", "denied stopped"]);
    assert_eq!((firm.upstream.call_count(), firm.upstream.cancellations()), (1, 0));
}

#[tokio::test]
async fn a_lift_says_which_stops_still_apply_and_the_widest_gives_the_reason() {
    let firm = Firm::open(&[]).await;
    let (tool, fleet) = (firm.stop("tool:echo").await, firm.stop("fleet").await);
    assert_eq!(firm.tries(&firm.intern, "refund").await, "denied fleet_stopped");
    let lifted = firm.run(&firm.otto, &format!("lift {fleet} --reason Out.")).await;
    says(lifted.success(), &["Still in force", &tool, "tool:echo"]);
    assert_eq!(firm.tries(&firm.intern, "echo").await, "denied stopped");
    assert_eq!(firm.tries(&firm.intern, "refund").await, "denied not_granted");
}
