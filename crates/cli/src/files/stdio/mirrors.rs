//! The headers of a modern request. Some depend on the tool's schema, which the pipe does not send.

use std::collections::HashMap;

use ambit_mcp::{Mirrors, Params, RawObject, headers, meta, method, version, write};
use anyhow::{Result, bail};
use http::{HeaderMap, Method};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::Mutex;

use super::session::Session;

const MAX_PAGES: usize = 1000;

#[derive(Default)]
pub struct KnownMirrors(Mutex<HashMap<String, Mirrors>>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    tools: Vec<Box<RawValue>>,
    next_cursor: Option<String>,
}

impl KnownMirrors {
    pub async fn headers(&self, session: &Session, method: &str, params: &Params<'_>) -> HeaderMap {
        let mut headers =
            envelope(params.meta.protocol_version.as_deref().unwrap_or_default(), method);
        let Some(subject) = params.subject(method) else { return headers };
        headers.insert(headers::NAME, headers::encode(subject));
        if method == method::CALL_TOOL {
            let mut known = self.0.lock().await;
            if !known.contains_key(subject) {
                // Whatever keeps Ambit from listing, its answer to the call itself will say.
                *known = list(session).await.unwrap_or_default();
            }
            let mirrors = known.get(subject).into_iter();
            headers
                .extend(mirrors.flat_map(|mirrors| mirrors.headers(params.arguments_or_empty())));
        }
        headers
    }

    pub async fn forget(&self) {
        self.0.lock().await.clear();
    }
}

fn envelope(version: &str, method: &str) -> HeaderMap {
    let headers = [(headers::PROTOCOL_VERSION, version), (headers::METHOD, method)];
    headers.into_iter().map(|(name, value)| (name, headers::encode(value))).collect()
}

async fn list(session: &Session) -> Result<HashMap<String, Mirrors>> {
    let (mut known, mut cursor) = (HashMap::new(), None::<String>);
    for _ in 0..MAX_PAGES {
        let mut request = Vec::new();
        write::request(&mut request, "ambit-stdio", method::LIST_TOOLS, |params| {
            params.object("_meta", |members| {
                members.value(meta::PROTOCOL_VERSION, version::MODERN);
                members.object(meta::CLIENT_CAPABILITIES, |_| {});
            });
            if let Some(cursor) = &cursor {
                params.value("cursor", cursor);
            }
        });
        let headers = envelope(version::MODERN, method::LIST_TOOLS);
        let reply = session.send_outside(Method::POST, headers, request.into()).await?;
        let page: Page = serde_json::from_str(reply.result().await?.get())?;
        known.extend(page.tools.iter().filter_map(|tool| {
            let name = RawObject::parse(tool).ok()?.string("name")?.into_owned();
            Some((name, Mirrors::of_tool(tool).unwrap_or_default()))
        }));
        cursor = page.next_cursor;
        if cursor.is_none() {
            return Ok(known);
        }
    }
    bail!("the list of tools has more than {MAX_PAGES} pages")
}
