//! What a call's command, query or paths would do: the variable `effect`.

use std::sync::LazyLock;

use ambit_commands::{Access, Classified, Effect, Place};
use serde_json::{Value, json};

use crate::{
    Tier,
    expr::{Expression, Scope},
};

pub(crate) const NOT_UNDERSTOOD: &str = "not_understood";
/// Each is classified within the limits of one command, so their number is bounded too.
const MOST_TEXTS: usize = 1000;
const MOST_COMMAND_BYTES: usize = 256 << 10;

/// The name of an effect's action, and its tier. What is not understood has its tool's.
pub(crate) fn action_of(effect: Effect) -> (&'static str, Option<Tier>) {
    match effect {
        Effect::Read => ("read", Some(Tier::Read)),
        Effect::Edit => ("edit", Some(Tier::Reversible)),
        Effect::RunProjectCode => ("run_project_code", Some(Tier::Reversible)),
        Effect::External => ("external", Some(Tier::External)),
        Effect::NotUnderstood => (NOT_UNDERSTOOD, None),
        Effect::Irreversible => ("irreversible", Some(Tier::Irreversible)),
    }
}

/// What rules are checked against when the policy loads.
pub(crate) static EFFECT_SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let kinds = Language::Shell.effects().iter().chain([&Effect::NotUnderstood]);
    let kinds: Vec<_> = kinds.map(|effect| action_of(*effect).0).collect();
    let texts = json!({ "type": "array", "items": { "type": "string" } });
    json!({ "type": "object", "properties": {
        "kind": { "type": "string", "enum": kinds },
        "paths": texts, "programs": texts, "addresses": texts,
    } })
});

#[derive(Clone, Copy)]
pub(crate) enum Language {
    Shell,
    Sql,
    Path(Access),
}

impl Language {
    /// What a text can be found to do, besides not being understood.
    pub fn effects(self) -> &'static [Effect] {
        use Effect::{Edit, External, Irreversible, Read, RunProjectCode};
        match self {
            Self::Shell => &[Read, Edit, RunProjectCode, External, Irreversible],
            Self::Sql => &[Read, Edit, External, Irreversible],
            Self::Path(Access::Read) => &[Read],
            Self::Path(Access::Edit | Access::Delete) => &[Edit, Irreversible],
        }
    }

    fn classify(self, text: &str, place: &Place) -> Classified {
        match self {
            Self::Shell => ambit_commands::shell(text, place),
            Self::Sql => ambit_commands::sql(text),
            Self::Path(access) => ambit_commands::file(access, text, place),
        }
    }
}

pub(crate) enum Folder {
    Fixed(String),
    Given(Box<Expression>),
}

impl Folder {
    fn path(&self, scope: &Scope) -> Result<String, String> {
        match self {
            Self::Fixed(path) => Ok(path.clone()),
            Self::Given(expression) => text(scope.json(expression)?),
        }
    }
}

pub(crate) struct Classifier {
    pub texts: Vec<(Language, Expression)>,
    pub project: Option<Folder>,
    pub cwd: Option<Folder>,
    pub home: Option<Folder>,
}

impl Classifier {
    /// Sets `effect` in the scope, and says which part decided it.
    pub fn apply(&self, scope: &mut Scope) -> Result<String, String> {
        let found = self.classify(scope).map_err(|why| format!("the tool's `classify`: {why}"))?;
        let Classified { effect, why, paths, programs, addresses } = found;
        let kind = action_of(effect).0;
        let value =
            json!({ "kind": kind, "paths": paths, "programs": programs, "addresses": addresses });
        scope.set("effect", &value);
        Ok(why)
    }

    fn classify(&self, scope: &Scope) -> Result<Classified, String> {
        let path = |folder: &Option<Folder>, default: &str| {
            folder.as_ref().map_or_else(|| Ok(default.to_owned()), |folder| folder.path(scope))
        };
        let project = path(&self.project, "/project")?;
        let (cwd, home) = (path(&self.cwd, &project)?, path(&self.home, "/home/user")?);
        let (place, mut texts) = (Place { cwd, project, home }, Vec::new());
        for (language, expression) in &self.texts {
            let values = match scope.json(expression)? {
                Value::Array(values) => values,
                value => vec![value],
            };
            for value in values {
                texts.push((*language, text(value)?));
            }
        }
        let bytes: usize = texts.iter().map(|(_, text)| text.len()).sum();
        if texts.len() > MOST_TEXTS || bytes > MOST_COMMAND_BYTES {
            return Ok(Classified::not_understood("it is too much to classify at once"));
        }
        Ok(texts.iter().map(|(language, text)| language.classify(text, &place)).collect())
    }
}

fn text(value: Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text),
        _ => Err("it gave something other than text".into()),
    }
}
