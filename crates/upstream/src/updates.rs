//! Hearing that one resource has changed.

use std::time::Duration;

use ambit_mcp::{Era, method};
use tokio::sync::broadcast::error::RecvError;
use tokio::time::sleep;

use crate::link::Link;

/// A subscription is made anew after this long.
const RENEW_AFTER: Duration = Duration::from_secs(60 * 60);
const CHECK_LINK_EVERY: Duration = Duration::from_secs(1);

/// Returns when the subscription has lapsed, or could not be made.
pub(crate) async fn hear(link: &Link, uri: &str, on_update: impl Fn()) {
    let mut updates = link.state().updates.subscribe();
    let hearing = async {
        loop {
            match updates.recv().await {
                Ok(updated) if updated != uri => {}
                Ok(_) | Err(RecvError::Lagged(_)) => on_update(),
                Err(RecvError::Closed) => return,
            }
        }
    };
    let retired = async {
        while !link.state().is_retired() {
            sleep(CHECK_LINK_EVERY).await;
        }
    };
    tokio::select! {
        () = hearing => {}
        () = retired => {}
        () = subscribe(link, uri) => {}
    }
}

async fn subscribe(link: &Link, uri: &str) {
    if !link.offers.announces_updates() {
        return std::future::pending().await;
    }
    if link.era == Era::Modern {
        let listening = link.request(method::LISTEN, RENEW_AFTER, |params| {
            params.object("notifications", |filter| {
                filter.value("resourceSubscriptions", &[uri]);
            });
        });
        listening.await.ok();
        return;
    }
    // Others on this link may want the same resource, so it lasts as long as the link does.
    let asking = link.request(method::SUBSCRIBE, link.settings().patience, |params| {
        params.value("uri", uri);
    });
    if asking.await.is_ok() {
        sleep(RENEW_AFTER).await;
    }
}
