//! An upstream gets only its own credentials, and no message repeats them.

use std::collections::BTreeMap;
use std::sync::Arc;

use ambit_testkit::{Address, Era, Options};
use ambit_upstream::{Reply, SetupError, Spec, Transport, Upstream};

use crate::rig::*;

/// Cargo sets this for tests, so it stands in for a secret in Ambit's environment.
const REFERENCE: &str = "${CARGO_MANIFEST_DIR}";

fn secret() -> String {
    std::env::var("CARGO_MANIFEST_DIR").unwrap()
}

fn configure(spec: &mut Spec, name: &str, value: &str) {
    let (Transport::Stdio { env: map, .. } | Transport::Http { headers: map, .. }) =
        &mut spec.transport;
    map.insert(name.into(), value.into());
}

#[tokio::test]
async fn a_child_gets_its_own_variables_and_the_basics_only() {
    let adjust = |spec: &mut Spec| configure(spec, "TOKEN", REFERENCE);
    let rig = Rig::with(Options::new(Era::Legacy), Via::Stdio, adjust).await;
    let env: BTreeMap<String, String> =
        serde_json::from_str(&text(rig.call("env", "{}").await)).unwrap();
    assert_eq!(env["TOKEN"], secret());
    assert!(env.contains_key("PATH"));
    assert!(!env.keys().any(|name| name.starts_with("CARGO")));
}

#[tokio::test]
async fn a_server_gets_its_own_headers_and_the_protocols_only() {
    let rig = Rig::with(Options::new(Era::Modern), Via::Json, |spec| {
        configure(spec, "X-Key", REFERENCE);
        let Transport::Http { url, .. } = &mut spec.transport else { panic!() };
        *url = url.replace("//", "//ann:p%40ss@") + "/?key=1";
    })
    .await;
    result(rig.call("echo", "{}").await);
    let call = &rig.mock.calls()[0];
    assert_eq!(call.target, "/mcp/?key=1");
    assert_eq!(call.header("x-key"), Some(&*secret()));
    assert_eq!(call.header("authorization"), Some("Basic YW5uOnBAc3M="));
    let names: Vec<_> = call.headers.keys().filter(|name| !name.starts_with("mcp-")).collect();
    let want = ["accept", "authorization", "content-length", "content-type", "host", "user-agent"];
    assert_eq!(names, [&want[..], &["x-key"]].concat());
}

#[tokio::test]
async fn a_child_that_prints_its_arguments_leaks_nothing_into_the_fault() {
    for (argument, value) in [(REFERENCE, &*secret()), ("--token=written-out", "written-out")] {
        let spec = shell(r#"echo "bad key $1" >&2; exit 1"#, argument);
        assert!(!format!("{spec:?}").contains(value));
        let fault = start(spec).catalog(PATIENCE).await.unwrap_err();
        assert!(fault.to_string().ends_with("bad key [hidden]"), "{fault}");
    }
}

#[tokio::test]
async fn an_error_that_quotes_a_credential_loses_it_while_the_call_is_unchanged() {
    for via in [Via::Stdio, Via::Json] {
        let adjust = |spec: &mut Spec| configure(spec, "Authorization", "Bearer written-out");
        let rig = Rig::with(Options::new(Era::Modern), via, adjust).await;
        let arguments = r#"{"message":"bad key written-out"}"#;
        let Reply::Error(error) = rig.call("rpc_error", arguments).await else { panic!() };
        assert_eq!(error.get(), r#"{"code":-32000,"message":"bad key [hidden]"}"#);
        assert_eq!(rig.mock.calls()[0].arguments, arguments);
    }
}

#[tokio::test]
async fn a_spec_that_cannot_work_is_refused_without_quoting_a_value() {
    let unset = SetupError::UnsetVariable("AMBIT_NEVER_SET".into());
    for (url, header, want) in [
        ("http://127.0.0.1:0/${AMBIT_NEVER_SET}", "", unset),
        ("ftp://127.0.0.1:0/", "", SetupError::BadUrl),
        ("http://127.0.0.1:99999/", "", SetupError::BadUrl),
        ("http://127.0.0.1:0/", "a\nb", SetupError::BadHeader("X-Key".into())),
    ] {
        let mut spec = spec(Address::Http { url: url.into() });
        configure(&mut spec, "X-Key", header);
        assert_eq!(Upstream::start(spec, Arc::new(|_| {})).err(), Some(want));
    }
}
