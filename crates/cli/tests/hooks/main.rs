//! Calls that their caller runs, through the real binary: hooks, permits and AuthZEN.
//!
//! No command in these tests is ever run. Each is only shown to Ambit.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod authzen;
mod clients;
mod failing;
mod permits;
mod policies;
mod preset;
mod settings;
mod workshop;
