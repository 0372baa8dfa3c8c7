//! What people have said of a plan: approvals of its calls, and decisions about its systems.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Plan, PlanStep};
use crate::{
    Actor, Name, Role, Span, Time,
    approval::{Pending, Proof, Terms},
    config::SystemMatter,
    policy::Policy,
};

/// One person's yes.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = PlanApproval)]
pub struct Approval {
    pub person: Name,
    pub proof: Proof,
    pub at: Time,
    /// The steps whose calls they could approve.
    pub steps: Vec<usize>,
}

/// One person's answer about one system, for one plan.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ruling {
    pub system: Name,
    pub matter: SystemMatter,
    pub allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub classification: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retention: Option<Span>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SystemDecision {
    pub person: Name,
    pub at: Time,
    #[serde(flatten)]
    pub ruling: Ruling,
}

impl PlanStep {
    /// What it would take to approve its call alone, under this policy.
    pub fn terms(&self, policy: &Policy) -> Option<Terms> {
        let target = &self.listed.as_ref()?.target;
        let tool = policy.tool(target.tool.as_ref()?)?;
        let action = tool.actions().find(|action| Some(&action.name) == target.action_name());
        Some(tool.terms(action.map(|action| action.tier).or(target.tier)?))
    }
}

impl Plan {
    /// What each call that can be approved takes. With none, any one approver will do, for step 0.
    pub fn terms(&self, policy: &Policy) -> Vec<(usize, Terms)> {
        let calls = self.steps.iter().filter(|step| step.approvable().is_some());
        let terms: Vec<_> =
            calls.filter_map(|step| Some((step.number, step.terms(policy)?))).collect();
        if !terms.is_empty() {
            return terms;
        }
        let approvers =
            policy.config.people.iter().filter(|(_, it)| it.roles.contains(&Role::Approver));
        let approvers = approvers.map(|(name, _)| name.clone()).collect();
        vec![(0, Terms { approvers, approvals: 1, proof: Proof::Token })]
    }

    /// Those whose yes to this step counts under these terms, earliest first.
    pub fn approved_by(&self, step: usize, terms: &Terms) -> Vec<Name> {
        let mut people = Vec::new();
        for Approval { person, proof, steps, .. } in &self.approvals {
            let counts =
                steps.contains(&step) && *proof >= terms.proof && terms.approvers.contains(person);
            if counts && !people.contains(person) {
                people.push(person.clone());
            }
        }
        people
    }

    pub fn has_approval(&self, step: usize, terms: &Terms) -> bool {
        self.approved_by(step, terms).len() >= usize::from(terms.approvals)
    }

    pub fn pending<'a>(&'a self, terms: &'a Terms, given: &'a [Name]) -> Pending<'a> {
        let deadline = self.deadline.unwrap_or_default();
        Pending { digest: self.digest, asker: &self.author, terms, deadline, given }
    }

    pub fn is_by(&self, person: &Name) -> bool {
        matches!(&self.author, Actor::Person(author) if author == person)
    }
}
