//! Forms. Each posts to its own page, so a refusal can show it again with all that was typed.

use askama::Template;

use super::{Html, Weight, blocks::Fold, blocks::slug};
use crate::visit::{INTENT, Pairs};

enum Control {
    Line,
    Area { rows: u8 },
    Menu(Vec<Choice>),
    Chips(Vec<Choice>),
}

struct Choice {
    value: Html,
    label: Html,
    is_chosen: bool,
}

struct Field {
    name: &'static str,
    label: Html,
    hint: Html,
    value: Html,
    is_required: bool,
    control: Control,
}

#[derive(Template)]
#[template(path = "form.html")]
pub(crate) struct Form {
    /// A search is a GET.
    is_search: bool,
    /// Where it goes, if not to its own page.
    to: Option<&'static str>,
    id: String,
    /// What was sent with this very form, if the page answers that.
    sent: Option<Pairs>,
    hidden: Vec<(&'static str, Html)>,
    /// For the passkey script.
    marks: Vec<(&'static str, Html)>,
    note: Html,
    fields: Vec<Field>,
    weight: Weight,
    button: Html,
}

impl Form {
    /// `key` tells apart the forms of one page that have the same intent.
    pub fn new(intent: &'static str, key: &str, posted: Option<&Pairs>) -> Self {
        let is_this = |sent: &&Pairs| sent.text(INTENT) == intent && sent.text("key") == key;
        let form = Self {
            is_search: false,
            id: slug(&format!("{intent} {key}")),
            sent: posted.filter(is_this).cloned(),
            ..Self::search(&Pairs::default())
        };
        form.hidden(INTENT, intent).hidden("key", key)
    }

    pub fn search(query: &Pairs) -> Self {
        let (hidden, marks, note, fields, weight, button) = Default::default();
        let (id, sent) = ("search".into(), Some(query.clone()));
        Self { is_search: true, to: None, id, sent, hidden, marks, note, fields, weight, button }
    }

    /// For what the server's door for browsers does: signing in and out.
    pub fn to(path: &'static str) -> Self {
        Self { is_search: false, to: Some(path), id: slug(path), ..Self::search(&Pairs::default()) }
    }

    pub fn hidden(mut self, name: &'static str, value: impl std::fmt::Display) -> Self {
        self.hidden.push((name, Html::text(value)));
        self
    }

    pub fn marked(mut self, name: &'static str, value: impl std::fmt::Display) -> Self {
        self.marks.push((name, Html::text(value)));
        self
    }

    /// A live page never patches a form, so one whose button comes to mean something else needs
    /// another id to be replaced.
    pub fn meaning(self, word: &str) -> Self {
        Self { id: slug(&format!("{} {word}", self.id)), ..self }
    }

    /// Its answer is a file, so the page stays as it is.
    pub fn download(self) -> Self {
        self.marked("download", "")
    }

    pub fn note(self, note: impl Into<Html>) -> Self {
        Self { note: note.into(), ..self }
    }

    fn value<'a>(&'a self, name: &str, usual: &'a str) -> &'a str {
        self.sent.as_ref().and_then(|sent| sent.get(name)).unwrap_or(usual)
    }

    fn field(mut self, name: &'static str, label: &str, usual: &str, control: Control) -> Self {
        let (value, hint) = (self.value(name, usual).into(), Html::default());
        self.fields.push(Field {
            name,
            label: label.into(),
            hint,
            value,
            is_required: false,
            control,
        });
        self
    }

    pub fn line(self, name: &'static str, label: &str, usual: &str) -> Self {
        self.field(name, label, usual, Control::Line)
    }

    pub fn area(self, name: &'static str, label: &str, usual: &str) -> Self {
        let lines = usual.lines().map(|line| line.len() / 40 + 1).sum::<usize>().clamp(1, 15);
        self.field(name, label, usual, Control::Area { rows: lines as u8 + 1 })
    }

    /// The reason that nearly every decision takes.
    pub fn reason(self, label: &str) -> Self {
        self.area("reason", label, "").required()
    }

    fn choices(
        &self,
        name: &str,
        usual: &str,
        all: impl IntoIterator<Item = (String, String)>,
    ) -> Vec<Choice> {
        let chosen = self.value(name, usual);
        let choice = |(value, label): (String, String)| Choice {
            is_chosen: value == chosen,
            value: value.into(),
            label: label.into(),
        };
        all.into_iter().map(choice).collect()
    }

    /// Each choice is a value and its label.
    pub fn menu(
        self,
        name: &'static str,
        label: &str,
        usual: &str,
        all: impl IntoIterator<Item = (String, String)>,
    ) -> Self {
        let choices = self.choices(name, usual, all);
        self.field(name, label, usual, Control::Menu(choices))
    }

    pub fn chips(
        self,
        name: &'static str,
        label: &str,
        all: impl IntoIterator<Item = (String, String)>,
    ) -> Self {
        let choices = self.choices(name, "", all);
        self.field(name, label, "", Control::Chips(choices))
    }

    /// Of the last field.
    pub fn required(mut self) -> Self {
        self.fields.last_mut().into_iter().for_each(|field| field.is_required = true);
        self
    }

    /// Of the last field.
    pub fn hint(mut self, hint: &str) -> Self {
        self.fields.last_mut().into_iter().for_each(|field| field.hint = hint.into());
        self
    }

    pub fn submit(self, weight: Weight, label: impl Into<Html>) -> Html {
        Html::of(&Self { weight, button: label.into(), ..self })
    }

    /// Behind a button that says `opener`.
    pub fn folded(self, opener: impl Into<Html>, weight: Weight, label: impl Into<Html>) -> Html {
        let (id, is_open) = (self.id.clone(), self.sent.is_some());
        let body = self.submit(weight, label);
        Html::of(&Fold { id, class: "opener", title: opener.into(), body, is_open })
    }
}
