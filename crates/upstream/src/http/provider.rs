//! Asking an identity provider for one JSON document. Redirects are not followed.

use std::{collections::BTreeMap, time::Duration};

use ambit_core::policy::is_private_url;
use base64::{Engine, prelude::BASE64_STANDARD};
use http::{
    HeaderMap, HeaderValue, Method,
    header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;

use super::Endpoint;
use crate::{Fault, secrets::Secrets};

const DEADLINE: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 1 << 20;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A form for a token endpoint.
pub struct Grant<'a> {
    pub fields: &'a [(&'a str, &'a str)],
    pub client_id: &'a str,
    /// As the policy has it, with any `${NAME}` still to be filled in.
    pub client_secret: Option<&'a str>,
}

pub fn query_string(fields: &[(&str, &str)]) -> String {
    let pair = |(name, value): &(&str, &str)| format!("{name}={}", escaped(value));
    fields.iter().map(pair).collect::<Vec<_>>().join("&")
}

fn escaped(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, RESERVED)
}

pub async fn ask_provider<T: DeserializeOwned>(
    url: &str,
    grant: Option<Grant<'_>>,
) -> Result<T, Fault> {
    // This also keeps `${NAME}` out of a URL that the provider chose.
    if !is_private_url(url) {
        return Err(Fault::new("it names a URL that is not https"));
    }
    let mut secrets = Secrets::default();
    let unusable = |error: crate::SetupError| Fault::new(error.to_string());
    let endpoint = Endpoint::resolve(url, &BTreeMap::new(), &mut secrets).map_err(unusable)?;
    let mut headers =
        HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("application/json"))]);
    let (mut method, mut body) = (Method::GET, String::new());
    if let Some(Grant { fields, client_id, client_secret }) = grant {
        let mut fields = fields.to_vec();
        match client_secret {
            Some(secret) => {
                let secret = secrets.resolve_secret(secret).map_err(unusable)?;
                let pair = format!("{}:{}", escaped(client_id), escaped(&secret));
                let basic = format!("Basic {}", BASE64_STANDARD.encode(pair));
                secrets.hide(&basic);
                headers.extend(basic.parse().ok().map(|it| (AUTHORIZATION, it)));
            }
            None => fields.push(("client_id", client_id)),
        }
        let form = HeaderValue::from_static("application/x-www-form-urlencoded");
        headers.insert(CONTENT_TYPE, form);
        (method, body) = (Method::POST, query_string(&fields));
    }
    let exchange = endpoint.send_once(method, headers, body, MAX_ANSWER_BYTES);
    let answer = tokio::time::timeout(DEADLINE, exchange).await.map_err(|_| Fault::timed_out())?;
    let answer = answer.map_err(|error| secrets.fault("it could not be reached", error))?;
    let (status, body) = (answer.status(), answer.into_body());
    if !status.is_success() {
        return Err(secrets.fault(format!("it answered {status}"), String::from_utf8_lossy(&body)));
    }
    serde_json::from_slice(&body).map_err(|error| secrets.fault("its answer cannot be read", error))
}
