//! Sign-in, passkeys, provisioning and JWTs, against a real runtime and listener.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod authenticator;
mod hand_overs;
mod issuer;
mod jwts;
mod office;
mod oidc;
mod plans;
mod provisioning;
mod signing_in;
