//! Outputs, confidence and review, through the real binary.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod bureau;
mod calls;
mod checks;
mod confidence;
mod doors;
mod grounding;
mod reviews;
mod sampling;
mod supervision;
mod verification;
