//! HTTP APIs as upstreams, through the real binary.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod calls;
mod published;
mod recorder;
