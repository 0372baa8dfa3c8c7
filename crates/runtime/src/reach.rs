//! What an agent could touch, now or at a past time.

use std::collections::{BTreeSet, HashMap};

use ambit_core::{
    Actor, Name, Role, Tier, Time, Verdict,
    event::{Event, Topic},
    license::Licenses,
    policy::{Agent, Policy, Tool},
    rollout::family,
    stop::{Stop, Work},
};
use ambit_store::Unavailable;

use crate::{
    Caller, Code, Error, Result, agents,
    api::{Reach, ReachFilter, Ungated, UngatedWrite},
    changes,
    tenant::Records,
};

/// The stops and licenses of one moment, rebuilt from the ledger.
#[derive(Default)]
struct Moment {
    stops: Vec<Stop>,
    licenses: HashMap<Name, Licenses>,
}

impl Moment {
    fn at(records: &mut Records<'_, '_>, at: Time) -> Result<Self, Unavailable> {
        let mut moment = Self::default();
        for topic in [Topic::Stop, Topic::License] {
            let entries = records.rows.milestones(topic, u64::MAX, u32::MAX.into())?;
            for entry in entries.into_iter().rev().filter(|entry| entry.at <= at) {
                if let Some(agent) = entry.event.licensee() {
                    moment.licenses.entry(family(agent)).or_default().apply(
                        entry.seq,
                        entry.at,
                        &entry.event,
                    );
                }
                match entry.event {
                    Event::StopMade { stop, .. } | Event::Quarantined { stop, .. } => {
                        moment.stops.push(stop)
                    }
                    Event::StopLifted { stop, .. } => moment.stops.retain(|made| made.stop != stop),
                    _ => {}
                }
            }
        }
        Ok(moment)
    }
}

impl Caller {
    pub async fn reach(&self, filter: ReachFilter) -> Result<Vec<Reach>> {
        self.require_to_read("agent.reach", Role::ALL).await?;
        let at = filter.at.unwrap_or_else(crate::now);
        if at > crate::now() {
            return Err(Error::invalid("that time has not come yet"));
        }
        // Now is all of the ledger, even if another node's clock is ahead.
        let until = filter.at.unwrap_or(Time(i64::MAX));
        let read = self.tenant.read(move |records| {
            Ok((changes::version_at(records, until)?, Moment::at(records, until)?))
        });
        let (stored, moment) = read.await?;
        let stored = stored.ok_or_else(|| {
            Error::new(Code::NotFound, format!("the tenant had no policy at {at}"))
        })?;
        let snapshot = self.tenant.snapshot()?;
        let policy = if snapshot.version == stored.version {
            snapshot.policy.clone()
        } else {
            changes::load(&stored.source).await?
        };
        if let Some(name) = &filter.agent {
            agents::find(&policy, name)?;
        }
        crate::blocking(move || {
            let names = policy
                .config
                .agents
                .keys()
                .filter(|name| filter.agent.as_ref().is_none_or(|only| only == *name));
            let agents = names.filter_map(|name| Some((name, policy.agent(name)?)));
            Ok(agents
                .map(|(name, agent)| reach(&policy, stored.version, &moment, at, name, agent))
                .collect())
        })
        .await
    }
}

/// Stops are named and not subtracted: lifting one takes no change of policy.
fn reach(
    policy: &Policy,
    policy_version: u64,
    moment: &Moment,
    at: Time,
    name: &Name,
    agent: &Agent,
) -> Reach {
    let (actor, none) = (Actor::Agent(name.clone()), Licenses::default());
    let (licenses, work) =
        (moment.licenses.get(&family(name)).unwrap_or(&none), Work::of(&actor, policy));
    let mut reach = Reach { agent: name.clone(), at, policy_version, ..Reach::default() };
    reach.systems_read.extend(agent.contract.resources.keys().cloned());
    reach.stops.extend(moment.stops.iter().filter(|stop| stop.covers(&work)).map(|stop| stop.stop));
    let (mut usable, mut gated) = (BTreeSet::new(), BTreeSet::new());
    for (tool, action) in policy.granted_actions(&actor) {
        let view = agents::action_view(policy, (name, agent), licenses, tool, action, at);
        if view.verdict == Verdict::Deny {
            continue;
        }
        let target = tool.target(action);
        reach.stops.extend(
            moment
                .stops
                .iter()
                .filter(|stop| stop.covers(&work.calling(None, &target)))
                .map(|stop| stop.stop),
        );
        usable.insert(&tool.name);
        gated.extend((view.verdict != Verdict::Run).then_some(&tool.name));
        reach.data_read.extend(tool.config.data.iter().cloned());
        let is_mistiered = action.tier == Tier::Read && is_marked_as_writing(tool);
        let writes = action.tier > Tier::Read || is_mistiered;
        if writes { &mut reach.systems_written } else { &mut reach.systems_read }
            .insert(tool.upstream.clone());
        if action.tier >= Tier::External || hint(tool, "openWorldHint") == Some(true) {
            reach.sends_outside.push(view.clone());
        }
        let why =
            view.waived.then_some(Ungated::Waiver).or(is_mistiered.then_some(Ungated::TieredRead));
        reach
            .ungated_writes
            .extend(why.map(|why| UngatedWrite { action: action.name.clone(), why }));
    }
    Reach { tools: usable.len(), gated_tools: gated.len(), ..reach }
}

fn hint(tool: &Tool, name: &str) -> Option<bool> {
    tool.definition.value().get("annotations")?.get(name)?.as_bool()
}

fn is_marked_as_writing(tool: &Tool) -> bool {
    hint(tool, "readOnlyHint")
        .map_or(hint(tool, "destructiveHint") == Some(true), |read_only| !read_only)
}
