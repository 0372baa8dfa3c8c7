//! Giving an agent one case: as a command's standard input, or as a POST to a URL.

use std::{
    net::TcpStream,
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::{Request, Uri};
use http_body_util::{BodyExt, Limited};
use serde::Serialize;
use serde_json::Value;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Command,
    time::timeout,
};

use crate::client::{Client, Credential, Server};

const MAX_ANSWER_BYTES: usize = 16 << 20;

pub enum Driver {
    Command(String, Vec<String>),
    Url(Server, String),
}

/// All that the agent is told. What is expected of it is not among it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Assignment<'a> {
    pub id: &'a str,
    pub input: &'a Value,
    pub url: &'a str,
    pub mcp_url: String,
    pub token: &'a str,
    pub packet: Option<&'a ambit_core::packet::Packet>,
}

pub struct Answered {
    /// Or why there is none.
    pub answer: Result<String, String>,
    pub took: Duration,
}

impl Driver {
    pub fn at(url: &str) -> Result<Self> {
        let parts = || {
            let url: Uri = url.parse().ok()?;
            let server = Server::parse(&format!("{}://{}", url.scheme_str()?, url.authority()?))?;
            let usual = if url.scheme_str() == Some("https") { 443 } else { 80 };
            let address = format!("{}:{}", url.host()?, url.port_u16().unwrap_or(usual));
            Some((server, address, url.path_and_query()?.to_string()))
        };
        let (server, address, path) =
            parts().context("--url must look like http://127.0.0.1:8000/run")?;
        ensure!(
            server.is_local(),
            "a run's gate is on loopback, so the agent must be on this host"
        );
        // Or every case would fail, and the run would cost the agent its license.
        TcpStream::connect(address).with_context(|| format!("cannot reach {server}"))?;
        Ok(Self::Url(server, path))
    }

    /// An error is the run's fault, such as a command that does not exist, and not the case's.
    pub async fn drive(&self, assignment: &Assignment<'_>, patience: Duration) -> Result<Answered> {
        let (start, body) = (Instant::now(), serde_json::to_string(assignment)? + "\n");
        let answer = match self {
            Self::Command(program, arguments) => {
                let mut command = Command::new(program);
                command.args(arguments).env("AMBIT_URL", assignment.url).env_remove("AMBIT_DATA");
                command
                    .env("AMBIT_MCP_URL", &assignment.mcp_url)
                    .env("AMBIT_TOKEN", assignment.token);
                command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
                let child = command.kill_on_drop(true).spawn();
                let child = child.with_context(|| format!("cannot run `{program}`"))?;
                timeout(patience, converse(child, body)).await
            }
            Self::Url(server, path) => {
                let credential = Credential::Token(assignment.token.into());
                let client = Client { server: server.clone(), credential };
                timeout(patience, post(&client, path, body)).await
            }
        };
        let answer = answer.unwrap_or_else(|_| Err(anyhow!("it did not answer in time")));
        Ok(Answered { answer: answer.map_err(|why| format!("{why:#}")), took: start.elapsed() })
    }
}

async fn converse(mut child: tokio::process::Child, body: String) -> Result<String> {
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    // An agent need not read its input, since the environment has what it needs.
    let tell = async { stdin?.write_all(body.as_bytes()).await.ok() };
    let (_, answer, log) = tokio::join!(tell, text_of(stdout), text_of(stderr));
    let status = child.wait().await?;
    if !status.success() {
        bail!("it ended with {status}: {}", log?.trim().lines().last().unwrap_or_default());
    }
    answer
}

/// What is past the limit is read and dropped, so that the agent is not left blocked.
async fn text_of(stream: Option<impl AsyncRead + Unpin>) -> Result<String> {
    let (mut stream, mut bytes) = (stream.context("its output is closed")?, Vec::new());
    (&mut stream).take(MAX_ANSWER_BYTES as u64).read_to_end(&mut bytes).await?;
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

async fn post(client: &Client, path: &str, body: String) -> Result<String> {
    let response = client.exchange(Request::post(path).body(body.into())?).await?;
    ensure!(response.status().is_success(), "it answered {}", response.status());
    let bytes = Limited::new(response.into_body(), MAX_ANSWER_BYTES).collect().await;
    Ok(String::from_utf8_lossy(&bytes.map_err(|error| anyhow!(error))?.to_bytes()).into())
}
