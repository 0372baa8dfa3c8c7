//! Panels, and the simple things that fill them.

use askama::Template;

use super::{Html, Icon, Tone, inline::element, rendered};

#[derive(Template, Default)]
#[template(path = "panel.html")]
pub(crate) struct Panel {
    id: String,
    title: Html,
    note: Html,
    corner: Html,
    is_bare: bool,
    body: Html,
}

/// Nothing at all, if it is given no body.
pub(crate) fn panel(title: &str, body: impl Into<Html>) -> Panel {
    Panel { id: slug(title), title: title.into(), body: body.into(), ..Panel::default() }
}

/// An id by which a live update knows a part again.
pub(super) fn slug(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' })
        .collect()
}

impl Panel {
    pub fn note(self, note: impl Into<Html>) -> Self {
        Self { note: note.into(), ..self }
    }

    /// For one of several that have the same title, or none.
    pub fn keyed(self, key: impl std::fmt::Display) -> Self {
        Self { id: slug(&key.to_string()), ..self }
    }

    /// With no frame of its own.
    pub fn bare(self) -> Self {
        Self { is_bare: true, ..self }
    }

    pub fn corner(self, corner: impl Into<Html>) -> Self {
        Self { corner: corner.into(), ..self }
    }
}

#[derive(Template)]
#[template(path = "notice.html")]
struct Notice {
    tone: Tone,
    icon: Icon,
    title: Html,
    body: Html,
}

pub(crate) fn notice(tone: Tone, title: impl Into<Html>, body: impl Into<Html>) -> Html {
    let icon = match tone {
        Tone::Warn | Tone::Bad => Icon::Alert,
        Tone::Info | Tone::Plain => Icon::Info,
        Tone::Good => Icon::Check,
    };
    Html::of(&Notice { tone, icon, title: title.into(), body: body.into() })
}

#[derive(Template)]
#[template(path = "empty.html")]
struct Empty {
    icon: Icon,
    title: Html,
    next: Html,
}

/// In place of a list: that there is nothing, and what to do next.
pub(crate) fn empty(icon: Icon, title: &str, next: impl Into<Html>) -> Html {
    Html::of(&Empty { icon, title: title.into(), next: next.into() })
}

#[derive(Template)]
#[template(path = "fold.html")]
pub(super) struct Fold {
    pub id: String,
    pub class: &'static str,
    pub title: Html,
    pub body: Html,
    pub is_open: bool,
}

/// What few people need, out of the way.
pub(crate) fn fold(title: &str, body: impl Into<Html>) -> Html {
    let (id, body) = (slug(title), body.into());
    Html::of(&Fold { id, class: "fold", title: title.into(), body, is_open: false })
}

pub(crate) fn paragraph(text: impl Into<Html>) -> Html {
    element("p", "paragraph", text)
}

pub(crate) fn subheading(text: impl Into<Html>) -> Html {
    element("h3", "subheading", text)
}

/// Someone's text at reading size, with its line breaks.
pub(crate) fn passage(text: impl Into<Html>) -> Html {
    element("div", "passage", text)
}

pub(crate) fn verbatim(text: impl Into<Html>) -> Html {
    element("pre", "verbatim", text)
}

/// A frame within a row.
pub(crate) fn inset(parts: impl Into<Html>) -> Html {
    element("div", "inset", parts)
}

/// Controls, one under another.
pub(crate) fn stack(parts: impl Into<Html>) -> Html {
    element("div", "stack", parts)
}

/// Panels, two abreast where there is room.
pub(crate) fn halves(panels: impl Into<Html>) -> Html {
    element("div", "halves", panels)
}

/// Small things, side by side.
pub(crate) fn cluster(parts: impl Into<Html>) -> Html {
    element("span", "cluster", parts)
}

/// Labelled values. Those that are empty are left out.
#[derive(Template, Default)]
#[template(path = "fields.html")]
pub(crate) struct Fields {
    fields: Vec<(Html, Html)>,
}

impl Fields {
    pub fn with(mut self, label: impl Into<Html>, value: impl Into<Html>) -> Self {
        self.fields.extend(Some((label.into(), value.into())).filter(|(_, it)| !it.is_empty()));
        self
    }
}

pub(crate) fn fields() -> Fields {
    Fields::default()
}

pub(crate) struct Tab {
    pub to: String,
    pub title: Html,
    pub is_current: bool,
}

pub(crate) fn tabs(label: &'static str, tabs: impl IntoIterator<Item = Tab>) -> Html {
    #[derive(Template)]
    #[template(path = "tabs.html")]
    struct Tabs {
        label: &'static str,
        tabs: Vec<Tab>,
    }
    Html::of(&Tabs { label, tabs: tabs.into_iter().collect() })
}

/// A few headline figures, each with its label.
pub(crate) fn figures(figures: impl IntoIterator<Item = (&'static str, String)>) -> Html {
    #[derive(Template)]
    #[template(path = "figures.html")]
    struct Figures {
        figures: Vec<(&'static str, String)>,
    }
    Html::of(&Figures { figures: figures.into_iter().collect() })
}

rendered!(Panel, Fields);
