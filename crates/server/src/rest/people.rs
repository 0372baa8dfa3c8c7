//! People, and how they sign in.

use ambit_core::{Name, PasskeyId};
use ambit_runtime::{
    Caller,
    api::{AskLink, Page, PasskeyView, PersonView, SignInLink},
};
use axum::{Extension, Json};

use super::{
    Reply,
    input::{Body, Path},
};

/// Make a one-time sign-in link
///
/// Only on the authority of the data folder.
#[utoipa::path(post, path = "/v1/sign-in-links", request_body = AskLink,
    responses((status = OK, description = "The link", body = SignInLink)))]
pub(super) async fn make_link(
    Extension(caller): Extension<Caller>,
    Body(body): Body<AskLink>,
) -> Reply<SignInLink> {
    Ok(Json(caller.sign_in_link(body).await?))
}

/// List people, with their roles, accounts and passkeys
///
/// Owners, operators and auditors see everyone. Others see themselves.
#[utoipa::path(get, path = "/v1/people",
    responses((status = OK, description = "The people", body = Page<PersonView>)))]
pub(super) async fn list_people(Extension(caller): Extension<Caller>) -> Reply<Page<PersonView>> {
    Ok(Json(caller.people().await?.into()))
}

/// Untie a person from their account at the identity provider
///
/// Only on the authority of the data folder. It ends their tokens and passkeys.
#[utoipa::path(delete, path = "/v1/people/{name}/account", params(("name" = Name, Path)),
    responses((status = OK, description = "The people", body = Page<PersonView>)))]
pub(super) async fn forget_account(
    Extension(caller): Extension<Caller>,
    Path(name): Path<Name>,
) -> Reply<Page<PersonView>> {
    caller.forget_account(name).await?;
    Ok(Json(caller.people().await?.into()))
}

/// Remove a passkey, and sign its holder's other browsers out
#[utoipa::path(delete, path = "/v1/passkeys/{passkey}", params(("passkey" = PasskeyId, Path)),
    responses((status = OK, description = "The passkey", body = PasskeyView)))]
pub(super) async fn remove_passkey(
    Extension(caller): Extension<Caller>,
    Path(id): Path<PasskeyId>,
) -> Reply<PasskeyView> {
    Ok(Json(caller.remove_passkey(id).await?))
}
