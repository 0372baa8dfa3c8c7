use ambit_testkit::Ambit;

use crate::office::{BINARY, Office, SECRET, policy};

fn alone(destination: &str) -> Ambit {
    Ambit::prepare(
        BINARY,
        &format!("people: {{ omar: {{}} }}\ndestinations:\n  out: {{ {destination} }}\n"),
    )
}

#[tokio::test]
async fn a_destination_that_cannot_work_or_holds_a_secret_does_not_load() {
    let mail = "send: notifications, email: a@example.com, smtp: { from: b@example.com";
    for (destination, saying) in [
        ("send: ledger".into(), "exactly one of"),
        ("send: ledger, file: a, ntfy: b".into(), "exactly one of"),
        (
            "send: ledger, webhook: 'http://127.0.0.1:9'".into(),
            "`webhook` and `secret` go together",
        ),
        (
            format!("send: ledger, webhook: 'http://127.0.0.1:9', secret: {SECRET}"),
            "this is a secret",
        ),
        (
            format!("send: ledger, webhook: 'http://127.0.0.1:9', secret: '${{A:-{SECRET}}}'"),
            "this is a secret",
        ),
        ("send: notifications, slack: 'http://127.0.0.1:9/T0/B0/x'".into(), "this is a secret"),
        (
            "send: notifications, ntfy: a, headers: { authorization: Bearer x }".into(),
            "this is a secret",
        ),
        ("send: ledger, slack: '${A}'".into(), "take only `notifications`"),
        ("send: ledger, file: a, about: [task]".into(), "leaves nothing out"),
        ("send: follow_ups, file: a, after: 1m".into(), "goes with `notifications`"),
        ("send: notifications, file: a, person: omra".into(), "did you mean `omar`"),
        (format!("{mail}, host: mail.example.com, tls: plain }}"), "only a relay on loopback"),
        (format!("{mail}, host: localhost, user: u, password: p }}"), "this is a secret"),
    ] {
        let checked = alone(&destination).cli(None, &["check"]).await;
        checked.refused(saying);
        checked.refused("ambit.yaml:3:");
        assert!(!format!("{checked:?}").contains(SECRET));
    }
}

#[tokio::test]
async fn a_server_does_not_start_with_a_destination_that_it_could_not_use() {
    let hook = "send: ledger, webhook: 'http://127.0.0.1:9', secret:";
    let mail = r#"send: notifications, email: "a@example.com\r\nBcc: c", smtp: { host: localhost, from: b@example.com }"#;
    for (destination, saying) in [
        (
            format!("{hook} '${{AMBIT_TEST_UNSET}}'"),
            "`out`: the environment variable AMBIT_TEST_UNSET is not set",
        ),
        (format!("{hook} '${{PATH}}'"), "`out`: its secret must be `whsec_`"),
        (mail.into(), "one bare address"),
    ] {
        alone(&destination).cli(None, &["serve", "--listen", "127.0.0.1:0"]).await.refused(saying);
    }
}

#[tokio::test]
async fn removing_slowing_or_moving_a_stream_loosens_the_policy() {
    let (stream, told) = (
        "archive: { send: ledger, file: a.jsonl }",
        "told: { send: notifications, file: b.jsonl }",
    );
    let office = Office::open(&[stream.into(), told.into()]).await;
    for (destinations, direction) in [
        (vec![told.into()], "loosens"),
        (vec![stream.replace(" }", ", every: 1h }"), told.into()], "loosens"),
        (vec![stream.replace("a.jsonl", "c.jsonl"), told.into()], "loosens"),
        (vec![stream.replace("ledger", "checkpoints"), told.into()], "loosens"),
        (vec![stream.replace(" }", ", every: 1s }"), told.into()], "tightens"),
        (vec![stream.into()], "neutral"),
    ] {
        office.write("ambit.yaml", &policy(office.upstream.url(), &destinations));
        let diff = office.run(&office.dana, "diff --json").await.json();
        assert_eq!(diff["comparison"]["direction"], direction, "{destinations:?}: {diff}");
    }
    office.write("ambit.yaml", &policy(office.upstream.url(), &[told.into()]));
    assert!(office.run(&office.dana, "apply --yes").await.success().contains("second owner"));
    assert_eq!(office.list("destinations").await.len(), 2);
}

#[tokio::test]
async fn with_several_tenants_an_owner_names_no_file_host_or_variable_of_the_server() {
    let own = |destinations: &str| {
        format!(
            "tenant: a\npeople: {{ dana: {{ roles: [owner] }} }}\ndestinations: {{ {destinations} }}\n"
        )
    };
    let told = "told: { send: notifications, file: told.jsonl }";
    let mut ambit = Ambit::prepare(BINARY, &own(told));
    ambit.write("b.yaml", "tenant: b\npeople: { bea: { roles: [owner] } }\n");
    ambit.serve_args.extend(["-c", "ambit.yaml", "-c", "b.yaml"].map(String::from));
    ambit.restart().await;
    let dana =
        ambit.cli(None, &["token", "dana", "--tenant", "a"]).await.success().trim().to_owned();
    for destinations in [
        format!("{told}, out: {{ send: ledger, file: out.jsonl }}"),
        format!("{told}, out: {{ send: notifications, ntfy: 'http://127.0.0.1:9/${{HOME}}' }}"),
        format!("{told}, out: {{ send: notifications, slack: '${{AMBIT_TEST_UNSET}}' }}"),
        told.replace("told.jsonl", "other.jsonl"),
    ] {
        ambit.write("ambit.yaml", &own(&destinations));
        ambit.cli(Some(&dana), &["apply", "--yes"]).await.refused("only on the server's host");
    }
    assert!(!ambit.path("out.jsonl").exists());
    ambit.write("ambit.yaml", &own(&told.replace(" }", ", after: 5m }")));
    ambit.cli(Some(&dana), &["apply", "--yes"]).await.success();
}
