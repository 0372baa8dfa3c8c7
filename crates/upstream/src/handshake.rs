//! Finding out which era an upstream speaks, and what it offers.

use std::time::Duration;

use ambit_mcp::write::{self, Members};
use ambit_mcp::{Capabilities, Era, ErrorObject, code, method, version};
use serde::Deserialize;
use serde_json::Value;

use crate::incoming::Answer;
use crate::link::Link;
use crate::wire::Failure;
use crate::{Fault, ListKind};

/// Some legacy servers ignore a method that they do not know.
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
/// A launcher such as npx may first have to download the server.
const START_TIMEOUT: Duration = Duration::from_secs(120);

/// A server's capabilities.
#[derive(Default, Deserialize)]
pub(crate) struct Offers(Value);

impl Offers {
    pub fn has(&self, kind: ListKind) -> bool {
        self.of(kind).is_some()
    }

    pub fn announces_changes(&self, kind: ListKind) -> bool {
        self.of(kind).and_then(|offer| offer.get("listChanged")) == Some(&Value::Bool(true))
    }

    pub fn announces_updates(&self) -> bool {
        self.0["resources"]["subscribe"] == true
    }

    pub fn completes(&self) -> bool {
        !self.0["completions"].is_null()
    }

    fn of(&self, kind: ListKind) -> Option<&Value> {
        self.0.get(kind.capability()).filter(|offer| !offer.is_null())
    }
}

/// The result of either `server/discover` or `initialize`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Greeting {
    supported_versions: Vec<String>,
    protocol_version: String,
    capabilities: Offers,
}

enum Probe {
    Modern,
    NotModern,
    Silent,
}

pub(crate) async fn open(mut link: Link, probe: bool) -> Result<Link, Fault> {
    let found = if probe { discover(&mut link).await? } else { Probe::NotModern };
    match found {
        Probe::Modern => {}
        Probe::NotModern => initialize(&mut link).await?,
        Probe::Silent => {
            // A modern server that was only slow to start refuses `initialize`.
            if let Err(fault) = initialize(&mut link).await
                && !matches!(discover(&mut link).await, Ok(Probe::Modern))
            {
                return Err(fault);
            }
        }
    }
    Ok(link)
}

async fn discover(link: &mut Link) -> Result<Probe, Fault> {
    link.speak(Era::Modern, Some(version::MODERN));
    match link.request(method::DISCOVER, PROBE_TIMEOUT, |_| {}).await {
        Ok(Answer::Result(result)) => {
            let greeting: Greeting = serde_json::from_str(result.get()).unwrap_or_default();
            link.offers = greeting.capabilities;
            let modern = greeting.supported_versions.iter().any(|v| v == version::MODERN);
            Ok(if modern { Probe::Modern } else { Probe::NotModern })
        }
        Ok(Answer::Error(error)) => match ErrorObject::parse(&error).map(|error| error.code) {
            Some(code::HEADER_MISMATCH | code::MISSING_CAPABILITY) => {
                Err(link.refusal(method::DISCOVER, &error))
            }
            _ => Ok(Probe::NotModern),
        },
        Err(Failure::TimedOut) => Ok(Probe::Silent),
        // If more than the probe is wrong, `initialize` will say what.
        Err(_) => Ok(Probe::NotModern),
    }
}

async fn initialize(link: &mut Link) -> Result<(), Fault> {
    link.speak(Era::Legacy, None);
    // A link outlives any one client, and some servers list different tools for different
    // capabilities. So every link declares the same, and each call refuses what it cannot answer.
    let capabilities = link.settings().disclose(Capabilities::ALL);
    let params = |params: &mut Members| {
        params
            .value("protocolVersion", version::LATEST_LEGACY)
            .object("capabilities", |members| capabilities.write(members))
            .object("clientInfo", client_info);
    };
    let result = match link.request(method::INITIALIZE, START_TIMEOUT, params).await? {
        Answer::Result(result) => result,
        Answer::Error(error) => return Err(link.refusal(method::INITIALIZE, &error)),
    };
    let greeting: Greeting = serde_json::from_str(result.get()).unwrap_or_default();
    let agreed = version::supported(&greeting.protocol_version).ok_or_else(|| {
        let summary = "it speaks no version of MCP that Ambit knows";
        link.settings().secrets.fault(summary, &greeting.protocol_version)
    })?;
    link.speak(Era::Legacy, Some(agreed));
    link.offers = greeting.capabilities;

    let mut initialized = Vec::new();
    write::notification(&mut initialized, method::INITIALIZED, |_| {});
    let told = tokio::time::timeout(link.settings().patience, link.wire.tell(initialized)).await;
    Ok(told.unwrap_or(Err(Failure::TimedOut))?)
}

pub(crate) fn client_info(info: &mut Members) {
    info.value("name", "ambit").value("version", env!("CARGO_PKG_VERSION"));
}
