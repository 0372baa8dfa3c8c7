use std::{fs, io::Cursor};

use ambit_ledger::{
    SigningKey, VerifierKey,
    audit::{Writer, verify},
};
use ambit_store::Vault;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use crate::clinic::{Clinic, members};

fn lines(member: &str) -> Vec<Value> {
    member.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
async fn a_package_holds_what_was_asked_for_and_says_what_it_proves() {
    let mut clinic = Clinic::open("").await;
    let ada = clinic.story("ada").await;
    clinic.write("kept.txt", clinic.run("ledger checkpoint").await.success());
    let bob = clinic.story("bob").await;
    for scope in [["--case", "case-ada"], ["--session", &ada.session]] {
        let package = clinic.package(&scope).await;
        let entries = &package["entries/0001.jsonl"];
        assert!(entries.contains(&ada.sent) && entries.contains("policy.changed"));
        assert!(!entries.contains(&bob.sent) && !entries.contains(&ada.held_outside));
        let decisions = lines(&package["decisions/0001.jsonl"]);
        assert_eq!(
            decisions.iter().map(|it| &it["output"]["outputId"]).collect::<Vec<_>>(),
            [&ada.edited, &ada.waiting]
        );
        let policy: Value = serde_json::from_str(&package["policies/version-1.json"]).unwrap();
        assert_eq!(policy["files"][0]["upstreams"], json!({"clinic": "withheld"}));
        assert_eq!(policy["files"][0]["rules"][0]["name"], "consented");
        assert!(policy["contracts"]["nurse"].is_array() && policy["contracts"]["porter"].is_null());
        let report = &package["report.html"];
        assert!(
            report.contains("there is no such tool among those granted")
                && report.contains("<rect")
        );
        assert!(
            !report.contains("http://")
                && !report.contains("https://")
                && !report.contains("<script")
        );
    }
    let verdict = clinic.run("audit verify audit.tar --key key.txt --json").await.json();
    assert_eq!(verdict["complete"], false);
    clinic.run("audit verify audit.tar --key key.txt --since missing.txt").await.refused("--since");
    clinic.run("audit export none.tar --agent nobody").await.refused("not_found");

    clinic.package(&["--from", "1h", "--since", "kept.txt"]).await;
    clinic.run("ledger export ledger.jsonl").await.success();
    let exports = clinic.search("person=dana&kind=audit.exported").await;
    assert_eq!(exports[1]["entry"]["scope"], json!({"about": ada.session}));
    assert_eq!(clinic.search("kind=ledger.exported").await[0]["by"], "person:dana");
    clinic.write("later.txt", clinic.run("ledger checkpoint").await.success());

    clinic.ambit.kill().await;
    let said = clinic.run("audit verify audit.tar --key key.txt --since kept.txt").await;
    for piece in ["is left out.", "continues your checkpoint", "Not proved:"] {
        assert!(said.success().contains(piece), "{said:?}");
    }
    clinic.run("audit verify audit.tar --key key.txt --since later.txt").await.refused("no proof");
    let other = SigningKey::from_seed("ambit/default", &[7; 32]).unwrap().verifier();
    clinic
        .run(&format!("audit verify audit.tar --key {other}"))
        .await
        .refused("not among the keys");
}

#[tokio::test]
async fn content_goes_only_to_a_person_who_asks_and_stays_text_in_the_csv_and_the_report() {
    let clinic = Clinic::open("").await;
    clinic.story("ada").await;
    let robot = clinic.token("robot").await;
    clinic
        .post(&robot, "/v1/audit/export", json!({"content": true}))
        .await
        .refused(403, "forbidden");
    let without = clinic.post(&robot, "/v1/audit/export", json!({})).await;
    assert!(without.status == 200 && !without.text.contains("of ada"));

    let package = clinic.package(&["--content", "--title", "<script>alert(1)</script> & co"]).await;
    for piece in ["The recall", "The chart", "A letter", "The edit", "The doubt", "A habit"] {
        assert!(package["content/0001.jsonl"].contains(&format!("{piece} of ada")), "{piece}");
    }
    assert!(package.values().all(|member| !member.contains("MARK")), "the policy's source got out");
    let (table, report) = (&package["entries.csv"], &package["report.html"]);
    assert!(table.contains(",'=1+1,") && table.contains(",'=cmd <i>") && !table.contains(",="));
    assert!(report.contains("alert(1)") && report.contains("The doubt of ada"));
    assert!(!report.contains("<script") && !report.contains("<i>"));
}

#[tokio::test]
async fn a_thousand_seeded_edits_are_each_caught_and_so_is_a_lie_that_is_sealed_anew() {
    let clinic = Clinic::open("").await;
    let ada = clinic.story("ada").await;
    clinic.run("ledger checkpoint").await.success();
    clinic.package(&["--content", "--session", &ada.session]).await;
    let keys: [VerifierKey; 1] =
        [fs::read_to_string(clinic.path("key.txt")).unwrap().parse().unwrap()];
    let whole = fs::read(clinic.path("audit.tar")).unwrap();
    let check = |bytes: &[u8]| verify(Cursor::new(bytes), &keys, None, |_| {});
    assert!(check(&whole).unwrap().content_items > 10);

    let mut dice = StdRng::seed_from_u64(12);
    for round in 0..1000 {
        let mut edited = whole.clone();
        // Half of them aim at the seal, which is the only part that it does not sign.
        let at =
            dice.random_range(if round % 2 == 0 { 0 } else { whole.len() - 2048 }..whole.len());
        let end = whole.len().min(at + [1, 7, 512][dice.random_range(0..3)]);
        match dice.random_range(0..6) {
            0 | 1 => edited[at] ^= 1 << dice.random_range(0..8),
            2 => edited.insert(at, dice.random()),
            3 => drop(edited.drain(at..end)),
            4 => drop(edited.splice(at..at, whole[at..end].to_vec())),
            _ => edited.truncate(at),
        }
        assert!(check(&edited).is_err(), "edit {round}, at {at} of {}", whole.len());
    }

    let keyring = fs::read_to_string(clinic.path("data/keys")).unwrap().parse().unwrap();
    let vault = Vault::new(&keyring, "default").unwrap();
    let sealed_with = |changed: &str, from: &str, to: &str| {
        let (mut writer, mut bytes) = (Writer::new(0), Vec::new());
        for (name, text) in members(&whole).into_iter().filter(|(name, _)| name != "seal.txt") {
            let text = if name.starts_with(changed) { text.replacen(from, to, 1) } else { text };
            bytes.extend(writer.member(&name, text.as_bytes()).unwrap());
        }
        check(&[bytes, writer.seal(vault.signing_key()).unwrap()].concat())
            .map_err(|it| it.to_string())
    };
    assert!(sealed_with("entries/", "", "").is_ok());
    for (changed, from, to, flaw) in [
        ("entries/", "rejected", "approved", "is not in the signed ledger"),
        ("content/", "The doubt", "The trust", "does not have the digest"),
        ("checkpoints", "\"proof\":[", "\"proof\":[],\"was\":[", "does not continue"),
        ("manifest", "\"record\": ", "\"record\": 9", "records the export"),
    ] {
        assert!(sealed_with(changed, from, to).unwrap_err().contains(flaw), "{changed}");
    }
}
