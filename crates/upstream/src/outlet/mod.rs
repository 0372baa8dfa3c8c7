//! Sending one message to a destination: a file, a webhook, Slack, ntfy or a mailbox.

mod file;
mod mail;
mod signing;
mod smtp;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use ambit_core::config::{DestinationConfig, Way};
use bytes::Bytes;
use http::{
    HeaderMap, HeaderName, StatusCode,
    header::{ACCEPT, RETRY_AFTER},
};
use percent_encoding::{CONTROLS, utf8_percent_encode};
use serde_json::json;

use self::{mail::Mailbox, signing::Signer};
use crate::{SetupError, http::Endpoint, secrets::Secrets};

/// How long a destination has to take one message.
const PATIENCE: Duration = Duration::from_secs(20);

/// Each way takes the form that suits it.
#[derive(Default)]
pub struct Message {
    /// The same whenever the same thing is sent again.
    pub id: String,
    /// For a webhook.
    pub json: String,
    /// For a file, if that gets something other than the JSON.
    pub lines: Option<String>,
    /// For people: Ambit's own words, in ASCII.
    pub title: String,
    pub link: String,
    pub is_pressing: bool,
}

#[derive(Debug)]
pub struct Undelivered {
    /// It holds no secret, and none of the destination's own words.
    pub error: String,
    /// How long it asked to be left alone.
    pub retry_after: Option<Duration>,
    pub is_gone: bool,
}

impl Undelivered {
    pub fn new(error: impl ToString) -> Self {
        Self { error: error.to_string(), retry_after: None, is_gone: false }
    }
}

pub struct Outlet {
    channel: Channel,
    secrets: Secrets,
}

enum Channel {
    File(PathBuf),
    Webhook(Endpoint, Signer),
    Slack(Endpoint),
    Ntfy(Endpoint),
    Email(Mailbox),
}

impl Outlet {
    /// Fills in the variables, and reaches nothing. `base_dir` is the folder of `ambit.yaml`.
    pub fn new(config: &DestinationConfig, base_dir: &Path) -> Result<Self, SetupError> {
        let mut secrets = Secrets::default();
        let incomplete = SetupError::Unusable("it has no address");
        let (way, address) = config.address().ok_or(incomplete.clone())?;
        let mut endpoint = || Endpoint::resolve(address, &config.headers, &mut secrets);
        let channel = match way {
            Way::Slack => Channel::Slack(endpoint()?),
            Way::Ntfy => Channel::Ntfy(endpoint()?),
            Way::Webhook => {
                let endpoint = endpoint()?;
                let secret =
                    secrets.resolve_secret(config.secret.as_deref().unwrap_or_default())?;
                Channel::Webhook(endpoint, Signer::new(&secret)?)
            }
            Way::File => Channel::File(base_dir.join(secrets.resolve(address)?)),
            Way::Email => {
                let server = config.smtp.as_ref().ok_or(incomplete)?;
                Channel::Email(Mailbox::new(address, server, &mut secrets)?)
            }
        };
        Ok(Self { channel, secrets })
    }

    /// Gives the body of the answer, where there is one.
    pub async fn send(&self, message: Message) -> Result<Bytes, Undelivered> {
        // A link may name an agent, in any alphabet.
        let link = utf8_percent_encode(&message.link, CONTROLS).to_string();
        let Message { id, json, lines, title, is_pressing, .. } = message;
        let (endpoint, headers, body) = match &self.channel {
            // A write cannot be called off, so it is waited for: a second would run beside it.
            Channel::File(path) => {
                let appended = file::append(path.clone(), lines.unwrap_or(json + "\n")).await;
                return appended
                    .map(|()| Bytes::new())
                    .map_err(|error| self.failed("the file cannot be written", error));
            }
            Channel::Email(mailbox) => {
                let sent = in_time(mailbox.send(&id, &title, &link)).await;
                return sent
                    .map(|()| Bytes::new())
                    .map_err(|error| self.failed("the mail was not taken", error));
            }
            Channel::Webhook(endpoint, signer) => (endpoint, signer.headers(&id, &json), json),
            Channel::Slack(endpoint) => {
                let body = json!({"text": format!("{title}\n<{link}>"), "unfurl_links": false});
                (endpoint, Vec::new(), body.to_string())
            }
            Channel::Ntfy(endpoint) => {
                let headers = vec![
                    ("content-type", "text/plain".into()),
                    ("title", title),
                    ("click", link.clone()),
                    ("priority", if is_pressing { "high" } else { "default" }.into()),
                ];
                (endpoint, headers, link)
            }
        };
        self.post(endpoint, headers, body).await
    }

    async fn post(
        &self,
        endpoint: &Endpoint,
        own: Vec<(&'static str, String)>,
        body: String,
    ) -> Result<Bytes, Undelivered> {
        let mut headers = HeaderMap::new();
        headers.insert(ACCEPT, http::HeaderValue::from_static("*/*"));
        for (name, value) in own {
            headers.insert(HeaderName::from_static(name), value.parse().map_err(Undelivered::new)?);
        }
        let answer = in_time(endpoint.post(headers, body)).await;
        let answer = answer.map_err(|error| self.failed("it could not be reached", error))?;
        if answer.status().is_success() {
            return Ok(answer.into_body());
        }
        let seconds =
            answer.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
        Err(Undelivered {
            error: format!("it answered {}", answer.status()),
            retry_after: seconds.map(Duration::from_secs),
            is_gone: answer.status() == StatusCode::GONE,
        })
    }

    fn failed(&self, summary: &str, error: std::io::Error) -> Undelivered {
        Undelivered::new(self.secrets.fault(summary, error))
    }
}

async fn in_time<T>(sending: impl Future<Output = std::io::Result<T>>) -> std::io::Result<T> {
    tokio::time::timeout(PATIENCE, sending).await?
}
