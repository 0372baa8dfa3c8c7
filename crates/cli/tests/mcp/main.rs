//! The MCP door, through the real binary, with a client that shares no code with it.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod calls;
mod catalogues;
mod client;
mod envelope;
mod extras;
mod fidelity;
mod holds;
mod questions;
mod rig;
mod sessions;
mod streams;
mod tasks;
mod upstreams;
