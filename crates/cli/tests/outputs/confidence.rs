use serde_json::{Value, json};

use crate::bureau::{Bureau, standing};

#[tokio::test]
async fn ambit_assigns_the_band_and_low_ones_wait_even_where_review_is_sampled() {
    let bar = "task_types: [collect]\n    thresholds: { collect: { threshold: 0.7, case_types: [late] } }";
    let bureau =
        Bureau::open(&[("review: before", "review: sampled"), ("task_types: [collect]", bar)])
            .await;
    let session = bureau.session_with(json!({"case": {"type": "late"}}), json!({})).await;
    for (confidence, want) in [
        (Value::Null, "denied C0 no_confidence"),
        (json!(99), "denied C0 no_confidence"),
        (json!("high"), "denied C0 no_confidence"),
        (json!(0.2), "held C1 low_score"),
        (json!(0.69), "held C2 under_threshold"),
        (json!({"score": 0.7}), "accepted C3 threshold_met"),
        (json!(1), "accepted C3 not_calibrated"),
    ] {
        assert_eq!(
            standing(&bureau.write(&session, json!({"confidence": confidence})).await),
            want
        );
    }
    let unseen = bureau.session_with(json!({"case": {"type": "fraud"}}), json!({})).await;
    assert_eq!(
        standing(&bureau.write(&unseen, json!({"confidence": 1})).await),
        "held C2 not_evaluated"
    );
}

#[tokio::test]
async fn what_is_lacking_or_poor_lowers_the_band() {
    for (edit, want) in [
        (("    model: secret-model-7\n", ""), "denied C0 no_model"),
        (("review: before", "within: 0s"), "denied C0 timed_out"),
        (
            ("value: result.card, mask: last_four", "value: result.gone, optional: true"),
            "held C2 missing_evidence",
        ),
        (("value: result.terms", "value: result.terms, content: untrusted"), "held C2 poor_input"),
    ] {
        let bureau = Bureau::open(&[edit]).await;
        let session = bureau.session().await;
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        let output =
            bureau.write(&session, json!({"content": "Dear {{loan.name}}", "confidence": 1})).await;
        assert_eq!(
            (standing(&output).as_str(), &output["content"]),
            (want, &json!("Dear Ann Lee"))
        );
    }
}

#[tokio::test]
async fn c4_and_lighter_review_are_earned_by_reviews_and_lost_by_them() {
    let bar = "task_types: [collect]\n    thresholds: { collect: { min_cases: 50, lighter_review: [letter] } }";
    let unhurried = ("\nagents:", "\nlicenses: { least_review: 0s }\nagents:");
    let bureau = Bureau::open(&[("task_types: [collect]", bar), unhurried]).await;
    let (session, sure) = (bureau.session().await, json!({"confidence": 0.98}));
    for _ in 0..50 {
        let output = bureau.write(&session, sure.clone()).await;
        assert_eq!(
            (standing(&output).as_str(), &output["score"]),
            ("held C3 not_calibrated", &Value::Null)
        );
        bureau.review("rita", &output, "accepted").await.ok();
    }
    let report = &bureau.read("dana", "agents/writer/calibration").await["items"][0];
    assert_eq!(
        (&report["calibrated"], &report["curve"][9]["observed"]),
        (&json!(true), &json!(1.0))
    );
    assert!((report["error"].as_f64().unwrap() - 0.02).abs() < 1e-9);

    let other_case = bureau.session_with(json!({"case": {"type": "fraud"}}), json!({})).await;
    assert_eq!(standing(&bureau.write(&other_case, sure.clone()).await), "held C3 not_calibrated");
    let mut earned = Vec::new();
    for _ in 0..4 {
        earned.push(bureau.write(&session, sure.clone()).await);
    }
    for output in &earned {
        assert_eq!(
            (standing(output).as_str(), &output["score"]),
            ("accepted C4 calibrated", &json!(0.98))
        );
        bureau.review("rita", output, "rejected").await.ok();
    }
    assert_eq!(standing(&bureau.write(&session, sure).await), "held C3 not_calibrated");
}

#[tokio::test]
async fn rubber_stamps_do_not_calibrate() {
    let bar = "task_types: [collect]\n    thresholds: { collect: { min_cases: 50 } }";
    let careful = ("\nagents:", "\nlicenses: { least_review: 1h }\nagents:");
    let bureau = Bureau::open(&[("task_types: [collect]", bar), careful]).await;
    let session = bureau.session().await;
    for _ in 0..51 {
        let output = bureau.write(&session, json!({"confidence": 0.98})).await;
        assert_eq!(standing(&output), "held C3 not_calibrated");
        bureau.review("rita", &output, "accepted").await.ok();
    }
}

#[tokio::test]
async fn the_simulator_shows_that_no_band_unlocks_what_is_reserved_to_people() {
    let bureau = Bureau::open(&[]).await;
    assert_eq!(bureau.read("ruth", "routing").await["items"].as_array().unwrap().len(), 20);
    let best = &bureau.read("ruth", "routing?level=act&band=C4").await["items"][0]["calls"];
    assert_eq!(
        ["reversible", "external", "irreversible", "rules"].map(|tier| &best[tier]),
        ["run", "hold", "hand_over", "deny"]
    );
}
