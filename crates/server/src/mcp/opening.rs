//! How Ambit introduces itself: `initialize` and `server/discover`.

use ambit_mcp::{
    Capabilities, Era, Params, headers, meta, version,
    write::{self, Members},
};
use ambit_runtime::Caller;
use serde_json::value::RawValue;

use super::{
    Request,
    refusal::{Refusal, Result},
    respond::{self, Response},
    session::Session,
};

const INSTRUCTIONS: &str = "Ambit checks and records every call to these tools. A call may run, \
    be held for a person, or be refused. When one does not run, its result says why and what you \
    can do next.";

pub(super) async fn initialize(
    caller: &Caller,
    id: &RawValue,
    params: &Params<'_>,
) -> Result<Response> {
    caller.confirm().await?;
    let missing = || Refusal::invalid_params("`initialize` needs `protocolVersion`");
    let version =
        version::negotiate_legacy(params.protocol_version.as_deref().ok_or_else(missing)?);
    // The tasks extension belongs to the modern era.
    let capabilities = Capabilities { tasks: false, ..params.capabilities.unwrap_or_default() };
    let mut out = Vec::new();
    write::result(&mut out, id, |result| {
        result.value("protocolVersion", version).object("serverInfo", server_info);
        introduce(result, Era::Legacy);
    });
    let mut response = respond::json(out);
    let session = Session::open(caller, version, capabilities);
    response.headers_mut().insert(headers::SESSION_ID, headers::encode(&session));
    Ok(response)
}

pub(super) fn discover(request: &Request<'_>) -> Response {
    request.complete(|result| {
        result.value("supportedVersions", &version::SUPPORTED).object("_meta", |members| {
            members.object(meta::SERVER_INFO, server_info);
        });
        introduce(result, Era::Modern);
        respond::forbid_caching(result, Era::Modern);
    })
}

fn server_info(info: &mut Members) {
    info.value("name", "ambit").value("version", env!("CARGO_PKG_VERSION"));
}

/// Every list is declared even while empty, since a change of policy may fill it.
fn introduce(result: &mut Members, era: Era) {
    result.value("instructions", INSTRUCTIONS).object("capabilities", |capabilities| {
        for list in ["tools", "resources", "prompts"] {
            capabilities.object(list, |offer| {
                offer.value("listChanged", &true);
                if list == "resources" {
                    offer.value("subscribe", &true);
                }
            });
        }
        capabilities.object("logging", |_| {}).object("completions", |_| {});
        Capabilities { tasks: era == Era::Modern, ..Capabilities::NONE }.write(capabilities);
    });
}
