//! What is wrong with a policy, and where.

use std::{collections::HashMap, fmt};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_saphyr::Spanned;

use super::{Source, SourceFile, read_yaml};
use crate::words::word_list;

word_list! {
    pub enum Severity { Error, Warning }
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Problem {
    pub severity: Severity,
    pub file: String,
    pub line: Option<usize>,
    pub column: Option<usize>,
    pub message: String,
}

impl Problem {
    pub fn error(file: &SourceFile, place: Option<(usize, usize)>, message: String) -> Self {
        let (line, column) = place.filter(|(line, _)| *line > 0).unzip();
        Self { severity: Severity::Error, file: file.name.clone(), line, column, message }
    }
}

/// The line itself is not quoted: it may hold a secret, and this text goes to logs.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.iter().chain(&self.column).try_for_each(|number| write!(f, ":{number}"))?;
        write!(f, ": {}: {}", self.severity, self.message)
    }
}

/// At least one error, with any warnings.
#[derive(Clone, Debug)]
pub struct Problems(pub Vec<Problem>);

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Problems {}

const MAX_FINDINGS: usize = 100;

/// Problems by their path of keys. Lines are looked up only if there are any.
#[derive(Default)]
pub(crate) struct Findings {
    errors: Vec<(Vec<String>, String)>,
    warnings: Vec<(Vec<String>, String)>,
}

impl Findings {
    pub fn error(&mut self, path: &[&str], message: impl Into<String>) {
        note(&mut self.errors, path, message.into());
    }

    pub fn warning(&mut self, path: &[&str], message: impl Into<String>) {
        note(&mut self.warnings, path, message.into());
    }

    /// No more would be shown, so costly suggestions can be skipped.
    pub fn is_full(&self) -> bool {
        self.errors.len() >= MAX_FINDINGS
    }

    /// The warnings, if there is no error.
    pub fn located_in(self, source: &Source) -> Result<Vec<Problem>, Problems> {
        if self.errors.is_empty() && self.warnings.is_empty() {
            return Ok(Vec::new());
        }
        let outlines: Vec<(&SourceFile, Outline)> =
            source.files().map(|file| (file, read_yaml(file).unwrap_or_default())).collect();
        let locate = |severity, (path, message): (Vec<String>, String)| {
            let places = outlines.iter().rev().map(|(file, outline)| (outline.find(&path), *file));
            let best = places.max_by_key(|((depth, _), _)| *depth);
            let ((_, place), file) = best.unwrap_or(((0, None), &source.config));
            Problem { severity, ..Problem::error(file, place, message) }
        };
        let failed = !self.errors.is_empty();
        let errors = self.errors.into_iter().map(|found| locate(Severity::Error, found));
        let warnings = self.warnings.into_iter().map(|found| locate(Severity::Warning, found));
        let mut problems: Vec<_> = errors.chain(warnings).collect();
        problems.sort_by_key(|problem| (problem.severity, problem.file.clone(), problem.line));
        if failed { Err(Problems(problems)) } else { Ok(problems) }
    }
}

fn note(list: &mut Vec<(Vec<String>, String)>, path: &[&str], message: String) {
    let found = (path.iter().map(|step| (*step).to_owned()).collect(), message);
    if list.len() < MAX_FINDINGS && !list.contains(&found) {
        list.push(found);
    }
}

/// Where everything in a YAML file stands. A list's item goes by its text, or by its `name`.
#[derive(Default)]
struct Outline {
    text: Option<String>,
    children: HashMap<String, ((usize, usize), Outline)>,
}

impl Outline {
    /// How much of the path exists, and where that part ends.
    fn find(&self, path: &[String]) -> (usize, Option<(usize, usize)>) {
        let steps = path.iter().scan(self, |at, step| {
            let (place, child) = at.children.get(step)?;
            *at = child;
            Some(*place)
        });
        steps.fold((0, None), |(depth, _), place| (depth + 1, Some(place)))
    }
}

fn place<T>(spanned: &Spanned<T>) -> (usize, usize) {
    (spanned.referenced.line() as usize, spanned.referenced.column() as usize)
}

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Outline::default())
    }
}

macro_rules! scalars {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Outline, E> {
            Ok(Outline { text: Some(value.to_string()), ..self })
        }
    )*};
}

impl<'de> Visitor<'de> for Outline {
    type Value = Outline;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("YAML")
    }

    scalars!(visit_str: &str, visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);
    scalars!(visit_i128: i128, visit_u128: u128);

    fn visit_unit<E>(self) -> Result<Outline, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Outline, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Outline>>()? {
            let named = item.value.children.get("name").map_or(&item.value, |(_, name)| name);
            let key = named.text.clone().unwrap_or_default();
            self.children.insert(key, (place(&item), item.value));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Outline, A::Error> {
        while let Some((key, value)) = members.next_entry::<Spanned<String>, Outline>()? {
            self.children.insert(key.value.clone(), (place(&key), value));
        }
        Ok(self)
    }
}
