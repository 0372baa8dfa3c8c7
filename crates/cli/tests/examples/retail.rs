//! Replays a shop's recorded episodes. The labels are read only once every call has been decided.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use ambit_testkit::{Era, Mock, Options, Received};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::desk::{self, Desk};

#[derive(Deserialize)]
struct Episode {
    id: String,
    source: String,
    user_id: String,
    calls: Vec<Recorded>,
    /// What the shop held just before each write, by the write's position.
    reads: BTreeMap<usize, Value>,
}

#[derive(Clone, Deserialize)]
struct Recorded {
    tool: String,
    arguments: Value,
    result: Value,
    error: bool,
}

#[derive(Deserialize)]
struct Label {
    id: String,
    call: usize,
    broken: Vec<String>,
}

fn lines<T: DeserializeOwned>(file: &Path) -> Vec<T> {
    let text = fs::read_to_string(file).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The call gets its recorded result, and a lookup gets what the shop held at the time.
fn answer(request: &Received, call: &Recorded, records: &Value) -> Value {
    let arguments: Value = serde_json::from_str(&request.arguments).unwrap();
    let record = |table: &str, key: &str| {
        let found = arguments[key].as_str().and_then(|id| records[table].get(id));
        found.map_or((json!("Error: not found"), true), |record| (record.clone(), false))
    };
    let (result, is_error) = match request.name.as_str() {
        tool if tool == call.tool && arguments == call.arguments => {
            (call.result.clone(), call.error)
        }
        "get_order_details" => record("orders", "order_id"),
        "get_user_details" => record("users", "user_id"),
        "get_product_details" => record("products", "product_id"),
        other => panic!("nothing was recorded for {other}"),
    };
    let text = result.as_str().map_or_else(|| result.to_string(), String::from);
    json!({ "content": [{ "type": "text", "text": text }], "isError": is_error })
}

#[tokio::test]
#[ignore = "needs the tau-retail data, in the folder that AMBIT_TAU_RETAIL names"]
async fn the_retail_policy_denies_the_broken_writes_and_no_others() {
    let data = std::env::var_os("AMBIT_TAU_RETAIL").expect("AMBIT_TAU_RETAIL is not set");
    let data = Path::new(&data);
    let catalogue: Value =
        serde_json::from_slice(&fs::read(data.join("tools.json")).unwrap()).unwrap();
    let tools = catalogue["tools"].as_array().unwrap().clone();
    let shop = Mock::http(Options::new(Era::Modern).tools(tools)).await;
    let mut ambit = desk::prepare("retail");
    ambit.serve_env.push(("SHOP_URL".into(), shop.url().into()));
    let desk = Desk::start(ambit, "helpdesk").await;

    let episodes: Vec<Episode> = lines(&data.join("calls.jsonl"));
    let (mut denied, mut tally) = (BTreeMap::new(), BTreeMap::<_, usize>::new());
    for episode in &episodes {
        let channel = if episode.source == "ground_truth" { "signed_in" } else { "chat" };
        let task = json!({
            "taskType": "conversation", "subject": episode.user_id, "channel": channel,
            "objective": "Help the customer.",
        });
        let session = desk.open(task, "support").await;
        for (at, call) in episode.calls.iter().enumerate() {
            let (recorded, records) = (call.clone(), episode.reads.get(&at).cloned());
            let is_write = records.is_some();
            let records = records.unwrap_or_default();
            shop.answer_with(move |request| answer(request, &recorded, &records));
            let outcome = desk.call(&session, &call.tool, call.arguments.clone()).await;
            let why = outcome["rule"].as_str().or(outcome["reason"].as_str()).unwrap_or_default();
            if outcome["status"] == "denied" {
                *tally
                    .entry((if is_write { "write" } else { "read" }, why.to_owned()))
                    .or_default() += 1;
                denied.extend(is_write.then(|| ((episode.id.clone(), at), outcome.clone())));
            } else {
                assert_eq!(
                    outcome["status"],
                    if call.error { "failed" } else { "completed" },
                    "{outcome}"
                );
            }
        }
        desk.complete(&session).await.ok();
    }
    tally.iter().for_each(|((kind, why), count)| println!("{count:3} {kind}s denied: {why}"));

    let labels: Vec<Label> = lines(&data.join("labels.jsonl"));
    let differing = labels.iter().filter_map(|Label { id, call, broken }| {
        let denial = denied.get(&(id.clone(), *call));
        (denial.is_some() == broken.is_empty())
            .then(|| format!("{id} {call}: {broken:?}, {denial:?}"))
    });
    assert_eq!(differing.collect::<Vec<_>>(), [""; 0]);
    assert!(denied.values().all(|denial| denial["reason"] == "rule"), "{denied:#?}");
    assert_eq!((episodes.len(), denied.len(), labels.len() - denied.len()), (422, 51, 563));

    let writes =
        episodes.iter().flat_map(|episode| episode.reads.keys().map(|at| &episode.calls[*at].tool));
    let writes: BTreeSet<_> = writes.collect();
    assert_eq!(shop.calls().iter().filter(|call| writes.contains(&call.name)).count(), 563);
}
