//! Editing the top level of an object without touching the values in it.

use std::borrow::Cow;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::read::{self, Text};
use crate::write::{self, Members};

const META: &str = "_meta";

/// An object's members, in order, with raw values. Parsing is the only scan: writing just copies.
///
/// If a key is repeated, `get` sees the last copy, as most readers do, while `set` and `remove`
/// deal with every copy, so that none can shadow what was set.
#[derive(Clone, Debug, Default)]
pub struct RawObject<'a> {
    members: Vec<(Cow<'a, str>, Cow<'a, RawValue>)>,
}

impl<'a> RawObject<'a> {
    pub fn parse(object: &'a RawValue) -> serde_json::Result<Self> {
        serde_json::from_str(object.get())
    }

    pub fn get(&self, key: &str) -> Option<&RawValue> {
        self.members.iter().rfind(|(name, _)| name == key).map(|(_, value)| &**value)
    }

    /// The member, if it is a string.
    pub fn string(&self, key: &str) -> Option<Cow<'_, str>> {
        self.get(key).and_then(read::string)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &RawValue)> {
        self.members.iter().map(|(key, value)| (&**key, &**value))
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// Replaces a member in place, or appends it.
    pub fn set(&mut self, key: &'a str, value: &'a RawValue) {
        self.put(key, Cow::Borrowed(value));
    }

    pub fn set_owned(&mut self, key: &'a str, value: Box<RawValue>) {
        self.put(key, Cow::Owned(value));
    }

    pub fn set_string(&mut self, key: &'a str, text: &str) {
        self.set_owned(key, serde_json::value::to_raw_value(text).unwrap_or_default());
    }

    pub fn remove(&mut self, key: &str) {
        self.members.retain(|(name, _)| name != key);
    }

    /// The members of `_meta`; none if it is absent or not an object.
    pub fn meta(&self) -> RawObject<'_> {
        self.get(META).and_then(|meta| RawObject::parse(meta).ok()).unwrap_or_default()
    }

    pub fn set_meta(&mut self, key: &str, value: &RawValue) {
        let mut meta = self.meta();
        meta.set(key, value);
        let meta = meta.to_raw();
        self.set_owned(META, meta);
    }

    pub fn remove_meta(&mut self, key: &str) {
        self.retain_meta(|name| name != key);
    }

    /// Keeps the members of `_meta` whose keys pass, and drops `_meta` if none does.
    pub fn retain_meta(&mut self, keep: impl Fn(&str) -> bool) {
        let mut meta = self.meta();
        meta.members.retain(|(key, _)| keep(key));
        match (!meta.is_empty()).then(|| meta.to_raw()) {
            Some(meta) => self.set_owned(META, meta),
            None => self.remove(META),
        }
    }

    /// Adds these members to an object that is being written.
    pub fn write_members(&self, members: &mut Members) {
        for (key, value) in self.iter() {
            members.raw(key, value);
        }
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        write::object(out, |members| self.write_members(members));
    }

    /// Costs a second scan; prefer `write` for a large object.
    pub fn to_raw(&self) -> Box<RawValue> {
        write::boxed(|members| self.write_members(members))
    }

    fn put(&mut self, key: &'a str, value: Cow<'a, RawValue>) {
        let first = self.members.iter().position(|(name, _)| name == key);
        self.remove(key);
        self.members.insert(first.unwrap_or(self.members.len()), (Cow::Borrowed(key), value));
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for RawObject<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(MembersVisitor)
    }
}

struct MembersVisitor;

impl<'de> Visitor<'de> for MembersVisitor {
    type Value = RawObject<'de>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((Text(key), value)) = map.next_entry()? {
            members.push((key, Cow::Borrowed(value)));
        }
        Ok(RawObject { members })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn raw(text: &str) -> &RawValue {
        serde_json::from_str(text).unwrap()
    }

    #[test]
    fn editing_leaves_other_values_and_their_order_alone() {
        let text = r#"{"z":0.1000000000000000000000001,"name":"a","b":[1e400, "\u00e9"],"c":1}"#;
        let mut object = RawObject::parse(raw(text)).unwrap();
        object.set_string("name", "b");
        object.remove("c");
        object.set_meta("k", raw("1.0"));
        assert_eq!(
            object.to_raw().get(),
            r#"{"z":0.1000000000000000000000001,"name":"b","b":[1e400, "\u00e9"],"_meta":{"k":1.0}}"#
        );
    }

    #[test]
    fn no_repeated_key_can_shadow_what_was_set() {
        let text = r#"{"_meta":{"k":1},"_m\u0065ta":{"k":2,"j":3,"k":4}}"#;
        let mut object = RawObject::parse(raw(text)).unwrap();
        object.set_meta("k", raw("5"));
        assert_eq!(object.to_raw().get(), r#"{"_meta":{"k":5,"j":3}}"#);
        object.remove_meta("k");
        object.remove_meta("j");
        assert!(object.is_empty());
    }
}
