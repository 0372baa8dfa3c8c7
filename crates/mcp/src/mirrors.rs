//! Tool arguments that are mirrored into `Mcp-Param-*` headers.

use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::headers::{self, Mismatch};
use crate::{RawObject, read};

const MARK: &str = "x-mcp-header";
const MAX_MIRRORS: usize = 64;

/// The properties that a tool's schema marks with `x-mcp-header`. Work it out once for each tool.
#[derive(Clone, Debug, Default)]
pub struct Mirrors(Vec<Mirror>);

#[derive(Clone, Debug)]
struct Mirror {
    header: HeaderName,
    path: Vec<String>,
    integer: bool,
}

impl Mirrors {
    /// Reads a whole tool definition. The error says which mark breaks the protocol's rules.
    pub fn of_tool(definition: &RawValue) -> Result<Self, String> {
        let mut mirrors = Self::default();
        let tool = RawObject::parse(definition).map_err(|error| error.to_string())?;
        if let Some(schema) = tool.get("inputSchema").filter(|schema| schema.get().contains(MARK)) {
            let schema = serde_json::from_str(schema.get()).map_err(|error| error.to_string())?;
            mirrors.collect(&schema, Some(&[]))?;
        }
        Ok(mirrors)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The headers to send with these arguments.
    pub fn headers(&self, arguments: &RawValue) -> impl Iterator<Item = (HeaderName, HeaderValue)> {
        self.values(arguments)
            .filter_map(|(mirror, value)| Some((mirror.header.clone(), headers::encode(&value?))))
    }

    /// Checks the headers that came with these arguments.
    pub fn check(&self, received: &HeaderMap, arguments: &RawValue) -> Result<(), Mismatch> {
        self.values(arguments).try_for_each(|(mirror, value)| {
            headers::agree(received, &mirror.header, |sent| match (sent, value.as_deref()) {
                (Some(sent), Some(value)) if mirror.integer => whole(sent) == whole(value),
                (sent, value) => sent == value,
            })
        })
    }

    fn values(&self, arguments: &RawValue) -> impl Iterator<Item = (&Mirror, Option<String>)> {
        self.0.iter().map(move |mirror| (mirror, text_at(arguments, &mirror.path)))
    }

    /// `path` is `None` once the walk has passed through anything but `properties`.
    fn collect(&mut self, schema: &Value, path: Option<&[String]>) -> Result<(), String> {
        if let Value::Array(schemas) = schema {
            return schemas.iter().try_for_each(|schema| self.collect(schema, None));
        }
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            let named = value.as_object().into_iter().flatten();
            match keyword.as_str() {
                MARK => self.add(value, schema, path.unwrap_or_default())?,
                "properties" => {
                    for (name, property) in named {
                        let path = path.map(|path| [path, std::slice::from_ref(name)].concat());
                        self.collect(property, path.as_deref())?;
                    }
                }
                "$defs" | "definitions" | "dependencies" | "dependentSchemas"
                | "patternProperties" => {
                    for (_, schema) in named {
                        self.collect(schema, None)?;
                    }
                }
                // These hold data, not schemas.
                "default" | "const" | "enum" | "examples" | "dependentRequired" => {}
                _ => self.collect(value, None)?,
            }
        }
        Ok(())
    }

    fn add(&mut self, mark: &Value, property: &Value, path: &[String]) -> Result<(), String> {
        let refuse = |why: &str| Err(format!("{MARK} {mark} {why}"));
        let name = mark.as_str().filter(|name| !name.is_empty());
        let header = name.and_then(|name| format!("{}{name}", headers::PARAM_PREFIX).parse().ok());
        let Some(header) = header else { return refuse("is not a valid header name") };
        let kind = property.get("type").and_then(Value::as_str);
        if path.is_empty() {
            refuse("must mark a property that is reached only through `properties`")
        } else if !matches!(kind, Some("string" | "integer" | "boolean")) {
            refuse("must mark a string, integer or boolean")
        } else if self.0.iter().any(|mirror| mirror.header == header) {
            refuse("is used twice")
        } else if self.0.len() == MAX_MIRRORS {
            refuse(&format!("passes the limit of {MAX_MIRRORS} mirrored properties"))
        } else {
            self.0.push(Mirror { header, path: path.to_vec(), integer: kind == Some("integer") });
            Ok(())
        }
    }
}

fn text_at(value: &RawValue, path: &[String]) -> Option<String> {
    if let Some((key, rest)) = path.split_first() {
        return text_at(RawObject::parse(value).ok()?.get(key)?, rest);
    }
    match value.get().as_bytes().first()? {
        b'"' => read::string(value).map(String::from),
        b'n' | b'{' | b'[' => None,
        _ => Some(value.get().to_owned()),
    }
}

/// `42.0` and `42` are the same integer.
fn whole(number: &str) -> &str {
    match number.split_once('.') {
        Some((whole, zeros)) if !zeros.is_empty() && zeros.bytes().all(|b| b == b'0') => whole,
        _ => number,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mirrors(properties: &str) -> Result<Mirrors, String> {
        let tool = format!(r#"{{"name":"t","inputSchema":{{"properties":{properties}}}}}"#);
        Mirrors::of_tool(&RawValue::from_string(tool).unwrap())
    }

    #[test]
    fn what_is_sent_passes_the_check_and_nothing_else_does() {
        let mirrors = mirrors(
            r#"{"n":{"type":"integer","x-mcp-header":"N"},"off":{"type":"boolean","x-mcp-header":"Off"},
                "to":{"properties":{"city":{"type":"string","x-mcp-header":"City"}}}}"#,
        )
        .unwrap();
        let arguments = serde_json::from_str(r#"{"n":42.0,"off":null,"to":{"city":"é"}}"#).unwrap();
        let mut sent: HeaderMap = mirrors.headers(arguments).collect();
        assert_eq!(sent.len(), 2);
        assert_eq!(sent["mcp-param-city"], "=?base64?w6k=?=");
        assert_eq!(mirrors.check(&sent, arguments), Ok(()));
        sent.insert("mcp-param-n", headers::encode("42"));
        assert_eq!(mirrors.check(&sent, arguments), Ok(()));
        sent.insert("mcp-param-off", headers::encode("true"));
        assert!(mirrors.check(&sent, arguments).is_err());
        assert!(mirrors.check(&HeaderMap::new(), arguments).is_err());
    }

    #[test]
    fn marks_that_break_the_rules_are_named() {
        for (properties, why) in [
            (r#"{"a":{"type":"number","x-mcp-header":"A"}}"#, "string, integer or boolean"),
            (r#"{"a":{"type":"string","x-mcp-header":"A B"}}"#, "valid header name"),
            (r#"{"a":{"items":{"type":"string","x-mcp-header":"A"}}}"#, "only through"),
            (
                r#"{"a":{"type":"string","x-mcp-header":"A"},"b":{"type":"string","x-mcp-header":"a"}}"#,
                "twice",
            ),
        ] {
            assert!(mirrors(properties).unwrap_err().contains(why), "{properties}");
        }
        assert!(mirrors(r#"{"x-mcp-header":{"default":{"x-mcp-header":1}}}"#).unwrap().is_empty());
    }
}
