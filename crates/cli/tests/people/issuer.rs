//! An issuer on loopback that says whatever a test tells it to.

use std::sync::{Arc, Mutex};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::{Request, Response, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};
use tokio::net::TcpListener;

pub struct Issuer {
    pub url: String,
    pub state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    /// The number of the one key that it publishes.
    pub key: u8,
    pub key_fetches: usize,
    pub id_token: String,
    /// The body of the last request for a token.
    pub grant: String,
}

fn key(number: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[number; 32]).unwrap()
}

pub fn public_key(number: u8) -> Vec<u8> {
    key(number).public_key().as_ref().into()
}

pub fn now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

pub fn unsigned(algorithm: &str, key: u8, claims: &Value) -> String {
    let header = json!({"alg": algorithm, "kid": key.to_string()});
    [&header, claims].map(|part| BASE64.encode(part.to_string())).join(".")
}

pub fn sign(number: u8, claims: &Value) -> String {
    let message = unsigned("EdDSA", number, claims);
    format!("{message}.{}", BASE64.encode(key(number).sign(message.as_bytes())))
}

/// With each member of `changes` put in, or if it is null taken out.
pub fn with(mut claims: Value, changes: Value) -> Value {
    let members = claims.as_object_mut().unwrap();
    members.extend(changes.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    claims
}

impl Issuer {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let issuer = Self { url: url.clone(), state: Arc::default() };
        let state = Arc::clone(&issuer.state);
        let service = service_fn(move |request| answer(url.clone(), Arc::clone(&state), request));
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(
                    http1::Builder::new().serve_connection(TokioIo::new(stream), service.clone()),
                );
            }
        });
        issuer
    }
}

async fn answer(
    url: String,
    state: Arc<Mutex<State>>,
    request: Request<Incoming>,
) -> hyper::Result<Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let mut state = state.lock().unwrap();
    let answer = match head.uri.path() {
        "/keys" => {
            state.key_fetches += 1;
            let (kid, x) = (state.key.to_string(), BASE64.encode(public_key(state.key)));
            json!({"keys": [{"kty": "new"}, {"kty": "OKP", "crv": "Ed25519", "kid": kid, "x": x}]})
        }
        "/token" => {
            state.grant = String::from_utf8(body.into()).unwrap();
            json!({"id_token": state.id_token})
        }
        _ => json!({
            "issuer": url,
            "jwks_uri": format!("{url}/keys"),
            "authorization_endpoint": format!("{url}/authorize"),
            "token_endpoint": format!("{url}/token"),
        }),
    };
    Ok(Response::new(answer.to_string().into()))
}
