//! One tool for each operation of an OpenAPI 3.0 or 3.1 document.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{
    binding::{self, BODY_ARGUMENT, Binding, META_KEY, Parameter, Place, Style},
    schema::{Schemas, resolved},
};

const METHODS: [&str; 7] = ["get", "head", "options", "post", "put", "patch", "delete"];
const FORM: &str = "application/x-www-form-urlencoded";
const MAX_DEFINITIONS_BYTES: usize = 32 << 20;
/// A segment `.` or `..`, which a server that decodes before it routes would follow.
const CLIMBS: &str = r"(^|[/\\])\.\.?([/\\;]|$)|^$";
const NOT_FOR_A_HEADER: &str = "[^ -~]";

#[derive(Default)]
pub struct Imported {
    /// MCP tool definitions.
    pub tools: Vec<Value>,
    /// Each operation that is left out, and why.
    pub left_out: Vec<String>,
}

/// `supplied` names the headers and query parameters that the upstream's own settings give.
pub fn import(document: &Value, supplied: &[String]) -> Result<Imported, String> {
    let version =
        document["openapi"].as_str().map_or_else(|| document["openapi"].to_string(), String::from);
    if !version.starts_with("3.0") && !version.starts_with("3.1") {
        return Err("it is not an OpenAPI 3.0 or 3.1 document".into());
    }
    let schemes = document["components"]["securitySchemes"].as_object().into_iter().flatten();
    let keys = schemes.filter_map(|(_, scheme)| scheme["name"].as_str());
    let supplied: Vec<_> = keys.chain(supplied.iter().map(String::as_str)).collect();
    let (mut imported, mut bytes) = (Imported::default(), 0);
    let paths = document["paths"].as_object().into_iter().flatten();
    for (path, item) in paths.filter(|(path, _)| !path.starts_with("x-")) {
        let Ok(item) = resolved(document, item)
            .map_err(|why| imported.left_out.push(format!("{path}: {why}")))
        else {
            continue;
        };
        for method in METHODS.into_iter().filter(|method| item[method].is_object()) {
            let operation = Operation { document, path, item, method, supplied: &supplied };
            match operation.tool() {
                Ok(tool) => {
                    bytes += tool.to_string().len();
                    imported.tools.push(tool);
                }
                Err(why) => {
                    imported.left_out.push(format!("{} {path}: {why}", method.to_uppercase()))
                }
            }
            if bytes > MAX_DEFINITIONS_BYTES {
                return Err(
                    "its tools' definitions pass 32 MiB; keep only the paths that you need".into(),
                );
            }
        }
    }
    Ok(imported)
}

struct Operation<'d> {
    document: &'d Value,
    path: &'d str,
    item: &'d Value,
    method: &'d str,
    supplied: &'d [&'d str],
}

/// The tool's input, as it is put together.
struct Input<'d> {
    schemas: Schemas<'d>,
    properties: Map<String, Value>,
    required: Vec<String>,
}

impl<'d> Input<'d> {
    fn add(
        &mut self,
        argument: &str,
        schema: &'d Value,
        about: &Value,
        is_required: bool,
    ) -> &mut Value {
        let mut schema =
            Some(self.schemas.convert(schema)).filter(Value::is_object).unwrap_or(json!({}));
        if let Some(description) = about["description"].as_str() {
            schema["description"] = description.into();
        }
        self.required.extend(is_required.then(|| argument.to_owned()));
        self.properties.entry(argument).or_insert(schema)
    }
}

impl<'d> Operation<'d> {
    fn tool(&self) -> Result<Value, String> {
        let own = &self.item[self.method];
        let (properties, required) = Default::default();
        let mut input = Input { schemas: Schemas::of(self.document), properties, required };
        let mut binding = Binding {
            method: self.method.to_uppercase(),
            // Some documents tell two operations on one path apart by a fragment.
            path: self.path.split('#').next().unwrap_or_default().into(),
            parameters: Vec::new(),
            body: self.body(&mut input)?,
            idempotency_header: None,
        };
        for declared in self.parameters()? {
            binding.parameters.extend(self.parameter(declared, &mut input)?);
        }
        binding.check_path()?;
        let mut headers = binding.parameters.iter().filter(|it| it.place == Place::Header);
        let named = headers.find(|it| is_for_idempotency(&it.name)).map(|it| it.name.clone());
        binding.idempotency_header =
            (!binding.is_safe()).then(|| named.unwrap_or_else(|| "Idempotency-Key".into()));

        let mut schema = json!({
            "type": "object", "properties": input.properties, "required": input.required,
            "additionalProperties": false,
        });
        let definitions = input.schemas.definitions()?;
        if !definitions.is_empty() {
            schema["$defs"] = definitions.into();
        }
        let words = ["summary", "description"].into_iter().filter_map(|key| own[key].as_str());
        let description = Some(words.collect::<Vec<_>>().join("\n\n")).filter(|it| !it.is_empty());
        Ok(json!({
            "name": own["operationId"].as_str().map_or_else(|| self.name_by_path(), String::from),
            "description": description.unwrap_or_else(|| format!("{} {}", binding.method, self.path)),
            "inputSchema": schema,
            "annotations": { "readOnlyHint": binding.is_safe(), "destructiveHint": self.method == "delete" },
            "_meta": { META_KEY: binding },
        }))
    }

    fn name_by_path(&self) -> String {
        let words =
            self.path.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        std::iter::once(self.method).chain(words).collect::<Vec<_>>().join("_")
    }

    /// The operation's own, and those of its path that it does not replace.
    fn parameters(&self) -> Result<Vec<&'d Value>, String> {
        let mut all: Vec<&Value> = Vec::new();
        let lists = [&self.item[self.method], self.item].map(|it| it["parameters"].as_array());
        for declared in lists.into_iter().flatten().flatten() {
            let declared = resolved(self.document, declared)?;
            if !all
                .iter()
                .any(|it| (&it["name"], &it["in"]) == (&declared["name"], &declared["in"]))
            {
                all.push(declared);
            }
        }
        // Of two with one name, the path's keeps it.
        all.sort_by_key(|it| it["in"] != "path");
        Ok(all)
    }

    fn parameter(
        &self,
        declared: &'d Value,
        input: &mut Input<'d>,
    ) -> Result<Option<Parameter>, String> {
        let (Some(name), Ok(place)) =
            (declared["name"].as_str(), Place::deserialize(&declared["in"]))
        else {
            return Err("a parameter lacks its `name`, or a known `in`".into());
        };
        let is_supplied = self.supplied.iter().any(|it| it.eq_ignore_ascii_case(name));
        if place != Place::Path && is_supplied
            || place == Place::Header && binding::is_reserved_header(name)
        {
            return Ok(None);
        }
        let in_content = declared["content"].as_object().and_then(|types| types.iter().next());
        let (style, schema) = match (in_content, &declared["style"], place) {
            (Some((media_type, content)), ..) if binding::is_json(media_type) => {
                (Style::Json, &content["schema"])
            }
            (Some((media_type, _)), ..) => {
                return Err(format!("`{name}` is {media_type}, which cannot be sent"));
            }
            (None, Value::Null, Place::Path | Place::Header) => {
                (Style::Simple, &declared["schema"])
            }
            (None, Value::Null, Place::Query | Place::Cookie) => (Style::Form, &declared["schema"]),
            (None, style, _) => (
                Style::deserialize(style).map_err(|_| format!("`{name}` has an unknown style"))?,
                &declared["schema"],
            ),
        };
        let is_taken = |argument: &String| {
            argument == BODY_ARGUMENT || input.properties.contains_key(argument)
        };
        let prefixed = format!("{}_{name}", declared["in"].as_str().unwrap_or_default());
        let argument = [name.to_owned(), prefixed].into_iter().find(|it| !is_taken(it));
        let argument = argument.ok_or_else(|| format!("too many parameters are named `{name}`"))?;
        // Ambit gives an idempotency key where the caller does not.
        let is_given = place == Place::Header
            && is_for_idempotency(name)
            && !["get", "head", "options"].contains(&self.method);
        let is_required = place == Place::Path || declared["required"] == true && !is_given;
        let property = input.add(&argument, schema, declared, is_required);
        // In the schema, so that such a call is denied before anyone is asked to approve it.
        let forbidden = match place {
            Place::Path => Some(CLIMBS),
            Place::Header => Some(NOT_FOR_A_HEADER),
            Place::Query | Place::Cookie => None,
        };
        if let Some(pattern) = forbidden.filter(|_| property.get("not").is_none()) {
            property["not"] = json!({ "type": "string", "pattern": pattern });
        }
        let explode = declared["explode"].as_bool().unwrap_or(style == Style::Form);
        let slashes = place == Place::Path
            && (declared["allowReserved"] == true || declared["x-multi-segment"] == true);
        Ok(Some(Parameter { argument, name: name.into(), place, style, explode, slashes }))
    }

    /// Gives its media type.
    fn body(&self, input: &mut Input<'d>) -> Result<Option<String>, String> {
        let body = resolved(self.document, &self.item[self.method]["requestBody"])?;
        let Some(types) = body["content"].as_object().filter(|types| !types.is_empty()) else {
            return Ok(None);
        };
        let usable = (types.get_key_value("application/json"))
            .or_else(|| types.iter().find(|(name, _)| binding::is_json(name)))
            .or_else(|| types.iter().find(|(name, _)| name.starts_with(FORM) || *name == "*/*"));
        let (media_type, content) = usable.ok_or("its body is neither JSON nor a form")?;
        input.add(BODY_ARGUMENT, &content["schema"], body, body["required"] == true);
        Ok(Some(if media_type == "*/*" { "application/json".into() } else { media_type.clone() }))
    }
}

fn is_for_idempotency(header: &str) -> bool {
    let header = header.to_ascii_lowercase();
    header.contains("idempotency") || header == "paypal-request-id"
}
