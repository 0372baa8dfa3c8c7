//! The rows of outputs, reviews, calibration, sampling and supervision.

use std::sync::Arc;

use ambit_core::{
    Key, Name, OutputId, Time,
    output::{Output, Reviewed, State},
    review::{Review, Watch, sampling::Track},
};

use crate::{
    Reader, Result,
    cached::{Stored, documents},
    sql::{Row, each, first, values},
};

documents! {
    Output, in OUTPUTS "outputs", by "output" |id: OutputId| id.0, |output| [output.state.to_string(), output.due(), output.text.key];
    Review, in REVIEWS "reviews", by "item" |seq: u64| *seq, |review| [review.need.map(|need| need.to_string())];
    Arc<Reviewed>, in CALIBRATIONS "calibrations", by "key" |key: Key| *key, |reviewed| [];
    Arc<Track>, in TRACKS "tracks", by "name" |name: Name| &**name, |track| [];
    Watch, in WATCHES "watches", by "name" |name: Name| &**name, |watch| [Some(watch.until).filter(|_| !watch.stepped_in)];
}

impl Reader<'_> {
    pub fn output(&mut self, id: OutputId) -> Result<Option<Output>> {
        Output::load(self.sql, self.tenant, &id)
    }

    /// Newest first, among those before `to`.
    pub fn outputs(&mut self, state: Option<State>, to: u64, limit: u64) -> Result<Vec<Output>> {
        let rows = match state {
            None => self.sql.query(
                "SELECT body FROM outputs WHERE tenant = $1 AND output < $2 ORDER BY output DESC LIMIT $3",
                &values![self.tenant, to, limit],
            ),
            Some(state) => self.sql.query(
                "SELECT body FROM outputs WHERE tenant = $1 AND output < $2 AND state = $4 ORDER BY output DESC LIMIT $3",
                &values![self.tenant, to, limit, state.to_string()],
            ),
        };
        each(rows, Row::json)
    }

    /// The newest accepted output with this text, or else the newest in any state.
    pub fn output_with_text(&mut self, key: Key) -> Result<Option<Output>> {
        let sql = "SELECT body FROM outputs WHERE tenant = $1 AND text = $2 \
                   ORDER BY CASE state WHEN 'accepted' THEN 0 WHEN 'rejected' THEN 1 ELSE 2 END, \
                   output DESC LIMIT 1";
        first(self.sql.query(sql, &values![self.tenant, key]), Row::json)
    }

    pub fn outputs_due(&mut self, now: Time) -> Result<Vec<OutputId>> {
        let sql = "SELECT output FROM outputs WHERE tenant = $1 AND due <= $2 LIMIT 1000";
        each(self.sql.query(sql, &values![self.tenant, now]), |row| row.take().map(OutputId))
    }

    pub fn review(&mut self, item: u64) -> Result<Option<Review>> {
        Review::load(self.sql, self.tenant, &item)
    }

    /// Those that wait for a reviewer: oldest first, from `from` on.
    pub fn reviews_needed(&mut self, from: u64, limit: u64) -> Result<Vec<Review>> {
        let sql = "SELECT body FROM reviews WHERE tenant = $1 AND item >= $2 AND need IS NOT NULL ORDER BY item LIMIT $3";
        each(self.sql.query(sql, &values![self.tenant, from, limit]), Row::json)
    }

    pub fn reviewed(&mut self, key: Key) -> Result<Arc<Reviewed>> {
        Ok(Arc::load(self.sql, self.tenant, &key)?.unwrap_or_default())
    }

    pub fn watches(&mut self) -> Result<Vec<Watch>> {
        let sql = "SELECT body FROM watches WHERE tenant = $1 ORDER BY name LIMIT 1000";
        each(self.sql.query(sql, &values![self.tenant]), Row::json)
    }

    pub fn watches_due(&mut self, now: Time) -> Result<Vec<Name>> {
        let sql = "SELECT name FROM watches WHERE tenant = $1 AND due <= $2 LIMIT 1000";
        each(self.sql.query(sql, &values![self.tenant, now]), Row::parse)
    }
}
