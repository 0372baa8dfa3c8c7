//! What `ambit demo` adds to the console.

use ambit_core::CallId;
use futures_util::future::BoxFuture;

/// A sample business whose scripted agent a visitor can set off.
pub trait Demo: Send + Sync {
    /// Makes the ten requests.
    fn fire(&self) -> BoxFuture<'_, Result<(), String>>;

    /// Those that were made last, in their groups.
    fn fired(&self) -> Vec<(&'static str, Vec<Fired>)>;
}

#[derive(Clone)]
pub struct Fired {
    pub title: &'static str,
    /// None for a request that was refused before it could be a call.
    pub call: Option<CallId>,
    pub answer: String,
}
