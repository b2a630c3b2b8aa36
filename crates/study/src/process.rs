//! The two cores, and the programs that run on the second.

#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{mem, thread};

use anyhow::{Context, bail, ensure};
use tempfile::NamedTempFile;

const START_TIMEOUT: Duration = Duration::from_secs(20);

/// This process keeps one core, for the generator and the drivers. Programs get `host`.
#[derive(Clone, Copy)]
pub struct Cores {
    pub host: usize,
}

impl Cores {
    /// Takes the first two cores that this process may use.
    pub fn claim() -> anyhow::Result<Self> {
        // SAFETY: zeros are an empty set, whose size is the one given.
        let allowed = unsafe {
            let mut set = mem::zeroed();
            libc::sched_getaffinity(0, size_of::<libc::cpu_set_t>(), &mut set);
            (0..libc::CPU_SETSIZE as usize).filter(move |&core| libc::CPU_ISSET(core, &set))
        };
        let [own, host, ..] = allowed.collect::<Vec<_>>()[..] else {
            bail!("the study needs two cores");
        };
        keep_to(own)?;
        Ok(Self { host })
    }
}

fn keep_to(core: usize) -> io::Result<()> {
    // SAFETY: zeros are an empty set, whose size is the one given, and `core` came from such a set.
    let result = unsafe {
        let mut set = mem::zeroed();
        libc::CPU_SET(core, &mut set);
        libc::sched_setaffinity(0, size_of::<libc::cpu_set_t>(), &set)
    };
    if result == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

/// Runs a command to its end. It must succeed.
pub fn run(command: &mut Command) -> anyhow::Result<()> {
    let output = command
        .output()
        .with_context(|| format!("cannot run {command:?}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?}: {}", complaint.trim());
    Ok(())
}

/// A program that ends when this is dropped, or when the study does, however that happens.
pub struct Daemon(Child);

impl Daemon {
    /// Starts `command` on the host's core, and waits until its standard error holds `ready`.
    pub fn start(command: &mut Command, cores: Cores, ready: &str) -> anyhow::Result<Self> {
        let log = NamedTempFile::new()?;
        command.stdout(Stdio::piped()).stderr(File::create(&log)?);
        // SAFETY: the closure only makes system calls, which is safe after a fork.
        unsafe {
            command.pre_exec(move || {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                keep_to(cores.host)
            })
        };
        let mut daemon = Self(
            command
                .spawn()
                .with_context(|| format!("cannot run {command:?}"))?,
        );
        let started = Instant::now();
        loop {
            let is_running = daemon.0.try_wait()?.is_none() && started.elapsed() < START_TIMEOUT;
            let said = fs::read_to_string(&log)?;
            ensure!(is_running, "{command:?} did not start: {}", said.trim());
            if said.contains(ready) {
                return Ok(daemon);
            }
            thread::sleep(Duration::from_millis(10));
        }
    }

    /// Asks the program to stop, and gives its standard output.
    pub fn finish(mut self) -> anyhow::Result<String> {
        // SAFETY: the call takes no pointer, and the id is our child's until it is waited for.
        unsafe { libc::kill(self.0.id() as i32, libc::SIGTERM) };
        let mut output = String::new();
        (self.0.stdout.take().context("no output")?).read_to_string(&mut output)?;
        Ok(output)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
