//! The network between one node and a test's database, with faults to order.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};

use crate::Database;

/// What becomes of a commit whose connection breaks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Lost,
    Stored,
}

pub struct Proxy {
    url: String,
    faults: Arc<Faults>,
    listener: AbortHandle,
}

#[derive(Default)]
struct Faults {
    is_cut: watch::Sender<bool>,
    doomed: Mutex<Option<(&'static str, Fate)>>,
}

impl Proxy {
    pub async fn to(database: &Database) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (target, own) = (database.address().to_owned(), listener.local_addr().unwrap());
        let (url, faults) = (database.url().replace(&target, &own.to_string()), Arc::default());
        let shared = Arc::clone(&faults);
        let listener = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((node, _)) = listener.accept().await {
                connections.spawn(relay(node, target.clone(), Arc::clone(&shared)));
            }
        });
        Self { url, faults, listener: listener.abort_handle() }
    }

    /// The database's URL, by way of this proxy.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// While it is cut nothing passes, and neither side is told.
    pub fn set_cut(&self, is_cut: bool) {
        self.faults.is_cut.send_replace(is_cut);
    }

    /// Breaks the connection of the next commit that writes this text.
    pub fn break_commit_of(&self, text: &'static str, fate: Fate) {
        *self.faults.doomed.lock() = Some((text, fate));
    }

    pub fn has_broken_it(&self) -> bool {
        self.faults.doomed.lock().is_none()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.listener.abort();
    }
}

async fn relay(mut node: TcpStream, target: String, faults: Arc<Faults>) -> Option<()> {
    let mut server = TcpStream::connect(target).await.ok()?;
    node.set_nodelay(true).and(server.set_nodelay(true)).ok()?;
    let ((from_node, to_node), (from_server, to_server)) = (node.split(), server.split());
    let is_doomed = AtomicBool::new(false);
    let request_passes = |bytes: &[u8]| {
        let doomed = faults.doomed.lock().take_if(|(text, _)| contains(bytes, text));
        is_doomed.fetch_or(doomed.is_some(), SeqCst);
        !matches!(doomed, Some((_, Fate::Lost)))
    };
    let answer_passes = |bytes: &[u8]| !(is_doomed.load(SeqCst) && contains(bytes, "COMMIT\0"));
    tokio::select! {
        ended = pump(from_node, to_server, &faults, request_passes) => ended,
        ended = pump(from_server, to_node, &faults, answer_passes) => ended,
    }
}

async fn pump(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    faults: &Faults,
    passes: impl Fn(&[u8]) -> bool,
) -> Option<()> {
    let (mut buffer, mut is_cut) = (vec![0; 256 << 10], faults.is_cut.subscribe());
    loop {
        let count = from.read(&mut buffer).await.unwrap_or(0);
        is_cut.wait_for(|is_cut| !is_cut).await.ok()?;
        if count == 0 || !passes(&buffer[..count]) {
            return None;
        }
        to.write_all(&buffer[..count]).await.ok()?;
    }
}

fn contains(bytes: &[u8], text: &str) -> bool {
    String::from_utf8_lossy(bytes).contains(text)
}
