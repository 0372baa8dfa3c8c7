//! A small policy for tests to add to.

use ambit_core::{
    Actor, Reason, Time, Verdict,
    config::{Problems, Source, SourceFile},
    judge::{Attempt, Judgement, Operation, judge},
    policy::Policy,
};
use serde_json::{Value, json};

/// Saturday, 2027-01-02 at 12:00 UTC.
pub const NOON: Time = Time(1_798_891_200_000);

const HEAD: &str = "\
people: { dana: { roles: [owner, approver], tools: ['*'] }, omar: { roles: [approver] } }
upstreams: { shop: { command: shop } }
";
pub const AGENT: &str = "agents: { bot: { owner: dana, level: act, tools: ['*'] } }";

pub fn tool(name: &str, properties: Value) -> Value {
    json!({ "name": name, "inputSchema": { "type": "object", "properties": properties } })
}

pub fn catalog() -> Value {
    let line = json!({ "type": "object", "properties": {
        "sku": { "type": "string" }, "count": { "type": "integer" },
    }});
    json!({ "shop": [
        tool("refund", json!({
            "order_id": { "type": ["string", "integer"] },
            "amount": { "type": "number" },
            "count": { "type": "integer" },
            "urgent": { "type": "boolean" },
            "method": { "type": "string", "enum": ["card", "voucher"] },
            "note": { "anyOf": [{ "type": "string" }, { "type": "null" }] },
            "email": { "type": "string" },
            "tags": { "type": "array", "items": { "type": "string" } },
            "lines": { "type": "array", "items": line },
            "first": line,
            "labels": { "type": "object", "additionalProperties": { "type": "string" } },
            "x-id": { "type": "string" },
        })),
        tool("note", json!({
            "audience": { "type": "string" },
            "method": { "type": "string", "enum": ["mail", "chat"] },
        })),
        tool("open", json!({ "path": { "type": "string" } })),
        { "name": "loose", "inputSchema": { "type": "object" } },
    ]})
}

pub fn file(name: &str, text: &str) -> SourceFile {
    SourceFile { name: name.into(), text: text.into() }
}

pub fn source_with(yaml: &str, upstreams: &Value) -> Source {
    let lock = json!({ "version": 1, "upstreams": upstreams }).to_string();
    Source { config: file("ambit.yaml", yaml), included: Vec::new(), lock: Some(lock) }
}

/// The text comes first, so its line numbers hold. It gets the shop, its people, and `bot`.
pub fn source(yaml: &str) -> Source {
    let agent = if yaml.contains("agents:") { "" } else { AGENT };
    source_with(&format!("{yaml}\n{HEAD}{agent}"), &catalog())
}

#[track_caller]
pub fn loaded(source: &Source) -> Policy {
    match Policy::load(source) {
        Ok(policy) => policy,
        Err(problems) => panic!("{problems}\n{}", source.config.text),
    }
}

#[track_caller]
pub fn policy(yaml: &str) -> Policy {
    loaded(&source(yaml))
}

#[track_caller]
pub fn refusal(source: &Source) -> Problems {
    Policy::load(source).err().unwrap_or_else(|| panic!("this loaded:\n{}", source.config.text))
}

/// Every tool as a read, and one rule on line 5.
pub fn with_rule(tools: &str, require: &str) -> Source {
    let rule = format!("  - name: r\n    tools: [{tools}]\n    require: {}", json!(require));
    source(&format!("tools: {{ 'shop_*': {{ tier: read }} }}\nrules:\n{rule}"))
}

pub fn bot() -> Actor {
    Actor::Agent("bot".into())
}

pub fn call_as(policy: &Policy, by: &Actor, name: &str, arguments: &str) -> Judgement {
    judge(policy, Attempt { by, operation: Operation::Tool, name, arguments }, |_| true, NOON)
}

pub fn call(policy: &Policy, name: &str, arguments: &str) -> Judgement {
    call_as(policy, &bot(), name, arguments)
}

pub type Decision = (Verdict, Option<Reason>);
pub const RUN: Decision = (Verdict::Run, None);

pub const fn deny(reason: Reason) -> Decision {
    (Verdict::Deny, Some(reason))
}

pub fn decision(judgement: &Judgement) -> Decision {
    (judgement.verdict(), judgement.reason())
}

pub fn decide(policy: &Policy, name: &str, arguments: &str) -> Decision {
    decision(&call(policy, name, arguments))
}
