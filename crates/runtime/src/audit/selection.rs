//! Which entries go in a package.

use std::{
    collections::{BTreeSet, VecDeque},
    ops::Range,
};

use ambit_core::retention::Scope;
use ambit_store::{Facet, Fields, Query, Reader, Unavailable};

use crate::evidence::positions;

/// The CSV is made in memory.
pub(super) const MOST_ENTRIES: usize = 500_000;

#[derive(Clone, Copy)]
pub(super) struct Chosen {
    pub seq: u64,
    /// Otherwise it is there to prove a version of the policy, a passkey or the export itself.
    pub is_in_scope: bool,
}

pub(super) struct Selection {
    pub searched: Range<u64>,
    pub matching: Vec<u64>,
    /// The entries that made the versions in force.
    pub policies: Vec<u64>,
    passkeys: Vec<u64>,
}

impl Selection {
    /// None if there are too many.
    pub fn of(rows: &mut Reader<'_>, scope: &Scope) -> Result<Option<Self>, Unavailable> {
        let query = (Query::default().with(Facet::Agent, scope.agent.as_ref()))
            .with(Facet::Case, scope.case)
            .with(Facet::Owner, scope.about);
        let searched = positions(rows, scope.from, scope.to)?;
        let mut matching = rows.find_all(&query, searched.clone(), MOST_ENTRIES + 1)?;
        let mut plans = Vec::new();
        if scope.about.is_some() {
            plans = plans_behind(rows, &query, searched.clone())?;
            matching.extend(&plans);
            matching.sort_unstable();
            matching.dedup();
        }
        if matching.len() > MOST_ENTRIES {
            return Ok(None);
        }
        let during = matching.first().zip(matching.last());
        let during = during.map_or(searched.clone(), |(first, last)| *first..last + 1);
        let passkeys = passkeys(rows, &query, plans, during.clone())?;
        let policies = rows.policies_in_force(during)?.iter().map(|(it, ..)| it.seq).collect();
        Ok(Some(Self { searched, matching, policies, passkeys }))
    }

    /// In order.
    pub fn chosen(&self, record: u64) -> VecDeque<Chosen> {
        let matching = self.matching.iter().map(|&seq| Chosen { seq, is_in_scope: true });
        let context = self.policies.iter().chain(&self.passkeys).copied().chain([record]);
        let mut all: Vec<_> =
            matching.chain(context.map(|seq| Chosen { seq, is_in_scope: false })).collect();
        all.sort_by_key(|chosen| chosen.seq);
        all.dedup_by_key(|chosen| chosen.seq);
        all.into()
    }
}

/// What was recorded and decided of the plans whose steps the query finds. A plan names no standing
/// session, nor one that took it over.
fn plans_behind(
    rows: &mut Reader<'_>,
    query: &Query,
    within: Range<u64>,
) -> Result<Vec<u64>, Unavailable> {
    let (stepped, mut plans) =
        (query.clone().with(Facet::Kind, Some("plan.stepped")), BTreeSet::new());
    for seq in rows.find_all(&stepped, within.clone(), MOST_ENTRIES)? {
        let line = rows.line(seq)?.unwrap_or_default();
        plans.extend(Fields::of(&line).get("plan").map(String::from));
    }
    let mut entries = Vec::new();
    for plan in &plans {
        for kind in ["plan.recorded", "plan.approved", "plan.decided", "plan.moved"] {
            let query = Query::mentioning(plan).with(Facet::Kind, Some(kind));
            entries.extend(rows.find_all(&query, within.clone(), usize::MAX)?);
        }
    }
    Ok(entries)
}

/// What it takes to check the approvals that the query finds, and those among `approvals`: the keys,
/// the signatures, and what was approved.
fn passkeys(
    rows: &mut Reader<'_>,
    query: &Query,
    mut approvals: Vec<u64>,
    during: Range<u64>,
) -> Result<Vec<u64>, Unavailable> {
    let mut of_kind = |query: &Query, kind, within| {
        rows.find_all(&query.clone().with(Facet::Kind, Some(kind)), within, usize::MAX)
    };
    let mut needed = of_kind(&Query::default(), "passkey.enrolled", 0..during.end)?;
    needed.extend(of_kind(&Query::default(), "passkey.removed", 0..during.end)?);
    approvals.extend(of_kind(query, "call.approved", during.clone())?);
    approvals.extend(of_kind(query, "plan.approved", during)?);
    for seq in approvals {
        let line = rows.line(seq)?.unwrap_or_default();
        if let Some(approved) = Fields::of(&line).mentions().find(|it| it.is_owner) {
            let signed = Query::mentioning(approved.id).with(Facet::Kind, Some("passkey.signed"));
            needed.extend(rows.find_all(&signed, 0..seq, usize::MAX)?);
            needed.extend(Some(approved.position).filter(|start| *start < seq));
        }
    }
    Ok(needed)
}
