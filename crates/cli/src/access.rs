//! Which server a command speaks to, and as whom.

use std::{env, path::PathBuf};

use ambit_runtime::DataFolder;
use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use crate::client::{Authority, Client, Credential, Server};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7420";

#[derive(Args, Clone)]
#[command(next_help_heading = "On the server's own host, in place of AMBIT_URL and AMBIT_TOKEN")]
pub struct Access {
    /// Act as this person, on the authority of the data folder [default: the only person]
    #[arg(long = "as", value_name = "NAME", id = "as")]
    name: Option<String>,
    /// The server's data folder [default: AMBIT_DATA, or the user's state directory]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The tenant [default: the only one]
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,
}

pub enum Route {
    Server(Client),
    /// No server has the folder open.
    Idle(PathBuf, Authority),
}

impl Access {
    pub fn client(&self) -> Result<Client> {
        self.client_for(None)
    }

    /// `tenant` is the one that the command's own input names.
    pub fn client_for(&self, tenant: Option<&str>) -> Result<Client> {
        match self.route(tenant)? {
            Route::Server(client) => Ok(client),
            Route::Idle(path, _) => {
                bail!("no server is running on {}; start one with `ambit serve`", path.display())
            }
        }
    }

    pub fn route(&self, tenant: Option<&str>) -> Result<Route> {
        match env::var_os("AMBIT_TOKEN") {
            Some(token) if self.name.is_none() && self.data.is_none() => {
                self.with_token(token.to_string_lossy().trim()).map(Route::Server)
            }
            _ => self.on_host(tenant),
        }
    }

    fn with_token(&self, token: &str) -> Result<Client> {
        ensure!(!token.is_empty(), "AMBIT_TOKEN is empty; give it a token, or unset it");
        ensure!(self.tenant.is_none(), "AMBIT_TOKEN belongs to one tenant; leave --tenant out");
        let server = token_server()?;
        Ok(Client { server, credential: Credential::Token(token.to_owned()) })
    }

    fn on_host(&self, tenant: Option<&str>) -> Result<Route> {
        let path = data_dir(self.data.clone())?;
        let folder = DataFolder::at(&path);
        let own = folder.server_url().and_then(|url| Server::parse(&url));
        // Neither server may be picked in silence: one would be the wrong one to stop.
        if self.data.is_none()
            && let Some(named) = named_server()?
            && own.as_ref().map_or(!named.is_local(), |own| !own.is_same_as(&named))
        {
            bail!(
                "AMBIT_URL names {named}, which is not the server of {}\n\
                 Set AMBIT_TOKEN to use it, or name its folder with --data.",
                path.display()
            );
        }
        ensure!(
            path.is_dir(),
            "there is no data folder at {}\nStart a server with `ambit serve`, name its folder \
             with --data, or set AMBIT_URL and AMBIT_TOKEN.",
            path.display()
        );
        let tenant = self.tenant.as_deref().or(tenant).map(Into::into);
        let authority = Authority { folder, tenant, name: self.name.clone() };
        Ok(match own {
            Some(server) => {
                Route::Server(Client { server, credential: Credential::Host(authority) })
            }
            None => Route::Idle(path, authority),
        })
    }

    /// A command to suggest, with the flags that this one was given.
    pub fn command(&self, words: &str) -> String {
        let data = self.data.as_ref().map(|path| path.display().to_string());
        let flags = [("--data", &data), ("--tenant", &self.tenant), ("--as", &self.name)];
        flags.iter().fold(format!("ambit {words}"), |command, (flag, value)| match value {
            Some(value) => format!("{command} {flag} {}", shell_word(value)),
            None => command,
        })
    }
}

pub fn shell_word(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
    if text.chars().all(is_plain) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// The server that a token is sent to.
pub fn token_server() -> Result<Server> {
    let server = match named_server()? {
        Some(server) => server,
        None => Server::parse(&format!("http://{DEFAULT_ADDRESS}")).context("no default URL")?,
    };
    ensure!(
        server.is_private(),
        "the token would cross the network in the clear; use https:// in AMBIT_URL"
    );
    Ok(server)
}

fn named_server() -> Result<Option<Server>> {
    let url = variable("AMBIT_URL").map(|url| Server::parse(&url.to_string_lossy()));
    url.map(|server| server.context("AMBIT_URL must look like http://127.0.0.1:7420, with no path"))
        .transpose()
}

/// By default it is outside any project, since whoever can read it is the root of trust.
pub fn data_dir(given: Option<PathBuf>) -> Result<PathBuf> {
    let state =
        || variable("XDG_STATE_HOME").or_else(|| Some(env::home_dir()?.join(".local/state")));
    let path = given.or_else(|| variable("AMBIT_DATA")).or_else(|| Some(state()?.join("ambit")));
    path.context("there is no home directory; name a data folder with --data")
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(Into::into)
}
