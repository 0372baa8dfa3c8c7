//! `stop`, `decline` and `stops`.

use std::str::FromStr;

use ambit_core::{
    Name,
    stop::{ScopeType, StopKind},
};
use ambit_runtime::api::{LiftView, MakeStop, Page, StopView, Stopped};
use anyhow::Result;
use clap::Args;

use super::{
    lift,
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
        let (scope, named) = text.split_once(':').map_or((text, None), |(s, n)| (s, Some(n)));
        match (scope.parse()?, named) {
            (scope @ (ScopeType::Fleet | ScopeType::Tenant), None) => Ok(Self(scope, None)),
            (ScopeType::AgentVersion, named) if !named.is_some_and(|named| named.contains('@')) => {
                Err("name the version to stop, as agent_version:NAME@VERSION".into())
            }
            (scope, None | Some("")) => Err(format!("name the {scope} to stop, as {scope}:NAME")),
            (scope, Some(named)) => Ok(Self(scope, Some(named.into()))),
        }
    }
}

pub fn scope_text(scope_type: ScopeType, scope_ref: &Option<Name>) -> String {
    scope_ref.iter().fold(scope_type.to_string(), |text, name| format!("{text}:{}", safe(name)))
}

#[derive(Args)]
pub struct Stop {
    /// fleet, tenant, agent:NAME, agent_version:NAME@VERSION, model:NAME, queue:NAME,
    /// case_type:NAME, task_type:NAME, channel:NAME, upstream:NAME, tool:NAME, action:NAME or
    /// session:ID
    #[arg(value_name = "SCOPE[:REF]")]
    scope: Scope,
    /// For the record, and for whoever lifts it
    #[arg(long)]
    reason: String,
    /// Stop it in every tenant. Needs the role `fleet_operator`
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
    /// List the latest that were lifted instead, each with its record
    #[arg(long)]
    lifted: bool,
    /// How many lifted ones to list
    #[arg(short = 'n', long, default_value_t = 20, requires = "lifted", value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    #[command(flatten)]
    access: Access,
}

impl Stops {
    pub async fn run(self, out: &Output) -> Result<()> {
        let client = self.access.client()?;
        if self.lifted {
            let lifts: Page<LiftView> = client.list("/v1/lifts?", self.limit as usize).await?;
            return out.show(&lifts, || lift::history(out, &lifts.items));
        }
        let stops: Page<StopView> = client.get("/v1/stops").await?;
        out.show(&stops, || table(out, &stops.items))
    }
}

pub fn table(out: &Output, stops: &[StopView]) -> Result<()> {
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
