//! Loading a policy, and judging calls against it.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod choices;
mod comparing;
mod expressions;
mod loading;
#[path = "../admit/memory.rs"]
mod memory;
mod narrowing;
mod reference;
mod rules;
mod shop;
mod tiers;
mod tightening;
mod tools;
mod work;
