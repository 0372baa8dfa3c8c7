//! `lift`, and the record that it leaves.

use ambit_core::StopId;
use ambit_runtime::api::{self, LiftView, Lifted, Page, StopView};
use anyhow::{Context, Result, ensure};
use clap::Args;

use super::{
    confirm::{Confirmation, is_at_terminal, prompt},
    stops::{scope_text, table},
    words::{fields, listed, or_dash, relative},
};
use crate::{
    access::Access,
    output::{Output, note, safe},
};

#[derive(Args)]
pub struct Lift {
    /// As `ambit stops` lists it
    #[arg(value_name = "STOP")]
    id: StopId,
    /// Why it is safe to go on
    #[arg(long)]
    reason: String,
    /// What went wrong. A quarantine takes this and the next three
    #[arg(long)]
    cause: Option<String>,
    /// What was done about it
    #[arg(long)]
    remediation: Option<String>,
    /// What shows that it worked
    #[arg(long)]
    validation: Option<String>,
    /// What will be watched from now on
    #[arg(long)]
    monitoring: Option<String>,
    #[command(flatten)]
    access: Access,
}

impl Lift {
    pub async fn run(self, out: &Output) -> Result<()> {
        let (client, id) = (self.access.client()?, self.id);
        let confirmation = Confirmation::on_host(&client)?;
        let stops: Page<StopView> = client.get("/v1/stops").await?;
        let stop = stops.items.iter().find(|stop| stop.stop_id == id).with_context(|| {
            format!("{id} is not in force; `{}` lists those that are", self.access.command("stops"))
        })?;
        let mut record = api::Lift {
            reason: self.reason,
            cause: self.cause,
            remediation: self.remediation,
            validation_evidence: self.validation,
            monitoring_plan: self.monitoring,
        };
        if stop.needs_full_record {
            complete(&mut record, stop)?;
        }
        confirmation.ask(&format!("{}. Lift that?", story(stop)))?;
        let lifted: Lifted = client.post(&format!("/v1/stops/{id}/lift"), &record).await?;
        out.show(&lifted, || {
            let scope = scope_text(stop.scope_type, &stop.scope_ref);
            if lifted.remaining.is_empty() {
                return out.line(format_args!("Lifted the stop on {scope}. No other is in force."));
            }
            out.line(format_args!("Lifted the stop on {scope}. Still in force:"))?;
            table(out, &lifted.remaining)
        })
    }
}

/// Asks for what the flags left out.
fn complete(record: &mut api::Lift, stop: &StopView) -> Result<()> {
    let mut missing = vec![
        ("--cause", "What went wrong?", &mut record.cause),
        ("--remediation", "What was done about it?", &mut record.remediation),
        ("--validation", "What shows that it worked?", &mut record.validation_evidence),
        ("--monitoring", "What will be watched from now on?", &mut record.monitoring_plan),
    ];
    missing.retain(|(.., text)| text.as_deref().is_none_or(|text| text.trim().is_empty()));
    if missing.is_empty() {
        return Ok(());
    }
    let flags = listed(missing.iter().map(|(flag, ..)| flag));
    ensure!(is_at_terminal(), "lifting this stop takes the full record; add {flags}");
    note(safe(&format!("{}. Lifting that takes the full record.", story(stop))));
    for (_, question, text) in missing {
        *text = Some(prompt(question)?);
    }
    Ok(())
}

fn story(stop: &StopView) -> String {
    let by = stop.by.as_ref().map_or("A guardrail", |by| by.name());
    let scope = scope_text(stop.scope_type, &stop.scope_ref);
    format!("{by} stopped {scope} {} ({})", relative(stop.at), or_dash(stop.reason.as_ref()))
}

pub fn history(out: &Output, lifts: &[LiftView]) -> Result<()> {
    if lifts.is_empty() {
        return out.line("No stop has been lifted.");
    }
    let entries = lifts.iter().map(|lift| {
        let record = lift.record.clone();
        let reason = record.as_ref().map_or("(no longer in the vault)", |record| &record.reason);
        let reason = Some(reason.to_owned());
        let record = record.unwrap_or_default();
        let fields = fields([
            ("Lifted by", Some(format!("{}, at {}", lift.by.name(), lift.at))),
            ("Reason", reason),
            ("Cause", record.cause),
            ("Remediation", record.remediation),
            ("Validation", record.validation_evidence),
            ("Monitoring", record.monitoring_plan),
        ]);
        format!("{}: {}\n{fields}", lift.stop.stop_id, safe(&story(&lift.stop)))
    });
    out.line(entries.collect::<Vec<_>>().join("\n\n"))
}
