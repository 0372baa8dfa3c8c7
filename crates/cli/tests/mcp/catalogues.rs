//! Tool definitions, as agents see them.

use std::{collections::HashSet, fs};

use ambit_testkit::{Era, Mock, Options, tool};
use serde_json::{Value, json, value::RawValue};

use crate::{
    client::Client,
    rig::{ERAS, Rig, decision, options, reads_only, serve},
};

async fn worker(ambit: &ambit_testkit::Ambit, era: Era) -> Client {
    Client::connect(ambit, &ambit.token("worker").await, era, json!({})).await
}

/// W1
#[tokio::test]
async fn names_are_unique_safe_and_routed_to_their_own_upstream() {
    let long = format!("com.example.{}", "x".repeat(58));
    let catalogue = ["search", "a.b", "a_b", &long].map(tool).to_vec();
    let one = Mock::http(Options::new(Era::Modern).tools(catalogue)).await;
    let two = Mock::http(Options::new(Era::Legacy).tools(vec![tool("search")])).await;
    let mut ambit = serve(&reads_only(json!({"one": one.config(), "one_two": two.config()}))).await;
    let client = worker(&ambit, Era::Modern).await;
    let names = client.tool_names().await;
    assert_eq!(names.iter().collect::<HashSet<_>>().len(), 5);
    for name in &names {
        let is_safe =
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        assert!(is_safe && "mcp__ambit__".len() + name.len() <= 64, "{name}");
        client.call(name, json!({})).await;
    }
    for own_name in ["search", "a.b", "a_b", &long] {
        assert_eq!(one.calls_to(own_name).len(), 1, "{own_name}");
    }
    assert_eq!(two.calls_to("search").len(), 1);
    ambit.restart().await;
    assert_eq!(worker(&ambit, Era::Legacy).await.tool_names().await, names);
}

/// W2
#[tokio::test]
async fn schemas_are_relayed_untouched_and_only_a_bad_one_is_withheld() {
    let bystander = Mock::http(Options::new(Era::Modern)).await;
    let kept = [
        r##"{"type":"object","properties":{"next":{"$ref":"#"},"n":{"maximum":1.10}}}"##,
        r#"{"$schema":"http://json-schema.org/draft-07/schema#","dependencies":{"a":["b"]},"type":"object"}"#,
        r#"{"type":"object"}"#,
    ];
    let remote = format!(r#"{{"$ref":"{}"}}"#, bystander.url());
    let schemas = kept.into_iter().chain([r#"{"type":7}"#, &remote]).enumerate();
    let tools: Vec<_> = schemas
        .map(|(at, schema)| format!(r#"{{"name":"t{at}","inputSchema":{schema},"x-new":1}}"#))
        .collect();
    let mock = Mock::http(Options::new(Era::Legacy)).await;
    mock.set_tools_json(&format!("[{}]", tools.join(",")));
    let ambit = serve(&reads_only(json!({"up": mock.config()}))).await;

    let client = worker(&ambit, Era::Modern).await;
    let listed = client.request("tools/list", json!({})).send().await.text;
    let expected = tools[..3].join(",").replace(r#""name":"t"#, r#""name":"up_t"#);
    assert!(listed.contains(&format!("[{expected}]")), "{listed}");
    assert!(ambit.log().contains("`up_t3` is withheld") && bystander.received().is_empty());
    for (name, arguments) in
        [("up_t0", json!({"next": {"next": {"n": 2}}})), ("up_t1", json!({"a": 1}))]
    {
        assert_eq!(decision(&client.call(name, arguments).await)["reason"], "invalid_arguments");
    }
}

/// W5
#[tokio::test]
async fn a_long_catalogue_is_read_and_served_in_pages() {
    let names: Vec<_> = (0..1100).map(|at| format!("t{at:04}")).collect();
    let mock =
        Mock::http(Options::new(Era::Legacy).tools(names.iter().map(|name| tool(name)).collect()))
            .await;
    let ambit = serve(&reads_only(json!({"up": mock.config()}))).await;
    let names: Vec<_> = names.iter().map(|name| format!("up_{name}")).collect();
    for era in ERAS {
        let client = worker(&ambit, era).await;
        assert_eq!(client.tool_names().await, names);
        let cursor = client.result("tools/list", json!({})).await["nextCursor"].take();
        assert!(cursor.is_string());
        for (method, cursor) in
            [("tools/list", json!("1000")), ("tools/list", json!("")), ("prompts/list", cursor)]
        {
            assert_eq!(client.error(method, json!({"cursor": cursor})).await["code"], -32602);
        }
    }
}

/// W5
#[tokio::test]
async fn agents_see_the_pinned_definition_until_an_owner_applies_another() {
    let rig = Rig::new(Era::Modern).await;
    let client = rig.client(Era::Legacy).await;
    let pinned = client.tools().await;
    rig.mock.set_tools_json("broken");
    assert_eq!(client.tools().await, pinned);

    let mut changed = options(Era::Modern).tools;
    changed[0]["description"] = json!("Now with a new description.");
    rig.mock.set_tools(changed);
    let mut reason = Value::Null;
    for _ in 0..300 {
        reason = decision(&client.call("up_echo", json!({})).await)["reason"].clone();
        if reason == "definition_changed" {
            break;
        }
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    assert_eq!((reason, client.tools().await), (json!("definition_changed"), pinned));

    rig.ambit.cli(None, &["lock"]).await.success();
    rig.apply(|_| {}).await;
    assert!(json!(client.tools().await).to_string().contains("Now with a new description."));
    assert_eq!(decision(&client.call("up_echo", json!({})).await)["status"], "completed");
}

#[tokio::test]
#[ignore = "needs AMBIT_CATALOGS, a folder of `tools/list` results as *.json"]
async fn real_catalogues_list_with_their_definitions_unchanged() {
    #[derive(serde::Deserialize)]
    struct Catalogue {
        tools: Box<RawValue>,
    }
    let folder = std::env::var("AMBIT_CATALOGS").expect("AMBIT_CATALOGS is not set");
    let files = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    let files: Vec<_> =
        files.filter(|file| file.extension().is_some_and(|it| it == "json")).collect();
    assert!(!files.is_empty());
    for file in files {
        let Catalogue { tools } =
            serde_json::from_str(&fs::read_to_string(&file).unwrap()).unwrap();
        let mut expected: Vec<Value> = serde_json::from_str(tools.get()).unwrap();
        expected.iter_mut().for_each(|tool| {
            tool["name"] = json!(format!("up_{}", tool["name"].as_str().unwrap()))
        });
        expected.sort_by_key(|tool| tool["name"].as_str().unwrap().to_owned());
        for era in ERAS {
            let mock = Mock::http(Options::new(era)).await;
            mock.set_tools_json(tools.get());
            let ambit = serve(&reads_only(json!({"up": mock.config()}))).await;
            let listed = worker(&ambit, era).await.tools().await;
            assert_eq!(listed.len(), expected.len(), "{}", file.display());
            listed
                .iter()
                .zip(&expected)
                .for_each(|(listed, expected)| assert_eq!(listed, expected));
        }
        eprintln!("{}: {} tools", file.display(), expected.len());
    }
}
