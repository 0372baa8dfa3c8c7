//! The model proxy, metrics, traces and logs, through the real binary.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod budgets;
mod grants;
mod lab;
mod monitoring;
mod observed;
mod peer;
mod relaying;
