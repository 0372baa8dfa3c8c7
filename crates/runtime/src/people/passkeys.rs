//! Challenges, and what a passkey's answer to one is good for: signing in, and approving.

use std::{fmt::Display, sync::Arc};

use ambit_core::{
    Digest, Name, Via,
    admit::{self, Asserted, Backing, CHALLENGE_LASTS, Form, Refusal},
    approval::{Consent, Proof},
    directory,
    passkey::{self, Bytes, PasskeyError, Purpose, Signed},
    policy::Policy,
};

use super::SignedIn;
use crate::{
    Caller, Error, Result, Runtime,
    api::{Challenge, PasskeyAnswer},
    signed,
    tenant::Tenant,
};

/// Whom a sign-in's nonce is for.
const ANYONE: &str = "";
const TENANT_PART: usize = 16;

pub(super) fn refusal(error: PasskeyError) -> Error {
    Refusal::Passkey(error).into()
}

/// What a passkey keeps to say whose it is. The names themselves could be too long for it.
fn user_handle(tenant: &str, person: &str) -> Bytes {
    let [tenant, person] = [tenant, person].map(|name| Digest::of(&[name.as_bytes()]).0);
    Bytes([&tenant[..TENANT_PART], &person].concat())
}

/// Whether only the provider can say that this person still belongs, since it never tells us when
/// they leave.
pub(crate) fn needs_provider(policy: &Policy, person: &str) -> bool {
    !policy.identity.scim
        && (directory::is_provided(person) || policy.identity.accounts.contains_key(person))
}

impl Runtime {
    pub fn sign_in_challenge(&self) -> Challenge {
        self.challenge(&Purpose::SignIn, ANYONE)
    }

    fn challenge(&self, purpose: &Purpose, holder: &str) -> Challenge {
        let random = rand::random::<[u8; 16]>();
        let nonce = signed::sign(&self.fleet_vault, ["passkey", holder], &random, CHALLENGE_LASTS);
        Challenge {
            challenge: Bytes(purpose.challenge(&nonce).0.into()),
            nonce,
            origin: self.public_url().into(),
            rp_id: passkey::relying_party(self.public_url()).into(),
            credentials: Vec::new(),
            user_handle: None,
            user_name: None,
        }
    }

    pub(super) fn check_nonce(&self, holder: &str, nonce: &str) -> Result<()> {
        let fresh = signed::verify(&self.fleet_vault, ["passkey", holder], nonce);
        fresh.map(drop).ok_or_else(|| refusal(PasskeyError::Stale))
    }

    pub async fn sign_in_by_passkey(&self, answer: PasskeyAnswer) -> Result<SignedIn> {
        let unknown = || refusal(PasskeyError::Unknown);
        self.check_nonce(ANYONE, &answer.assertion.nonce)?;
        let handle = answer.user_handle.as_ref().ok_or_else(unknown)?;
        let is_theirs = |tenant: &Arc<Tenant>| {
            let own = user_handle(&tenant.name, "");
            tenant.is_served() && handle.0.get(..TENANT_PART) == own.0.get(..TENANT_PART)
        };
        let tenant = self.known_tenants().into_iter().find(is_theirs).ok_or_else(unknown)?;
        let snapshot = tenant.latest().await?;
        let mut people = snapshot.policy.config.people.keys();
        let person = people.find(|name| user_handle(&tenant.name, name) == *handle);
        let person = person.ok_or_else(unknown)?.clone();
        let asserted = self.verify(&tenant, &person, &Purpose::SignIn, &answer).await?;
        if needs_provider(&snapshot.policy, &person) {
            return Err(Error::forbidden("your account signs in through your organisation"));
        }
        let user = person.clone();
        let spend =
            move |rows: &mut dyn admit::Rows, _: &_| admit::use_passkey(rows, &user, asserted);
        tenant.sign_in(&snapshot, person, Form::BrowserByPasskey, spend).await
    }

    async fn verify(
        &self,
        tenant: &Tenant,
        person: &Name,
        purpose: &Purpose,
        answer: &PasskeyAnswer,
    ) -> Result<Asserted> {
        let passkeys = tenant.passkeys(person).await?;
        let passkey = passkeys.iter().find(|passkey| passkey.credential == answer.credential);
        let key = &passkey.ok_or_else(|| refusal(PasskeyError::Unknown))?.key;
        if key.origin != self.public_url() {
            return Err(refusal(PasskeyError::OtherSite));
        }
        let counter = key.verify(purpose, &answer.assertion).map_err(refusal)?;
        let challenge = purpose.challenge(&answer.assertion.nonce);
        Ok(Asserted { passkey: key.id(), challenge, counter })
    }
}

impl Caller {
    /// For enrolling or approving. Only this browser can answer it.
    pub async fn challenge(&self, purpose: &Purpose) -> Result<Challenge> {
        let person = self.person()?;
        let passkeys = self.tenant.passkeys(&person).await?;
        let origin = self.public_url();
        let own = passkeys.into_iter().filter(|passkey| passkey.key.origin == origin);
        let credentials: Vec<_> = own.map(|passkey| passkey.credential).collect();
        match purpose {
            Purpose::Enrol => self.may_enrol().await?,
            Purpose::Approve { .. } | Purpose::SignIn if credentials.is_empty() => {
                let why = format!("you have no passkey yet; enrol one at {origin}/account");
                return Err(Error::new(crate::Code::PasskeyRequired, why));
            }
            Purpose::Approve { .. } | Purpose::SignIn => {}
        }
        Ok(Challenge {
            credentials,
            user_handle: Some(user_handle(&self.tenant.name, &person)),
            user_name: Some(format!("{person} ({})", self.tenant.name)),
            ..self.runtime.challenge(purpose, &self.nonce_holder())
        })
    }

    /// This caller, with a passkey's answer (as JSON) for the approval that it makes next.
    pub fn with_passkey(&self, answer: &str) -> Result<Self> {
        let answer = serde_json::from_str(answer).map_err(|_| refusal(PasskeyError::Malformed))?;
        let mut caller = self.clone();
        caller.passkey = Some(Arc::new(answer));
        Ok(caller)
    }

    /// A person's yes to `about`, with the strongest proof that they have shown.
    pub(crate) async fn consent_to(
        &self,
        policy: &Policy,
        person: Name,
        about: impl Display,
        seen: Digest,
    ) -> Result<(Consent, Backing)> {
        let directory = policy.identity.has_provider().then_some(policy.directory_revision);
        let Some(answer) = &self.passkey else {
            let consent = Consent { person, seen, proof: Proof::Token };
            return Ok((consent, Backing { directory, signed: None }));
        };
        self.runtime.check_nonce(&self.nonce_holder(), &answer.assertion.nonce)?;
        let about = about.to_string();
        let purpose = Purpose::Approve { about: about.clone(), digest: seen };
        let asserted = self.runtime.verify(&self.tenant, &person, &purpose, answer).await?;
        let signed = Signed {
            passkey: asserted.passkey,
            person: person.clone(),
            via: self.via(),
            about,
            digest: seen,
            assertion: answer.assertion.clone(),
        };
        let consent = Consent { person, seen, proof: Proof::Passkey };
        Ok((consent, Backing { directory, signed: Some((signed, asserted)) }))
    }

    pub(super) fn via(&self) -> Via {
        self.me().via
    }

    pub(super) fn nonce_holder(&self) -> String {
        format!("{} {} {}", self.tenant.name, self.actor(), self.via())
    }

    pub(super) fn person(&self) -> Result<Name> {
        match self.actor() {
            ambit_core::Actor::Person(name) => Ok(name.clone()),
            _ => Err(Error::forbidden("only a person has passkeys")),
        }
    }
}
