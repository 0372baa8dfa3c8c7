//! Tasks, sessions and packets, through the real binary.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod bank;
mod content;
mod delegation;
mod doors;
mod endings;
mod facts;
mod packets;
mod spending;
