//! The rows of licenses and of what they are earned and lost by.

use std::sync::Arc;

use ambit_core::{
    Key, Name, TaskId, Time,
    license::{Conduct, Licenses, Pace, Record},
};

use crate::{
    Reader, Result,
    cached::documents,
    sql::{Row, each, values},
    tables::seq_of,
};

const SHADOWED_TASKS: u64 = 100;

documents! {
    Arc<Licenses>, in LICENSES "licenses", by "agent" |agent: Name| &**agent,
        |licenses| [licenses.warning_due()];
    Arc<Conduct>, in CONDUCTS "conducts", by "agent" |agent: Name| &**agent, |conduct| [];
    Arc<Record>, in RECORDS "records", by "key" |key: Key| *key, |record| [];
    Pace, in PACES "paces", by "person" |person: Name| &**person, |pace| [];
}

impl Reader<'_> {
    pub fn licenses_due(&mut self, now: Time) -> Result<Vec<Name>> {
        let sql = "SELECT agent FROM licenses WHERE tenant = $1 AND due <= $2 LIMIT 1000";
        each(self.sql.query(sql, &values![self.tenant, now]), Row::parse)
    }

    /// Oldest first, from `from` on. A shadow takes tasks in any state, and only the latest, whose
    /// facts are still much as the live version saw them.
    pub fn unshadowed_tasks(
        &mut self,
        agent: &Name,
        types: &[Name],
        from: u64,
    ) -> Result<Vec<TaskId>> {
        let latest = self.latest_tasks(None, 1 << 62, SHADOWED_TASKS)?.into_iter().rev();
        let open =
            latest.filter(|it| types.contains(&it.labels.task_type) && !it.is_shadowed_by(agent));
        Ok(open.map(|task| task.labels.task_id).filter(|id| id.0 >= from).collect())
    }

    /// The first entries of a task's calls, among the entries from `from` to before `to`.
    pub fn calls_of_task(&mut self, task: TaskId, from: u64, to: u64) -> Result<Vec<u64>> {
        let sql = "SELECT id FROM entries WHERE tenant = $1 AND id >= $2 AND id < $3 \
                   AND thread IS NULL AND status IS NOT NULL AND body LIKE $4 ORDER BY id LIMIT 1000";
        let (from, to) = (self.tenant.id(from), self.tenant.id(to));
        let params = values![self.tenant, from, to, format!(r#"%"taskId":"{task}"%"#)];
        each(self.sql.query(sql, &params), |row| row.take().map(seq_of))
    }
}
