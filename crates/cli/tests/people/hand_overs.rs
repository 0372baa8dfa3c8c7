//! Approving with a passkey, and checking it afterwards.

use std::{convert::Infallible, process::Stdio};

use ambit_core::{Status, passkey};
use ambit_runtime::{Code, api::Approve};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{
    authenticator::{Authenticator, PRESENT},
    office::{Office, text},
};

fn audit(export: &str) -> passkey::Audited {
    passkey::audit(export.lines().map(|line| Ok::<_, Infallible>(line.into()))).unwrap()
}

#[tokio::test]
async fn a_hand_over_runs_once_two_people_have_each_signed_for_it() {
    let office = Office::open("").await;
    let (mut omar, mut omars) = office.with_passkey("omar").await;
    let (olga, mut olgas) = office.with_passkey("olga").await;
    let call = office.hold("wire", json!({"amount": 900})).await;

    assert_eq!(omar.take(&call, &mut omars).await.unwrap().status, Status::Held);
    assert_eq!(omar.take(&call, &mut omars).await.unwrap_err().code, Code::AlreadyApproved);
    let path = format!("/v1/calls/{}/approve", text(&call["callId"]));
    let (token, seen) = (office.files.token("olga").await, json!({"digest": call["digest"]}));
    office.node.post(&token, &path, seen).await.refused(403, "passkey_required");
    assert_eq!(office.upstream.call_count(), 0);

    let taken = olga.on(&office.other).take(&call, &mut olgas).await.unwrap();
    assert_eq!((taken.status, taken.taken_by.as_deref()), (Status::Completed, Some("olga")));
    assert_eq!(office.upstream.calls_to("wire").len(), 1);

    office.files.write("ledger.jsonl", &office.export().await);
    let key = office.read("ledger/key").await;
    let verify = ["ledger", "verify", "ledger.jsonl", "--json", "--key", text(&key["key"])];
    let report = office.files.cli(None, &verify).await.json();
    let signed = report["passkeys"]["signed"].as_array().unwrap();
    assert_eq!(
        signed.iter().map(|it| text(&it["person"])).collect::<Vec<_>>(),
        ["omar", "omar", "olga"]
    );
    assert!(signed.iter().all(|it| it["digest"] == call["digest"]));
}

#[tokio::test]
async fn only_a_fresh_verified_signature_over_this_very_call_takes_it() {
    let office = Office::open("").await;
    let (mut omar, mut key) = office.with_passkey("omar").await;
    let (_, mut olgas) = office.with_passkey("olga").await;
    let [call, other] = [1, 2].map(|id| office.hold("wipe", json!({"id": id})));
    let (call, other) = (call.await, other.await);
    let asked = omar.ask_to_sign(&call).await;
    let with = |value: &Value, name: &str, new: Value| {
        let mut value = value.clone();
        value[name] = new;
        value
    };

    let for_other_digest = omar.ask_to_sign(&with(&call, "digest", other["digest"].clone())).await;
    let other_signature = Authenticator::new().get(&asked)["signature"].take();
    let mut answers = vec![
        (key.get(&omar.ask_to_sign(&other).await), "something else"),
        (key.get(&for_other_digest), "something else"),
        (key.get(&with(&asked, "origin", json!("https://other.example"))), "another site"),
        (key.get(&with(&asked, "rpId", json!("other.example"))), "another site"),
        (key.get(&office.sign_in("omar").await.ask_to_sign(&call).await), "too old"),
        (key.get(&omar.challenge(json!({"purpose": "sign_in"})).await.ok()), "too old"),
        (olgas.get(&asked), "not enrolled"),
        (with(&key.get(&asked), "signature", other_signature), "not valid"),
        (with(&key.get(&asked), "authenticatorData", json!("AAAA")), "cannot be read"),
    ];
    let (counter, flags) = (std::mem::take(&mut key.counter), key.flags);
    answers.push((key.get(&asked), "backwards"));
    (key.counter, key.flags) = (counter, PRESENT);
    answers.push((key.get(&asked), "did not verify"));
    key.flags = flags;
    for (answer, why) in answers {
        let error = omar.approve(&call, &answer).await.unwrap_err();
        assert!(
            error.code == Code::PasskeyRefused && error.message.contains(why),
            "{why}: {error}"
        );
    }
    assert_eq!(office.upstream.call_count(), 0);
    assert_eq!(omar.take(&call, &mut key).await.unwrap().status, Status::Completed);
}

#[tokio::test]
async fn a_signature_that_met_a_stop_cannot_be_used_once_it_is_lifted() {
    let office = Office::open("").await;
    let (mut omar, mut key) = office.with_passkey("omar").await;
    let call = office.hold("wipe", json!({})).await;
    let stop = json!({"scopeType": "tool", "scopeRef": "wipe", "reason": "r"});
    let stop = office.node.post(&office.dana, "/v1/stops", stop).await.ok();
    let answer = key.get(&omar.ask_to_sign(&call).await);
    assert_eq!(omar.approve(&call, &answer).await.unwrap_err().code, Code::Stopped);

    let lift = format!("/v1/stops/{}/lift", text(&stop["stopId"]));
    office.node.post(&office.dana, &lift, json!({"reason": "r"})).await.ok();
    let again = omar.on(&office.other).approve(&call, &answer).await.unwrap_err();
    assert!(again.message.contains("has been used"), "{again}");
    assert_eq!(office.upstream.call_count(), 0);
}

#[tokio::test]
async fn an_auditor_sees_an_approval_that_the_person_did_not_sign() {
    let office = Office::open("").await;
    let (mut omar, mut key) = office.with_passkey("omar").await;
    let call = office.hold("wipe", json!({})).await;
    omar.take(&call, &mut key).await.unwrap();
    let export = office.export().await;
    assert_eq!((audit(&export).signed.len(), audit(&export).problems), (1, vec![]));

    let line = |kind: &str| export.lines().find(|line| line.contains(kind)).unwrap();
    let (signed, asked, digest) =
        (line("passkey.signed"), line("call.asked"), text(&call["digest"]));
    for (forged, why) in [
        (export.replace(signed, ""), "without one"),
        (export.replace(signed, &format!("{signed}\n{signed}")), "used before"),
        (export.replace(digest, &"0".repeat(64)), "something else"),
        (export.replace(asked, &asked.replace(digest, &"0".repeat(64))), "other arguments"),
        (export.replace(signed, &signed.replace("omar", "olga")), "not enrolled"),
        (export.replace(line("passkey.enrolled"), ""), "not enrolled"),
    ] {
        let problems = audit(&forged).problems;
        assert!(problems.first().is_some_and(|it| it.contains(why)), "{why}: {problems:?}");
    }
}

#[tokio::test]
async fn a_tenant_can_ask_for_a_passkey_for_external_calls_and_for_changes() {
    let asked_for = "passkey_for: [external, changes]";
    let office = Office::open(asked_for).await;
    assert_eq!(office.hold("send", json!({})).await["terms"]["proof"], "passkey");
    let tightened = office.change(asked_for, &[("[echo, send,", "[echo,")]).await.ok();
    assert_eq!(tightened["changed"], true);

    let change = office.change("", &[]).await.ok()["change"].take();
    assert_eq!(change["state"], "proposed");
    let (id, digest) = (text(&change["changeId"]), text(&change["digest"]));
    let path = format!("/v1/changes/{id}/approve");
    office
        .node
        .post(&office.dana, &path, json!({"digest": digest}))
        .await
        .refused(403, "passkey_required");

    let (mut dana, mut key) = office.with_passkey("dana").await;
    let answer = key.get(&dana.ask_to_sign(&change).await).to_string();
    let dana = dana.caller().await.unwrap().with_passkey(&answer).unwrap();
    let approval = Approve { digest: digest.parse().unwrap() };
    assert_eq!(dana.approve_change(id.parse().unwrap(), approval).await.unwrap().version, Some(3));
    assert_eq!(audit(&office.export().await).signed[0].about, id);
}

#[tokio::test]
async fn approve_hands_over_to_the_browser_and_waits_for_the_outcome() {
    let office = Office::open("").await;
    let (mut omar, mut key) = office.with_passkey("omar").await;
    let call = office.hold("wipe", json!({})).await;
    let (id, token) = (text(&call["callId"]), office.files.token("omar").await);
    let mut command = office.files.command(Some(&office.dana), &["approve", id, "--yes"]);
    ambit_testkit::run(command.env("AMBIT_URL", &office.node.url)).await.refused("not among those");
    let mut command = office.files.command(Some(&token), &["approve", id, "--yes"]);
    command.env("AMBIT_URL", &office.node.url).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut waiting = command.spawn().unwrap();

    let link = format!("{}/calls/{id}", office.node.runtime.public_url());
    let mut lines = BufReader::new(waiting.stderr.take().unwrap()).lines();
    while lines.next_line().await.unwrap().expect("no link was printed").trim() != link {}
    omar.take(&call, &mut key).await.unwrap();
    let ended = waiting.wait_with_output().await.unwrap();
    let said = String::from_utf8(ended.stdout).unwrap();
    assert!(ended.status.success() && said.contains("It ran and completed"), "{said}");
}
