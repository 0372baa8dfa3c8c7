//! Someone with the database and the key changes the past, and lets the server sign it.

use ambit_ledger::Tree;
use ambit_testkit::Ambit;
use rusqlite::{Connection, params};
use serde_json::value::RawValue;

use crate::{
    office::{BINARY, Office, webhook},
    receiver::{Mood, Receiver},
};

/// Omar has approved a call. A witness has the checkpoints, and a file has everything.
async fn witnessed() -> (Office, Receiver) {
    let witness = Receiver::start(Mood::Takes).await;
    let destinations = [
        webhook("witness", "checkpoints", &witness.url, "every: 0s"),
        "archive: { send: ledger, file: copy.jsonl, every: 0s }".into(),
    ];
    let office = Office::on(Ambit::prepare_on(BINARY, "", None), &destinations).await;
    office.approve(&office.omar, &office.hold("refund", 0).await).await.ok();
    office.work(2).await;
    office.export().await;
    office.caught_up().await;
    office.write("witness.jsonl", &witness.copy());
    office.write("before.jsonl", &office.read_file("copy.jsonl"));
    for copy in ["copy.jsonl", "witness.jsonl"] {
        office.verify(&format!("export.jsonl --stream {copy}")).await.success();
    }
    (office, witness)
}

/// Builds the ledger anew from the edited entries, and drops every checkpoint that would tell.
async fn rewrite(office: &mut Office, edit: impl Fn(&str) -> Option<String>) {
    office.ambit.kill().await;
    let store = Connection::open(office.path("data/ambit.db")).unwrap();
    let mut select = store.prepare("SELECT id, body FROM entries ORDER BY id").unwrap();
    let rows = select.query_map([], |row| Ok((row.get::<_, i64>(0)?, row.get::<_, String>(1)?)));
    let mut tree = Tree::default();
    for (id, line) in rows.unwrap().map(Result::unwrap).collect::<Vec<_>>() {
        match edit(&format!("{{{}", &line[line.find(r#""at":"#).unwrap()..])) {
            Some(body) => {
                let line = tree.append(&RawValue::from_string(body).unwrap()).unwrap();
                store.execute("UPDATE entries SET body = ?1 WHERE id = ?2", params![line, id])
            }
            None => store.execute("DELETE FROM entries WHERE id = ?1", [id]),
        }
        .unwrap();
    }
    store.execute("UPDATE heads SET tree = ?1", [tree.to_bytes()]).unwrap();
    store.execute("DELETE FROM checkpoints", []).unwrap();
}

/// Exporting adds an entry, which the streams then send.
async fn export_forgery(office: &mut Office) {
    office.ambit.restart().await;
    office.export().await;
    assert!(
        office.verify("export.jsonl").await.success().contains("is intact"),
        "the key vouches for it"
    );
}

fn blame_olga(body: &str) -> Option<String> {
    let is_approval = body.contains("call.approved");
    Some(if is_approval { body.replace("person:omar", "person:olga") } else { body.into() })
}

#[tokio::test]
async fn a_rewritten_history_shows_even_after_the_stream_has_gone_on_with_it() {
    let (mut office, witness) = witnessed().await;
    rewrite(&mut office, blame_olga).await;
    export_forgery(&mut office).await;
    assert!(office.read_file("export.jsonl").contains(r#""by":"person:olga""#));
    for copy in ["before.jsonl", "witness.jsonl"] {
        office
            .verify(&format!("export.jsonl --stream {copy}"))
            .await
            .refused("different histories");
    }

    office.work(1).await;
    office.caught_up().await;
    office.export().await;
    let copy = witness.copy();
    let last: serde_json::Value = serde_json::from_str(copy.lines().last().unwrap()).unwrap();
    office.write("last.txt", last["checkpoint"].as_str().unwrap());
    // The newest checkpoint alone is the forger's own.
    office.verify("export.jsonl --since last.txt").await.success();
    office.write("witness.jsonl", &copy);
    office.verify("export.jsonl --stream witness.jsonl").await.refused("different histories");
    office.verify("export.jsonl --stream copy.jsonl").await.refused("the ledger was rewritten");
    office.verify("copy.jsonl").await.refused("the ledger was rewritten");
}

#[tokio::test]
async fn sending_the_forged_history_from_its_start_does_not_replace_the_true_one() {
    let (mut office, witness) = witnessed().await;
    rewrite(&mut office, blame_olga).await;
    Connection::open(office.path("data/ambit.db"))
        .unwrap()
        .execute("DELETE FROM destinations", [])
        .unwrap();
    office.ambit.restart().await;
    office.caught_up().await;
    office.write("witness.jsonl", &witness.copy());
    office.verify("witness.jsonl").await.refused("two checkpoints sign different histories");
    office.verify("copy.jsonl").await.refused("came a second time, and is different");
}

#[tokio::test]
async fn a_ledger_that_has_lost_its_tail_shows() {
    let (mut office, _) = witnessed().await;
    let has_begun = std::cell::Cell::new(false);
    rewrite(&mut office, |body| {
        has_begun.set(has_begun.get() || body.contains(r#""tool":"note""#));
        (!has_begun.get()).then(|| body.into())
    })
    .await;
    export_forgery(&mut office).await;
    for copy in ["before.jsonl", "witness.jsonl"] {
        // The export's own entry may stand where the copy has a checkpoint.
        let ran = office.verify(&format!("export.jsonl --stream {copy}")).await;
        ran.refused(if ran.stdout.contains("lacks") {
            "rolled back"
        } else {
            "different histories"
        });
    }
}

#[tokio::test]
async fn a_restore_begins_a_new_stream_that_cannot_pass_for_the_old_one() {
    let (mut office, _) = witnessed().await;
    office.cli(None, &["backup", "backup.db"]).await.success();
    office.work(1).await;
    office.caught_up().await;
    office.ambit.kill().await;
    let before = office.read_file("copy.jsonl");
    office.cli(None, &["restore", "backup.db"]).await.success();
    office.ambit.restart().await;
    office.dana = office.token("dana").await;
    office.caught_up().await;
    office.export().await;
    office.verify("copy.jsonl").await.refused("another stream begins here");
    office.write("before.jsonl", &before);
    office.write("after.jsonl", &office.read_file("copy.jsonl")[before.len()..]);
    office.verify("export.jsonl --stream before.jsonl").await.refused("their origins differ");
    office.verify("export.jsonl --stream after.jsonl").await.success();
}
