//! How the listener is set up, and why it may refuse to start.

use std::{
    fmt::Display,
    io,
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio_rustls::TlsAcceptor;

#[derive(Clone, Debug)]
pub struct Settings {
    pub max_request_bytes: usize,
    /// The `https://` address by which clients know this server. Without `tls`, it declares a proxy.
    pub public_url: Option<String>,
    pub tls: Option<TlsFiles>,
}

/// PEM files.
#[derive(Clone, Debug)]
pub struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(
        "{0} can be reached from other machines, so it needs TLS: give --tls-cert and --tls-key, \
         or declare a proxy that has it with --public-url https://NAME"
    )]
    NeedsTls(SocketAddr),
    #[error("--public-url must be https://NAME or https://NAME:PORT, with no path")]
    BadPublicUrl,
    #[error("{} cannot be used for TLS: {why}", path.display())]
    Tls { path: PathBuf, why: String },
    #[error("cannot listen on {0}: {1}; choose another address with --listen")]
    Bind(SocketAddr, io::Error),
}

impl TlsFiles {
    pub(crate) fn acceptor(&self) -> Result<TlsAcceptor, StartError> {
        let chain = CertificateDer::pem_file_iter(&self.certificate).and_then(Iterator::collect);
        let chain = chain.map_err(unusable(&self.certificate))?;
        let key = PrivateKeyDer::from_pem_file(&self.key).map_err(unusable(&self.key))?;
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = rustls::ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(unusable(&self.certificate))?;
        Ok(Arc::new(config).into())
    }
}

fn unusable<E: Display>(path: &Path) -> impl FnOnce(E) -> StartError {
    |why| StartError::Tls { path: path.to_owned(), why: why.to_string() }
}
