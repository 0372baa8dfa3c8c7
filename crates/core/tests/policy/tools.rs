//! Tools' public names, and their schemas.

use ambit_core::{Reason::*, policy::Policy};
use serde_json::{Value, json};

use crate::shop::*;

fn offering(upstreams: &str, tools: &Value) -> ambit_core::config::Source {
    source_with(
        &format!(
            "upstreams: {upstreams}\ntools: {{ '*': {{ tier: read }} }}\n{}",
            AGENT.replace("owner: dana,", "")
        ),
        tools,
    )
}

fn with_schema(schema: Value) -> Policy {
    let tools = json!({ "a": [{ "name": "t", "inputSchema": schema }, tool("good", json!({}))] });
    loaded(&offering("{ a: { command: a } }", &tools))
}

#[test]
fn names_are_unique_short_plain_and_routed_by_lookup() {
    let long = "very.".repeat(14);
    let own = ["search", "x.y", "x_y", "x y", "日本", "中国", &(long.clone() + "a"), &(long + "b")];
    let tools: Vec<_> = own.iter().map(|name| tool(name, json!({}))).collect();
    let upstreams = "{ a: { command: a }, a_b: { command: b } }";
    let policy = loaded(&offering(upstreams, &json!({ "a": tools, "a_b": tools })));
    assert_eq!(policy.tools().len(), 2 * own.len());
    for tool in policy.tools() {
        let is_plain = tool.name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        assert!(is_plain && format!("mcp__ambit__{}", tool.name).len() <= 64, "{}", tool.name);
        assert_eq!(call(&policy, &tool.name, "{}").target.upstream.as_ref(), Some(&tool.upstream));
    }
    assert_eq!(&*policy.tool("a_b_search").unwrap().upstream, "a_b");
    assert_eq!(policy.tool("a_x_y").unwrap().definition.name(), "x_y");

    let reversed: Vec<_> = tools.iter().rev().collect();
    let again = loaded(&offering(upstreams, &json!({ "a": reversed, "a_b": reversed })));
    for tool in policy.tools() {
        assert_eq!(again.tool(&tool.name).unwrap().definition.name(), tool.definition.name());
    }
}

#[test]
fn a_name_that_two_upstreams_give_or_that_is_ambits_own_fails_loading() {
    let search = json!([tool("search", json!({}))]);
    let both = "{ a: { command: a, prefix: '' }, b: { command: b, prefix: '' } }";
    let problems = refusal(&offering(both, &json!({ "a": search, "b": search })));
    assert!(problems.to_string().contains("`search` is offered by a and b"), "{problems}");
    let problems = refusal(&offering("{ ambit: { command: a } }", &json!({ "ambit": search })));
    assert!(problems.to_string().contains("Ambit's own"), "{problems}");
}

#[test]
fn arguments_are_validated_by_the_schemas_own_draft() {
    let tree = json!({ "properties": { "n": { "type": "integer" }, "next": { "$ref": "#" } } });
    let draft_7 = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "properties": { "pair": { "items": [{ "$ref": "#/definitions/word" }] } },
        "definitions": { "word": { "type": "string" } },
    });
    let bounded = json!({ "properties": { "n": { "maximum": 500 } } });
    for (schema, fits, misfit) in [
        (tree, r#"{"next":{"next":{"n":1.0}}}"#, r#"{"next":{"next":{"n":1.5}}}"#),
        (draft_7, r#"{"pair":["a",1]}"#, r#"{"pair":[1,"a"]}"#),
        (json!({ "type": "object" }), r#"{"any":1}"#, "1"),
        (bounded, r#"{"n":1.00000000000000000001}"#, r#"{"n":500.00000000000000000001}"#),
    ] {
        let policy = with_schema(schema.clone());
        assert_eq!(decide(&policy, "a_t", fits), RUN, "{fits}");
        assert_eq!(decide(&policy, "a_t", misfit), deny(InvalidArguments), "{misfit}");
        assert_eq!(policy.tool("a_t").unwrap().definition.input_schema(), Some(&schema));
    }
}

#[test]
fn only_the_tool_with_an_invalid_schema_is_withheld() {
    for schema in [
        json!({ "type": "strnig" }),
        json!({ "$ref": "#/nowhere" }),
        json!({ "$ref": "https://schemas.invalid/a.json" }),
        json!({ "properties": { "a": { "pattern": "(" } } }),
        json!(null),
    ] {
        let policy = with_schema(schema);
        assert_eq!(decide(&policy, "a_t", "{}"), deny(NotGranted));
        assert_eq!(decide(&policy, "a_good", "{}"), RUN);
        assert!(policy.warnings[0].message.contains("`a_t` is withheld"), "{:?}", policy.warnings);
    }
}

#[test]
fn a_schema_that_only_refers_to_itself_still_ends() {
    let policy = with_schema(json!({ "allOf": [{ "$ref": "#" }], "required": ["a"] }));
    assert_eq!(decide(&policy, "a_t", "{}").0, ambit_core::Verdict::Deny);
    assert_eq!(decide(&policy, "a_good", "{}"), RUN);
}
