//! The checks before a plan's call, worked out from the policy and Ambit's own records.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Ground, Plan, PlanStep, Ruling, SystemDecision};
use crate::{
    Key, Name, Reason, Span, StopReason, Time,
    config::{Grounding, OwnersAnswer, SystemMatter},
    policy::Policy,
    words::word_list,
};

word_list! {
    pub enum PreflightCheck {
        Grounding, Citations, Lineage, Policy, SourceOwner, Fit, Classification, Retention, Budget,
    }
}

impl From<SystemMatter> for PreflightCheck {
    fn from(matter: SystemMatter) -> Self {
        match matter {
            SystemMatter::SourceOwner => Self::SourceOwner,
            SystemMatter::Classification => Self::Classification,
            SystemMatter::Retention => Self::Retention,
        }
    }
}

word_list! {
    #[schema(as = PreflightFlaw)]
    pub enum Flaw {
        NoEvidence, Ungrounded, Stale, NotAccepted, Rejected, SourceGone, SourceStopped,
        OtherSubject, Undecided, Refused, TooGuarded, ToolChanged,
        /// The gate would deny the call in any case.
        Denied,
    }
}

/// One thing that blocks a call. It holds ids and the policy's words only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PreflightFinding {
    pub check: PreflightCheck,
    pub flaw: Flaw,
    /// The system, evidence, review or rule that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub about: Option<Name>,
    /// For `denied`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
}

impl PreflightFinding {
    pub fn new(check: PreflightCheck, flaw: Flaw, about: impl ToString) -> Self {
        let about = Some(about.to_string()).filter(|it| !it.is_empty()).map(Name::from);
        Self { check, flaw, about, reason: None }
    }

    pub fn denial(reason: Reason, rule: Option<Name>) -> Self {
        let check = match reason {
            Reason::InvalidArguments | Reason::DefinitionChanged => PreflightCheck::Fit,
            _ if StopReason::from(reason) == StopReason::BudgetExhausted => PreflightCheck::Budget,
            _ => PreflightCheck::Policy,
        };
        Self { check, flaw: Flaw::Denied, about: rule, reason: Some(reason) }
    }

    pub fn stop_reason(&self) -> StopReason {
        use Flaw::*;
        match self.flaw {
            NoEvidence | Ungrounded | NotAccepted | OtherSubject | Undecided => {
                StopReason::MissingEvidence
            }
            Stale | SourceGone => StopReason::StaleSource,
            Refused if self.check == PreflightCheck::SourceOwner => StopReason::SourceOwnerDenied,
            Rejected | Refused => StopReason::ReviewerRejected,
            SourceStopped | TooGuarded => StopReason::PolicyDenied,
            ToolChanged => StopReason::ProviderUnavailable,
            Denied => self.reason.map_or(StopReason::PolicyDenied, StopReason::from),
        }
    }
}

impl fmt::Display for PreflightFinding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (about, check) = (self.about.as_deref().unwrap_or_default(), self.check);
        match self.flaw {
            Flaw::NoEvidence => f.write_str("the plan refers to no evidence"),
            Flaw::Ungrounded => write!(f, "{about} is not grounded"),
            Flaw::Stale => write!(f, "the evidence {about} is stale"),
            Flaw::NotAccepted => write!(f, "{about} has not been accepted"),
            Flaw::Rejected => write!(f, "{about} was rejected"),
            Flaw::SourceGone => write!(f, "the source of {about} is no longer in the policy"),
            Flaw::SourceStopped => write!(f, "a stop covers the source of {about}"),
            Flaw::OtherSubject => f.write_str("all of the evidence is about other subjects"),
            Flaw::Undecided => write!(f, "`{about}` has no `{check}` decision"),
            Flaw::Refused => write!(f, "the `{check}` decision for `{about}` is no"),
            Flaw::TooGuarded => {
                write!(f, "`{about}` is classified above what the call's system accepts")
            }
            Flaw::ToolChanged => f.write_str("the tool is not what it was when the plan was made"),
            Flaw::Denied => {
                f.write_str(self.reason.map_or("it would be denied", Reason::meaning))?;
                self.about.iter().try_for_each(|rule| write!(f, " ({rule})"))
            }
        }
    }
}

/// One decision about a system, and where it came from.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = DecisionStanding)]
pub struct Standing {
    pub allowed: bool,
    /// The classification, or the retention.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Name>,
    /// None if it is the policy's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Name>,
}

/// A system's three decisions. One that is absent has not been made.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SystemStanding {
    pub system: Name,
    pub source_owner: Option<Standing>,
    pub classification: Option<Standing>,
    pub retention: Option<Standing>,
}

impl SystemStanding {
    pub fn each(&self) -> [(SystemMatter, Option<&Standing>); 3] {
        [
            (SystemMatter::SourceOwner, self.source_owner.as_ref()),
            (SystemMatter::Classification, self.classification.as_ref()),
            (SystemMatter::Retention, self.retention.as_ref()),
        ]
    }
}

impl Plan {
    /// A person's no beats the policy, and the policy beats a person's yes. A yes counts only
    /// while its giver is entitled.
    fn standing(&self, policy: &Policy, system: &Name, matter: SystemMatter) -> Option<Standing> {
        let plans = &policy.plans.config;
        let stated = plans.system(system).and_then(|stated| {
            let (allowed, value) = match matter {
                SystemMatter::SourceOwner => (stated.source_owner? == OwnersAnswer::Allow, None),
                SystemMatter::Classification => (true, Some(stated.classification.clone()?)),
                SystemMatter::Retention => (true, Some(stated.retention?.to_string().into())),
            };
            Some(Standing { allowed, value, by: None })
        });
        let given = self.decisions.iter().find(|SystemDecision { person, ruling, .. }| {
            (&ruling.system, ruling.matter) == (system, matter)
                && (!ruling.allowed || plans.deciders(system, matter).contains(person))
        });
        let given = given.map(|SystemDecision { person, ruling, .. }| {
            let Ruling { allowed, classification, retention, .. } = ruling;
            let value = classification.clone().or(retention.map(|it| it.to_string().into()));
            Standing { allowed: *allowed, value, by: Some(person.clone()) }
        });
        given.clone().filter(|it| !it.allowed).or(stated).or(given)
    }

    pub fn system_standing(&self, policy: &Policy, system: &Name) -> SystemStanding {
        SystemStanding {
            system: system.clone(),
            source_owner: self.standing(policy, system, SystemMatter::SourceOwner),
            classification: self.standing(policy, system, SystemMatter::Classification),
            retention: self.standing(policy, system, SystemMatter::Retention),
        }
    }

    /// What a step's call rests on. The undo of a step rests on that step's call alone.
    pub fn evidence_for(&self, step: &PlanStep) -> &[Ground] {
        if step.undoes.is_some() { &[] } else { &self.evidence }
    }

    /// The systems that its call goes to and that its evidence came from.
    pub fn systems_of<'a>(&'a self, step: &'a PlanStep) -> Vec<&'a Name> {
        let sources = self.evidence_for(step).iter().map(|ground| &ground.target);
        let targets = step.listed.iter().map(|listed| &listed.target).chain(sources);
        let mut systems: Vec<_> = targets.filter_map(|target| target.upstream.as_ref()).collect();
        systems.sort_unstable();
        systems.dedup();
        systems
    }

    /// The systems that any of its calls needs decisions about.
    pub fn systems(&self, policy: &Policy) -> Vec<SystemStanding> {
        let calls = self.steps.iter().filter(|step| step.listed.is_some());
        let systems: std::collections::BTreeSet<_> =
            calls.flat_map(|step| self.systems_of(step)).collect();
        systems.into_iter().map(|system| self.system_standing(policy, system)).collect()
    }

    /// The source owner's, classification and retention checks.
    pub fn check_systems(
        &self,
        policy: &Policy,
        step: &PlanStep,
        findings: &mut Vec<PreflightFinding>,
    ) -> Vec<SystemStanding> {
        let plans = &policy.plans.config;
        let target = step.listed.as_ref().and_then(|listed| listed.target.upstream.as_ref());
        let ceiling = target.and_then(|it| plans.rank(plans.system(it)?.accepts_up_to.as_ref()?));
        let standings =
            self.systems_of(step).into_iter().map(|it| self.system_standing(policy, it));
        let standings: Vec<_> = standings.collect();
        for standing in &standings {
            let mut found = |check, flaw| {
                findings.push(PreflightFinding::new(check, flaw, &standing.system));
            };
            for (matter, decision) in standing.each() {
                match decision {
                    None => found(matter.into(), Flaw::Undecided),
                    Some(Standing { allowed: false, .. }) => found(matter.into(), Flaw::Refused),
                    Some(_) => {}
                }
            }
            let class = standing.classification.as_ref().and_then(|it| it.value.as_ref());
            if let Some((class, ceiling)) = class.zip(ceiling)
                && Some(&standing.system) != target
                && plans.rank(class).is_none_or(|rank| rank > ceiling)
            {
                found(PreflightCheck::Classification, Flaw::TooGuarded);
            }
        }
        standings
    }

    /// The grounding, citations and lineage checks, as far as they go by the evidence alone.
    pub fn check_evidence(
        &self,
        policy: &Policy,
        (step, subject): (&PlanStep, Option<Key>),
        now: Time,
        findings: &mut Vec<PreflightFinding>,
    ) {
        use PreflightCheck::{Citations, Lineage};
        let (plans, evidence) = (&policy.plans.config, self.evidence_for(step));
        if plans.grounding == Grounding::Required && evidence.is_empty() && step.undoes.is_none() {
            findings.push(PreflightFinding::new(PreflightCheck::Grounding, Flaw::NoEvidence, ""));
        }
        for Ground { call, target, at, .. } in evidence {
            let facts = self.references.retrieval_policies.iter().filter_map(|it| policy.fact(it));
            let own = facts.filter(|fact| Some(&fact.config.tool) == target.tool.as_ref());
            let most: Span = own.filter_map(|it| it.config.max_age).fold(plans.max_age, Ord::min);
            // What an effect answered is history, and cannot go stale.
            if now.since(*at) > most && !target.is_effect() {
                findings.push(PreflightFinding::new(Citations, Flaw::Stale, call));
            }
            let upstream = match &target.tool {
                Some(tool) => policy.tool(tool).map(|tool| &tool.upstream),
                None => {
                    target.upstream.as_ref().filter(|it| policy.config.upstreams.contains_key(*it))
                }
            };
            if upstream != target.upstream.as_ref() {
                findings.push(PreflightFinding::new(Lineage, Flaw::SourceGone, call));
            }
        }
        let is_about_another = |it: &Ground| it.subject.is_some() && it.subject != subject;
        if subject.is_some() && !evidence.is_empty() && evidence.iter().all(is_about_another) {
            findings.push(PreflightFinding::new(Lineage, Flaw::OtherSubject, ""));
        }
    }
}
