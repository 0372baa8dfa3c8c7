//! An HTTP server whose every answer a test writes itself, when it chooses to.

use std::{collections::HashMap, time::Duration};

use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    sync::{Mutex, mpsc},
};

pub struct Peer {
    pub url: String,
    arrived: Mutex<mpsc::UnboundedReceiver<Exchange>>,
}

/// Dropping it closes the connection.
pub struct Exchange {
    pub target: String,
    pub headers: HashMap<String, String>,
    pub body: String,
    socket: BufReader<TcpStream>,
}

/// The deadline only keeps a failing test from hanging.
pub async fn patiently<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(40), work).await.expect("it never happened")
}

impl Peer {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, (arrive, arrived)) =
            (format!("http://{}", listener.local_addr().unwrap()), mpsc::unbounded_channel());
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let arrive = arrive.clone();
                tokio::spawn(
                    async move { Exchange::read(socket).await.map(|it| arrive.send(it).ok()) },
                );
            }
        });
        Self { url, arrived: Mutex::new(arrived) }
    }

    pub async fn next(&self) -> Exchange {
        patiently(self.arrived.lock().await.recv()).await.unwrap()
    }

    pub async fn has_nothing_more(&self) -> bool {
        self.arrived.lock().await.is_empty()
    }
}

impl Exchange {
    async fn read(socket: TcpStream) -> Option<Self> {
        let (mut socket, mut head) = (BufReader::new(socket), String::new());
        while !head.ends_with("\r\n\r\n") {
            socket.read_line(&mut head).await.ok().filter(|read| *read > 0)?;
        }
        let pairs = head.lines().filter_map(|line| line.split_once(": "));
        let headers: HashMap<String, String> = pairs.map(|(k, v)| (k.into(), v.into())).collect();
        let mut body = vec![0; headers["content-length"].parse().unwrap()];
        socket.read_exact(&mut body).await.ok()?;
        let target = head.split(' ').nth(1)?.into();
        Some(Self { target, headers, body: String::from_utf8(body).unwrap(), socket })
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub async fn write(&mut self, text: &str) {
        self.socket.write_all(text.as_bytes()).await.unwrap();
    }

    async fn begin(&mut self, status: u16, kind: &str) {
        let headers = "connection: close\r\nretry-after: 7\r\nopenai-organization: org-private";
        self.write(&format!("HTTP/1.1 {status} X\r\ncontent-type: {kind}\r\n{headers}\r\n\r\n"))
            .await;
    }

    pub async fn answer(&mut self, status: u16, body: impl ToString) {
        self.begin(status, "application/json").await;
        self.write(&body.to_string()).await;
        self.socket.shutdown().await.ok();
    }

    pub async fn begin_stream(&mut self) {
        self.begin(200, "text/event-stream").await;
    }

    pub async fn hung_up(&mut self) {
        assert_eq!(patiently(self.socket.read(&mut [0])).await.unwrap_or(0), 0);
    }
}
