//! `serve`.

use std::{
    net::{SocketAddr, ToSocketAddrs},
    path::{Path, PathBuf},
    sync::Arc,
};

use ambit_runtime::{DataFolder, Runtime};
use ambit_server::{Listener, TlsFiles};
use anyhow::{Result, bail};
use clap::Args;
use tokio::sync::oneshot;
use tracing::info;

use super::{
    custody::Place,
    edits,
    process::{self, Signals},
    tenants,
};
use crate::{access::DEFAULT_ADDRESS, output::Output, project::DEFAULT_CONFIG};

pub const MAX_REQUEST_BYTES: usize = 16 << 20;
pub const MAX_RESULT_BYTES: usize = 64 << 20;

#[derive(Args)]
pub struct Serve {
    /// A tenant's policy; repeat it for more tenants
    #[arg(short, long, value_name = "FILE", default_value = DEFAULT_CONFIG)]
    config: Vec<PathBuf>,
    #[command(flatten)]
    place: Place,
    /// Any address but loopback needs --tls-cert or --public-url. Port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS, value_parser = address)]
    listen: SocketAddr,
    /// The certificate chain, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The https:// address that people and clients use [default: http://localhost:PORT]. Without --tls-cert, it declares a proxy that has TLS
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// The largest request, in bytes, KiB, MiB or GiB [default: 16MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_request_size: Option<usize>,
    /// The largest result from an upstream [default: 64MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_result_size: Option<usize>,
    #[command(flatten)]
    monitoring: super::monitoring::Monitoring,
}

impl Serve {
    pub async fn run(self, out: &Output) -> Result<()> {
        self.monitoring.start_logging();
        process::allow_many_files();
        let mut signals = Signals::catch()?;
        tenants::check_files(&self.config)?;
        let data_dir = self.place.data_dir()?;
        let listener = Listener::bind(self.listen, self.listener_settings()).await?;
        let url = listener.url();
        let max_result_bytes = self.max_result_size.unwrap_or(MAX_RESULT_BYTES);
        let runtime =
            open(&data_dir, self.place.database.clone(), &listener, max_result_bytes).await?;

        let start = async {
            self.monitoring.start_tracing(&runtime)?;
            tenants::serve(&runtime, &self.config).await?;
            self.config.iter().for_each(|path| edits::watch(runtime.clone(), path.clone()));
            info!("data is in {}; agents connect to {url}/mcp", data_dir.display());
            out.line(match out.json {
                true => serde_json::json!({"url": url}).to_string(),
                false => format!("Ambit is listening on {url}"),
            })?;
            super::sign_in::invite(&runtime).await
        };
        let started = tokio::select! {
            started = start => started,
            () = signals.next() => Err(anyhow::anyhow!("interrupted while starting")),
        };
        if started.is_err() {
            runtime.shutdown().await;
            return started;
        }

        let listener = listener.with_pages(ambit_console::router(runtime.clone(), None));
        let (stop, stopped) = oneshot::channel();
        let insisted = async {
            signals.next().await;
            info!("shutting down once the calls in flight have ended; signal again to stop now");
            stop.send(()).ok();
            signals.next().await;
        };
        tokio::select! {
            () = listener.serve(runtime.clone(), async { stopped.await.unwrap_or(()) }) => {
                runtime.flush_traces().await;
                Ok(())
            }
            () = insisted => bail!("stopped at once; effects in flight will be recorded as unknown"),
        }
    }

    fn listener_settings(&self) -> ambit_server::Settings {
        let tls = self.tls_cert.clone().zip(self.tls_key.clone());
        ambit_server::Settings {
            max_request_bytes: self.max_request_size.unwrap_or(MAX_REQUEST_BYTES),
            public_url: self.public_url.clone(),
            tls: tls.map(|(certificate, key)| TlsFiles { certificate, key }),
        }
    }
}

/// Opens the folder, and says at once where its server listens, so that commands wait for it there.
pub async fn open(
    data_dir: &Path,
    database: Option<String>,
    listener: &Listener,
    max_result_bytes: usize,
) -> Result<Arc<Runtime>> {
    let settings = ambit_runtime::Settings {
        data_dir: data_dir.to_owned(),
        database,
        max_result_bytes,
        public_url: listener.public_url(),
    };
    let runtime = Runtime::open(settings).await?;
    DataFolder::at(data_dir).announce(&listener.url())?;
    Ok(runtime)
}

fn address(text: &str) -> Result<SocketAddr, String> {
    // `localhost` has two addresses, and clients try IPv4.
    let found = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| format!("an address looks like {DEFAULT_ADDRESS}"))
}

fn size(text: &str) -> Result<usize, &'static str> {
    let units = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10), ("", 1)];
    let bytes = units.iter().find_map(|(unit, size)| {
        text.strip_suffix(unit)?.trim().parse::<usize>().ok()?.checked_mul(*size)
    });
    bytes.filter(|bytes| *bytes > 0).ok_or("a size looks like 65536, 512KiB or 16MiB")
}
