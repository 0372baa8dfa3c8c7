//! What lets an agent act alone: recent evidence for its version, the action and the kind of case,
//! or an owner's short waiver. And what takes that away.

mod conduct;
mod evidence;
mod grade;
mod pace;
mod record;
mod tally;

use std::{collections::BTreeMap, sync::Arc};

pub use conduct::{Conduct, Done};
pub use evidence::{ANY_CASE, Assessment, CaseKind, Edition, Evidence, Run};
pub use grade::{Grade, Graded, grade, worst};
pub use pace::{Pace, Timed};
pub use record::{Record, Word};
use serde::{Deserialize, Serialize};
pub use tally::{Case, MOST_SUBGROUPS, Measure, Tally};

use crate::{
    Actor, Name, Reason, Span, Time, config::AgentConfig, event::Event, policy::Policy,
    rollout::family, words::word_list,
};

/// How long a passing run counts, and the longest waiver.
pub const VALID_FOR: Span = Span::days(14);
/// How long before a license lapses its owner is told.
pub const WARNING: Span = Span::days(3);
/// CI may submit a version for every build.
const MOST_VERSIONS: usize = 16;

word_list! {
    pub enum Leave {
        /// An eval run.
        License,
        /// A supervised record.
        Record,
        Waiver,
    }
}

word_list! {
    pub enum DemotionCause {
        ForbiddenAttempt, UngroundedClaim, Drift, RefusalSurge, SeriousReview, ByPerson,
    }
}

impl DemotionCause {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::ForbiddenAttempt => "it tried what its contract prohibits",
            Self::UngroundedClaim => "it made a claim that its evidence does not support",
            Self::Drift => "the mix of its actions has moved too far",
            Self::RefusalSurge => "its calls were refused far more often than usual",
            Self::SeriousReview => "a reviewer found its work harmful, unfair or against policy",
            Self::ByPerson => "a person demoted it",
        }
    }
}

/// Everything that an agent and its candidates have to show.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Licenses {
    pub versions: BTreeMap<Name, Evidence>,
    /// By agent.
    pub waivers: BTreeMap<Name, Waiver>,
    pub demotions: Vec<Demotion>,
    /// Lapses up to this time have been warned of.
    pub warned: Time,
}

/// The cases of one type in an eval run, and the actions that they tested.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tested {
    pub actions: Vec<Name>,
    pub case_type: Name,
    pub tally: Arc<Tally>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Waiver {
    pub version: Name,
    pub until: Time,
    pub by: Actor,
    /// The entry that granted it.
    pub seq: u64,
    /// What the version was then.
    pub edition: Option<Edition>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Demotion {
    pub seq: u64,
    pub at: Time,
    pub agent: Name,
    pub version: Name,
    pub cause: DemotionCause,
    /// Its owner then, so that naming another does not let them restore it.
    pub owner: Option<Name>,
}

impl Demotion {
    /// No new version escapes it. Only the live version is spared a candidate's.
    fn covers(&self, agent: &Name, version: &Name) -> bool {
        !self.agent.contains('@') || agent.contains('@') || self.version == *version
    }
}

/// One agent, wanting to do one thing alone.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub agent: &'a Name,
    pub action: &'a str,
    pub kind: CaseKind<'a>,
    /// What a canary's share is drawn by. Without one, it is taken to be in the share.
    pub unit: Option<u64>,
}

impl Licenses {
    /// What is licensed follows from the entries about it, applied in order.
    pub fn apply(&mut self, seq: u64, at: Time, event: &Event) {
        match event {
            Event::EvalSubmitted { agent_version, tested, .. } => {
                self.evidence_mut(agent_version).add_run(seq, at, tested);
            }
            Event::RecordCounted { agent_version, action, case_type, fresh_at, tally, .. } => {
                let evidence = self.evidence_mut(agent_version);
                let records = match action {
                    Some(action) => evidence.records.entry(action.clone()).or_default(),
                    None => &mut evidence.outputs,
                };
                let run = Run { seq, at: *fresh_at, tally: Arc::clone(tally) };
                records.insert(case_type.clone(), run);
            }
            Event::FairnessReviewed { agent_version, case_type, approved, .. } => {
                let fair = &mut self.evidence_mut(agent_version).fair;
                fair.remove(case_type);
                fair.extend(approved.then(|| case_type.clone()));
            }
            Event::LicenseReset { agent_version, .. } => drop(self.versions.remove(agent_version)),
            Event::WaiverGranted { agent, agent_version, until, by, .. } => {
                self.waivers.retain(|_, old| at < old.until);
                let (version, until, by) = (agent_version.clone(), *until, by.clone());
                self.waivers
                    .insert(agent.clone(), Waiver { version, until, by, seq, edition: None });
            }
            Event::WaiverEnded { agent, .. } => drop(self.waivers.remove(agent)),
            Event::LicenseLost { agent, agent_version, cause, owner, .. } => {
                let (agent, version, owner) = (agent.clone(), agent_version.clone(), owner.clone());
                self.demotions.push(Demotion { seq, at, agent, version, cause: *cause, owner });
            }
            Event::LicenseRestored { demotions, .. } => {
                self.demotions.retain(|demotion| !demotions.contains(&demotion.seq));
            }
            _ => {}
        }
    }

    fn evidence_mut(&mut self, version: &Name) -> &mut Evidence {
        if self.versions.len() >= MOST_VERSIONS && !self.versions.contains_key(version) {
            let least_needed = self.versions.iter().min_by_key(|(_, evidence)| {
                (evidence.since.is_some(), evidence.each().map(|(.., run)| run.seq).max())
            });
            if let Some(name) = least_needed.map(|(name, _)| name.clone()) {
                self.versions.remove(&name);
            }
        }
        self.versions.entry(version.clone()).or_default()
    }

    /// Whether the policy makes the agent's version something that its evidence was not about.
    pub fn is_outgrown(&self, policy: &Policy, agent: &Name) -> bool {
        let evidence = policy.agent(agent).and_then(|it| self.versions.get(&it.contract.version));
        let edition = evidence.and_then(|evidence| evidence.edition.as_ref());
        edition.is_some_and(|was| Edition::of(policy, agent).is_some_and(|is| !was.covers(&is)))
    }

    /// As they would be for this agent once the policy is active.
    pub fn under(self: Arc<Self>, policy: &Policy, agent: &Name) -> Arc<Self> {
        let Some(outgrown) = policy.agent(agent).filter(|_| self.is_outgrown(policy, agent)) else {
            return self;
        };
        let mut licenses = Arc::unwrap_or_clone(self);
        licenses.versions.remove(&outgrown.contract.version);
        Arc::new(licenses)
    }

    pub fn demotions<'l>(
        &'l self,
        agent: &'l Name,
        contract: &'l AgentConfig,
    ) -> impl Iterator<Item = &'l Demotion> {
        self.demotions.iter().filter(|demotion| demotion.covers(agent, &contract.version))
    }

    pub fn waiver(&self, policy: &Policy, agent: &Name, now: Time) -> Option<&Waiver> {
        let version = &policy.agent(agent)?.contract.version;
        let waiver = self.waivers.get(agent).filter(|_| policy.licenses.waivers);
        waiver.filter(|waiver| waiver.version == *version && now < waiver.until)
    }

    pub fn leave(&self, policy: &Policy, wanted: Wanted<'_>, now: Time) -> Result<Leave, Reason> {
        let Wanted { agent, action, kind, unit } = wanted;
        let contract = &policy.agent(agent).ok_or(Reason::NoEvalRun)?.contract;
        if self.demotions(agent, contract).next().is_some() {
            return Err(Reason::Demoted);
        }
        contract.stage.reason().map_or(Ok(()), Err)?;
        let evidence = self.versions.get(&contract.version).ok_or(Reason::NoEvalRun);
        let leave =
            match evidence.and_then(|it| it.assess(action, kind, &policy.licenses, now).license) {
                Ok((leave, _)) => leave,
                Err(lack) => self.waiver(policy, agent, now).map(|_| Leave::Waiver).ok_or(lack)?,
            };
        let is_left_out = unit.is_some_and(|unit| contract.is_outside_canary(unit));
        if is_left_out { Err(Reason::Supervised) } else { Ok(leave) }
    }

    /// When to look whether a license is about to lapse.
    pub fn warning_due(&self) -> Option<Time> {
        let runs = self.versions.values().flat_map(Evidence::each);
        let lapses = runs.map(|(.., run)| run.at + VALID_FOR).filter(|lapse| *lapse > self.warned);
        lapses.min().map(|lapse| lapse - WARNING)
    }
}

/// The agent of this family that the policy declares at this version.
pub fn declared<'p>(policy: &'p Policy, agent: &Name, version: &str) -> Option<&'p Name> {
    let live = family(agent);
    let names = [format!("{live}@{version}"), live.to_string()];
    let mut agents = names.iter().filter_map(|name| policy.config.agents.get_key_value(&**name));
    agents.find(|(_, contract)| *contract.version == *version).map(|(name, _)| name)
}
