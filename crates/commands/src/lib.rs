//! Works out what a shell command or an SQL query would do, from its text alone.
//!
//! Only what is known to be harmless is called harmless. Nothing here reads a file or a clock.

mod effect;
mod lists;
mod place;
mod shell;
mod sql;

pub use effect::{Classified, Effect};
pub use place::{Access, Place, file, normalise};
pub use shell::shell;
pub use sql::sql;
