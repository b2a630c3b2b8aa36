//! The files of the operator's page. They hold no data, so they need no token.

/// The content type and the text of the file at `path`.
pub fn file(path: &str) -> Option<(&'static str, &'static str)> {
    let script = match path {
        "/" => return Some(("text/html; charset=utf-8", include_str!("index.html"))),
        "/page.css" => return Some(("text/css; charset=utf-8", include_str!("page.css"))),
        "/page.js" => include_str!("page.js"),
        "/address.js" => include_str!("address.js"),
        "/api.js" => include_str!("api.js"),
        "/device.js" => include_str!("device.js"),
        "/dom.js" => include_str!("dom.js"),
        "/freshness.js" => include_str!("freshness.js"),
        "/list.js" => include_str!("list.js"),
        "/rounds.js" => include_str!("rounds.js"),
        "/summary.js" => include_str!("summary.js"),
        _ => return None,
    };
    Some(("text/javascript; charset=utf-8", script))
}
