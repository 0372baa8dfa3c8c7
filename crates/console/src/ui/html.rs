//! Markup. The only ways to get some are to escape text or to render a template.

use std::fmt::{self, Write};

use ambit_core::{Name, text::is_unseen};
use askama::{
    Template,
    filters::{self, Escaper, HtmlSafe},
};

#[derive(Clone, Default)]
pub(crate) struct Html(String);

impl Html {
    /// Markup stays text, and whatever could hide or reorder text is spelt out.
    pub fn text(text: impl fmt::Display) -> Self {
        let (text, mut html) = (text.to_string(), String::new());
        for letter in text.chars() {
            // Writing to a string cannot fail.
            let _ = match is_unseen(letter) && !matches!(letter, '\n' | '\t') {
                true => write!(html, "{}", letter.escape_default()),
                false => filters::Html.write_escaped_char(&mut html, letter),
            };
        }
        Self(html)
    }

    pub fn of(template: &impl Template) -> Self {
        Self(template.render().unwrap_or_else(|error| {
            tracing::error!("part of a page could not be rendered: {error}");
            "This part could not be shown.".into()
        }))
    }

    /// Leaves out the empty ones.
    pub fn join(parts: impl IntoIterator<Item: Into<Self>>, between: &str) -> Self {
        let parts = parts.into_iter().map(|part| part.into().0).filter(|part| !part.is_empty());
        Self(parts.collect::<Vec<_>>().join(&Self::text(between).0))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn push(&mut self, more: impl Into<Self>) {
        self.0.push_str(&more.into().0);
    }
}

impl fmt::Display for Html {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl HtmlSafe for Html {}

macro_rules! from_text {
    ($($text:ty),*) => {$(
        impl From<$text> for Html {
            fn from(text: $text) -> Self {
                Self::text(text)
            }
        }
    )*};
}

from_text!(&str, String, &String, Name, &Name);

impl<T: Into<Html>> From<Option<T>> for Html {
    fn from(part: Option<T>) -> Self {
        part.map(Into::into).unwrap_or_default()
    }
}

impl<T: Into<Html>> FromIterator<T> for Html {
    fn from_iter<I: IntoIterator<Item = T>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.into().0).collect())
    }
}

/// Text and parts, one after another, or with `between;` them.
macro_rules! html {
    ($between:literal; $($part:expr),* $(,)?) => {
        $crate::ui::Html::join([$($crate::ui::Html::from($part)),*], $between)
    };
    ($($part:expr),* $(,)?) => {
        $crate::ui::Html::from_iter([$($crate::ui::Html::from($part)),*])
    };
}
pub(crate) use html;

/// Lets these templates stand wherever markup is wanted.
macro_rules! rendered {
    ($($template:ty),*) => {$(
        impl From<$template> for $crate::ui::Html {
            fn from(template: $template) -> Self {
                Self::of(&template)
            }
        }
    )*};
}
pub(crate) use rendered;

#[cfg(test)]
mod tests {
    use super::Html;

    #[test]
    fn other_peoples_text_cannot_become_markup_hide_or_reorder() {
        let shown = Html::text("<b a=\"'\">&\u{202e}\x1b[2J\r\n\u{200b}Zoë 東京").to_string();
        let want = "&#60;b a=&#34;&#39;&#34;&#62;&#38;\\u{202e}\\u{1b}[2J\\r\n\\u{200b}Zoë 東京";
        assert_eq!(shown, want);
    }
}
