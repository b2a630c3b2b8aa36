//! A machine whose TPM is swtpm, with a tap on its bus.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use planecrypt_fleet::prover::Keeper;
use planecrypt_testkit::{Process, program};

use crate::rig::{eventually, free_ports};

const UNSEAL: [u8; 4] = 0x15e_u32.to_be_bytes();

/// The tap has the first port. A client takes the second for control, and the TPM has the third.
#[derive(Clone)]
pub struct Machine {
    port: u16,
    /// All that has crossed the bus.
    pub traffic: Arc<Mutex<Vec<u8>>>,
    /// Before each of this many unsealings, the kernel will measure something.
    pub interruptions: Arc<AtomicU32>,
}

fn read_message(mut stream: &TcpStream) -> Option<Vec<u8>> {
    let mut message = vec![0; 6];
    stream.read_exact(&mut message).ok()?;
    message.resize(
        u32::from_be_bytes(message[2..].try_into().unwrap()) as usize,
        0,
    );
    stream.read_exact(&mut message[6..]).ok()?;
    Some(message)
}

impl Machine {
    pub fn new() -> Option<Self> {
        program("swtpm")?;
        let machine = Self {
            port: free_ports(),
            traffic: Arc::default(),
            interruptions: Arc::default(),
        };
        let (tap, listener) = (
            machine.clone(),
            TcpListener::bind(("127.0.0.1", machine.port)).unwrap(),
        );
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let Some(command) = read_message(&client) else {
                    continue;
                };
                if command[6..10] == UNSEAL && tap.interruptions.load(SeqCst) > 0 {
                    tap.interruptions.fetch_sub(1, SeqCst);
                    tap.extend(10, 1);
                }
                let response = tap.execute(&command);
                tap.traffic
                    .lock()
                    .unwrap()
                    .extend(command.iter().chain(&response));
                client.write_all(&response).unwrap();
            }
        });
        Some(machine)
    }

    pub fn tcti(&self) -> String {
        format!("swtpm:host=127.0.0.1,port={}", self.port)
    }

    pub fn keeper(&self, pcrs: &[u8]) -> Keeper {
        Keeper::Tpm {
            tcti: self.tcti(),
            pcrs: pcrs.into(),
        }
    }

    /// Powers the TPM in `state` on, and measures `firmware` into PCR 7.
    pub fn boot(&self, state: &Path, firmware: u8) -> Process {
        std::fs::create_dir_all(state).unwrap();
        let mut command = Command::new("swtpm");
        command.args([
            "socket",
            "--tpm2",
            "--flags",
            "not-need-init,startup-clear",
            "--tpmstate",
        ]);
        command
            .arg(format!("dir={}", state.display()))
            .stderr(Stdio::null());
        let ports = [("--ctrl", self.port + 1), ("--server", self.port + 2)];
        for (option, port) in ports {
            command
                .arg(option)
                .arg(format!("type=tcp,bindaddr=127.0.0.1,port={port}"));
        }
        let process = Process::spawn(&mut command);
        let listens = |&(_, port): &(_, u16)| TcpStream::connect(("127.0.0.1", port)).is_ok();
        eventually("swtpm listens", || ports.iter().all(listens));
        self.extend(7, firmware);
        process
    }

    /// `TPM2_PCR_Extend` in the SHA-256 bank, with an empty password.
    pub fn extend(&self, pcr: u8, byte: u8) {
        let head = format!("80020000004100000182{pcr:08x}0000000940000009000000000000000001000b");
        let response = self.execute(&[hex::decode(head).unwrap(), vec![byte; 32]].concat());
        assert_eq!(response[6..10], [0; 4]);
    }

    fn execute(&self, command: &[u8]) -> Vec<u8> {
        let mut tpm = TcpStream::connect(("127.0.0.1", self.port + 2)).unwrap();
        tpm.write_all(command).unwrap();
        read_message(&tpm).unwrap()
    }
}
