//! Stops, contracts, reach and changes, through the real binary.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod changes;
mod contracts;
mod firm;
mod load;
mod previews;
mod quarantine;
mod reach;
mod stops;
