//! Work that is owed: making it, looking at it, and what a person does when sessions could not.

use ambit_core::{
    Key, Name, Role, TaskId,
    admit::{self, Refusal},
    near,
    packet::Matter,
    policy::Policy,
    task::{Cohort, Labels, Task},
};
use ambit_store::Unavailable;

use crate::{
    Caller, Error, Result,
    api::{Because, NewTask, Page, TaskFilter, TaskView},
    ledger::paging,
    sessions,
    tenant::{Records, Tenant},
};

pub(crate) const READERS: &[Role] =
    &[Role::Dispatcher, Role::Operator, Role::Auditor, Role::Owner, Role::Approver];
pub(crate) const CONTENT_READERS: &[Role] = &[Role::Dispatcher, Role::Operator, Role::Auditor];
pub(crate) const MAX_SUBJECT_BYTES: usize = 512;
const MOST_SUBGROUPS: usize = 16;
const MAX_OBJECTIVE_BYTES: usize = 64 << 10;

pub(crate) fn checked_objective(text: &str) -> Result<&str> {
    checked_text("the objective", text, MAX_OBJECTIVE_BYTES)
}

pub(crate) fn checked_text<'t>(what: &str, text: &'t str, most: usize) -> Result<&'t str> {
    let fits = !text.trim().is_empty() && text.len() <= most;
    fits.then_some(text)
        .ok_or_else(|| Error::invalid(format!("{what} is from 1 to {most} bytes of text")))
}

/// These go to the ledger and are what stops and ceilings go by, so a slip must not pass.
fn labels(policy: &Policy, task: &NewTask) -> Result<((Labels, Cohort), u32)> {
    let (types, ceilings) = (&policy.config.task_types, &policy.ceilings);
    let unknown = || {
        Error::invalid(format!(
            "there is no task type `{}`{}",
            task.task_type,
            near::hint(&task.task_type, types.keys())
        ))
    };
    let kind = types.get(&task.task_type).ok_or_else(unknown)?;
    let queue = kind.queue.clone().unwrap_or_else(|| task.task_type.clone());
    if task.queue.as_ref().is_some_and(|stated| *stated != queue) {
        return Err(Error::invalid(format!("tasks of this type go in the queue `{queue}`")));
    }
    let label = |what: &str, value: Option<&Name>, listed: Vec<&Name>| {
        let is_word = |value: &str| {
            (1..=64).contains(&value.len())
                && value.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
        };
        match value {
            Some(value) if !listed.is_empty() && !listed.contains(&value) => {
                Err(Error::invalid(format!("the {what} {}", near::not_one_of(value, &listed))))
            }
            Some(value) if !is_word(value) => Err(Error::invalid(format!(
                "a {what} is up to 64 letters, digits, `_`, `-` or `.`"
            ))),
            _ => Ok(value.cloned()),
        }
    };
    let labels = Labels {
        task_id: TaskId(0),
        task_type: task.task_type.clone(),
        queue,
        case_type: label(
            "case type",
            task.case.as_ref().and_then(|case| case.case_type.as_ref()),
            Vec::new(),
        )?,
        channel: label("channel", task.channel.as_ref(), ceilings.channel.keys().collect())?,
        sensitivity: label(
            "sensitivity",
            task.sensitivity.as_ref(),
            ceilings.sensitivity.keys().collect(),
        )?,
        jurisdiction: label(
            "jurisdiction",
            task.jurisdiction.as_ref(),
            ceilings.jurisdiction.keys().collect(),
        )?,
        delegated_by: Vec::new(),
        shadow: false,
    };
    if task.subgroups.len() > MOST_SUBGROUPS {
        return Err(Error::invalid(format!("a task has at most {MOST_SUBGROUPS} subgroups")));
    }
    let subgroups =
        task.subgroups.iter().filter_map(|it| label("subgroup", Some(it), Vec::new()).transpose());
    let cohort = Cohort {
        subgroups: subgroups
            .collect::<Result<std::collections::BTreeSet<_>>>()?
            .into_iter()
            .collect(),
        language: label("language", task.language.as_ref(), Vec::new())?,
    };
    Ok(((labels, cohort), kind.attempts))
}

impl Tenant {
    /// The same as a tool's `subject` gives for this text.
    pub(crate) fn subject_key(&self, subject: &str) -> Key {
        self.vault.key("subject", &[serde_json::json!(subject).to_string().as_bytes()])
    }
}

fn view(
    records: &mut Records<'_, '_>,
    task: Task,
    with_content: bool,
    with_sessions: bool,
) -> Result<TaskView, Unavailable> {
    let (mut sessions, mut holds) = (Vec::new(), Vec::new());
    for id in task.sessions.iter().filter(|_| with_sessions) {
        sessions.extend(
            records
                .rows
                .task_session(*id)?
                .map(|session| sessions::view(records, &session, with_content))
                .transpose()?,
        );
    }
    for seq in &task.holds {
        holds.extend(records.rows.call(*seq)?.map(|call| call.id()));
    }
    let matter = with_content
        .then(|| records.kept_json(task.labels.task_id.0, task.content))
        .transpose()?
        .flatten();
    Ok(TaskView {
        erased: records.rows.is_erased(task.labels.task_id.0, ambit_store::Part::Content)?,
        labels: task.labels,
        state: task.state,
        matter,
        created_at: task.created_at,
        attempts_left: task.attempts_left,
        sessions,
        holds,
        outputs: task.outputs,
    })
}

impl Caller {
    pub async fn create_task(&self, task: NewTask) -> Result<TaskView> {
        self.recorded("task.create", None, async {
            let snapshot = self.require(&[Role::Dispatcher])?;
            let (labels, attempts) = labels(&snapshot.policy, &task)?;
            checked_text("the subject", &task.subject, MAX_SUBJECT_BYTES)?;
            checked_objective(&task.objective)?;
            for text in task.case.iter().flat_map(|case| case.id.iter().chain(&case.stage)) {
                checked_text("a case's id or stage", text, MAX_SUBJECT_BYTES)?;
            }
            let subject = self.tenant.subject_key(&task.subject);
            let case =
                task.case.as_ref().and_then(|it| Some(self.tenant.case_key(it.id.as_ref()?)));
            let matter =
                Matter { subject: task.subject, objective: task.objective, case: task.case };
            let (principal, content) = (self.principal(&snapshot), self.tenant.seal_json(&matter)?);
            let made = self.tenant.lane.commit(move |rows| {
                admit::create_task(rows, &principal, labels, attempts, (subject, case), content)
            });
            let Task { labels, state, created_at, attempts_left, .. } = made.await?;
            Ok(TaskView {
                labels,
                state,
                erased: false,
                matter: Some(matter),
                created_at,
                attempts_left,
                sessions: Vec::new(),
                holds: Vec::new(),
                outputs: Vec::new(),
            })
        })
        .await
    }

    pub async fn task(&self, id: TaskId) -> Result<TaskView> {
        let with_content = self
            .has_any(&self.require_to_read("task.read", READERS).await?.policy, CONTENT_READERS);
        let read = self.tenant.read(move |records| {
            records.rows.task(id)?.map(|task| view(records, task, with_content, true)).transpose()
        });
        Ok(read.await?.ok_or(Refusal::NoSuch("task"))?)
    }

    pub async fn tasks(&self, filter: TaskFilter) -> Result<Page<TaskView>> {
        let with_content = self
            .has_any(&self.require_to_read("task.list", READERS).await?.policy, CONTENT_READERS);
        let (cursor, limit) = paging(filter.cursor.as_deref(), filter.limit)?;
        let read = self.tenant.read(move |records| {
            let tasks = match filter.newest {
                true => {
                    records.rows.latest_tasks(filter.state, cursor.unwrap_or(1 << 62), limit)?
                }
                false => records.rows.tasks(filter.state, cursor.unwrap_or(0), limit)?,
            };
            let next = tasks
                .last()
                .filter(|_| tasks.len() as u64 == limit)
                .map(|last| (last.labels.task_id.0 + u64::from(!filter.newest)).to_string());
            let items = tasks.into_iter().map(|task| view(records, task, with_content, false));
            Ok(Page { items: items.collect::<Result<_, _>>()?, next })
        });
        read.await
    }

    /// Puts a task that needs a person back in its queue, with fresh attempts.
    pub async fn retry_task(&self, id: TaskId, because: Because) -> Result<TaskView> {
        self.decide_task("task.retry", id, because, true).await
    }

    /// Completes a task that needs a person, as that person's own work.
    pub async fn complete_task(&self, id: TaskId, because: Because) -> Result<TaskView> {
        self.decide_task("task.complete", id, because, false).await
    }

    async fn decide_task(
        &self,
        operation: &'static str,
        id: TaskId,
        because: Because,
        again: bool,
    ) -> Result<TaskView> {
        self.recorded(operation, None, async {
            let (snapshot, _) = self.require_person(&[Role::Operator])?;
            let (principal, reason) =
                (self.principal(&snapshot), self.seal_reason(&because.reason)?);
            let task = self
                .tenant
                .read(move |records| records.rows.task(id))
                .await?
                .ok_or(Refusal::NoSuch("task"))?;
            let attempts = again.then(|| {
                snapshot
                    .policy
                    .config
                    .task_types
                    .get(&task.labels.task_type)
                    .map_or(1, |kind| kind.attempts)
            });
            self.tenant
                .lane
                .commit(move |rows| admit::decide_task(rows, &principal, id, attempts, reason))
                .await
        })
        .await?;
        self.task(id).await
    }
}
