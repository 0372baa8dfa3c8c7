//! `Rows` with no database. Entries go through JSON, as they do on their way to disk and back.

use std::{collections::HashMap, sync::Arc};

use ambit_core::{
    Key, Name, Time, TokenId,
    admit::{ActiveStop, Claim, Rows, Session, Token, Unavailable},
    call::Call,
    event::{Attached, Entry, Event},
    license::Licenses,
};

type Read<T> = Result<T, Unavailable>;

macro_rules! memory {
    ($($get:ident, $put:ident: $key:ty => $row:ty;)*) => {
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
            $(pub $get: HashMap<$key, Option<$row>>,)*
        }
    };
}
ambit_core::with_documents!(memory);

macro_rules! document_methods {
    ($($get:ident, $put:ident: $key:ty => $row:ty;)*) => {$(
        fn $get(&mut self, key: &$key) -> Read<Option<$row>> {
            Ok(self.$get.get(key).cloned().flatten())
        }

        fn $put(&mut self, key: &$key, row: Option<$row>) {
            self.$get.insert(key.to_owned(), row);
        }
    )*};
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
        ambit_core::admit::follow(self, event)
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

    ambit_core::with_documents!(document_methods);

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
