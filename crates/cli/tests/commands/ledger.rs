use std::{fs, process::Stdio};

use tokio::io::{AsyncBufReadExt, BufReader};

use crate::shop::Shop;

#[tokio::test]
async fn what_key_and_checkpoint_print_is_what_verify_takes() {
    let mut shop = Shop::open().await;
    let ledger = async |shop: &Shop, args: &[&str]| {
        shop.cli(Some(&shop.dana), &[&["ledger"], args].concat()).await
    };
    ledger(&shop, &["export", "old.jsonl"]).await.success();
    shop.status_of("slow").await;
    let key = ledger(&shop, &["key"]).await.stdout;
    let checkpoint = ledger(&shop, &["checkpoint"]).await.stdout;
    ledger(&shop, &["export", "new.jsonl"]).await.success();
    shop.kill().await;

    shop.write("key.txt", &key);
    shop.write("checkpoint.txt", &checkpoint);
    for (key, since) in [(key.trim(), checkpoint.trim()), ("key.txt", "checkpoint.txt")] {
        ledger(&shop, &["verify", "new.jsonl", "--key", key, "--since", since]).await.success();
        let old =
            ledger(&shop, &["verify", "old.jsonl", "--key", key, "--since", since, "--json"]).await;
        old.refused(r#""kind": "older""#);
    }
    let export = fs::read_to_string(shop.path("new.jsonl")).unwrap();
    shop.write("new.jsonl", &export.replace("completed", "cancelled"));
    ledger(&shop, &["verify", "new.jsonl", "--key", &key]).await.refused("does NOT verify: line");
}

#[tokio::test]
async fn a_failed_export_leaves_the_folder_as_it_was() {
    let shop = Shop::open().await;
    shop.write("kept.jsonl", "earlier");
    let files = || fs::read_dir(shop.path("")).unwrap().count();
    let before = files();
    for file in ["kept.jsonl", "new.jsonl"] {
        shop.cli(Some(&shop.agent), &["ledger", "export", file]).await.refused("forbidden");
    }
    assert_eq!(files(), before);
    assert_eq!(fs::read_to_string(shop.path("kept.jsonl")).unwrap(), "earlier");
}

#[tokio::test]
async fn tail_follows_without_gaps_or_repeats() {
    let shop = Shop::open().await;
    let mut tail = shop.command(Some(&shop.dana), &["ledger", "tail", "-f", "--json"]);
    let mut tail = tail.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(tail.stdout.take().unwrap()).lines();
    let mut seen = 0;
    for _ in 0..2 {
        shop.status_of("slow").await;
        let page = shop.get(&shop.dana, "/v1/ledger").await.ok();
        for entry in &page["items"].as_array().unwrap()[seen..] {
            let line = lines.next_line().await.unwrap().unwrap();
            assert_eq!(&serde_json::from_str::<serde_json::Value>(&line).unwrap(), entry);
            seen += 1;
        }
    }
}
