//! Turns an OpenAPI document into tools, and their calls into HTTP requests. No I/O.
//!
//! A tool's definition carries its [`Binding`], so the method and path are pinned with its schema,
//! and sending a call needs no document.

mod binding;
mod import;
mod request;
mod schema;
mod styles;

pub use binding::Binding;
pub use import::{Imported, import};
pub use request::{HttpRequest, form_encoded};
