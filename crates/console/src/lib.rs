//! The pages for people. Each shows what the runtime's operations answer, and never decides.

// Some of what is shared serves only the parts that `ai` adds.
#![cfg_attr(not(feature = "ai"), allow(dead_code, unused_imports))]

mod assets;
mod demo;
mod frame;
mod page;
mod pages;
mod roles;
mod serve;
mod ui;
mod visit;
mod words;

use std::sync::Arc;

use ambit_runtime::Runtime;
use axum::{Router, middleware::map_response};

pub use self::demo::{Demo, Fired};

struct Console {
    runtime: Arc<Runtime>,
    demo: Option<Arc<dyn Demo>>,
}

/// Every page, for the listener to mount at `/`.
pub fn router(runtime: Arc<Runtime>, demo: Option<Arc<dyn Demo>>) -> Router {
    pages::routes()
        .merge(assets::routes())
        .fallback(serve::no_such_page)
        .layer(map_response(serve::confine))
        .with_state(Arc::new(Console { runtime, demo }))
}
