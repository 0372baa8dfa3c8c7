//! The SCIM 2.0 door, through which an identity provider keeps the directory.

mod filter;
mod patch;
mod problem;
mod resource;
mod schema;
mod search;

use std::{collections::BTreeMap, sync::Arc};

use ambit_runtime::{Caller, Runtime};
use axum::{
    extract::{Path, Request, State},
    response::{IntoResponse, Response},
};
use http::{Method, StatusCode, header::LOCATION};
use serde_json::{Value, json};

use self::{
    problem::{Problem, Result, answer},
    schema::Kind,
    search::Search,
};
use crate::http::{bearer, read_body};

const MAX_BODY_BYTES: usize = 1 << 20;

pub(crate) async fn handle(
    State(runtime): State<Arc<Runtime>>,
    Path(path): Path<String>,
    request: Request,
) -> Result<Response> {
    let (head, body) = request.into_parts();
    let missing = || Problem::new(StatusCode::UNAUTHORIZED, "send a provisioner's token");
    let caller = runtime.identify(bearer(&head.headers).ok_or_else(missing)?).await?;
    let directory = caller.directory().await?;
    let body = read_body(body, MAX_BODY_BYTES).await?;
    let query =
        serde_urlencoded::from_str::<BTreeMap<String, String>>(head.uri.query().unwrap_or(""));
    let query = Search(json!(query.map_err(|why| Problem::bad("invalidSyntax", why.to_string()))?));
    let base = format!("{}/scim/v2", runtime.public_url());

    let path = path.strip_prefix("v2/").ok_or_else(Problem::not_found)?.trim_end_matches('/');
    let (collection, id) = path.split_once('/').map_or((path, None), |(it, id)| (it, Some(id)));
    let kind = Kind::ALL.into_iter().find(|kind| collection.strip_suffix('s') == Some(kind.name()));
    let shown = match (&head.method, kind, id) {
        (&Method::POST, None, None) if collection == ".search" => {
            Search(parse(&body)?).list(&Kind::ALL, &directory, &base)?
        }
        (method, None, _) => {
            match discover(collection, id, &base).ok_or_else(Problem::not_found)? {
                found if method == Method::GET => found,
                _ => return Err(wrong_method()),
            }
        }
        (&Method::POST, Some(kind), Some(".search")) => {
            Search(parse(&body)?).list(&[kind], &directory, &base)?
        }
        (&Method::GET, Some(kind), None) => query.list(&[kind], &directory, &base)?,
        (&Method::GET, Some(kind), Some(id)) => query.shown(kind, kind.get(&directory, id, &base)?),
        (&Method::POST, Some(kind), None) => {
            let id = format!("{:032x}", rand::random::<u128>());
            let location = [(LOCATION, format!("{base}/{collection}/{id}"))];
            let made = write(&caller, kind, id, base, Write::Create(parse(&body)?)).await?;
            let made = answer(StatusCode::CREATED, query.shown(kind, made));
            return Ok((location, made).into_response());
        }
        (&Method::PUT, Some(kind), Some(id)) => {
            let replacement = Write::Replace(parse(&body)?);
            query.shown(kind, write(&caller, kind, id.into(), base, replacement).await?)
        }
        (&Method::PATCH, Some(kind), Some(id)) => {
            let patch = Write::Patch(parse(&body)?);
            query.shown(kind, write(&caller, kind, id.into(), base, patch).await?)
        }
        (&Method::DELETE, Some(kind), Some(id)) => {
            let id = id.to_owned();
            caller.provision(move |directory, _| kind.remove(directory, &id)).await??;
            return Ok(StatusCode::NO_CONTENT.into_response());
        }
        _ => return Err(wrong_method()),
    };
    Ok(answer(StatusCode::OK, shown))
}

enum Write {
    Create(Value),
    Replace(Value),
    Patch(Value),
}

async fn write(
    caller: &Caller,
    kind: Kind,
    id: String,
    base: String,
    write: Write,
) -> Result<schema::Object> {
    let written = caller.provision(move |directory, now| {
        let given = match (write, kind.get(directory, &id, &base)) {
            (Write::Create(given), _) => given,
            (Write::Replace(given), old) => old.map(|_| given)?,
            (Write::Patch(request), old) => {
                let mut resource = old?;
                patch::apply(kind, &mut resource, &request)?;
                resource.into()
            }
        };
        kind.put(directory, &id, &given, now)?;
        kind.get(directory, &id, &base)
    });
    written.await?
}

fn discover(collection: &str, id: Option<&str>, base: &str) -> Option<Value> {
    let all = match (collection, id) {
        ("ServiceProviderConfig", None) => return Some(schema::service_provider(base)),
        ("Schemas", _) => Kind::ALL.map(|kind| kind.schema(base)),
        ("ResourceTypes", _) => Kind::ALL.map(|kind| kind.resource_type(base)),
        _ => return None,
    };
    match id {
        Some(id) => all.into_iter().find(|one| one["id"] == id),
        None => Some(problem::list(all.into(), Kind::ALL.len(), 1)),
    }
}

fn parse(body: &[u8]) -> Result<Value> {
    let object = serde_json::from_slice(body).map(Value::Object);
    object.map_err(|why| Problem::bad("invalidSyntax", format!("expected a JSON object: {why}")))
}

fn wrong_method() -> Problem {
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this resource does not take that method")
}
