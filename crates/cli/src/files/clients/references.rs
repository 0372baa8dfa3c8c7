//! `${…}` in its several dialects.

use std::path::Path;

pub enum Piece<'t> {
    Text(&'t str),
    /// What stands between the braces.
    Reference(&'t str),
}

pub fn pieces(mut text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((reference, after)) = rest.split_once('}')
    {
        pieces.extend([Piece::Text(before), Piece::Reference(reference)]);
        text = after;
    }
    pieces.push(Piece::Text(text));
    pieces
}

/// `api-key` gives `API_KEY`.
pub fn variable_name(words: &str) -> String {
    let name = words.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if name.starts_with(|c: char| c.is_ascii_digit()) { format!("_{name}") } else { name }
}

/// Rewrites any client's references as Ambit's.
pub(super) fn translate(text: &str, project: &Path) -> String {
    let translated = pieces(text).into_iter().map(|piece| match piece {
        Piece::Text(text) => text.to_owned(),
        Piece::Reference("workspaceFolder" | "workspaceRoot") => project.display().to_string(),
        Piece::Reference("workspaceFolderBasename") => {
            project.file_name().unwrap_or_default().display().to_string()
        }
        Piece::Reference("pathSeparator" | "/") => "/".into(),
        Piece::Reference("userHome") => "${HOME}".into(),
        Piece::Reference(reference) => match reference.split_once(':') {
            Some(("env", name)) => format!("${{{name}}}"),
            // VS Code would prompt for it.
            Some(("input", id)) => format!("${{{}}}", variable_name(id)),
            _ => format!("${{{reference}}}"),
        },
    });
    translated.collect()
}

/// Gemini CLI also takes `$NAME`. Only capitals count, since a password may start with `$`.
pub(super) fn brace(value: &str) -> String {
    match value.split_once('$') {
        Some((scheme @ ("" | "Bearer "), name))
            if !name.is_empty() && variable_name(name) == name =>
        {
            format!("{scheme}${{{name}}}")
        }
        _ => value.to_owned(),
    }
}
