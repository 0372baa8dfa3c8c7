//! One server in a client's config, whichever client's spelling it has.

use std::{collections::BTreeMap, path::Path};

use ambit_core::config::UpstreamConfig;
use serde_json::Value;

use super::references::{brace, translate};

pub struct Entry {
    pub name: String,
    pub server: Server,
    /// The only tools that the client offers its model, if it says.
    only_tools: Option<Vec<String>>,
    hidden_tools: Vec<String>,
    /// Settings that Ambit cannot carry over, and without which the server may not work.
    pub left_behind: Vec<&'static str>,
}

pub enum Server {
    /// Its `cwd` is absolute, and its secrets are as the file has them.
    Usable(Box<UpstreamConfig>),
    Ambit,
    Disabled,
    Unusable(String),
}

impl Entry {
    pub(super) fn read(name: &str, fields: &Value, switched_off: bool, project: &Path) -> Self {
        let server = if switched_off || fields["disabled"] == true || fields["enabled"] == false {
            Server::Disabled
        } else {
            match (Fields { fields, project }).upstream() {
                Ok(upstream) if is_ambit(name, &upstream) => Server::Ambit,
                Ok(upstream) => Server::Usable(Box::new(upstream)),
                Err(why) => Server::Unusable(why),
            }
        };
        let names = |keys: &[&str]| {
            let list = keys.iter().find_map(|key| fields[key].as_array())?;
            Some(list.iter().filter_map(Value::as_str).map(String::from).collect())
        };
        let foreign = ["envFile", "headersHelper", "oauth"];
        Self {
            name: name.to_owned(),
            server,
            only_tools: names(&["includeTools", "enabled_tools"]),
            hidden_tools: names(&["excludeTools", "disabled_tools", "disabledTools"])
                .unwrap_or_default(),
            left_behind: foreign.into_iter().filter(|key| !fields[key].is_null()).collect(),
        }
    }

    /// Whether the client lets its model use the tool of this name.
    pub fn offers(&self, tool: &str) -> bool {
        let among = |names: &Vec<String>| names.iter().any(|name| name == tool);
        self.only_tools.as_ref().is_none_or(among) && !among(&self.hidden_tools)
    }
}

fn is_ambit(name: &str, upstream: &UpstreamConfig) -> bool {
    let is_ambit = |command: &String| Path::new(command).ends_with("ambit");
    name == "ambit"
        || upstream.command.as_ref().is_some_and(is_ambit)
        || upstream.headers.values().any(|value| value.contains("${AMBIT_TOKEN"))
}

struct Fields<'a> {
    fields: &'a Value,
    project: &'a Path,
}

impl Fields<'_> {
    fn upstream(&self) -> Result<UpstreamConfig, String> {
        if self.fields["type"] == "sse" {
            return Err("it uses the old SSE transport, and Ambit speaks Streamable HTTP".into());
        }
        let url = self.text("httpUrl")?.or(self.text("url")?).or(self.text("serverUrl")?);
        let mut upstream = UpstreamConfig::default();
        match (self.text("command")?, url) {
            (Some(command), None) => {
                upstream.command = Some(command);
                upstream.args = self.list("args")?;
                let passed_on = self.list("env_vars")?.into_iter();
                upstream.env.extend(passed_on.map(|name| (name.clone(), format!("${{{name}}}"))));
                upstream.env.extend(self.map("env")?);
                upstream.cwd = Some(match self.text("cwd")? {
                    Some(cwd) if cwd.starts_with("${") => cwd,
                    Some(cwd) => self.project.join(cwd).display().to_string(),
                    None => self.project.display().to_string(),
                });
            }
            (None, Some(url)) => {
                upstream.url = Some(url);
                upstream.headers = self.map("headers")?;
                upstream.headers.extend(self.map("http_headers")?);
                for (header, name) in self.map("env_http_headers")? {
                    upstream.headers.insert(header, format!("${{{name}}}"));
                }
                if let Some(name) = self.text("bearer_token_env_var")? {
                    upstream.headers.insert("Authorization".into(), format!("Bearer ${{{name}}}"));
                }
            }
            _ => return Err("it needs either `command` or `url`".into()),
        }
        Ok(upstream)
    }

    fn scalar(&self, key: &str, value: &Value) -> Result<String, String> {
        match value {
            Value::String(text) => Ok(translate(text, self.project)),
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err(format!("`{key}` holds something that is not text")),
        }
    }

    fn stated(&self, key: &str) -> Option<&Value> {
        self.fields.get(key).filter(|value| !value.is_null())
    }

    fn text(&self, key: &str) -> Result<Option<String>, String> {
        self.stated(key)
            .filter(|value| *value != "")
            .map(|value| self.scalar(key, value))
            .transpose()
    }

    fn list(&self, key: &str) -> Result<Vec<String>, String> {
        let Some(value) = self.stated(key) else { return Ok(Vec::new()) };
        let items = value.as_array().ok_or_else(|| format!("`{key}` is not a list"))?;
        items.iter().map(|item| self.scalar(key, item)).collect()
    }

    fn map(&self, key: &str) -> Result<BTreeMap<String, String>, String> {
        let Some(value) = self.stated(key) else { return Ok(BTreeMap::new()) };
        let members = value.as_object().ok_or_else(|| format!("`{key}` is not an object"))?;
        let members = members.iter().filter(|(_, value)| !value.is_null());
        members.map(|(name, value)| Ok((name.clone(), brace(&self.scalar(key, value)?)))).collect()
    }
}
