//! How people show who they are.

mod browser;

pub use browser::SignedIn;
