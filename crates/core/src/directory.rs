//! The users and groups that a tenant's identity provider has told it of.
//!
//! The directory gives no roles by itself. The policy says what its groups and users amount to.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Name, Role, Time, config::IdentityConfig};

pub const MOST_USERS: usize = 2000;
pub const MOST_GROUPS: usize = 500;
const LONGEST_NAME: usize = 256;
/// No name in a policy can hold it, so a provider's user is never taken for someone named there.
const PROVIDED_MARK: char = '~';

/// What the directory does to a policy's people: each one's roles, or none if they are shut out.
pub type Roster = BTreeMap<Name, Option<Vec<Role>>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Directory {
    /// Grows with every change of users or groups.
    revision: u64,
    users: BTreeMap<String, User>,
    groups: BTreeMap<String, Group>,
    /// The id of the user who has each user name. While the policy names it, it stays with that
    /// user through a rename or a deletion, and a later holder is somebody else.
    first_holders: BTreeMap<String, String>,
    /// Whoever has ever had a passkey.
    pub(crate) enrolled: BTreeSet<Name>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub account: Account,
    pub created_at: Time,
    pub changed_at: Time,
    /// What Ambit calls them, unless the policy gives their account to one of its own people.
    name: Name,
    /// The issuer and subject that they first signed in as.
    subject: Option<(String, String)>,
    /// From their last ID token.
    claimed_groups: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub user_name: String,
    pub active: bool,
    /// What the provider expects to read back. Nothing is decided by it.
    pub profile: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub name: String,
    pub external_id: Option<String>,
    /// Users' ids.
    pub members: BTreeSet<String>,
    pub created_at: Time,
    pub changed_at: Time,
}

/// What a verified ID token says.
pub struct Claimed {
    pub issuer: String,
    pub subject: String,
    /// None if the provider does not vouch for it.
    pub user_name: Option<String>,
    pub groups: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DirectoryError {
    #[error("there is no such {0}")]
    NoSuch(&'static str),
    #[error("that name is taken")]
    Taken,
    #[error("a name is from 1 to {LONGEST_NAME} bytes long, with no control characters")]
    BadName,
    #[error("the limit of {MOST_USERS} users and {MOST_GROUPS} groups is reached")]
    Full,
    #[error("the provider gave no verified user name")]
    Nameless,
    #[error("that user name has signed in before as another of the provider's subjects")]
    OtherSubject,
    #[error("that account has no access here")]
    NoAccess,
}

type Result<T> = std::result::Result<T, DirectoryError>;

pub fn is_provided(person: &str) -> bool {
    person.contains(PROVIDED_MARK)
}

/// Only ASCII is folded, since full Unicode folding makes different addresses equal.
fn folded(name: &str) -> String {
    name.to_ascii_lowercase()
}

fn check_name(name: &str) -> Result<()> {
    let is_fit =
        !name.trim().is_empty() && name.len() <= LONGEST_NAME && !name.contains(char::is_control);
    if is_fit { Ok(()) } else { Err(DirectoryError::BadName) }
}

impl Directory {
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub(crate) fn advance(&mut self) {
        self.revision += 1;
    }

    pub fn users(&self) -> &BTreeMap<String, User> {
        &self.users
    }

    pub fn groups(&self) -> &BTreeMap<String, Group> {
        &self.groups
    }

    pub fn enrolled(&self) -> &BTreeSet<Name> {
        &self.enrolled
    }

    pub(crate) fn has_user_called(&self, person: &Name) -> bool {
        self.users.values().any(|user| user.name == *person)
    }

    /// Each user's name in Ambit, by id.
    pub fn names(&self, identity: &IdentityConfig) -> BTreeMap<&str, Name> {
        let mut names: BTreeMap<_, _> =
            self.users.iter().map(|(id, user)| (id.as_str(), user.name.clone())).collect();
        for (person, account) in &identity.accounts {
            let id = self.first_holders.get(&folded(account));
            if let Some(name) = id.and_then(|id| names.get_mut(id.as_str())) {
                *name = person.clone();
            }
        }
        names
    }

    pub fn roster(&self, identity: &IdentityConfig) -> Roster {
        let mut roster = Roster::new();
        if !identity.has_provider() {
            return roster;
        }
        for (person, account) in &identity.accounts {
            if let Some(id) = self.first_holders.get(&folded(account))
                && self.users.get(id).is_none_or(|user| !user.account.active)
            {
                roster.insert(person.clone(), None);
            }
        }
        let names = self.names(identity);
        for (id, roles) in self.roles(identity) {
            if let Some(name) = names.get(id).filter(|name| is_provided(name))
                && self.users.get(id).is_some_and(|user| user.account.active)
            {
                roster.insert(name.clone(), Some(roles.into_iter().collect()));
            }
        }
        roster
    }

    /// By id, for those who have any.
    fn roles(&self, identity: &IdentityConfig) -> BTreeMap<&str, BTreeSet<Role>> {
        let mut held: BTreeMap<&str, BTreeSet<Role>> = BTreeMap::new();
        let mut give = |id, group: &String| {
            for role in identity.groups.get(group).into_iter().flatten() {
                held.entry(id).or_default().insert(*role);
            }
        };
        if identity.scim {
            for group in self.groups.values() {
                for name in group.external_id.iter().chain([&group.name]) {
                    group.members.iter().for_each(|id| give(id.as_str(), name));
                }
            }
        } else if let Some(oidc) = &identity.oidc {
            for (id, user) in &self.users {
                if user.subject.as_ref().is_some_and(|(issuer, _)| *issuer == oidc.issuer) {
                    user.claimed_groups.iter().for_each(|group| give(id.as_str(), group));
                }
            }
        }
        held
    }

    fn holder_of(&self, user_name: &str) -> Option<&String> {
        let is_it = |user: &User| user.account.user_name.eq_ignore_ascii_case(user_name);
        self.users.iter().find(|(_, user)| is_it(user)).map(|(id, _)| id)
    }

    /// Adds the user, or changes the one with this id. An id is random hex.
    pub fn put_user(&mut self, id: &str, account: Account, now: Time) -> Result<()> {
        check_name(&account.user_name)?;
        if self.holder_of(&account.user_name).is_some_and(|holder| holder != id) {
            return Err(DirectoryError::Taken);
        }
        if !self.users.contains_key(id) && self.users.len() >= MOST_USERS {
            return Err(DirectoryError::Full);
        }
        self.first_holders.entry(folded(&account.user_name)).or_insert_with(|| id.into());
        let user = self.users.entry(id.into()).or_insert_with(|| User {
            name: provided_name(&account.user_name, id),
            account: account.clone(),
            created_at: now,
            changed_at: now,
            subject: None,
            claimed_groups: Vec::new(),
        });
        if user.account != account {
            (user.account, user.changed_at) = (account, now);
        }
        Ok(())
    }

    pub fn remove_user(&mut self, id: &str) -> Result<()> {
        self.users.remove(id).ok_or(DirectoryError::NoSuch("user"))?;
        self.groups.values_mut().for_each(|group| drop(group.members.take(id)));
        Ok(())
    }

    /// Members who are not users here are left out, so that one cannot hold up another's removal.
    pub fn put_group(&mut self, id: &str, mut group: Group) -> Result<()> {
        check_name(&group.name)?;
        group.external_id.as_deref().map_or(Ok(()), check_name)?;
        let mut others = self.groups.iter().filter(|(other, _)| *other != id);
        if others.any(|(_, other)| other.name.eq_ignore_ascii_case(&group.name)) {
            return Err(DirectoryError::Taken);
        }
        if !self.groups.contains_key(id) && self.groups.len() >= MOST_GROUPS {
            return Err(DirectoryError::Full);
        }
        group.members.retain(|member| self.users.contains_key(member));
        self.groups.insert(id.into(), group);
        Ok(())
    }

    pub fn remove_group(&mut self, id: &str) -> Result<()> {
        self.groups.remove(id).map(drop).ok_or(DirectoryError::NoSuch("group"))
    }

    /// Finds who is signing in: by subject, or the first time by user name. It gives their name
    /// also if they have no role left, so that losing their groups is kept.
    pub fn recognise(
        &mut self,
        identity: &IdentityConfig,
        claimed: Claimed,
        new_id: &str,
        now: Time,
    ) -> Result<Name> {
        let Claimed { issuer, subject, user_name, mut groups } = claimed;
        groups.retain(|group| identity.groups.contains_key(group));
        let subject = Some((issuer, subject));
        let known = self.users.iter().find(|(_, user)| user.subject == subject);
        let id = match known {
            Some((id, _)) => id.clone(),
            None => {
                let user_name = user_name.ok_or(DirectoryError::Nameless)?;
                self.first_visit(identity, user_name, !groups.is_empty(), new_id, now)?
            }
        };
        let user = self.users.get_mut(&id).ok_or(DirectoryError::NoAccess)?;
        (user.subject, user.claimed_groups) = (subject, groups);
        self.names(identity).remove(id.as_str()).ok_or(DirectoryError::NoAccess)
    }

    fn first_visit(
        &mut self,
        identity: &IdentityConfig,
        user_name: String,
        has_group: bool,
        new_id: &str,
        now: Time,
    ) -> Result<String> {
        if let Some(id) = self.holder_of(&user_name) {
            let is_free = self.users.get(id).is_some_and(|user| user.subject.is_none());
            return if is_free { Ok(id.clone()) } else { Err(DirectoryError::OtherSubject) };
        }
        let is_named = identity.accounts.values().any(|it| it.eq_ignore_ascii_case(&user_name));
        if identity.scim || !(has_group || is_named) {
            return Err(DirectoryError::NoAccess);
        }
        self.put_user(new_id, Account { user_name, active: true, profile: Map::new() }, now)?;
        Ok(new_id.into())
    }

    /// Frees a person's account for whoever next signs in under its user name.
    pub fn forget(&mut self, identity: &IdentityConfig, person: &Name) -> Result<()> {
        let found = self.names(identity).into_iter().find(|(_, name)| name == person);
        let id = found.map(|(id, _)| id.to_owned());
        let account = identity.accounts.get(person).map(|account| folded(account));
        if id.is_none() && account.as_ref().is_none_or(|it| !self.first_holders.contains_key(it)) {
            return Err(DirectoryError::NoSuch("account"));
        }
        match id {
            Some(id) if identity.scim => {
                self.users.entry(id).and_modify(|user| user.subject = None);
            }
            Some(id) => self.remove_user(&id)?,
            None => {}
        }
        if let Some(account) = account {
            match self.holder_of(&account).cloned() {
                Some(holder) => self.first_holders.insert(account, holder),
                None => self.first_holders.remove(&account),
            };
        }
        Ok(())
    }

    /// Who had a user name before matters only while the policy names that account.
    pub(crate) fn tidy(&mut self, identity: &IdentityConfig) {
        let named: BTreeSet<_> = identity.accounts.values().map(|it| folded(it)).collect();
        self.first_holders.retain(|name, _| named.contains(name));
        for (id, user) in &self.users {
            self.first_holders.entry(folded(&user.account.user_name)).or_insert_with(|| id.clone());
        }
    }
}

/// Such as `alice.ng~3f9a1c52`. It stays when they are renamed.
fn provided_name(user_name: &str, id: &str) -> Name {
    let own_part = user_name.split('@').next().unwrap_or_default();
    let is_plain = |c: &char| c.is_ascii_alphanumeric() || "._-".contains(*c);
    let stem: String = own_part.chars().filter(is_plain).take(40).collect();
    format!("{}{PROVIDED_MARK}{id:.8}", folded(&stem)).into()
}
