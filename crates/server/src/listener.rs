//! Accepts connections, and hands each request to its door.

use std::{convert::Infallible, net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use ambit_runtime::{Code, Error, Runtime};
use axum::{
    Router,
    response::{IntoResponse, Response},
};
use http::Request;
use hyper::{
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::{Semaphore, watch},
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;

use crate::{
    Settings, StartError, metrics,
    rest::{self, Refusal},
    site::Site,
};
#[cfg(feature = "ai")]
use crate::{mcp::McpDoor, models};

const MAX_CONNECTIONS: usize = 10_000;
/// Connections past the limit, kept only long enough to be told so.
const SPARE_CONNECTIONS: usize = 256;
/// It also ends idle connections, so it outlasts the minute for which proxies reuse theirs.
const HEADER_DEADLINE: Duration = Duration::from_secs(75);
const HANDSHAKE_DEADLINE: Duration = Duration::from_secs(10);
/// For answers that are still being written when the runtime has shut down.
const LAST_WORDS: Duration = Duration::from_secs(5);

/// A bound address. Connections wait until [`Listener::serve`] is called.
pub struct Listener {
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
    site: Site,
    max_request_bytes: usize,
    pages: Router,
}

impl Listener {
    pub async fn bind(address: SocketAddr, settings: Settings) -> Result<Self, StartError> {
        let mut site = Site::new(address, &settings)?;
        let tls = settings.tls.as_ref().map(|files| files.acceptor()).transpose()?;
        let cannot_bind = |error| StartError::Bind(address, error);
        let socket = TcpListener::bind(address).await.map_err(cannot_bind)?;
        site.address = socket.local_addr().map_err(cannot_bind)?;
        Ok(Self {
            socket,
            tls,
            site,
            max_request_bytes: settings.max_request_bytes,
            pages: Router::new(),
        })
    }

    /// Serves these too. Their fallback answers a browser that asks for an unknown address.
    pub fn with_pages(self, pages: Router) -> Self {
        Self { pages, ..self }
    }

    /// Where a program on this host reaches it.
    pub fn url(&self) -> String {
        self.site.local_url()
    }

    /// Where people reach it.
    pub fn public_url(&self) -> String {
        self.site.public_url()
    }

    /// Serves until `stop` resolves, then shuts the runtime down and lets open requests finish.
    pub async fn serve(self, runtime: Arc<Runtime>, stop: impl Future<Output = ()>) {
        let Self { socket, tls, site, max_request_bytes, pages } = self;
        let doors = Arc::new(Doors {
            site,
            tls,
            runtime: runtime.clone(),
            max_request_bytes,
            #[cfg(feature = "ai")]
            mcp: McpDoor::new(runtime.clone(), max_request_bytes),
            rest: TowerToHyperService::new(rest::router(runtime.clone(), max_request_bytes, pages)),
        });
        let (closing, _) = watch::channel(());
        // Accepting goes on while calls drain, so that a stop can still be made.
        let drained = async {
            stop.await;
            runtime.shutdown().await;
        };
        tokio::select! {
            () = accept(socket, doors, &closing) => {}
            () = drained => {}
        }
        closing.send_replace(());
        timeout(LAST_WORDS, closing.closed()).await.ok();
    }
}

async fn accept(socket: TcpListener, doors: Arc<Doors>, closing: &watch::Sender<()>) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS + SPARE_CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        match socket.accept().await {
            Ok((stream, _)) => {
                let crowded = places.available_permits() < SPARE_CONNECTIONS;
                let connection = doors.clone().connect(stream, crowded, closing.subscribe());
                tokio::spawn(async move {
                    connection.await;
                    drop(place);
                });
            }
            Err(error) => {
                tracing::warn!("a connection could not be accepted: {error}");
                sleep(Duration::from_millis(250)).await;
            }
        }
    }
}

struct Doors {
    site: Site,
    tls: Option<TlsAcceptor>,
    runtime: Arc<Runtime>,
    max_request_bytes: usize,
    #[cfg(feature = "ai")]
    mcp: Arc<McpDoor>,
    rest: TowerToHyperService<Router>,
}

impl Doors {
    async fn connect(self: Arc<Self>, tcp: TcpStream, crowded: bool, closing: watch::Receiver<()>) {
        tcp.set_nodelay(true).ok();
        let Some(tls) = &self.tls else { return self.converse(tcp, crowded, closing).await };
        if let Ok(Ok(stream)) = timeout(HANDSHAKE_DEADLINE, tls.accept(tcp)).await {
            Box::pin(self.converse(stream, crowded, closing)).await;
        }
    }

    async fn converse(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        crowded: bool,
        mut closing: watch::Receiver<()>,
    ) {
        let service = service_fn(|request| self.answer(request, crowded));
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(HEADER_DEADLINE)
                .keep_alive(!crowded)
                .writev(false)
                .serve_connection(TokioIo::new(stream), service)
        );
        tokio::select! {
            biased;
            _ = connection.as_mut() => return,
            _ = closing.changed() => connection.as_mut().graceful_shutdown(),
        }
        connection.await.ok();
    }

    async fn answer(
        &self,
        request: Request<Incoming>,
        crowded: bool,
    ) -> Result<Response, Infallible> {
        let path = request.uri().path();
        let refusal = if crowded {
            let why = format!("the limit of {MAX_CONNECTIONS} connections is reached; try again");
            Some(Error::new(Code::Busy, why))
        } else if matches!(path, "/healthz" | "/readyz" | metrics::PATH) {
            // Load balancers and scrapers go by address, and these tell nothing without a token.
            None
        } else {
            self.site.check(request.headers()).err()
        };
        match refusal {
            Some(error) => Ok(Refusal::from(error).into_response()),
            #[cfg(feature = "ai")]
            None if path.starts_with(models::PREFIX) => {
                Ok(Box::pin(models::handle(&self.runtime, request, self.max_request_bytes)).await)
            }
            None if path == metrics::PATH => {
                Ok(Box::pin(metrics::handle(&self.runtime, request.headers())).await)
            }
            #[cfg(feature = "ai")]
            None if matches!(path, "/mcp" | "/mcp/") => Ok(self.mcp.clone().handle(request).await),
            None => self.rest.call(request).await,
        }
    }
}
