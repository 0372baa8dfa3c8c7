//! The stylesheet, the script and the mark, from inside the binary.

use std::sync::{Arc, LazyLock};

use ambit_core::Digest;
use axum::{Router, routing::get};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};

use crate::Console;

const STYLES: &str =
    concat!(include_str!("../assets/base.css"), include_str!("../assets/parts.css"));
const ASSETS: [(&str, &str, &str); 3] = [
    ("/assets/console.css", "text/css; charset=utf-8", STYLES),
    ("/assets/console.js", "text/javascript; charset=utf-8", include_str!("../assets/console.js")),
    ("/assets/mark.svg", "image/svg+xml", include_str!("../assets/mark.svg")),
];

/// Pages put it in each asset's address, so that browsers can keep assets for good.
pub(crate) static VERSION: LazyLock<String> = LazyLock::new(|| {
    format!("{:.12}", Digest::of(&ASSETS.map(|(.., body)| body.as_bytes())).to_string())
});

pub(crate) fn routes() -> Router<Arc<Console>> {
    ASSETS.into_iter().fold(Router::new(), |router, (path, media_type, body)| {
        let headers = [(CONTENT_TYPE, media_type), (CACHE_CONTROL, "max-age=31536000, immutable")];
        router.route(path, get((headers, body)))
    })
}
