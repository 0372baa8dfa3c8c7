//! Admitting a call against the real rows, while keeping nothing that it would write.

use std::sync::Arc;

use super::{ActiveStop, Admission, Ask, Claim, Rows, Session, Step, Token, Unavailable};
use crate::{
    Key, Name, Time, TokenId,
    call::Call,
    event::{Attached, Entry, Event},
    license::Licenses,
};

type Read<T> = Result<T, Unavailable>;

/// The call as it would be recorded. No permit may be made from it.
pub fn rehearse(rows: &mut dyn Rows, ask: Ask) -> Step<Call> {
    let (Admission::Run(call)
    | Admission::Kept(call)
    | Admission::Joined(call)
    | Admission::Replayed(call)) = super::ask(&mut Unwritten(rows), ask)?;
    Ok(call)
}

struct Unwritten<'r>(&'r mut dyn Rows);

macro_rules! read_only {
    ($($get:ident, $put:ident: $key:ty => $row:ty;)*) => {$(
        fn $get(&mut self, key: &$key) -> Read<Option<$row>> {
            self.0.$get(key)
        }

        fn $put(&mut self, _: &$key, _: Option<$row>) {}
    )*};
}

impl Rows for Unwritten<'_> {
    crate::with_documents!(read_only);

    fn now(&self) -> Time {
        self.0.now()
    }

    fn next_seq(&self) -> u64 {
        self.0.next_seq()
    }

    fn policy_version(&self) -> u64 {
        self.0.policy_version()
    }

    fn stops(&self) -> &Arc<[ActiveStop]> {
        self.0.stops()
    }

    fn thread(&mut self, seq: u64) -> Read<Vec<Entry>> {
        self.0.thread(seq)
    }

    fn call(&mut self, seq: u64) -> Read<Option<Call>> {
        self.0.call(seq)
    }

    fn repeat(&mut self, key: Key) -> Read<Option<Claim>> {
        self.0.repeat(key)
    }

    fn claim(&mut self, key: Key) -> Read<Option<Claim>> {
        self.0.claim(key)
    }

    /// One that has expired would be replaced, and that write is not kept.
    fn session(&mut self, agent: &Name) -> Read<Option<Session>> {
        Ok(self.0.session(agent)?.filter(|session| self.0.now() < session.expires_at))
    }

    fn licenses(&mut self, agent: &Name) -> Read<Arc<Licenses>> {
        self.0.licenses(agent)
    }

    fn token(&mut self, id: TokenId) -> Read<Option<Token>> {
        self.0.token(id)
    }

    fn tokens(&mut self) -> Read<Vec<Token>> {
        self.0.tokens()
    }

    fn append(&mut self, _: &Event, _: Attached) -> Read<()> {
        Ok(())
    }

    fn put_stops(&mut self, _: Vec<ActiveStop>) -> Read<()> {
        Ok(())
    }

    fn put_repeat(&mut self, _: Key, _: Option<Claim>) -> Read<()> {
        Ok(())
    }

    fn set_policy_version(&mut self, _: u64) {}
    fn put_call(&mut self, _: Call) {}
    fn put_claim(&mut self, _: Key, _: Option<Claim>) {}
    fn put_session(&mut self, _: &Name, _: Option<Session>) {}
    fn put_licenses(&mut self, _: &Name, _: Licenses) {}
    fn put_token(&mut self, _: Token) {}
}
