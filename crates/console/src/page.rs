//! A whole page, and its rendering.

use askama::Template;
use axum::response::{self, IntoResponse, Response};
use http::StatusCode;

use crate::{
    assets,
    frame::{Frame, Place},
    ui::{Html, Icon},
    visit::Visit,
};

/// A larger page is not fetched again every few seconds.
const MOST_LIVE_BYTES: usize = 512 << 10;

#[derive(Default)]
pub(crate) struct Page {
    title: Html,
    pub place: Option<&'static Place>,
    back: Option<(Html, Html)>,
    badges: Html,
    lead: Html,
    controls: Html,
    first: Html,
    side: Html,
    rest: Html,
    is_narrow: bool,
    is_still: bool,
    must_reload: bool,
}

impl Page {
    pub fn new(title: impl Into<Html>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// The page that a place in the navigation leads to.
    pub fn at(place: &'static Place) -> Self {
        Self { place: Some(place), ..Self::new(place.title) }
    }

    /// A page with a way back to that place.
    pub fn under(place: &'static Place, title: impl Into<Html>) -> Self {
        Self { title: title.into(), ..Self::at(place) }.back(place.path, place.title)
    }

    pub fn back(self, to: impl Into<Html>, title: impl Into<Html>) -> Self {
        Self { back: Some((to.into(), title.into())), ..self }
    }

    /// The way back must not lead to a place that is closed to the visitor.
    pub fn open_to(self, visit: &Visit) -> Self {
        let is_closed = self.place.is_some_and(|it| !it.roles.is_empty() && !visit.may(it.roles));
        if is_closed && self.back.is_some() { self.back("/", "Home") } else { self }
    }

    pub fn badges(self, badges: impl Into<Html>) -> Self {
        Self { badges: badges.into(), ..self }
    }

    pub fn lead(self, lead: impl Into<Html>) -> Self {
        Self { lead: lead.into(), ..self }
    }

    pub fn control(mut self, control: impl Into<Html>) -> Self {
        self.controls.push(control);
        self
    }

    /// What is read first. On a phone the side follows it, and then the rest.
    pub fn first(mut self, part: impl Into<Html>) -> Self {
        self.first.push(part);
        self
    }

    pub fn side(mut self, part: impl Into<Html>) -> Self {
        self.side.push(part);
        self
    }

    pub fn rest(mut self, part: impl Into<Html>) -> Self {
        self.rest.push(part);
        self
    }

    pub fn narrow(self) -> Self {
        Self { is_narrow: true, ..self }
    }

    /// It is not updated live.
    pub fn still(self) -> Self {
        Self { is_still: true, ..self }
    }

    /// It must be fetched again and again, even by a browser that runs no script.
    pub fn reloading(self) -> Self {
        Self { must_reload: true, ..self }
    }

    /// `answer` says what came of the form that was just sent.
    pub fn respond(self, status: StatusCode, frame: Option<Frame>, answer: Html) -> Response {
        let is_small = self.first.len() + self.rest.len() <= MOST_LIVE_BYTES;
        let is_live = self.must_reload || frame.is_some() && !self.is_still && is_small;
        let whole = Whole { page: self, frame, answer, is_live, version: &assets::VERSION };
        (status, response::Html(Html::of(&whole).to_string())).into_response()
    }
}

#[derive(Template)]
#[template(path = "page.html")]
struct Whole {
    page: Page,
    frame: Option<Frame>,
    answer: Html,
    is_live: bool,
    version: &'static str,
}
