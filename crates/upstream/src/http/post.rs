//! One request on a connection of its own. Redirects are not followed.

use bytes::Bytes;
use http::{HeaderMap, Method, Request, Response};
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;

use super::Endpoint;

const MAX_ANSWER_BYTES: usize = 64 << 10;

impl Endpoint {
    /// `headers` replace the endpoint's own. An answer's body that is too long or broken is empty.
    pub async fn post(&self, headers: HeaderMap, body: String) -> std::io::Result<Response<Bytes>> {
        self.send_once(Method::POST, headers, body, MAX_ANSWER_BYTES).await
    }

    pub(super) async fn send_once(
        &self,
        method: Method,
        headers: HeaderMap,
        body: String,
        max_answer_bytes: usize,
    ) -> std::io::Result<Response<Bytes>> {
        let mut request = Request::new(Full::new(Bytes::from(body)));
        (*request.method_mut(), *request.uri_mut()) = (method, self.target.clone());
        request.headers_mut().clone_from(&self.headers);
        request.headers_mut().extend(headers);
        let stream = TokioIo::new(self.connect().await?);
        let (mut sender, driver) = http1::handshake(stream).await.map_err(std::io::Error::other)?;
        let exchange = async move {
            let (head, body) = sender.send_request(request).await?.into_parts();
            let body = Limited::new(body, max_answer_bytes).collect().await;
            Ok(Response::from_parts(head, body.map(|it| it.to_bytes()).unwrap_or_default()))
        };
        // An error of the connection reaches the exchange too.
        let driving = async {
            let _ = driver.await;
            std::future::pending().await
        };
        let answer: hyper::Result<_> = tokio::select! {
            answer = exchange => answer,
            never = driving => never,
        };
        answer.map_err(std::io::Error::other)
    }
}
