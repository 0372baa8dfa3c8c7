//! The REST door and the commands that use it, through the real binary.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod deciding;
mod demo;
mod governing;
mod idempotency;
mod ledger;
mod rest;
mod serving;
mod shop;
