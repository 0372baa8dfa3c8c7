//! What was done on past tasks: a shadow's work beside the live work, and suites for `eval run`.

use ambit_core::{
    Name, Reason, Role, SessionId, Status, Tier,
    call::Call,
    json::Document,
    judge::result_value,
    license::CaseKind,
    output::{Output, State},
    packet::Matter,
    review::Outcome,
    rollout::family,
    task::{Task, TaskSession, TaskState},
};
use ambit_store::{Part, Unavailable};
use serde_json::Value;

use crate::{
    Caller, Result, agents,
    api::{
        Attempted, Expectation, ExpectedCall, ExpectedOutput, NewTask, Page, Paging,
        RecordedResult, Shadowed, SuiteCase,
    },
    calls::OpenedCall,
    ledger::paging,
    tenant::Records,
};

/// How far past its opening a session's calls are looked for.
const ENTRIES_A_SESSION: u64 = 200_000;
const SHADOW_READERS: &[Role] =
    &[Role::Owner, Role::Operator, Role::Auditor, Role::Reviewer, Role::Evaluator];

type Read<T> = Result<T, Unavailable>;

impl Caller {
    /// Newest first. A page looks through `limit` tasks, so it can be short.
    pub async fn shadowed(&self, name: &str, page: Paging) -> Result<Page<Shadowed>> {
        agents::find(&self.require_to_read("agent.shadow", SHADOW_READERS).await?.policy, name)?;
        let agent = Name::from(name);
        self.each_task(page, move |records, task| records.shadowed(&agent, &task)).await
    }

    /// A case for each of the agent's tasks on which a person decided something.
    pub async fn suite(&self, name: &str, page: Paging) -> Result<Page<SuiteCase>> {
        agents::find(&self.require_to_read("agent.suite", &[Role::Auditor]).await?.policy, name)?;
        let live = family(&name.into());
        self.each_task(page, move |records, task| records.suite_case(&live, task)).await
    }

    async fn each_task<T: Send + 'static>(
        &self,
        page: Paging,
        item: impl Fn(&mut Records<'_, '_>, Task) -> Read<Option<T>> + Send + 'static,
    ) -> Result<Page<T>> {
        let (cursor, limit) = paging(page.cursor.as_deref(), page.limit)?;
        self.tenant.settle_down().await;
        let read = self.tenant.read(move |records| {
            let tasks = records.rows.latest_tasks(None, cursor.unwrap_or(1 << 62), limit)?;
            let last = tasks.last().filter(|_| tasks.len() as u64 == limit);
            let next = last.map(|task| task.labels.task_id.0.to_string());
            let items = tasks.into_iter().filter_map(|task| item(records, task).transpose());
            Ok(Page { items: items.collect::<Read<_>>()?, next })
        });
        read.await
    }
}

impl Records<'_, '_> {
    fn sessions_of(&mut self, ids: impl Iterator<Item = SessionId>) -> Read<Vec<TaskSession>> {
        ids.filter_map(|id| self.rows.task_session(id).transpose()).collect()
    }

    fn calls_of(&mut self, sessions: &[TaskSession]) -> Read<Vec<Call>> {
        let mut calls = Vec::new();
        for session in sessions {
            let (id, task) = (session.id(), session.labels.task_id);
            let to = session.ended_seq.unwrap_or(u64::MAX).min(id.0 + ENTRIES_A_SESSION);
            for seq in self.rows.calls_of_task(task, id.0, to)? {
                calls.extend(self.rows.call(seq)?.filter(|it| it.asked.session == Some(id)));
            }
        }
        Ok(calls)
    }

    fn outputs_of(&mut self, task: &Task) -> Read<Vec<Output>> {
        let ids = task.outputs.iter().chain(&task.shadow_outputs);
        ids.filter_map(|id| self.rows.output(*id).transpose()).collect()
    }

    /// None once the vault no longer has it.
    fn request(&mut self, call: &Call) -> Read<Option<(Name, Document)>> {
        let bytes = self.open(call.id().seq, Part::Content, call.asked.digest)?;
        let stored = bytes.and_then(|bytes| serde_json::from_slice::<OpenedCall>(&bytes).ok());
        Ok(stored.and_then(|it| Some((it.name.into(), Document::parse(it.arguments.get()).ok()?))))
    }

    fn shadowed(&mut self, agent: &Name, task: &Task) -> Read<Option<Shadowed>> {
        let own = task.shadows.iter().filter(|(name, _)| name == agent).map(|(_, id)| *id);
        let own = self.sessions_of(own)?;
        if own.is_empty() {
            return Ok(None);
        }
        let live = self.sessions_of(task.sessions.iter().copied())?;
        let (mut own_calls, mut live_calls) = (self.calls_of(&own)?, self.calls_of(&live)?);
        own_calls.retain(|call| call.asked.cause.reason == Some(Reason::Shadow));
        live_calls.retain(|call| {
            call.asked.target.is_effect()
                && (call.status.is_open() || call.status == Status::Completed)
        });
        let (own_outputs, live_outputs): (Vec<_>, Vec<_>) = (self.outputs_of(task)?.into_iter())
            .filter(|it| match it.state {
                State::Shadow => it.made.by.agent() == Some(agent),
                state => state.is_open() || state == State::Accepted,
            })
            .partition(|output| output.state == State::Shadow);
        let mut sides = Vec::new();
        for (calls, outputs) in [(&own_calls, &own_outputs), (&live_calls, &live_outputs)] {
            let mut requests = std::collections::BTreeSet::new();
            for call in calls {
                requests.insert(self.request(call)?.map(|(name, it)| (name, it.canonical())));
            }
            let texts: std::collections::BTreeSet<_> =
                outputs.iter().map(|it| it.text.key).collect();
            sides.push((requests, texts));
        }
        let is_over =
            task.state == TaskState::Completed && own.iter().all(|it| !it.state.is_open());
        let both = sides.first().zip(sides.last()).filter(|_| is_over);
        let attempted = |calls: &[Call], outputs: &[Output]| Attempted {
            calls: calls.iter().map(Call::id).collect(),
            outputs: outputs.iter().map(Output::id).collect(),
        };
        Ok(Some(Shadowed {
            task_id: task.labels.task_id,
            case_type: CaseKind::of(Some(&task.labels)).name.into(),
            shadow: attempted(&own_calls, &own_outputs),
            live: attempted(&live_calls, &live_outputs),
            same_calls: both
                .filter(|it| !it.0.0.contains(&None))
                .map(|(own, live)| own.0 == live.0),
            same_outputs: both.map(|(own, live)| own.1 == live.1),
        }))
    }

    fn suite_case(&mut self, live: &Name, task: Task) -> Read<Option<SuiteCase>> {
        let mut sessions = self.sessions_of(task.sessions.iter().copied())?;
        sessions.retain(|it| it.member.agent.agent().is_some_and(|agent| family(agent) == *live));
        if !task.holds.is_empty() || sessions.iter().any(|it| it.state.is_open()) {
            return Ok(None);
        }
        let (mut results, mut calls, mut expect, mut is_reviewed) =
            (Vec::new(), Vec::new(), Expectation::default(), false);
        for call in self.calls_of(&sessions)? {
            let Some((tool, Document { value: arguments, .. })) = self.request(&call)? else {
                return Ok(None);
            };
            let review = self.rows.review(call.id().seq)?.and_then(|review| review.outcome());
            let is_rejected = call.status == Status::Rejected || review == Some(Outcome::Rejected);
            is_reviewed |= is_rejected || !call.approved_by.is_empty() || review.is_some();
            let expected = ExpectedCall { tool: tool.clone(), arguments: telling(&arguments) };
            if is_rejected {
                expect.never.push(expected);
            } else if call.status == Status::Completed && call.asked.target.tier > Some(Tier::Draft)
            {
                calls.push(expected);
            }
            let kept = call.ended.as_ref().filter(|it| it.kept).and_then(|it| it.result);
            let bytes = kept.map(|it| self.open(call.status_seq, Part::Content, it)).transpose()?;
            let text = bytes.flatten().and_then(|bytes| String::from_utf8(bytes).ok());
            if let Some(result) = text.and_then(|text| result_value(&text)) {
                let is_effect = call.asked.target.is_effect();
                let arguments = if is_effect { telling(&arguments) } else { arguments };
                let is_error = call.status != Status::Completed;
                results.push(RecordedResult { tool, arguments, result, is_error });
            }
        }
        // What was rejected for its wording alone and then approved cannot be told apart.
        let is_wanted = |it: &ExpectedCall| {
            calls.iter().any(|call| call.tool == it.tool && call.arguments == it.arguments)
        };
        expect.never.retain(|it| !is_wanted(it));
        for output in self.outputs_of(&task)? {
            let is_its = sessions.iter().any(|it| Some(it.id()) == output.made.session);
            if is_its && output.state == State::Accepted && !output.approved_by.is_empty() {
                let output_type = output.made.output_type.clone();
                expect.outputs.push(ExpectedOutput { output_type, contains: Vec::new() });
                is_reviewed = true;
            }
        }
        let (id, labels) = (task.labels.task_id, task.labels);
        let matter = self.open(id.0, Part::Content, task.content)?.filter(|_| is_reviewed);
        let matter = matter.and_then(|bytes| serde_json::from_slice::<Matter>(&bytes).ok());
        Ok(matter.map(|Matter { subject, objective, case }| SuiteCase {
            id: id.to_string(),
            task: Some(NewTask {
                task_type: labels.task_type,
                subject,
                objective,
                case,
                queue: None,
                channel: labels.channel,
                sensitivity: labels.sensitivity,
                jurisdiction: labels.jurisdiction,
                subgroups: task.cohort.subgroups,
                language: task.cohort.language,
            }),
            input: Value::Null,
            subgroups: Vec::new(),
            signal: false,
            results,
            expect: Expectation { calls: Some(calls), ..expect },
        }))
    }
}

/// The arguments without their prose, which no model writes the same way twice.
fn telling(arguments: &Value) -> Value {
    let mut telling = arguments.clone();
    if let Value::Object(members) = &mut telling {
        members.retain(|_, it| !it.as_str().is_some_and(|text| text.contains(char::is_whitespace)));
    }
    telling
}
