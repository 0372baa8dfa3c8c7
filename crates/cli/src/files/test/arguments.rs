//! A row's arguments as JSON, with each number digit for digit as the table spells it.

use std::fmt;

use ambit_core::config::{Problem, SourceFile};
use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;
use serde_saphyr::Spanned;

pub enum Node {
    Plain(Value),
    /// Only the nearest float reaches us, so the digits are read from the file.
    Number(f64),
    List(Vec<Spanned<Node>>),
    Map(Vec<(String, Spanned<Node>)>),
}

pub fn to_json(node: &Spanned<Node>, file: &SourceFile) -> Result<String, Problem> {
    Ok(match &node.value {
        Node::Plain(value) => value.to_string(),
        Node::Number(nearest) => digits(node, *nearest, file)?.to_owned(),
        Node::List(items) => {
            let items = items.iter().map(|item| to_json(item, file));
            format!("[{}]", items.collect::<Result<Vec<_>, _>>()?.join(","))
        }
        Node::Map(members) => {
            let members = members.iter().map(|(key, value)| {
                Ok(format!("{}:{}", Value::from(key.as_str()), to_json(value, file)?))
            });
            format!("{{{}}}", members.collect::<Result<Vec<_>, Problem>>()?.join(","))
        }
    })
}

fn digits<'f>(
    node: &Spanned<Node>,
    nearest: f64,
    file: &'f SourceFile,
) -> Result<&'f str, Problem> {
    let (at, span) = (node.defined, node.defined.span());
    let range = span.byte_offset().zip(span.byte_len());
    let text = range.and_then(|(start, len)| file.text.get(start as usize..(start + len) as usize));
    text.filter(|text| serde_json::from_str(text).ok() == Some(nearest)).ok_or_else(|| {
        let why = "write this number as JSON does, or quote it if it is text";
        Problem::error(file, Some((at.line() as usize, at.column() as usize)), why.into())
    })
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Reader)
    }
}

struct Reader;

impl<'de> Visitor<'de> for Reader {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("arguments")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Plain(Value::Null))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        Ok(Node::Plain(value.into()))
    }

    fn visit_str<E>(self, value: &str) -> Result<Node, E> {
        Ok(Node::Plain(value.into()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Node, E> {
        Ok(Node::Number(value as f64))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Node, E> {
        Ok(Node::Number(value as f64))
    }

    fn visit_i128<E>(self, value: i128) -> Result<Node, E> {
        Ok(Node::Number(value as f64))
    }

    fn visit_u128<E>(self, value: u128) -> Result<Node, E> {
        Ok(Node::Number(value as f64))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Node, E> {
        Ok(Node::Number(value))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        let items = std::iter::from_fn(|| items.next_element().transpose());
        items.collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Node, A::Error> {
        let members = std::iter::from_fn(|| members.next_entry().transpose());
        members.collect::<Result<_, _>>().map(Node::Map)
    }
}
