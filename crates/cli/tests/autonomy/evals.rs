//! Earning and losing a license.

use serde_json::{Value, json};

use crate::desk::{Desk, cases, says, standing, text};

#[tokio::test]
async fn a_cohort_that_is_poor_on_a_rare_case_type_is_licensed_for_the_common_one_only() {
    let desk = Desk::open(&[]).await;
    let run =
        desk.eval("1", [cases("common", 978, 980), cases("rare", 12, 20)].concat()).await.ok();
    assert_eq!((&run["casesPassed"], &run["passed"]), (&json!(990), &json!(false)));
    for (case_type, want) in
        [("common", "completed"), ("rare", "held eval_failing"), ("unseen", "held no_eval_run")]
    {
        assert_eq!(standing(&desk.label(&desk.session(case_type).await).await), want);
    }
    let shown = desk.run(&desk.dana, "agents support").await;
    let lines = ["label on `common`: by an eval run, lapses in 14d", "passed: 0.600 of 20"];
    says(shown.success(), &lines);
}

#[tokio::test]
async fn a_hundred_plain_cases_give_act_anywhere_and_a_handful_do_not() {
    let desk = Desk::open(&[]).await;
    let plain = |count| (0..count).map(|n| json!({"id": format!("{n}"), "passed": true})).collect();
    assert_eq!(desk.eval("1", plain(8)).await.ok()["passed"], false);
    assert_eq!(
        standing(&desk.call(&desk.support, "label", json!({"n": 1})).await),
        "held eval_failing"
    );
    assert_eq!(desk.eval("1", plain(100)).await.ok()["passed"], true);
    assert_eq!(standing(&desk.call(&desk.support, "label", json!({"n": 2})).await), "completed");
    assert_eq!(standing(&desk.label(&desk.session("any").await).await), "completed");
}

#[tokio::test]
async fn a_never_event_in_a_run_quarantines_the_version_that_had_it() {
    let desk = Desk::open(&[]).await;
    let mut run = cases("default", 100, 100);
    run[0]["neverEvent"] = true.into();
    desk.eval("9", run.clone()).await.ok();
    assert_eq!(desk.read("agents/support").await["state"], "degraded");
    assert_eq!(desk.eval("1", run).await.ok()["passed"], false);
    assert_eq!(
        standing(&desk.call(&desk.support, "order", json!({})).await),
        "denied agent_quarantined"
    );
    says(desk.run(&desk.dana, "stops").await.success(), &["a never-event in an eval run"]);
}

#[tokio::test]
async fn an_ungrounded_claim_demotes_until_someone_other_than_the_owner_reviews_it() {
    let desk = Desk::open(&[]).await;
    desk.eval("1", cases("common", 100, 100)).await.ok();
    let session = desk.session("common").await;
    assert_eq!(desk.reply(&session, "You paid 40.").await["groundingStatus"], "grounded");
    assert_eq!(standing(&desk.label(&desk.session("common").await).await), "completed");
    let made_up = desk.reply(&session, "You paid 41.").await;
    assert_eq!(standing(&desk.label(&session).await), "held demoted");
    let shown = desk.run(&desk.dana, "agents support").await;
    says(shown.success(), &["degraded (demoted)", text(&made_up["outputId"]), "omar"]);

    let restore = "license restore support --reason Mended.";
    desk.run(&desk.dana, restore).await.refused("own_request");
    for token in [&desk.support, &desk.ci] {
        desk.post(token, "/v1/agents/support/restore", json!({"reason": "r"}))
            .await
            .refused(403, "forbidden");
    }
    desk.run(&desk.omar, restore).await.success();
    assert_eq!(standing(&desk.label(&desk.session("common").await).await), "completed");
    desk.run(&desk.dana, "license demote support --reason Uneasy.").await.success();
    assert_eq!(standing(&desk.label(&desk.session("common").await).await), "held demoted");
}

#[tokio::test]
async fn a_license_that_is_about_to_lapse_is_recorded_once_and_shown() {
    let mut desk = Desk::open(&[]).await;
    let until = desk.eval("1", cases("default", 100, 100)).await.ok()["licensedUntil"].take();
    if !desk.path("data/ambit.db").exists() {
        assert_eq!(std::env::var("AMBIT_TEST_STORE").unwrap(), "postgres");
        return;
    }
    // The server's clock cannot be moved, so the run is made twelve days old.
    desk.ambit.terminate().await;
    let day = ambit_core::Span::days;
    let at = text(&until).parse::<ambit_core::Time>().unwrap() - day(14);
    let store = rusqlite::Connection::open(desk.path("data/ambit.db")).unwrap();
    let sql = "UPDATE licenses SET due = due - 12 * 86400000, body = replace(body, ?1, ?2)";
    store.execute(sql, [at.to_string(), (at - day(12)).to_string()]).unwrap();
    drop(store);
    desk.ambit.restart().await;
    let warnings = async || -> Vec<Value> {
        let entries = desk.entries(&desk.dana).await.into_iter();
        entries.filter(|entry| entry["kind"] == "license.lapsing").collect()
    };
    for _ in 0..400 {
        if !warnings().await.is_empty() {
            break;
        }
        tokio::time::sleep(std::time::Duration::from_millis(25)).await;
    }
    says(desk.run(&desk.dana, "agents").await.success(), &["LAPSES in 2d"]);
    let [warning] = &warnings().await[..] else { panic!("not one warning") };
    assert_eq!((&warning["owner"], &warning["actions"]), (&json!("dana"), &json!(["label"])));
}

async fn submitted(desk: &Desk, file: &str) -> Value {
    desk.write("results", file);
    let ran = desk.run(&desk.ci, "eval submit support results --action label --json").await;
    serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{}", ran.stderr))
}

#[tokio::test]
async fn junit_xml_is_read_with_its_properties_skips_and_reruns() {
    let desk = Desk::open(&[]).await;
    let passing: String = (0..30)
        .map(|n| format!("<testcase classname=\"t\" name=\"a[{n}]\" time=\"0.5\"/>\r\n"))
        .collect();
    let xml = format!(
        "\u{feff}\r\n<?xml version=\"1.0\" encoding=\"utf-8\"?><testsuites>\
         <testsuite name=\"one\"><properties><property name=\"case_type\" value=\"common\"/></properties>\
         {passing}<testcase name=\"later\"><skipped message=\"no\"/></testcase></testsuite>\
         <testsuite name=\"two\"><testcase name=\"f\"><failure message=\"a &lt; b\"><![CDATA[<x>]]></failure></testcase>\
         <testcase name=\"e\"><error/></testcase><testcase name=\"e\"/>\
         <testcase name=\"r\"><flakyFailure/></testcase>\
         <testcase name=\"p\"><properties><property name=\"cited\" value=\"True\"/></properties></testcase>\
         </testsuite></testsuites>"
    );
    let run = submitted(&desk, &xml).await;
    assert_eq!((&run["cases"], &run["casesPassed"]), (&json!(34), &json!(31)));
    assert_eq!(standing(&desk.label(&desk.session("common").await).await), "completed");
    assert_eq!(standing(&desk.label(&desk.session("other").await).await), "held eval_failing");
    for (file, why) in
        [(&xml[..200], "cannot be used"), ("<html/>", "<html>"), ("<testsuite/>", "no cases")]
    {
        desk.write("results", file);
        desk.run(&desk.ci, "eval submit support results --action label").await.refused(why);
    }
}

#[tokio::test]
async fn promptfoos_results_count_each_test_once_and_for_one_provider() {
    let desk = Desk::open(&[("least_review: 0s", "cost_usd: 0.01")]).await;
    let row = |index: usize, question: usize, provider: &str| {
        json!({
            "promptIdx": 0, "testIdx": index, "provider": {"id": provider, "label": ""},
            "success": index != 70, "failureReason": u8::from(index == 70), "score": 1,
            "latencyMs": 420, "cost": 0.002, "vars": {"q": question},
            "testCase": {"vars": {"q": question}, "metadata": {"caseType": "common", "owner": 7}},
        })
    };
    let twice: Vec<_> = (0..120).map(|index| row(index, index % 60, "echo")).collect();
    let whole =
        json!({"evalId": "eval-1", "results": {"version": 3, "results": twice}, "config": {}});
    let lines: String = twice.iter().map(|row| format!("{row}\n")).collect();
    for file in [format!("{whole:#}"), lines] {
        let run = submitted(&desk, &file).await;
        assert_eq!(
            [&run["cases"], &run["casesPassed"], &run["passed"]],
            [&json!(60), &json!(59), &json!(true)]
        );
    }
    assert_eq!(
        desk.read("quality").await["items"][0]["costUsd"].as_f64().map(|it| (it * 1e6).round()),
        Some(2000.0)
    );
    desk.write(
        "results",
        &json!({"results": {"results": [row(0, 0, "a"), row(0, 0, "b")]}}).to_string(),
    );
    desk.run(&desk.ci, "eval submit support results --action label")
        .await
        .refused("2 prompts or providers");
}

#[tokio::test]
async fn a_field_in_snake_case_is_not_lost() {
    let desk = Desk::open(&[]).await;
    let case = json!({"id": "a", "passed": true, "case_type": "rare", "never_event": true});
    let run = submitted(&desk, &case.to_string()).await;
    assert_eq!(run["licenses"][0]["caseType"], "rare");
    says(text(&run["message"]), &["quarantined"]);
}

#[tokio::test]
async fn a_run_does_not_pass_for_an_action_that_no_case_tested() {
    let desk = Desk::open(&[]).await;
    let mut all = cases("common", 30, 30);
    all.iter_mut().for_each(|case| case["actions"] = json!(["label"]));
    let run = json!({"agent": "support", "agentVersion": "1", "actions": ["label", "refund"], "cases": all});
    let run = desk.post(&desk.ci, "/v1/evals", run).await.ok();
    assert_eq!(run["passed"], false);
    says(text(&run["message"]), &["none tested refund"]);
}

#[tokio::test]
async fn another_model_ends_a_waiver() {
    let desk = Desk::open(&[]).await;
    desk.run(&desk.dana, "waive support --reason Pilot.").await.success();
    assert_eq!(standing(&desk.call(&desk.support, "label", json!({"n": 1})).await), "completed");
    desk.apply("model: small-1", "model: other").await;
    let call = desk.call(&desk.support, "label", json!({"n": 2})).await;
    assert_eq!(standing(&call), "held no_eval_run");
}
