//! `Rows` with no database. Entries go through JSON, as they do on their way to disk and back.

use std::{collections::HashMap, sync::Arc};

use ambit_core::{
    Key, Name, SessionId, TaskId, Time, TokenId,
    admit::{ActiveStop, Claim, Rows, Session, Token, Unavailable},
    call::Call,
    event::{Attached, Entry, Event},
    history::History,
    license::Licenses,
    limit::Window,
    task::{Task, TaskSession},
};

type Read<T> = Result<T, Unavailable>;

#[derive(Clone, Default)]
pub struct Memory {
    pub now: Time,
    pub entries: Vec<Entry>,
    /// Each call as admit last put it.
    pub calls: HashMap<u64, Call>,
    policy_version: u64,
    stops: Arc<[ActiveStop]>,
    claims: HashMap<Key, Option<Claim>>,
    sessions: HashMap<Name, Option<Session>>,
    licenses: HashMap<Name, Arc<Licenses>>,
    tokens: HashMap<TokenId, Token>,
    pub task: HashMap<TaskId, Option<Task>>,
    pub task_session: HashMap<SessionId, Option<TaskSession>>,
    pub workload: HashMap<Name, Option<Vec<SessionId>>>,
    pub history: HashMap<Name, Option<Arc<History>>>,
    pub window: HashMap<Key, Option<Window>>,
}

impl Memory {
    pub fn entries_of(&self, seq: u64) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.event.call().is_some_and(|id| id.seq == seq))
    }
}

impl Rows for Memory {
    fn now(&self) -> Time {
        self.now
    }

    fn next_seq(&self) -> u64 {
        self.entries.len() as u64
    }

    fn append(&mut self, event: &Event, _: Attached) -> Read<()> {
        let mut line = serde_json::to_value(event).unwrap();
        (line["seq"], line["at"]) = (self.next_seq().into(), self.now.to_string().into());
        self.entries.push(serde_json::from_str(&line.to_string()).unwrap());
        Ok(())
    }

    fn policy_version(&self) -> u64 {
        self.policy_version
    }

    fn set_policy_version(&mut self, version: u64) {
        self.policy_version = version;
    }

    fn stops(&self) -> &Arc<[ActiveStop]> {
        &self.stops
    }

    fn put_stops(&mut self, stops: Vec<ActiveStop>) -> Read<()> {
        self.stops = stops.into();
        Ok(())
    }

    fn thread(&mut self, seq: u64) -> Read<Vec<Entry>> {
        Ok(self
            .entries
            .iter()
            .filter(|entry| entry.seq == seq || entry.event.thread() == Some(seq))
            .cloned()
            .collect())
    }

    fn call(&mut self, seq: u64) -> Read<Option<Call>> {
        Ok(self.calls.get(&seq).cloned().or_else(|| Call::from_entries(self.entries_of(seq))))
    }

    fn put_call(&mut self, call: Call) {
        self.calls.insert(call.id().seq, call);
    }

    fn repeat(&mut self, key: Key) -> Read<Option<Claim>> {
        self.claim(key)
    }

    fn put_repeat(&mut self, key: Key, claim: Option<Claim>) -> Read<()> {
        self.put_claim(key, claim);
        Ok(())
    }

    fn claim(&mut self, key: Key) -> Read<Option<Claim>> {
        Ok(self.claims.get(&key).copied().flatten())
    }

    fn put_claim(&mut self, key: Key, claim: Option<Claim>) {
        self.claims.insert(key, claim);
    }

    fn session(&mut self, agent: &Name) -> Read<Option<Session>> {
        Ok(self.sessions.get(agent).copied().flatten())
    }

    fn put_session(&mut self, agent: &Name, session: Option<Session>) {
        self.sessions.insert(agent.clone(), session);
    }

    fn licenses(&mut self, agent: &Name) -> Read<Arc<Licenses>> {
        Ok(self.licenses.get(agent).cloned().unwrap_or_default())
    }

    fn put_licenses(&mut self, agent: &Name, licenses: Licenses) {
        self.licenses.insert(agent.clone(), Arc::new(licenses));
    }

    fn task(&mut self, key: &TaskId) -> Read<Option<Task>> {
        Ok(self.task.get(key).cloned().flatten())
    }

    fn put_task(&mut self, key: &TaskId, row: Option<Task>) {
        self.task.insert(*key, row);
    }

    fn task_session(&mut self, key: &SessionId) -> Read<Option<TaskSession>> {
        Ok(self.task_session.get(key).cloned().flatten())
    }

    fn put_task_session(&mut self, key: &SessionId, row: Option<TaskSession>) {
        self.task_session.insert(*key, row);
    }

    fn workload(&mut self, key: &Name) -> Read<Option<Vec<SessionId>>> {
        Ok(self.workload.get(key).cloned().flatten())
    }

    fn put_workload(&mut self, key: &Name, row: Option<Vec<SessionId>>) {
        self.workload.insert(key.clone(), row);
    }

    fn history(&mut self, key: &Name) -> Read<Option<Arc<History>>> {
        Ok(self.history.get(key).cloned().flatten())
    }

    fn put_history(&mut self, key: &Name, row: Option<Arc<History>>) {
        self.history.insert(key.clone(), row);
    }

    fn window(&mut self, key: &Key) -> Read<Option<Window>> {
        Ok(self.window.get(key).cloned().flatten())
    }

    fn put_window(&mut self, key: &Key, row: Option<Window>) {
        self.window.insert(*key, row);
    }

    fn token(&mut self, id: TokenId) -> Read<Option<Token>> {
        Ok(self.tokens.get(&id).cloned())
    }

    fn tokens(&mut self) -> Read<Vec<Token>> {
        Ok(self.tokens.values().cloned().collect())
    }

    fn put_token(&mut self, token: Token) {
        self.tokens.insert(token.id, token);
    }
}
