//! What Ambit read from the systems of record, before a call and after it.

use std::collections::BTreeSet;

use ambit_core::Status;
use ambit_runtime::api::{CallView, LookupView};
use serde_json::Value;

use crate::{ui::*, visit::Visit, words::label};

pub(super) fn looked_up(call: &CallView) -> Panel {
    let before = call.lookups.iter().filter(|lookup| call.evidence.contains(&lookup.call_id));
    let facts = before.map(|lookup| {
        let source = html![" · "; label(&lookup.tool), gist(lookup.arguments.get()), html!["read ", when(lookup.at)]];
        html![subheading(source), lookup.result.as_ref().map_or_else(|| paragraph("It could not be read."), value)]
    });
    let again =
        if call.status == Status::Held { " They are read again when it is approved." } else { "" };
    panel("Facts", facts.collect::<Html>()).note(format!("Read by Ambit, not by the agent.{again}"))
}

/// For a tool that records a fact: what the call changed in it, or would by its arguments.
pub(super) fn before_and_after(visit: &Visit, call: &CallView) -> Option<Panel> {
    let policy = visit.caller.policy();
    let recorded = policy.tool(call.tool.as_deref()?)?.config.record.as_ref()?;
    let source = &policy.config.facts.get(recorded)?.tool;
    let read = |among: &[_]| {
        let is_it = |it: &&LookupView| it.tool == **source && among.contains(&it.call_id);
        call.lookups.iter().find(is_it)?.result.as_ref()
    };
    let before = read(&call.evidence)?;
    let shown = |it: Option<&Value>| it.map_or_else(|| faint("not set"), value);
    if let Some(after) = read(&call.evidence_after) {
        let rows: Vec<_> = match (before, after) {
            (Value::Object(old), Value::Object(new)) => {
                let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
                let changed = keys.into_iter().filter(|key| old.get(*key) != new.get(*key));
                changed
                    .map(|key| [quoted(label(key)), shown(old.get(key)), shown(new.get(key))])
                    .collect()
            }
            _ if before == after => Vec::new(),
            _ => vec![[label(recorded).into(), value(before), value(after)]],
        };
        let changes = Html::from(table(["Field", "Before", "After"], rows));
        return Some(panel(
            "Before and after",
            changes.or(|| paragraph("The record did not change.")),
        ));
    }
    let asked = members(call.arguments.as_ref().filter(|_| call.status.is_pending())?.get());
    let changes = asked.into_iter().filter_map(|(key, new)| {
        let old = before.get(&key)?;
        let is_same = serde_json::from_str::<Value>(new.get()).is_ok_and(|new| new == *old);
        (!is_same).then(|| [quoted(label(&key)), value(old), strong(data(new.get()))])
    });
    let note = "Arguments that differ from the record's field of the same name.";
    Some(panel("Before and after", table(["Field", "Now", "As asked"], changes)).note(note))
}
