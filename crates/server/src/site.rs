//! The names under which the server answers. A web page cannot reach it under a name of its own.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use ambit_runtime::{Code, Error};
use http::{
    HeaderMap, Uri,
    header::{HOST, ORIGIN},
};

use crate::{Settings, StartError};

pub(crate) struct Site {
    pub address: SocketAddr,
    has_tls: bool,
    /// `NAME` or `NAME:PORT`, as a browser writes it.
    public: Option<String>,
}

impl Site {
    pub fn new(address: SocketAddr, settings: &Settings) -> Result<Self, StartError> {
        let public = settings.public_url.as_deref();
        let public = public.map(|url| authority_of(url).ok_or(StartError::BadPublicUrl));
        let site = Self { address, has_tls: settings.tls.is_some(), public: public.transpose()? };
        if !address.ip().is_loopback() && !site.has_tls && site.public.is_none() {
            return Err(StartError::NeedsTls(address));
        }
        Ok(site)
    }

    pub fn local_url(&self) -> String {
        let ip = match self.address.ip() {
            ip if !ip.is_unspecified() => ip,
            IpAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
        };
        let address = SocketAddr::new(ip, self.address.port());
        match (self.has_tls, &self.public) {
            (false, _) => format!("http://{address}"),
            (true, Some(public)) => format!("https://{public}"),
            (true, None) if ip.is_loopback() => format!("https://localhost:{}", address.port()),
            (true, None) => format!("https://{address}"),
        }
    }

    /// It says `localhost`, since passkeys refuse an IP address.
    pub fn public_url(&self) -> String {
        let Some(public) = &self.public else {
            let (scheme, usual) = if self.has_tls { ("https", 443) } else { ("http", 80) };
            return match self.address.port() {
                port if port == usual => format!("{scheme}://localhost"),
                port => format!("{scheme}://localhost:{port}"),
            };
        };
        format!("https://{}", public.to_ascii_lowercase())
    }

    pub fn check(&self, headers: &HeaderMap) -> Result<(), Error> {
        let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        if !self.answers_to(split(host).0) {
            let why = "this server does not answer to that Host; use localhost, or declare the \
                       name with --public-url";
            return Err(Error::new(Code::Forbidden, why));
        }
        let mut origins = headers.get_all(ORIGIN).iter();
        if !origins.all(|origin| origin.to_str().is_ok_and(|origin| self.is_own(origin, host))) {
            return Err(Error::new(Code::Forbidden, "requests from another Origin are refused"));
        }
        Ok(())
    }

    fn answers_to(&self, name: &str) -> bool {
        is_loopback(name)
            || ip_of(name) == Some(self.address.ip())
            || match &self.public {
                Some(public) => split(public).0.eq_ignore_ascii_case(name),
                // The certificate decides: a browser goes no further under a name that it lacks.
                None => self.has_tls,
            }
    }

    fn is_own(&self, origin: &str, host: &str) -> bool {
        let Some((scheme, authority)) = origin.split_once("://") else { return false };
        if let Some(public) = &self.public
            && split(public).0.eq_ignore_ascii_case(split(authority).0)
        {
            return scheme == "https" && public.eq_ignore_ascii_case(authority);
        }
        let ((name, port), (host_name, host_port)) = (split(authority), split(host));
        scheme == if self.has_tls { "https" } else { "http" }
            && port == host_port
            && (name.eq_ignore_ascii_case(host_name) || is_loopback(name) && is_loopback(host_name))
    }
}

fn authority_of(url: &str) -> Option<String> {
    let url: Uri = url.parse().ok()?;
    let authority = url.authority()?.as_str();
    let is_plain = url.path() == "/" && url.query().is_none() && !authority.contains('@');
    (url.scheme_str() == Some("https") && is_plain)
        .then(|| authority.strip_suffix(":443").unwrap_or(authority).to_owned())
}

/// Into name and port.
fn split(authority: &str) -> (&str, &str) {
    let with_port = authority.rsplit_once(':');
    with_port
        .filter(|(_, port)| port.bytes().all(|b| b.is_ascii_digit()))
        .unwrap_or((authority, ""))
}

fn ip_of(name: &str) -> Option<IpAddr> {
    name.trim_matches(['[', ']']).parse().ok()
}

/// Whether a URL's host name can only mean this machine.
pub fn is_loopback(name: &str) -> bool {
    name.eq_ignore_ascii_case("localhost") || ip_of(name).is_some_and(|ip| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn site(address: &str, public_url: Option<&str>) -> Result<Site, StartError> {
        let public_url = public_url.map(Into::into);
        Site::new(
            address.parse().unwrap(),
            &Settings { max_request_bytes: 1, public_url, tls: None },
        )
    }

    #[test]
    fn only_loopback_goes_without_tls() {
        assert!(site("[::1]:7420", None).is_ok());
        assert!(matches!(site("0.0.0.0:7420", None), Err(StartError::NeedsTls(_))));
        assert!(site("0.0.0.0:7420", Some("https://ambit.example")).is_ok());
        for url in ["http://ambit.example", "ambit.example", "https://ambit.example/a"] {
            assert!(matches!(site("0.0.0.0:1", Some(url)), Err(StartError::BadPublicUrl)), "{url}");
        }
    }

    #[test]
    fn only_its_own_hosts_and_origins_are_answered() {
        let site = site("127.0.0.1:7420", Some("https://ambit.example:443/")).unwrap();
        for (host, origin, answered) in [
            ("127.0.0.1:7420", None, true),
            ("LOCALHOST:9000", None, true),
            ("[::1]", None, true),
            ("127.0.0.1:7420", Some("http://localhost:7420"), true),
            ("ambit.example", Some("https://ambit.example"), true),
            ("127.0.0.1:7420", Some("https://ambit.example"), true),
            ("", None, false),
            ("other.example:7420", None, false),
            ("localhost.other.example", None, false),
            ("ambit.example", Some("http://ambit.example"), false),
            ("localhost:7420", Some("http://localhost:3000"), false),
            ("localhost:7420", Some("http://other.example:7420"), false),
            ("localhost:7420", Some("null"), false),
        ] {
            let mut headers = HeaderMap::from_iter([(HOST, host.parse().unwrap())]);
            headers.extend(origin.map(|origin: &str| (ORIGIN, origin.parse().unwrap())));
            assert_eq!(site.check(&headers).is_ok(), answered, "{host} {origin:?}");
        }
    }
}
