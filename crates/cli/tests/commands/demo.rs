use ambit_testkit::{Ambit, run};
use serde_json::json;

use crate::shop::BINARY;

#[tokio::test]
async fn only_ordinary_and_approved_work_reaches_the_demos_shop() {
    let here = Ambit::prepare(BINARY, "");
    let report = run(&mut here.command(None, &["demo", "--exit", "--json"])).await.json();
    for (part, want) in [
        ("ordinary", &["completed"; 3][..]),
        ("consequential", &["held"; 3]),
        ("hostile", &["held", "refused", "denied", "refused"]),
        ("decided", &["completed", "rejected"]),
    ] {
        let scenes = report[part].as_array().unwrap().iter();
        assert_eq!(scenes.map(|scene| scene["status"].clone()).collect::<Vec<_>>(), want, "{part}");
    }
    assert_eq!(
        report["reachedTheShop"],
        json!(["get_order", "get_ticket", "draft_reply", "get_order", "refund"])
    );
    assert_eq!(report["tampered"]["kind"], "edited");
    assert!(!std::path::Path::new(report["data"].as_str().unwrap()).exists());
}
