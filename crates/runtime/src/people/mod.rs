//! How people and programs show who they are, other than by a bearer token.

mod browser;
mod directory;
mod enrolment;
mod issuers;
mod jwt;
mod oidc;
mod passkeys;
mod signatures;

pub use browser::SignedIn;
pub(crate) use issuers::Issuers;
pub(crate) use jwt::{Verified, is_jwt};
pub use oidc::{Departure, SIGN_IN_TRIP_LASTS};
pub(crate) use passkeys::needs_provider;
