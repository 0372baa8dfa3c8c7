//! A strict reading of JSON: no duplicate keys, bounded depth, and no number rounded unnoticed.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::{layout::tokens, number};

pub const MAX_DEPTH: usize = 100;
/// Up to here a float holds every integer.
const SAFE_INTEGER: f64 = 9_007_199_254_740_992.0;

/// A number that `Document::value` holds only to the nearest float.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Inexact {
    /// Its JSON Pointer.
    pub pointer: String,
    digits: String,
}

#[derive(Debug)]
pub struct Document {
    pub value: Value,
    pub inexact: Vec<Inexact>,
}

impl Document {
    pub fn parse(json: &str) -> Result<Self, serde_json::Error> {
        let numbers = tokens(json)
            .filter(|token| token.starts_with(|c: char| c == '-' || c.is_ascii_digit()));
        let mut reading = Reading { numbers, skipped: 0, depth: 0, inexact: vec![] };
        let mut parser = serde_json::Deserializer::from_str(json);
        let value = (&mut reading).deserialize(&mut parser)?;
        parser.end()?;
        reading.inexact.sort();
        Ok(Self { value, inexact: reading.inexact })
    }

    /// The same bytes for the same values, whatever their key order, spacing or spelling.
    pub fn canonical(&self) -> Vec<u8> {
        self.canonical_at("")
    }

    /// As `canonical`, for the value at a JSON Pointer; empty when there is none.
    pub fn canonical_at(&self, pointer: &str) -> Vec<u8> {
        let Some(value) = self.value.pointer(pointer) else { return Vec::new() };
        let mut bytes = serde_json::to_vec(value).unwrap_or_default();
        for number in self.inexact_under(pointer) {
            let place = number.pointer.strip_prefix(pointer).unwrap_or_default();
            bytes.extend(format!("\n{place:?}{}", number.digits).bytes());
        }
        bytes
    }

    pub fn inexact_under(&self, pointer: &str) -> impl Iterator<Item = &Inexact> {
        self.inexact.iter().filter(move |number| {
            let rest = number.pointer.strip_prefix(pointer);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        })
    }
}

/// One step of a JSON Pointer, with its leading slash.
pub fn pointer_step(key: &str) -> String {
    format!("/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// Each one costs a path, so a megabyte of them must not cost a gigabyte.
const MAX_INEXACT_BYTES: usize = 1 << 20;

struct Reading<N> {
    /// The text of each number, in order. Only floats need it, so it is advanced only for them.
    numbers: N,
    skipped: usize,
    depth: usize,
    inexact: Vec<Inexact>,
}

impl<N> Reading<N> {
    fn descend<E: Error>(&mut self) -> Result<(), E> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(E::custom(format!("nested deeper than the limit of {MAX_DEPTH}")));
        }
        Ok(())
    }

    /// Puts the inexact numbers found since `from` under one more step of their path.
    fn place<E: Error>(&mut self, from: usize, step: impl FnOnce() -> String) -> Result<(), E> {
        let Some(found) = self.inexact.get_mut(from..).filter(|found| !found.is_empty()) else {
            return Ok(());
        };
        let step = step();
        if step.len().saturating_mul(found.len()) > MAX_INEXACT_BYTES {
            return Err(E::custom("too many numbers with more digits than can be judged"));
        }
        found.iter_mut().for_each(|number| number.pointer.insert_str(0, &step));
        Ok(())
    }
}

impl<'de, N: Iterator<Item = &'de str>> DeserializeSeed<'de> for &mut Reading<N> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Value, D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de, N: Iterator<Item = &'de str>> Visitor<'de> for &mut Reading<N> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        self.skipped += 1;
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        self.skipped += 1;
        Ok(value.into())
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Value, E> {
        let text = self.numbers.nth(std::mem::take(&mut self.skipped));
        let text = text.ok_or_else(|| E::custom("unreadable number"))?;
        if value.abs() >= SAFE_INTEGER || !number::is_exact(text, value) {
            let digits = number::normal_form(text);
            self.inexact.push(Inexact { pointer: String::new(), digits });
        } else if value.fract() == 0.0 {
            return Ok((value as i64).into());
        }
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        self.descend()?;
        let mut list = Vec::new();
        let mut known = self.inexact.len();
        while let Some(item) = items.next_element_seed(&mut *self)? {
            self.place(known, || format!("/{}", list.len()))?;
            known = self.inexact.len();
            list.push(item);
        }
        self.depth -= 1;
        Ok(list.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        self.descend()?;
        let mut map = Map::new();
        while let Some(key) = members.next_key::<String>()? {
            if map.contains_key(&key) {
                let shown: String = key.chars().take(80).collect();
                return Err(A::Error::custom(format!("the key {shown:?} appears twice")));
            }
            let known = self.inexact.len();
            let value = members.next_value_seed(&mut *self)?;
            self.place(known, || pointer_step(&key))?;
            map.insert(key, value);
        }
        // A dependency may switch serde_json to insertion order.
        map.sort_keys();
        self.depth -= 1;
        Ok(map.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn canonical(json: &str) -> Vec<u8> {
        Document::parse(json).unwrap().canonical()
    }

    #[test]
    fn the_same_values_have_one_canonical_form() {
        let plain = canonical(r#"{"a":[100,0.5,"é"],"b":1234567890123456789012345}"#);
        let spelt = r#"{ "b": 1.234567890123456789012345e24, "a": [1.0e2, 50E-2, "\u00e9"] }"#;
        assert_eq!(plain, canonical(spelt));
    }

    #[test]
    fn values_that_differ_in_the_last_digit_stay_apart() {
        for (one, other) in [
            ("1234567890123456789012345", "1234567890123456789012346"),
            ("0.1", "0.10000000000000000000001"),
            ("9007199254740992.0", "9007199254740993.0"),
            ("0", "1e-999"),
        ] {
            assert_ne!(canonical(&format!("[1,{one}]")), canonical(&format!("[1,{other}]")));
        }
    }

    #[test]
    fn an_inexact_number_is_found_where_it_stands() {
        let json = r#"{"n":"7.5","a/b":[3,19.99,{"x":0.1234567890123456789012345}]}"#;
        let document = Document::parse(json).unwrap();
        let pointers: Vec<_> = document.inexact.iter().map(|n| n.pointer.as_str()).collect();
        assert_eq!(pointers, ["/a~1b/2/x"]);
    }

    #[test]
    fn duplicate_keys_and_deep_nesting_are_refused_by_name() {
        let error = |json: &str| Document::parse(json).unwrap_err().to_string();
        assert!(error(r#"{"o":{"a":1,"\u0061":2}}"#).contains(r#"the key "a" appears twice"#));
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(Document::parse(&nested(100)).is_ok());
        assert!(error(&nested(101)).contains("limit of 100"));
    }
}
