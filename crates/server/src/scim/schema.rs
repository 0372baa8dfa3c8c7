//! The attributes that Ambit keeps. Others are ignored, since providers send whatever they have.

use serde_json::{Map, Value, json};

use super::problem::{Problem, Result};

pub(super) const MOST_RESULTS: usize = 200;
const LONGEST_TEXT: usize = 256;

pub(super) type Object = Map<String, Value>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    User,
    Group,
}

pub(super) struct Attribute {
    pub name: &'static str,
    pub shape: Shape,
    pub required: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Text,
    /// Text in which case matters.
    Id,
    /// The URL of a user.
    Reference,
    Flag,
    Complex(&'static [Attribute]),
    List {
        parts: &'static [Attribute],
        most: usize,
    },
}

const fn optional(name: &'static str, shape: Shape) -> Attribute {
    Attribute { name, shape, required: false }
}

const NAME: &[Attribute] = &[
    optional("formatted", Shape::Text),
    optional("givenName", Shape::Text),
    optional("familyName", Shape::Text),
];
const EMAIL: &[Attribute] = &[
    optional("value", Shape::Text),
    optional("type", Shape::Text),
    optional("primary", Shape::Flag),
];
const MEMBER: &[Attribute] = &[optional("value", Shape::Id), optional("$ref", Shape::Reference)];
const USER: &[Attribute] = &[
    optional("externalId", Shape::Id),
    Attribute { name: "userName", shape: Shape::Text, required: true },
    optional("active", Shape::Flag),
    optional("displayName", Shape::Text),
    optional("name", Shape::Complex(NAME)),
    optional("emails", Shape::List { parts: EMAIL, most: 10 }),
];
const GROUP: &[Attribute] = &[
    optional("externalId", Shape::Id),
    Attribute { name: "displayName", shape: Shape::Text, required: true },
    optional("members", Shape::List { parts: MEMBER, most: 2 * ambit_core::directory::MOST_USERS }),
];

impl Kind {
    pub const ALL: [Self; 2] = [Self::User, Self::Group];

    pub fn name(self) -> &'static str {
        match self {
            Self::User => "User",
            Self::Group => "Group",
        }
    }

    pub fn urn(self) -> String {
        format!("urn:ietf:params:scim:schemas:core:2.0:{}", self.name())
    }

    pub fn attributes(self) -> &'static [Attribute] {
        match self {
            Self::User => USER,
            Self::Group => GROUP,
        }
    }

    /// A path without this kind's URN before it.
    pub fn relative(self, path: &str) -> &str {
        let urn = self.urn() + ":";
        let split = path.split_at_checked(urn.len());
        split.filter(|(start, _)| start.eq_ignore_ascii_case(&urn)).map_or(path, |(_, rest)| rest)
    }

    pub fn schema(self, base: &str) -> Value {
        // `externalId` is common to all resources, so no schema lists it.
        let own = self.attributes().iter().filter(|it| it.name != "externalId");
        json!({
            "schemas": ["urn:ietf:params:scim:schemas:core:2.0:Schema"],
            "id": self.urn(),
            "name": self.name(),
            "attributes": own.map(Attribute::describe).collect::<Vec<_>>(),
            "meta": {"resourceType": "Schema", "location": format!("{base}/Schemas/{}", self.urn())},
        })
    }

    pub fn resource_type(self, base: &str) -> Value {
        let name = self.name();
        json!({
            "schemas": ["urn:ietf:params:scim:schemas:core:2.0:ResourceType"],
            "id": name,
            "name": name,
            "endpoint": format!("/{name}s"),
            "schema": self.urn(),
            "meta": {"resourceType": "ResourceType", "location": format!("{base}/ResourceTypes/{name}")},
        })
    }
}

pub(super) fn service_provider(base: &str) -> Value {
    json!({
        "schemas": ["urn:ietf:params:scim:schemas:core:2.0:ServiceProviderConfig"],
        "patch": {"supported": true},
        "bulk": {"supported": false, "maxOperations": 0, "maxPayloadSize": 0},
        "filter": {"supported": true, "maxResults": MOST_RESULTS},
        "changePassword": {"supported": false},
        "sort": {"supported": false},
        "etag": {"supported": false},
        "authenticationSchemes": [{
            "type": "oauthbearertoken",
            "name": "Bearer token",
            "description": "The token of a service with the role `provisioner`.",
        }],
        "meta": {"resourceType": "ServiceProviderConfig", "location": format!("{base}/ServiceProviderConfig")},
    })
}

/// Names match in any case.
pub(super) fn find(among: &'static [Attribute], name: &str) -> Option<&'static Attribute> {
    among.iter().find(|attribute| attribute.name.eq_ignore_ascii_case(name))
}

pub(super) fn member<'v>(object: &'v Value, name: &str) -> Option<&'v Value> {
    let mut members = object.as_object()?.iter();
    members.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

/// The known attributes of an object, checked and under their own names.
pub(super) fn read_object(attributes: &'static [Attribute], given: &Value) -> Result<Object> {
    let given =
        given.as_object().ok_or_else(|| Problem::bad("invalidValue", "expected an object"))?;
    let mut kept = Object::new();
    for (name, value) in given {
        let Some(attribute) = find(attributes, name) else { continue };
        kept.extend(attribute.read(value)?.map(|value| (attribute.name.into(), value)));
    }
    Ok(kept)
}

impl Attribute {
    pub fn parts(&self) -> &'static [Attribute] {
        match self.shape {
            Shape::Complex(parts) | Shape::List { parts, .. } => parts,
            Shape::Text | Shape::Id | Shape::Reference | Shape::Flag => &[],
        }
    }

    /// None for a value that amounts to nothing.
    pub fn read(&self, given: &Value) -> Result<Option<Value>> {
        let wrong =
            |wanted: String| Problem::bad("invalidValue", format!("`{}` is {wanted}", self.name));
        Ok(match (self.shape, given) {
            (_, Value::Null) => None,
            (Shape::Text | Shape::Id | Shape::Reference, Value::String(text))
                if text.len() <= LONGEST_TEXT =>
            {
                Some(given.clone())
            }
            (Shape::Text | Shape::Id | Shape::Reference, _) => {
                return Err(wrong(format!("text of at most {LONGEST_TEXT} bytes")));
            }
            (Shape::Flag, _) => {
                // Microsoft Entra writes "False".
                let written =
                    given.as_str().and_then(|text| text.to_ascii_lowercase().parse().ok());
                Some(
                    given
                        .as_bool()
                        .or(written)
                        .ok_or_else(|| wrong("true or false".into()))?
                        .into(),
                )
            }
            (Shape::Complex(parts), _) => {
                Some(read_object(parts, given)?).filter(|it| !it.is_empty()).map(Value::Object)
            }
            (Shape::List { parts, most }, _) => {
                let items = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
                if items.len() > most {
                    return Err(wrong(format!("a list of at most {most}")));
                }
                let items = items.iter().map(|item| read_object(parts, item));
                let mut items = items.collect::<Result<Vec<_>>>()?;
                items.retain(|item| !item.is_empty());
                Some(items).filter(|it| !it.is_empty()).map(Value::from)
            }
        })
    }

    fn describe(&self) -> Value {
        let mut described = json!({
            "name": self.name,
            "type": match self.shape {
                Shape::Text | Shape::Id => "string",
                Shape::Reference => "reference",
                Shape::Flag => "boolean",
                Shape::Complex(_) | Shape::List { .. } => "complex",
            },
            "multiValued": matches!(self.shape, Shape::List { .. }),
            "required": self.required,
            "caseExact": matches!(self.shape, Shape::Id),
            "mutability": "readWrite",
            "returned": "default",
            "uniqueness": if self.required { "server" } else { "none" },
        });
        if matches!(self.shape, Shape::Reference) {
            described["referenceTypes"] = json!(["User"]);
        }
        if !self.parts().is_empty() {
            described["subAttributes"] = self.parts().iter().map(Self::describe).collect();
        }
        described
    }
}
