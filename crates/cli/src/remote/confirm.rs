//! Asking a person before something is approved or loosened.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, ensure};

use crate::{
    client::{Client, Credential},
    output::{Output, note, safe},
};

pub struct Confirmation {
    asks: bool,
}

impl Confirmation {
    /// For a command that asks unless it is given `--yes`.
    pub fn unless(yes: bool, client: &Client) -> Result<Self> {
        if matches!(client.credential, Credential::Host(_)) {
            // Any program of this user has the folder's authority, an agent's shell included.
            let rule = "on the data folder's authority, a person confirms this at a terminal";
            ensure!(!yes, "{rule}; --yes is refused");
            ensure!(is_at_terminal(), "{rule}, and this is not one");
        }
        ensure!(yes || is_at_terminal(), "there is no terminal to confirm at; pass --yes");
        Ok(Self { asks: !yes })
    }

    /// For a command in which a token is enough.
    pub fn on_host(client: &Client) -> Result<Self> {
        Self::unless(matches!(client.credential, Credential::Token(_)), client)
    }

    /// Prints what is being decided, where whoever is asked will see it.
    pub fn show(&self, out: &Output, text: &str) -> Result<()> {
        if self.asks {
            note(text);
        } else if !out.json {
            out.line(text)?;
        }
        Ok(())
    }

    pub fn ask(&self, question: &str) -> Result<()> {
        if !self.asks {
            return Ok(());
        }
        write!(io::stderr(), "{} [y/N] ", safe(question))?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        let agreed = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
        ensure!(agreed, "not confirmed, so nothing was done");
        Ok(())
    }
}

fn is_at_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}
