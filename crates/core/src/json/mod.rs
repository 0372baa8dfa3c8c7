//! JSON that is judged, hashed, shown and forwarded as the same values, digit for digit.

mod layout;
mod number;
mod parse;

pub use layout::{compact, indented};
pub use parse::pointer_step;
pub use parse::{Document, Inexact, MAX_DEPTH};
