//! An API's tools: those of its OpenAPI document, and the endpoints that are declared by hand.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use ambit_core::Name;
use ambit_core::config::{EndpointConfig, SourceFile, read_yaml};
use serde_json::{Value, json, value::to_raw_value};

use crate::Catalog;

const MAX_DOCUMENT_BYTES: u64 = 64 << 20;

#[derive(Clone, PartialEq)]
pub struct Described {
    pub document: Option<PathBuf>,
    pub endpoints: BTreeMap<Name, EndpointConfig>,
}

impl Described {
    pub fn read_document(path: &Path) -> Result<Value, String> {
        let (name, mut text) = (path.display().to_string(), String::new());
        let file = std::fs::File::open(path);
        let read =
            file.and_then(|file| file.take(MAX_DOCUMENT_BYTES + 1).read_to_string(&mut text));
        if read.map_err(|why| format!("{name} cannot be read: {why}"))? as u64 > MAX_DOCUMENT_BYTES
        {
            return Err(format!("{name} is larger than 64 MiB"));
        }
        if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json")) {
            serde_json::from_str(text.trim_start_matches('\u{feff}'))
                .map_err(|why| format!("{name}: {why}"))
        } else {
            read_yaml(&SourceFile { name, text }).map_err(|problem| problem.to_string())
        }
    }

    pub(super) fn catalog(&self, supplied: &[String]) -> Result<Catalog, String> {
        let document = self.document.as_deref().map(Self::read_document).transpose()?;
        let by_hand = self.endpoints.iter().map(|(name, endpoint)| as_document(name, endpoint));
        let (mut tools, mut left_out) = (Vec::new(), Vec::new());
        for document in document.into_iter().chain(by_hand) {
            let imported = ambit_openapi::import(&document, supplied)?;
            tools.extend(imported.tools.iter().filter_map(|tool| to_raw_value(tool).ok()));
            left_out.extend(imported.left_out);
        }
        let mut catalog = Catalog::read(&tools, false);
        catalog.unreadable.extend(left_out);
        Ok(catalog)
    }
}

fn as_document(name: &str, endpoint: &EndpointConfig) -> Value {
    let EndpointConfig { method, path, description, query, headers, required, body, form } =
        endpoint;
    let in_path = path.split('{').skip(1).filter_map(|part| part.split('}').next());
    let in_path = in_path
        .map(|name| json!({"name": name, "in": "path", "schema": {"type": ["string", "integer"]}}));
    let others = [("query", query), ("header", headers)].into_iter().flat_map(|(place, all)| {
        all.iter().map(move |(name, schema)| {
            json!({"name": name, "in": place, "schema": schema, "required": required.contains(name)})
        })
    });
    let media_type = if *form { "application/x-www-form-urlencoded" } else { "application/json" };
    let operation = json!({
        "operationId": name,
        "description": description,
        "parameters": in_path.chain(others).collect::<Vec<_>>(),
        "requestBody": body.as_ref().map(|schema| json!({"required": true, "content": {media_type: {"schema": schema}}})),
    });
    json!({"openapi": "3.1.0", "paths": {path: {method.to_ascii_lowercase(): operation}}})
}
