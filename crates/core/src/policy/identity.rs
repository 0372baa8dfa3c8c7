//! Checks `identity`, and adds the directory's people to a policy's own.

use std::{collections::HashSet, net::IpAddr};

use super::Policy;
use crate::{
    Role, Span,
    approval::Proof,
    config::{Config, Findings, IdentityConfig, PasskeyFor, PersonConfig, Problems, Source},
    directory::{Directory, Roster},
    near,
};

impl Policy {
    /// The policy as it holds with these people. The source is checked alone, so that nothing an
    /// identity provider does can make it fail to load.
    pub fn load_with(source: &Source, directory: &Directory) -> Result<Self, Problems> {
        let mut policy = Self::load(source)?;
        let roster = directory.roster(&policy.identity);
        if !roster.is_empty() {
            policy = Self { warnings: policy.warnings, ..Self::load_as(source, &roster)? };
        }
        Ok(Self { directory_revision: directory.revision(), ..policy })
    }

    /// What the approval of a change that loosens this policy takes.
    pub fn proof_for_changes(&self) -> Proof {
        let is_asked = self.identity.passkey_for.contains(&PasskeyFor::Changes);
        if is_asked { Proof::Passkey } else { Proof::Token }
    }

    /// Whether the file names this person, even if their provider has shut them out.
    pub fn declares(&self, person: &str) -> bool {
        self.identity.accounts.contains_key(person)
            || self.config.people.contains_key(person) && !crate::directory::is_provided(person)
    }
}

pub(super) fn apply(config: &mut Config, roster: &Roster) {
    for (name, roles) in roster {
        match roles.clone() {
            Some(roles) => {
                config.people.insert(name.clone(), PersonConfig { roles, ..Default::default() })
            }
            None => config.people.remove(name),
        };
    }
}

pub(super) fn check(config: &Config, findings: &mut Findings) {
    let Some(identity) = &config.identity else { return };
    if !(Span::minutes(1)..=Span::days(30)).contains(&identity.sign_in_lasts) {
        findings.error(&["identity", "sign_in_lasts"], "this is from 1m to 30d");
    }
    if let Some(oidc) = &identity.oidc {
        check_url(&oidc.issuer, &["identity", "oidc", "issuer"], findings);
    }
    check_people(config, identity, findings);
    for (name, issuer) in &identity.issuers {
        let at = |key| ["identity", "issuers", name, key];
        check_url(&issuer.issuer, &at("issuer"), findings);
        issuer.jwks_url.iter().for_each(|url| check_url(url, &at("jwks_url"), findings));
        let programs = || config.agents.keys().chain(config.services.keys());
        for (subject, holder) in &issuer.subjects {
            let path = [&at("subjects")[..], &[subject]].concat();
            if config.people.contains_key(holder) {
                findings.error(&path, format!("`{holder}` is a person, and a JWT never is one"));
            } else if !programs().any(|known| known == holder) {
                let hint = near::hint(holder, programs());
                findings.error(&path, format!("there is no agent or service `{holder}`{hint}"));
            }
        }
    }
}

fn check_people(config: &Config, identity: &IdentityConfig, findings: &mut Findings) {
    let maps_people = !identity.groups.is_empty() || !identity.accounts.is_empty();
    if maps_people && !identity.has_provider() {
        findings.error(&["identity"], "`groups` and `accounts` need `oidc` or `scim: true`");
    }
    let provisions = config.services.values().any(|it| it.roles.contains(&Role::Provisioner));
    if identity.scim && !provisions {
        let why = "no service has the role `provisioner`, so nothing can use SCIM";
        findings.warning(&["identity", "scim"], why);
    }
    for (group, roles) in &identity.groups {
        for role in roles.iter().filter(|role| role.is_issued_on_host()) {
            let why = format!("no group can give the role `{role}`");
            findings.error(&["identity", "groups", group], why);
        }
    }
    let mut seen = HashSet::new();
    for (name, account) in &identity.accounts {
        let path = ["identity", "accounts", name];
        if !config.people.contains_key(name) {
            findings.error(&path, super::callers::no_such_person(name, config));
        }
        if !seen.insert(account.to_ascii_lowercase()) {
            findings.error(&path, format!("`{account}` is someone else's account too"));
        }
    }
}

fn check_url(url: &str, path: &[&str], findings: &mut Findings) {
    if !is_private_url(url) {
        findings.error(path, "this is an https:// URL, or an http:// one on this machine");
    }
}

/// Whether nobody on the network can read or change what is fetched from there.
pub fn is_private_url(url: &str) -> bool {
    let Some((scheme, rest)) = url.split_once("://") else { return false };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let with_port = authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let host = with_port.map_or(authority, |(host, _)| host).trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback());
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"{}\\#".contains(&byte);
    (scheme == "https" || scheme == "http" && is_local)
        && !host.is_empty()
        && !authority.contains('@')
        && url.bytes().all(is_plain)
}
