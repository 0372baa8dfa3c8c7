//! `token`, `tokens` and `revoke`. They also work while no server runs.

use std::path::PathBuf;

use ambit_core::{Span, TokenId};
use ambit_runtime::{
    Caller, Runtime, Settings,
    api::{IssueToken, Page, TokenView},
};
use anyhow::{Context, Result};
use clap::Args;

use super::serve::MAX_RESULT_BYTES;
use crate::{
    access::{Access, Route},
    client::Authority,
    output::Output,
    remote::words::relative,
};

#[derive(Args)]
pub struct Token {
    /// A person, service or agent
    #[arg(value_name = "NAME")]
    holder: String,
    /// Such as 12h or 90d [default: 30d for a person, and no expiry for others]
    #[arg(long, value_name = "DURATION")]
    expires_in: Option<Span>,
    #[command(flatten)]
    access: Access,
}

impl Token {
    pub async fn run(self, out: &Output) -> Result<()> {
        let body = IssueToken { name: self.holder.into(), expires_in: self.expires_in };
        let issued: TokenView = match self.access.route(None)? {
            Route::Server(client) => client.post("/v1/tokens", &body).await?,
            Route::Idle(path, host) => {
                in_process(path, host, async |it| it.issue_token(body).await).await?
            }
        };
        out.show(&issued, || out.line(issued.token.as_ref().context("no token came back")?))
    }
}

#[derive(Args)]
pub struct Tokens {
    #[command(flatten)]
    access: Access,
}

impl Tokens {
    pub async fn run(self, out: &Output) -> Result<()> {
        let tokens: Page<TokenView> = match self.access.route(None)? {
            Route::Server(client) => client.get("/v1/tokens").await?,
            Route::Idle(path, host) => {
                in_process(path, host, async |it| it.tokens().await).await?.into()
            }
        };
        out.show(&tokens, || {
            if tokens.items.is_empty() {
                let issue = self.access.command("token NAME");
                return out.line(format_args!("There are no tokens. `{issue}` issues one."));
            }
            let rows = tokens.items.iter().map(|token| {
                let expiry = match token.expires_at {
                    _ if token.revoked => "revoked".into(),
                    Some(time) => relative(time),
                    None => "never".into(),
                };
                [
                    token.token_id.to_string(),
                    token.holder.to_string(),
                    token.form.to_string(),
                    relative(token.issued_at),
                    expiry,
                ]
            });
            out.table(["token", "holder", "form", "issued", "expires"], rows)
        })
    }
}

#[derive(Args)]
pub struct Revoke {
    /// As `ambit tokens` lists it
    id: TokenId,
    #[command(flatten)]
    access: Access,
}

impl Revoke {
    pub async fn run(self, out: &Output) -> Result<()> {
        let id = self.id;
        let token: TokenView = match self.access.route(None)? {
            Route::Server(client) => client.delete(&format!("/v1/tokens/{id}")).await?,
            Route::Idle(path, host) => {
                in_process(path, host, async |it| it.revoke_token(id).await).await?
            }
        };
        out.show(&token, || out.line(format_args!("Revoked {id}, of {}.", token.holder)))
    }
}

async fn in_process<T>(
    data_dir: PathBuf,
    authority: Authority,
    operation: impl AsyncFnOnce(Caller) -> ambit_runtime::Result<T>,
) -> Result<T> {
    // First, so that a folder which was never served is left as it is.
    let bearer = authority.bearer()?;
    let database = std::env::var("AMBIT_DATABASE").ok();
    let settings = Settings {
        data_dir,
        database,
        max_result_bytes: MAX_RESULT_BYTES,
        public_url: String::new(),
    };
    let runtime = Runtime::open(settings).await?;
    let done = async {
        runtime.attach_stored_tenants().await?;
        operation(runtime.identify(&bearer).await?).await
    };
    let done = done.await;
    runtime.shutdown().await;
    Ok(done?)
}
