//! Who gains or loses which action, at what tier.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Direction, paired, tightens_if};
use crate::{Actor, Name, Tier, Verdict, policy::Policy};

const MOST_LISTED: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Granted {
    pub tier: Tier,
    /// By tier and level alone, for a licensed agent.
    pub verdict: Verdict,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GrantChange {
    pub direction: Direction,
    pub caller: Actor,
    pub action: Name,
    pub before: Option<Granted>,
    pub after: Option<Granted>,
}

/// Also says how many were left out of the list.
pub(super) fn compare(before: &Policy, after: &Policy) -> (Vec<GrantChange>, usize) {
    let mut callers: Vec<_> = [before, after]
        .into_iter()
        .flat_map(|p| p.caller_names().filter_map(|n| p.actor(n)))
        .collect();
    callers.sort_by_cached_key(ToString::to_string);
    callers.dedup();
    let (mut gains, mut losses, mut total) = (Vec::new(), Vec::new(), 0);
    for caller in callers {
        if granted(before, &caller).eq(granted(after, &caller)) {
            continue;
        }
        let [old, new] =
            [before, after].map(|policy| granted(policy, &caller).collect::<BTreeMap<_, _>>());
        for (action, old, new) in paired(&old, &new).filter(|(_, old, new)| old != new) {
            let stricter = new.is_none_or(|new| {
                old.is_some_and(|old| new.tier >= old.tier && new.verdict <= old.verdict)
            });
            let list: &mut Vec<_> = if stricter { &mut losses } else { &mut gains };
            total += 1;
            if list.len() < MOST_LISTED {
                let (caller, action) = (caller.clone(), (*action).clone());
                list.push(GrantChange {
                    direction: tightens_if(stricter),
                    caller,
                    action,
                    before: old.copied(),
                    after: new.copied(),
                });
            }
        }
    }
    gains.append(&mut losses);
    gains.truncate(MOST_LISTED);
    let left_out = total - gains.len();
    (gains, left_out)
}

fn granted<'p>(
    policy: &'p Policy,
    caller: &Actor,
) -> impl Iterator<Item = (&'p Name, Granted)> + use<'p> {
    let level = policy.ceiling(caller);
    let actions = policy.granted_actions(caller);
    actions.map(move |(_, action)| {
        (&action.name, Granted { tier: action.tier, verdict: action.tier.verdict_at(level) })
    })
}
