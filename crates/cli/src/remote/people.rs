//! `people`, and handing an approval over to the browser.

use std::time::Duration;

use ambit_core::PasskeyId;
use ambit_runtime::api::{Me, Page, PasskeyView, PersonView};
use anyhow::Result;
use clap::{Args, Subcommand};
use serde::de::DeserializeOwned;

use super::{
    confirm::Confirmation,
    words::{listed, or_dash},
};
use crate::{
    access::Access,
    client::{Client, encoded},
    output::{Output, note, safe},
};

const LOOK_EVERY: Duration = Duration::from_millis(500);

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct People {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    access: Access,
}

#[derive(Subcommand)]
enum Command {
    /// Remove a passkey, and sign its holder's browsers out
    RemovePasskey {
        /// As `ambit people` lists it
        id: PasskeyId,
        #[command(flatten)]
        access: Access,
    },
    /// Untie a person from their account at the identity provider, and end their tokens and passkeys
    Forget {
        #[arg(value_name = "NAME")]
        person: String,
        #[command(flatten)]
        access: Access,
    },
}

impl People {
    pub async fn run(self, out: &Output) -> Result<()> {
        let people: Page<PersonView> = match self.command {
            None => self.access.client()?.get("/v1/people").await?,
            Some(Command::RemovePasskey { id, access }) => {
                let gone: PasskeyView =
                    access.client()?.delete(&format!("/v1/passkeys/{id}")).await?;
                return out
                    .show(&gone, || out.line(format_args!("Removed {id}: {}", safe(&gone.label))));
            }
            Some(Command::Forget { person, access }) => {
                let client = access.client()?;
                Confirmation::on_host(&client)?.ask(&format!(
                    "End {person}'s tokens and passkeys, and free their user name for whoever has it next?"
                ))?;
                client.delete(&format!("/v1/people/{}/account", encoded(&person))).await?
            }
        };
        out.show(&people, || {
            out.table(["person", "roles", "account", "passkeys"], people.items.iter().map(row))
        })
    }
}

fn row(person: &PersonView) -> [String; 4] {
    let passkeys = person.passkeys.iter().map(|it| format!("{} ({})", it.passkey_id, it.label));
    let roles = match person.has_access {
        true => listed(person.roles.iter()),
        false => "shut out by the provider".into(),
    };
    [
        person.name.to_string(),
        roles,
        or_dash(person.account.as_ref()),
        or_dash(Some(listed(passkeys)).filter(|all| !all.is_empty())),
    ]
}

/// Prints the link to the page of what is at `/v1{path}`, and waits until that is settled.
pub async fn in_browser<T: DeserializeOwned>(
    client: &Client,
    path: &str,
    is_settled: impl Fn(&T, &Me) -> bool,
) -> Result<T> {
    let me: Me = client.get("/v1/me").await?;
    note(format_args!(
        "This takes a passkey. Approve it in your browser:\n\n  {}{path}\n\n\
         Waiting for the outcome; Ctrl-C leaves it as it is.",
        safe(&me.public_url)
    ));
    loop {
        let now = client.get(&format!("/v1{path}")).await?;
        if is_settled(&now, &me) {
            return Ok(now);
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}
