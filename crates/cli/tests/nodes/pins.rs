//! Tenants' files in one folder share `ambit.lock`.

use std::fs;

use ambit_testkit::{Ambit, Mock, tool};

use crate::site::{BINARY, policy, upstream};

/// `a.yaml` has the upstream `shop`. `b.yaml` has another server, under this name.
async fn two_files(name: &str) -> (Ambit, [Mock; 2]) {
    let (mocks, mut ambit) = ([upstream().await, upstream().await], Ambit::prepare(BINARY, ""));
    ambit.write("a.yaml", &format!("tenant: a{}", policy(&mocks[0])));
    ambit.write("b.yaml", &format!("tenant: b{}", policy(&mocks[1]).replace("shop:", name)));
    ambit.serve_args = ["-c", "a.yaml", "-c", "b.yaml"].map(Into::into).into();
    (ambit, mocks)
}

#[tokio::test]
async fn one_tenants_pins_are_kept_by_the_other_and_are_no_part_of_its_policy() {
    let (mut ambit, mocks) = two_files("rival:").await;
    let lock = async |ambit: &Ambit, file| {
        ambit.cli(None, &["lock", "-c", file]).await.success();
        fs::read_to_string(ambit.path("ambit.lock")).unwrap()
    };
    ambit.restart().await;
    assert!(lock(&ambit, "a.yaml").await.contains("rival"));
    let dana = ambit.cli(None, &["token", "dana", "--tenant", "a"]).await.stdout;
    let stored = ambit.get(dana.trim(), "/v1/policy").await.text;
    assert!(stored.contains("The refund tool") && !stored.contains("rival"), "{stored}");

    let tools = ["echo", "note", "ask", "hang", "slow", "refund", "novel"];
    mocks[1].set_tools(tools.map(tool).into());
    assert!(lock(&ambit, "b.yaml").await.contains("novel"));
    ambit.restart().await;
    assert!(ambit.log().contains("b.yaml DIFFERS") && !ambit.log().contains("a.yaml DIFFERS"));

    fs::remove_file(ambit.path("b.yaml")).unwrap();
    assert!(!lock(&ambit, "a.yaml").await.contains("rival"));
}

#[tokio::test]
async fn one_name_for_two_servers_in_one_folder_is_refused() {
    let (ambit, _mocks) = two_files("shop:").await;
    let serve = ["serve", "--listen", "127.0.0.1:0", "-c", "a.yaml", "-c", "b.yaml"];
    for command in [&["lock", "-c", "a.yaml"][..], &serve] {
        let refused = ambit.cli(None, command).await;
        ["a.yaml", "b.yaml", "`shop`"].iter().for_each(|word| refused.refused(word));
    }
    assert!(!ambit.path("ambit.lock").exists());
}
