//! Admit, on rows in memory and a clock that the tests move.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod approvals;
mod autonomy;
mod confidence;
mod endings;
mod facts;
mod follow_ups;
mod history;
mod licenses;
mod limits;
mod memory;
mod office;
mod order;
mod packets;
mod properties;
mod repeats;
mod run_by_caller;
mod simulation;
mod tasks;
mod world;
