//! What can be done in Ambit, each operation taking its caller.

pub mod api;
mod error;

pub use error::{Code, Error, Result};
