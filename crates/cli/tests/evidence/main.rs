//! Search, audit packages, retention and the safe boundary, through the real binary.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod boundary;
mod clinic;
mod erasure;
mod expiry;
mod packages;
mod search;
