//! Lists, and the choice of attributes in any answer.

use ambit_core::directory::Directory;
use serde_json::Value;

use super::{
    filter::Filter,
    problem::{self, Problem, Result},
    schema::{Kind, MOST_RESULTS, Object, member},
};

/// From a query string, or the body of `.search`.
pub(super) struct Search(pub Value);

impl Search {
    pub fn list(&self, kinds: &[Kind], directory: &Directory, base: &str) -> Result<Value> {
        let start = self.number("startIndex")?.unwrap_or(1).max(1);
        let count = self.number("count")?.unwrap_or(MOST_RESULTS).min(MOST_RESULTS);
        let (mut page, mut total) = (Vec::new(), 0);
        for kind in kinds {
            let filter = member(&self.0, "filter").filter(|text| !text.is_null());
            let filter = filter
                .map(|text| Filter::parse(kind.attributes(), text.as_str().unwrap_or_default()));
            let filter = filter.transpose()?;
            for id in kind.ids(directory) {
                let resource = Value::Object(kind.get(directory, id, base)?);
                if filter.as_ref().is_some_and(|filter| !filter.matches(&resource)) {
                    continue;
                }
                total += 1;
                if let Value::Object(resource) = resource
                    && total >= start
                    && page.len() < count
                {
                    page.push(self.shown(*kind, resource));
                }
            }
        }
        Ok(problem::list(page, total, start))
    }

    pub fn shown(&self, kind: Kind, mut resource: Object) -> Value {
        let (only, except) =
            (self.paths(kind, "attributes"), self.paths(kind, "excludedAttributes"));
        let has = |paths: &[String], path: &str| paths.contains(&path.to_ascii_lowercase());
        resource.retain(|name, value| {
            let is_whole = only.is_empty() || has(&only, name);
            let mut has_parts = false;
            let items = match value {
                Value::Array(items) => items.as_mut_slice(),
                one => std::slice::from_mut(one),
            };
            for item in items.iter_mut().filter_map(Value::as_object_mut) {
                item.retain(|part, _| {
                    let path = format!("{name}.{part}");
                    (is_whole || has(&only, &path)) && !has(&except, &path)
                });
                has_parts |= !item.is_empty();
            }
            matches!(name.as_str(), "id" | "schemas")
                || (is_whole || has_parts) && !has(&except, name)
        });
        resource.into()
    }

    fn paths(&self, kind: Kind, name: &str) -> Vec<String> {
        let paths: Vec<_> = match member(&self.0, name) {
            Some(Value::String(joined)) => joined.split(',').collect(),
            Some(Value::Array(all)) => all.iter().filter_map(Value::as_str).collect(),
            _ => Vec::new(),
        };
        let paths = paths.into_iter().map(str::trim).filter(|path| !path.is_empty()).take(64);
        paths.map(|path| kind.relative(path).to_ascii_lowercase()).collect()
    }

    /// A negative one counts as zero.
    fn number(&self, name: &str) -> Result<Option<usize>> {
        let Some(given) = member(&self.0, name).filter(|it| !it.is_null()) else { return Ok(None) };
        let number = given.as_i64().or_else(|| given.as_str()?.parse().ok());
        let wrong = || Problem::bad("invalidValue", format!("`{name}` is a whole number"));
        Ok(Some(number.ok_or_else(wrong)?.try_into().unwrap_or(0)))
    }
}
