//! Who is believed, and with what proof.

use super::{
    Differences,
    Direction::{Loosens, Tightens},
    callers::compare_roles,
    paired, tightens_if,
};
use crate::config::{IdentityConfig, IssuerConfig};

pub(super) fn compare(found: &mut Differences, old: &IdentityConfig, new: &IdentityConfig) {
    let IdentityConfig { passkey_for, sign_in_lasts, oidc, scim, groups, accounts, issuers } = new;
    let [was, is] = [&old.passkey_for, passkey_for]
        .map(|words| words.iter().map(ToString::to_string).collect::<Vec<_>>());
    found.members("identity.passkey_for", &was, &is, Tightens);
    found.stricter_if_less("identity.sign_in_lasts", &old.sign_in_lasts, sign_in_lasts);
    // Losing any of these three can bring back someone whom the provider has shut out.
    if old.oidc != *oidc {
        found.add(Loosens, "identity.oidc", "is different");
    }
    found.changed("identity.scim", &old.scim, scim, Loosens);
    for (name, was, is) in paired(&old.accounts, accounts) {
        found.changed(&format!("identity.accounts.{name}"), &was.cloned(), &is.cloned(), Loosens);
    }
    for (group, was, is) in paired(&old.groups, groups) {
        let at = format!("identity.groups.{group}");
        compare_roles(found, &at, was.map(Vec::as_slice), is.map(Vec::as_slice));
    }
    for (name, was, is) in paired(&old.issuers, issuers) {
        let at = format!("identity.issuers.{name}");
        match (was, is) {
            (Some(was), Some(is)) => compare_issuers(found, &at, was, is),
            (None, _) => found.add(Loosens, &at, "is new"),
            (_, None) => found.add(Tightens, &at, "is removed"),
        }
    }
}

fn compare_issuers(found: &mut Differences, at: &str, old: &IssuerConfig, new: &IssuerConfig) {
    let IssuerConfig { issuer, jwks_url, audience, subjects } = new;
    found.changed(&format!("{at}.issuer"), &old.issuer, issuer, Loosens);
    found.changed(&format!("{at}.jwks_url"), &old.jwks_url, jwks_url, Loosens);
    found.changed(&format!("{at}.audience"), &old.audience, audience, Loosens);
    for (subject, was, is) in paired(&old.subjects, subjects) {
        let at = format!("{at}.subjects.{subject}");
        found.changed(&at, &was.cloned(), &is.cloned(), tightens_if(is.is_none()));
    }
}
