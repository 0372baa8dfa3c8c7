//! `ambit hook`: relays one event to the server, and blocks the tool unless it hears back.
//!
//! It runs twice for each tool that the agent uses, so it reads no policy and no data folder, and
//! starts without the other commands' parsers and threads.

use std::{
    env,
    io::{self, Write},
    panic,
    path::PathBuf,
    process::ExitCode,
    time::Duration,
};

use ambit_core::Span;
use ambit_server::ProblemDetails;
use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use clap::Parser;
use http::Request;
use http_body_util::BodyExt;
use tokio::{
    io::AsyncReadExt,
    time::{Instant, timeout_at},
};

use super::{Dialect, token_variable};
use crate::{
    access::token_server,
    client::{Client, Credential, Refused, Server, encoded, read},
    files::clients,
    output::{note, safe},
    project::read_text,
};

/// What all four clients take as "do not run the tool". They run it after any other failure.
const BLOCK: u8 = 2;
const MAX_EVENT_BYTES: usize = 64 << 20;

#[derive(Parser, Clone)]
#[command(name = "ambit hook", bin_name = "ambit hook")]
pub struct Args {
    /// claude-code, codex, cursor or gemini-cli
    #[arg(ignore_case = true, hide_possible_values = true)]
    client: clients::Client,
    /// Take the token from AMBIT_TOKEN_<AGENT> [default: from AMBIT_TOKEN]
    #[arg(long)]
    agent: Option<String>,
    /// Take the token from this file
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The server [default: AMBIT_URL, or the usual address]
    #[arg(long)]
    url: Option<String>,
    /// The project's folder [default: the one that the client names, or else the current one]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Block after this long. Keep it below the client's own timeout
    #[arg(long, value_name = "DURATION", default_value = "55s")]
    deadline: Span,
}

/// Runs the hook, if that is what the command line asks for.
pub fn if_asked() -> Option<ExitCode> {
    let is_asked = env::args_os().nth(1)? == "hook";
    is_asked.then(|| Args::parse_from(env::args_os().skip(1)).run())
}

impl Args {
    pub fn run(&self) -> ExitCode {
        let relayed = panic::catch_unwind(panic::AssertUnwindSafe(|| {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let relayed = runtime.block_on(self.relay());
            // Dropping it would wait for a read of standard input that may never return.
            runtime.shutdown_background();
            relayed
        }));
        let Err(error) = relayed.unwrap_or_else(|_| Err(anyhow!("the hook failed"))) else {
            return ExitCode::SUCCESS;
        };
        note(safe(&format!("Ambit could not judge this call, so it did not run: {error:#}.")));
        note("Stop, and tell the user.");
        ExitCode::from(BLOCK)
    }

    async fn relay(&self) -> Result<()> {
        let (dialect, mut event) = (Dialect::of(self.client)?, Vec::new());
        let deadline = Instant::now() + Duration::from(self.deadline);
        let late = |what: &str| anyhow!("{what} within {}", self.deadline);
        let mut input = tokio::io::stdin().take(MAX_EVENT_BYTES as u64 + 1);
        let was_read = timeout_at(deadline, input.read_to_end(&mut event)).await;
        was_read.map_err(|_| late("no event came"))??;
        ensure!(event.len() <= MAX_EVENT_BYTES, "the event is larger than 64 MiB");
        let event = Bytes::from(event);
        let reply = timeout_at(deadline, self.send(&dialect, event.clone())).await;
        let reply = match reply.unwrap_or_else(|_| Err(late("the server did not answer"))) {
            Ok(reply) => reply,
            // Blocking now would only hide from the agent what has happened already.
            Err(error) if is_after_tool(&dialect, &event) => {
                note(safe(&format!("Ambit was not told the outcome: {error:#}.")));
                Bytes::from_static(b"{}")
            }
            Err(error) => return Err(error),
        };
        let mut output = io::stdout().lock();
        output.write_all(&reply)?;
        Ok(output.flush()?)
    }

    async fn send(&self, dialect: &Dialect, event: Bytes) -> Result<Bytes> {
        let client =
            Client { server: self.server()?, credential: Credential::Token(self.token()?) };
        let named = || env::var_os(dialect.project_variable?).filter(|it| !it.is_empty());
        let project = self.project.clone().or_else(|| named().map(Into::into));
        let project = project.map_or_else(env::current_dir, std::path::absolute)?;
        let home = env::home_dir().context("there is no home folder")?;
        let [project, home] = [project, home].map(|it| encoded(&it.to_string_lossy()).to_string());
        let path = format!("/v1/hooks/{}?project={project}&home={home}", dialect.name);
        let response = client.exchange(Request::post(path).body(event.into())?).await?;
        if response.status().is_success() && response.headers().contains_key("ambit-status") {
            return Ok(response.into_body().collect().await?.to_bytes());
        }
        match read::<ProblemDetails>(response.into_body()).await {
            Ok(details) => Err(Refused(details).into()),
            Err(_) => bail!("{} answered, and not as Ambit does", client.server),
        }
    }

    fn server(&self) -> Result<Server> {
        let Some(url) = &self.url else { return token_server() };
        let server = Server::parse(url).context("--url must look like http://127.0.0.1:7420")?;
        ensure!(server.is_private(), "the token would cross the network in the clear");
        Ok(server)
    }

    fn token(&self) -> Result<String> {
        if let Some(file) = &self.token_file {
            return Ok(read_text(file)?.trim().into());
        }
        let variable = self.agent.as_deref().map_or("AMBIT_TOKEN".into(), token_variable);
        let token = env::var(&variable).ok().filter(|token| !token.trim().is_empty());
        Ok(token
            .with_context(|| format!("the client was started without {variable}"))?
            .trim()
            .into())
    }
}

fn is_after_tool(dialect: &Dialect, event: &[u8]) -> bool {
    #[derive(serde::Deserialize)]
    struct Event {
        hook_event_name: String,
    }
    serde_json::from_slice(event)
        .is_ok_and(|event: Event| dialect.after.contains(&event.hook_event_name.as_str()))
}
