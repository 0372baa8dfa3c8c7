//! `holds`, `calls` and `why`.

use std::collections::BTreeSet;

use ambit_core::{CallId, Status, approval::Proof, json};
use ambit_runtime::api::{CallView, LayerOutcome, Page, Why};
use anyhow::Result;
use clap::Args;

use super::words::{counted, fields, listed, or_dash, preview, relative};
use crate::{
    access::Access,
    client::encoded,
    output::{Output, safe},
};

const PREVIEW_WIDTH: usize = 44;
const EVIDENCE_WIDTH: usize = 400;
const UNTRUSTED: &str = "It had read untrusted content before it asked.";

#[derive(Args)]
pub struct Holds {
    #[command(flatten)]
    access: Access,
}

impl Holds {
    pub async fn run(self, out: &Output) -> Result<()> {
        let client = self.access.client()?;
        let holds: Page<CallView> = client.list("/v1/calls?status=held", usize::MAX).await?;
        out.show(&holds, || {
            let Some(first) = holds.items.first() else { return out.line("Nothing is held.") };
            let header = ["call", "by", "task", "action", "tier", "reason", "expires", "arguments"];
            out.table(header, holds.items.iter().map(hold_row))?;
            if holds.items.iter().any(|call| call.untrusted) {
                out.line(format_args!("\n* {UNTRUSTED}"))?;
            }
            let advice: BTreeSet<_> = holds.items.iter().flat_map(|call| &call.advice).collect();
            for advice in advice {
                out.line(format_args!("\n{}", safe(advice)))?;
            }
            let id = if holds.items.len() == 1 { first.call_id.to_string() } else { "CALL".into() };
            let command = |words: String| Some(self.access.command(&words));
            out.line("")?;
            out.line(fields([
                ("See it whole, then approve:", command(format!("approve {id}"))),
                ("Reject:", command(format!("reject {id} --reason '...'"))),
            ]))
        })
    }
}

fn hold_row(call: &CallView) -> [String; 8] {
    let arguments = call.arguments.as_ref().map(|raw| json::compact(raw.get()));
    [
        call.call_id.to_string(),
        format!("{}{}", call.by.name(), if call.untrusted { "*" } else { "" }),
        or_dash(call.task_id),
        preview(action(call), PREVIEW_WIDTH),
        or_dash(call.tier),
        or_dash(call.reason),
        or_dash(call.deadline.map(relative)),
        arguments.map_or("(not shown)".into(), |text| preview(&text, PREVIEW_WIDTH)),
    ]
}

#[derive(Args)]
pub struct Calls {
    /// Only those that are, for example, `unknown` or `denied`
    #[arg(long)]
    status: Option<Status>,
    /// Only this agent's
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// How many to list
    #[arg(short = 'n', long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    #[command(flatten)]
    access: Access,
}

impl Calls {
    pub async fn run(self, out: &Output) -> Result<()> {
        let status = self.status.map(|status| format!("status={status}"));
        let agent = self.agent.map(|agent| format!("agent={}", encoded(&agent)));
        let filters: Vec<_> = status.into_iter().chain(agent).collect();
        let path = format!("/v1/calls?{}", filters.join("&"));
        let calls: Page<CallView> = self.access.client()?.list(&path, self.limit as usize).await?;
        out.show(&calls, || {
            if calls.items.is_empty() {
                return out.line("There are no such calls.");
            }
            table(out, &calls.items)?;
            match calls.next {
                Some(_) => out.line("\nThere may be more; raise --limit to see them."),
                None => Ok(()),
            }
        })
    }
}

pub fn table(out: &Output, calls: &[CallView]) -> Result<()> {
    let rows = calls.iter().map(|call| {
        [
            call.call_id.to_string(),
            relative(call.asked_at),
            format!("{}{}", call.by.name(), if call.lookup { " (lookup)" } else { "" }),
            preview(action(call), PREVIEW_WIDTH),
            or_dash(call.tier),
            call.status.to_string(),
            or_dash(call.reason),
        ]
    });
    out.table(["call", "asked", "by", "action", "tier", "status", "reason"], rows)
}

#[derive(Args)]
pub struct Explain {
    /// As `ambit holds` or `ambit calls` lists it
    #[arg(value_name = "CALL")]
    id: CallId,
    #[command(flatten)]
    access: Access,
}

impl Explain {
    pub async fn run(self, out: &Output) -> Result<()> {
        let why: Why = self.access.client()?.get(&format!("/v1/calls/{}/why", self.id)).await?;
        out.show(&why, || {
            out.line(format_args!("{}\n", describe(&why.call)))?;
            let layers = why.layers.iter().map(|layer| {
                let outcome = match layer.outcome {
                    LayerOutcome::Passed => "passed",
                    LayerOutcome::Held => "HELD",
                    LayerOutcome::Denied => "DENIED",
                    LayerOutcome::NotReached => "not reached",
                };
                [layer.name.clone(), outcome.into(), layer.detail.clone()]
            });
            out.table(["layer", "outcome", "detail"], layers)?;
            out.line("")?;
            let history = why.history.iter().map(|moment| {
                let (kind, detail) = (moment.kind.clone(), moment.detail.clone());
                [moment.seq.to_string(), moment.at.to_string(), kind, detail]
            });
            out.table(["entry", "at", "kind", "detail"], history)?;
            why.call
                .advice
                .iter()
                .try_for_each(|advice| out.line(format_args!("\n{}", safe(advice))))
        })
    }
}

pub fn action(call: &CallView) -> &str {
    call.action.as_deref().or(call.tool.as_deref()).unwrap_or("-")
}

/// The call, with its arguments whole.
pub fn describe(call: &CallView) -> String {
    let on = call.upstream.as_ref().map(|name| format!(", on {name}")).unwrap_or_default();
    let tier = call.tier.map(|tier| format!(" ({tier})")).unwrap_or_default();
    let terms = call.terms.as_ref().map(|terms| {
        let needed = counted(terms.approvals.into(), "approval");
        let proof = if terms.proof == Proof::Passkey { ", with a passkey" } else { "" };
        format!("{needed}{proof} (approvers: {})", listed(terms.approvers.iter()))
    });
    let deadline = call.deadline.filter(|_| call.status == Status::Held);
    let facts = fields([
        ("Asked by", Some(format!("{}, {}", call.by, relative(call.asked_at)))),
        ("Task", call.task_id.zip(call.session_id).map(|(task, it)| format!("{task}, in {it}"))),
        ("Lookup", call.lookup.then(|| "Ambit made it, to read a fact.".into())),
        (
            "Run by",
            call.run_by_caller.then(|| "Its caller. Ambit is only told the outcome.".into()),
        ),
        ("Untrusted", call.untrusted.then(|| UNTRUSTED.into())),
        ("Action", Some(format!("{}{tier}{on}", action(call)))),
        ("Reason", call.reason.map(|reason| reason.to_string())),
        ("Message", call.message.clone()),
        ("Content", call.erased.then(|| "erased".into())),
        ("Needs", terms),
        ("Approved by", (!call.approved_by.is_empty()).then(|| listed(&call.approved_by))),
        ("Taken by", call.taken_by.as_deref().map(Into::into)),
        ("Expires", deadline.map(relative)),
    ]);
    let mut text = format!("{} is {}\n{facts}", call.call_id, call.status);
    if let Some(arguments) = &call.arguments {
        text.push_str("\n  Arguments");
        for line in json::indented(arguments.get()).split('\n') {
            text.push_str("\n    ");
            text.push_str(&safe(line));
        }
    }
    for (label, ids) in [("Evidence", &call.evidence), ("Afterwards", &call.evidence_after)] {
        if !ids.is_empty() {
            text.push_str(&format!("\n  {label}"));
        }
        for id in ids {
            text.push_str(&format!("\n    {id}"));
            if let Some(lookup) = call.lookups.iter().find(|lookup| lookup.call_id == *id) {
                let result = lookup.result.as_ref();
                let result = result.map_or(lookup.status.to_string(), ToString::to_string);
                let line = format!("  {} {} gave {result}", lookup.tool, lookup.arguments);
                text.push_str(&preview(&line, EVIDENCE_WIDTH));
            }
        }
    }
    text
}
