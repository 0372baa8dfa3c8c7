use ambit_testkit::{Ambit, eventually, run};
use serde_json::json;

use crate::shop::{BINARY, Shop, policy, upstream};

#[tokio::test]
async fn an_edit_does_nothing_but_is_reported() {
    let mut shop = Shop::open().await;
    shop.restart().await;
    assert!(!shop.log().contains("DIFFERS"));

    shop.write("ambit.yaml", "agents: [");
    eventually("the damage is reported", || shop.log().contains("cannot be used")).await;
    shop.write("ambit.yaml", &policy(&shop.upstream).replace(r#"["*"]"#, "[]"));
    eventually("the edit is reported", || shop.log().contains("DIFFERS")).await;
    shop.restart().await;
    assert_eq!(shop.log().matches("DIFFERS").count(), 2);
    assert_eq!(shop.status_of("echo").await, "completed");
}

#[tokio::test]
async fn the_first_serve_locks_and_names_what_it_cannot_reach() {
    let upstream = upstream().await;
    let yaml =
        policy(&upstream).replace("upstreams:", "upstreams:\n  gone: { command: ./missing }");
    let ambit = Ambit::start(BINARY, &yaml).await;
    assert!(ambit.log().contains("upstream gone cannot be reached"));
    assert!(std::fs::read_to_string(ambit.path("ambit.lock")).unwrap().contains("refund"));
}

#[tokio::test]
async fn sigterm_lets_a_running_effect_end() {
    let mut shop = Shop::open().await;
    let body = json!({"tool": "slow", "arguments": {"ms": 500}});
    let call = tokio::spawn(shop.request("POST", "/v1/calls").token(&shop.agent).body(body).send());
    eventually("the call is sent", || shop.upstream.call_count() == 1).await;
    assert!(shop.terminate().await.success());
    assert_eq!(call.await.unwrap().ok()["status"], "completed");
}

#[tokio::test]
async fn a_folder_has_one_server() {
    let shop = Shop::open().await;
    assert_eq!(shop.cli(None, &["serve", "--listen", "127.0.0.1:0"]).await.code, 1);
    shop.get(&shop.token("dana").await, "/v1/me").await.ok();
}

#[tokio::test]
async fn tokens_are_managed_with_no_server_running() {
    let mut shop = Shop::open().await;
    let me = shop.get(&shop.agent, "/v1/me").await.ok();
    shop.kill().await;
    let (first, second) = tokio::join!(shop.token("ci"), shop.token("tagger"));
    shop.cli(None, &["revoke", me["via"].as_str().unwrap()]).await.success();
    let listed = shop.cli(None, &["tokens"]).await;
    assert!(listed.success().contains("revoked") && !listed.stdout.contains(&first));
    shop.cli(None, &["holds", "--as", "omar"]).await.refused("no server is running");

    shop.restart().await;
    shop.get(&first, "/v1/me").await.ok();
    shop.get(&second, "/v1/me").await.ok();
    shop.get(&shop.agent, "/v1/me").await.refused(401, "unauthenticated");
    assert!(![first, second].iter().any(|token| shop.log().contains(token)));
}

#[tokio::test]
async fn the_folders_authority_goes_only_to_its_own_server() {
    let (shop, elsewhere) = (Shop::open().await, Shop::open().await);
    let mut stop = shop.command(None, &["stop", "tenant", "--reason", "r", "--as", "dana"]);
    run(stop.env("AMBIT_URL", elsewhere.url())).await.refused("not the server of");
    run(&mut shop.command(Some(""), &["stops"])).await.refused("AMBIT_TOKEN is empty");
    assert_eq!(shop.status_of("echo").await, "completed");
}

#[tokio::test]
async fn tenants_in_one_folder_keep_each_others_pins() {
    let upstream = upstream().await;
    let mut ambit = Ambit::prepare(BINARY, &policy(&upstream));
    ambit.write("b.yaml", &format!("tenant: b{}", policy(&upstream).replace("shop:", "store:")));
    ambit.serve_args = ["-c", "ambit.yaml", "-c", "b.yaml"].map(Into::into).into();
    ambit.restart().await;
    ambit.restart().await;
    assert!(!ambit.log().contains("DIFFERS"));
    for tenant in ["default", "b"] {
        let token = ambit.cli(None, &["token", "support", "--tenant", tenant]).await;
        assert_eq!(
            ambit.call(token.success().trim(), "echo", json!({})).await["status"],
            "completed"
        );
    }
}
