//! An entry read by its members' names alone, so that a new kind of entry needs no code here.

use std::{borrow::Cow, fmt};

use ambit_core::CallId;
use serde::{
    Deserialize,
    de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor},
};

/// Members that hold an id of any sort. Others hold only the sort that they are named after, since
/// a tool may be called `task_add`.
const ANY_ID: [&str; 8] = ["item", "via", "parent", "target", "scopeRef", "about", "id", "reviews"];
/// What an entry can belong to.
const OWNERS: [&str; 6] = ["call", "output", "plan", "session", "task", "change"];

#[derive(Default)]
pub struct Fields<'l> {
    /// Every text in the entry, in order and at any depth, with its member's name.
    texts: Vec<(&'l str, Cow<'l, str>)>,
    /// The version of the policy that it was decided under.
    pub policy: Option<u64>,
    pub is_lookup: bool,
    /// The entry that recorded its plan, whose id is not a position.
    receipt: Option<u64>,
}

/// An id in an entry.
#[derive(Clone, Copy)]
pub struct Mention<'f> {
    pub member: &'f str,
    pub id: &'f str,
    /// What the id starts with, such as `task`.
    pub word: &'f str,
    /// The entry that started the thing, if ids of its sort are positions.
    pub position: u64,
    /// The entry is part of that thing, and does not merely refer to it.
    pub is_owner: bool,
}

impl<'f> Mention<'f> {
    pub fn of(member: &'f str, id: &'f str) -> Option<Self> {
        let (word, digits) = id.split_once('_')?;
        let ending = member.strip_prefix(word);
        let position = match word {
            "call" => id.parse::<CallId>().ok()?.seq,
            "node" => return None,
            _ if matches!(ending, Some("" | "s" | "Id" | "Ids")) || ANY_ID.contains(&member) => {
                u64::from_str_radix(digits, 16).ok()?
            }
            _ => return None,
        };
        let is_single = matches!(ending, Some("" | "Id")) || matches!(member, "item" | "via");
        Some(Self { member, id, word, position, is_owner: is_single && OWNERS.contains(&word) })
    }
}

impl<'l> Fields<'l> {
    /// A damaged entry gives what could be read of it.
    pub fn of(line: &'l str) -> Self {
        let mut fields = Self { texts: Vec::with_capacity(24), ..Self::default() };
        let _ = Member("", &mut fields).deserialize(&mut serde_json::Deserializer::from_str(line));
        fields
    }

    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.texts.iter().map(|(name, text)| (*name, &**text))
    }

    pub fn get(&self, member: &str) -> Option<&str> {
        self.texts().find(|(name, _)| *name == member).map(|(_, text)| text)
    }

    pub fn kind(&self) -> &str {
        self.get("kind").unwrap_or_default()
    }

    /// Any status but `running` that it gives a call, or `refused` for what is not a call.
    pub fn outcome(&self) -> Option<&str> {
        match self.kind() {
            "call.asked" | "call.ended" => self.get("status").filter(|it| *it != "running"),
            "refused" => Some("refused"),
            _ => None,
        }
    }

    pub fn mentions(&self) -> impl Iterator<Item = Mention<'_>> {
        self.texts().filter_map(|(name, text)| self.mention(name, text))
    }

    pub(super) fn mention<'f>(&self, member: &'f str, text: &'f str) -> Option<Mention<'f>> {
        let found = Mention::of(member, text)?;
        let position = self.receipt.filter(|_| member == "plan").unwrap_or(found.position);
        Some(Mention { position, ..found })
    }
}

#[derive(Deserialize)]
struct MemberName<'l>(#[serde(borrow)] Cow<'l, str>);

struct Member<'f, 'l>(&'l str, &'f mut Fields<'l>);

impl<'l> DeserializeSeed<'l> for Member<'_, 'l> {
    type Value = ();

    fn deserialize<D: Deserializer<'l>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

impl<'l> Visitor<'l> for Member<'_, 'l> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'l>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(MemberName(name)) = members.next_key()? {
            let name = if let Cow::Borrowed(name) = name { name } else { "" };
            members.next_value_seed(Member(name, self.1))?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'l>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Member(self.0, self.1))?.is_some() {}
        Ok(())
    }

    fn visit_borrowed_str<E: Error>(self, text: &'l str) -> Result<(), E> {
        self.1.texts.push((self.0, text.into()));
        Ok(())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.1.texts.push((self.0, text.to_owned().into()));
        Ok(())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<(), E> {
        match self.0 {
            "policy" => self.1.policy = Some(number),
            "receipt" => self.1.receipt = Some(number),
            _ => {}
        }
        Ok(())
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<(), E> {
        self.1.is_lookup |= flag && self.0 == "lookup";
        Ok(())
    }

    fn visit_i64<E: Error>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E: Error>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Ok(())
    }
}
