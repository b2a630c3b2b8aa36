//! A directory that holds a fleet and its devices' files, and the commands run in it.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{ChildStdout, Command, Output, Stdio};
use std::time::{Duration, Instant};

use planecrypt_testkit::{Namespace, Process};
use serde_json::Value;

const BINARY: &str = env!("CARGO_BIN_EXE_planecrypt");

pub struct Site(tempfile::TempDir);

/// A command that keeps running, once it has said that it is ready.
pub struct Daemon {
    pub process: Process,
    pub greeting: String,
    _stdout: BufReader<ChildStdout>,
}

impl Site {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, host: Option<&Namespace>, line: &str) -> Command {
        let mut command = host.map_or_else(|| Command::new(BINARY), |host| host.command(BINARY));
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("PLANECRYPT_")) {
            command.env_remove(name);
        }
        command
            .current_dir(self.0.path())
            .env("PLANECRYPT_FLEET_DIR", "fleet")
            .args(line.split_whitespace());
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

    pub fn json(&self, line: &str) -> Value {
        let output = self.output(None, &format!("{line} --json"));
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{line}: {output:?}"))
    }

    pub fn start(&self, host: &Namespace, line: &str) -> Daemon {
        let mut process = Process::spawn(self.command(Some(host), line).stdout(Stdio::piped()));
        let (mut stdout, mut greeting) = (
            BufReader::new(process.0.stdout.take().unwrap()),
            String::new(),
        );
        assert!(stdout.read_line(&mut greeting).unwrap() > 0, "{line} ended");
        Daemon {
            process,
            greeting,
            _stdout: stdout,
        }
    }

    /// Adds a device that measures the file of its own name, and enrols it from the controller's host.
    pub fn enrol(&self, controller: &Namespace, address: &str, name: &str) {
        std::fs::write(self.path(&format!("{name}.bin")), "firmware").unwrap();
        let measurement = self.run(&format!("prover measure --file {name}.bin"));
        let token = self.run(&format!("fleet add {name} --measurement {measurement}"));
        let options =
            format!("--controller {address} --ca fleet/ca.pem --token {token} --file {name}.bin");
        self.run_on(
            Some(controller),
            &format!("prover enrol --dir {name} {options}"),
        );
    }

    /// Waits until `fleet status` names exactly these devices as failed and as silent.
    pub fn settles(&self, failed: &Value, silent: &Value) {
        let start = Instant::now();
        loop {
            let status = self.json("fleet status");
            let names = |state: &str| -> Value {
                let listed = status["listed"].as_array().unwrap().iter();
                listed
                    .filter(|device| device["state"] == state)
                    .map(|device| device["name"].clone())
                    .collect()
            };
            if (&names("failed"), &names("silent")) == (failed, silent) {
                return;
            }
            assert!(
                start.elapsed() < Duration::from_secs(120),
                "{failed} and {silent} never came: {status}"
            );
            std::thread::sleep(Duration::from_millis(200));
        }
    }
}
