//! The clients run the tool after any failure of a hook but one, so every failure must be that one.

use std::process::Stdio;

use ambit_testkit::Ran;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

use crate::workshop::{Workshop, event, fed};

#[track_caller]
fn blocks(ran: &Ran, saying: &str) {
    assert!(ran.code == 2 && ran.stdout.is_empty() && ran.stderr.contains(saying), "{ran:?}");
}

#[tokio::test]
async fn every_error_blocks_the_tool() {
    let mut shop = Workshop::open(&[]).await;
    let ls = event("PreToolUse", "Bash", json!({"command": "ls"}));
    assert_eq!(fed(&mut shop.hook("claude"), format!("\u{feff}{ls}")).await.json(), json!({}));
    let twice = ls.to_string().replace(r#""command""#, r#""command":"rm -r a","command""#);
    for (input, saying) in [
        (String::new(), "JSON object"),
        ("{".into(), "cannot be used"),
        (twice, "`tool_input` cannot be read"),
        (event("BeforeTool", "Bash", json!({})).to_string(), "hook_event_name"),
        (event("PreToolUse", "Bash", json!("x".repeat(17 << 20))).to_string(), "too_large"),
    ] {
        blocks(&fed(&mut shop.hook("claude-code"), input).await, saying);
    }
    blocks(&fed(&mut shop.hook("vscode"), &ls).await, "has hooks for");
    blocks(&fed(shop.hook("codex").arg("--no-such-flag"), &ls).await, "unexpected argument");
    blocks(&fed(shop.hook("codex").env("AMBIT_TOKEN", "wrong"), &ls).await, "unauthenticated");
    // On the server's own host too, where other commands fall back on the data folder.
    blocks(&fed(shop.hook("codex").env_remove("AMBIT_TOKEN"), &ls).await, "without AMBIT_TOKEN");

    shop.ambit.kill().await;
    blocks(&fed(&mut shop.hook("codex"), &ls).await, "nothing listens");
    let after = fed(&mut shop.hook("gemini"), event("AfterTool", "glob", json!({}))).await;
    assert!(after.json() == json!({}) && after.stderr.contains("not told"), "{after:?}");
}

#[tokio::test]
async fn silence_and_a_stranger_s_yes_block_too() {
    let shop = Workshop::unlicensed(&[]).await;
    let ls = event("PreToolUse", "Bash", json!({"command": "ls"}));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let stranger = async {
        let (mut stream, _) = listener.accept().await.unwrap();
        assert!(stream.read(&mut [0; 4096]).await.unwrap() > 0);
        stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}").await.unwrap();
        stream
    };
    let mut hook = shop.hook("codex");
    blocks(&tokio::join!(fed(hook.args(["--url", &url]), &ls), stranger).0, "not as Ambit does");
    blocks(&fed(hook.args(["--deadline", "300ms"]), &ls).await, "within 300ms");

    let mut unfed = hook.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let _left_open = unfed.stdin.take();
    assert_eq!(unfed.wait().await.unwrap().code(), Some(2));
}
