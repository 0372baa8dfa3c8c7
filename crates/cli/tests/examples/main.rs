//! The policies under `examples/`, through the running gateway.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod desk;
mod lending;
mod retail;
