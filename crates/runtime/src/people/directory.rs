//! Provisioning, and keeping a node's policy in step with the directory.

use std::{collections::BTreeMap, sync::Arc};

use ambit_core::{
    Actor, Name, Role, Time,
    admit::{self, Rows},
    config::Source,
    directory::Directory,
    policy::Policy,
};

use super::enrolment;
use crate::{
    Caller, Error, Result,
    api::PersonView,
    blocking,
    tenant::{Snapshot, Tenant},
};

impl Tenant {
    /// A source as it would hold with today's directory.
    pub async fn load(&self, source: &Source) -> Result<Arc<Policy>> {
        let (source, directory) =
            (source.clone(), self.read(|records| records.rows.directory()).await?);
        blocking(move || Ok(Arc::new(Policy::load_with(&source, &directory)?))).await
    }

    pub async fn follow_directory(&self) -> Result<Arc<Snapshot>> {
        let snapshot = self.snapshot()?;
        if !snapshot.policy.identity.has_provider() {
            return Ok(snapshot);
        }
        let revision = self.read(|records| records.rows.directory_revision()).await?;
        self.reload_unless(|now| now.policy.directory_revision >= revision).await
    }

    /// The policy as the store has it now.
    pub(super) async fn latest(&self) -> Result<Arc<Snapshot>> {
        let head = self.read(|records| records.rows.head()).await?;
        self.catch_up(head.map_or(0, |head| head.policy_version)).await?;
        self.follow_directory().await
    }
}

impl Caller {
    fn require_provisioner(&self) -> Result<Arc<Snapshot>> {
        let snapshot = self.require(&[Role::Provisioner])?;
        if !snapshot.policy.identity.scim {
            return Err(Error::forbidden(
                "SCIM is off; the policy needs `identity: { scim: true }`",
            ));
        }
        Ok(snapshot)
    }

    pub async fn directory(&self) -> Result<Arc<Directory>> {
        self.recorded("directory.read", None, async { self.require_provisioner() }).await?;
        self.tenant.read(|records| records.rows.directory()).await
    }

    /// Makes the whole edit, or if it fails none of it.
    pub async fn provision<T: Send + 'static, E: Send + 'static>(
        &self,
        edit: impl FnOnce(&mut Directory, Time) -> Result<T, E> + Send + 'static,
    ) -> Result<Result<T, E>> {
        self.recorded("directory.change", None, async {
            let snapshot = self.require_provisioner()?;
            let principal = self.principal(&snapshot);
            let edited = self.tenant.lane.commit(move |rows| {
                admit::check_principal(rows, &principal)?;
                let (identity, now) = (&snapshot.policy.identity, rows.now());
                admit::edit_directory(rows, &principal, identity, |directory| edit(directory, now))
            });
            let outcome = edited.await?;
            self.tenant.follow_directory().await?;
            Ok(outcome)
        })
        .await
    }

    /// Everyone for those who oversee people, otherwise the caller alone.
    pub async fn people(&self) -> Result<Vec<PersonView>> {
        let policy = self.policy();
        let overseers = [Role::Owner, Role::Operator, Role::Auditor];
        let sees_all = self.is_on_host() || self.has_any(&policy, &overseers);
        let own = self.person().ok();
        let read = self.tenant.read(move |records| {
            let (directory, identity) = (records.rows.directory()?, &policy.identity);
            let mut accounts: BTreeMap<Name, String> = identity.accounts.clone();
            for (id, name) in directory.names(identity) {
                let user = directory.users().get(id);
                accounts.extend(user.map(|user| (name, user.account.user_name.clone())));
            }
            let mut names: Vec<_> =
                policy.config.people.keys().chain(identity.accounts.keys()).collect();
            names.sort();
            names.dedup();
            names.retain(|name| sees_all || own.as_ref() == Some(name));
            let view = |name: &Name| {
                let is_enrolled = directory.enrolled().contains(name);
                let passkeys = if is_enrolled { records.rows.passkeys(name)? } else { Vec::new() };
                let actor = Actor::Person(name.clone());
                Ok(PersonView {
                    name: name.clone(),
                    roles: policy.roles(&actor).to_vec(),
                    has_access: policy.knows(&actor),
                    account: accounts.remove(name),
                    passkeys: passkeys.into_iter().map(enrolment::view).collect(),
                })
            };
            names.into_iter().map(view).collect()
        });
        read.await
    }

    /// Unties a person from their account at the provider, and ends their tokens and passkeys.
    pub async fn forget_account(&self, person: Name) -> Result<()> {
        self.recorded("account.forget", None, async {
            // It can make another account this person, which is as good as minting their token.
            if !self.is_on_host() {
                return Err(Error::forbidden("an account is forgotten only on the server's host"));
            }
            let snapshot = self.tenant.snapshot()?;
            let principal = self.principal(&snapshot);
            let forget = self.tenant.lane.commit(move |rows| {
                admit::forget_account(rows, &principal, &snapshot.policy.identity, &person)
            });
            forget.await?;
            self.tenant.follow_directory().await.map(drop)
        })
        .await
    }
}
