//! The upstream client against mocks that keep what reaches them.

#![allow(clippy::panic, clippy::unwrap_used)]

mod at_most_once;
mod callers;
mod catalog;
mod children;
mod fidelity;
mod questions;
mod recovery;
mod rig;
mod secrets;
