//! `quality`.

use ambit_core::Span;
use ambit_runtime::api::{Measured, Quality, QualityRow, ReviewerRow};
use anyhow::Result;
use clap::Args;

use super::words::{or_dash, spoken};
use crate::{access::Access, client::encoded, output::Output};

#[derive(Args)]
pub struct ShowQuality {
    /// With its candidates [default: every agent]
    agent: Option<String>,
    #[arg(long, default_value = "agent", value_parser = [
        "agent", "version", "action", "model", "prompt", "policy", "cohort", "subgroup", "reviewer",
    ])]
    by: String,
    /// At most 90d
    #[arg(long, value_name = "DURATION", default_value = "30d")]
    since: Span,
    /// Show each reviewer's acceptance rate and time per item instead
    #[arg(long, conflicts_with = "by")]
    reviewers: bool,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    access: Access,
}

impl ShowQuality {
    pub async fn run(self, out: &Output) -> Result<()> {
        let agent = self.agent.iter().map(|name| format!("&agent={}", encoded(name)));
        let path =
            format!("/v1/quality?by={}&since={}{}", self.by, self.since, String::from_iter(agent));
        let quality: Quality = self.access.client()?.get(&path).await?;
        out.show(&quality, || {
            if self.reviewers {
                let header = [
                    "reviewer",
                    "decisions",
                    "accepted",
                    "ms per item",
                    "stamped",
                    "rubber stamping",
                ];
                return self.print(
                    out,
                    header,
                    quality.reviewers.iter().map(|it| self.reviewer(it)),
                );
            }
            let by = spoken(quality.by);
            let header = [
                &*by,
                "calls",
                "outputs",
                "judged",
                "accuracy",
                "abstention",
                "override",
                "refusals",
                "drift",
                "p50 ms",
                "p95 ms",
                "usd a case",
                "feedback",
                "safety events",
            ];
            self.print(out, header, quality.items.iter().map(|it| self.row(it)))
        })
    }

    fn print<const N: usize>(
        &self,
        out: &Output,
        header: [&str; N],
        rows: impl Iterator<Item = [Option<String>; N]>,
    ) -> Result<()> {
        if !self.csv {
            return out.table(header, rows.map(|row| row.map(or_dash)));
        }
        out.line(header.join(",").replace(' ', "_"))?;
        rows.map(|row| row.map(|it| cell(&it.unwrap_or_default())).join(","))
            .try_for_each(|it| out.line(it))
    }

    fn share(&self, share: Option<f64>) -> Option<String> {
        share.map(|it| if self.csv { format!("{it:.4}") } else { format!("{:.1}%", it * 100.0) })
    }

    fn row(&self, row: &QualityRow) -> [Option<String>; 14] {
        let (rate, count) = (|it: Measured| self.share(it.rate), |it: u64| Some(it.to_string()));
        [
            row.name.clone(),
            count(row.calls),
            count(row.outputs),
            count(row.accuracy.of),
            rate(row.accuracy),
            rate(row.abstention),
            rate(row.overridden),
            rate(row.refusals),
            self.share(row.drift),
            row.latency_p50_ms.and_then(count),
            row.latency_p95_ms.and_then(count),
            row.cost_usd.map(|usd| format!("{usd:.4}")),
            count(row.feedback),
            count(row.safety_events),
        ]
    }

    fn reviewer(&self, row: &ReviewerRow) -> [Option<String>; 6] {
        [
            Some(row.name.to_string()),
            Some(row.acceptance.of.to_string()),
            self.share(row.acceptance.rate),
            row.ms_per_item.map(|ms| ms.to_string()),
            Some(row.stamped.to_string()),
            Some(if row.rubber_stamping { "yes" } else { "no" }.into()),
        ]
    }
}

/// A spreadsheet would run a cell that starts like a formula, so such a cell gets an apostrophe.
fn cell(text: &str) -> String {
    let text = crate::output::safe(text);
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    if guard.is_empty() && !text.contains([',', '"', ';']) {
        return text.into();
    }
    format!("\"{guard}{}\"", text.replace('"', "\"\""))
}
