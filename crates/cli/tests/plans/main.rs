//! Plans, through the real binary.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod approvals;
mod doors;
mod drafts;
mod preflight;
mod sessions;
mod shop;
mod steps;
