//! Which era a request speaks, and what its client can do.

use ambit_mcp::{Capabilities, Era, LogLevel, Params, code, headers, meta, method, sse};
use ambit_runtime::Caller;
use http::{HeaderMap, header};

use super::{
    refusal::{Refusal, Result},
    session::{Session, Sessions},
};

#[derive(Clone, Copy)]
pub(super) struct Client {
    /// Every legacy client has one, and no modern client.
    pub session: Option<Session>,
    pub capabilities: Capabilities,
    pub reads_events: bool,
}

impl Client {
    pub async fn of_request(
        sessions: &Sessions,
        caller: &Caller,
        headers: &HeaderMap,
        method: &str,
        params: &Params<'_>,
    ) -> Result<Self> {
        let reads_events = reads_events(headers);
        let stated = params.meta.protocol_version.as_deref();
        let is_legacy = match stated {
            None => method != method::DISCOVER && era_of_header(headers)? == Era::Legacy,
            Some(version) => {
                headers::check(headers, method, params)?;
                era_of(version)? == Era::Legacy
            }
        };
        if is_legacy {
            let session = sessions.find(caller, headers).await?;
            // Questions reach a legacy client only as events.
            let capabilities = if reads_events { session.capabilities } else { Capabilities::NONE };
            return Ok(Self { session: Some(session), capabilities, reads_events });
        }
        let capabilities = stated.and(params.meta.client_capabilities).ok_or_else(|| {
            let (version, capabilities) = (meta::PROTOCOL_VERSION, meta::CLIENT_CAPABILITIES);
            let why = format!("`params._meta` must have `{version}` and `{capabilities}`");
            Refusal::malformed(code::INVALID_PARAMS, why)
        })?;
        Ok(Self { session: None, capabilities, reads_events })
    }

    pub fn era(&self) -> Era {
        if self.session.is_some() { Era::Legacy } else { Era::Modern }
    }
}

/// The oldest clients send no version.
pub(super) fn era_of_header(headers: &HeaderMap) -> Result<Era> {
    match headers.get(headers::PROTOCOL_VERSION) {
        Some(version) => era_of(&String::from_utf8_lossy(version.as_bytes())),
        None => Ok(Era::Legacy),
    }
}

fn era_of(version: &str) -> Result<Era> {
    Era::of(version).ok_or_else(|| Refusal::unsupported_version(version))
}

fn reads_events(headers: &HeaderMap) -> bool {
    let mut accepted = headers.get_all(header::ACCEPT).iter().filter_map(|all| all.to_str().ok());
    accepted.any(|types| types.contains(sse::CONTENT_TYPE))
}

pub(super) fn log_level(name: &str) -> Result<LogLevel> {
    let why = "a log level is a syslog severity in lower case, such as `info` or `error`";
    LogLevel::parse(name).ok_or_else(|| Refusal::invalid_params(why))
}
