//! Chromium, driven over WebDriver.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use planecrypt_fleet::Client;
use planecrypt_testkit::{Process, program};
use serde_json::{Value, json};

use crate::rig::{eventually, free_ports};

pub struct Browser {
    client: Client,
    session: String,
    _driver: Process,
}

impl Browser {
    /// A browser with a desktop's screen, or a phone's. It reaches only `host`, and takes that
    /// host's certificate on trust.
    pub fn start(host: &str, is_phone: bool) -> Option<Self> {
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
            &format!("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {host}"),
            "--window-size=1400,1000",
        ];
        let mut options = json!({ "args": args });
        if is_phone {
            options["mobileEmulation"] =
                json!({ "deviceMetrics": { "width": 360, "height": 640 } });
        }
        let wanted = json!({ "acceptInsecureCerts": true, "goog:chromeOptions": options });
        let wanted = json!({ "capabilities": { "alwaysMatch": wanted } });
        browser.session = format!(
            "/session/{}",
            browser.post("", wanted).unwrap()["sessionId"]
                .as_str()
                .unwrap()
        );
        Some(browser)
    }

    pub fn post(&self, path: &str, body: Value) -> Result<Value, Value> {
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

    /// Acts on an element, as soon as it is there.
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

    pub fn click(&self, selector: &str) {
        self.act(selector, "click", json!({}));
    }

    pub fn type_in(&self, selector: &str, text: &str) {
        self.act(selector, "value", json!({ "text": text }));
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({ "url": url })).unwrap();
    }

    /// Goes `back` or `forward`, or does a `refresh`.
    pub fn navigate(&self, how: &str) {
        self.post(&format!("/{how}"), json!({})).unwrap();
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        let body = json!({ "script": format!("return {expression}"), "args": [] });
        self.post("/execute/sync", body).unwrap()
    }

    /// Waits until `expression` has this value.
    #[track_caller]
    pub fn finds(&self, expression: &str, wanted: Value) {
        let (start, what) = (Instant::now(), format!("{expression} is not {wanted}"));
        loop {
            let found = self.evaluate(expression);
            if found == wanted {
                return;
            }
            assert!(
                start.elapsed() < Duration::from_secs(120),
                "{what}, but {found}"
            );
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// Waits until the visible elements that match `selector` have these texts.
    #[track_caller]
    pub fn shows(&self, selector: &str, texts: &[&str]) {
        self.finds(&visible_texts(selector), json!(texts));
    }

    /// Waits until they hold `part` somewhere.
    #[track_caller]
    pub fn says(&self, selector: &str, part: &str) {
        let (texts, quoted) = (visible_texts(selector), json!(part));
        self.finds(
            &format!("{texts}.join().includes({quoted}) || {texts}"),
            json!(true),
        );
    }
}

fn visible_texts(selector: &str) -> String {
    format!(
        "[...document.querySelectorAll({})]
            .filter((node) => node.checkVisibility()).map((node) => node.textContent)",
        json!(selector)
    )
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.client.send("DELETE", &self.session, Vec::new());
    }
}
