//! What every door needs from an HTTP request.

use std::time::Duration;

use ambit_runtime::{Code, Error};
use bytes::Bytes;
use http::{HeaderMap, header::AUTHORIZATION};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Body;
use tokio::time::timeout;

const BODY_DEADLINE: Duration = Duration::from_secs(60);
const DISCARD_DEADLINE: Duration = Duration::from_secs(2);

/// The token of the one `Authorization: Bearer` header.
pub(crate) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let mut values = headers.get_all(AUTHORIZATION).iter();
    let (Some(value), None) = (values.next(), values.next()) else { return None };
    let (scheme, token) = value.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// At most `limit` bytes of it, within a minute.
pub async fn read_body<B>(mut body: B, limit: usize) -> Result<Bytes, Error>
where
    B: Body<Data = Bytes, Error: std::error::Error + Send + Sync + 'static> + Unpin,
{
    let invalid = |why: String| Error::new(Code::InvalidRequest, why);
    match timeout(BODY_DEADLINE, Limited::new(&mut body, limit).collect()).await {
        Ok(Ok(whole)) => Ok(whole.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            // A client that is cut off while it is still sending never reads the answer.
            let discard = async { while let Some(Ok(_)) = body.frame().await {} };
            timeout(DISCARD_DEADLINE, discard).await.ok();
            let why = format!(
                "the request is larger than the limit of {limit} bytes (--max-request-size), \
                 and nothing was done"
            );
            Err(Error::new(Code::TooLarge, why))
        }
        Ok(Err(error)) => Err(invalid(format!("the request's body could not be read: {error}"))),
        Err(_) => Err(invalid(format!(
            "the request's body did not arrive within {} seconds",
            BODY_DEADLINE.as_secs()
        ))),
    }
}

pub(crate) fn traceparent(headers: &HeaderMap) -> Option<&str> {
    headers.get("traceparent")?.to_str().ok()
}
