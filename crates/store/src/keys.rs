//! The secrets that every other key is derived from. They are never in the database.

use std::{fmt::Write, str::FromStr};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use ring::hmac;

const PREFIX: &str = "ambit-key-";

/// One secret for each rotation, oldest first. Old ones stay, to read what they sealed.
#[derive(Clone)]
pub struct Keyring {
    first: [u8; 32],
    later: Vec<[u8; 32]>,
}

impl Keyring {
    pub fn generate() -> Self {
        Self { first: rand::random(), later: Vec::new() }
    }

    pub fn rotate(&mut self) {
        self.later.push(rand::random());
    }

    pub fn generations(&self) -> usize {
        1 + self.later.len()
    }

    /// One line for each generation.
    pub fn to_text(&self) -> String {
        self.secrets().fold(String::new(), |mut text, secret| {
            let _ = writeln!(text, "{PREFIX}{}", BASE64.encode(secret));
            text
        })
    }

    /// Says which keys these are, and nothing about them. One for each generation.
    pub fn fingerprints(&self) -> Vec<String> {
        self.derive_each("fingerprint", "").iter().map(|bytes| BASE64.encode(bytes)).collect()
    }

    /// For the database role that Ambit makes for itself, so that every node knows it.
    pub fn database_password(&self) -> String {
        BASE64.encode(self.derive_lasting("database role", ""))
    }

    fn secrets(&self) -> impl Iterator<Item = &[u8; 32]> {
        std::iter::once(&self.first).chain(&self.later)
    }

    /// A key that rotation leaves alone.
    pub(crate) fn derive_lasting(&self, purpose: &str, tenant: &str) -> [u8; 32] {
        derive(&self.first, purpose, tenant)
    }

    pub(crate) fn derive_each(&self, purpose: &str, tenant: &str) -> Vec<[u8; 32]> {
        self.secrets().map(|secret| derive(secret, purpose, tenant)).collect()
    }
}

fn derive(secret: &[u8; 32], purpose: &str, tenant: &str) -> [u8; 32] {
    let tag = hmac::sign(
        &hmac::Key::new(hmac::HMAC_SHA256, secret),
        format!("{purpose}\n{tenant}").as_bytes(),
    );
    ambit_core::Digest::from_prefix(tag.as_ref()).0
}

impl FromStr for Keyring {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = |word: &str| BASE64.decode(word.strip_prefix(PREFIX)?).ok()?.try_into().ok();
        let words = text.trim_start_matches('\u{feff}').split_whitespace();
        let secrets: Vec<[u8; 32]> = words.map(read).collect::<Option<_>>().unwrap_or_default();
        let (first, later) =
            secrets.split_first().ok_or("these are not Ambit's keys, or they are damaged")?;
        Ok(Self { first: *first, later: later.to_vec() })
    }
}
