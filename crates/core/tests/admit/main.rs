//! Admit, on rows in memory and a clock that the tests move.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod approvals;
mod endings;
mod licenses;
mod memory;
mod order;
mod properties;
mod repeats;
mod run_by_caller;
mod world;
