//! What goes inside a line of text.

use ambit_core::Time;
use askama::Template;

use super::{Html, Tone};
use crate::words;

#[derive(Template)]
#[template(ext = "html", source = r#"<{{ tag }} class="{{ class }}">{{ body }}</{{ tag }}>"#)]
struct Element<'a> {
    tag: &'static str,
    class: &'a str,
    body: Html,
}

/// Nothing, if there is nothing to put in it.
pub(super) fn element(tag: &'static str, class: &str, body: impl Into<Html>) -> Html {
    let body = body.into();
    if body.is_empty() { body } else { Html::of(&Element { tag, class, body }) }
}

pub(crate) fn badge(tone: Tone, text: impl Into<Html>) -> Html {
    element("span", &format!("badge {}", tone.class()), text)
}

/// A quieter badge, for what a thing is and not how it stands.
pub(crate) fn tag(text: impl Into<Html>) -> Html {
    element("span", "tag", text)
}

pub(crate) fn code(text: impl std::fmt::Display) -> Html {
    element("code", "code", Html::text(text))
}

pub(crate) fn strong(text: impl Into<Html>) -> Html {
    element("strong", "strong", text)
}

pub(crate) fn faint(text: impl Into<Html>) -> Html {
    element("span", "faint", text)
}

/// Someone else's words, which cannot turn the direction of ours.
pub(crate) fn quoted(text: impl Into<Html>) -> Html {
    element("bdi", "quoted", text)
}

/// Ambit's own sentences, in which backticks mark code.
pub(crate) fn prose(text: &str) -> Html {
    let parts = text.split('`').enumerate();
    parts.map(|(at, part)| if at % 2 == 1 { code(part) } else { part.into() }).collect()
}

#[derive(Template)]
#[template(ext = "html", source = r#"<a class="{{ class }}" href="{{ to }}">{{ body }}</a>"#)]
struct Link {
    class: &'static str,
    to: Html,
    body: Html,
}

pub(crate) fn link(to: impl Into<Html>, body: impl Into<Html>) -> Html {
    Html::of(&Link { class: "link", to: to.into(), body: body.into() })
}

#[derive(Clone, Copy, Default)]
pub(crate) enum Weight {
    #[default]
    Usual,
    Primary,
    /// It leads to something grave.
    Wary,
    /// It does something grave.
    Grave,
}

impl Weight {
    pub(super) fn class(self) -> &'static str {
        match self {
            Self::Usual => "button",
            Self::Primary => "button primary",
            Self::Wary => "button wary",
            Self::Grave => "button grave",
        }
    }
}

pub(crate) fn button(weight: Weight, to: impl Into<Html>, body: impl Into<Html>) -> Html {
    Html::of(&Link { class: weight.class(), to: to.into(), body: body.into() })
}

/// For screen readers only.
pub(crate) fn unseen(text: impl Into<Html>) -> Html {
    element("span", "unseen", text)
}

/// Such as `5 min ago`, with the exact time behind it.
pub(crate) fn when(at: Time) -> Html {
    #[derive(Template)]
    #[template(
        ext = "html",
        source = r#"<time datetime="{{ at }}" title="{{ words::exactly(*at) }}">{{ words::relative(*at) }}</time>"#
    )]
    struct When {
        at: Time,
    }
    Html::of(&When { at })
}

pub(crate) fn more(to: String) -> Html {
    Html::of(&Link { class: "more", to: to.into(), body: "Show more".into() })
}
