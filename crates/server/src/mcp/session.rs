//! Legacy MCP sessions. The id is the whole session, so opening one stores nothing.
//!
//! It carries no authority, and has nothing to do with the session that holds an agent's budget.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use ambit_core::Span;
use ambit_mcp::{Capabilities, LogLevel, code, headers, version};
use ambit_runtime::Caller;
use http::HeaderMap;
use parking_lot::Mutex;
use serde_json::value::RawValue;

use super::refusal::{Refusal, Result};

const PURPOSE: &str = "mcp session";
/// Many clients never recover from an expired session.
pub(super) const LIFETIME: Span = Span::days(30);
/// How long another node's DELETE may go unnoticed.
const RECHECK_AFTER: Duration = Duration::from_secs(1);
const MAX_REMEMBERED: usize = 4096;

#[derive(Clone, Copy)]
pub(super) struct Session {
    pub nonce: u64,
    pub capabilities: Capabilities,
}

impl Session {
    /// Gives the new session's id.
    pub fn open(caller: &Caller, version: &str, capabilities: Capabilities) -> String {
        let nonce = rand::random::<u64>().to_be_bytes();
        let payload = [&nonce[..], &[capabilities.bits()], version.as_bytes()].concat();
        caller.sign(PURPOSE, &payload, LIFETIME)
    }

    fn read(caller: &Caller, id: &str) -> Option<Self> {
        let payload = caller.verify(PURPOSE, id)?;
        let (nonce, rest) = payload.split_first_chunk()?;
        let (bits, negotiated) = rest.split_first()?;
        // An upgrade may have dropped its revision.
        version::supported(str::from_utf8(negotiated).ok()?)?;
        let capabilities = Capabilities::from_bits(*bits);
        Some(Self { nonce: u64::from_be_bytes(*nonce), capabilities })
    }

    /// Names one of its requests, so that it can be cancelled.
    pub fn handle(self, request_id: &RawValue) -> String {
        format!("{:x}/{request_id}", self.nonce)
    }

    pub async fn set_log_level(self, caller: &Caller, level: LogLevel) -> Result<()> {
        Ok(caller.put_memo(&self.memo_key("log"), level.name().as_bytes(), LIFETIME).await?)
    }

    /// A client that has set none gets everything.
    pub async fn log_level(self, caller: &Caller) -> LogLevel {
        let name = caller.memo(&self.memo_key("log")).await.ok().flatten();
        let level = name.and_then(|name| LogLevel::parse(str::from_utf8(&name).ok()?));
        level.unwrap_or(LogLevel::DEBUG)
    }

    /// A store that cannot be read refuses calls itself, in words that a model can read.
    pub async fn has_ended(self, caller: &Caller) -> bool {
        matches!(caller.memo(&self.memo_key("ended")).await, Ok(Some(_)))
    }

    pub fn memo_key(self, what: &str) -> String {
        format!("mcp/session/{:x}/{what}", self.nonce)
    }
}

/// What was last learnt about each session, so that a busy one costs one lookup a second.
#[derive(Default)]
pub(super) struct Sessions(Mutex<HashMap<u64, Seen>>);

#[derive(Clone, Copy)]
struct Seen {
    at: Instant,
    ended: bool,
}

impl Sessions {
    pub async fn find(&self, caller: &Caller, headers: &HeaderMap) -> Result<Session> {
        let id = headers.get(headers::SESSION_ID).ok_or_else(|| {
            let why = "send `Mcp-Session-Id` as `initialize` gave it, or the `_meta` of revision";
            Refusal::malformed(code::INVALID_REQUEST, format!("{why} {}", version::MODERN))
        })?;
        let session = id.to_str().ok().and_then(|id| Session::read(caller, id));
        let session = session.ok_or_else(Refusal::unknown_session)?;
        let seen = self.0.lock().get(&session.nonce).copied();
        let ended = match seen {
            Some(seen) if seen.ended || seen.at.elapsed() < RECHECK_AFTER => seen.ended,
            _ => self.remember(session, Box::pin(session.has_ended(caller)).await),
        };
        if ended { Err(Refusal::unknown_session()) } else { Ok(session) }
    }

    pub async fn end(&self, caller: &Caller, session: Session) -> Result<()> {
        caller.put_memo(&session.memo_key("ended"), &[1], LIFETIME).await?;
        self.remember(session, true);
        Ok(())
    }

    /// A lookup that was slower than a DELETE does not bring the session back.
    fn remember(&self, session: Session, ended: bool) -> bool {
        let mut all = self.0.lock();
        let ended = ended || all.get(&session.nonce).is_some_and(|seen| seen.ended);
        if all.len() >= MAX_REMEMBERED {
            all.clear();
        }
        all.insert(session.nonce, Seen { at: Instant::now(), ended });
        ended
    }
}
