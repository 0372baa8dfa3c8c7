use serde_json::json;

use crate::firm::{Firm, says, text};

#[tokio::test]
async fn reach_says_what_an_agent_could_touch_now_and_at_a_past_time() {
    let firm = Firm::open(&[]).await;
    says(
        firm.run(&firm.otto, "reach support --check").await.success(),
        &[
            "Data read pii\n",
            "Systems read docs, shop\n",
            "Systems written shop\n",
            "Sends outside refund (hold)\n",
            "Gated tools 2 of 7\n",
            "Ungated writes 0",
        ],
    );
    firm.run(&firm.dana, "waive support --reason Pilot.").await.success();
    let stop = firm.stop("tool:tag").await;
    let then = firm.read("/v1/reach?agent=support").await["items"][0].take();
    assert_eq!(then["ungatedWrites"], json!([{"action": "tag", "why": "waiver"}]));
    assert_eq!(then["stops"], json!([stop]));
    firm.run(&firm.otto, "reach --check").await.refused("tag runs alone under a waiver");

    firm.lift(&stop).await.ok();
    firm.run(&firm.dana, "waive support --end").await.success();
    firm.apply(&[(r#"["*"]"#, "[echo]")]).await;
    says(firm.run(&firm.otto, "reach support --check").await.success(), &["Systems written none"]);
    let past = format!("reach support --at {}", text(&then["at"]));
    assert_eq!(
        firm.run(&firm.otto, &format!("{past} --json")).await.json()["items"],
        json!([then])
    );
    firm.run(&firm.otto, &format!("{past} --check")).await.refused("1 write can run ungated");

    firm.cli(Some(&firm.otto), &["reach", "--at", "3h ago"]).await.refused("had no policy");
    firm.run(&firm.otto, "reach --at 2999-01-01T00:00:00Z").await.refused("not come yet");
    firm.run(&firm.otto, "reach suport").await.refused("mean `support`");
}

#[tokio::test]
async fn a_write_that_is_tiered_read_fails_the_check() {
    let firm = Firm::open(&[("tools:\n", "tools:\n  purge: { tier: read }\n")]).await;
    firm.run(&firm.otto, "reach --check").await.refused("purge is tiered `read`");
    firm.run(&firm.otto, "reach intern --check").await.success();
    firm.run(&firm.otto, "reach").await.success();
}
