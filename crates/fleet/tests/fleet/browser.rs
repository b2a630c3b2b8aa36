//! The operator's page in Chromium, driven over WebDriver.

use std::process::{Command, Stdio};
use std::time::Duration;

use planecrypt_fleet::Client;
use planecrypt_fleet::store::{Location, NewDevice};
use planecrypt_testkit::{Process, program};
use serde_json::{Value, json};

use crate::rig::{BAD, HOUR, OLD, Rig, device, eventually, free_ports, honest};
use crate::served::Served;

const MARKUP: &str = "<img src=x onerror=\"document.title='run'\"> & co";

struct Browser {
    client: Client,
    session: String,
    _driver: Process,
}

impl Browser {
    fn start() -> Option<Self> {
        let port = free_ports();
        let mut command = Command::new(program("chromedriver")?);
        let driver = Process::spawn(command.arg(format!("--port={port}")).stdout(Stdio::null()));
        let mut client = Client::new(&format!("http://127.0.0.1:{port}"), None).unwrap();
        client.timeout = Duration::from_secs(180);
        eventually("chromedriver listens", || {
            client.send("GET", "/status", Vec::new()).is_ok()
        });
        let mut browser = Self {
            client,
            session: "/session".into(),
            _driver: driver,
        };
        let args = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--window-size=1400,1000",
        ];
        let wanted = json!({ "capabilities": { "alwaysMatch": { "goog:chromeOptions": { "args": args } } } });
        browser.session = format!(
            "/session/{}",
            browser.post("", wanted).unwrap()["sessionId"]
                .as_str()
                .unwrap()
        );
        Some(browser)
    }

    fn post(&self, path: &str, body: Value) -> Result<Value, Value> {
        let (status, answer) = self
            .client
            .send(
                "POST",
                &format!("{}{path}", self.session),
                body.to_string().into(),
            )
            .unwrap();
        let value = serde_json::from_slice::<Value>(&answer).unwrap()["value"].take();
        if status == 200 { Ok(value) } else { Err(value) }
    }

    /// Acts on an element, again if a refresh has just replaced it.
    fn act(&self, selector: &str, action: &str, body: Value) {
        eventually(&format!("{selector} takes a {action}"), || {
            let found = self.post(
                "/element",
                json!({ "using": "css selector", "value": selector }),
            );
            let acted = found.and_then(|element| {
                let id = element
                    .as_object()
                    .unwrap()
                    .values()
                    .next()
                    .unwrap()
                    .as_str()
                    .unwrap();
                self.post(&format!("/element/{id}/{action}"), body.clone())
            });
            acted.is_ok()
        });
    }

    fn click(&self, selector: &str) {
        self.act(selector, "click", json!({}));
    }

    fn type_in(&self, selector: &str, text: &str) {
        self.act(selector, "value", json!({ "text": text }));
    }

    /// Waits until the visible elements that match `selector` have these texts.
    fn shows(&self, selector: &str, texts: &[&str]) {
        let script = "return [...document.querySelectorAll(arguments[0])]
            .filter((node) => node.checkVisibility()).map((node) => node.textContent)";
        eventually(&format!("{selector} shows {texts:?}"), || {
            self.post(
                "/execute/sync",
                json!({ "script": script, "args": [selector] }),
            )
            .unwrap()
                == json!(texts)
        });
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.client.send("DELETE", &self.session, Vec::new());
    }
}

#[test]
fn the_page_shows_the_fleet_and_finds_a_device() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let dir = tempfile::tempdir().unwrap();
    let mut rig = Rig::new(Location::sqlite(dir.path()));
    let last = NewDevice {
        name: MARKUP.into(),
        ..device(22)
    };
    rig.store
        .add((5..22).map(device).chain([last]).map(Ok), HOUR, |_| Ok(()))
        .unwrap();
    rig.round(None, honest(&[(1, OLD), (2, BAD), (22, OLD)]));
    let served = Served::start(&rig.location, |_| {});
    let names = "#devices .link";

    browser.post("/url", json!({ "url": served.url })).unwrap();
    browser.type_in("#token", "wrong\n");
    browser.shows("#problem", &["The controller does not accept that token."]);
    browser.type_in("#token", &format!("{}\n", *rig.store.api_token().unwrap()));
    browser.shows("#tiles b", &["2", "1", "19", "0"]);
    browser.click("#next:enabled");
    browser.shows(names, &["d21", MARKUP]);
    browser.click("#tiles .failed");
    browser.shows(names, &["d2"]);
    browser.click("#tiles .failed");
    browser.type_in("#search", "> & CO");
    browser.shows(names, &[MARKUP]);

    browser.click(names);
    browser.shows("#name", &[MARKUP]);
    browser.click("#attest-one");
    browser.shows("#ordered", &["A round has been ordered."]);
    assert_eq!(rig.store.round(2).unwrap().device.as_deref(), Some(MARKUP));
    rig.store.revoke(MARKUP).unwrap();
    browser.shows("#history .state", &["revoked", "trusted"]);
    browser.shows("img", &[]);

    drop(served);
    browser.shows(
        ".stale #problem",
        &["The controller does not answer. What is shown may be out of date."],
    );
}
