//! `reach`.

use std::{collections::BTreeSet, process::ExitCode};

use ambit_core::{Name, Span, Time};
use ambit_runtime::api::{Page, Reach, Ungated};
use anyhow::Result;
use clap::Args;

use super::words::{counted, fields, listed, now, spoken};
use crate::{
    access::Access,
    client::encoded,
    output::{Output, exit_code, note, safe},
};

#[derive(Args)]
pub struct ShowReach {
    /// [default: every agent]
    agent: Option<String>,
    /// An RFC 3339 time, or a duration such as `3h` or `'3h ago'` [default: now]
    #[arg(long, value_name = "TIME", value_parser = moment)]
    at: Option<Time>,
    /// Exit with 1 if any write is ungated
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    access: Access,
}

fn moment(text: &str) -> Result<Time, &'static str> {
    let ago = text.strip_suffix("ago").unwrap_or(text).trim_end().parse::<Span>();
    let time = ago.map(|ago| now() - ago).or_else(|_| text.parse());
    time.map_err(|_| "give a time such as 2027-01-02T09:30:00Z, or a duration such as '3h ago'")
}

impl ShowReach {
    pub async fn run(self, out: &Output) -> Result<ExitCode> {
        let agent = self.agent.map(|agent| format!("agent={}", encoded(&agent)));
        let at = self.at.map(|at| format!("at={}", encoded(&at.to_string())));
        let filters: Vec<_> = agent.into_iter().chain(at).collect();
        let path = format!("/v1/reach?{}", filters.join("&"));
        let reaches: Page<Reach> = self.access.client()?.get(&path).await?;
        out.show(&reaches, || match reaches.items.as_slice() {
            [] => out.line("The policy has no agents."),
            all => out.line(all.iter().map(describe).collect::<Vec<_>>().join("\n\n")),
        })?;
        let ungated: usize = reaches.items.iter().map(|reach| reach.ungated_writes.len()).sum();
        let fails = self.check && ungated > 0;
        if fails {
            note(format_args!("error: {} can run ungated", counted(ungated, "write")));
        }
        Ok(exit_code(!fails))
    }
}

fn describe(reach: &Reach) -> String {
    let or_none = |list: String| Some(if list.is_empty() { "none".into() } else { list });
    let names = |names: &BTreeSet<Name>| or_none(listed(names));
    let outside = reach
        .sends_outside
        .iter()
        .map(|send| format!("{} ({})", send.action, spoken(send.verdict)));
    let mut text = format!(
        "{} at {}, under version {}\n{}",
        reach.agent,
        reach.at,
        reach.policy_version,
        fields([
            ("Data read", names(&reach.data_read)),
            ("Systems read", names(&reach.systems_read)),
            ("Systems written", names(&reach.systems_written)),
            ("Sends outside", or_none(listed(outside))),
            ("Stops", (!reach.stops.is_empty()).then(|| listed(&reach.stops))),
            ("Gated tools", Some(format!("{} of {}", reach.gated_tools, reach.tools))),
            ("Ungated writes", Some(reach.ungated_writes.len().to_string())),
        ])
    );
    for write in &reach.ungated_writes {
        let why = match write.why {
            Ungated::Waiver => "runs alone under a waiver",
            Ungated::TieredRead => "is tiered `read`, and its upstream marks it as writing",
        };
        text.push_str(&format!("\n    {} {why}", safe(&write.action)));
    }
    text
}
