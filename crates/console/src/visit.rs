//! One request by someone who is signed in.

use std::{fmt::Display, str::FromStr, sync::Arc};

use ambit_core::{Role, approval::Proof};
use ambit_runtime::{Caller, Code, Error, Result, api::Because};

use crate::{
    Demo,
    ui::{Form, Html, Tab, tabs},
};

/// The field that says which of a page's forms was sent.
pub(crate) const INTENT: &str = "do";

/// A query, or a form's fields.
#[derive(Clone, Default)]
pub(crate) struct Pairs(Arc<[(String, String)]>);

impl Pairs {
    pub fn parse(encoded: &[u8]) -> Self {
        // Browsers send each line break of a text area as CRLF.
        let pairs = form_urlencoded::parse(encoded);
        Self(pairs.map(|(name, value)| (name.into(), value.replace("\r\n", "\n"))).collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, value)| &**value)
    }

    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    /// None if it was left blank.
    pub fn filled(&self, name: &str) -> Option<String> {
        Some(self.text(name).trim()).filter(|text| !text.is_empty()).map(Into::into)
    }

    pub fn optional<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        let unusable = |why| invalid(format!("the {name} cannot be used: {why}"));
        self.filled(name).map(|text| text.parse().map_err(unusable)).transpose()
    }

    pub fn required<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| invalid(format!("the {name} is missing")))
    }

    pub fn because(&self) -> Because {
        Because { reason: self.text("reason").into() }
    }
}

pub(crate) fn invalid(why: impl Into<String>) -> Error {
    Error::new(Code::InvalidRequest, why)
}

pub(crate) fn no_such_form() -> Error {
    invalid("this page has no such form")
}

/// A path with a query. Empty values are left out.
pub(crate) fn address<'a>(
    path: &str,
    query: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> String {
    let filled = query.into_iter().filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(filled).finish();
    if query.is_empty() { path.into() } else { format!("{path}?{query}") }
}

#[derive(Clone)]
pub(crate) struct Visit {
    pub caller: Caller,
    pub roles: Vec<Role>,
    pub path: String,
    /// What the route's `{id}` matched.
    pub id: String,
    pub query: Pairs,
    pub posted: Option<Pairs>,
    pub demo: Option<Arc<dyn Demo>>,
}

impl Visit {
    pub fn may(&self, roles: &[Role]) -> bool {
        self.roles.iter().any(|role| roles.contains(role))
    }

    pub fn is(&self, role: Role) -> bool {
        self.may(&[role])
    }

    pub fn name(&self) -> &str {
        self.caller.actor().name()
    }

    /// Asks only if the visitor has one of these roles.
    pub async fn ask<T>(
        &self,
        roles: &[Role],
        operation: impl Future<Output = Result<T>>,
    ) -> Result<Option<T>> {
        if self.may(roles) { operation.await.map(Some) } else { Ok(None) }
    }

    pub fn id<T: FromStr<Err: Display>>(&self) -> Result<T> {
        self.id.parse().map_err(|why: T::Err| Error::new(Code::NotFound, why.to_string()))
    }

    pub fn cursor(&self) -> Option<String> {
        self.query.filled("cursor")
    }

    pub fn form(&self, intent: &'static str) -> Form {
        self.form_for(intent, "")
    }

    /// One of several forms with the same intent. It is sent with `key`.
    pub fn form_for(&self, intent: &'static str, key: impl Display) -> Form {
        Form::new(intent, &key.to_string(), self.posted.as_ref())
    }

    /// A yes to exactly what has this digest, signed with a passkey where that is asked for.
    pub fn approval(&self, about: impl Display, digest: impl Display, proof: Proof) -> Form {
        let form = self.form("approve").hidden("digest", &digest);
        match proof {
            Proof::Token => form,
            Proof::Passkey => {
                form.marked("passkey", "approve").marked("about", about).marked("digest", digest)
            }
        }
    }

    /// The caller, with any passkey assertion that the form carries.
    pub fn approver(&self, form: &Pairs) -> Result<Caller> {
        match form.get("passkey") {
            Some(assertion) => self.caller.clone().with_passkey(assertion),
            None => Ok(self.caller.clone()),
        }
    }

    /// This page with one part of its query changed, from the start of its list.
    pub fn with(&self, name: &str, value: &str) -> String {
        let kept = self.query.0.iter().map(|(name, value)| (&**name, &**value));
        let kept = kept.filter(|(own, _)| ![name, "cursor", "done"].contains(own));
        address(&self.path, kept.chain([(name, value)]))
    }

    /// One tab for each value of a part of the query. Its first should be empty.
    pub fn tabs<'a>(
        &self,
        name: &'static str,
        all: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Html {
        let tab = |(value, title): (&str, &str)| Tab {
            to: self.with(name, value),
            title: title.into(),
            is_current: self.query.text(name) == value,
        };
        tabs(name, all.into_iter().map(tab))
    }

    /// The way to a list's next page, if it has one.
    pub fn more(&self, next: Option<String>) -> Html {
        next.map(|next| crate::ui::more(self.with("cursor", &next))).into()
    }
}
