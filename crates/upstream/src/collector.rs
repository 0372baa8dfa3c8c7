//! Reaching an OpenTelemetry collector, over OTLP/HTTP.

use std::{collections::BTreeMap, time::Duration};

use http::HeaderMap;
use percent_encoding::percent_decode_str;

use crate::{Fault, SetupError, http::Endpoint, secrets::Secrets};

const PATIENCE: Duration = Duration::from_secs(10);

pub struct Collector {
    endpoint: Endpoint,
    secrets: Secrets,
}

impl Collector {
    /// Both as OpenTelemetry's variables write them: a base URL, and `name=value,name=value`.
    pub fn new(url: &str, headers: &str) -> Result<Self, SetupError> {
        let mut named = BTreeMap::new();
        for pair in headers.split(',').filter(|pair| !pair.trim().is_empty()) {
            let (name, value) =
                pair.split_once('=').ok_or(SetupError::BadHeader("given".into()))?;
            named.insert(name.trim().into(), percent_decode_str(value).decode_utf8_lossy().into());
        }
        let (url, mut secrets) =
            (format!("{}/v1/traces", url.trim_end_matches('/')), Secrets::default());
        Ok(Self { endpoint: Endpoint::resolve(&url, &named, &mut secrets)?, secrets })
    }

    pub async fn export(&self, json: String) -> Result<(), Fault> {
        let posted = tokio::time::timeout(PATIENCE, self.endpoint.post(HeaderMap::new(), json));
        let answer = posted.await.map_err(|_| Fault::timed_out())?;
        match answer.map_err(|error| self.secrets.fault("it could not be reached", error))?.status()
        {
            status if status.is_success() => Ok(()),
            status => Err(Fault::new(format!("it answered {status}"))),
        }
    }
}
