//! From a request to a page: who is asking, the form they sent, and what a browser may do with it.

use std::sync::Arc;

use ambit_runtime::{Code, Error, Result};
use ambit_server::{browser_caller, browser_caller_for_stop, read_body};
use axum::{
    RequestPartsExt,
    extract::{RawPathParams, Request, State},
    response::{IntoResponse, Redirect, Response},
    routing::{MethodRouter, get},
};
use futures_util::{FutureExt, future::BoxFuture};
use http::{HeaderValue, Method, StatusCode, header};

use crate::{
    Console,
    frame::Frame,
    page::Page,
    pages::stops,
    ui::{Html, Tone, Weight, button, html, link, notice, prose},
    visit::{INTENT, Pairs, Visit, address},
    words,
};

const MAX_FORM_BYTES: usize = 4 << 20;
const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub(crate) async fn confine(mut response: Response) -> Response {
    let headers = response.headers_mut();
    for (name, value) in [
        ("content-security-policy", POLICY),
        ("x-frame-options", "DENY"),
        ("x-content-type-options", "nosniff"),
        // With `no-referrer`, a browser would not say where our own forms come from.
        ("referrer-policy", "same-origin"),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
    ] {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

/// What follows a form that was not refused.
pub(crate) enum Then {
    /// The same page, which says that it is recorded.
    Recorded,
    /// The same page, which leads on to the inbox.
    Decided,
    Go(String),
    /// An answer that is not to be had again by a GET.
    Show(Box<Page>),
    Send(Response),
}

/// Only these words can be asked for, so that a link cannot put its own on a page.
fn done(word: &str) -> Html {
    let (title, more) = match word {
        "recorded" => ("Done, and recorded in the ledger.", Html::default()),
        "decided" => ("Your decision is recorded.", link("/inbox", "Back to the inbox")),
        "stopped" => ("Stopped.", "No call that it covers is admitted from now on.".into()),
        "lifted" => ("The stop is lifted.", "Calls that were held still need approving.".into()),
        _ => return Html::default(),
    };
    notice(Tone::Good, title, more)
}

type Show = dyn Fn(Visit) -> BoxFuture<'static, Result<Page>> + Send + Sync;
type Act = dyn Fn(Visit, String, Pairs) -> BoxFuture<'static, Result<Then>> + Send + Sync;

/// One address: its page, and what its forms do.
pub(crate) struct Screen {
    show: Box<Show>,
    act: Option<Box<Act>>,
    is_for_stopping: bool,
}

pub(crate) fn screen<F>(show: fn(Visit) -> F) -> Screen
where
    F: Future<Output = Result<Page>> + Send + 'static,
{
    Screen { show: Box::new(move |visit| show(visit).boxed()), act: None, is_for_stopping: false }
}

impl Screen {
    /// `act` is given the form's intent, and its fields.
    pub fn acting<F>(self, act: fn(Visit, String, Pairs) -> F) -> Self
    where
        F: Future<Output = Result<Then>> + Send + 'static,
    {
        Self {
            act: Some(Box::new(move |visit, intent, form| act(visit, intent, form).boxed())),
            ..self
        }
    }

    /// It works while the store is broken or stuck.
    pub fn for_stopping(self) -> Self {
        Self { is_for_stopping: true, ..self }
    }

    pub fn route(self) -> MethodRouter<Arc<Console>> {
        let (has_forms, screen) = (self.act.is_some(), Arc::new(self));
        let handler = async move |State(console): State<Arc<Console>>, request: Request| {
            // In a task of its own, so that a browser that hangs up cannot leave a change half made.
            tokio::spawn(screen.answer(console, request)).await.unwrap_or_else(|_| {
                let why =
                    "the request was interrupted; look at what it changed before trying again";
                failure(&Error::new(Code::Busy, why), None)
            })
        };
        if has_forms { get(handler.clone()).post(handler) } else { get(handler) }
    }

    async fn answer(self: Arc<Self>, console: Arc<Console>, request: Request) -> Response {
        let next = request.uri().path_and_query().map(ToString::to_string).filter(|it| it != "/");
        let visit = match self.receive(&console, request).await {
            Ok(visit) => visit,
            Err(error) if error.code == Code::Unauthenticated => {
                let to = address("/sign-in", [("next", next.as_deref().unwrap_or_default())]);
                return Redirect::to(&to).into_response();
            }
            Err(error) => return failure(&error, None),
        };
        let (mut status, mut answer) = (StatusCode::OK, done(visit.query.text("done")));
        let page = match self.act.as_ref().zip(visit.posted.clone()) {
            None => (self.show)(visit.clone()).await,
            Some((act, form)) => match act(visit.clone(), form.text(INTENT).into(), form).await {
                Ok(Then::Recorded) => return go(&visit.with("done", "recorded")),
                Ok(Then::Decided) => return go(&visit.with("done", "decided")),
                Ok(Then::Go(to)) => return go(&to),
                Ok(Then::Send(response)) => return response,
                Ok(Then::Show(page)) => Ok(page.still()),
                Err(error) => {
                    (status, answer) = (status_of(&error), refusal(&error));
                    (self.show)(visit.clone()).await.map_err(|_| error)
                }
            },
        };
        let frame = Frame::around(&visit, page.as_ref().ok().and_then(|page| page.place)).await;
        match page {
            Ok(page) => page.open_to(&visit).respond(status, Some(frame), answer),
            Err(error) => failure(&error, Some(frame)),
        }
    }

    async fn receive(&self, console: &Console, request: Request) -> Result<Visit> {
        let (mut parts, body) = request.into_parts();
        let (runtime, method) = (&console.runtime, &parts.method);
        let caller = match self.is_for_stopping {
            true => browser_caller_for_stop(runtime, method, &parts.headers).await?,
            false => browser_caller(runtime, method, &parts.headers).await?,
        };
        let posted = match parts.method {
            Method::POST => Some(Pairs::parse(&read_body(body, MAX_FORM_BYTES).await?)),
            _ => None,
        };
        let params = parts.extract::<RawPathParams>().await.ok();
        Ok(Visit {
            roles: caller.me().roles,
            caller,
            path: parts.uri.path().into(),
            id: params.iter().flatten().map(|(_, value)| value).collect(),
            query: Pairs::parse(parts.uri.query().unwrap_or_default().as_bytes()),
            posted,
            demo: console.demo.clone(),
        })
    }
}

fn go(to: &str) -> Response {
    Redirect::to(to).into_response()
}

fn status_of(error: &Error) -> StatusCode {
    StatusCode::from_u16(error.code.http_status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

fn refusal(error: &Error) -> Html {
    let is_unsure = error.code == Code::LedgerUnavailable;
    let title = if is_unsure { "That may not have been done" } else { "That was not done" };
    notice(Tone::Bad, title, prose(&words::sentence(&error.message)))
}

fn failure(error: &Error, frame: Option<Frame>) -> Response {
    let status = status_of(error);
    let title = match status {
        StatusCode::NOT_FOUND => "Nothing is here",
        StatusCode::FORBIDDEN => "This is not open to you",
        StatusCode::SERVICE_UNAVAILABLE => "Ambit cannot answer just now",
        _ => "That cannot be shown",
    };
    let stop = status.is_server_error().then(|| button(Weight::Wary, stops::NEW, "Make a stop"));
    let page = Page::new(title).lead(prose(&words::sentence(&error.message))).narrow().still();
    let ways = crate::ui::cluster(html![button(Weight::Usual, "/", "Go to Home"), stop]);
    page.first(ways).respond(status, frame, Html::default())
}

pub(crate) async fn no_such_page() -> Response {
    failure(&Error::new(Code::NotFound, "the console has no page at this address"), None)
}
