//! An HTTP link's background task: it hears change notices, and ends the session.

use std::time::Duration;

use ambit_mcp::{Era, method};
use http::{Method, StatusCode};
use tokio::time::{Instant, sleep, timeout};

use super::inbox::is_event_stream;
use super::{Inbox, Session};
use crate::backoff::Backoff;
use crate::incoming::Incoming;
use crate::wire::{Closing, Wire};

const GOODBYE_TIMEOUT: Duration = Duration::from_secs(1);
/// A stream that lasts this long was working.
const STEADY: Duration = Duration::from_secs(10);

/// `subscription` is the request that opens a modern server's stream of notices.
pub(crate) async fn attend(session: Session, subscription: Option<Vec<u8>>, mut closing: Closing) {
    let listening = async {
        if session.era == Era::Legacy || subscription.is_some() {
            listen(&session, subscription).await;
        }
        std::future::pending().await
    };
    tokio::select! {
        () = closing.wait() => {}
        () = listening => {}
    }
    if session.has_id() {
        let goodbye = session.fetch(session.request(Method::DELETE, Vec::new()));
        timeout(GOODBYE_TIMEOUT, goodbye).await.ok();
    }
}

/// Returns if the server has no stream to offer; the periodic refresh still finds changes.
async fn listen(session: &Session, subscription: Option<Vec<u8>>) {
    let mut backoff = Backoff::default();
    while !session.state.is_retired() {
        let request = match &subscription {
            Some(subscription) => session.post(method::LISTEN, subscription.clone()),
            None => session.request(Method::GET, Vec::new()),
        };
        let started = Instant::now();
        match session.fetch(request).await {
            Ok((head, body)) if head.status.is_success() && is_event_stream(&head) => {
                // Notices were missed while no stream was open, and its end may be a restart.
                session.state.doubt_tools();
                let limit = session.state.settings.max_message_bytes;
                hear(session, Inbox::new(&head, body, limit)).await;
                session.state.doubt_tools();
            }
            Ok((head, _)) if !may_pass(head.status) => return,
            Ok(_) | Err(_) => {}
        }
        if started.elapsed() > STEADY {
            backoff.reset();
        }
        sleep(backoff.next_delay()).await;
    }
}

/// 409 says that the server has not yet noticed the end of the last stream.
fn may_pass(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 409 | 429 | 500 | 502..=504)
}

async fn hear(session: &Session, mut inbox: Inbox<'_>) {
    while let Ok(incoming) = inbox.next().await {
        match incoming {
            Incoming::Changed(kind) => session.state.changed(kind),
            Incoming::Updated(uri) => session.state.updated(uri),
            // Nothing says which call a question on this stream belongs to.
            Incoming::Question(question) => {
                Wire::Http(session.clone()).tell_later(question.response(None));
            }
            _ => {}
        }
        tokio::task::consume_budget().await;
    }
}
