//! A summary of how the tenant stands.

use std::collections::BTreeMap;

use ambit_core::{Span, Status};

use super::{READERS, search::total};
use crate::{
    Caller, Result,
    api::{Concern, Posture},
};

impl Caller {
    pub async fn posture(&self) -> Result<Posture> {
        let policy_version = self.require_to_read("posture.read", READERS).await?.version;
        let (views, mut agents) = (self.agents().await?, BTreeMap::new());
        for view in &views {
            let state = serde_json::json!(view.state);
            *agents.entry(state.as_str().unwrap_or_default().to_owned()).or_default() += 1;
        }
        let waivers = views.iter().filter(|view| view.waiver.is_some()).count() as u64;
        let tenant = self.tenant.name.clone();
        self.tenant.settle_down().await;
        let read = self.tenant.read(move |records| {
            let rows = &mut *records.rows;
            let (held_calls, oldest) = rows.count_open_calls(Status::Held)?;
            Ok(Posture {
                tenant,
                policy_version,
                concerns: Vec::new(),
                agents,
                waivers,
                stops: rows.stops()?.len() as u64,
                held_calls,
                oldest_hold: oldest
                    .map(|seq| rows.entry(seq))
                    .transpose()?
                    .flatten()
                    .map(|it| it.at),
                unknown_calls: rows.count_open_calls(Status::Unknown)?.0,
                reviews_waiting: rows.count_reviews_needed()?,
                tasks_needing_a_person: rows.count_tasks_needing_a_person()?,
                legal_holds: rows.legal_holds()?.len() as u64,
                last_day: total(&rows.tallies(crate::now(), Span::hours(1), 24)?),
                entries: rows.size()?,
                entries_signed: rows.last_checkpoint_size()?,
                entries_indexed: rows.indexed()?,
            })
        });
        let posture = read.await?;
        Ok(Posture { concerns: concerns(&posture), ..posture })
    }
}

fn concerns(posture: &Posture) -> Vec<Concern> {
    let agents = |state| posture.agents.get(state).copied().unwrap_or(0);
    let all = [
        ("quarantined_agents", agents("quarantined"), "Agents that a guardrail has quarantined"),
        ("unknown_calls", posture.unknown_calls, "Calls whose outcome nobody knows"),
        ("stops", posture.stops, "Stops in force"),
        ("waivers", posture.waivers, "Agents that act on a waiver in place of a license"),
        ("degraded_agents", agents("degraded"), "Agents below their level for want of a license"),
        ("tasks_needing_a_person", posture.tasks_needing_a_person, "Tasks that need a person"),
        ("held_calls", posture.held_calls, "Calls that wait for an approver"),
        ("reviews_waiting", posture.reviews_waiting, "Outputs and calls that wait for a reviewer"),
    ];
    let present = all.into_iter().filter(|(_, count, _)| *count > 0);
    let concern = |(code, count, what): (&str, u64, &str)| Concern {
        code: code.into(),
        count,
        message: format!("{what}: {count}"),
    };
    present.map(concern).collect()
}
