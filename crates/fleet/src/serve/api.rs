//! The operator's port: the page, the JSON API and the metrics. All data needs a bearer token.

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Shared, page};
use crate::http::{Request, Response};
use crate::model::{JSON_VERSION, Refusal};
use crate::store::{Search, Store};

const DEFAULT_LIMIT: u32 = 100;
const MAX_LIMIT: u32 = 10_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RoundOrder {
    #[serde(rename = "version")]
    _version: u32,
    device: Option<String>,
    verifier: Option<String>,
}

pub(crate) fn answer(shared: &Shared, request: &Request) -> Result<Response> {
    let (method, path) = request.route();
    match page::file(path).filter(|_| method == "GET") {
        Some((content_type, text)) => Ok(Response::ok(content_type, text)),
        None => shared.with_store(|store| authenticated(shared, store, request)),
    }
}

fn authenticated(shared: &Shared, store: &mut Store, request: &Request) -> Result<Response> {
    let Some(token) = store.recognise(request.bearer().unwrap_or_default())? else {
        bail!(Refusal::Denied(
            "send a bearer token from `planecrypt fleet token add` or `fleet api-token`".into()
        ));
    };
    let (method, path) = request.route();
    ensure!(
        method == "GET" || !token.read_only,
        Refusal::Forbidden(format!("the token {:?} is read-only", token.name))
    );
    store.actor = format!("token {}", token.name);
    let limit = request.query("limit")?.unwrap_or(DEFAULT_LIMIT);
    ensure!(
        (1..=MAX_LIMIT).contains(&limit),
        Refusal::Invalid(format!("limit: from 1 to {MAX_LIMIT}"))
    );

    let decode = |segment| percent_encoding::percent_decode_str(segment).decode_utf8_lossy();
    let decoded: Vec<_> = path.split('/').skip(1).map(decode).collect();
    let segments: Vec<&str> = decoded.iter().map(AsRef::as_ref).collect();
    let mut body = match (method, &segments[..]) {
        ("GET", ["metrics"]) => {
            let text = shared.metrics.render(&store.summary()?);
            return Ok(Response::ok(
                "text/plain; version=0.0.4; charset=utf-8",
                text,
            ));
        }
        ("GET", ["api", "v1", "fleet"]) => {
            let mut fleet = json!(store.summary()?);
            (fleet["token"], fleet["problems"]) = (json!(token), json!(shared.problems()));
            fleet
        }
        ("GET", ["api", "v1", "rollouts"]) => json!({ "rollouts": store.rollouts()? }),
        ("GET", ["api", "v1", "audit"]) => {
            json!({ "audit": store.audit(request.query("after")?, limit)? })
        }
        ("GET", ["api", "v1", "devices"]) => devices(store, request, limit)?,
        ("GET", ["api", "v1", "devices", id]) => {
            let device = store.device(id)?;
            json!({ "history": store.history(Some(&device), limit)?, "device": device })
        }
        ("POST", ["api", "v1", "devices", id, "revoke"]) => {
            store.revoke(id)?;
            json!({ "device": store.device(id)? })
        }
        ("GET", ["api", "v1", "events"]) => match request.query("after")? {
            Some(after) => json!({ "events": store.events_after(after, limit)? }),
            None => json!({ "events": store.history(None, limit)? }),
        },
        ("POST", ["api", "v1", "rounds"]) => {
            let order: RoundOrder = request.json()?;
            json!({ "rounds": store.order(order.device.as_deref(), order.verifier.as_deref())? })
        }
        ("GET", ["api", "v1", "rounds", id]) if let Ok(id) = id.parse() => {
            json!({ "round": store.round(id)? })
        }
        _ => bail!(Refusal::NotFound("there is no such method and path".into())),
    };
    body["version"] = JSON_VERSION.into();
    Response::json(&body)
}

fn devices(store: &mut Store, request: &Request, limit: u32) -> Result<Value> {
    let mut search = Search {
        text: request.query("search")?.unwrap_or_default(),
        state: request.query("state")?,
        verifier: request.query("verifier")?,
        after: request.query("after")?.unwrap_or(0),
        limit: limit + 1,
    };
    let mut devices = store.search(&search)?;
    let more = devices.len() > limit as usize;
    devices.truncate(limit as usize);
    let next = devices.last().filter(|_| more).map(|last| last.seq);
    let mut body = json!({ "next": next, "devices": devices });
    if request.query("place")?.unwrap_or(false) {
        search.limit = limit;
        body["place"] = json!(store.place(&search)?);
    }
    Ok(body)
}
