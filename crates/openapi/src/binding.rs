//! Where each of a tool's arguments goes in an HTTP request.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The member of a definition's `_meta` that holds its binding.
pub(crate) const META_KEY: &str = "ambit/http";
pub(crate) const BODY_ARGUMENT: &str = "body";

/// Headers that say who is asking, where the request goes or how it is framed.
const RESERVED_HEADERS: &str = "accept accept-encoding authorization connection content-encoding \
    content-length content-type cookie expect forwarded host keep-alive proxy-authorization te \
    trailer transfer-encoding upgrade x-http-method x-http-method-override x-method-override \
    x-original-url x-real-ip x-rewrite-url";

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Binding {
    pub method: String,
    /// With `{name}` for each path parameter.
    pub(crate) path: String,
    pub(crate) parameters: Vec<Parameter>,
    /// The media type of the argument `body`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) body: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) idempotency_header: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Parameter {
    pub argument: String,
    pub name: String,
    #[serde(rename = "in")]
    pub place: Place,
    pub style: Style,
    pub explode: bool,
    /// In a path, its value may hold a `/`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub slashes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Place {
    Path,
    Query,
    Header,
    Cookie,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Style {
    Simple,
    Label,
    Matrix,
    Form,
    SpaceDelimited,
    PipeDelimited,
    DeepObject,
    /// For a parameter that has `content` in place of a schema.
    Json,
}

impl Binding {
    pub fn of(definition: &Value) -> Option<Self> {
        Self::deserialize(definition.get("_meta")?.get(META_KEY)?).ok()
    }

    /// Whether HTTP promises that it changes nothing.
    pub fn is_safe(&self) -> bool {
        matches!(&*self.method, "GET" | "HEAD" | "OPTIONS")
    }
}

pub(crate) fn is_reserved_header(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.starts_with("x-forwarded-") || RESERVED_HEADERS.split(' ').any(|it| it == name)
}

pub(crate) fn is_json(media_type: &str) -> bool {
    let essence = media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    essence == "application/json" || essence.ends_with("+json") && !essence.contains('*')
}
