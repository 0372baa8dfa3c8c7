//! The commands that set Ambit up, through the real binary.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod check;
mod connect;
mod folder;
mod init;
mod lock;
mod stdio;
mod table;
