//! A directory that holds a fleet and its devices' files, and the commands run in it.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use planecrypt_testkit::{Namespace, Process};
use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_planecrypt");

pub struct Site(tempfile::TempDir);

/// A command that keeps running, once it has said that it is ready.
pub struct Daemon {
    pub process: Process,
    pub greeting: String,
}

impl Site {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Copies what `dir` holds into the site.
    pub fn with(self, dir: &Path) -> Self {
        let copied = self
            .program(None, "cp")
            .arg("-R")
            .arg(dir.join("."))
            .arg(".")
            .status();
        assert!(copied.unwrap().success());
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    /// A program that runs in the site, and finds no fleet and no prover outside it.
    pub fn program(&self, host: Option<&Namespace>, name: &str) -> Command {
        let mut command = host.map_or_else(|| Command::new(name), |host| host.command(name));
        let is_ours =
            |name: &str| name.starts_with("PLANECRYPT_") || name.to_lowercase().ends_with("_proxy");
        for (name, _) in std::env::vars().filter(|(name, _)| is_ours(name)) {
            command.env_remove(name);
        }
        command
            .current_dir(self.0.path())
            .env("PLANECRYPT_FLEET_DIR", "fleet")
            .env("PLANECRYPT_PROVER_DIR", "prover");
        command
    }

    fn command(&self, host: Option<&Namespace>, line: &str) -> Command {
        let mut command = self.program(host, BINARY);
        command.args(line.split_whitespace());
        command
    }

    pub fn output(&self, host: Option<&Namespace>, line: &str) -> Output {
        self.command(host, line).output().unwrap()
    }

    /// Runs a command that must succeed, and gives its output.
    pub fn run_on(&self, host: Option<&Namespace>, line: &str) -> String {
        let output = self.output(host, line);
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    pub fn run(&self, line: &str) -> String {
        self.run_on(None, line)
    }

    /// What a command that ends with `status` says on standard error.
    pub fn complains(&self, status: i32, line: &str) -> String {
        let output = self.output(None, line);
        assert_eq!(output.status.code(), Some(status), "{line}: {output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    /// Makes a fleet of three simulated devices.
    pub fn add_devices(&self) {
        self.run("fleet init");
        self.run("prover simulate --devices 3 --export list.csv");
        self.run("fleet import list.csv");
    }

    pub fn json(&self, line: &str) -> Value {
        let output = self.output(None, &format!("{line} --json"));
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{line}: {output:?}"))
    }

    pub fn start<'a>(&self, host: impl Into<Option<&'a Namespace>>, line: &str) -> Daemon {
        let mut process = Process::spawn(self.command(host.into(), line).stdout(Stdio::piped()));
        let (mut stdout, mut greeting) = (
            BufReader::new(process.0.stdout.take().unwrap()),
            String::new(),
        );
        assert!(stdout.read_line(&mut greeting).unwrap() > 0, "{line} ended");
        std::thread::spawn(move || std::io::copy(&mut stdout, &mut std::io::sink()));
        Daemon { process, greeting }
    }

    /// Starts a controller that runs no rounds on loopback, and gives the address of its TLS port.
    pub fn serve(&self) -> (Daemon, String) {
        let daemon = self.start(
            None,
            "fleet serve --listen 127.0.0.1:0 --tls-listen 127.0.0.1:0 --json",
        );
        let greeting: Value = serde_json::from_str(&daemon.greeting).unwrap();
        (daemon, greeting["tls"].as_str().unwrap().into())
    }

    /// Adds a device that measures the file of its own name, and gives the command that enrols it.
    pub fn invite(&self, address: &str, name: &str) -> String {
        self.write(&format!("{name}.bin"), "firmware");
        let measurement = self.run(&format!("prover measure --file {name}.bin"));
        let token = self.run(&format!("fleet add {name} --measurement {measurement}"));
        let trust = format!("--controller {address} --ca fleet/ca.pem");
        format!("prover enrol --dir {name} {trust} --token {token} --file {name}.bin")
    }

    /// Adds such a device, and enrols it from the controller's host.
    pub fn enrol(&self, controller: &Namespace, address: &str, name: &str) {
        self.run_on(Some(controller), &self.invite(address, name));
    }

    /// Waits until `fleet status` names exactly these devices as failed and as silent.
    pub fn settles(&self, failed: &Value, silent: &Value) {
        becomes(json!([failed, silent]), || {
            let status = self.json("fleet status");
            let names = |state: &str| -> Value {
                let listed = status["listed"].as_array().unwrap().iter();
                listed
                    .filter(|device| device["state"] == state)
                    .map(|device| device["name"].clone())
                    .collect()
            };
            json!([names("failed"), names("silent")])
        });
    }
}

/// Waits for what another process is about to bring about.
pub fn becomes<T: PartialEq + std::fmt::Debug>(wanted: T, mut look: impl FnMut() -> T) {
    let start = Instant::now();
    loop {
        let found = look();
        if found == wanted {
            return;
        }
        assert!(
            start.elapsed() < Duration::from_secs(300),
            "{wanted:?} never came: {found:?}"
        );
        std::thread::sleep(Duration::from_millis(200));
    }
}

pub fn hosts<const N: usize>() -> Option<[Namespace; N]> {
    (0..N)
        .map(|_| Namespace::new())
        .collect::<Option<Vec<_>>>()?
        .try_into()
        .ok()
}
