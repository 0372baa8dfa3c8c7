//! A mailbox, and the one kind of mail that it is sent: a title and a link.

use std::io;

use ambit_core::config::{SmtpConfig, SmtpTls};
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;

use super::smtp::Dialogue;
use crate::{SetupError, secrets::Secrets, tls_connector};

pub(super) struct Mailbox {
    host: String,
    port: u16,
    tls: SmtpTls,
    server_name: ServerName<'static>,
    from: String,
    to: String,
    login: Option<(String, String)>,
}

impl Mailbox {
    pub fn new(to: &str, server: &SmtpConfig, secrets: &mut Secrets) -> Result<Self, SetupError> {
        let host = secrets.resolve(&server.host)?;
        let login = match server.user.as_ref().zip(server.password.as_ref()) {
            Some((user, password)) => {
                Some((secrets.resolve(user)?, secrets.resolve_secret(password)?))
            }
            None => None,
        };
        let usual_port = match server.tls {
            SmtpTls::Starttls => 587,
            SmtpTls::Implicit => 465,
            SmtpTls::Plain => 25,
        };
        let unnamed = |_| SetupError::Unusable("its `host` must be a host name or an IP address");
        Ok(Self {
            server_name: host.clone().try_into().map_err(unnamed)?,
            host,
            port: server.port.unwrap_or(usual_port),
            tls: server.tls,
            from: address(secrets.resolve(&server.from)?)?,
            to: address(secrets.resolve(to)?)?,
            login,
        })
    }

    pub async fn send(&self, id: &str, title: &str, link: &str) -> io::Result<()> {
        let Self { from, to, .. } = self;
        let domain = from.rsplit('@').next().unwrap_or_default();
        let date = jiff::Timestamp::now().strftime("%a, %d %b %Y %H:%M:%S +0000");
        let text = format!(
            "From: Ambit <{from}>\r\nTo: <{to}>\r\nSubject: {title}\r\nDate: {date}\r\n\
             Message-ID: <{id}@{domain}>\r\nAuto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\n\
             Content-Type: text/plain; charset=us-ascii\r\n\r\n{title}\r\n\r\n{link}"
        );
        let mut tcp = TcpStream::connect((self.host.as_str(), self.port)).await?;
        let login = self.login.as_ref().map(|(user, password)| (&**user, &**password));
        if self.tls == SmtpTls::Plain {
            return Dialogue::greeted(tcp).await?.deliver(domain, login, from, to, &text).await;
        }
        if self.tls == SmtpTls::Starttls {
            tcp = Dialogue::greeted(tcp).await?.start_tls(domain).await?;
        }
        let connector = tls_connector().map_err(io::Error::other)?;
        let secured = connector.connect(self.server_name.clone(), tcp).await?;
        let dialogue = match self.tls {
            SmtpTls::Starttls => Dialogue::resumed(secured),
            _ => Dialogue::greeted(secured).await?,
        };
        dialogue.deliver(domain, login, from, to, &text).await
    }
}

/// Only what can stand in a command and in a header as it is.
fn address(text: String) -> Result<String, SetupError> {
    let is_plain = |part: &str| {
        let allowed = |c: char| c.is_ascii_alphanumeric() || ".!#$%&'*+-/=?^_`{|}~".contains(c);
        !part.is_empty() && part.chars().all(allowed)
    };
    let is_address = text.split_once('@').is_some_and(|(name, at)| is_plain(name) && is_plain(at));
    let why = "`email` and `from` must each be one bare address, such as dana@example.com";
    if is_address { Ok(text) } else { Err(SetupError::Unusable(why)) }
}
