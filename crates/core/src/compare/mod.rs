//! What a change of policy does, worked out exactly from the two policies.
//!
//! A difference tightens only if no call, in any state, can get a more lenient verdict or easier
//! approvers by it. Whatever cannot be shown to do that loosens. Structs are taken apart field by
//! field, so that a new key cannot be added without deciding what changing it means.

mod callers;
mod destinations;
mod grants;
mod identity;
mod licenses;
mod models;
mod outputs;
mod plans;
mod tools;
mod work;

use std::collections::BTreeMap;

pub use grants::GrantChange;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Name,
    config::{Config, ContractsConfig, HoldsConfig, StopsConfig},
    policy::Policy,
    words::word_list,
};

word_list! {
    pub enum Direction {
        /// It changes no decision.
        Neutral,
        Tightens,
        /// Or cannot be shown not to.
        Loosens,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    pub direction: Direction,
    /// As a path of keys, such as `tools.crm_refund.tier`.
    pub at: String,
    pub what: String,
}

/// A pinned definition that is new, gone or different, as indented JSON.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DefinitionChange {
    pub tool: Name,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    /// The most lenient of all.
    pub direction: Direction,
    /// Loosenings first. Roles are here too.
    pub differences: Vec<Difference>,
    /// Who gains or loses which action, at what tier. Gains first, and at most 10,000.
    pub grants: Vec<GrantChange>,
    pub grants_left_out: usize,
    pub definitions: Vec<DefinitionChange>,
}

pub fn compare(before: &Policy, after: &Policy) -> Comparison {
    let mut found = Differences::default();
    let Config {
        // The runtime refuses a change of tenant, and included entries are among the others.
        tenant: _,
        include: _,
        // As they apply to each tool, wherever the file says it.
        tools: _,
        rules: _,
        facts: _,
        history: _,
        limits: _,
        task_types: _,
        ceilings: _,
        outputs: _,
        sampling: _,
        plans: _,
        retention,
        people: _,
        services: _,
        agents: _,
        destinations: _,
        providers: _,
        models: _,
        spend_limits: _,
        upstreams,
        holds: _,
        licenses: _,
        identity: _,
        stops,
        contracts,
    } = &after.config;
    for (name, old, new) in paired(&before.config.upstreams, upstreams) {
        let at = format!("upstreams.{name}");
        match (old, new) {
            (Some(_), None) if prompts_may_move(after, &before.prefix(name)) => {
                found.add(Direction::Loosens, &at, "is removed, and another may serve its prompts");
            }
            (Some(_), None) => found.add(Direction::Tightens, &at, "is removed"),
            (None, _) => found.add(Direction::Loosens, &at, "is new"),
            // The values may be credentials.
            _ if old != new => found.add(Direction::Loosens, &at, "is reached or run differently"),
            _ => {}
        }
    }
    compare_holds(&mut found, before.holds, after.holds);
    licenses::compare(&mut found, &before.licenses, &after.licenses);
    let (StopsConfig { full_record }, old) =
        (stops.unwrap_or_default(), before.config.stops.unwrap_or_default());
    found.stricter_if_more("stops.full_record", &old.full_record, &full_record);
    let (ContractsConfig { require }, old) = (
        contracts.clone().unwrap_or_default(),
        before.config.contracts.clone().unwrap_or_default(),
    );
    found.members("contracts.require", &old.require, &require, Direction::Tightens);
    // Less time destroys evidence, and more keeps people's data for longer.
    let (new, old) = (
        retention.clone().unwrap_or_default(),
        before.config.retention.clone().unwrap_or_default(),
    );
    found.changed("retention.default", &old.default, &new.default, Direction::Loosens);
    for (class, old, new) in paired(&old.classes, &new.classes) {
        found.changed(
            &format!("retention.classes.{class}"),
            &old.copied(),
            &new.copied(),
            Direction::Loosens,
        );
    }
    work::compare(&mut found, before, after);
    outputs::compare(&mut found, before, after);
    plans::compare(&mut found, before, after);
    destinations::compare(&mut found, before, after);
    models::compare(&mut found, &before.config, &after.config);
    callers::compare(&mut found, before, after);
    identity::compare(&mut found, &before.identity, &after.identity);
    let definitions = tools::compare(&mut found, before, after);
    let (grants, grants_left_out) = grants::compare(before, after);

    let mut differences = found.0;
    differences.sort_by_key(|difference| std::cmp::Reverse(difference.direction));
    let directions =
        differences.iter().map(|d| d.direction).chain(grants.iter().map(|grant| grant.direction));
    let direction = directions.max().unwrap_or(Direction::Neutral);
    Comparison { direction, differences, grants, grants_left_out, definitions }
}

/// Prompts are routed by prefix, so they could reach another upstream, past a stop on this one.
fn prompts_may_move(after: &Policy, lost_prefix: &str) -> bool {
    after.config.agents.values().any(|agent| !agent.prompts.is_empty())
        && after.config.upstreams.keys().any(|other| lost_prefix.starts_with(&after.prefix(other)))
}

fn compare_holds(found: &mut Differences, old: HoldsConfig, new: HoldsConfig) {
    let HoldsConfig { wait, expire_after } = new;
    found.changed("holds.wait", &old.wait, &wait, Direction::Neutral);
    found.stricter_if_less("holds.expire_after", &old.expire_after, &expire_after);
}

/// Every key of either map, with what each has for it.
fn paired<'m, K: Ord, V>(
    old: &'m BTreeMap<K, V>,
    new: &'m BTreeMap<K, V>,
) -> impl Iterator<Item = (&'m K, Option<&'m V>, Option<&'m V>)> {
    let gone = old.keys().filter(|key| !new.contains_key(key));
    gone.chain(new.keys()).map(|key| (key, old.get(key), new.get(key)))
}

/// A value as a difference shows it.
trait Shown {
    fn shown(&self) -> String;
}

macro_rules! shown_as_displayed {
    ($($type:ty),*) => {$(
        impl Shown for $type {
            fn shown(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

shown_as_displayed!(bool, u8, u32, u64, f64, String, Name);
shown_as_displayed!(
    crate::Span,
    crate::Tier,
    crate::Level,
    crate::Role,
    crate::Amount,
    crate::config::Content
);
shown_as_displayed!(crate::approval::Proof, crate::contract::Question);
shown_as_displayed!(crate::output::Kind, crate::rollout::Stage, crate::review::Mode);
shown_as_displayed!(crate::config::Grounding, crate::config::Explanation);

impl<T: Shown> Shown for Option<T> {
    fn shown(&self) -> String {
        self.as_ref().map_or("not set".into(), T::shown)
    }
}

#[derive(Default)]
struct Differences(Vec<Difference>);

impl Differences {
    fn add(&mut self, direction: Direction, at: &str, what: impl Into<String>) {
        self.0.push(Difference { direction, at: at.into(), what: what.into() });
    }

    fn changed<T: PartialEq + Shown>(&mut self, at: &str, old: &T, new: &T, direction: Direction) {
        if old != new {
            self.add(direction, at, format!("from {} to {}", old.shown(), new.shown()));
        }
    }

    fn stricter_if_more<T: PartialOrd + Shown>(&mut self, at: &str, old: &T, new: &T) {
        self.changed(at, old, new, tightens_if(new > old));
    }

    fn stricter_if_less<T: PartialOrd + Shown>(&mut self, at: &str, old: &T, new: &T) {
        self.changed(at, old, new, tightens_if(new < old));
    }

    /// For a ceiling, where none is the most lenient.
    fn ceiling<T: PartialOrd + Shown>(&mut self, at: &str, old: &Option<T>, new: &Option<T>) {
        self.changed(at, old, new, tightens_if(new.is_some() && (old.is_none() || new < old)));
    }

    /// `gaining` is what one more member does; one fewer does the opposite.
    fn members<T: PartialEq + Shown>(
        &mut self,
        at: &str,
        old: &[T],
        new: &[T],
        gaining: Direction,
    ) {
        let losing = match gaining {
            Direction::Neutral => Direction::Neutral,
            Direction::Tightens => Direction::Loosens,
            Direction::Loosens => Direction::Tightens,
        };
        for (verb, have, lack, direction) in
            [("gains", new, old, gaining), ("loses", old, new, losing)]
        {
            let odd: Vec<_> =
                have.iter().filter(|member| !lack.contains(member)).map(T::shown).collect();
            if !odd.is_empty() {
                self.add(direction, at, format!("{verb} {}", odd.join(", ")));
            }
        }
    }
}

fn tightens_if(stricter: bool) -> Direction {
    if stricter { Direction::Tightens } else { Direction::Loosens }
}
