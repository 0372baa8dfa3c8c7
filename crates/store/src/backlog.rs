//! How much waits, for a summary of the tenant.

use ambit_core::Status;

use crate::{
    Reader, Result,
    sql::{Row, first, values},
};

impl Reader<'_> {
    /// How many calls have this open status, and the first entry of the oldest.
    pub fn count_open_calls(&mut self, status: Status) -> Result<(u64, Option<u64>)> {
        let sql = "SELECT count(*), min(id) - $2 FROM open_calls WHERE tenant = $1 AND id >= $2 AND id <= $3 AND status = $4";
        let (from, to) = (self.tenant.id(0), self.tenant.id(u64::MAX));
        let rows = self.sql.query(sql, &values![self.tenant, from, to, status.to_string()]);
        Ok(first(rows, |row| Ok((row.take()?, row.take()?)))?.unwrap_or_default())
    }

    pub fn count_reviews_needed(&mut self) -> Result<u64> {
        self.count("SELECT count(*) FROM reviews WHERE tenant = $1 AND need IS NOT NULL")
    }

    pub fn count_tasks_needing_a_person(&mut self) -> Result<u64> {
        self.count("SELECT count(*) FROM tasks WHERE tenant = $1 AND state = 'needs_person'")
    }

    fn count(&mut self, sql: &str) -> Result<u64> {
        Ok(first(self.sql.query(sql, &values![self.tenant]), Row::take)?.unwrap_or_default())
    }
}
