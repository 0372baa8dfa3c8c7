//! Ambit's promises, through the real binary, against mocks that count what reaches them.
//!
//! Only `store` knows which database is underneath.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod approvals;
mod at_most_once;
mod changes;
mod children;
mod crashes;
mod holds;
mod record;
mod refusals;
mod shop;
mod stops;
mod store;
mod unwritable;
