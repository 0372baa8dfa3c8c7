//! The stdio transport: a child process that speaks one message a line.

mod child;
mod launch;
mod lines;
mod pending;
mod supervise;

pub(crate) use child::Child;
pub(crate) use launch::Launch;
pub(crate) use pending::Inbox;
