//! The rows of follow-ups, of the outbox, and of how far each destination has got.

use ambit_core::{
    FollowUpId, Name, Time,
    admit::OUTBOX,
    destination::Progress,
    follow_up::{FollowUp, News, Notice, Posted},
};

use crate::{
    Reader, Result,
    cached::{Stored, documents},
    sql::{Row, each, values},
};

documents! {
    FollowUp, in FOLLOW_UPS "follow_ups", by "follow_up" |id: FollowUpId| id.0, |it| [it.rank(), it.due()];
    Vec<FollowUpId>, in CONCERNS "concerns", by "name" |name: Name| &**name, |ids| [];
    Notice, in NOTICES "notices", by "number" |number: u64| *number, |it| [it.follow_up.id.0, it.news == News::Closed];
    Posted, in OUTBOXES "outboxes", by "outbox" |outbox: u64| *outbox, |posted| [];
    Progress, in DESTINATIONS "destinations", by "name" |name: Name| &**name, |progress| [];
}

impl Reader<'_> {
    pub fn follow_up(&mut self, id: FollowUpId) -> Result<Option<FollowUp>> {
        FollowUp::load(self.sql, self.tenant, &id)
    }

    pub fn follow_ups_under(&mut self, concern: &Name) -> Result<Vec<FollowUp>> {
        let ids = Vec::<FollowUpId>::load(self.sql, self.tenant, concern)?.unwrap_or_default();
        ids.into_iter().filter_map(|id| self.follow_up(id).transpose()).collect()
    }

    /// By rank, from `from` on.
    pub fn open_follow_ups(&mut self, from: u64, limit: u64) -> Result<Vec<FollowUp>> {
        let sql =
            "SELECT body FROM follow_ups WHERE tenant = $1 AND place >= $2 ORDER BY place LIMIT $3";
        each(self.sql.query(sql, &values![self.tenant, from, limit]), Row::json)
    }

    /// Newest first, from `from` down.
    pub fn closed_follow_ups(&mut self, from: u64, limit: u64) -> Result<Vec<FollowUp>> {
        let sql = "SELECT body FROM follow_ups WHERE tenant = $1 AND follow_up <= $2 AND place IS NULL \
                   ORDER BY follow_up DESC LIMIT $3";
        each(self.sql.query(sql, &values![self.tenant, from, limit]), Row::json)
    }

    pub fn follow_ups_due(&mut self, now: Time) -> Result<Vec<FollowUpId>> {
        let sql = "SELECT follow_up FROM follow_ups WHERE tenant = $1 AND due <= $2 LIMIT 1000";
        each(self.sql.query(sql, &values![self.tenant, now]), |row| row.take().map(FollowUpId))
    }

    /// How many notices the outbox has ever taken.
    pub fn posted(&mut self) -> Result<u64> {
        Ok(Posted::load(self.sql, self.tenant, &OUTBOX)?.unwrap_or_default().0)
    }

    /// In order, from `from` on.
    pub fn notices(&mut self, from: u64, limit: u64) -> Result<Vec<Notice>> {
        let sql =
            "SELECT body FROM notices WHERE tenant = $1 AND number >= $2 ORDER BY number LIMIT $3";
        each(self.sql.query(sql, &values![self.tenant, from, limit]), Row::json)
    }

    /// Those about follow-ups that closed before notice `to`.
    pub fn spent_notices(&mut self, to: u64) -> Result<Vec<u64>> {
        let sql = "SELECT number FROM notices WHERE tenant = $1 AND number < $2 AND follow_up IN \
                   (SELECT follow_up FROM notices WHERE tenant = $1 AND number < $2 AND closes = 1 LIMIT 5000)";
        each(self.sql.query(sql, &values![self.tenant, to]), Row::take)
    }

    pub fn progress(&mut self) -> Result<Vec<Progress>> {
        let sql = "SELECT body FROM destinations WHERE tenant = $1";
        each(self.sql.query(sql, &values![self.tenant]), Row::json)
    }
}
