//! A policy with a choice at every key that a change could touch.

use ambit_core::config::Source;
use serde_json::json;

use crate::shop::{source_with, tool};

/// `«a|b»` is a choice, and the first is the usual one.
const TEMPLATE: &str = r#"
people:
  dana: { roles: [owner, operator«|, approver»], tools: [«tag|tag, refund|»] }
  olga: { roles: [«owner|auditor|»] }
  omar: { roles: [approver] }
  pia: { roles: [«approver|reviewer»] }
upstreams:
  shop: { command: «shop|other», prefix: "" }
  «docs: { command: docs }|»
tools:
  look: { tier: «read|draft|reversible|external», data: [«|pii»] }
  tag: { tier: «reversible|read|draft|external|irreversible|rules»«|, once: args.amount» }
  refund: { tier: «external|reversible|irreversible», approvals: «1|2»«|, approvers: [omar]»«|, proof: token|, proof: passkey» }
  note:
    tier: «draft|read|reversible|external»
    «once: args.amount|»
    actions:
      big: { when: args.amount > «2|1», tier: «reversible|read|external|irreversible» }
      «rush: { when: args.urgent, tier: reversible }|rush: { when: args.urgent, tier: external }|rush: { when: args.urgent, tier: draft }|»
  «|spare: { tier: read }»
rules:
  - { name: always, tools: [look], require: "true" }
  - { name: «small|modest», tools: [«refund|refund, tag|tag»], require: args.amount <= «2|1|3», else: «deny|hold|quarantine» }
  «|- { name: calm, tools: [note, look], require: '!args.urgent', else: hold }|- { name: calm, tools: [note], require: agent.owner == 'dana' }»
limits:
  - { name: always, tools: [look], max: 99, window: 1d }
  «- { name: daily, tools: [tag, note], sum: args.amount, max: 2, window: 1d }|- { name: daily, tools: [note], sum: args.amount, max: 2, window: 1d }|- { name: daily, tools: [tag, note], sum: args.amount, max: 4, window: 1d }|- { name: daily, tools: [tag, note], max: 2, window: 1d }|»
task_types: { billing: { tools: [look] } }
agents:
  bot:
    owner: «dana|olga»
    purpose: «Helps.|Assists.»
    version: "«1|2»"
    model: «large|small»
    level: «act|propose|draft|observe»
    tools: [«look, tag, refund, note|'*'|look, note|tag, refund»]
    «|actions: [look, tag, note, big]|actions: [refund, rush]»
    prohibited: [«|tag|refund»]
    data: [«pii|»]
    prompts: [«'*'|»]
    resources: { «shop: ['doc://*']|docs: ['doc://*'], shop: ['doc://*']|docs: ['doc://*']|» }
    task_types: [«|billing»]
    «|standing: true|standing: false»
    budget: { tool_calls: «4|1|100», expires_in: «1h|1m» }
    escalation: { «|answer_within: 1h|answer_within: 2d» }
    on_failure: { «|garbled_calls: 1|garbled_calls: 3» }
  «intern: { tools: [look, note] }|»
holds: { expire_after: «24h|2h|3d» }
licenses: { min_cases: «20|5|50», pass_rate: «0.95|0.5|0.99», waivers: «true|false» }
stops: { full_record: «false|true» }
# «pinned|repinned»
"#;

pub const TOOLS: [&str; 5] = ["look", "tag", "refund", "note", "spare"];

pub fn count() -> usize {
    TEMPLATE.matches('«').count()
}

/// `pick` is given each choice's position.
pub fn text(pick: impl Fn(usize) -> usize) -> String {
    let pieces = TEMPLATE.split(['«', '»']).enumerate().map(|(at, piece)| {
        let options: Vec<_> = piece.split('|').collect();
        if at % 2 == 0 { piece } else { options[pick(at / 2) % options.len()] }
    });
    pieces.collect()
}

/// With the comment `repinned`, every tool takes any arguments.
pub fn source(text: &str) -> Source {
    let amount = if text.contains("repinned") { json!({}) } else { json!({ "type": "number" }) };
    let properties = json!({ "amount": amount, "urgent": { "type": "boolean" } });
    let mut lock = json!({ "shop": TOOLS.map(|name| tool(name, properties.clone())) });
    if text.contains("command: docs") {
        lock["docs"] = json!([]);
    }
    source_with(text, &lock)
}
