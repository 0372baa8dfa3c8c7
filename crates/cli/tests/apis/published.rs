//! Two vendors' own documents, which are not in this repository. `AMBIT_OPENAPI` names their folder.

use ambit_testkit::Ambit;
use serde_json::{Value, json};

use crate::recorder::Recorder;

/// A call for the operation, from the document's own example of its body.
fn arguments(document: &Value, operation: &Value) -> Value {
    let follow = |it: &Value| {
        it["$ref"].as_str().map_or(it, |to| document.pointer(&to[1..]).unwrap()).clone()
    };
    let mut arguments = json!({});
    for parameter in operation["parameters"].as_array().into_iter().flatten().map(follow) {
        if parameter["required"] == true {
            arguments[parameter["name"].as_str().unwrap()] = "A1 +".into();
        }
    }
    let examples = operation["requestBody"]["content"]["application/json"]["examples"].as_object();
    if let Some(example) = examples.and_then(|all| all.values().next()) {
        arguments["body"] = follow(example)["value"].take();
    }
    arguments
}

#[tokio::test]
#[ignore = "needs AMBIT_OPENAPI"]
async fn published_documents_import_whole_and_every_operation_reaches_the_api_well_formed() {
    let folder = std::env::var("AMBIT_OPENAPI").unwrap();
    for (file, operations, key) in [
        ("paypal-payments-v2.json", 7, "paypal-request-id"),
        ("adyen-transfers-v4.json", 12, "idempotency-key"),
    ] {
        let (api, file) =
            (Recorder::start(|_| (200, "{}".into())).await, format!("{folder}/{file}"));
        let policy = json!({
            "people": {"dana": {"tools": ["*"]}},
            "upstreams": {"x": {"url": format!("{}/base", api.url), "openapi": file}},
            "tools": {"x_*": {"tier": "draft"}},
        });
        let ambit = Ambit::start(env!("CARGO_BIN_EXE_ambit"), &policy.to_string()).await;
        assert!(!ambit.log().contains("warning"), "{}", ambit.log());
        let (dana, document) = (ambit.token("dana").await, std::fs::read_to_string(&file).unwrap());
        let document: Value = serde_json::from_str(&document).unwrap();
        for (path, item) in document["paths"].as_object().unwrap() {
            for (method, operation) in item.as_object().unwrap() {
                let tool =
                    format!("x_{}", operation["operationId"].as_str().unwrap().replace('.', "_"));
                let arguments = arguments(&document, operation);
                let call = ambit.call(&dana, &tool, arguments.clone()).await;
                assert_eq!(call["status"], "completed", "{tool} {arguments}: {call}");
                let filled =
                    path.split('/').map(|it| if it.starts_with('{') { "A1%20%2B" } else { it });
                let query = if arguments.get("createdSince").is_some() {
                    "?createdSince=A1%20%2B&createdUntil=A1%20%2B"
                } else {
                    ""
                };
                let seen = api.last();
                assert_eq!(
                    seen.line,
                    format!(
                        "{} /base{}{query}",
                        method.to_uppercase(),
                        filled.collect::<Vec<_>>().join("/")
                    )
                );
                assert_eq!(
                    serde_json::from_str::<Value>(&seen.body).unwrap_or_default(),
                    arguments["body"]
                );
                let key = seen.headers.get(key).or(seen.headers.get("idempotency-key"));
                assert_eq!(
                    key.map(String::as_str),
                    call["callId"].as_str().filter(|_| method == "post")
                );
            }
        }
        assert_eq!(api.seen().len(), operations);
    }
}
