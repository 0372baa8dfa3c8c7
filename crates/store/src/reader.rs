//! Every query that reads a tenant's rows.

use std::sync::Arc;

use ambit_core::{
    Actor, Key, Name, NodeId, SessionId, Status, Time, TokenId,
    admit::{ActiveStop, Session, Token},
    call::Call,
    event::{Entry, Topic},
    license::Licenses,
};
use ambit_ledger::Tree;

use crate::{
    Result, TenantId,
    cached::Stored,
    fault,
    sql::{Row, Sql, each, first, values},
    tables::seq_of,
};

#[derive(Clone)]
pub struct Head {
    /// Grows with every commit, so a node can tell whether another has written.
    pub revision: u64,
    pub origin: String,
    pub tree: Tree,
    /// Zero before the first policy.
    pub policy_version: u64,
    /// The entry that holds the active policy.
    pub policy_seq: u64,
}

pub(crate) const SELECT_HEAD: &str =
    "SELECT revision, origin, tree, policy_version, policy_seq FROM heads WHERE tenant = $1";

impl Head {
    pub(crate) fn read(row: &mut Row) -> Result<Self> {
        Ok(Self {
            revision: row.take()?,
            origin: row.take()?,
            tree: Tree::from_bytes(&row.take::<Vec<u8>>()?).map_err(fault)?,
            policy_version: row.take()?,
            policy_seq: row.take()?,
        })
    }
}

/// Which of an entry's two vault items.
#[derive(Clone, Copy)]
pub enum Part {
    Content,
    Note,
}

impl Part {
    pub(crate) fn id(self, tenant: TenantId, seq: u64) -> i64 {
        tenant.id(seq) << 1 | self as i64
    }
}

pub struct OpenCall {
    pub seq: u64,
    pub node: Option<NodeId>,
    pub handle: Option<Key>,
}

pub struct StoredCheckpoint {
    pub size: u64,
    pub note: String,
    /// The link to the last entry that it covers.
    pub link: String,
}

pub struct Reader<'c> {
    pub(crate) sql: &'c mut dyn Sql,
    pub(crate) tenant: TenantId,
}

impl Reader<'_> {
    pub fn head(&mut self) -> Result<Option<Head>> {
        first(self.sql.query(SELECT_HEAD, &values![self.tenant]), Head::read)
    }

    /// Entries exactly as they were hashed, with their positions, from `from` to before `to`.
    pub fn lines(&mut self, from: u64, to: u64) -> Result<Vec<(u64, String)>> {
        let sql =
            "SELECT id, body FROM entries WHERE tenant = $1 AND id >= $2 AND id < $3 ORDER BY id";
        let range = values![self.tenant, self.tenant.id(from), self.tenant.id(to)];
        each(self.sql.query(sql, &range), |row| Ok((seq_of(row.take()?), row.take()?)))
    }

    pub fn entry(&mut self, seq: u64) -> Result<Option<Entry>> {
        Ok(self.lines(seq, seq.saturating_add(1))?.first().and_then(|(_, line)| parse(line)))
    }

    /// Newest first, among the entries before `to`.
    pub fn milestones(&mut self, topic: Topic, to: u64, limit: u64) -> Result<Vec<Entry>> {
        let sql = "SELECT (SELECT body FROM entries e WHERE e.tenant = $1 AND e.id = m.id) FROM milestones m \
                   WHERE tenant = $1 AND id >= $2 AND id < $3 AND topic = $4 ORDER BY id DESC LIMIT $5";
        let params =
            values![self.tenant, self.tenant.id(0), self.tenant.id(to), topic.to_string(), limit];
        let lines: Vec<Option<String>> = each(self.sql.query(sql, &params), Row::take)?;
        Ok(lines.iter().flatten().filter_map(|line| parse(line)).collect())
    }

    /// Among the entries from `from` to before `to`; `to` if there is none.
    pub fn first_entry_since(&mut self, moment: Time, mut from: u64, mut to: u64) -> Result<u64> {
        while from < to {
            let middle = from.midpoint(to);
            if self.entry(middle)?.is_some_and(|entry| entry.at < moment) {
                from = middle + 1;
            } else {
                to = middle;
            }
        }
        Ok(from)
    }

    /// Gives each entry that starts a call, in order, with its sealed content if there still is one.
    /// Large ones are fetched one by one, so that memory stays level.
    pub fn each_asked(
        &mut self,
        from: u64,
        to: u64,
        mut take: impl FnMut(&mut Self, &str, Option<Vec<u8>>),
    ) -> Result<()> {
        let sql = "SELECT id, body, (SELECT sealed FROM vault v WHERE v.tenant = $1 AND v.id = e.id * 2 AND length(sealed) BETWEEN 1 AND 8191) \
                   FROM entries e WHERE tenant = $1 AND id >= $2 AND id < $3 AND thread IS NULL AND status IS NOT NULL ORDER BY id";
        for mut row in
            self.sql.query(sql, &values![self.tenant, self.tenant.id(from), self.tenant.id(to)])?
        {
            let (seq, entry, small) =
                (seq_of(row.take()?), row.take::<String>()?, row.take::<Option<_>>()?);
            let item = if small.is_some() { small } else { self.sealed(seq, Part::Content)? };
            take(self, &entry, item);
        }
        Ok(())
    }

    /// The entry at `seq` and every later one about the call or change that it starts.
    pub fn thread(&mut self, seq: u64) -> Result<Vec<Entry>> {
        let sql = "SELECT id, body FROM entries WHERE tenant = $1 AND id = $2 \
                   UNION ALL SELECT id, body FROM entries WHERE tenant = $1 AND thread = $2 ORDER BY 1";
        let lines = each(self.sql.query(sql, &values![self.tenant, self.tenant.id(seq)]), |row| {
            row.take::<i64>().and_then(|_| row.take::<String>())
        })?;
        // With one entry unreadable, the call's state is not known.
        Ok(lines.iter().map(|line| parse(line)).collect::<Option<_>>().unwrap_or_default())
    }

    pub fn call(&mut self, seq: u64) -> Result<Option<Call>> {
        Ok(Call::from_entries(&self.thread(seq)?))
    }

    /// The calls that entries from `from` on are about, other than those that they start.
    pub(crate) fn calls_touched(&mut self, from: u64) -> Result<Vec<u64>> {
        let sql = "SELECT thread FROM entries WHERE tenant = $1 AND id >= $2 AND id <= $3 AND thread < $2";
        let range = values![self.tenant, self.tenant.id(from), self.tenant.id(u64::MAX)];
        each(self.sql.query(sql, &range), |row| row.take().map(seq_of))
    }

    /// Newest first among entries from `from` to before `to`: those that start a call, or else
    /// those that gave one this status. Each comes with the call's first entry.
    pub fn calls_between(
        &mut self,
        status: Option<Status>,
        asker: Option<&Actor>,
        from: u64,
        to: u64,
        limit: u64,
    ) -> Result<Vec<(u64, u64)>> {
        let sql = "SELECT id, COALESCE(thread, id) FROM entries WHERE tenant = $1 AND id >= $2 AND id < $3 \
                   AND (status = $4 OR $4 = '' AND status IS NOT NULL AND thread IS NULL AND ($6 = '' OR body LIKE $6)) ORDER BY id DESC LIMIT $5";
        let status = status.map(|status| status.to_string()).unwrap_or_default();
        // It only narrows the search: `_` matches any letter, so the caller must check again.
        let asker = asker
            .map(|asker| format!(r#"%"by":"{asker}"%"#).replace(['\\', '\0'], "_"))
            .unwrap_or_default();
        let params =
            values![self.tenant, self.tenant.id(from), self.tenant.id(to), status, limit, asker];
        each(self.sql.query(sql, &params), |row| Ok((seq_of(row.take()?), seq_of(row.take()?))))
    }

    /// Oldest first, from `from` on.
    pub fn open_calls(&mut self, status: Status, from: u64, limit: u64) -> Result<Vec<OpenCall>> {
        let sql = "SELECT id, node, handle FROM open_calls \
                   WHERE tenant = $1 AND id >= $2 AND id <= $3 AND status = $4 ORDER BY id LIMIT $5";
        let (from, to) = (self.tenant.id(from), self.tenant.id(u64::MAX));
        each(
            self.sql.query(sql, &values![self.tenant, from, to, status.to_string(), limit]),
            |row| {
                let seq = seq_of(row.take()?);
                Ok(OpenCall {
                    seq,
                    node: row.take::<Option<u64>>()?.map(NodeId),
                    handle: row.take()?,
                })
            },
        )
    }

    /// Running calls above `read`.
    pub fn open_effects(&mut self) -> Result<Vec<u64>> {
        let sql = "SELECT id FROM open_calls \
                   WHERE tenant = $1 AND id >= $2 AND id <= $3 AND status = $4 AND effect = 1 ORDER BY id LIMIT 1000";
        each(
            self.sql.query(
                sql,
                &values![
                    self.tenant,
                    self.tenant.id(0),
                    self.tenant.id(u64::MAX),
                    Status::Running.to_string()
                ],
            ),
            |row| row.take().map(seq_of),
        )
    }

    pub fn calls_due(&mut self, now: Time) -> Result<Vec<u64>> {
        let sql = "SELECT id FROM open_calls WHERE tenant = $1 AND id >= $2 AND id <= $3 AND deadline <= $4 LIMIT 1000";
        let params = values![self.tenant, self.tenant.id(0), self.tenant.id(u64::MAX), now];
        each(self.sql.query(sql, &params), |row| row.take().map(seq_of))
    }

    pub fn sessions_due(&mut self, now: Time) -> Result<Vec<Name>> {
        let sql = "SELECT agent FROM sessions WHERE tenant = $1 AND expires_at <= $2 LIMIT 1000";
        each(self.sql.query(sql, &values![self.tenant, now]), Row::parse)
    }

    pub fn claims_due(&mut self, now: Time) -> Result<Vec<Key>> {
        let sql = "SELECT key FROM claims WHERE tenant = $1 AND expires_at <= $2 LIMIT 10000";
        each(self.sql.query(sql, &values![self.tenant, now]), Row::take)
    }

    pub fn has_memos_due(&mut self, now: Time) -> Result<bool> {
        let sql = "SELECT expires_at FROM memos WHERE tenant = $1 AND expires_at <= $2 LIMIT 1";
        Ok(!self.sql.query(sql, &values![self.tenant, now])?.is_empty())
    }

    pub fn memo(&mut self, key: Key, now: Time) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT sealed FROM memos WHERE tenant = $1 AND key = $2 AND expires_at > $3";
        first(self.sql.query(sql, &values![self.tenant, key, now]), Row::take)
    }

    pub fn sealed(&mut self, seq: u64, part: Part) -> Result<Option<Vec<u8>>> {
        self.sealed_up_to(seq, part, u64::from(u32::MAX >> 1))
    }

    /// None also if the item is erased, or longer than `most` bytes.
    pub fn sealed_up_to(&mut self, seq: u64, part: Part, most: u64) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT sealed FROM vault WHERE tenant = $1 AND id = $2 AND CAST(length(sealed) AS BIGINT) BETWEEN 1 AND $3";
        first(
            self.sql.query(sql, &values![self.tenant, part.id(self.tenant, seq), most]),
            Row::take,
        )
    }

    pub fn stops(&mut self) -> Result<Arc<[ActiveStop]>> {
        let sql = "SELECT id, body FROM stops WHERE tenant = $1 ORDER BY id";
        let read = |row: &mut Row| Ok(ActiveStop { seq: seq_of(row.take()?), stop: row.json()? });
        each(self.sql.query(sql, &values![self.tenant]), read).map(Arc::from)
    }

    pub fn session(&mut self, agent: &Name) -> Result<Option<Session>> {
        Session::load(self.sql, self.tenant, agent)
    }

    pub fn session_ids(&mut self) -> Result<Vec<SessionId>> {
        let sql = "SELECT session FROM sessions WHERE tenant = $1";
        each(self.sql.query(sql, &values![self.tenant]), |row| row.take().map(SessionId))
    }

    pub fn licenses(&mut self, agent: &Name) -> Result<Arc<Licenses>> {
        Ok(Arc::load(self.sql, self.tenant, agent)?.unwrap_or_default())
    }

    pub fn token(&mut self, id: TokenId) -> Result<Option<Token>> {
        Token::load(self.sql, self.tenant, &id)
    }

    pub fn tokens(&mut self) -> Result<Vec<Token>> {
        let sql = "SELECT token, hash, holder, form, issued_at, expires_at, revoked FROM tokens \
                   WHERE tenant = $1 ORDER BY issued_at, token";
        each(self.sql.query(sql, &values![self.tenant]), |row| {
            Token::read(&TokenId(row.take()?), row)
        })
    }

    /// Those whose size is above `from` and at most `to`.
    pub fn checkpoints(&mut self, from: u64, to: u64) -> Result<Vec<StoredCheckpoint>> {
        let sql = "SELECT id, note, link FROM checkpoints WHERE tenant = $1 AND id > $2 AND id <= $3 ORDER BY id";
        let range = values![self.tenant, self.tenant.id(from), self.tenant.id(to)];
        each(self.sql.query(sql, &range), |row| {
            Ok(StoredCheckpoint { size: seq_of(row.take()?), note: row.take()?, link: row.take()? })
        })
    }

    pub fn last_checkpoint_size(&mut self) -> Result<u64> {
        let sql = "SELECT id FROM checkpoints WHERE tenant = $1 AND id >= $2 AND id <= $3 ORDER BY id DESC LIMIT 1";
        let range = values![self.tenant, self.tenant.id(0), self.tenant.id(u64::MAX)];
        Ok(first(self.sql.query(sql, &range), Row::take)?.map_or(0, seq_of))
    }
}

/// One damaged entry must not take the whole tenant down with it.
fn parse(line: &str) -> Option<Entry> {
    let parsed = serde_json::from_str(line);
    parsed
        .inspect_err(|error| {
            tracing::error!("a ledger entry is damaged: {error}; verify an export")
        })
        .ok()
}
