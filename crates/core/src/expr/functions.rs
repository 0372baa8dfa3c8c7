//! The functions that a rule can call: CEL's own, its string, set and math libraries, and `under`.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, PoisonError, RwLock},
};

use cel::{
    DeclarationError, Env, ExecutionError, IdedExpr, RuntimeOptions,
    common::{
        ast::{Expr, LiteralValue},
        types::{CelBool, CelString},
    },
    extensions,
};
use regex::Regex;

/// Bounds what one expression can cost, however long the lists that it walks.
const MAX_ITERATIONS: u64 = 100_000;

/// The `@` keeps policies from calling it themselves.
pub(super) const PRECOMPILED_MATCHES: &str = "@matches";

pub(super) static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    // Were a declaration to clash, every rule would fail to load, for want of functions.
    Arc::new(environment().unwrap_or_default())
});

fn environment() -> Result<Env, DeclarationError> {
    let mut env = Env::stdlib();
    env.set_options(RuntimeOptions::default().with_max_iterations(MAX_ITERATIONS));
    env.add_extension(extensions::strings)?;
    env.add_extension(extensions::sets)?;
    env.add_extension(extensions::math)?;
    env.add_extension(extensions::two_var_comprehensions)?;
    cel::add_member_overload!(env, fn under: (CelString, CelString) -> Result<CelBool>)?;
    cel::add_member_overload!(env, fn matches: (CelString, CelString) -> Result<CelBool>,
        name = "@matches")?;
    super::decimal::declare(&mut env)?;
    Ok(env)
}

/// Whether a path is a folder or lies in it, by whole segments, after `.` and `..` are resolved.
fn under(path: &CelString<'_>, folder: &CelString<'_>) -> Result<CelBool, ExecutionError> {
    let refuse = |why| ExecutionError::function_error("under", why);
    let (path, folder) = (path.inner(), folder.inner());
    if path.starts_with('/') != folder.starts_with('/') {
        return Err(refuse("one path is absolute and the other is not"));
    }
    let (path, folder) = (segments(path).map_err(refuse)?, segments(folder).map_err(refuse)?);
    Ok(path.starts_with(&folder).into())
}

fn segments(path: &str) -> Result<Vec<&str>, &'static str> {
    if path.starts_with('~') || path.contains(['\\', '\0']) {
        return Err("a path with `~`, a backslash or a NUL cannot be judged");
    }
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." if segments.pop().is_some() || path.starts_with('/') => {}
            ".." => return Err("the path leaves the folder that it is relative to"),
            name => segments.push(name),
        }
    }
    Ok(segments)
}

/// Patterns written in policies. The library would compile one on every evaluation.
static PATTERNS: LazyLock<RwLock<HashMap<String, Regex>>> = LazyLock::new(RwLock::default);

fn matches(text: &CelString<'_>, pattern: &CelString<'_>) -> Result<CelBool, ExecutionError> {
    let patterns = PATTERNS.read().unwrap_or_else(PoisonError::into_inner);
    let found = patterns.get(pattern.inner()).map(|regex| regex.is_match(text.inner()).into());
    found.ok_or_else(|| ExecutionError::function_error("matches", "the pattern is not compiled"))
}

pub(super) fn precompile_patterns(tree: &mut IdedExpr) -> Result<(), String> {
    if let Expr::Call(call) = &mut tree.expr
        && call.func_name == "matches"
        && let [IdedExpr { expr: Expr::Literal(LiteralValue::String(pattern)), .. }] = &*call.args
    {
        let pattern = pattern.inner().to_owned();
        let regex = Regex::new(&pattern).map_err(|error| {
            let cause = error.to_string();
            format!("`{pattern}` is not a valid pattern: {}", cause.lines().last().unwrap_or(""))
        })?;
        PATTERNS.write().unwrap_or_else(PoisonError::into_inner).insert(pattern, regex);
        call.func_name = PRECOMPILED_MATCHES.into();
    }
    super::children(&mut tree.expr).into_iter().try_for_each(precompile_patterns)
}
