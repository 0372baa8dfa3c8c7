//! The rows of tasks, their sessions, histories and limits. Each is one JSON document, beside the
//! columns that it is found by.

use std::sync::Arc;

use ambit_core::{
    Key, Name, SessionId, TaskId, Time,
    history::History,
    limit::Window,
    task::{Labels, Task, TaskSession, TaskState},
};

use crate::{
    Reader, Result,
    cached::{Stored, documents},
    sql::{Row, each, values},
};

documents! {
    Task, in TASKS "tasks", by "task" |id: TaskId| id.0, |task| [task.state.to_string(), &*task.labels.task_type];
    TaskSession, in TASK_SESSIONS "task_sessions", by "session" |id: SessionId| id.0, |session| [session.due().map(|due| due.0)];
    Vec<SessionId>, in WORKLOADS "workloads", by "agent" |agent: Name| &**agent, |sessions| [];
    Arc<History>, in HISTORIES "histories", by "name" |name: Name| &**name, |history| [];
    Window, in WINDOWS "windows", by "key" |key: Key| *key, |window| [window.empty_at()];
}

impl Reader<'_> {
    pub fn task(&mut self, id: TaskId) -> Result<Option<Task>> {
        Task::load(self.sql, self.tenant, &id)
    }

    /// Oldest first, from `from` on.
    pub fn tasks(&mut self, state: Option<TaskState>, from: u64, limit: u64) -> Result<Vec<Task>> {
        let rows = match state {
            None => self.sql.query("SELECT body FROM tasks WHERE tenant = $1 AND task >= $2 ORDER BY task LIMIT $3", &values![self.tenant, from, limit]),
            Some(state) => self.sql.query(
                "SELECT body FROM tasks WHERE tenant = $1 AND task >= $2 AND state = $4 ORDER BY task LIMIT $3",
                &values![self.tenant, from, limit, state.to_string()],
            ),
        };
        each(rows, Row::json)
    }

    /// Newest first, among those before `to`.
    pub fn latest_tasks(
        &mut self,
        state: Option<TaskState>,
        to: u64,
        limit: u64,
    ) -> Result<Vec<Task>> {
        let rows = match state {
            None => {
                let sql = "SELECT body FROM tasks WHERE tenant = $1 AND task < $2 ORDER BY task DESC LIMIT $3";
                self.sql.query(sql, &values![self.tenant, to, limit])
            }
            Some(state) => {
                let sql = "SELECT body FROM tasks WHERE tenant = $1 AND task < $2 AND state = $4 ORDER BY task DESC LIMIT $3";
                self.sql.query(sql, &values![self.tenant, to, limit, state.to_string()])
            }
        };
        each(rows, Row::json)
    }

    /// Oldest first, from `from` on.
    pub fn queued_tasks(&mut self, types: &[Name], from: u64, limit: u64) -> Result<Vec<TaskId>> {
        let sql = "SELECT task FROM tasks WHERE tenant = $1 AND state = 'queued' AND task_type = $2 AND task >= $3 ORDER BY task LIMIT $4";
        let mut queued = Vec::new();
        for kind in types {
            queued.extend(each(
                self.sql.query(sql, &values![self.tenant, &**kind, from, limit]),
                |row| row.take().map(TaskId),
            )?);
        }
        queued.sort();
        queued.truncate(limit as usize);
        Ok(queued)
    }

    /// Those of the latest tasks, for a stop to be checked against.
    pub fn recent_labels(&mut self) -> Result<Vec<Labels>> {
        let sql = "SELECT body FROM tasks WHERE tenant = $1 ORDER BY task DESC LIMIT 10000";
        each(self.sql.query(sql, &values![self.tenant]), |row| {
            row.json().map(|task: Task| task.labels)
        })
    }

    pub fn task_session(&mut self, id: SessionId) -> Result<Option<TaskSession>> {
        TaskSession::load(self.sql, self.tenant, &id)
    }

    /// Open sessions that are due to end by then.
    pub fn task_sessions_due(&mut self, by: Time) -> Result<Vec<SessionId>> {
        let sql = "SELECT session FROM task_sessions WHERE tenant = $1 AND due <= $2";
        each(self.sql.query(sql, &values![self.tenant, by]), |row| row.take().map(SessionId))
    }

    pub fn history(&mut self, name: &Name) -> Result<Option<Arc<History>>> {
        Arc::load(self.sql, self.tenant, name)
    }

    pub fn windows_due(&mut self, now: Time) -> Result<Vec<Key>> {
        let sql = "SELECT key FROM windows WHERE tenant = $1 AND due <= $2 LIMIT 10000";
        each(self.sql.query(sql, &values![self.tenant, now]), Row::take)
    }
}
