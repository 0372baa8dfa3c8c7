//! `stop`, `decline`, `stops` and `lift`.

use std::str::FromStr;

use ambit_core::{
    Name, StopId,
    stop::{ScopeType, StopKind},
};
use ambit_runtime::api::{self, Lifted, MakeStop, Page, StopView, Stopped};
use anyhow::{Context, Result};
use clap::Args;

use super::{
    confirm::Confirmation,
    words::{listed, or_dash, relative},
};
use crate::{
    access::Access,
    output::{Output, note, safe},
};

#[derive(Clone)]
struct Scope(ScopeType, Option<Name>);

impl FromStr for Scope {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':') {
            Some(("agent", name)) if !name.is_empty() => {
                Ok(Self(ScopeType::Agent, Some(name.into())))
            }
            Some(("tenant", name)) => Ok(Self(ScopeType::Tenant, Some(name.into()))),
            None if text == "tenant" => Ok(Self(ScopeType::Tenant, None)),
            None if text == "fleet" => Ok(Self(ScopeType::Fleet, None)),
            _ => Err("a scope is agent:NAME, tenant or fleet".into()),
        }
    }
}

fn scope_text(scope_type: ScopeType, scope_ref: &Option<Name>) -> String {
    scope_ref.iter().fold(scope_type.to_string(), |text, name| format!("{text}:{}", safe(name)))
}

#[derive(Args)]
pub struct Stop {
    /// agent:NAME, tenant or fleet
    #[arg(value_name = "SCOPE[:REF]")]
    scope: Scope,
    /// For the record, and for whoever lifts it
    #[arg(long)]
    reason: String,
    /// Stop this agent in every tenant. Needs the role `fleet_operator`
    #[arg(long)]
    all_tenants: bool,
    #[command(flatten)]
    access: Access,
}

impl Stop {
    pub async fn run(self, out: &Output) -> Result<()> {
        let kind = self.all_tenants.then_some(StopKind::Fleet);
        stop(out, &self.access, self.scope, kind, self.reason).await
    }
}

#[derive(Args)]
pub struct Decline {
    /// Its name in the policy
    agent: String,
    /// For the record, and for whoever lifts it
    #[arg(long)]
    reason: String,
    #[command(flatten)]
    access: Access,
}

impl Decline {
    pub async fn run(self, out: &Output) -> Result<()> {
        let scope = Scope(ScopeType::Agent, Some(self.agent.into()));
        stop(out, &self.access, scope, Some(StopKind::Decline), self.reason).await
    }
}

async fn stop(
    out: &Output,
    access: &Access,
    Scope(scope_type, scope_ref): Scope,
    kind: Option<StopKind>,
    reason: String,
) -> Result<()> {
    let scope = scope_text(scope_type, &scope_ref);
    let body = MakeStop { scope_type, scope_ref, reason, kind };
    let stopped: Stopped = access.client()?.post("/v1/stops", &body).await?;
    if !stopped.durable {
        note(
            "warning: the ledger cannot be written, so this stop is only in the server's memory \
             until it can be. Do not restart the server meanwhile.",
        );
    }
    out.show(&stopped, || {
        out.line(format_args!("Stopped {scope}. No further call is admitted."))?;
        if !stopped.still_running.is_empty() {
            let calls = listed(&stopped.still_running);
            out.line(format_args!("Already sent, and followed to their outcome: {calls}"))?;
        }
        let lift = access.command(&format!("lift {} --reason '...'", stopped.stop_id));
        out.line(format_args!("To lift it: {lift}"))
    })
}

#[derive(Args)]
pub struct Stops {
    #[command(flatten)]
    access: Access,
}

impl Stops {
    pub async fn run(self, out: &Output) -> Result<()> {
        let stops: Page<StopView> = self.access.client()?.get("/v1/stops").await?;
        out.show(&stops, || table(out, &stops.items))
    }
}

fn table(out: &Output, stops: &[StopView]) -> Result<()> {
    if stops.is_empty() {
        return out.line("No stop is in force.");
    }
    let rows = stops.iter().map(|stop| {
        [
            stop.stop_id.to_string(),
            scope_text(stop.scope_type, &stop.scope_ref),
            stop.kind.to_string(),
            or_dash(stop.by.as_ref().map(|by| by.name())),
            relative(stop.at),
            or_dash(stop.reason.as_ref()),
        ]
    });
    out.table(["stop", "scope", "kind", "by", "made", "reason"], rows)
}

#[derive(Args)]
pub struct Lift {
    /// As `ambit stops` lists it
    #[arg(value_name = "STOP")]
    id: StopId,
    /// Why it is safe to go on
    #[arg(long)]
    reason: String,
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
        let scope = scope_text(stop.scope_type, &stop.scope_ref);
        let (by, at, reason) = (
            stop.by.as_ref().map_or("A guardrail", |by| by.name()),
            relative(stop.at),
            or_dash(stop.reason.as_ref()),
        );
        confirmation.ask(&format!("{by} stopped {scope} {at} ({reason}). Lift that?"))?;
        let body = api::Lift { reason: self.reason, ..Default::default() };
        let lifted: Lifted = client.post(&format!("/v1/stops/{id}/lift"), &body).await?;
        out.show(&lifted, || {
            let more = if lifted.remaining.is_empty() { "" } else { " Still in force:" };
            out.line(format_args!("Lifted the stop on {scope}.{more}"))?;
            if lifted.remaining.is_empty() { Ok(()) } else { table(out, &lifted.remaining) }
        })
    }
}
