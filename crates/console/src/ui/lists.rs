//! Rows, timelines and tables. Each is nothing when it has no items.

use askama::Template;

use super::{Html, Icon, Tone, rendered};

/// One thing in a list or on a timeline.
pub(crate) struct Row {
    icon: Icon,
    tone: Tone,
    title: Html,
    to: Html,
    detail: Html,
    meta: Html,
    end: Html,
    control: Html,
}

pub(crate) fn row(icon: Icon, tone: Tone, title: impl Into<Html>) -> Row {
    let (to, detail, meta, end, control) = Default::default();
    Row { icon, tone, title: title.into(), to, detail, meta, end, control }
}

/// A row whose icon follows from its tone.
pub(crate) fn mark(tone: Tone, title: impl Into<Html>) -> Row {
    row(tone.icon(), tone, title)
}

impl Row {
    pub fn to(self, path: impl Into<Html>) -> Self {
        Self { to: path.into(), ..self }
    }

    pub fn detail(self, detail: impl Into<Html>) -> Self {
        Self { detail: detail.into(), ..self }
    }

    /// The faint last line: who, and when.
    pub fn meta(self, meta: impl Into<Html>) -> Self {
        Self { meta: meta.into(), ..self }
    }

    pub fn end(self, end: impl Into<Html>) -> Self {
        Self { end: end.into(), ..self }
    }

    /// A button of its own, beside the row's link.
    pub fn control(self, control: impl Into<Html>) -> Self {
        Self { control: control.into(), ..self }
    }
}

#[derive(Template)]
#[template(path = "rows.html")]
struct Rows {
    class: &'static str,
    rows: Vec<Row>,
}

pub(crate) fn rows(rows: impl IntoIterator<Item = Row>) -> Html {
    Html::of(&Rows { class: "rows", rows: rows.into_iter().collect() })
}

/// Tighter rows, for checks.
pub(crate) fn checklist(rows: impl IntoIterator<Item = Row>) -> Html {
    Html::of(&Rows { class: "rows tight", rows: rows.into_iter().collect() })
}

pub(crate) fn timeline(rows: impl IntoIterator<Item = Row>) -> Html {
    Html::of(&Rows { class: "rows tight timeline", rows: rows.into_iter().collect() })
}

/// On a phone, each row becomes a small card.
#[derive(Template)]
#[template(path = "table.html")]
pub(crate) struct Table {
    head: Vec<&'static str>,
    rows: Vec<Vec<Html>>,
}

pub(crate) fn table<const N: usize>(
    head: [&'static str; N],
    rows: impl IntoIterator<Item = [Html; N]>,
) -> Table {
    Table { head: head.into(), rows: rows.into_iter().map(Vec::from).collect() }
}

impl Html {
    pub fn or(self, other: impl FnOnce() -> Html) -> Html {
        if self.is_empty() { other() } else { self }
    }
}

rendered!(Table);
