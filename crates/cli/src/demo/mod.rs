//! `demo`: the real runtime in front of a sample business.

mod agent;
mod history;
mod shop;
mod story;
mod telling;
mod visit;

use std::{
    env, fs,
    net::SocketAddr,
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use ambit_ledger::{Break, Verified, verify};
use ambit_runtime::{
    DataFolder, Runtime,
    api::{IssueToken, LedgerKey},
};
use ambit_server::{Listener, Settings};
use anyhow::{Context, Result};
use clap::Subcommand;
use serde::Serialize;
use tokio::sync::oneshot;

use self::{agent::Agent, history::Cast, story::Story, visit::Stage};
use crate::{
    access::DEFAULT_ADDRESS,
    client::{Client, Credential, Server},
    host::{
        process::{self, Signals},
        serve::{self, MAX_REQUEST_BYTES, MAX_RESULT_BYTES},
        tenants,
    },
    output::Output,
    project::{DEFAULT_CONFIG, Project},
    remote::ledger,
};

const POLICY: &str = include_str!("ambit.yaml");
const DATA: &str = "data";

#[derive(Subcommand)]
pub enum Command {
    /// See Ambit govern a scripted agent in a sample business. It needs no set-up
    Demo {
        /// End after the ten requests, and do not stay up
        #[arg(long)]
        exit: bool,
        /// The loopback port [default: 7420, or a free one if that is taken]
        #[arg(long)]
        port: Option<u16>,
    },
    /// The demo's MCP server
    #[command(hide = true)]
    DemoShop,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    url: String,
    data: PathBuf,
    #[serde(flatten)]
    story: Story,
    reached_the_shop: Vec<String>,
    ledger: Verified,
    tampered: Break,
    /// To the console, if the demo stays up.
    #[serde(skip_serializing_if = "Option::is_none")]
    sign_in: Option<String>,
}

impl Command {
    pub async fn run(self, out: &Output) -> Result<ExitCode> {
        match self {
            Self::Demo { exit, port } => demo(out, exit, port).await?,
            Self::DemoShop => shop::serve()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn demo(out: &Output, exit: bool, port: Option<u16>) -> Result<()> {
    process::log_to_stderr(tracing::Level::ERROR);
    let mut signals = Signals::catch()?;
    let folder = tempfile::Builder::new().prefix("ambit-").tempdir();
    let folder = folder.context("cannot make a temporary folder")?;
    let listener = listen(port).await?;
    let url = listener.url();
    let runtime = serve::open(&folder.path().join(DATA), None, &listener, MAX_RESULT_BYTES).await?;

    let stage = Arc::new(Stage::default());
    let listener = listener.with_pages(ambit_console::router(runtime.clone(), Some(stage.clone())));

    let (stop, stopped) = oneshot::channel::<()>();
    let server =
        tokio::spawn(listener.serve(runtime.clone(), async { stopped.await.unwrap_or(()) }));
    let shown = async {
        let (mut report, cast) = perform(&runtime, folder.path(), url).await?;
        if !exit {
            history::live_through(&cast).await.context("the shop's day could not be played")?;
            stage.open(cast.support, cast.policy, &report.story.requests);
            tokio::spawn(history::go_on(cast.stockroom));
            report.sign_in = Some(runtime.sign_in_link("teashop", "visitor").await?.url);
        }
        match out.json {
            true => out.data(&report)?,
            false => telling::tell(out, &report)?,
        }
        if !exit {
            if !out.json {
                telling::invite(out, &report, &folder.path().join(DEFAULT_CONFIG))?;
            }
            signals.next().await;
        }
        Ok(())
    };
    let shown = shown.await;
    drop(stop);
    server.await?;
    shown
}

/// At the usual address, or on a free port if that is taken.
async fn listen(port: Option<u16>) -> Result<Listener> {
    let settings = Settings { max_request_bytes: MAX_REQUEST_BYTES, public_url: None, tls: None };
    let usual: SocketAddr = DEFAULT_ADDRESS.parse()?;
    match Listener::bind((usual.ip(), port.unwrap_or(usual.port())).into(), settings.clone()).await
    {
        Err(_) if port.is_none() => Ok(Listener::bind((usual.ip(), 0).into(), settings).await?),
        bound => Ok(bound?),
    }
}

async fn perform(runtime: &Arc<Runtime>, folder: &Path, url: String) -> Result<(Report, Cast)> {
    let (policy, data) = (folder.join(DEFAULT_CONFIG), folder.join(DATA));
    fs::write(
        &policy,
        POLICY.replace("AMBIT_BINARY", &serde_json::to_string(&env::current_exe()?)?),
    )?;
    tenants::serve(runtime, std::slice::from_ref(&policy)).await?;

    let server = Server::parse(&url).context("the listener has no URL")?;
    let host = runtime.identify(&DataFolder::at(&data).host_credential(None, None)?).await?;
    let client = async |name: &str| {
        let issued = host.issue_token(IssueToken { name: name.into(), expires_in: None }).await?;
        let token = issued.token.context("no token came back")?;
        anyhow::Ok(Client { server: server.clone(), credential: Credential::Token(token) })
    };
    let cast = Cast {
        support: Agent(client("support").await?),
        stockroom: client("stockroom").await?,
        newsletter: client("newsletter").await?,
        helpdesk: client("helpdesk").await?,
        omar: client("omar").await?.into(),
        dana: client("dana").await?,
        policy: Project::read(&policy)?.source,
    };
    let story = story::play(&cast.support, &cast.omar, cast.policy.clone()).await?;

    let journal = fs::read_to_string(folder.join(shop::JOURNAL))?;
    let reached_the_shop = journal.lines().map(Into::into).collect();
    let (ledger, tampered) = check_ledger(&cast.dana, &folder.join("ledger.jsonl")).await?;
    Ok((Report { url, data, story, reached_the_shop, ledger, tampered, sign_in: None }, cast))
}

/// Verifies an export, and then a copy in which the rejection reads as an approval.
async fn check_ledger(auditor: &Client, file: &Path) -> Result<(Verified, Break)> {
    ledger::export(auditor, file).await?;
    let keys = [auditor.get::<LedgerKey>("/v1/ledger/key").await?.key.parse()?];
    let export = fs::read_to_string(file)?;
    let verified = verify(export.as_bytes(), &keys, None).context("the ledger does not verify")?;
    let forged = export.replacen("rejected", "approved", 1);
    let broken =
        verify(forged.as_bytes(), &keys, None).err().context("a forgery went unnoticed")?;
    Ok((verified, broken))
}
