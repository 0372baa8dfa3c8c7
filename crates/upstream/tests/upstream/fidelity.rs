//! Values pass through untouched, whatever their size and the upstream's dialect.

use ambit_testkit::{Era, Options};
use ambit_upstream::Reply;
use serde_json::json;

use crate::rig::*;

const AWKWARD: &str =
    r#"{"z":0.1234567890123456789012345, "a":[1e400,-0,1.10],"emoji":"😀\ud83d\ude00\n"}"#;

#[tokio::test]
async fn values_travel_digit_for_digit_through_any_noise() {
    for (era, via) in EVERY_WAY {
        for noisy in [false, true] {
            let rig = Rig::with(Options { noisy, ..Options::new(era) }, via, |_| {}).await;
            let result = result(rig.call("echo", AWKWARD).await);
            assert_eq!(rig.mock.calls()[0].arguments, AWKWARD);
            assert!(result.get().contains(AWKWARD), "{result}");
        }
    }
}

#[tokio::test]
async fn line_breaks_between_tokens_cannot_split_a_message() {
    for (era, via) in EVERY_WAY {
        let rig = Rig::new(era, via).await;
        let want = if via == Via::Stdio { "{ \"a\":1 }" } else { "{\n\"a\":1\n}" };
        assert_eq!(text(rig.call("echo", "{\n\"a\":1\n}").await), want);
    }
}

#[tokio::test]
async fn three_megabytes_travel_whole_in_each_direction() {
    let large = format!(r#"{{"data":"{}"}}"#, "x".repeat(3 << 20));
    for (era, via) in [(Era::Legacy, Via::Stdio), (Era::Modern, Via::Json), (Era::Legacy, Via::Sse)]
    {
        assert!(text(Rig::new(era, via).await.call("echo", &large).await) == large);
    }
}

#[tokio::test]
async fn a_reply_over_the_limit_names_the_limit_and_spares_the_link() {
    for (era, via) in EVERY_WAY {
        let rig = Rig::with(Options::new(era), via, |spec| spec.max_result_bytes = 500).await;
        assert_eq!(text(rig.call("counter", "{}").await), "1");
        // The second is too large even to be read into memory.
        for bytes in [500, 9 << 20] {
            let reply = rig.call("big", &format!(r#"{{"bytes":{bytes}}}"#)).await;
            assert_reply!(reply, Reply::TooLarge { limit: 500 });
        }
        assert_eq!(text(rig.call("counter", "{}").await), "2");
    }
}

#[tokio::test]
async fn an_older_revision_is_spoken_as_agreed() {
    let options = Options { legacy_version: "2025-03-26".into(), ..Options::new(Era::Legacy) };
    let rig = Rig::with(options, Via::Sse, |_| {}).await;
    result(rig.call("echo", "{}").await);
    let call = &rig.mock.calls()[0];
    assert_eq!(call.header("mcp-protocol-version"), Some("2025-03-26"));
    assert!(!call.body.contains("io.modelcontextprotocol"));
}

#[tokio::test]
async fn marked_arguments_are_mirrored_into_headers() {
    let region = json!({"type": "string", "x-mcp-header": "Region"});
    let tool = json!({"name": "où", "inputSchema": {"properties": {"region": region}}});
    let rig = Rig::with(Options::new(Era::Modern).tools(vec![tool]), Via::Json, |_| {}).await;
    result(rig.call("où", r#"{"region":"é"}"#).await);
    assert_eq!(rig.mock.calls()[0].header("mcp-param-region"), Some("=?base64?w6k=?="));
}
