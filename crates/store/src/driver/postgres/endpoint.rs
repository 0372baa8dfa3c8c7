//! From a `postgres://` URL to where to connect, and how securely.

use std::{net::IpAddr, sync::Arc, time::Duration};

use percent_encoding::percent_decode_str;
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::{
    Config,
    config::{Host, SslMode},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{Result, fault};

#[derive(Clone)]
pub(super) struct Endpoint {
    pub config: Config,
    pub tls: MakeRustlsConnect,
}

impl Endpoint {
    /// Off this machine TLS is required unless `sslmode=disable` says otherwise, and wherever TLS
    /// is used the certificate and host name are verified.
    pub fn parse(url: &str) -> Result<Self> {
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(fault("the database URL must start with postgres://"));
        }
        // The rest of a password would be taken for a host or an option, and quoted in an error.
        if url.matches('@').count() > 1 {
            return Err(fault("the database URL has more than one `@`; write the others as %40"));
        }
        // A password may hold a `?`.
        let (user, place) = url.split_at(url.find('@').unwrap_or(0));
        let (place, query) = place.split_once('?').unwrap_or((place, ""));
        let (mut mode, mut roots, mut others) = (None, None, Vec::new());
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            match parameter.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", "system")) => {}
                Some(("sslrootcert", path)) => {
                    roots = Some(percent_decode_str(path).decode_utf8_lossy())
                }
                _ => others.push(parameter),
            }
        }
        let config = format!("{user}{place}?{}", others.join("&")).parse::<Config>();
        let mut config = config
            .map_err(|error| fault(format!("the database URL: {}", super::describe(&error))))?;
        let is_local = config.get_hosts().iter().all(is_local)
            && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        let mode = match mode {
            Some("disable") => SslMode::Disable,
            None | Some("allow" | "prefer") if is_local && roots.is_none() => SslMode::Disable,
            None | Some("allow" | "prefer" | "require" | "verify-ca" | "verify-full") => {
                SslMode::Require
            }
            Some(other) => return Err(fault(format!("`{other}` is not an sslmode"))),
        };
        config.ssl_mode(mode).application_name("ambit").keepalives_idle(Duration::from_secs(30));
        Ok(Self { config, tls: MakeRustlsConnect::new(tls(mode, roots.as_deref())?) })
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Unix(_) => true,
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
    }
}

fn tls(mode: SslMode, roots_file: Option<&str>) -> Result<ClientConfig> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(fault)?;
    let mut roots = RootCertStore::empty();
    match roots_file {
        None if mode != SslMode::Disable => {
            return Ok(builder.with_platform_verifier().map_err(fault)?.with_no_client_auth());
        }
        None => {}
        Some(path) => {
            let unreadable =
                |cause: &dyn std::fmt::Display| fault(format!("sslrootcert {path}: {cause}"));
            for certificate in
                CertificateDer::pem_file_iter(path).map_err(|error| unreadable(&error))?
            {
                roots
                    .add(certificate.map_err(|error| unreadable(&error))?)
                    .map_err(|error| unreadable(&error))?;
            }
        }
    }
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_or_an_explicit_choice_goes_without_tls() {
        for (url, want) in [
            ("postgres://u@localhost/d", SslMode::Disable),
            ("postgres://u@%2Frun%2Fpostgresql/d", SslMode::Disable),
            ("postgres://u@127.0.0.1/d?sslmode=verify-full", SslMode::Require),
            ("postgres://u@db.example/d", SslMode::Require),
            ("postgres://u@db.example/d?sslmode=prefer&connect_timeout=3", SslMode::Require),
            ("postgres://u@db.example/d?sslmode=disable", SslMode::Disable),
        ] {
            assert_eq!(Endpoint::parse(url).unwrap().config.get_ssl_mode(), want, "{url}");
        }
    }
}
