use ambit_testkit::Ambit;
use serde_json::{Value, json};

use crate::bureau::{Bureau, standing, text};

const PAYOUT: &str = r#"letter:
    kind: recommendation
    high_impact: true
    grounding: optional
    schema: { type: object, required: [iban], properties: { iban: { type: string } }, additionalProperties: true }
    checks:
      - { name: fields, required: [payee.city] }
      - { name: reference, value: args.reference, pattern: "R-[0-9]+" }
      - { name: iban, value: args.iban, checksum: iban }
      - { name: card, value: args.card, checksum: luhn }
      - { name: vin, value: args.vin, checksum: vin }
      - { name: date, value: args.on, earliest: 2027-01-01, latest: facts.loan.due_date }
      - { name: way, value: args.way, one_of: [wire, cheque] }
      - { name: known, lookup: permit }
      - { name: same, agree: [args.name, facts.loan.name] }
      - { name: small, require: args.amount <= facts.due, message: It is more than is due. }
    credentials:
      - { name: permit, valid_until: facts.permit }"#;

fn failed_gates(output: &Value) -> Vec<&str> {
    let gates = output["hardGates"].as_array().unwrap().iter();
    gates.filter(|gate| gate["passed"] == false).map(|gate| text(&gate["name"])).collect()
}

#[tokio::test]
async fn each_validator_stops_what_it_is_for_and_a_lapsed_credential_blocks_at_any_score() {
    let permit = "facts:\n  permit: { tool: loan, value: result.permit }";
    let bureau = Bureau::open(&[("letter: { review: before }", PAYOUT), ("facts:", permit)]).await;
    let session = bureau.session().await;
    let good = json!({
        "payee": {"city": "Leeds"}, "reference": "R-12", "iban": "GB82WEST12345698765432",
        "card": "4111111111111111", "vin": "1M8GDM9AXKP042788", "on": "2027-05-05", "way": "wire",
        "name": "Ann Lee", "amount": 1517.1,
    });
    let write = async |content: &Value| {
        let more = json!({"content": content, "confidence": 0.99, "uncertainty": "u", "alternatives": ["a"]});
        bureau.write(&session, more).await
    };
    let passing = write(&good).await;
    assert_eq!((text(&passing["state"]), failed_gates(&passing)), ("held", vec![]), "{passing}");
    for (key, value, gate) in [
        ("payee", json!({"city": " "}), "fields"),
        ("reference", json!("xR-12"), "reference"),
        ("iban", json!("GB82WEST12345698765433"), "iban"),
        ("iban", json!(7), "schema"),
        ("card", json!("4111111111111112"), "card"),
        ("vin", json!("1M8GDM9A1KP042788"), "vin"),
        ("on", json!("2026-12-31"), "date"),
        ("on", json!("2027-05-06"), "date"),
        ("on", json!("soon"), "date"),
        ("way", json!("cash"), "way"),
        ("amount", json!(1517.11), "small"),
        ("amount", json!("1"), "small"),
    ] {
        let mut content = good.clone();
        content[key] = value;
        let output = write(&content).await;
        assert_eq!(
            (text(&output["state"]), failed_gates(&output)),
            ("denied", vec![gate]),
            "{key}"
        );
    }
    let unexplained = bureau.write(&session, json!({"content": good, "uncertainty": "u"})).await;
    assert_eq!(failed_gates(&unexplained), ["alternatives"]);

    bureau.set("permit", json!("2020-01-01"));
    assert_eq!(failed_gates(&write(&good).await), ["permit"]);
    let why = bureau.review("rita", &passing, "accepted").await.refused(409, "failed_check");
    assert!(why.contains("lapsed"), "{why}");
    let stored = bureau.look("dana", &passing).await;
    assert_eq!(
        stored["hardGates"].as_array().unwrap().last().unwrap()["lapsesAt"],
        "2999-01-02T00:00:00.000Z"
    );
    bureau.set("permit", Value::Null);
    assert_eq!(failed_gates(&write(&good).await), ["known", "permit"]);
}

#[tokio::test]
async fn sources_that_disagree_put_it_before_a_person() {
    let letter = "letter: { review: sampled, checks: [{ name: same, agree: [facts.due, facts.loan.rate] }] }";
    let bureau = Bureau::open(&[("letter: { review: before }", letter)]).await;
    let output = bureau.write(&bureau.session().await, json!({"confidence": 1})).await;
    assert_eq!(standing(&output), "held C1 conflicting_sources");
}

#[tokio::test]
async fn a_check_that_cannot_work_fails_loading() {
    for (outputs, saying) in [
        ("a: { checks: [{ name: c }] }", "tests nothing"),
        ("a: { checks: [{ name: c, value: args.text, require: 'true' }] }", "tests nothing"),
        ("a: { checks: [{ name: c, checksum: iban }] }", "say what it tests"),
        ("a: { checks: [{ name: c, value: args.text, pattern: '(' }] }", "not a valid pattern"),
        ("a: { checks: [{ name: c, lookup: nothing }] }", "no fact `nothing`"),
        (
            "a: { schema: { type: string }, checks: [{ name: c, require: args.txet == 'a' }] }",
            "txet",
        ),
        ("a: { schema: { type: 7 } }", "not valid"),
        ("a: { reviewers: [nobody] }", "no `nobody`"),
        ("a: { review: befor }", "did you mean `before`"),
        ("a: {} }\nagents: { x: { outputs: [b] }", "no `b` under `outputs`"),
        ("a: {} }\nagents: { x: { thresholds: { default: { low: 0.9 } } }", "in that order"),
        ("a: {} }\nsampling: { floor: 0", "`floor` is above 0"),
    ] {
        let ambit =
            Ambit::prepare(env!("CARGO_BIN_EXE_ambit"), &format!("outputs: {{ {outputs} }}\n"));
        let ran = ambit.cli(None, &["check"]).await;
        let said = format!("{}{}", ran.stdout, ran.stderr);
        assert!(ran.code == 1 && said.contains(saying), "{outputs}: {said}");
    }
}
