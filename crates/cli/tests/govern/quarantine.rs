use serde_json::json;

use crate::firm::{Firm, says, standing, text};

const RECORD: &str = "--cause Prompt. --remediation Fixed. --validation Evals. --monitoring Daily.";

#[tokio::test]
async fn a_never_event_quarantines_and_only_the_full_record_clears_it() {
    let firm = Firm::open(&[]).await;
    let offence = firm.refund(-1).await;
    assert_eq!(standing(&offence), "denied rule");
    assert_eq!(firm.tries(&firm.support, "echo").await, "denied agent_quarantined");
    assert_eq!(firm.tries(&firm.intern, "echo").await, "completed");
    let quarantine = firm.read("/v1/stops").await["items"][0].take();
    assert_eq!(quarantine["callId"], offence["callId"]);
    firm.run(&firm.dana, &format!("why {}", text(&offence["callId"]))).await.success();

    let pause = firm.stop("agent:support").await;
    assert_eq!(firm.read("/v1/agents/support").await["state"], "quarantined");
    assert_eq!(firm.lift(&pause).await.ok()["remaining"], json!([quarantine]));
    assert_eq!(firm.tries(&firm.support, "echo").await, "denied agent_quarantined");

    let id = text(&quarantine["stopId"]);
    says(&firm.lift(id).await.refused(400, "invalid_request"), &["cause", "monitoring plan"]);
    let lift = format!("lift {id} --reason Safe.");
    let partial =
        firm.run(&firm.otto, &format!("{lift} --cause Prompt. --monitoring Daily.")).await;
    partial.refused("add --remediation, --validation");
    firm.run(&firm.otto, &format!("{lift} {RECORD}")).await.success();
    assert_eq!(firm.tries(&firm.support, "echo").await, "completed");
    says(
        firm.run(&firm.dana, "stops --lifted").await.success(),
        &[
            id,
            "never-negative",
            "otto, at 20",
            "Safe.",
            "Prompt.",
            "Fixed.",
            "Evals.",
            "Daily.",
            &pause,
        ],
    );
}

#[tokio::test]
async fn garbled_calls_quarantine_only_when_they_come_in_a_row() {
    let firm = Firm::open(&[("level: act", "on_failure: { garbled_calls: 3 }")]).await;
    for next in ["completed", "completed"] {
        for _ in 0..2 {
            assert_eq!(standing(&firm.refund("lots").await), "denied invalid_arguments");
        }
        assert_eq!(firm.tries(&firm.support, "echo").await, next);
    }
    for _ in 0..3 {
        assert_eq!(standing(&firm.refund("lots").await), "denied invalid_arguments");
    }
    assert_eq!(firm.tries(&firm.support, "echo").await, "denied agent_quarantined");
    says(firm.run(&firm.otto, "stops").await.success(), &["quarantine", "garbled"]);
}

#[tokio::test]
async fn a_tenant_can_require_the_full_record_for_every_lift() {
    let firm = Firm::open(&[("holds:", "stops: { full_record: true }\nholds:")]).await;
    let stop = firm.stop("agent:intern").await;
    firm.lift(&stop).await.refused(400, "invalid_request");
    assert_eq!(firm.read("/v1/agents/intern").await["state"], "paused");
    firm.run(&firm.otto, &format!("lift {stop} --reason Safe. {RECORD}")).await.success();
    assert_eq!(firm.read("/v1/agents/intern").await["state"], "active");
}
