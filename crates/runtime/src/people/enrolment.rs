//! Enrolling, listing and removing passkeys.

use ambit_core::{
    Name, PasskeyId, Role, Span, Via,
    admit::{self, Form, Refusal},
    passkey::{Passkey, PublicKey, Purpose},
};

use super::passkeys::refusal;
use crate::{
    Caller, Error, Result,
    api::{NewPasskey, PasskeyView},
    tenant::Tenant,
};

/// A browser that was left signed in, or a cookie that was stolen from it, is soon past this.
const ENROL_WITHIN: Span = Span::minutes(15);
const LONGEST_LABEL: usize = 64;

pub(super) fn view(passkey: Passkey) -> PasskeyView {
    let Passkey { key, label, enrolled_at, last_used_at, .. } = passkey;
    PasskeyView { passkey_id: key.id(), label, enrolled_at, last_used_at }
}

impl Tenant {
    pub(super) async fn passkeys(&self, person: &Name) -> Result<Vec<Passkey>> {
        let person = person.clone();
        self.read(move |records| records.rows.passkeys(&person)).await
    }
}

impl Caller {
    pub async fn passkeys(&self) -> Result<Vec<PasskeyView>> {
        Ok(self.tenant.passkeys(&self.person()?).await?.into_iter().map(view).collect())
    }

    /// Enrolling takes a recent sign-in, by something at least as strong as what it would add to.
    pub async fn may_enrol(&self) -> Result<()> {
        let (person, via) = (self.person()?, self.via());
        let link = format!("a link from `ambit sign-in {person}` on the server's host");
        let read = self.tenant.read(move |records| {
            let token = if let Via::Token(id) = via { records.rows.token(id)? } else { None };
            Ok((token, records.rows.directory()?.enrolled().contains(&person)))
        });
        let (token, has_had_one) = read.await?;
        match token.map(|token| (token.form, token.issued_at)) {
            None | Some((Form::Bearer | Form::Link | Form::Jwt, _)) => {
                Err(Error::forbidden("only a signed-in browser can enrol a passkey"))
            }
            // Or whoever controls the account at the provider could stand in for the passkey.
            Some((Form::BrowserByOidc, _)) if has_had_one => Err(Error::forbidden(format!(
                "after your first passkey, enrolling takes a sign-in by passkey, or {link}"
            ))),
            Some((_, since)) if crate::now() >= since + ENROL_WITHIN => {
                Err(Error::forbidden(format!(
                    "enrolling takes a sign-in within the last {ENROL_WITHIN}; sign in again, or \
                     use {link}"
                )))
            }
            Some(_) => Ok(()),
        }
    }

    pub async fn enrol(&self, new: NewPasskey) -> Result<PasskeyView> {
        self.recorded("passkey.enrol", None, async {
            self.may_enrol().await?;
            let label = Some(new.label.trim()).filter(|label| !label.is_empty());
            let label = label.unwrap_or("Passkey").to_owned();
            if label.chars().count() > LONGEST_LABEL {
                let why = format!("a label is at most {LONGEST_LABEL} characters long");
                return Err(Error::invalid(why));
            }
            let NewPasskey { nonce, credential, public_key, algorithm, .. } = new;
            self.runtime.check_nonce(&self.nonce_holder(), &nonce)?;
            let key = PublicKey { public_key, algorithm, origin: self.public_url().into() };
            let counter = key
                .check_creation(&nonce, &credential, &new.client_data, &new.authenticator_data)
                .map_err(refusal)?;
            let enrolled_at = crate::now();
            let passkey =
                Passkey { credential, key, label, counter, enrolled_at, last_used_at: None };
            let (principal, stored) = (self.principal(&*self.tenant.snapshot()?), passkey.clone());
            let challenge = Purpose::Enrol.challenge(&nonce);
            let enrol = self
                .tenant
                .lane
                .commit(move |rows| admit::enrol(rows, &principal, stored, challenge));
            enrol.await.map(|()| view(passkey))
        })
        .await
    }

    /// One's own, or anyone's for those who may revoke anyone's token.
    pub async fn remove_passkey(&self, id: PasskeyId) -> Result<PasskeyView> {
        self.recorded("passkey.remove", None, async {
            let snapshot = self.tenant.snapshot()?;
            let oversees =
                self.is_on_host() || self.has_any(&snapshot.policy, &[Role::Owner, Role::Operator]);
            let own = self.person().ok();
            let found = self.tenant.read(move |records| {
                let everyone = records.rows.directory()?;
                for person in own.iter().chain(everyone.enrolled().iter().filter(|_| oversees)) {
                    let mut passkeys = records.rows.passkeys(person)?.into_iter();
                    if let Some(passkey) = passkeys.find(|passkey| passkey.key.id() == id) {
                        return Ok(Some((person.clone(), passkey)));
                    }
                }
                Ok(None)
            });
            let (person, passkey) = found.await?.ok_or(Refusal::NoSuch("passkey"))?;
            let principal = self.principal(&snapshot);
            let remove = self
                .tenant
                .lane
                .commit(move |rows| admit::remove_passkey(rows, &principal, &person, id));
            remove.await.map(|()| view(passkey))
        })
        .await
    }
}
