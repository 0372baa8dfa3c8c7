//! The visitor's own roles, passkeys and signed-in browsers.

use ambit_core::{Role, Via, admit::Form as Shown};
use ambit_runtime::{
    Result,
    api::{PasskeyView, TokenView},
};

use crate::{
    frame::Place,
    page::Page,
    serve::Then,
    ui::*,
    visit::{Pairs, Visit, no_such_form},
    words::{self, sentence, spoken},
};

pub(super) static PLACE: Place = Place {
    path: "/account",
    title: "Account",
    about: "Your roles, passkeys and devices",
    icon: Icon::Person,
    roles: &[],
};

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let caller = &visit.caller;
    let (passkeys, tokens) = tokio::try_join!(caller.passkeys(), caller.tokens())?;
    let enrol = match caller.may_enrol().await {
        Ok(()) => (visit.form("enrol").marked("passkey", "enrol"))
            .line("label", "Name this device", "")
            .required()
            .submit(Weight::Primary, "Add a passkey"),
        Err(error) => paragraph(prose(&sentence(&error.message))),
    };
    let passkeys = rows(passkeys.iter().map(|passkey| passkey_row(&visit, passkey)));
    let is_own = |token: &&TokenView| {
        token.holder == *caller.actor()
            && !token.revoked
            && token.expires_at.is_none_or(|at| at > words::now())
    };
    let tokens = tokens.iter().rev().filter(is_own).map(|token| token_row(&visit, token));
    let roles = visit.roles.iter().map(|role| mark(Tone::Good, spoken(role)).meta(meaning(*role)));
    let roles =
        checklist(roles).or(|| paragraph("You have no role yet. An owner can give you one."));
    Ok(Page::at(&PLACE)
        .lead(html!["Signed in to ", caller.tenant_name(), " as ", strong(visit.name()), "."])
        .control(Form::to("/auth/sign-out").submit(Weight::Usual, "Sign out"))
        .first(
            panel("Passkeys", html![passkeys, stack(enrol)])
                .note("One signs you in, and lets you take a hand-over."),
        )
        .first(panel("Devices and tokens", rows(tokens)))
        .side(panel("Your roles", roles)))
}

fn passkey_row(visit: &Visit, passkey: &PasskeyView) -> Row {
    let used = passkey.last_used_at.map(|at| html!["last used ", when(at)]);
    let remove = html!["Remove", unseen(format!(" {}", passkey.label))];
    row(Icon::Key, Tone::Info, quoted(Html::text(&passkey.label)))
        .meta(html![" · "; html!["Added ", when(passkey.enrolled_at)], used])
        .control(visit.form_for("remove", passkey.passkey_id).submit(Weight::Wary, remove))
}

fn token_row(visit: &Visit, token: &TokenView) -> Row {
    let title = match token.form {
        Shown::Bearer => "A token",
        Shown::Link => "A sign-in link",
        Shown::BrowserByLink => "A browser, signed in by link",
        Shown::BrowserByPasskey => "A browser, signed in by passkey",
        Shown::BrowserByOidc => "A browser, by single sign-on",
        Shown::Jwt => "A trusted issuer's token",
    };
    let ends = token.expires_at.map(|at| html!["ends ", when(at)]);
    let row = row(Icon::Person, Tone::Plain, title)
        .meta(html![" · "; html!["Began ", when(token.issued_at)], ends]);
    match visit.caller.me().via == Via::Token(token.token_id) {
        true => row.end(badge(Tone::Good, "This one")),
        false => row.control(visit.form_for("revoke", token.token_id).submit(Weight::Wary, "End")),
    }
}

fn meaning(role: Role) -> &'static str {
    match role {
        Role::Owner => "Changes the policy",
        Role::Operator => "Stops, lifts and resolves",
        Role::Approver => "Decides held calls and plans",
        Role::Reviewer => "Reviews outputs, and supervises",
        Role::Auditor => "Reads everything",
        Role::Dispatcher => "Makes tasks and sessions",
        Role::Evaluator => "Submits evaluations",
        Role::FleetOperator => "Stops across tenants",
        Role::Provisioner => "Adds and removes people",
    }
}

pub(super) async fn act(visit: Visit, intent: String, form: Pairs) -> Result<Then> {
    match &*intent {
        "remove" => drop(visit.caller.remove_passkey(form.required("key")?).await?),
        "revoke" => drop(visit.caller.revoke_token(form.required("key")?).await?),
        "enrol" => return Err(crate::visit::invalid("adding a passkey needs JavaScript")),
        _ => return Err(no_such_form()),
    }
    Ok(Then::Recorded)
}
