//! One transaction of the sequencer: the rows that admit sees, written once each at the end.

use std::{
    collections::{BTreeSet, HashMap},
    ops::Range,
    sync::Arc,
};

use ambit_core::{
    Key, Name, Status, Time, TokenId,
    admit::{ActiveStop, Claim, Rows, Session, Token},
    call::Call,
    event::{Attached, Entry, Event, Sealed},
    license::Licenses,
};
use ambit_ledger::{Checkpoint, SigningKey};
use serde::Serialize;

use crate::{
    Head, Part, Reader, Result, TenantId,
    cached::{Cached, write_rows},
    fault,
    reader::SELECT_HEAD,
    repeats::Repeats,
    sql::{Sql, Value, first, values},
    tables,
};

/// How many of other nodes' entries are looked through to keep the cache of running calls.
const MOST_NEWS: u64 = 10_000;

/// What one node remembers of one tenant. It holds only while no other node has written.
pub struct Cache {
    tenant: TenantId,
    head: Option<Head>,
    stops: Arc<[ActiveStop]>,
    /// Between batches, only calls that are running.
    calls: HashMap<u64, Call>,
    repeats: Repeats,
    rows: CachedRows,
}

macro_rules! cached_rows {
    ($($get:ident, $put:ident: $key:ty => $row:ty;)*) => {
        #[derive(Default)]
        struct CachedRows {
            claims: Cached<Claim>,
            sessions: Cached<Session>,
            licenses: Cached<Arc<Licenses>>,
            tokens: Cached<Token>,
            $($get: Cached<$row>,)*
        }

        impl CachedRows {
            /// Says whether there was anything to write.
            fn flush(&mut self, sql: &mut dyn Sql, tenant: TenantId) -> Result<bool> {
                Ok(self.claims.flush(sql, tenant)?
                    | self.sessions.flush(sql, tenant)?
                    | self.licenses.flush(sql, tenant)?
                    | self.tokens.flush(sql, tenant)?
                    $(| self.$get.flush(sql, tenant)?)*)
            }
        }
    };
}
ambit_core::with_documents!(cached_rows);

macro_rules! document_methods {
    ($($get:ident, $put:ident: $key:ty => $row:ty;)*) => {$(
        fn $get(&mut self, key: &$key) -> Result<Option<$row>> {
            self.cache.rows.$get.get(self.sql, self.cache.tenant, key)
        }

        fn $put(&mut self, key: &$key, row: Option<$row>) {
            self.cache.rows.$get.put(key, row);
        }
    )*};
}

impl Cache {
    pub fn new(tenant: TenantId) -> Self {
        Self {
            tenant,
            head: None,
            stops: Arc::default(),
            calls: HashMap::new(),
            repeats: Repeats::default(),
            rows: CachedRows::default(),
        }
    }

    pub(crate) fn tenant(&self) -> TenantId {
        self.tenant
    }

    pub(crate) fn forget(&mut self) {
        *self = Self::new(self.tenant);
    }

    /// Drops whatever another writer may have changed, and names the calls that it did change,
    /// unless they are too many to look up.
    fn catch_up(&mut self, reader: &mut Reader<'_>, head: &Head) -> Result<Option<Vec<u64>>> {
        let known = self
            .head
            .as_ref()
            .filter(|known| known.origin == head.origin)
            .map(|known| known.tree.size());
        let recent = known.filter(|known| {
            head.tree.size().checked_sub(*known).is_some_and(|new| new < MOST_NEWS)
        });
        let touched = recent.map(|known| reader.calls_touched(known)).transpose()?;
        match &touched {
            Some(touched) => touched.iter().for_each(|seq| drop(self.calls.remove(seq))),
            None => self.calls.clear(),
        }
        self.repeats.catch_up(reader, recent)?;
        self.rows = CachedRows::default();
        self.stops = reader.stops()?;
        Ok(touched)
    }
}

/// What the rest of the node needs to know once a batch has committed.
pub struct Changes {
    /// The calls that changed, other than by being asked. None if any may have.
    pub calls: Option<Vec<u64>>,
    /// The entries that other nodes wrote. A call that starts among them may have changed too.
    pub others: Range<u64>,
    pub stops: Arc<[ActiveStop]>,
}

pub struct Batch<'c> {
    sql: &'c mut dyn Sql,
    cache: &'c mut Cache,
    head: Head,
    now: Time,
    /// The same, as every entry of the batch writes it.
    at: String,
    first_seq: u64,
    entries: Vec<Value<'static>>,
    vault: Vec<(i64, Sealed)>,
    /// Ordered, so that new rows go at the end of their table.
    changed_calls: BTreeSet<u64>,
    changed_by_others: Option<Vec<u64>>,
}

#[derive(Serialize)]
struct Timed<'e> {
    at: &'e str,
    #[serde(flatten)]
    event: &'e Event,
}

impl<'c> Batch<'c> {
    pub(crate) fn begin(
        sql: &'c mut dyn Sql,
        cache: &'c mut Cache,
        now: impl FnOnce() -> Time,
    ) -> Result<Self> {
        let tenant = cache.tenant;
        let head = first(sql.query_for_update(SELECT_HEAD, &values![tenant]), Head::read)?;
        let head = head.ok_or_else(|| fault("the tenant's ledger head is missing"))?;
        let is_current = cache.head.as_ref().is_some_and(|known| {
            known.revision == head.revision
                && known.origin == head.origin
                && known.tree == head.tree
        });
        let changed_by_others = if is_current {
            Some(Vec::new())
        } else {
            cache.catch_up(&mut Reader { sql, tenant }, &head)?
        };
        let (entries, vault, changed_calls) = Default::default();
        let now = now();
        Ok(Self {
            sql,
            cache,
            first_seq: head.tree.size(),
            head,
            now,
            at: now.to_string(),
            entries,
            vault,
            changed_calls,
            changed_by_others,
        })
    }

    pub(crate) fn finish(mut self) -> Result<Changes> {
        let (sql, cache, head) = (&mut self.sql, &mut *self.cache, &mut self.head);
        let tenant = cache.tenant;
        let vault = self.vault.iter().flat_map(|(id, item)| values![tenant, *id, &*item.bytes]);
        write_rows(*sql, &tables::ENTRIES, tenant, &self.entries, &[])?;
        write_rows(*sql, &tables::VAULT, tenant, &vault.collect::<Vec<_>>(), &[])?;

        let (mut open, mut closed) = (Vec::new(), Vec::new());
        for seq in &self.changed_calls {
            let Some(call) = cache.calls.get(seq) else { continue };
            if call.status.is_open() {
                let (status, node) = (call.status.to_string(), call.node.map(|node| node.0));
                open.extend(values![
                    tenant,
                    tenant.id(*seq),
                    status,
                    call.deadline(),
                    node,
                    call.asked.handle,
                    call.asked.target.is_effect()
                ]);
            } else {
                closed.push(tenant.id(*seq).into());
            }
        }
        write_rows(*sql, &tables::OPEN_CALLS, tenant, &open, &closed)?;
        cache.calls.retain(|_, call| call.status == Status::Running);

        let changed = (head.tree.size() > self.first_seq)
            | cache.repeats.flush(*sql, tenant)?
            | cache.rows.flush(*sql, tenant)?;
        if changed {
            head.revision += 1;
            put_head(*sql, tenant, head)?;
        }
        let own = self.changed_calls.range(..self.first_seq).copied();
        let calls = self.changed_by_others.map(|others| others.into_iter().chain(own).collect());
        let others = cache.head.as_ref().map_or(0, |known| known.tree.size())..self.first_seq;
        let changes = Changes { calls, others, stops: Arc::clone(&cache.stops) };
        self.cache.head = Some(self.head);
        Ok(changes)
    }

    /// Sees what earlier batches wrote, and not this one's entries or cached rows.
    pub fn reader(&mut self) -> Reader<'_> {
        Reader { sql: self.sql, tenant: self.cache.tenant }
    }

    /// Signs the ledger as it now stands. The checkpoint must not be shown unless this commits.
    pub fn checkpoint(&mut self, key: &SigningKey) -> Result<(Checkpoint, String)> {
        let (tenant, tree) = (self.cache.tenant, &self.head.tree);
        let (checkpoint, link) = (key.sign(&self.head.origin, tree), tree.link());
        let row = values![tenant, tenant.id(tree.size()), checkpoint.to_string(), &*link];
        self.sql.put(&tables::CHECKPOINTS, &row)?;
        Ok((checkpoint, link))
    }

    /// Gives the origin that it had. An entry must follow, for the change to be written.
    pub fn replace_origin(&mut self, origin: String) -> String {
        std::mem::replace(&mut self.head.origin, origin)
    }

    pub fn put_memo(&mut self, key: Key, memo: Option<(&[u8], Time)>) -> Result<()> {
        let tenant = self.cache.tenant;
        match memo {
            Some((sealed, expires_at)) => {
                self.sql.put(&tables::MEMOS, &values![tenant, key, sealed, expires_at])
            }
            None => self.sql.remove(&tables::MEMOS, tenant, &values![key]),
        }
    }

    /// Nobody lists old links, sign-ins and JWTs, and they would pile up. The ledger keeps them.
    pub fn drop_tokens_spent_by(&mut self, moment: Time) -> Result<()> {
        let sql = "DELETE FROM tokens WHERE tenant = $1 AND form <> 'bearer' AND expires_at <= $2";
        self.sql.query(sql, &values![self.cache.tenant, moment]).map(drop)
    }

    pub fn drop_expired_memos(&mut self) -> Result<()> {
        let sql = "DELETE FROM memos WHERE tenant = $1 AND expires_at <= $2";
        self.sql.query(sql, &values![self.cache.tenant, self.now]).map(drop)
    }
}

pub(crate) fn put_head(sql: &mut dyn Sql, tenant: TenantId, head: &Head) -> Result<()> {
    let Head { revision, origin, tree, policy_version, policy_seq } = head;
    sql.put(
        &tables::HEADS,
        &values![tenant, *revision, &**origin, tree.to_bytes(), *policy_version, *policy_seq],
    )
}

impl Rows for Batch<'_> {
    fn now(&self) -> Time {
        self.now
    }

    fn next_seq(&self) -> u64 {
        self.head.tree.size()
    }

    fn append(&mut self, event: &Event, attached: Attached) -> Result<()> {
        let (tenant, seq) = (self.cache.tenant, self.next_seq());
        let line = self.head.tree.append(&Timed { at: &self.at, event }).map_err(fault)?;
        if let Some(topic) = event.topic() {
            self.sql
                .put(&tables::MILESTONES, &values![tenant, tenant.id(seq), topic.to_string()])?;
        }
        let thread = event.thread().filter(|first| *first != seq).map(|first| tenant.id(first));
        let status = event.status().map(|status| status.to_string());
        self.entries.extend(values![tenant, tenant.id(seq), thread, status, line]);
        for (part, item) in [(Part::Content, attached.content), (Part::Note, attached.note)] {
            self.vault.extend(item.map(|item| (part.id(tenant, seq), item)));
        }
        ambit_core::admit::follow(self, event)
    }

    fn policy_version(&self) -> u64 {
        self.head.policy_version
    }

    fn set_policy_version(&mut self, version: u64) {
        (self.head.policy_version, self.head.policy_seq) = (version, self.next_seq());
    }

    fn stops(&self) -> &Arc<[ActiveStop]> {
        &self.cache.stops
    }

    fn put_stops(&mut self, stops: Vec<ActiveStop>) -> Result<()> {
        let (tenant, before) = (self.cache.tenant, &self.cache.stops);
        let lifted = before.iter().filter(|old| !stops.contains(old));
        let lifted: Vec<_> = lifted.map(|old| tenant.id(old.seq).into()).collect();
        let mut made = Vec::new();
        for new in stops.iter().filter(|new| !before.contains(new)) {
            made.extend(values![
                tenant,
                tenant.id(new.seq),
                serde_json::to_string(&new.stop).map_err(fault)?
            ]);
        }
        write_rows(self.sql, &tables::STOPS, tenant, &made, &lifted)?;
        self.cache.stops = stops.into();
        Ok(())
    }

    fn thread(&mut self, seq: u64) -> Result<Vec<Entry>> {
        write_rows(
            self.sql,
            &tables::ENTRIES,
            self.cache.tenant,
            &std::mem::take(&mut self.entries),
            &[],
        )?;
        self.reader().thread(seq)
    }

    fn call(&mut self, seq: u64) -> Result<Option<Call>> {
        match self.cache.calls.get(&seq) {
            Some(call) => Ok(Some(call.clone())),
            None => self.reader().call(seq),
        }
    }

    fn put_call(&mut self, call: Call) {
        self.changed_calls.insert(call.id().seq);
        self.cache.calls.insert(call.id().seq, call);
    }

    fn repeat(&mut self, key: Key) -> Result<Option<Claim>> {
        self.cache.repeats.get(&mut Reader { sql: self.sql, tenant: self.cache.tenant }, key)
    }

    fn put_repeat(&mut self, key: Key, claim: Option<Claim>) -> Result<()> {
        self.cache.repeats.put(&mut Reader { sql: self.sql, tenant: self.cache.tenant }, key, claim)
    }

    fn claim(&mut self, key: Key) -> Result<Option<Claim>> {
        self.cache.rows.claims.get(self.sql, self.cache.tenant, &key)
    }

    fn put_claim(&mut self, key: Key, claim: Option<Claim>) {
        self.cache.rows.claims.put(&key, claim);
    }

    fn session(&mut self, agent: &Name) -> Result<Option<Session>> {
        self.cache.rows.sessions.get(self.sql, self.cache.tenant, agent)
    }

    fn put_session(&mut self, agent: &Name, session: Option<Session>) {
        self.cache.rows.sessions.put(agent, session);
    }

    fn licenses(&mut self, agent: &Name) -> Result<Arc<Licenses>> {
        Ok(self.cache.rows.licenses.get(self.sql, self.cache.tenant, agent)?.unwrap_or_default())
    }

    fn put_licenses(&mut self, agent: &Name, licenses: Licenses) {
        self.cache.rows.licenses.put(agent, Some(Arc::new(licenses)));
    }

    ambit_core::with_documents!(document_methods);

    fn token(&mut self, id: TokenId) -> Result<Option<Token>> {
        self.cache.rows.tokens.get(self.sql, self.cache.tenant, &id)
    }

    fn tokens(&mut self) -> Result<Vec<Token>> {
        self.cache.rows.tokens.flush(self.sql, self.cache.tenant)?;
        self.reader().tokens()
    }

    fn put_token(&mut self, token: Token) {
        self.cache.rows.tokens.put(&token.id.clone(), Some(token));
    }
}
