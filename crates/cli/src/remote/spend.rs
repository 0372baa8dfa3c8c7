//! `spend`.

use ambit_core::model::Unit;
use ambit_runtime::api::{AgentView, Page, SpendLimitView, SpendView};
use anyhow::Result;
use clap::Args;
use serde::Serialize;

use crate::{access::Access, output::Output};

#[derive(Args)]
pub struct Spend {
    #[command(flatten)]
    access: Access,
}

#[derive(Serialize)]
struct Row {
    agent: ambit_core::Name,
    #[serde(flatten)]
    spend: SpendView,
}

impl Spend {
    pub async fn run(self, out: &Output) -> Result<()> {
        let agents: Page<AgentView> = self.access.client()?.get("/v1/agents").await?;
        let rows = agents
            .items
            .into_iter()
            .filter_map(|it| Some(Row { spend: it.spend?, agent: it.name }));
        let rows = Page::from(rows.collect::<Vec<_>>());
        out.show(&rows, || {
            if rows.items.is_empty() {
                return out.line("No agent is granted a model.");
            }
            let header = ["agent", "today", "30 days", "session", "budget", "limits"];
            out.table(header, rows.items.iter().map(row))
        })
    }
}

fn row(Row { agent, spend }: &Row) -> [String; 6] {
    let brief = |it: ambit_core::model::Spend| format!("${}, {} tokens", it.usd, it.tokens);
    let limits: Vec<_> = spend.limits.iter().map(limit).collect();
    [
        agent.to_string(),
        brief(spend.today),
        brief(spend.last_30_days),
        brief(spend.session),
        spend.budget.in_words().unwrap_or_else(|| "-".into()),
        if limits.is_empty() { "-".into() } else { limits.join("; ") },
    ]
}

fn limit(SpendLimitView { name, unit, used, max, .. }: &SpendLimitView) -> String {
    match unit {
        Unit::Tokens => format!("{name}: {used} of {max} tokens"),
        Unit::Usd => format!("{name}: ${used} of ${max}"),
    }
}
