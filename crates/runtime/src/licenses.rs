//! What people do about licenses, and how the evidence for them is shown.

use std::{collections::BTreeSet, sync::Arc};

use ambit_core::{
    Level, Name, Role, Span, Time, admit,
    event::{Entry, Event},
    license::{self, CaseKind, Demotion, Evidence, Licenses},
    policy::Policy,
    rollout::{Stage, family},
};
use ambit_store::Unavailable;

use crate::{
    Caller, Code, Error, Result,
    agents::find,
    api::{AgentView, Because, DemotionView, LicenseView, Promotion, ReviewFairness, Waive},
    tenant::Records,
};

const MAX_LABEL_BYTES: usize = 64;

/// Case types and subgroups go to the ledger, which holds no content.
pub(crate) fn checked_label(label: &str) -> Result<()> {
    if !(1..=MAX_LABEL_BYTES).contains(&label.len()) || label.contains(char::is_control) {
        let why = format!("a case type or subgroup is from 1 to {MAX_LABEL_BYTES} bytes of text");
        return Err(Error::invalid(why));
    }
    Ok(())
}

impl Caller {
    pub async fn waive(&self, name: &str, request: Waive) -> Result<AgentView> {
        self.recorded("waiver.grant", None, async {
            let (snapshot, _) = self.require_person(&[Role::Owner])?;
            let contract = &find(&snapshot.policy, name)?.contract;
            if !snapshot.policy.licenses.waivers {
                let why = "this tenant's policy forbids waivers";
                return Err(Error::new(Code::WaiversForbidden, why));
            }
            if contract.level != Level::Act {
                return Err(Error::invalid(format!(
                    "`{name}` is at `{}`, and a waiver matters only at `act`",
                    contract.level
                )));
            }
            let lasts = request.expires_in.unwrap_or(license::VALID_FOR);
            if lasts > license::VALID_FOR || lasts == Span::ZERO {
                let why = format!("a waiver lasts for up to {}", license::VALID_FOR);
                return Err(Error::invalid(why));
            }
            let (principal, reason) =
                (self.principal(&snapshot), self.seal_reason(&request.reason)?);
            let (agent, version, until) =
                (Name::from(name), contract.version.clone(), crate::now() + lasts);
            let (lane, policy) = (&self.tenant.lane, Arc::clone(&snapshot.policy));
            lane.commit(move |rows| {
                admit::waive(rows, &principal, agent.clone(), version, until, reason)?;
                admit::bind_waiver(rows, &policy, &agent)
            })
            .await
        })
        .await?;
        self.agent(name).await
    }

    pub async fn end_waiver(&self, name: &str) -> Result<AgentView> {
        self.recorded("waiver.end", None, async {
            let snapshot = self.require(&[Role::Owner, Role::Operator])?;
            find(&snapshot.policy, name)?;
            let (principal, agent) = (self.principal(&snapshot), name.into());
            self.tenant.lane.commit(move |rows| admit::end_waiver(rows, &principal, agent)).await
        })
        .await?;
        self.agent(name).await
    }

    /// It goes on working, and is held where it acted alone.
    pub async fn demote(&self, name: &str, because: Because) -> Result<AgentView> {
        self.recorded("license.demote", None, async {
            let snapshot = self.require(admit::RESTORERS)?;
            find(&snapshot.policy, name)?;
            let (principal, reason) =
                (self.principal(&snapshot), self.seal_reason(&because.reason)?);
            let (policy, agent) = (Arc::clone(&snapshot.policy), Name::from(name));
            let lane = &self.tenant.lane;
            lane.commit(move |rows| {
                admit::demote_by_hand(rows, &principal, &policy, &agent, reason)
            })
            .await
        })
        .await?;
        self.agent(name).await
    }

    /// `because` is the review: what happened, and why it will not again.
    pub async fn restore_license(&self, name: &str, because: Because) -> Result<AgentView> {
        self.recorded("license.restore", None, async {
            let (snapshot, _) = self.require_person(admit::RESTORERS)?;
            find(&snapshot.policy, name)?;
            let (principal, review) =
                (self.principal(&snapshot), self.seal_reason(&because.reason)?);
            let (policy, agent) = (Arc::clone(&snapshot.policy), Name::from(name));
            let lane = &self.tenant.lane;
            lane.commit(move |rows| admit::restore(rows, &principal, &policy, &agent, review)).await
        })
        .await?;
        self.agent(name).await
    }

    pub async fn review_fairness(&self, name: &str, review: ReviewFairness) -> Result<AgentView> {
        self.recorded("fairness.review", None, async {
            let (snapshot, _) = self.require_person(&[Role::Reviewer])?;
            let policy = Arc::clone(&snapshot.policy);
            find(&policy, name)?;
            if !policy.licenses.regulated.contains(&review.case_type) {
                let why = format!("`licenses.regulated` does not list `{}`", review.case_type);
                return Err(Error::invalid(why));
            }
            let (principal, findings) =
                (self.principal(&snapshot), self.seal_reason(&review.findings)?);
            let (of, approved) = ((name.into(), review.case_type), review.approved);
            let reviewed = self.tenant.lane.commit(move |rows| {
                admit::review_fairness(rows, &principal, &policy, of, approved, findings)
            });
            reviewed.await
        })
        .await?;
        self.agent(name).await
    }
}

pub(crate) fn license_view(
    policy: &Policy,
    evidence: &Evidence,
    action: &Name,
    case_type: &Name,
    now: Time,
) -> LicenseView {
    let assessed = evidence.assess(action, CaseKind::named(case_type), &policy.licenses, now);
    let (rests_on, licensed_until) = assessed.license.ok().unzip();
    LicenseView {
        action: action.clone(),
        case_type: case_type.clone(),
        rests_on,
        reason: assessed.license.err(),
        licensed_until,
        by_run: assessed.by_run,
        by_record: assessed.by_record,
    }
}

/// One for each action and case type that the version has cases for.
pub(crate) fn license_views(
    policy: &Policy,
    licenses: &Licenses,
    version: &str,
    now: Time,
) -> Vec<LicenseView> {
    let Some(evidence) = licenses.versions.get(version) else { return Vec::new() };
    let pairs: BTreeSet<_> = evidence.each().map(|(action, kind, _)| (action, kind)).collect();
    pairs
        .into_iter()
        .map(|(action, kind)| license_view(policy, evidence, action, kind, now))
        .collect()
}

pub(crate) fn demotion_view(
    records: &mut Records<'_, '_>,
    demotion: &Demotion,
) -> Result<DemotionView, Unavailable> {
    let (call_id, output_id, by, note) = match records.rows.entry(demotion.seq)? {
        Some(Entry { event: Event::LicenseLost { call, output, by, note, .. }, .. }) => {
            (call, output, by, note)
        }
        _ => Default::default(),
    };
    let (at, version, cause) = (demotion.at, demotion.version.clone(), demotion.cause);
    let reason = records.note(demotion.seq, note)?;
    Ok(DemotionView { at, version, cause, call_id, output_id, by, reason })
}

/// A version that is new to an agent which the tenant already has comes from `replay`.
pub(crate) fn promotions(
    records: &mut Records<'_, '_>,
    before: &Policy,
    after: &Policy,
) -> Result<Vec<Promotion>, Unavailable> {
    let mut promotions = Vec::new();
    for (agent, contract) in &after.config.agents {
        let (live, version, to) = (family(agent), &contract.version, contract.stage);
        let was = license::declared(before, agent, version).and_then(|it| before.agent(it));
        let from = was.map_or(Stage::Replay, |it| it.contract.stage);
        let has_wider_share = to == Stage::Canary
            && was.is_some_and(|it| from == to && it.contract.canary_share < contract.canary_share);
        if before.agent(&live).is_some() && (from < to || has_wider_share) {
            let licenses = records.rows.licenses(&live)?.under(after, agent);
            let evidence = license_views(after, &licenses, version, crate::now());
            let (agent, version) = (agent.clone(), version.clone());
            promotions.push(Promotion { agent, version, from, to, evidence });
        }
    }
    Ok(promotions)
}
