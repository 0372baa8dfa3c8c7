//! A destination on loopback that keeps what reaches it, and answers as it is told to.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::{net::TcpListener, sync::watch};

use crate::office::{MARKER, SECRET, text};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mood {
    Takes,
    Answers(u16),
    /// It never answers, and hangs up when its mood changes.
    Stalls,
    /// It keeps the message, and its answer is lost.
    Forgets,
}

#[derive(Clone, Debug)]
pub struct Post {
    pub headers: HeaderMap,
    pub body: String,
    pub was_kept: bool,
}

impl Post {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }
}

#[derive(Clone)]
pub struct Receiver {
    pub url: String,
    mood: watch::Sender<Mood>,
    posts: Arc<Mutex<Vec<Post>>>,
}

impl Receiver {
    pub async fn start(mood: Mood) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/in", listener.local_addr().unwrap());
        let receiver = Self { url, mood: watch::Sender::new(mood), posts: Arc::default() };
        let shared = receiver.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let shared = shared.clone();
                let service = service_fn(move |request| shared.clone().answer(request));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        receiver
    }

    async fn answer(
        self,
        request: Request<Incoming>,
    ) -> Result<Response<Full<Bytes>>, &'static str> {
        let (head, body) = request.into_parts();
        let body = body.collect().await.map_err(|_| "the sender died")?.to_bytes();
        let (body, mood) = (String::from_utf8(body.into()).unwrap(), *self.mood.borrow());
        let post = Post {
            headers: head.headers,
            body,
            was_kept: matches!(mood, Mood::Takes | Mood::Forgets),
        };
        let is_new_ticket = post.body.contains("follow_up.opened");
        self.posts.lock().unwrap().push(post);
        let (status, answer) = match mood {
            Mood::Takes if is_new_ticket => {
                (201, format!(r#"{{"reference":"OPS-{}"}}"#, self.kept().len()))
            }
            Mood::Takes => (200, "ok".into()),
            Mood::Answers(status) => (status, MARKER.into()),
            Mood::Forgets => return Err("it hangs up"),
            Mood::Stalls => {
                self.mood.subscribe().wait_for(|mood| *mood != Mood::Stalls).await.unwrap();
                return Err("it hangs up");
            }
        };
        Ok(Response::builder().status(status).body(answer.into()).unwrap())
    }

    pub fn turn(&self, mood: Mood) {
        self.mood.send_replace(mood);
    }

    /// Every try. None may hold content or a secret.
    pub fn tries(&self) -> Vec<Post> {
        let posts = self.posts.lock().unwrap().clone();
        let all = format!("{posts:?}");
        assert!(!all.contains(MARKER) && !all.contains(SECRET), "{all}");
        posts
    }

    pub fn kept(&self) -> Vec<Post> {
        self.tries().into_iter().filter(|post| post.was_kept).collect()
    }

    /// The value at this JSON pointer, of each message that it kept.
    pub fn each(&self, pointer: &str) -> Vec<String> {
        let at = |post: &Post| post.json().pointer(pointer).unwrap().as_str().unwrap_or("-").into();
        self.kept().iter().map(at).collect()
    }

    /// A stream's lines, appended as they came.
    pub fn copy(&self) -> String {
        let lines = self
            .kept()
            .into_iter()
            .flat_map(|post| post.json()["data"]["lines"].as_array().unwrap().clone());
        lines.map(|line| format!("{}\n", text(&line))).collect()
    }
}
