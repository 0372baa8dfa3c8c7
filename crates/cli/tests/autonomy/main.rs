//! Licenses, rollout, eval runs and quality, through the real binary.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod desk;
mod evals;
mod quality;
mod rollout;
mod runs;
