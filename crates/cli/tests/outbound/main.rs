//! Follow-ups, and what is sent to trackers, people and streams, through the real binary.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod follow_ups;
mod licenses;
mod notifications;
mod office;
mod plans;
mod policy;
mod receiver;
mod rewriting;
mod streams;
mod trackers;
