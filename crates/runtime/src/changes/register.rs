//! Registering an agent through the API, which is a change like any other.

use ambit_core::config::{REGISTERED, SourceFile};
use serde_json::{Map, Value, json};

use super::Origin;
use crate::{
    Caller, Error, Result,
    api::{Changed, RegisterAgent},
};

impl Caller {
    /// Registering a name again replaces its contract. An agent of the file is changed in the file.
    pub async fn register_agent(&self, request: RegisterAgent) -> Result<Changed> {
        self.recorded("agent.register", None, async {
            self.require_owner()?;
            let stored = self
                .tenant
                .read(|records| records.policy())
                .await?
                .ok_or_else(Error::unavailable)?;
            let contract = with_snake_case_keys(request.contract.into_iter().collect())?;
            // JSON is YAML too.
            let text = format!("{:#}\n", json!({ "agents": { &*request.name: contract } }));
            let (mut source, name) = (stored.source, format!("{REGISTERED}{}", request.name));
            match source.included.iter_mut().find(|file| file.name == name) {
                Some(file) => file.text = text,
                None => source.included.push(SourceFile { name, text }),
            }
            // `apply` keeps registered agents, so it has nothing more to undo than it had before.
            let origin = Origin { from_file: stored.from_file, rolls_back_to: None };
            self.make_change(source, request.base_version.unwrap_or(stored.version), origin).await
        })
        .await
    }
}

fn with_snake_case_keys(members: Map<String, Value>) -> Result<Value> {
    let mut renamed = Map::new();
    for (key, value) in members {
        let underscored = key.chars().flat_map(|c| {
            c.is_ascii_uppercase().then_some('_').into_iter().chain([c.to_ascii_lowercase()])
        });
        let value = match value {
            // The keys of `resources` are upstreams' names.
            Value::Object(inner) if key != "resources" => with_snake_case_keys(inner)?,
            other => other,
        };
        if renamed.insert(underscored.collect(), value).is_some() {
            return Err(Error::invalid(format!("`{key}` is given twice")));
        }
    }
    Ok(renamed.into())
}
