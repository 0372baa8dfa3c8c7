//! The one page for those who are not signed in. The server's door for browsers does the rest.

use std::sync::Arc;

use axum::{
    extract::{RawQuery, State},
    response::Response,
};
use http::StatusCode;

use crate::{
    Console,
    page::Page,
    ui::*,
    visit::{Pairs, address},
    words::sentence,
};

pub(super) async fn show(
    State(console): State<Arc<Console>>,
    RawQuery(query): RawQuery,
) -> Response {
    let query = Pairs::parse(query.unwrap_or_default().as_bytes());
    let (next, mut fault) = (query.text("next"), fault(query.text("error")).map(String::from));
    if let Some(secret) = query.filled("link") {
        match console.runtime.link_holder(&secret).await {
            // Opening a link spends nothing, since chat apps open links to preview them.
            Ok(person) => {
                let form = Form::to("/auth/link").hidden("link", secret).hidden("next", next);
                let page =
                    Page::new("Sign in").lead("This link signs you in on this device, once.");
                let go = form.submit(Weight::Primary, format!("Continue as {person}"));
                return page.first(go).respond(StatusCode::OK, None, Html::default());
            }
            Err(error) => fault = Some(sentence(&error.message)),
        }
    }
    let tenants = console.runtime.oidc_tenants();
    let providers = tenants.iter().map(|tenant| {
        let to = address("/auth/oidc/start", [("tenant", &**tenant), ("next", next)]);
        button(Weight::Usual, to, format!("Use single sign-on for {tenant}"))
    });
    let passkey = Form::new("sign-in", "", None).marked("passkey", "sign-in").marked("next", next);
    let ways = html![
        passkey.submit(Weight::Primary, html![Icon::Key.html(), "Use a passkey"]),
        providers.collect::<Html>()
    ];
    let first_time = "No passkey yet? On the server's host, `ambit sign-in NAME` prints a link \
                      that signs you in once.";
    let fault = fault.map(|why| notice(Tone::Bad, "You are not signed in", prose(&why)));
    Page::new("Sign in")
        .lead("Approve, understand and stop what agents do.")
        .first(stack(ways))
        .first(paragraph(prose(first_time)))
        .respond(StatusCode::OK, None, fault.into())
}

fn fault(word: &str) -> Option<&'static str> {
    Some(match word {
        "link" => "That link has been used, or has expired. Ask for a new one.",
        "oidc" => "Your identity provider's answer could not be accepted. Try again.",
        "no_access" => "Your account has no role here. Ask an owner for one.",
        "unavailable" => "Ambit could not reach its store. Try again in a moment.",
        _ => return None,
    })
}
