//! Judges recorded calls again under two policies, and counts where they disagree.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use ambit_core::{
    Actor, CallId, Digest, Key, Level, Name, Reason, Status, Tier, Time, Verdict,
    judge::{self, Attempt, Operation, Situation},
    license::{CaseKind, Licenses, Wanted},
    limit::{Charge, Window},
    policy::Policy,
    rollout::family,
    task::Labels,
};
use ambit_store::Unavailable;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    api::{Flip, NotReplayed, Replay},
    calls::once_key,
    tenant::Records,
};

const MOST_FLIPS: usize = 100;
const EXAMPLES: usize = 3;

pub(super) struct Sides {
    pub before: Arc<Policy>,
    pub after: Arc<Policy>,
    active_version: u64,
    /// Before and after.
    licenses: HashMap<Name, [Arc<Licenses>; 2]>,
    now: Time,
}

/// As much of a call's first entry as a replay needs. Reading it whole takes several times as long.
#[derive(Deserialize)]
struct Recorded {
    at: Time,
    call: CallId,
    by: Actor,
    #[serde(default)]
    operation: Operation,
    tool: Option<Name>,
    action: Option<Name>,
    tier: Option<Tier>,
    policy: u64,
    status: Status,
    reason: Option<Reason>,
    digest: Digest,
    once: Option<Key>,
    session: Option<ambit_core::SessionId>,
    task: Option<Labels>,
    #[serde(default)]
    lookup: bool,
    #[serde(default)]
    evidence: Vec<CallId>,
    #[serde(default)]
    limits: Vec<Key>,
}

#[derive(Deserialize)]
struct Content<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow)]
    arguments: &'a RawValue,
}

/// One policy's say on one call, before what depends on the calls before it.
struct Say {
    verdict: Verdict,
    reason: Option<Reason>,
    rule: Option<Name>,
    action: Option<Name>,
    once: Option<Key>,
    charges: Vec<Charge>,
}

pub(super) struct Judged {
    call: CallId,
    at: Time,
    by: Actor,
    is_on_task: bool,
    says: [Say; 2],
}

/// Each call, or why it could not be replayed.
pub(super) type Page = Vec<Result<Judged, &'static str>>;

impl Sides {
    pub fn new(
        records: &mut Records<'_, '_>,
        active_version: u64,
        before: Arc<Policy>,
        after: Arc<Policy>,
    ) -> Result<Self, Unavailable> {
        let agents: HashSet<_> =
            before.config.agents.keys().chain(after.config.agents.keys()).collect();
        let licenses = agents.into_iter().map(|agent| {
            let licenses = records.rows.licenses(&family(agent))?;
            Ok((agent.clone(), [Arc::clone(&licenses), licenses.under(&after, agent)]))
        });
        let licenses = licenses.collect::<Result<_, Unavailable>>()?;
        Ok(Self { before, after, active_version, licenses, now: crate::now() })
    }

    pub fn judge_page(
        &self,
        records: &mut Records<'_, '_>,
        from: u64,
        to: u64,
    ) -> Result<Page, Unavailable> {
        let (vault, mut page) = (records.vault, Vec::new());
        records.rows.each_asked(from, to, |rows, entry, item| {
            let records = &mut Records { rows, vault };
            let judge = || {
                let recorded: Recorded =
                    serde_json::from_str(entry).map_err(|_| "its ledger entry is damaged")?;
                if recorded.lookup {
                    return Ok(None);
                }
                if recorded.operation == Operation::Model {
                    return Err("it is a request to a model");
                }
                let item = item.ok_or("its arguments are no longer in the vault")?;
                let opened = vault
                    .open(item, Some(recorded.digest))
                    .map_err(|_| "its arguments cannot be decrypted")?;
                let content: Content<'_> =
                    serde_json::from_slice(&opened).map_err(|_| "its arguments are damaged")?;
                let attempt = Attempt {
                    by: &recorded.by,
                    operation: recorded.operation,
                    name: &content.name,
                    arguments: content.arguments.get(),
                };
                let session = recorded.session.filter(|_| recorded.task.is_some());
                let seat = session
                    .map(|id| records.seat(id).ok().flatten().ok_or("its packet cannot be read"))
                    .transpose()?;
                let looked =
                    records.looked(&recorded.evidence).map_err(|_| "its facts cannot be read")?;
                let situation = Situation {
                    now: recorded.at,
                    packet: seat.as_ref().map(|seat| &*seat.packet),
                    looked: &looked,
                    supposed: None,
                    key: &|purpose, parts| vault.key(purpose, parts),
                };
                let say = |policy: &Policy| {
                    let judgement = judge::judge(policy, attempt, |_| true, situation);
                    if !judgement.lacking.is_empty() {
                        return Err("it needs a fact that was not looked up then");
                    }
                    if judgement.reads_history() && judgement.verdict() != Verdict::Deny {
                        return Err("a rule on it reads the session's history");
                    }
                    let say = Say {
                        verdict: judgement.verdict(),
                        reason: judgement.reason(),
                        action: judgement.target.action_name().cloned(),
                        once: once_key(vault, policy, &judgement),
                        charges: judgement.charges,
                        rule: judgement.objection.and_then(|objection| objection.rule),
                    };
                    Ok(self.licensed(policy, &recorded, judgement.target.tier, say))
                };
                let before = self.as_recorded(&recorded).map_or_else(|| say(&self.before), Ok)?;
                let says = [before, say(&self.after)?];
                Ok(Some(Judged {
                    call: recorded.call,
                    at: recorded.at,
                    is_on_task: seat.is_some(),
                    by: recorded.by,
                    says,
                }))
            };
            page.extend(judge().transpose());
        })?;
        Ok(page)
    }

    /// A call that the active policy let run need not be judged by it again.
    fn as_recorded(&self, recorded: &Recorded) -> Option<Say> {
        (recorded.policy == self.active_version
            && recorded.status == Status::Running
            && recorded.limits.is_empty())
        .then(|| {
            let action = recorded.action.clone().or_else(|| recorded.tool.clone());
            let say = Say {
                verdict: Verdict::Run,
                reason: recorded.reason,
                rule: None,
                action,
                once: recorded.once,
                charges: Vec::new(),
            };
            self.licensed(&self.before, recorded, recorded.tier, say)
        })
    }

    fn licensed(&self, policy: &Policy, recorded: &Recorded, tier: Option<Tier>, say: Say) -> Say {
        let lack = || {
            let tier = tier.filter(|tier| say.verdict == Verdict::Run && tier.needs_license())?;
            let (agent, action) = (recorded.by.agent()?, say.action.as_ref()?);
            let task = recorded.task.as_ref();
            let unit = task.map(|it| it.task_id.0).or(recorded.session.map(|it| it.0));
            let [before, after] = self.licenses.get(agent)?;
            let licenses = if std::ptr::eq(policy, &*self.before) { before } else { after };
            let leave = licenses.leave(
                policy,
                Wanted { agent, action, kind: CaseKind::of(task), unit },
                self.now,
            );
            Some((tier.verdict_at(Level::Propose), leave.err()?))
        };
        match lack() {
            Some((verdict, reason)) => Say { verdict, reason: Some(reason), ..say },
            None => say,
        }
    }
}

/// What one side has used up so far.
#[derive(Default)]
struct Spent {
    once: HashSet<Key>,
    windows: HashMap<Key, Window>,
    /// Each agent's session: when it ends, and its calls.
    sessions: HashMap<Name, (Time, u64)>,
}

impl Spent {
    fn admit(&mut self, policy: &Policy, standing: Option<&Name>, at: Time, say: Say) -> Say {
        let denied = |reason| Say {
            verdict: Verdict::Deny,
            reason: Some(reason),
            rule: None,
            action: say.action.clone(),
            once: None,
            charges: Vec::new(),
        };
        if say.verdict == Verdict::Deny {
            return say;
        }
        if say.once.is_some_and(|once| self.once.contains(&once)) {
            return denied(Reason::Duplicate);
        }
        if say
            .charges
            .iter()
            .any(|charge| !self.windows.entry(charge.key).or_default().fits(charge, at))
        {
            return denied(Reason::LimitReached);
        }
        if let Some((name, agent)) = standing.and_then(|name| Some((name, policy.agent(name)?))) {
            let (ends, calls) = self.sessions.entry(name.clone()).or_default();
            if at >= *ends {
                (*ends, *calls) = (at + agent.contract.budget.expires_in, 0);
            }
            if *calls >= agent.contract.budget.tool_calls {
                return denied(Reason::BudgetExhausted);
            }
            *calls += 1;
        }
        // Whether a held call would have been approved is not known, so it uses up nothing.
        self.once.extend(say.once.filter(|_| say.verdict == Verdict::Run));
        for charge in say.charges.iter().filter(|_| say.verdict == Verdict::Run) {
            let window = self.windows.entry(charge.key).or_default();
            window.reserve(0, charge, at);
            window.settle(0, true);
        }
        say
    }
}

type FlipKind = (Actor, Option<Name>, Verdict, Verdict, Option<Reason>, Option<Name>);

#[derive(Default)]
pub(super) struct Tally {
    replay: Replay,
    spent: [Spent; 2],
    flips: HashMap<FlipKind, (u64, Vec<CallId>)>,
    not_replayed: BTreeMap<&'static str, u64>,
}

impl Tally {
    pub fn add(&mut self, sides: &Sides, page: Page) {
        for judged in page {
            match judged {
                Ok(judged) => self.count(sides, judged),
                Err(why) => *self.not_replayed.entry(why).or_default() += 1,
            }
        }
    }

    fn count(
        &mut self,
        sides: &Sides,
        Judged { call, at, by, is_on_task, says: [before, after] }: Judged,
    ) {
        self.replay.since.get_or_insert(at);
        self.replay.replayed += 1;
        let ([old, new], standing) = (&mut self.spent, by.agent().filter(|_| !is_on_task));
        let (before, after) = (
            old.admit(&sides.before, standing, at, before),
            new.admit(&sides.after, standing, at, after),
        );
        if before.verdict == after.verdict {
            return;
        }
        self.replay.flipped += 1;
        let (action, verdicts) = (
            after.action.clone().or_else(|| before.action.clone()),
            (before.verdict, after.verdict),
        );
        let stricter = if after.verdict < before.verdict { after } else { before };
        let (count, examples) = self
            .flips
            .entry((by, action, verdicts.0, verdicts.1, stricter.reason, stricter.rule))
            .or_default();
        *count += 1;
        examples.extend((examples.len() < EXAMPLES).then_some(call));
    }

    pub fn finish(self) -> Replay {
        let flips = self.flips.into_iter().map(
            |((caller, action, before, after, reason, rule), (count, examples))| Flip {
                caller,
                action,
                before,
                after,
                reason,
                rule,
                count,
                examples,
            },
        );
        let mut flips: Vec<_> = flips.collect();
        // What would newly be let through matters most, however rare it is.
        flips.sort_by_key(|flip| {
            (
                flip.after < flip.before,
                std::cmp::Reverse(flip.count),
                flip.examples.first().map(|call| call.seq),
            )
        });
        flips.truncate(MOST_FLIPS);
        let not_replayed = self
            .not_replayed
            .into_iter()
            .map(|(why, count)| NotReplayed { why: why.into(), count });
        Replay { flips, not_replayed: not_replayed.collect(), ..self.replay }
    }
}
