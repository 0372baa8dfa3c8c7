use ambit_testkit::Ambit;
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpListener,
    task::JoinHandle,
};

use crate::{
    office::{BINARY, MARKER, Office, webhook},
    receiver::{Mood, Receiver},
};

#[tokio::test]
async fn slack_ntfy_and_a_webhook_get_a_title_and_a_link_that_approves_nothing() {
    let start = || Receiver::start(Mood::Takes);
    let (slack, ntfy, hook) = tokio::join!(start(), start(), start());
    let mut ambit = Ambit::prepare(BINARY, "");
    ambit
        .serve_env
        .extend([("SLACK".into(), slack.url.clone()), ("NTFY".into(), "tk_1234".into())]);
    ambit.serve_args.extend(["--public-url".into(), "https://ambit.example.com".into()]);
    let headers = r#"headers: { Authorization: "Bearer ${NTFY}" }"#;
    let destinations = [
        r#"team: { send: notifications, slack: "${SLACK}" }"#.into(),
        format!(r#"phone: {{ send: notifications, ntfy: "{}", {headers} }}"#, ntfy.url),
        webhook("pager", "notifications", &hook.url, "about: [quarantine]"),
    ];
    let office = Office::on(ambit, &destinations).await;
    let call = office.hold("send", 0).await;
    office.end(&office.attempt(&office.task().await).await, "failed").await;
    office.quarantine().await;
    office.caught_up().await;

    let links = [format!("/calls/{call}"), "/agents/clerk".into()]
        .map(|it| format!("https://ambit.example.com{it}"));
    let titles = ["A call waits for approval (default)", "An agent is quarantined (default)"];
    assert_eq!(slack.each("/text"), [0, 1].map(|at| format!("{}\n<{}>", titles[at], links[at])));
    assert_eq!(hook.each("/data/link"), links[1..]);
    let pushed = ntfy.kept();
    assert_eq!(pushed.len(), 2);
    for (at, priority) in ["default", "high"].into_iter().enumerate() {
        let got =
            ["title", "click", "priority", "authorization"].map(|name| pushed[at].header(name));
        assert_eq!(got, [titles[at], &links[at], priority, "Bearer tk_1234"]);
    }

    for (method, action) in [("GET", ""), ("POST", ""), ("GET", "/approve"), ("POST", "/approve")] {
        office.request(method, &format!("/calls/{call}{action}")).send().await;
    }
    assert_eq!(office.get(&office.dana, &format!("/v1/calls/{call}")).await.ok()["status"], "held");
}

#[tokio::test]
async fn only_what_is_still_open_escalates_and_only_to_someone_who_can_decide() {
    // Until it takes them, everything waits, so that the test does not depend on time.
    let (first, second) =
        (Receiver::start(Mood::Takes).await, Receiver::start(Mood::Answers(500)).await);
    let never = Receiver::start(Mood::Takes).await;
    let office = Office::open(&[
        webhook("first", "notifications", &first.url, "person: omar"),
        webhook("second", "notifications", &second.url, "person: olga, after: 300ms"),
        webhook("third", "notifications", &never.url, "person: olga, after: 1h"),
    ])
    .await;
    let (decided, left) = (office.hold("refund", 0).await, office.hold("refund", 1).await);
    let omars_alone = office.hold("send", 0).await;
    ambit_testkit::eventually("omar is told", || first.kept().len() == 3).await;
    office.reject(&decided).await;
    second.turn(Mood::Takes);
    crate::office::until("olga is told", async || {
        office.destination("second").await["behind"] == 0
    })
    .await;

    assert_eq!(second.each("/data/followUpId"), [office.follow_up(&left).await]);
    assert_eq!(
        second.each("/data/title"),
        ["Still open after 300ms: A call waits for approval (default)"]
    );
    let open = office.list("follow-ups").await;
    assert_eq!(
        open.iter().map(|it| it["escalatedAt"].is_string()).collect::<Vec<_>>(),
        [true, false]
    );

    let assign = format!("/v1/follow-ups/{}/assign", office.follow_up(&omars_alone).await);
    office.post(&office.dana, &assign, json!({"assignee": "omar"})).await.ok();
    ambit_testkit::eventually("omar is told again", || first.kept().len() == 4).await;
    assert!(first.each("/data/title")[3].starts_with("Assigned to you: "));
    assert_eq!(never.tries().len(), 0);
}

/// Serves one connection, without TLS, and gives what it was told.
async fn relay() -> (u16, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let serving = tokio::spawn(async move {
        let (input, mut output) = listener.accept().await.unwrap().0.into_split();
        let (mut lines, mut heard, mut is_in_data) =
            (BufReader::new(input).lines(), String::new(), false);
        output.write_all(b"220 ready\r\n").await.unwrap();
        while let Ok(Some(line)) = lines.next_line().await {
            heard += &format!("{line}\n");
            is_in_data &= line != ".";
            let answer = match line.split(' ').next().unwrap() {
                _ if is_in_data => continue,
                "QUIT" => break,
                "EHLO" => "250-relay\r\n250 AUTH PLAIN\r\n",
                "STARTTLS" => "502 no\r\n",
                "DATA" => "354 go on\r\n",
                _ => "250 ok\r\n",
            };
            is_in_data = line == "DATA";
            output.write_all(answer.as_bytes()).await.unwrap();
        }
        heard
    });
    (port, serving)
}

#[tokio::test]
async fn mail_reaches_a_local_relay_and_never_a_server_that_refuses_tls() {
    let ((local, delivered), (remote, refused)) = (relay().await, relay().await);
    let mailbox = |name: &str, port: u16, more: &str| {
        let smtp = format!("host: 127.0.0.1, port: {port}, from: ambit@example.com, {more}");
        format!("{name}: {{ send: notifications, email: omar@example.com, smtp: {{ {smtp} }} }}")
    };
    let login = r#"user: ambit, password: "${SECRET}""#;
    let office =
        Office::open(&[mailbox("local", local, "tls: plain"), mailbox("remote", remote, login)])
            .await;
    let call = office.hold("send", 0).await;

    let mail = delivered.await.unwrap();
    for piece in [
        "RCPT TO:<omar@example.com>\n",
        "\nSubject: A call waits for approval (default)\n",
        &format!("/calls/{call}\n.\n"),
    ] {
        assert!(mail.contains(piece) && !mail.contains(MARKER), "{mail}");
    }
    assert_eq!(refused.await.unwrap(), "EHLO example.com\nSTARTTLS\n");
    office.failing("remote").await;
    assert!(office.log().contains("it answered 502 to STARTTLS"), "{}", office.log());
}
