//! Calls as they are shown, and who may see how much of them.

use std::sync::Arc;

use ambit_core::{
    Actor, CallId, Reason, Role, Status, Tier,
    admit::Refusal,
    approval::{Proof, Terms},
    call::Call,
    config::Content,
    policy::Policy,
};
use ambit_store::{Part, Unavailable};
use serde_json::value::RawValue;

use super::OpenedCall;
use crate::{
    Caller, Result,
    api::{Answer, CallFilter, CallView, Decision, LookupView, Page},
    ledger::paging,
    tenant::{Records, Tenant},
};

/// Those who see every call, though not what it holds.
pub(super) const OVERSEERS: &[Role] = &[Role::Auditor, Role::Operator, Role::Owner, Role::Approver];
const LISTED_ARGUMENT_BYTES: u64 = 64 << 10;
/// How many entries one page looks through, so that a rare status cannot make a request slow.
const ENTRIES_A_PAGE: u64 = 200_000;

pub(super) fn sentence(words: &str) -> String {
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}

/// Why the call stands as it does. `note` is the rule's message, the person's reason or the fault.
fn message(call: &Call, note: Option<String>) -> Option<String> {
    let cause = call.cause();
    let by = call.ended.as_ref().and_then(|ended| ended.by.as_ref()).map(Actor::name);
    let why = match (cause.and_then(|cause| cause.reason), call.status, by) {
        (Some(reason), ..) => match cause.and_then(|cause| cause.rule.as_ref()) {
            Some(rule) => format!("{} ({rule})", reason.meaning()),
            None => reason.meaning().into(),
        },
        (None, Status::Rejected, Some(_)) => "a person rejected this call".into(),
        (None, Status::Completed | Status::Failed, Some(_)) => {
            format!("a person resolved this call as {}", call.status)
        }
        (None, Status::Expired, _) => {
            "nobody decided on this call in time, and it did not run".into()
        }
        (None, Status::Cancelled, _) => "its caller cancelled this call".into(),
        (None, ..) => return None,
    };
    let findings = call.asked.planned.iter().flat_map(|planned| &planned.findings);
    let findings: Vec<_> =
        findings.filter(|it| it.reason.is_none()).map(ToString::to_string).collect();
    let is_blocked = call.asked.cause.reason == Some(Reason::Preflight);
    let note = note.or_else(|| is_blocked.then(|| findings.join("; ")));
    let why = ambit_core::model::explanation(call).unwrap_or(why);
    Some(match note {
        Some(note) => format!("{}: {note}", sentence(&why).trim_end_matches('.')),
        None => sentence(&why),
    })
}

fn decision(call: &Call, note: Option<String>) -> Decision {
    let cause = call.cause();
    Decision {
        call_id: Some(call.id()),
        status: call.status,
        reason: cause.and_then(|cause| cause.reason),
        tier: call.asked.target.tier,
        rule: cause.and_then(|cause| cause.rule.clone()),
        message: message(call, note),
        joined: false,
        deadline: call.deadline(),
        renews_at: cause
            .filter(|cause| cause.reason == Some(Reason::BudgetExhausted))
            .and_then(|cause| cause.until),
    }
}

pub(super) fn answer(call: &Call, note: Option<String>, reply: Option<Box<RawValue>>) -> Answer {
    let is_error = call.ended.as_ref().is_some_and(|ended| ended.rpc_error);
    let source = call.asked.target.tool.as_ref().filter(|_| call.asked.content == Content::Fenced);
    let reply = reply.map(|reply| {
        let fence = if is_error { super::fenced::error } else { super::fenced::result };
        source.and_then(|source| fence(&reply, source)).unwrap_or(reply)
    });
    let (result, error) = if is_error { (None, reply) } else { (reply, None) };
    Answer {
        decision: decision(call, note),
        result,
        error,
        content: call.asked.content,
        asked_at: call.asked_at,
        updated_at: call.since,
    }
}

/// For a rule that admit applied, whose message could not be sealed beforehand.
pub(super) fn rule_message(policy: &Policy, call: &Call) -> Option<String> {
    let rule = call.cause().filter(|cause| cause.reason == Some(Reason::Rule))?.rule.as_ref()?;
    let rules = &policy.tool(call.asked.target.tool.as_ref()?)?.rules;
    rules.iter().find(|known| known.config.name == *rule)?.config.message.clone()
}

fn stored_note(records: &mut Records<'_, '_>, call: &Call) -> Result<Option<String>, Unavailable> {
    records.note(call.status_seq, call.cause().and_then(|cause| cause.note))
}

pub(super) fn stored_answer(
    records: &mut Records<'_, '_>,
    call: &Call,
) -> Result<Answer, Unavailable> {
    let kept = call.ended.as_ref().filter(|ended| ended.kept).and_then(|ended| ended.result);
    let reply = kept.map(|digest| records.kept_json(call.status_seq, digest)).transpose()?;
    let is_erased = matches!(reply, Some(None));
    let mut answer = answer(call, stored_note(records, call)?, reply.flatten());
    if is_erased {
        let before = answer.decision.message.map(|it| it + " ").unwrap_or_default();
        answer.decision.message = Some(before + "Its result has been erased.");
    }
    Ok(answer)
}

/// What the active policy asks for to approve this call, if it still lists its tool.
pub(super) fn present_terms(policy: &Policy, call: &Call) -> Option<Terms> {
    let target = &call.asked.target;
    let tool = policy.tool(target.tool.as_ref()?)?;
    let action = tool.actions().find(|action| Some(&action.name) == target.action_name());
    Some(tool.terms(action.map(|action| action.tier).or(target.tier)?))
}

/// One caller, looking at calls under one policy.
pub(crate) struct Viewer {
    /// The caller's session on a task.
    pub session: Option<ambit_core::SessionId>,
    pub task: Option<ambit_core::task::Labels>,
    /// What it is shown has been put before reviewers, or is being watched.
    is_reviewing: bool,
    pub actor: Actor,
    pub policy: Arc<Policy>,
}

impl Viewer {
    pub fn reviewing(self) -> Self {
        Self { is_reviewing: self.has(Role::Reviewer), ..self }
    }

    pub fn has(&self, role: Role) -> bool {
        self.policy.roles(&self.actor).contains(&role)
    }

    /// An agent's own token sees nothing of its tasks, nor one session of another's: work that is
    /// handed back to an agent has a narrower packet, and its token passes through the delegator.
    pub fn owns(&self, call: &Call) -> bool {
        call.asked.by == self.actor
            && !call.asked.lookup
            && call.asked.session.filter(|_| call.asked.task.is_some()) == self.session
    }

    pub fn sees(&self, call: &Call) -> bool {
        self.owns(call) || self.is_reviewing || OVERSEERS.iter().any(|role| self.has(*role))
    }

    /// Arguments, results and notes go to the asker, auditors, and whoever has to decide.
    pub fn sees_content(&self, call: &Call) -> bool {
        let resolves =
            call.status == Status::Unknown || call.status == Status::Failed && call.once.is_some();
        self.owns(call) || self.sees_lookups(call) || resolves && self.has(Role::Operator)
    }

    /// Facts are not for the asker, even one who approves other people's calls.
    fn sees_lookups(&self, call: &Call) -> bool {
        let decides = |terms: Terms| {
            self.has(Role::Approver)
                && call.asked.by != self.actor
                && terms.approvers.iter().any(|name| **name == *self.actor.name())
        };
        self.has(Role::Auditor)
            || self.is_reviewing && call.asked.by != self.actor
            || self.terms(call).is_some_and(decides)
    }

    fn terms(&self, call: &Call) -> Option<Terms> {
        let held_for = call.asked.hold.as_ref()?.terms.clone();
        Some(
            present_terms(&self.policy, call)
                .filter(|_| call.status == Status::Held)
                .unwrap_or(held_for),
        )
    }

    pub fn view(
        &self,
        records: &mut Records<'_, '_>,
        call: &Call,
        whole: bool,
    ) -> Result<CallView, Unavailable> {
        let (asked, entitled, for_agent) =
            (&call.asked, self.sees_content(call), self.actor.agent().is_some());
        let Answer { decision, result, error, .. } = match (entitled, whole) {
            (true, true) => stored_answer(records, call)?,
            (true, false) => answer(call, stored_note(records, call)?, None),
            (false, _) => answer(call, None, None),
        };
        let stored = match (entitled, whole) {
            (true, true) => records.rows.sealed(asked.call.seq, Part::Content)?,
            (true, false) => {
                records.rows.sealed_up_to(asked.call.seq, Part::Content, LISTED_ARGUMENT_BYTES)?
            }
            (false, _) => None,
        };
        let stored = stored.map(|item| records.vault.open(item, Some(asked.digest))).transpose()?;
        let stored = stored.and_then(|bytes| serde_json::from_slice::<OpenedCall>(&bytes).ok());
        let (name, arguments) = stored.map(|stored| (stored.name, stored.arguments)).unzip();
        // An agent learns nothing of tools that it is not granted.
        let listed_name =
            asked.target.tool.as_ref().filter(|_| !for_agent || asked.target.tier.is_some());
        Ok(CallView {
            call_id: call.id(),
            status: decision.status,
            reason: decision.reason,
            tier: decision.tier,
            rule: decision.rule,
            message: decision.message,
            deadline: decision.deadline,
            by: asked.by.clone(),
            agent: asked.by.agent().cloned(),
            taken_by: call.taken_by.clone(),
            operation: asked.target.operation,
            tool: name.or_else(|| listed_name.map(ToString::to_string)),
            action: asked.target.action.clone(),
            upstream: asked.target.upstream.clone(),
            level: asked.level,
            policy_version: asked.policy,
            asked_at: call.asked_at,
            updated_at: call.since,
            digest: asked.digest,
            terms: self.terms(call).filter(|_| !for_agent),
            approved_by: if for_agent { Vec::new() } else { call.approved_by.clone() },
            session_id: asked.session,
            task_id: asked.task.as_ref().map(|task| task.task_id),
            untrusted: asked.hold.as_ref().is_some_and(|hold| hold.untrusted),
            run_by_caller: asked.run_by_caller,
            lookup: asked.lookup,
            evidence: if for_agent { Vec::new() } else { call.evidence.clone() },
            evidence_after: if for_agent { Vec::new() } else { call.evidence_after.clone() },
            outputs: asked.outputs.clone(),
            metered: call.ended.as_ref().and_then(|ended| ended.metered.as_deref().copied()),
            plan_id: asked.planned.as_ref().map(|planned| planned.plan),
            lookups: if whole && self.sees_lookups(call) {
                lookups(records, call)?
            } else {
                Vec::new()
            },
            advice: self.advice(call).filter(|_| !for_agent),
            erased: records.rows.is_erased(asked.call.seq, Part::Content)?,
            arguments,
            result,
            error,
        })
    }

    fn advice(&self, call: &Call) -> Option<String> {
        let (id, agent) = (call.id(), call.asked.by.name());
        if call.asked.cause.reason.is_some_and(Reason::is_about_license) {
            let (action, bar) = (call.asked.target.action_name()?, self.policy.licenses.in_words());
            let earn = format!(
                "To let {agent} do this alone, have an evaluator submit a run of {bar}: `ambit eval submit {agent} FILE --action {action}`."
            );
            let waive = format!(" Until then an owner can run `ambit waive {agent} --reason R`.");
            return Some(earn + if self.policy.licenses.waivers { &waive } else { "" });
        }
        let needs_passkey = self.terms(call).is_some_and(|terms| terms.proof == Proof::Passkey);
        match (call.status, call.cause()?.reason?) {
            (Status::Held, _) if needs_passkey => {
                let kind = if call.asked.target.tier == Some(Tier::Irreversible) {
                    "Taking this hand-over"
                } else {
                    "Approving this"
                };
                Some(format!(
                    "{kind} needs a passkey: open it in the console, or run `ambit approve {id}` for the link."
                ))
            }
            (Status::Unknown, _) => Some(format!(
                "Find out from the upstream whether this happened, then run `ambit resolve {id} --outcome completed|failed --reason R`."
            )),
            (_, Reason::Demoted) => Some(format!(
                "`ambit agents {agent}` says why, and who may run `ambit license restore {agent} --reason R`."
            )),
            (_, Reason::DefinitionChanged) => Some(
                "Run `ambit lock`, review the change in ambit.lock, then `ambit apply`.".into(),
            ),
            _ => None,
        }
    }
}

fn lookups(records: &mut Records<'_, '_>, call: &Call) -> Result<Vec<LookupView>, Unavailable> {
    let mut views = Vec::new();
    for id in call.evidence.iter().chain(&call.evidence_after) {
        let Some(lookup) = records.rows.call(id.seq)? else { continue };
        let (name, arguments) = match records.kept_json(id.seq, lookup.asked.digest)? {
            Some(OpenedCall { name, arguments, .. }) => (name, arguments),
            None => (
                format!("{} (erased)", lookup.asked.target.tool.as_deref().unwrap_or_default()),
                RawValue::NULL.to_owned(),
            ),
        };
        let result = stored_answer(records, &lookup)?.result;
        let result = result.and_then(|result| ambit_core::judge::result_value(result.get()));
        views.push(LookupView {
            call_id: *id,
            status: lookup.status,
            at: lookup.asked_at,
            tool: name,
            arguments,
            result,
        });
    }
    Ok(views)
}

impl Tenant {
    pub(crate) async fn call(&self, id: CallId) -> Result<Call> {
        let call = self.read(move |records| records.rows.call(id.seq)).await?;
        Ok(call.filter(|call| call.id() == id).ok_or(Refusal::NoSuch("call"))?)
    }
}

impl Caller {
    pub(crate) fn viewer(&self) -> Viewer {
        Viewer {
            session: self.session_id(),
            task: self.packet().map(|it| it.labels.clone()),
            is_reviewing: false,
            actor: self.actor().clone(),
            policy: self.policy(),
        }
    }

    pub async fn call_view(&self, id: CallId) -> Result<CallView> {
        self.tenant.settle_down().await;
        let viewer = self.viewer();
        let found = self.tenant.read(move |records| {
            let is_under_review =
                viewer.has(Role::Reviewer) && records.rows.review(id.seq)?.is_some();
            let viewer = if is_under_review { viewer.reviewing() } else { viewer };
            let call =
                records.rows.call(id.seq)?.filter(|call| call.id() == id && viewer.sees(call));
            call.map(|call| Ok((viewer.view(records, &call, true)?, call))).transpose()
        });
        let (view, call) = found.await?.ok_or(Refusal::NoSuch("call"))?;
        if self.viewer().owns(&call) {
            self.deliver(call);
        }
        Ok(view)
    }

    /// Open calls come oldest first, as a queue does; all others newest first.
    pub async fn calls(&self, filter: CallFilter) -> Result<Page<CallView>> {
        // It has no calls of its own, and an empty list would read as "nothing is held".
        if *self.actor() == Actor::Host {
            self.require_to_read("call.list", Role::ALL).await?;
        }
        let (cursor, limit) = paging(filter.cursor.as_deref(), filter.limit)?;
        self.tenant.settle_down().await;
        let asker = filter.agent.map(Actor::Agent);
        let (viewer, status) = (self.viewer(), filter.status);
        let page = self.tenant.read(move |records| {
            let (found, next) = find(records, status, asker.as_ref(), cursor, limit)?;
            let mut items = Vec::new();
            for (entry, first) in found {
                // A call can be given one status twice, and is listed for the later entry.
                let is_listed = |call: &Call| {
                    status.is_none_or(|status| {
                        call.status == status && (status.is_open() || call.status_seq == entry)
                    })
                };
                if let Some(call) = records.rows.call(first)?.filter(|call| {
                    viewer.sees(call)
                        && is_listed(call)
                        && asker.as_ref().is_none_or(|asker| *asker == call.asked.by)
                }) {
                    items.push(viewer.view(records, &call, false)?);
                }
            }
            Ok(Page { items, next: next.map(|next| next.to_string()) })
        });
        page.await
    }
}

type Found = (Vec<(u64, u64)>, Option<u64>);

/// A page of entries, each with the first entry of its call, and the cursor of the next page.
fn find(
    records: &mut Records<'_, '_>,
    status: Option<Status>,
    asker: Option<&Actor>,
    cursor: Option<u64>,
    limit: u64,
) -> Result<Found, Unavailable> {
    let is_full = |found: &[(u64, u64)]| found.len() as u64 == limit;
    if let Some(status) = status.filter(|status| status.is_open()) {
        let open = records.rows.open_calls(status, cursor.unwrap_or(0), limit)?;
        let found: Vec<_> = open.iter().map(|open| (open.seq, open.seq)).collect();
        let next = found.last().filter(|_| is_full(&found)).map(|(seq, _)| seq + 1);
        return Ok((found, next));
    }
    let size = records.rows.head()?.map_or(0, |head| head.tree.size());
    let to = cursor.unwrap_or(size).min(size);
    let from = to.saturating_sub(ENTRIES_A_PAGE);
    let found =
        records.rows.calls_between(status, asker.filter(|_| status.is_none()), from, to, limit)?;
    let next = found.last().filter(|_| is_full(&found)).map_or(from, |(seq, _)| *seq);
    Ok((found, Some(next).filter(|next| *next > 0)))
}
