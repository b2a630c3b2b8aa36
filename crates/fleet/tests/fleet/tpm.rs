//! A prover whose key is sealed in swtpm.

#[cfg(not(feature = "tpm"))]
#[test]
fn the_tpm_decides_whether_a_device_is_trusted() {
    planecrypt_testkit::skip("the TPM prover: built without the `tpm` feature");
}

#[cfg(feature = "tpm")]
mod with_swtpm {
    use std::fs;
    use std::net::{TcpListener, TcpStream};
    use std::path::Path;
    use std::process::{Command, Stdio};
    use std::time::Duration;

    use planecrypt_engine::attest::Mode;
    use planecrypt_fleet::Hex;
    use planecrypt_fleet::State::{Failed, Trusted};
    use planecrypt_fleet::prover::{Admission, Keeper, Prover};
    use planecrypt_fleet::store::{Location, Selection, Store};
    use planecrypt_testkit::{Process, program};
    use tss_esapi::handles::PcrHandle;
    use tss_esapi::interface_types::algorithm::HashingAlgorithm;
    use tss_esapi::structures::DigestValues;

    use crate::rig::{HOUR, eventually};
    use crate::served::Served;

    fn tcti(port: u16) -> String {
        format!("swtpm:host=127.0.0.1,port={port}")
    }

    /// Powers a TPM on, and measures `firmware` into it.
    fn boot(state: &Path, port: u16, firmware: u8) -> Process {
        fs::create_dir_all(state).unwrap();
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
        for (option, port) in [("--server", port), ("--ctrl", port + 1)] {
            command
                .arg(option)
                .arg(format!("type=tcp,bindaddr=127.0.0.1,port={port}"));
        }
        let process = Process::spawn(&mut command);
        let listens = |port| TcpStream::connect(("127.0.0.1", port)).is_ok();
        eventually("swtpm listens", || listens(port) && listens(port + 1));
        extend(port, firmware);
        process
    }

    fn extend(port: u16, byte: u8) {
        let mut digests = DigestValues::new();
        digests.set(HashingAlgorithm::Sha256, vec![byte; 32].try_into().unwrap());
        let mut context = tss_esapi::Context::new(tcti(port).parse().unwrap()).unwrap();
        context
            .execute_with_nullauth_session(|context| context.pcr_extend(PcrHandle::Pcr7, digests))
            .unwrap();
    }

    #[test]
    fn the_tpm_decides_whether_a_device_is_trusted() {
        let Some(_) = program("swtpm") else { return };
        let temp = tempfile::tempdir().unwrap();
        let (state, dir) = (temp.path().join("tpm"), temp.path().join("prover"));
        // Below the ephemeral range, so that no connection takes them while the TPM reboots.
        let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
        let first = 20_000 + (std::process::id() % 5000 * 2) as u16;
        let port = (first..)
            .step_by(2)
            .find(|&port| is_free(port) && is_free(port + 1))
            .unwrap();
        let keeper = Keeper::Tpm {
            tcti: tcti(port),
            pcrs: vec![7, 0],
        };
        let location = Location::sqlite(temp.path().join("fleet"));
        Store::create(&location, Mode::Bound).unwrap();
        let mut served = Served::start(&location, |_| {});
        let [v1, v2, v3] = [1, 2, 3].map(|firmware| {
            let _tpm = boot(&state, port, firmware);
            keeper.measure().unwrap()
        });

        let tpm = boot(&state, port, 1);
        let token = served.add("web", v1, HOUR);
        served
            .enrol(&dir, Admission::Token(token), &keeper)
            .unwrap();
        assert_eq!(served.attest("web", &dir), Trusted);

        extend(port, 0x66);
        assert_eq!(served.attest("web", &dir), Failed);
        // The refusal is the TPM's own, and not only our comparison of measurements.
        let (file, tampered) = (dir.join("key.json"), keeper.measure().unwrap());
        let genuine = fs::read_to_string(&file).unwrap();
        fs::write(
            &file,
            genuine.replace(&v1.to_string(), &tampered.to_string()),
        )
        .unwrap();
        let refusal = Prover::open(&dir)
            .unwrap()
            .reseal(Hex([0; 32]))
            .unwrap_err();
        assert_eq!(refusal.to_string(), "the TPM refuses to unseal the key");
        fs::write(&file, genuine).unwrap();

        drop(tpm);
        let tpm = boot(&temp.path().join("another machine"), port, 1);
        assert_eq!(served.attest("web", &dir), Failed);
        drop(tpm);
        let tpm = boot(&state, port, 1);
        assert_eq!(
            served.attest("web", &dir),
            Trusted,
            "a clean reboot restores trust"
        );

        served
            .store
            .roll_out(&Selection::default(), v2, HOUR)
            .unwrap();
        served.store.rotate(&Selection::default()).unwrap();
        assert!(Prover::open(&dir).unwrap().renew().unwrap().new_key);
        assert_eq!(served.attest("web", &dir), Trusted);
        drop(tpm);
        let tpm = boot(&state, port, 2);
        assert_eq!(served.attest("web", &dir), Trusted);
        assert!(!served.store.device("web").unwrap().outdated);

        Prover::open(&dir).unwrap().reseal(v3).unwrap();
        served
            .store
            .roll_out(&Selection::default(), v3, Duration::ZERO)
            .unwrap();
        drop(tpm);
        let _tpm = boot(&state, port, 3);
        assert_eq!(served.attest("web", &dir), Trusted);
    }
}
