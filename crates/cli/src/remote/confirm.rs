//! Asking a person before something is approved or loosened.

use std::io::{self, IsTerminal, Write};

use ambit_core::compare::Direction;
use anyhow::{Context, Result, ensure};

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
        Self::asking_unless(yes)
    }

    fn asking_unless(yes: bool) -> Result<Self> {
        ensure!(yes || is_at_terminal(), "there is no terminal to confirm at; pass --yes");
        Ok(Self { asks: !yes })
    }

    /// Tightening is easy: anyone who may do it can skip the question.
    pub fn of_change(direction: Direction, yes: bool, client: &Client) -> Result<Self> {
        if direction == Direction::Loosens {
            return Self::unless(yes, client).context("this change loosens the policy");
        }
        Self::asking_unless(yes)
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
        let answer = prompt(&format!("{question} [y/N]"))?;
        let agreed = matches!(answer.to_lowercase().as_str(), "y" | "yes");
        ensure!(agreed, "not confirmed, so nothing was done");
        Ok(())
    }
}

/// Reads one line.
pub fn prompt(question: &str) -> Result<String> {
    write!(io::stderr(), "{} ", safe(question))?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().into())
}

pub fn is_at_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}
