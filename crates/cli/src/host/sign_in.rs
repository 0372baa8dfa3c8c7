//! `sign-in`, and the link that `serve` prints.

use std::sync::Arc;

use ambit_core::Role;
use ambit_runtime::{
    Runtime,
    api::{AskLink, SignInLink},
};
use anyhow::Result;
use clap::Args;

use crate::{
    access::Access,
    output::{Output, note},
    remote::{confirm::is_at_terminal, words::relative},
};

#[derive(Args)]
pub struct SignIn {
    /// A person
    #[arg(value_name = "NAME")]
    person: String,
    #[command(flatten)]
    access: Access,
}

impl SignIn {
    pub async fn run(self, out: &Output) -> Result<()> {
        // Any program of this user has the folder's authority, an agent's shell included.
        anyhow::ensure!(
            is_at_terminal(),
            "a sign-in link can enrol a passkey, so it is printed only at a terminal"
        );
        let body = AskLink { name: self.person.into() };
        let link: SignInLink = self.access.client()?.post("/v1/sign-in-links", &body).await?;
        out.show(&link, || {
            note(invitation(&link));
            out.line(&link.url)
        })
    }
}

/// At a terminal only, since a log keeps what it is given. The link is for each tenant's first
/// owner, or else its first person.
pub async fn invite(runtime: &Arc<Runtime>) -> Result<()> {
    if !is_at_terminal() {
        return Ok(());
    }
    for policy in runtime.served_policies() {
        let people = policy.config.people.iter();
        if let Some((name, _)) = people.min_by_key(|(_, it)| !it.roles.contains(&Role::Owner)) {
            let link = runtime.sign_in_link(&policy.tenant, name).await?;
            note(format_args!("{}\n  {}", invitation(&link), link.url));
        }
    }
    Ok(())
}

fn invitation(link: &SignInLink) -> String {
    let expiry = relative(link.expires_at);
    format!("This link signs in as {}. It works once, and expires {expiry}.", link.person)
}
