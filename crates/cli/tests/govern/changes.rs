use serde_json::{Value, json};

use crate::firm::{Firm, LOOSER, SECOND_OWNER, TIGHTER, says, text};

fn id(changed: &Value) -> &str {
    text(&changed["change"]["changeId"])
}

#[tokio::test]
async fn a_loosening_waits_for_a_second_owner_who_sees_what_they_approve() {
    let firm = Firm::open(&[SECOND_OWNER]).await;
    let olga = firm.token("olga").await;
    firm.edit(&[LOOSER]);
    let applied = firm.run(&firm.dana, "apply --yes").await;
    let change = firm.read("/v1/changes").await["items"][0].take();
    let (id, digest) = (text(&change["changeId"]), json!({"digest": change["digest"]}));
    says(applied.success(), &["intern gains slow", "second owner", &format!("ambit approve {id}")]);

    let path = format!("/v1/changes/{id}/approve");
    firm.post(&firm.dana, &path, digest.clone()).await.refused(403, "own_request");
    for token in [&firm.omar, &firm.otto, &firm.intern] {
        firm.post(token, &path, digest.clone()).await.refused(403, "forbidden");
    }
    let other = json!({"digest": firm.read("/v1/changes").await["items"][1]["digest"]});
    firm.post(&olga, &path, other).await.refused(409, "digest_mismatch");
    firm.cli(None, &["approve", id, "--yes", "--as", "olga"]).await.refused("--yes is refused");
    assert_eq!(firm.tries(&firm.intern, "slow").await, "denied not_granted");

    says(
        firm.run(&olga, &format!("approve {id} --yes")).await.success(),
        &[
            "- intern: { model: small, tools: [echo, note]",
            "+ intern: { model: small, tools: [slow, echo, note]",
            "intern gains slow (draft, run)",
            "Version 2 is active.",
        ],
    );
    assert_eq!(firm.tries(&firm.intern, "slow").await, "completed");
    firm.post(&olga, &path, digest).await.refused(409, "wrong_state");
    says(
        firm.run(&firm.otto, "changes").await.success(),
        &[&format!("{id} 2 active loosens dana olga"), "1 superseded"],
    );
}

#[tokio::test]
async fn a_tightening_applies_at_once_and_outdates_what_was_made_before_it() {
    let mut firm = Firm::open(&[SECOND_OWNER]).await;
    let source = firm.read("/v1/policy").await["source"].take();
    let proposed = firm.apply(&[LOOSER]).await;
    assert_eq!(firm.apply(&[(LOOSER.1, LOOSER.0), TIGHTER]).await["version"], 2);
    assert_eq!(firm.tries(&firm.intern, "note").await, "denied not_granted");

    let path = format!("/v1/changes/{}/approve", id(&proposed));
    let digest = json!({"digest": proposed["change"]["digest"]});
    firm.post(&firm.token("olga").await, &path, digest).await.refused(409, "outdated");
    let late = json!({"source": source, "baseVersion": 1});
    firm.post(&firm.dana, "/v1/changes", late).await.refused(409, "outdated");
    firm.ambit.restart().await;
    says(firm.run(&firm.dana, "changes").await.success(), &["2 active tightens", "outdated"]);
}

#[tokio::test]
async fn one_owner_cannot_remove_the_other_and_a_rejected_change_stays_rejected() {
    let firm = Firm::open(&[SECOND_OWNER]).await;
    let (olga, proposed) =
        (firm.token("olga").await, firm.apply(&[(SECOND_OWNER.1, "people:")]).await);
    let id = id(&proposed);
    firm.run(&firm.omar, &format!("reject {id} --reason No.")).await.refused("forbidden");
    firm.run(&olga, &format!("reject {id} --reason Staying.")).await.success();
    let digest = json!({"digest": proposed["change"]["digest"]});
    firm.post(&olga, &format!("/v1/changes/{id}/approve"), digest)
        .await
        .refused(409, "wrong_state");
    let shown = firm.run(&firm.otto, &format!("changes {id}")).await;
    says(shown.success(), &["is rejected", "olga", "Staying.", "people.olga.roles: loses owner"]);
    assert!(!shown.stdout.contains("@@"), "only owners see the source: {shown:?}");
    assert_eq!(firm.read("/v1/policy").await["version"], 1);
}

#[tokio::test]
async fn a_rollback_is_a_new_change_governed_like_any_other() {
    let mut firm = Firm::open(&[SECOND_OWNER]).await;
    firm.apply(&[TIGHTER]).await;
    firm.run(&firm.dana, "rollback 9 --yes").await.refused("no version 9");
    firm.run(&firm.otto, "rollback 1 --yes").await.refused("forbidden");
    let proposed = firm.run(&firm.dana, "rollback 1 --yes --json").await.json();
    assert_eq!(firm.tries(&firm.intern, "note").await, "denied not_granted");
    let approve = format!("approve {} --yes --json", id(&proposed));
    let change = firm.run(&firm.token("olga").await, &approve).await.json();
    assert_eq!([&change["version"], &change["rollsBackTo"]], [3, 1]);
    firm.ambit.restart().await;
    assert_eq!(firm.tries(&firm.intern, "note").await, "completed");
    firm.run(&firm.dana, "apply --yes").await.refused("--replace 3");
}

#[tokio::test]
async fn on_the_folders_authority_only_a_loosening_needs_a_terminal() {
    let firm = Firm::open(&[]).await;
    firm.edit(&[TIGHTER]);
    firm.cli(None, &["apply", "--as", "dana"]).await.refused("pass --yes");
    firm.cli(None, &["apply", "--as", "dana", "--yes"]).await.success();
    firm.cli(None, &["rollback", "1", "--as", "dana", "--yes"]).await.refused("--yes is refused");
    firm.edit(&[("small, tools: [echo]", "small, tools: [echo, slow]")]);
    firm.cli(None, &["apply", "--as", "dana", "--yes"]).await.refused("--yes is refused");
    firm.cli(None, &["apply", "--as", "dana"]).await.refused("terminal");
    assert_eq!(firm.read("/v1/policy").await["version"], 2);
}

#[tokio::test]
async fn an_agents_attempt_to_change_the_rules_is_refused_and_recorded() {
    let firm = Firm::open(&[]).await;
    let source = firm.read("/v1/policy").await["source"].take();
    let attempts = [
        ("/v1/changes", json!({"source": source, "baseVersion": 1}), "policy.change"),
        ("/v1/changes/preview", json!({"source": source}), "change.preview"),
        ("/v1/changes/rollback", json!({"toVersion": 1, "baseVersion": 1}), "policy.roll_back"),
        ("/v1/agents", json!({"name": "twin", "tools": ["*"]}), "agent.register"),
    ];
    for (path, body, operation) in attempts {
        firm.post(&firm.support, path, body).await.refused(403, "forbidden");
        let recorded = firm.entries_of("refused").await.pop().unwrap();
        assert_eq!([&recorded["by"], &recorded["operation"]], ["agent:support", operation]);
    }
    assert_eq!(firm.entries_of("policy.changed").await.len(), 1);
}

#[tokio::test]
async fn an_id_that_names_no_change_is_not_found() {
    let firm = Firm::open(&[]).await;
    // A token's entry, one that is not written yet, and one that never can be.
    for id in ["change_1", "change_ffff", "change_ffffffffffffffff"] {
        for command in [format!("changes {id}"), format!("reject {id} --reason No.")] {
            firm.run(&firm.dana, &command).await.refused("not_found");
        }
    }
}
